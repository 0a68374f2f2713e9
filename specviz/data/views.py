"""Matrices that are read on demand from other arrays, so that nothing is copied whole."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from specviz.arrays import Array, Matrix, row_slices
from specviz.data.limits import check_unpacked
from specviz.errors import InputError

POOLINGS = ("cls", "mean", "mean-patches", "max")
_MOST_OPEN_FILES = 32  # in one stack; macOS allows a process 256 in all


class _View:
    shape: tuple[int, ...]

    def __getitem__(self, rows: Any) -> Array:
        raise NotImplementedError

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


class Stacked(_View):
    """Several matrices of one width, one below the other."""

    def __init__(self, parts: Sequence[Matrix]) -> None:
        self._parts = list(parts)
        self._starts = np.cumsum([0, *(part.shape[0] for part in parts)])
        self.shape = (int(self._starts[-1]), *parts[0].shape[1:])
        self.dtype: np.dtype[Any] = np.result_type(*{part.dtype for part in parts})

    def __getitem__(self, rows: Any) -> Array:
        wanted = _as_indices(rows, self.shape[0])
        owners = np.searchsorted(self._starts, wanted, side="right") - 1
        result = np.empty((len(wanted), *self.shape[1:]), self.dtype)
        for owner in np.unique(owners):
            here = owners == owner
            result[here] = self._parts[owner][wanted[here] - self._starts[owner]]
        return result


class Sliced(_View):
    """A source that only takes slices, such as an HDF5 dataset, read as a NumPy type."""

    def __init__(self, source: Any, shape: Sequence[int], dtype: Any) -> None:
        self._source = source
        self.shape = tuple(shape)
        self.dtype: np.dtype[Any] = np.dtype(dtype)

    def __getitem__(self, rows: Any) -> Array:
        wanted = _as_indices(rows, self.shape[0])
        result = np.empty((len(wanted), *self.shape[1:]), self.dtype)
        runs = wanted // max(1, (1 << 20) // max(1, int(np.prod(self.shape[1:]))))
        for run in np.unique(runs):
            here = runs == run
            first, last = int(wanted[here].min()), int(wanted[here].max())
            try:
                result[here] = np.asarray(self._source[first : last + 1])[wanted[here] - first]
            except OSError as error:
                raise InputError(f"The file is damaged near row {first}: {error}") from None
        return result


class _Reopened(_View):
    """Rows whose file is open only while some of them are read."""

    def __init__(self, read: Callable[[], Matrix], shape: Sequence[int], dtype: Any) -> None:
        self._read = read
        self.shape = tuple(shape)
        self.dtype: np.dtype[Any] = np.dtype(dtype)

    def __getitem__(self, rows: Any) -> Array:
        try:
            source = self._read()
        except (OSError, ValueError) as error:
            raise InputError(f"A piece of the features can no longer be read: {error}") from None
        if source.shape != self.shape:
            raise InputError("A piece of the features has changed since it was opened.")
        return np.array(source[rows])


class _Layer(_View):
    def __init__(self, source: Matrix, at: int) -> None:
        self._source = source
        self._at = at
        self.shape = (source.shape[0], *source.shape[2:])
        self.dtype: np.dtype[Any] = source.dtype

    def __getitem__(self, rows: Any) -> Array:
        return np.asarray(self._source[rows])[:, self._at]


def one_layer(source: Matrix, at: int) -> Matrix:
    """Of an array (n, layers, ...)."""
    return source[:, at] if isinstance(source, np.ndarray) else _Layer(source, at)


def stack_pieces(readers: Sequence[Callable[[], Matrix]]) -> Stacked:
    """What each of `readers` gives, stacked, with only a few of their files kept open."""
    parts: list[Matrix] = []
    for read in readers:
        part = read()
        if len(parts) >= _MOST_OPEN_FILES and isinstance(part, np.memmap | Sliced):
            part = _Reopened(read, part.shape, part.dtype)
        parts.append(part)
    return Stacked(parts)


def reversed_axes(source: Matrix) -> Array:
    """A mapped file stays mapped."""
    if not isinstance(source, np.ndarray):
        check_unpacked("The transposed array", source.shape, source.dtype.itemsize)
    return np.asanyarray(source).T


def pool(source: Matrix, how: str, channels: str | None = None) -> Array:
    """Reduce tokens or maps to (n, d). `channels` says where d stands, if not as usual."""
    is_map = len(source.shape) == 4
    is_first = channels == "first" or (is_map and channels is None)
    if how not in POOLINGS:
        raise InputError(f"Unknown pooling {how!r}; choose one of {', '.join(POOLINGS)}.")
    if is_map and how not in ("mean", "max"):
        raise InputError("Feature maps have no class token; pool by mean or max.")
    if how == "mean-patches" and source.shape[2 if is_first else 1] < 2:
        raise InputError("There is only one token a row, so no patches to average; pool by cls.")
    count = source.shape[0]
    width = source.shape[1 if is_first else -1]
    check_unpacked("The pooled array", (count, width), 4)
    pooled = np.empty((count, width), np.result_type(source.dtype, np.float32))
    axis = (1, 2) if is_map else 1
    for rows in row_slices(count, int(np.prod(source.shape[1:]))):
        block = np.asarray(source[rows], dtype=pooled.dtype)
        block = np.moveaxis(block, 1, -1) if is_first else block
        if how == "cls":
            pooled[rows] = block[:, 0]
        elif how == "max":
            pooled[rows] = block.max(axis=axis)
        else:
            pooled[rows] = (block[:, 1:] if how == "mean-patches" else block).mean(axis=axis)
    return pooled


def _as_indices(rows: Any, count: int) -> Array:
    if isinstance(rows, slice):
        return np.arange(*rows.indices(count))
    picked = np.asarray(rows)
    if picked.ndim != 1:
        raise TypeError("Index these rows by a slice or a list, or convert them with np.asarray.")
    return np.flatnonzero(picked) if picked.dtype == bool else picked + count * (picked < 0)
