"""Guessing how a bound would fall with more labels. A guess is not a certificate."""

from dataclasses import dataclass

import numpy as np

from specviz.arrays import Floats

FURTHEST = 1000  # times the labels at hand


@dataclass(frozen=True)
class LearningCurve:
    """floor + excess * (n / count)^-rate, which passes through the last measured point."""

    count: float
    floor: float
    excess: float
    rate: float

    def at(self, counts: Floats) -> Floats:
        return np.asarray(self.floor + self.excess * (counts / self.count) ** -self.rate)

    def labels_for(self, target: float) -> float | None:
        """None where the curve never gets there, or only too far out to mean anything."""
        if target <= self.floor:
            return None
        log_growth = np.log(self.excess / (target - self.floor)) / self.rate
        return float(self.count * np.exp(log_growth)) if log_growth <= np.log(FURTHEST) else None


def fit_learning_curve(counts: Floats, bounds: Floats, least: float) -> LearningCurve | None:
    """Fit the last few points, with a floor of at least `least`. None if they do not fall."""
    usable = bounds < 0.999
    counts, bounds = counts[usable][-4:], bounds[usable][-4:]
    if len(counts) < 3 or bounds[-1] >= bounds[0] or least >= bounds[-1]:
        return None
    floors = np.linspace(least, bounds[-1], 100, endpoint=False)[:, None, None]
    rates = np.linspace(0.1, 1, 46)[None, :, None]
    fitted = floors + (bounds[-1] - floors) * (counts / counts[-1]) ** -rates
    misfit = np.sum((fitted - bounds) ** 2, axis=-1)
    at_floor, at_rate = np.unravel_index(misfit.argmin(), misfit.shape)
    floor = float(floors[at_floor, 0, 0])
    return LearningCurve(
        float(counts[-1]), floor, float(bounds[-1]) - floor, float(rates[0, at_rate, 0])
    )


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
