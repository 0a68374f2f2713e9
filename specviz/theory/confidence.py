"""Upper confidence limits for a mean."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from specviz.arrays import Floats


def kl_inverse(q: float, budget: float) -> float:
    """The largest p with kl(q || p) <= budget, by a bisection that errs upward."""
    if q >= 1:
        return 1.0
    low, high = q, 1.0
    entropy = (q * math.log(q) if q > 0 else 0) + (1 - q) * math.log1p(-q)
    while high - low > 1e-12:
        p = (low + high) / 2
        if entropy - q * math.log(p) - (1 - q) * math.log1p(-p) > budget:
            high = p
        else:
            low = p
    return high


def kl_inverse_slopes(q: float, p: float) -> tuple[float, float]:
    """The derivatives of p = kl_inverse(q, budget) by q and by the budget, found implicitly."""
    by_budget = p * (1 - p) / max(p - q, 1e-12)
    return by_budget * math.log(p * (1 - q) / (q * (1 - p))), by_budget


def kl_inverse_grid(q: ArrayLike, budget: ArrayLike) -> Floats:
    """`kl_inverse` for arrays, to 1e-6."""
    q, budget = np.broadcast_arrays(np.clip(q, 0, 1), budget)
    low, high = q.astype(float), np.ones(q.shape)
    limit = budget - special.xlogy(q, q) - special.xlog1py(1 - q, -q)
    for _ in range(20):
        p = np.minimum((low + high) / 2, 1 - 1e-12)
        over = -q * np.log(p) - (1 - q) * np.log1p(-p) > limit
        low, high = np.where(over, low, p), np.where(over, p, high)
    return np.asarray(np.maximum(high, q))


def square_root_bound(q: ArrayLike, budget: ArrayLike) -> Floats:
    """Pinsker's relaxation of `kl_inverse`."""
    return np.asarray(np.add(q, np.sqrt(np.divide(budget, 2))))


def clopper_pearson(errors: int, count: int, delta: float) -> float:
    """The exact one-sided upper limit of a binomial rate."""
    if errors >= count:
        return 1.0
    return float(special.betainccinv(errors + 1, count - errors, delta))


def clopper_pearson_lower(errors: int, count: int, delta: float) -> float:
    return 1 - clopper_pearson(count - errors, count, delta)


def chance_of_at_least(wins: int, count: int) -> float:
    """That a fair coin wins so often."""
    return float(special.bdtrc(wins - 1, count, 0.5)) if wins else 1.0


def bernstein_slack(variance: ArrayLike, count: int, width: ArrayLike, delta: float) -> Floats:
    """How far a mean may exceed its sample mean (Maurer and Pontil 2009, theorem 4).

    `variance` is the unbiased sample variance and `width` the length of the values' range.
    """
    price = math.log(2 / delta)
    spread = np.sqrt(np.multiply(variance, 2 * price / count))
    return np.asarray(spread + np.multiply(width, 7 * price / (3 * (count - 1))))
