"""Classifiers that name each class by pointing at prior rows, whose neighbours make a cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from specviz.arrays import Floats, Ints, row_slices
from specviz.theory.backend import NUMPY
from specviz.theory.rows import unit_length

POWERS = (0.5, 1.0)
_FEWEST_KEPT, _KEPT_A_CLASS = 5000, 50
_MOST_VALUES = 1 << 27  # of the prior rows that are kept, or of the clusters that are tried
_BLOCK = 1 << 22


def pool_places(count: int, classes: int) -> Ints:
    """The prior rows that may be pointed at, evenly spaced. The rule reads only the shape."""
    kept = min(count, max(_FEWEST_KEPT, _KEPT_A_CLASS * classes))
    return np.arange(kept) * count // kept


def fits_in_memory(count: int, width: int, classes: int) -> bool:
    return max(len(pool_places(count, classes)), _KEPT_A_CLASS * classes) * width <= _MOST_VALUES


def nats_to_name(pool: int, rows: int | Ints) -> Floats:
    """ln binomial(m, r) + r ln 2: the price of naming one class by r of m prior rows."""
    ways = special.gammaln(pool + 1) - special.gammaln(rows + 1) - special.gammaln(pool - rows + 1)
    return np.asarray(ways + rows * np.log(2))


@dataclass(frozen=True)
class ClusterPrior:
    """All that the prior rows decide, for one power. Rows are in their eigenbasis."""

    pool: Floats  # (m, d), or narrower if its last column stands for a block of directions
    eigenvalues: Floats
    classes: int
    power: float

    @property
    def size(self) -> int:
        """q, the rows of a cluster."""
        return max(2, len(self.pool) // (2 * self.classes))

    @cached_property
    def scales(self) -> Floats:
        floor = self.eigenvalues[1:].sum() / max(len(self.eigenvalues) - 1, 1) + 1e-12
        values = self.eigenvalues[: self.pool.shape[1]]
        return np.asarray((values + floor) ** (-self.power / 2), self.pool.dtype)

    @cached_property
    def whitened_pool(self) -> Floats:
        return self.whitened(self.pool)

    def whitened(self, rows: Floats) -> Floats:
        return unit_length(rows * self.scales)

    def nearest(self, directions: Floats, count: int, besides: Ints | None = None) -> Ints:
        """(directions, count) the prior rows that lie most along each, the nearest first."""
        pool, found = self.whitened_pool, np.empty((len(directions), count), int)
        for run in row_slices(len(directions), len(pool), _BLOCK):
            distances = -directions[run] @ pool.T
            if besides is not None:
                np.put_along_axis(distances, besides[run], np.inf, axis=1)
            found[run] = _smallest(distances, count)
        return found

    def members(self, centres: Ints, tick: Callable[[], None]) -> Ints:
        """(centres, q) the cluster of each of these prior rows, the nearest first."""
        found = np.empty((len(centres), self.size), int)
        for run in row_slices(len(centres), len(self.pool), _BLOCK):
            tick()
            found[run] = self.nearest(self.whitened_pool[centres[run]], self.size)
        return found

    def directions(self, members: Ints) -> Floats:
        """(clusters, d) the mean of each, at unit length."""
        weights = np.ones(members.shape, self.pool.dtype)
        return unit_length(NUMPY.mix_rows(self.whitened_pool, members, weights))


def _smallest(values: Floats, count: int) -> Ints:
    """The places of each row's smallest values, ascending.

    The `count`-th smallest of the minima of runs is a limit under which few values lie. Sorting
    those is quicker than partitioning the whole row.
    """
    width = values.shape[1]
    run = max(1, width // (4 * count))
    minima = values[:, : width - width % run].reshape(len(values), run, -1).min(axis=1)
    limits = np.partition(minima, count - 1, axis=1)[:, count - 1 : count]
    rows, places = np.divmod(np.flatnonzero(values <= limits), width)
    order = np.lexsort((values[rows, places], rows))
    starts = np.searchsorted(rows, np.arange(len(values)))
    return np.asarray(places[order][starts[:, None] + np.arange(count)])
