"""HDF5: memory-mapped where a dataset lies in one piece, else read a run of rows at a time."""

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from specviz.data.limits import check_unpacked
from specviz.data.readers.entry import Entries, Entry, reading
from specviz.data.views import Sliced
from specviz.errors import InputError


def read_hdf5(path: Path) -> Entries:
    entries = {}

    def visit(key: str, node: Any) -> None:  # h5py's walk follows no link to another file
        if not isinstance(node, h5py.Dataset) or not node.shape:
            return
        if node.is_virtual or node.external:
            error = InputError(f"{key} in {path.name} points to other files; open those instead.")
            entries[key] = Entry.refused(node.shape, node.dtype, error)
        else:
            entries[key] = Entry(node.shape, node.dtype, partial(_read, path, key))

    with reading(path.name, "HDF5"), h5py.File(path, "r") as file:
        file.visititems(visit)
    return entries


def _read(path: Path, key: str) -> Any:
    with reading(path.name, "HDF5"):
        with h5py.File(path, "r") as file:
            dataset = file[key]
            offset = dataset.id.get_offset()
            is_matrix = dataset.ndim > 1 and dataset.dtype.kind in "fiu"
            if is_matrix and offset is not None:
                return np.memmap(path, dataset.dtype, "r", offset, dataset.shape)
            if not is_matrix or dataset.id.get_storage_size() < dataset.nbytes:
                check_unpacked(f"{key} in {path.name}", dataset.shape, dataset.dtype.itemsize)
            if not is_matrix:
                return dataset[()]
        dataset = h5py.File(path, "r")[key]  # stays open for as long as the rows are in use
        return Sliced(dataset, dataset.shape, dataset.dtype)
