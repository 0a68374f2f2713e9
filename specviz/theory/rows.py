"""Rows in float32 that are read in blocks, many times over, from memory or a scratch file."""

import copy
import mmap
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from specviz.arrays import Array, Floats, Ints, row_slices
from specviz.data.home import home_folder
from specviz.errors import InputError
from specviz.theory.backend import NUMPY, Backend, DeviceArray

_READ_AT_ONCE: dict[str, Any] = (
    {"flags": mmap.MAP_SHARED | mmap.MAP_POPULATE, "prot": mmap.PROT_READ}
    if hasattr(mmap, "MAP_POPULATE")  # Linux; it saves a fault for every few pages
    else {"access": mmap.ACCESS_READ}
)


class Rows:
    def __init__(
        self,
        blocks: Iterable[Array],
        shape: tuple[int, int],
        backend: Backend = NUMPY,
        in_memory: bool = True,
    ) -> None:
        self.count, self.width = shape
        self.backend = backend
        self._scratch = None if in_memory else _Scratch(blocks)
        if in_memory:
            self._held = backend.xp.empty(shape, dtype=backend.xp.float32, device=backend.device)
            start = 0
            for block in blocks:
                self._held[start : start + len(block)] = backend.put(block)
                start += len(block)

    @classmethod
    def of(cls, array: Array, backend: Backend = NUMPY) -> "Rows":
        return cls([array], (array.shape[0], array.shape[1]), backend)

    def blocks(self, columns: int = 0) -> Iterator[tuple[slice, DeviceArray]]:
        """Runs of rows, short enough that a product with `columns` columns stays small too."""
        for run in row_slices(self.count, max(self.width, columns), self.backend.block_elements):
            if self._scratch is None:
                yield run, self._held[run]
            else:
                yield run, self.backend.put(self._scratch.mapped(run, self.width))

    def head(self, count: int) -> "Rows":
        """A view of the first rows, through which the others cannot be seen."""
        view = copy.copy(self)
        view.count = count
        return view

    def take(self, ascending: Ints) -> Floats:
        return np.concatenate(list(self._picked(ascending)))

    def subset(self, ascending: Ints) -> "Rows":
        shape = (len(ascending), self.width)
        return Rows(self._picked(ascending), shape, self.backend, self._scratch is None)

    def _picked(self, ascending: Ints) -> Iterator[Floats]:
        for run, block in self.blocks():
            first, last = np.searchsorted(ascending, (run.start, run.stop))
            picks = self.backend.put(ascending[first:last] - run.start, self.backend.xp.int64)
            yield self.backend.get(block[picks])


class _Scratch:
    """A nameless file. One block is mapped at a time, so that its pages never pile up."""

    def __init__(self, blocks: Iterable[Array]) -> None:
        folder = home_folder("scratch")  # not /tmp, which is often memory
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            for block in blocks:
                self._file.write(np.ascontiguousarray(block, np.float32).data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Features this large need a scratch file in {folder}, which failed: "
                f"{error.strerror}. Make room there, or point SPECVIZ_HOME at a larger disk."
            ) from None

    def mapped(self, run: slice, width: int) -> Floats:
        start, stop = 4 * width * run.start, 4 * width * run.stop
        first = start - start % mmap.ALLOCATIONGRANULARITY
        pages = mmap.mmap(self._file.fileno(), stop - first, offset=first, **_READ_AT_ONCE)
        return np.frombuffer(pages, np.float32, offset=start - first).reshape(-1, width)


def unit_length(rows: Floats) -> Floats:
    """Scale each row to length 1; a zero row stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))
