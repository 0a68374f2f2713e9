"""Looking for the prior rows that name the classes best.

Nothing here needs to be exact: the bound holds for every naming at once, and the error of the one
that is found is then counted on all train rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from specviz.arrays import Floats, Ints
from specviz.theory.basis import Eigenbasis
from specviz.theory.clusters import POWERS, ClusterPrior, nats_to_name
from specviz.theory.confidence import kl_inverse, kl_inverse_slopes
from specviz.theory.rows import Rows, unit_length

# The candidates that join before each sweep: in all, and for each class.
_CANDIDATES, _FEWEST_CANDIDATES, _MOST_CANDIDATES = 200, 8, 24
_SWEEPS = 3
_TRIED, _FEWEST_TRIED = 2, 500  # rows in a step: for each row of the class, and in all
_SAMPLE_ROWS, _SAMPLE_A_CLASS, _MOST_VALUES = 10_000, 200, 1 << 26
_CONFIDENCE = np.log(2 / 0.05)  # fixed, so that a change of delta needs no new search


@dataclass(frozen=True)
class Naming:
    """For each class, the prior rows that name it. `rows` ascend by class."""

    power: float
    pool: int  # m, the prior rows that could be pointed at
    rows: Ints  # (r,)
    classes: Ints  # (r,) the class that each of them names
    members: Ints  # (r, q) the cluster of each, the nearest row first
    weights: Floats  # (d, k)

    @property
    def nats_by_class(self) -> Floats:
        return nats_to_name(self.pool, np.bincount(self.classes))


def find_naming(
    pool: Floats, basis: Eigenbasis, train: Rows, labels: Ints, k: int, tick: Callable[[], None]
) -> Naming:
    """Its rows are positions in `pool`, which holds prior rows. `basis` is that of all of them."""
    rotate = basis.rotation()
    size = min(max(_SAMPLE_ROWS, _SAMPLE_A_CLASS * k), _MOST_VALUES // max(train.width, k))
    picks = np.sort(np.random.default_rng(0).permutation(train.count)[:size])
    by_class = np.argsort(labels[picks], kind="stable")
    sample = rotate(train.take(picks)[by_class])
    sample_labels = labels[picks][by_class]
    pool = rotate(pool)
    candidates = int(np.clip(_CANDIDATES // k, _FEWEST_CANDIDATES, _MOST_CANDIDATES))

    searches = []  # one for each power, of which the better goes on
    for power in POWERS:
        prior = ClusterPrior(pool, basis.values, k, power)
        searches.append(_Search(prior, sample, sample_labels, train.count, candidates // 2, tick))
        searches[-1].sweep()
    search = min(searches, key=_Search.bound)
    del searches
    for _ in range(_SWEEPS):
        search.widen(candidates)
        search.sweep()
    return search.naming(basis.vectors)


class _Search:
    """One class at a time adds, swaps or drops a row, for as long as that lowers the bound.

    The train rows come in the order of their labels.
    """

    def __init__(
        self,
        prior: ClusterPrior,
        rows: Floats,
        labels: Ints,
        count: int,
        candidates: int,
        tick: Callable[[], None],
    ) -> None:
        self._prior, self._labels, self._count, self._tick = prior, labels, count, tick
        self._rows = prior.whitened(rows)
        k, everyone = prior.classes, np.arange(len(labels))
        self._candidates = np.empty((k, 0), int)  # for each class, the prior rows that may name it
        self._directions = np.empty((k, 0, rows.shape[1]), np.float32)  # of their clusters
        means = self._class_sums(np.ones_like(labels))
        self._add_candidates(means, candidates)

        first = np.einsum("kcd,kd->kc", self._directions, means).argmax(axis=1)
        self._chosen = [[int(place)] for place in first]  # places among each class's candidates
        self._scores = self._directions[np.arange(k), first] @ self._rows.T  # (k, n)
        self._own = self._scores[labels, everyone]
        self._beaten = np.sum(self._scores >= self._own, axis=0) - 1  # by how many other classes

    def widen(self, count: int) -> None:
        """Further candidates for each class. The rows that it still misses count twice."""
        self._add_candidates(self._class_sums(1 + (self._beaten > 0)), count)

    def _class_sums(self, weights: Ints) -> Floats:
        places = self._labels, np.arange(len(self._labels))
        shape = self._prior.classes, len(self._labels)
        picks = sparse.csr_array((weights.astype(np.float32), places), shape=shape)
        return np.asarray(picks @ self._rows)

    def _add_candidates(self, aims: Floats, count: int) -> None:
        count = min(count, len(self._prior.pool) - self._candidates.shape[1])
        if not count:
            return
        further = self._prior.nearest(aims, count, self._candidates)
        centres, places = np.unique(further, return_inverse=True)
        found = self._prior.directions(self._prior.members(centres, self._tick))
        self._candidates = np.hstack([self._candidates, further])
        self._directions = np.hstack([self._directions, found[places.reshape(further.shape)]])

    def bound(self) -> float:
        sizes = np.array([len(own) for own in self._chosen])
        nats = nats_to_name(len(self._prior.pool), sizes).sum()
        return kl_inverse(float(np.mean(self._beaten > 0)), (nats + _CONFIDENCE) / self._count)

    def sweep(self) -> None:
        rows = len(self._labels)
        error = float(np.clip(np.mean(self._beaten > 0), 0.5 / rows, 1 - 1 / rows))
        bound = float(np.clip(self.bound(), error + 1e-6, 1 - 1e-9))
        by_error, by_budget = kl_inverse_slopes(error, bound)
        mistakes_a_nat = (by_budget / self._count) / (by_error / rows)
        for label in np.unique(self._labels):
            self._tick()
            self._improve(int(label), mistakes_a_nat)

    def naming(self, vectors: Floats) -> Naming:
        prior = self._prior
        classes = np.repeat(np.arange(prior.classes), [len(own) for own in self._chosen])
        rows = self._candidates[classes, np.concatenate(self._chosen)]
        members = prior.members(rows, self._tick)
        sums = np.add.reduceat(prior.directions(members), np.unique(classes, return_index=True)[1])
        # Prior rows have no part in the block of directions that they do not touch.
        weights = vectors @ (prior.scales * unit_length(sums)).T[: vectors.shape[1]]
        return Naming(prior.power, len(prior.pool), rows, classes, members, weights)

    def _improve(self, label: int, mistakes_a_nat: float) -> None:
        """Few rows can change their class in a step, so only the closest calls are tried."""
        own_rows = slice(*np.searchsorted(self._labels, (label, label + 1)))
        rivals = self._scores[:, own_rows].copy()
        rivals[label] = -np.inf
        # The class must score above the threshold on its own rows, and below it on the others.
        thresholds = self._own.copy()
        thresholds[own_rows] = rivals.max(axis=0)
        is_above = self._scores[label] >= thresholds
        can_change = self._beaten == is_above  # it is right, or wrong by this class alone
        can_change[own_rows] = True
        tried = np.flatnonzero(can_change)
        most = max(_FEWEST_TRIED, int(_TRIED * rivals.shape[1]))
        if len(tried) > most:
            distances = np.abs(self._scores[label, tried] - thresholds[tried])
            tried = tried[np.argpartition(distances, most)[:most]]
        signs = np.where(self._labels[tried] == label, np.float32(1), np.float32(-1))
        directions, before = self._directions[label], self._chosen[label]
        scores = directions @ self._rows.take(tried, axis=0).T * signs

        def price(size: int) -> float:
            return mistakes_a_nat * float(nats_to_name(len(self._prior.pool), size))

        chosen = _descend(before, directions, scores, signs * thresholds[tried], price)
        if chosen == before:
            return
        # The rows that were not tried may object, so count on all before taking it.
        new = self._rows @ unit_length(directions[chosen].sum(axis=0, keepdims=True))[0]
        beaten = self._beaten + (new >= self._own) - is_above
        beaten[own_rows] = np.sum(rivals >= new[own_rows], axis=0)
        more_mistakes = np.count_nonzero(beaten) - np.count_nonzero(self._beaten)
        if more_mistakes + price(len(chosen)) >= price(len(before)):
            return
        self._chosen[label], self._scores[label], self._beaten = chosen, new, beaten
        self._own[own_rows] = new[own_rows]


def _descend(
    chosen: list[int],
    directions: Floats,
    scores: Floats,
    thresholds: Floats,
    price: Callable[[int], float],
) -> list[int]:
    """Take the best addition, swap or drop until none lowers the mistakes plus the price."""

    def alone(kept: list[int]) -> tuple[float, list[int]]:
        length = np.linalg.norm(directions[kept].sum(axis=0))
        mistakes = np.count_nonzero(scores[kept].sum(axis=0) <= length * thresholds)
        return mistakes + price(len(kept)), kept

    def with_one_more(kept: list[int]) -> tuple[float, list[int]]:
        lengths = np.linalg.norm(directions + directions[kept].sum(axis=0), axis=1, keepdims=True)
        limits = lengths * thresholds
        limits -= scores[kept].sum(axis=0)
        mistakes = np.count_nonzero(scores <= limits, axis=1).astype(float)
        mistakes[kept] = np.inf
        best = int(mistakes.argmin())
        return mistakes[best] + price(len(kept) + 1), sorted([*kept, best])

    cost = alone(chosen)[0]
    while True:
        fewer = [[place for place in chosen if place != gone] for gone in chosen]
        moves = [with_one_more(kept) for kept in fewer] + [alone(kept) for kept in fewer if kept]
        if len(chosen) < len(directions):
            moves.append(with_one_more(chosen))
        lowest, best = min(moves)
        if lowest >= cost:
            return chosen
        cost, chosen = lowest, best
