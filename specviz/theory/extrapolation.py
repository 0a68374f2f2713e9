"""Guessing how a bound would fall with more labels. A guess is not a certificate.

A bound is a measured error and a price in nats on top of it:

    bound(n) = klinv(error(n), nats(n) / n).

Near 1 the bound hardly moves, but these two do, and smoothly. Each is continued along its slope on
log axes, which fades. A few noisy points fit many slopes, so a sample of them is kept.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from specviz.arrays import Floats

FURTHEST = 100  # times the labels at hand
RANGE = (0.05, 0.5, 0.95)
FEWEST_POINTS = 3
_CURVES = 1000
_NEARLY_ONE = 1 - 1e-6  # from here a bound tells nothing of its price


@dataclass(frozen=True)
class _Habits:
    """What is expected of a curve on log axes. They were set on the sets of the benchmark."""

    slope: float
    slope_spread: float
    bend: float  # the spread of its curvature
    turn: float  # how far its next slope lies from its last
    turn_by_slope: float  # and how much further for each unit of that slope
    reach: tuple[float, float]  # the least and most growth in ln n over which its slope fades


_TRAIN_ERROR = _Habits(-0.2, 0.6, bend=0.25, turn=0.03, turn_by_slope=0.3, reach=(1, 10))
_UNSEEN_ERROR = _Habits(-0.6, 0.5, bend=0.25, turn=0.03, turn_by_slope=0.25, reach=(2, 20))
_GROWING_NATS = _Habits(0.29, 0.1, bend=0.05, turn=0.05, turn_by_slope=0.2, reach=(0.9, 5))
_STEADY_NATS = _Habits(0.02, 0.04, bend=0.05, turn=0.05, turn_by_slope=0, reach=(1, 6))
_RISE = 0.15  # the share of a rising train error's slope that lasts
_STEEPENING = 0.35  # a steep fall gets steeper, as it does where the classes hardly overlap
_WOBBLE = 0.03  # how fast a curve's past leaves a parabola, so that far points count for less
_NATS_NOISE = 1.0  # ln nats varies by this, over sqrt(n)


@dataclass(frozen=True)
class Measured:
    """One certificate at several numbers of labels."""

    counts: Floats  # the labels that are shared out
    bounds: Floats
    errors: Floats  # the error that each bound starts from
    error_rows: Floats  # the rows on which that was counted
    # The same error on more rows, where there are any, and their number.
    closer_errors: Floats
    closer_rows: Floats
    is_unseen: bool  # whether the probe was fitted without those rows
    nats_grow: bool  # as a posterior's do, which spends more once nats are cheaper
    price_falls: bool  # not if the bound reads only rows that stay as they are
    least: float  # no curve may fall below this


@dataclass(frozen=True)
class _Trend:
    """The arrays have one entry a curve."""

    level: Floats
    slope: Floats
    reach: Floats

    def after(self, growth: Floats) -> Floats:
        return np.asarray(self.level - self.slope * self.reach * np.expm1(-growth / self.reach))


@dataclass(frozen=True)
class LearningCurves:
    count: float  # the labels at hand
    fixed: float  # those of them that more labels do not add to: the user's own test rows
    measured: Measured
    error: _Trend  # of ln(-ln(1 - error))
    nats: _Trend  # of ln nats
    luck: Floats  # (2, curves) how far the error and the nats lie off their curves, in spreads

    def at(self, count: float | Floats) -> Floats:
        """What each curve, along the last axis, makes of an analysis of `count` labelled rows."""
        shared, measured = np.asarray(count)[..., None] - self.fixed, self.measured
        growth = np.log(shared / measured.counts[-1])
        # Rows that stay as they are keep their price and their luck.
        priced = shared if measured.price_falls else measured.counts[-1]
        rows = measured.error_rows[-1] * priced / measured.counts[-1]
        error = -np.expm1(-np.exp(self.error.after(growth)))
        error = np.clip(error + self.luck[0] * np.sqrt(error * (1 - error) / rows), 0, _NEARLY_ONE)
        nats = self.nats.after(np.log(priced / measured.counts[-1]))
        nats += self.luck[1] * _NATS_NOISE / np.sqrt(priced)
        return np.maximum(_kl_inverses(error, np.exp(nats) / priced), measured.least)

    def bounds_at(self, count: float | Floats) -> Floats:
        """The low end, the middle and the high end of the range."""
        return np.asarray(np.quantile(self.at(count), RANGE, axis=-1))

    def labels_for(self, target: float) -> Floats:
        """The same for the labels that it takes: infinite where that is too far out to tell."""
        counts = self.fixed + (self.count - self.fixed) * np.geomspace(1, FURTHEST, 60)
        ranges = self.bounds_at(counts)
        return np.array([first_below(counts, bounds, target) or np.inf for bounds in ranges])


def fit_learning_curves(measured: Measured, fixed: float) -> LearningCurves | None:
    """None where the last bound is 1, or there is nothing to compare it with."""
    counts = measured.counts
    prices = special.rel_entr(measured.errors, measured.bounds)
    prices += special.rel_entr(1 - measured.errors, 1 - measured.bounds)
    usable = (measured.bounds < _NEARLY_ONE) & (prices > 0)
    if len(counts) < FEWEST_POINTS or not usable[-1]:
        return None
    generator = np.random.default_rng(0)
    growths = np.log(counts / counts[-1])

    rows = measured.closer_rows
    errors = (measured.closer_errors * rows + 0.5) / (rows + 1)
    depths = -np.log1p(-errors)
    # Both the rows that count the error and the rows that the probe was fitted on bring luck.
    spreads = np.sqrt(errors / (1 - errors) * (1 / rows + 1 / counts)) / depths
    habits = _UNSEEN_ERROR if measured.is_unseen else _TRAIN_ERROR
    error = _trend(growths, np.log(depths), spreads, habits, generator)
    # More labels do the probe no harm, and its train error rises only until it meets the true one.
    rises = -error.slope if measured.is_unseen else _RISE * error.slope
    falls = error.slope - _STEEPENING * error.slope**2
    error = replace(error, slope=np.where(error.slope > 0, rises, falls))

    logs = np.log(prices * counts, where=usable, out=np.zeros(len(counts)))
    spreads = _NATS_NOISE / np.sqrt(counts)
    habits = _GROWING_NATS if measured.nats_grow else _STEADY_NATS
    nats = _trend(growths[usable], logs[usable], spreads[usable], habits, generator)
    luck = generator.standard_normal((2, _CURVES))
    return LearningCurves(counts[-1] + fixed, fixed, measured, error, nats, luck)


def _trend(
    growths: Floats,
    values: Floats,
    spreads: Floats,
    habits: _Habits,
    generator: np.random.Generator,
) -> _Trend:
    """The level and slope at the last point, by Bayesian regression of a parabola."""
    weights = 1 / (spreads**2 + (_WOBBLE * growths**3) ** 2)
    design = np.vander(growths, 3, increasing=True)
    prior = np.diag([0, habits.slope_spread**-2, habits.bend**-2])
    covariance = np.linalg.inv(design.T * weights @ design + prior)
    mean = covariance @ (design.T * weights @ values + prior @ [0, habits.slope, 0])
    level, slope, _ = generator.multivariate_normal(mean, covariance, _CURVES).T
    slope += (habits.turn + habits.turn_by_slope * np.abs(slope)) * generator.standard_normal(
        _CURVES
    )
    least, most = np.log(habits.reach)
    return _Trend(level, slope, np.exp(generator.uniform(least, most, _CURVES)))


def _kl_inverses(errors: Floats, prices: Floats) -> Floats:
    """`confidence.kl_inverse` for many at once, to the digits that a guess needs."""
    low, high = errors, np.ones_like(errors)
    entropy = special.entr(errors) + special.entr(1 - errors)
    for _ in range(13):
        middle = (low + high) / 2
        is_over = -errors * np.log(middle) - (1 - errors) * np.log1p(-middle) - entropy > prices
        low, high = np.where(is_over, low, middle), np.where(is_over, middle, high)
    return high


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
