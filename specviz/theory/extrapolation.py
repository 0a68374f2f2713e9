"""Guessing how a bound would fall with more labels. A guess is not a certificate.

A bound starts near its ceiling, falls, and levels off, so the curves tried are

    bound(n) = floor + (ceiling - floor) / (1 + (n / n0)^rate).

A few noisy points fit many of these, so a sample of them is kept, drawn by how well each fits.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from specviz.arrays import Floats

FURTHEST = 100  # times the labels at hand
RANGE = (0.05, 0.5, 0.95)
_FEWEST_POINTS = 3
_MOST_POINTS = 6
_NOISE = (0.5, 2.0)  # a bound from n labels varies by between these, over sqrt(n)
_TRIED = 40_000
_KEPT = 1000


@dataclass(frozen=True)
class LearningCurves:
    """The arrays have one entry a curve."""

    count: float  # the labels at hand
    floor: Floats
    ceiling: Floats
    level: Floats  # at `count`
    rate: Floats
    luck: Floats  # how far a measured bound lies off the curve, times sqrt(n)

    def at(self, count: float) -> Floats:
        odds = (self.ceiling - self.level) / (self.level - self.floor)
        grown = odds * (count / self.count) ** self.rate
        return np.asarray(self.floor + (self.ceiling - self.floor) / (1 + grown))

    def bounds_at(self, count: float) -> Floats:
        """The low end, the middle and the high end of the range."""
        return np.asarray(np.quantile(self.at(count) + self.luck / np.sqrt(count), RANGE))

    def labels_for(self, target: float) -> Floats:
        """The same for the labels that it takes: infinite where that is too far out to tell."""
        counts = self.count * np.geomspace(1, FURTHEST, 120)
        is_met = np.array([self.bounds_at(count) for count in counts]) <= target
        return np.where(is_met.any(axis=0), counts[is_met.argmax(axis=0)], np.inf)


def fit_learning_curves(counts: Floats, bounds: Floats, error: float) -> LearningCurves | None:
    """None where too few points lie below 1, or they show no clear fall.

    A bound ends at its probe's error, so the floor is taken at or somewhat under today's `error`.
    """
    usable = bounds < 0.999
    if usable.sum() < _FEWEST_POINTS or not usable[-1]:
        return None
    counts, bounds = counts[usable][-_MOST_POINTS:], bounds[usable][-_MOST_POINTS:]
    if bounds[0] - bounds[-1] < _NOISE[0] / np.sqrt(counts[0]):
        return None
    generator = np.random.default_rng(0)
    noise = generator.permutation(np.geomspace(*_NOISE, _TRIED))
    luck_now, luck_later = noise * generator.standard_normal((2, _TRIED))
    level = np.clip(bounds[-1] - luck_now / np.sqrt(counts[-1]), 1e-6, 0.9999)
    floor = np.minimum(error, 0.99 * level) * generator.beta(2, 1, _TRIED)
    ceiling, rate = generator.uniform(1, 1.6, _TRIED), generator.uniform(0.2, 1.1, _TRIED)
    parts = floor, ceiling, level, rate, luck_later
    tried = LearningCurves(counts[-1], *parts)
    misses = np.array([tried.at(count) for count in counts[:-1]]) - bounds[:-1, None]
    log_fit = -np.sum(counts[:-1, None] * (misses / noise) ** 2 / 2 + np.log(noise), axis=0)
    kept = generator.choice(_TRIED, _KEPT, p=special.softmax(log_fit))
    return LearningCurves(counts[-1], *(part[kept] for part in parts))


def first_below(counts: Floats, bounds: Floats, level: float) -> float | None:
    """The n from which the measured bounds stay below `level`, interpolated in ln n."""
    above = np.flatnonzero(bounds >= level)
    if not len(above):
        return float(counts[0])
    last = above[-1]
    if last == len(counts) - 1:
        return None
    share = (bounds[last] - level) / (bounds[last] - bounds[last + 1])
    return float(counts[last] * (counts[last + 1] / counts[last]) ** share)
