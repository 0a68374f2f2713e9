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
    """For (classifiers, rows): whether i beats j, among i's tests against all that err no less."""
    mistakes = wrong.sum(axis=1)
    beats = np.zeros((len(wrong), len(wrong)), bool)
    for own in range(len(wrong)):
        rivals = [at for at in np.flatnonzero(mistakes >= mistakes[own]) if at != own]
        beats[own, rivals] = holm(np.array([mcnemar(wrong[own], wrong[at]) for at in rivals]))
    return beats


def holm(p_values: Floats) -> Array:
    """Which tests reject, with a chance of `LEVEL` that any does so wrongly (Holm 1979)."""
    order = np.argsort(p_values)
    small_enough = p_values[order] * np.arange(len(order), 0, -1) <= LEVEL
    return np.logical_and.accumulate(small_enough)[np.argsort(order)]
