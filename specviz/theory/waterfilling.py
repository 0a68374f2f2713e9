"""The spectral prior, the water-filled posterior and the KL between them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from specviz.arrays import Floats

EIGENVALUE_FLOOR = 1e-6

# The certificates pay for these grids in advance, so they must never depend on the train rows.
BETAS = (0.0, 0.25, 0.5, 0.75, 1.0)
NUS = np.logspace(0, 8, 50)
THETAS = np.linspace(0, 2.5, 11)
GRID_SIZE = len(BETAS) * len(NUS) * len(THETAS)


def confidence_price(count: int, delta: float, choices: int = GRID_SIZE) -> float:
    """ln(2 sqrt(n) G / delta). G stays the whole grid even when beta is pinned."""
    return float(np.log(2 * np.sqrt(count) * choices / delta))


def water_fill(values: Floats, prior: Floats, nu: ArrayLike) -> Floats:
    """p_j = s_j / (1 + nu lam_j s_j), with a leading axis if `nu` has one."""
    return np.asarray(prior / (1 + np.multiply.outer(nu, values * prior)))


def nu_for_budget(values: Floats, prior: Floats, budget: float) -> float:
    """The nu at which the score noise sum lam_j p_j meets `budget`; 0 if the prior is within it."""
    if np.dot(values, prior) <= budget:
        return 0.0

    def excess(nu: float) -> float:
        return float(np.dot(values, water_fill(values, prior, nu))) - budget

    return float(optimize.brentq(excess, 0, 2 * len(values) / budget, xtol=1e-300, rtol=1e-12))


def variance_cost(prior: Floats, posterior: Floats) -> Floats:
    """The nats that each direction costs one contrast: (r - 1 - ln r) / 2 with r = p / s."""
    ratio = posterior / prior
    return np.asarray((ratio - 1 - np.log(ratio)) / 2)


def margin_budget(gamma: float, classes: int, count: int) -> float:
    """The most score noise that the paper allows: gamma^2 / (8 ln(2 k n))."""
    return float(gamma**2 / (8 * np.log(2 * classes * count)))


@dataclass(frozen=True)
class Family:
    """The priors and posteriors that a certificate may choose among."""

    values: Floats  # (d,) eigenvalues of the prior rows
    classes: int
    betas: tuple[float, ...] = BETAS
    water_filled: bool = True

    def prior(self, beta: float) -> Floats:
        """s_j, proportional to (lam_j + floor)^beta and scaled so that sum lam_j s_j = 1."""
        shape = (self.values + EIGENVALUE_FLOOR) ** beta
        return np.asarray(shape / np.dot(self.values, shape))

    def posterior(self, beta: float, nu: ArrayLike) -> Floats:
        if self.water_filled:
            return water_fill(self.values, self.prior(beta), nu)
        return np.asarray(np.multiply.outer(np.divide(1, nu), np.ones_like(self.values)))

    def kl_mean_terms(self, energy: Floats, beta: float, scale: float) -> Floats:
        return scale**2 / 2 * energy / self.prior(beta)

    def kl_variance_terms(self, beta: float, nu: ArrayLike) -> Floats:
        # k - 1, since noise that all classes share changes no prediction and is left alone.
        return (self.classes - 1) * variance_cost(self.prior(beta), self.posterior(beta, nu))


@dataclass(frozen=True)
class Choice:
    """One posterior and one margin level. All but `scale` lie on the grids."""

    beta: float
    nu: float
    scale: float
    theta: float = 0.0

    @property
    def is_on_the_grids(self) -> bool:
        return self.beta in BETAS and self.nu in NUS and self.theta in THETAS and self.scale > 0
