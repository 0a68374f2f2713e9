"""HDF5: memory-mapped where a dataset lies in one piece, else read a run of rows at a time."""

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy import sparse

from specviz.data.labels import text_of
from specviz.data.limits import check_unpacked
from specviz.data.names import parent_of, title_of
from specviz.data.readers.columns import as_key, column_entry, named_codes
from specviz.data.readers.conversions import PANDAS, in_python
from specviz.data.readers.entry import Entries, Entry, reading
from specviz.data.views import Sliced, reversed_axes
from specviz.errors import InputError


def read_hdf5(path: Path) -> Entries:
    entries: Entries = {}
    path = path.absolute()  # it may be opened again much later

    def visit(key: str, node: Any) -> None:  # h5py's walk follows no link to another file
        if not isinstance(node, h5py.Dataset) or node.shape is None:
            return
        if node.is_virtual or node.external:
            error = InputError(f"{key} in {path.name} points to other files; open those instead.")
            entries[key] = Entry.refused(node.shape, node.dtype, error)
        elif "MATLAB_class" in node.attrs:  # it stores each variable with its axes reversed
            entries[key] = Entry(
                node.shape[::-1], node.dtype, lambda: reversed_axes(_read(path, key))
            )
        else:
            entries[key] = Entry(node.shape, node.dtype, partial(_read, path, key))

    with reading(path.name, "HDF5"), h5py.File(path, "r") as file:
        file.visititems(visit)
        groups = dict.fromkeys(filter(None, map(parent_of, entries)))
        # The innermost first, since the names of categories may be a group themselves.
        for group in sorted(groups, key=lambda group: -group.count("/")):
            if (join := _COMPOUNDS.get(_kind(file[group]))) is not None:
                own = {title_of(k): entries.pop(k) for k in list(entries) if parent_of(k) == group}
                entries |= join(group, own, dict(file[group].attrs), path.name)
    return entries


def _kind(group: Any) -> str:
    return text_of(group.attrs.get("encoding-type", group.attrs.get("pandas_type")))


def _categorical(group: str, own: Entries, about: dict[str, Any], name: str) -> Entries:
    names = named_codes(own["codes"].values, list(own["categories"].values))
    return {group: Entry.of(names)}


def _nullable(group: str, own: Entries, about: dict[str, Any], name: str) -> Entries:
    """Under the mask stands a filler, such as 0, which is no value."""
    values = own["values"].values
    is_missing = own["mask"].values.astype(bool)
    if is_missing.any():
        values = np.where(is_missing, None, values.astype(object))  # type: ignore[call-overload]
    return {group: Entry.of(values)}


def _sparse(group: str, own: Entries, about: dict[str, Any], name: str) -> Entries:
    shape = tuple(map(int, about["shape"]))
    kind = sparse.csr_array if text_of(about["encoding-type"]) == "csr_matrix" else sparse.csc_array

    def read() -> Any:
        check_unpacked(f"{group} in {name}", shape, own["data"].dtype.itemsize)
        with reading(name, "HDF5"):
            matrix = kind(tuple(own[part].values for part in ("data", "indices", "indptr")), shape)
            matrix.check_format()
        return matrix.toarray()

    return {group: Entry(shape, own["data"].dtype, read)}


def _frame(group: str, own: Entries, about: dict[str, Any], name: str) -> Entries:
    """pandas keeps the columns of one type in a block. It pickles text, which is not read."""
    count = own["axis1"].length if "axis1" in own else 0
    found = {f"{group}/index": own["axis1"]} if count else {}
    for key in (key for key in own if key.endswith("_items")):
        block = own[key.replace("_items", "_values")]
        values = np.asarray(block.read()) if block.is_numeric and len(block.shape) == 2 else None
        for at, title in enumerate(map(text_of, own[key].values)):
            found[f"{group}/{as_key(title)}"] = (
                Entry.refused((count,), object, _refuse_pandas(name))
                if values is None
                else column_entry(title, values[:, at], name)
            )
    return found


def _frame_table(group: str, own: Entries, about: dict[str, Any], name: str) -> Entries:
    raise _refuse_pandas(name)


def _refuse_pandas(name: str) -> InputError:
    return InputError(
        f"{name} is a store of pandas with pickled parts, which can run code. Go on only if you "
        "trust it. " + in_python(PANDAS.format("pd.read_hdf(f)"), name)
    )


# Groups of AnnData and pandas whose datasets mean something only together.
_COMPOUNDS = {
    "categorical": _categorical,
    "nullable-integer": _nullable,
    "nullable-boolean": _nullable,
    "nullable-string-array": _nullable,
    "csr_matrix": _sparse,
    "csc_matrix": _sparse,
    "frame": _frame,
    "frame_table": _frame_table,
}


def _read(path: Path, key: str) -> Any:
    with reading(path.name, "HDF5"):
        with h5py.File(path, "r") as file:
            dataset = file[key]
            offset = dataset.id.get_offset()
            is_matrix = dataset.ndim > 1 and dataset.dtype.kind in "fiu"
            # h5py gives bfloat16 as float32, and 12-bit integers as int16, by converting them.
            is_native = is_matrix and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)
            if is_native and offset is not None:
                return np.memmap(path, dataset.dtype, "r", offset, dataset.shape)
            if not is_matrix or dataset.id.get_storage_size() < dataset.nbytes:
                check_unpacked(f"{key} in {path.name}", dataset.shape, dataset.dtype.itemsize)
            if not is_matrix:
                return dataset[()]
        dataset = h5py.File(path, "r")[key]  # stays open for as long as the rows are in use
        return Sliced(dataset, dataset.shape, dataset.dtype)
