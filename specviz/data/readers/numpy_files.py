""".npy, which is memory-mapped, and .npz."""

import math
import zipfile
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from specviz.arrays import Array
from specviz.data.limits import check_unpacked
from specviz.data.readers.entry import Entries, Entry, reading, refuse_pickle
from specviz.errors import InputError


def read_npy(path: Path) -> Entries:
    with reading(path.name, ".npy"), path.open("rb") as file:
        shape, dtype = _header(file)
        if dtype.hasobject:
            raise refuse_pickle(path.name, "npy")
        _check_whole(path.name, shape, dtype, path.stat().st_size - file.tell())
    # Mapped only when it is read, since a folder may hold more files than can be open at once.
    return {
        "arr_0": Entry(shape, dtype, partial(np.load, path.absolute(), "r", allow_pickle=False))
    }


def read_npz(path: Path) -> Entries:
    entries = {}
    with reading(path.name, ".npz"), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.filename.endswith(".npy"):
                continue
            key = member.filename.removesuffix(".npy")
            with archive.open(member) as file:
                shape, dtype = _header(file)
            if dtype.hasobject:
                entries[key] = Entry.refused(shape, dtype, refuse_pickle(path.name, "npz"))
            else:
                read = partial(_read_member, path, member, shape, dtype)
                entries[key] = Entry(shape, dtype, read)
    return entries


def _read_member(
    path: Path, member: zipfile.ZipInfo, shape: tuple[int, ...], dtype: np.dtype[Any]
) -> Array:
    name = f"{member.filename} in {path.name}"
    check_unpacked(name, shape, dtype.itemsize)
    _check_whole(name, shape, dtype, member.file_size)
    with reading(path.name, ".npz"), zipfile.ZipFile(path) as archive, archive.open(member) as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    formats = np.lib.format
    is_first = formats.read_magic(file) == (1, 0)
    read = formats.read_array_header_1_0 if is_first else formats.read_array_header_2_0
    shape, _, dtype = read(file)
    return shape, dtype


def _check_whole(name: str, shape: tuple[int, ...], dtype: np.dtype[Any], present: int) -> None:
    needed = math.prod(shape) * dtype.itemsize
    if present < needed:
        raise InputError(
            f"{name} is cut short: shape {shape} needs {needed:,} bytes and it has {present:,}. "
            "Copy or save it again."
        )
