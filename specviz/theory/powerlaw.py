"""The fit lam_j ~ j^-alpha. The paper gives no recipe, so this one is ours."""

from dataclasses import dataclass

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.theory.spectrum import numerical_rank

DEFAULT_RANKS = (11, 100)
_FEW_RANKS = 30


@dataclass(frozen=True)
class PowerLaw:
    alpha: float
    log_scale: float
    r_squared: float
    first: int
    last: int

    def at(self, ranks: Ints) -> Floats:
        return np.asarray(np.exp(self.log_scale - self.alpha * np.log(ranks)))


def fit_power_law(values: Floats, ranks: tuple[int, int] | None = None) -> PowerLaw | None:
    """Least squares of ln lam_j on ln j, weighted 1/j so that each decade counts alike.

    None where the range holds fewer than two eigenvalues above zero.
    """
    rank = numerical_rank(values)
    first, last = ranks or (DEFAULT_RANKS if rank >= _FEW_RANKS else (2, rank))
    first, last = max(first, 1), min(last, rank)
    if last <= first:
        return None
    used = np.arange(first, last + 1)
    x, y = np.log(used), np.log(values[used - 1])
    slope, intercept = np.polyfit(x, y, 1, w=used**-0.5)
    residual = np.average((y - intercept - slope * x) ** 2, weights=1 / used)
    spread = np.average((y - np.average(y, weights=1 / used)) ** 2, weights=1 / used)
    r_squared = 1 - residual / spread if spread > 1e-20 else 1.0
    return PowerLaw(float(-slope), float(intercept), float(r_squared), first, last)
