"""Fitting W by minimising a spectral certificate itself.

This is sound because the PAC-Bayes bound holds for every W at once. Only train rows are read.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from specviz.arrays import Floats
from specviz.theory.certifier import Certifier
from specviz.theory.confidence import kl_inverse, kl_inverse_slopes
from specviz.theory.lbfgs import minimize
from specviz.theory.margins import predict
from specviz.theory.search import Search
from specviz.theory.waterfilling import Choice, confidence_price

_ROUNDS = 4


@dataclass(frozen=True)
class Aim:
    """The bound factor * (B(theta) + correction), at one point of the grids."""

    choice: Choice
    factor: float = 1.0
    share_of_delta: float = 1.0  # that B(theta) may spend

    def correction(self, certifier: Certifier, mean: Floats, noise: Floats) -> tuple[float, Floats]:
        """Its value, and its gradient by the posterior's mean."""
        return 0.0, np.zeros_like(mean)


@dataclass(frozen=True)
class Posterior:
    weights: Floats  # its mean is aim.choice.scale times these
    aim: Aim
    trained_to: float = np.inf  # the bound, as training last saw it


def train_on_bound(
    certifier: Certifier, aim_from: Callable[[Search], Aim], start: Floats
) -> Posterior:
    """Alternate between the grids, by search, and W, by gradients. Never worse than the start."""

    def improve(weights: Floats, betas: tuple[float, ...]) -> Posterior:
        among = replace(certifier, family=replace(certifier.family, betas=betas))
        on_train = predict(among.train, weights, among.labels, lambda *_: among.tick())
        return _Objective(among, aim_from(among.search(weights, on_train.margins))).minimum(weights)

    betas = certifier.family.betas
    first = improve(start, betas)
    # W adapts to the prior it was trained under, so a search alone would never leave that beta.
    others = [improve(start, (b,)) for b in betas if abs(b - first.aim.choice.beta) == 0.25]
    best = min([first, *others], key=lambda posterior: posterior.trained_to)
    for _ in range(_ROUNDS - 1):
        found = improve(best.weights, betas)
        gain = best.trained_to - found.trained_to
        best = found if gain > 0 else best
        if gain < 1e-4:
            break
    return best


class _Objective:
    """The bound as a function of M = t U^T W / sqrt(s), in which kl_mean is |M|^2 / 2."""

    def __init__(self, certifier: Certifier, aim: Aim) -> None:
        self._certifier = certifier
        self._aim = aim
        family = certifier.family
        train = certifier.train
        choice = aim.choice
        self._prior = family.prior(choice.beta)
        self._spread = np.sqrt(self._prior)[:, None]
        self._fixed_nats = float(family.kl_variance_terms(choice.beta, choice.nu).sum())
        self._fixed_nats += confidence_price(train.count, certifier.delta * aim.share_of_delta)
        (self._noise,) = certifier.noise(train, [choice])

    def minimum(self, weights: Floats) -> Posterior:
        certifier = self._certifier
        scale = self._aim.choice.scale
        start = scale * certifier.basis.coordinates(weights) / self._spread
        # Rough curvatures of the KL and of the loss; only their proportions matter.
        signal = certifier.family.values * self._prior / max(float(self._noise.mean()), 1e-300)
        curvature = 2 / certifier.train.count + 0.2 * signal / certifier.family.classes
        found = minimize(self._bound, start, 1e-5, 60, lambda _: lambda g: g / curvature[:, None])
        trained = certifier.basis.combine(self._spread * found.point) / scale
        return Posterior(trained - trained.mean(axis=1, keepdims=True), self._aim, found.value)

    def _bound(self, point: Floats) -> tuple[float, Floats]:
        """Its value and its gradient, by the chain rule through the loss and the KL."""
        aim = self._aim
        count = self._certifier.train.count
        basis = self._certifier.basis
        mean = basis.combine(self._spread * point)
        loss, loss_gradient = self._mean_loss(mean)
        budget = (float(np.vdot(point, point)) / 2 + self._fixed_nats) / count
        bound = min(kl_inverse(loss, budget), 1 - 1e-10)
        by_loss, by_budget = kl_inverse_slopes(loss, bound)
        correction, correction_gradient = aim.correction(self._certifier, mean, self._noise)
        by_mean = by_loss * loss_gradient + correction_gradient
        gradient = self._spread * basis.coordinates(by_mean) + by_budget * point / count
        return aim.factor * (bound + correction), aim.factor * gradient

    def _mean_loss(self, mean: Floats) -> tuple[float, Floats]:
        certifier = self._certifier
        rows = self._certifier.train
        total = 0.0
        gradient = np.zeros_like(mean)
        for block in certifier.scored(rows, mean, 1, self._noise):
            labels = certifier.labels_of(block.run)
            losses, by_scores = block.with_gradient(labels, self._aim.choice.theta)
            total += rows.backend.get(losses).sum(dtype=np.float64)
            gradient += rows.backend.get(block.rows.T @ by_scores)
        return float(np.clip(total / rows.count, 1e-9, 1 - 1e-9)), gradient / rows.count
