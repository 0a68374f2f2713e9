"""Rows in float32 that are read in blocks, many times over, from memory or from elsewhere."""

import copy
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from specviz.arrays import Array, Floats, Ints, row_slices
from specviz.theory.backend import NUMPY, Backend, DeviceArray

Spill = Callable[[Iterable[Array]], Callable[[slice, int], Floats]]
"""Puts blocks somewhere outside memory, and gives the function that fetches a run of that width."""


class Rows:
    def __init__(
        self,
        blocks: Iterable[Array],
        shape: tuple[int, int],
        backend: Backend = NUMPY,
        spill: Spill | None = None,
    ) -> None:
        self.count, self.width = shape
        self.backend = backend
        self._spill = spill
        self._fetch = spill and spill(blocks)
        self._places: DeviceArray | None = None  # among the held rows, for a subset without a copy
        if spill is None:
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
            if self._fetch is not None:
                yield run, self.backend.put(self._fetch(run, self.width))
            elif self._places is not None:
                yield run, self._held[self._places[run]]
            else:
                yield run, self._held[run]

    def head(self, count: int) -> "Rows":
        """A view of the first rows, through which the others cannot be seen."""
        view = copy.copy(self)
        view.count = count
        return view

    def take(self, ascending: Ints) -> Floats:
        return np.concatenate(list(self._picked(ascending)))

    def subset(self, ascending: Ints) -> "Rows":
        if self._spill is not None or self.backend.copies_subsets:
            shape = (len(ascending), self.width)
            return Rows(self._picked(ascending), shape, self.backend, self._spill)
        view = self.head(len(ascending))
        places = self.backend.put(ascending, self.backend.xp.int64)
        view._places = places if self._places is None else self._places[places]
        return view

    def _picked(self, ascending: Ints) -> Iterator[Floats]:
        for run, block in self.blocks():
            first, last = np.searchsorted(ascending, (run.start, run.stop))
            picks = self.backend.put(ascending[first:last] - run.start, self.backend.xp.int64)
            yield self.backend.get(block[picks])


def unit_length(rows: Floats) -> Floats:
    """Scale each row to length 1; a zero row stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))
