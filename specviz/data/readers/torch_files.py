""".pt and .pth, through torch's loader that runs no code."""

import pickle
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from specviz.data.limits import check_unpacked
from specviz.data.names import Kind, kind_of
from specviz.data.readers.entry import Entries, Entry, reading, refuse_pickle
from specviz.data.views import Sliced
from specviz.errors import InputError

_MAX_DEPTH = 6
_PLAIN_TYPES = "?bBhHiIlLqQefdSU"


def read_torch(path: Path) -> Entries:
    try:
        import torch
    except ModuleNotFoundError:
        raise InputError(
            f"{path.name} is a torch file, and torch is not installed. "
            "Run pip install torch, or save the arrays as .npz."
        ) from None
    with reading(path.name, "torch"):
        zipped = zipfile.is_zipfile(path)
        if zipped:
            with zipfile.ZipFile(path) as archive:
                packed = [m.file_size for m in archive.infolist() if m.compress_type]
            check_unpacked(path.name, [sum(packed)])
            zipped = not packed
        else:
            check_unpacked(path.name, [path.stat().st_size])
        try:
            with torch.serialization.safe_globals(numpy_parts()), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                saved = torch.load(path, map_location="cpu", weights_only=True, mmap=zipped)
        except pickle.UnpicklingError:
            raise refuse_pickle(path.name, "torch") from None
        return entries_of(saved)


def numpy_parts() -> list[Any]:
    """What rebuilds a plain NumPy array. The object dtype is not among them."""
    rebuild, scalar = np.zeros(1).__reduce__()[0], np.float32(0).__reduce__()[0]
    older = [(part, f"numpy.core.multiarray.{part.__name__}") for part in (rebuild, scalar)]  # type: ignore[union-attr]
    dtypes = {type(np.dtype(code)) for code in _PLAIN_TYPES}
    return [rebuild, scalar, *older, np.ndarray, np.dtype, *dtypes]


def entries_of(value: Any, key: str = "", depth: int = 0) -> Entries:
    """Flatten nested dicts, tuples and lists of batches into named arrays."""
    if hasattr(value, "shape"):
        return {key or "arr_0": Entry.of(as_matrix(value))}
    if isinstance(value, str | int | float):
        return {key or "arr_0": Entry.of(np.array(value))}
    if depth > _MAX_DEPTH or not isinstance(value, Mapping | list | tuple) or not value:
        return {}
    if not isinstance(value, Mapping):
        if (joined := _joined(value, key)) is not None:
            is_batched = len(joined) != len(value)
            note = ""
            if is_batched:
                note = f"{key or 'The list'!r} is joined from {len(value):,} batches."
            return {key or "arr_0": Entry.of(joined, note)}
        value = _columns(value)
    entries: Entries = {}
    for name, child in value.items():
        entries |= entries_of(child, f"{key}/{name}" if key else str(name), depth + 1)
    return entries


def as_matrix(value: Any) -> Any:
    """A tensor as NumPy sees it, without a copy where that can be."""
    if isinstance(value, list | tuple) and any(hasattr(each, "detach") for each in value):
        return [as_matrix(each) for each in value]
    if not hasattr(value, "detach"):
        is_short_float = str(getattr(value, "dtype", "")).startswith(("bfloat", "float8"))
        return value.astype(np.float32) if is_short_float else value  # as ml_dtypes has them
    tensor = value.detach().cpu()
    if tensor.numel() * tensor.element_size() > tensor.untyped_storage().nbytes():
        check_unpacked("An expanded tensor", tensor.shape, tensor.element_size())
    try:
        return tensor.numpy()
    except TypeError:  # bfloat16 and the float8 types
        if tensor.ndim < 2:
            return tensor.float().numpy()
        return Sliced(_AsFloat32(tensor), tensor.shape, np.float32)


class _AsFloat32:
    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def __getitem__(self, rows: slice) -> Any:
        return self._tensor[rows].float().numpy()


def _joined(items: Any, key: str) -> Any:
    """One array from a list of scalars, rows or batches; None for a tuple of different things."""
    first = items[0]
    if not hasattr(first, "shape"):
        if isinstance(first, Mapping):
            return None
        if not isinstance(first, list | tuple):
            return np.array(items)
        if not all(np.isscalar(cell) for cell in first) or (not key and len(items) <= 2):
            return None
        ragged = len({len(item) for item in items}) > 1
        return np.array(items, dtype=object if ragged else None)
    if not all(hasattr(item, "shape") for item in items):
        return None
    kind = kind_of(key)
    alike = len({(item.dtype, len(item.shape), tuple(item.shape[1:])) for item in items}) == 1
    if not alike or (len(items) <= 2 and kind is Kind.UNKNOWN):
        return None
    check_unpacked(key or "The list", [sum(int(np.prod(item.shape)) for item in items)], 4)
    arrays = [np.asarray(as_matrix(item)) for item in items]
    are_rows = (
        first.ndim == 1
        and len({len(each) for each in arrays}) == 1
        and arrays[0].dtype.kind == "f"
        and kind is not Kind.LABELS
    )
    return np.stack(arrays) if first.ndim == 0 or are_rows else np.concatenate(arrays)


def _columns(items: Any) -> Mapping[Any, Any]:
    """A tuple by position; a list of like records by field. Three splits differ in length."""
    first = items[0]
    are_records = len(items) > 3 or (len(items) == 3 and _lengths(first) == _lengths(items[1]))
    if are_records and isinstance(first, Mapping):
        return {field: [item[field] for item in items] for field in first}
    if are_records and isinstance(first, list | tuple):
        items = [list(column) for column in zip(*items, strict=True)]
    return {f"arr_{position}": item for position, item in enumerate(items)}


def _lengths(record: Any) -> list[Any]:
    fields = record.values() if isinstance(record, Mapping) else record
    is_record = isinstance(record, Mapping | list | tuple)
    return [tuple(getattr(field, "shape", ())) for field in fields] if is_record else []
