"""How far a target's spectrum has moved from the source's. The definitions are ours."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache

import numpy as np

from specviz.arrays import Floats
from specviz.theory.basis import Eigenbasis
from specviz.theory.confidence import clopper_pearson
from specviz.theory.spectrum import Scatter, directions_for, effective_dimension, participation

MARGIN = 0.05
_PRINTING = 0.0015  # a bound is rounded up to three digits, and an error to the nearest


@dataclass(frozen=True)
class Shift:
    angles: Floats  # (r,) principal angles between the top-r subspaces, in degrees, ascending
    delta_shift: float  # 1 - |U_r^T V_r|_F^2 / r
    outside_mass: float  # the target's variance outside the source's top r directions
    d_eff: float
    implied_c: float  # (d_eff_T - d_eff_S) / delta_shift; NaN if nothing moved


@dataclass(frozen=True)
class Noise:
    """What unshifted rows read, over several draws."""

    rows: int  # of a draw
    delta_shift: Floats
    outside_mass: Floats
    d_eff: Floats
    d_eff_centered: Floats


def ceiling(draws: Floats) -> float:
    """The most that sampling noise explains: three standard deviations above its mean."""
    return float(draws.mean() + 3 * draws.std(ddof=1))


@cache
def rows_to_label(delta: float) -> int:
    """Enough, in tens, for a held-out bound within MARGIN of the measured error, whatever it is."""
    margin = MARGIN - _PRINTING

    def is_enough(count: int) -> bool:
        return all(
            clopper_pearson(mistakes, count, delta) - mistakes / count <= margin
            for mistakes in range(count)
        )

    by_hoeffding = math.ceil(-math.log(delta) / (2 * margin**2))
    counts = range(10, by_hoeffding + 10, 10)
    return counts[bisect_left(counts, True, key=is_enough)]


def looks_unrelated(shift: Shift, width: int) -> bool:
    """Whether the source's top directions hold hardly more of the target than random ones would."""
    return shift.outside_mass > 0.9 * (1 - len(shift.angles) / width)


def unshifted(rest: Scatter, part: Scatter, top: int) -> tuple[float, float, float, float]:
    """The measures of `Noise`, with `part` as the target and the other rows as the source."""
    shift = measure_shift(rest.basis(), part.basis(), top)
    return shift.delta_shift, shift.outside_mass, shift.d_eff, participation(part.matrix(True))


def measure_shift(source: Eigenbasis, target: Eigenbasis, top: int | None = None) -> Shift:
    source_d_eff, d_eff = effective_dimension(source.values), effective_dimension(target.values)
    top = top or directions_for(source_d_eff)
    overlap = target.coordinates(source.columns(0, top)).T
    cosines = np.clip(np.linalg.svd(overlap[:, :top], compute_uv=False), 0, 1)
    delta_shift = 1 - float(np.sum(cosines**2)) / top
    inside = float(np.sum(overlap**2 @ target.values) / target.values.sum())
    implied_c = (d_eff - source_d_eff) / delta_shift if delta_shift > 1e-9 else np.nan
    return Shift(np.degrees(np.arccos(cosines)), delta_shift, max(1 - inside, 0), d_eff, implied_c)
