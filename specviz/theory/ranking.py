"""Agreement between rankings, and how sure a ranking is."""

import numpy as np
from numpy.typing import ArrayLike

from specviz.arrays import Floats, Ints


def spearman(x: ArrayLike, y: ArrayLike) -> float:
    """NaN where there is no order to compare."""
    from scipy import stats  # slow to import, so not at start-up

    pairs = _usable(x, y)
    return np.nan if pairs is None else float(stats.spearmanr(*pairs).statistic)


def weighted_kendall(x: ArrayLike, y: ArrayLike) -> float:
    """Kendall's tau with more weight on the pairs near the top."""
    from scipy import stats

    pairs = _usable(x, y)
    return np.nan if pairs is None else float(stats.weightedtau(*pairs).statistic)


def _usable(x: ArrayLike, y: ArrayLike) -> tuple[Floats, Floats] | None:
    x, y = np.asarray(x, float), np.asarray(y, float)
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    return (x, y) if len(x) > 1 and np.ptp(x) > 0 and np.ptp(y) > 0 else None


def half_width(replicates: Floats, size: int, target: int, pool: int) -> Floats:
    """Half a 95% interval for a statistic of `target` rows.

    `replicates` has, on its last axis, the statistic on subsets of `size` rows drawn without
    replacement from `pool`. With replacement, the repeated rows would flatter every score.
    """
    from scipy import special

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
