"""Agreement between rankings, and how sure a ranking is."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from specviz.arrays import Floats, Ints


def spearman(x: ArrayLike, y: ArrayLike) -> float:
    return _correlation("spearmanr", x, y)


def weighted_kendall(x: ArrayLike, y: ArrayLike) -> float:
    """Kendall's tau with more weight on the pairs near the top."""
    return _correlation("weightedtau", x, y)


def _correlation(name: str, x: ArrayLike, y: ArrayLike) -> float:
    """NaN where there is no order to compare."""
    from scipy import stats  # slow to import, so not at start-up

    pairs = np.array([x, y], float)
    pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
    has_order = pairs.size > 0 and np.ptp(pairs, axis=1).all()
    return float(getattr(stats, name)(*pairs).statistic) if has_order else np.nan


def half_width(replicates: Floats, size: int, target: int, pool: int) -> Floats:
    """Half a 95% interval for a statistic of `target` rows.

    `replicates` has, on its last axis, the statistic on subsets of `size` rows drawn without
    replacement from `pool`. With replacement, the repeated rows would flatter every score.
    """
    quantile = special.stdtrit(replicates.shape[-1] - 1, 0.975)
    rescale = np.sqrt(size / target / (1 - size / pool))
    return np.asarray(quantile * rescale * replicates.std(axis=-1, ddof=1))


def tied_ranks(merits: Floats, resolution: Floats) -> tuple[Ints, list[list[int]]]:
    """Each entry's rank, one more than the number clearly above it; and those it is tied with.

    `resolution[i, j]` is the least difference that tells i from j.
    """
    leads = np.subtract.outer(merits, merits)
    tied = (np.abs(leads) <= resolution) & ~np.eye(len(merits), dtype=bool)
    return 1 + np.sum(leads > resolution, axis=0), [np.flatnonzero(row).tolist() for row in tied]
