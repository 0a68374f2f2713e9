"""Certificates: proved upper bounds on an error, each true with probability 1 - delta."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from specviz.arrays import Floats, Ints
from specviz.theory.confidence import clopper_pearson, kl_inverse
from specviz.theory.waterfilling import GRID_SIZE, Choice


@dataclass(frozen=True)
class Certificate:
    bound: float
    delta: float


@dataclass(frozen=True)
class SpectralCertificate(Certificate):
    """A PAC-Bayes bound, with the parts that it is the total of."""

    choice: Choice
    kl_mean_terms: Floats  # (d,)
    kl_variance_terms: Floats  # (d,)
    confidence: float  # nats paid for delta and the grids
    row_losses: Floats  # (n,)
    row_noise: Floats  # (n,) the variance v of each train row's scores

    @property
    def empirical_loss(self) -> float:
        return float(np.mean(self.row_losses, dtype=np.float64))

    @property
    def kl_mean(self) -> float:
        return float(np.sum(self.kl_mean_terms))

    @property
    def kl_variance(self) -> float:
        return float(np.sum(self.kl_variance_terms))


@dataclass(frozen=True)
class GapCertificate(SpectralCertificate):
    tau: float
    correction: float  # upper limit of E[max(tau - g, 0) - a], from unlabelled test rows


@dataclass(frozen=True)
class AnchoredCertificate(Certificate):
    anchor_error: float
    disagreement: float


def confidence_price(count: int, delta: float) -> float:
    """ln(2 sqrt(n) G / delta). G stays the whole grid even when beta is pinned."""
    return math.log(2 * math.sqrt(count) * GRID_SIZE / delta)


def pac_bayes(loss: float, kl: float, count: int, delta: float) -> float:
    """B: a bound on the posterior's true margin loss."""
    return kl_inverse(loss, (kl + confidence_price(count, delta)) / count)


def deployed_factor(theta: float) -> float:
    """1 / N(theta): where W errs, the margin loss is at least N(theta)."""
    return 1 / float(special.ndtr(theta))


def holdout(mistakes: int, count: int, delta: float) -> Certificate:
    return Certificate(clopper_pearson(mistakes, count, delta), delta)


def anchored(
    anchor_margins: Floats, anchor_top: Ints, probe_top: Ints, delta: float
) -> AnchoredCertificate:
    """From the anchor's margins on train rows it never saw, and both probes' test predictions."""
    mistakes, differences = int(np.sum(anchor_margins <= 0)), int(np.sum(anchor_top != probe_top))
    bound = clopper_pearson(mistakes, len(anchor_margins), delta / 2)
    bound += clopper_pearson(differences, len(probe_top), delta / 2)
    return AnchoredCertificate(
        min(bound, 1.0), delta, mistakes / len(anchor_margins), differences / len(probe_top)
    )
