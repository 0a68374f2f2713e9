"""The paper's formula, as printed. It is an estimate and can lie below the true error.

It is from "Why Linear Probing Works: Non-Vacuous Generalization Bounds via Effective Dimension".
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from specviz.arrays import Floats
from specviz.bounds.base import Bound, Term, train_error
from specviz.bounds.problem import Problem
from specviz.theory.confidence import kl_inverse, square_root_bound
from specviz.theory.margins import Classifier
from specviz.theory.spectrum import cumulative_share, directions_for, effective_dimension
from specviz.theory.waterfilling import (
    EIGENVALUE_FLOOR,
    nu_for_budget,
    variance_cost,
    water_fill,
)


@dataclass(frozen=True)
class PaperEstimate(Bound):
    """Deliberately not a `Certificate`. `bound` and `kl_bound` are None where gamma <= 0."""

    margin_loss: float  # L
    d_eff: float  # of the prior rows
    phi_terms: Floats  # (d,)
    variance_term: float  # T
    confidence: float  # ln(2 k sqrt(n) / delta)
    bound: float | None
    kl_bound: float | None

    key = title = "paper formula"
    covers = "Nothing: an estimate that can fall below the true error."

    @classmethod
    def compute(cls, problem: Problem) -> "PaperEstimate":
        family = problem.certifier.family
        fitted = problem.fitted
        energy = problem.certifier.basis.energy(fitted.weights)
        switches = problem.isotropic, family.water_filled
        return paper_formula(
            family.values, energy, fitted.train.margins, family.classes, problem.delta, *switches
        )

    @property
    def phi(self) -> float:
        return float(np.sum(self.phi_terms))

    @property
    def share_beyond_d_eff(self) -> float:
        return max(
            0.0, 1 - float(cumulative_share(self.phi_terms)[self.directions_within_d_eff - 1])
        )

    def __str__(self) -> str:
        value = "does not apply" if self.bound is None else f"{self.bound:.3f}"
        return f"paper formula (no guarantee): {value}"

    def in_sentence(self) -> str:
        value = "does not apply" if self.bound is None else f"gives {self.bound:,.3f}"
        return f"The paper formula, which is an estimate and not a guarantee, {value}."

    @property
    def directions_within_d_eff(self) -> int:
        return min(directions_for(self.d_eff), len(self.phi_terms))

    def details(self) -> dict[str, Any]:
        parts = "margin_loss", "phi", "bound", "kl_bound", "d_eff", "variance_term"
        return {name: getattr(self, name) for name in parts}

    def terms(self, probe: Classifier) -> list[Term]:
        nats = np.cumsum([self.d_eff * self.phi, self.variance_term, self.confidence])
        levels = square_root_bound(self.margin_loss, nats / (len(probe.train.margins) - 1))
        return [
            train_error(probe),
            Term("below the mean margin", self.margin_loss, "right rows below the mean margin"),
            Term("weights, d_eff · Φ", levels[0], "the price of the weights"),
            Term("variances, T", levels[1], "the price of the posterior's variances"),
            Term("confidence", levels[2], "the price of confidence"),
        ]

    def margins(self, probe: Classifier) -> tuple[Floats, str, float]:
        return probe.train.margins, "margin", probe.train.mean_margin


def paper_formula(
    values: Floats,
    energy: Floats,
    margins: Floats,
    classes: int,
    delta: float,
    isotropic: bool = False,
    water_filled: bool = True,
) -> PaperEstimate:
    """L + sqrt((d_eff Phi + T + ln(2 k sqrt(n) / delta)) / (2 (n - 1)))."""
    count = len(margins)
    gamma = float(np.mean(margins, dtype=np.float64))
    floored = np.full(len(values), 1 / len(values)) if isotropic else values + EIGENVALUE_FLOOR
    d_eff = float(len(values)) if isotropic else effective_dimension(values)
    phi_terms = energy / classes / floored / d_eff
    # With water-filling the paper's search ends at T = 0. With p_j = eps for all j instead,
    # the best sigma^2 is the one that makes the ratios p_j / s_j average 1.
    flat_cost = variance_cost(floored * np.mean(1 / floored), np.ones_like(floored))
    variance_term = 0.0 if water_filled else float(flat_cost.sum())
    margin_loss = float(np.mean(margins < gamma))
    confidence = math.log(2 * classes * math.sqrt(count) / delta)
    budget = (d_eff * float(phi_terms.sum()) + variance_term + confidence) / (count - 1)
    bound = margin_loss + math.sqrt(budget / 2) if gamma > 0 else None
    kl_bound = kl_inverse(margin_loss, budget) if gamma > 0 else None
    return PaperEstimate(margin_loss, d_eff, phi_terms, variance_term, confidence, bound, kl_bound)


def variance_term_at(values: Floats, budget: float, sigma_squared: float) -> float:
    """T at one point (eps, sigma^2) of the paper's grid."""
    prior = sigma_squared * (values + EIGENVALUE_FLOOR) / effective_dimension(values)
    posterior = water_fill(values, prior, nu_for_budget(values, prior, budget))
    return float(variance_cost(prior, posterior).sum())


def paper_rate(d_eff: float, classes: int, gamma: float, counts: Floats) -> Floats:
    """sqrt(d_eff k / (n gamma^2)): the paper's rate, which has no constant and is no bound."""
    return np.sqrt(d_eff * classes / (counts * gamma**2))
