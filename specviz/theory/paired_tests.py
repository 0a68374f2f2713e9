"""Classifiers that were tested on the same rows. `wrong` marks the rows that one gets wrong."""

import numpy as np
from scipy import special

from specviz.arrays import Array, Floats
from specviz.theory.confidence import chance_of_at_least

LEVEL = 0.05


def mcnemar(wrong: Array, other: Array) -> float:
    """The exact two-sided p-value of the two being equally good (McNemar 1947)."""
    losses, wins = int(np.sum(wrong & ~other)), int(np.sum(other & ~wrong))
    return min(1.0, 2 * chance_of_at_least(max(wins, losses), wins + losses))


def lead_interval(wrong: Array, other: Array) -> tuple[float, float]:
    """A 95% interval for how much more `other` errs (Bonett and Price 2012)."""
    count = len(wrong) + 2
    wins, losses = (np.sum(other & ~wrong) + 1) / count, (np.sum(wrong & ~other) + 1) / count
    spread = special.ndtri(1 - LEVEL / 2) * np.sqrt((wins + losses - (wins - losses) ** 2) / count)
    return max(float(wins - losses - spread), -1), min(float(wins - losses + spread), 1)


def clearly_better(wrong: Array) -> Array:
    """For (classifiers, rows): whether i beats j. The correction is over all pairs, since the same
    rows say which of them look worth testing.
    """
    firsts, seconds = np.triu_indices(len(wrong), 1)
    p_values = [mcnemar(wrong[i], wrong[j]) for i, j in zip(firsts, seconds, strict=True)]
    differ = np.zeros((len(wrong), len(wrong)), bool)
    differ[firsts, seconds] = holm(np.array(p_values))
    mistakes = wrong.sum(axis=1)
    return np.asarray((differ | differ.T) & (mistakes[:, None] < mistakes))


def rows_to_tell(wrong: Array, other: Array, gap: float, classifiers: int) -> float:
    """About how many rows show a true `gap` between the two in four runs of five (Connor 1987)."""
    disagreement = max((np.sum(wrong != other) + 1) / (len(wrong) + 2), gap)
    level = LEVEL / (classifiers * (classifiers - 1))  # one side of one of all the pairs
    spread = special.ndtri(1 - level) * np.sqrt(disagreement)
    spread += special.ndtri(0.8) * np.sqrt(disagreement - gap**2)
    return float((spread / gap) ** 2)


def holm(p_values: Floats) -> Array:
    """Which tests reject, with a chance of `LEVEL` that any does so wrongly (Holm 1979)."""
    order = np.argsort(p_values)
    small_enough = p_values[order] * np.arange(len(order), 0, -1) <= LEVEL
    return np.logical_and.accumulate(small_enough)[np.argsort(order)]
