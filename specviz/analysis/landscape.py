"""The randomized bound over the plane of scale t and water level 1/nu, on a sample of rows."""

from dataclasses import dataclass

import numpy as np

from specviz.analysis.results import Analysis
from specviz.arrays import Floats
from specviz.theory.confidence import kl_inverse_grid
from specviz.theory.loss import SmoothedLoss
from specviz.theory.search import Sample
from specviz.theory.waterfilling import NUS, confidence_price, margin_budget

_SCALES = 50
_TABLE_POINTS = 96


@dataclass(frozen=True)
class Landscape:
    """For looking at. Its losses come from a sample, so its values are not certificates."""

    scales: Floats  # (scales,)
    loss: Floats  # (nus, scales)
    bound: Floats  # (nus, scales)
    kl_mean: Floats  # (scales,)
    kl_mean_shares: Floats  # (d,)
    kl_variance_terms: Floats  # (nus, d)
    prior_noise: Floats  # (d,) lam_j s_j
    posterior_noise: Floats  # (nus, d) lam_j p_j
    budget_scales: Floats  # (nus,) the least t that meets the paper's margin budget; inf if none

    @property
    def kl_variance(self) -> Floats:
        return np.asarray(self.kl_variance_terms.sum(axis=1))

    @property
    def minimum(self) -> tuple[int, int]:
        """Positions in NUS and `scales`."""
        nu, scale = np.unravel_index(self.bound.argmin(), self.bound.shape)
        return int(nu), int(scale)

    def directions_above(self, level: int) -> int:
        """How many directions hold more prior noise than the level 1 / NUS[level]."""
        return int(np.sum(self.prior_noise > 1 / NUS[level]))

    def kl_share_above(self) -> float:
        """At the minimum, the share of the KL that the directions above the level pay."""
        level, scale = self.minimum
        terms = self.kl_mean[scale] * self.kl_mean_shares + self.kl_variance_terms[level]
        return float(terms[: self.directions_above(level)].sum() / terms.sum())


def landscape_of(analysis: Analysis, beta: float) -> Landscape:
    family, count, probe = (
        analysis.family,
        analysis.counted.train,
        analysis.classifier("randomized"),
    )
    energy, gamma = analysis.prior_basis.energy(probe.weights), probe.train.mean_margin
    posteriors = family.posterior(beta, NUS)
    unit_terms = family.kl_mean_terms(energy, beta, 1)
    unit_kl = max(float(unit_terms.sum()), 1e-12)
    # From a kl_mean too small to matter up to one that ruins the bound.
    scales = np.sqrt(np.geomspace(1e-4, 3, _SCALES) * count / unit_kl)
    kl_mean = unit_kl * scales**2
    variance_terms = family.kl_variance_terms(beta, NUS)
    kl_variance = variance_terms.sum(axis=1)
    loss = _losses(analysis.sample, posteriors, scales)
    nats = np.add.outer(kl_variance, kl_mean) + confidence_price(count, analysis.settings.delta)
    posterior_noise = family.values * posteriors
    # The posterior's mean is t W, so its mean margin is t gamma and the budget grows as t^2.
    allowed = margin_budget(gamma, family.classes, count) if gamma > 0 else np.nan
    return Landscape(
        scales,
        loss,
        kl_inverse_grid(loss, nats / count),
        kl_mean,
        unit_terms / unit_kl,
        variance_terms,
        family.values * family.prior(beta),
        posterior_noise,
        np.nan_to_num(np.sqrt(posterior_noise.sum(axis=1) / allowed), nan=np.inf),
    )


def _losses(sample: Sample, posteriors: Floats, scales: Floats) -> Floats:
    """A row's loss depends only on t / sqrt(v): tabulate that once a row, and interpolate."""
    loss = SmoothedLoss(sample.scores.shape[1])
    leads, rows = loss.leads(sample.scores, sample.labels), np.arange(len(sample.labels))
    logs, spacing = np.linspace(-6, 8, _TABLE_POINTS, retstep=True)
    logs -= np.log(sample.score_spread)
    table = np.array([loss(leads, np.full(len(rows), np.exp(x), np.float32), 0) for x in logs])
    result = np.empty((len(posteriors), len(scales)))
    for index, noise in enumerate(np.maximum(posteriors @ sample.squares.T, 1e-300)):
        wanted = np.subtract.outer(np.log(scales), np.log(noise) / 2)
        position = np.clip((wanted - logs[0]) / spacing, 0, _TABLE_POINTS - 1.001)
        cell = position.astype(int)
        below, above = table[cell, rows], table[cell + 1, rows]
        result[index] = (below + (position - cell) * (above - below)).mean(axis=1)
    return result
