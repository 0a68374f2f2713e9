"""Fitting W by minimising a spectral certificate itself.

This is sound because the PAC-Bayes bound holds for every W at once. Only train rows are read.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from specviz.arrays import Floats
from specviz.progress import Progress, silent
from specviz.theory import gap
from specviz.theory.backend import DeviceArray
from specviz.theory.certificates import deployed_factor, pac_bayes
from specviz.theory.certifier import Certifier
from specviz.theory.lbfgs import minimize
from specviz.theory.loss import SmoothedLoss, sharpness_of
from specviz.theory.margins import predict
from specviz.theory.waterfilling import Choice

Kind = Literal["randomized", "deployed", "deployed_gap"]
_ROUNDS = 4


@dataclass(frozen=True)
class Trained:
    weights: Floats
    choice: Choice
    tau: float
    value: float  # the bound, with train rows standing in for deployed_gap's test rows


def train_on_bound(
    certifier: Certifier, kind: Kind, start: Floats, test_count: int, progress: Progress = silent
) -> Trained:
    """Alternate between the grids, by search, and W, by gradients. Never worse than the start."""
    share = 0.0
    certifier = replace(certifier, tick=lambda: progress(f"Training on the {kind} bound", share))

    def improve(certifier: Certifier, weights: Floats) -> Trained:
        nonlocal share
        choice, tau = _search(certifier, kind, weights, test_count)
        found = _Objective(certifier, kind, choice, tau, test_count).minimum(weights)
        share += 1 / (_ROUNDS + 2)
        return found

    best = improve(certifier, start)
    # W adapts to the prior it was trained under, so a search alone would never leave that beta.
    for beta in [b for b in certifier.family.betas if abs(b - best.choice.beta) == 0.25]:
        pinned = replace(certifier, family=replace(certifier.family, betas=(beta,)))
        best = min(best, improve(pinned, start), key=lambda trained: trained.value)
    for _ in range(_ROUNDS - 1):
        found = improve(certifier, best.weights)
        gain, best = best.value - found.value, min(best, found, key=lambda trained: trained.value)
        if gain < 1e-4:
            break
    return best


def _search(
    certifier: Certifier, kind: Kind, weights: Floats, test_count: int
) -> tuple[Choice, float]:
    margins = predict(
        certifier.train, weights, certifier.labels, lambda *_: certifier.tick()
    ).margins
    search = certifier.search(weights, certifier.sample(weights, margins))
    if kind == "deployed_gap":
        return search.deployed_gap(search.randomized(), test_count)
    return (search.deployed() if kind == "deployed" else search.randomized()), 1.0


class _Objective:
    """The bound as a function of M = t U^T W / sqrt(s), in which kl_mean is |M|^2 / 2."""

    def __init__(
        self, certifier: Certifier, kind: Kind, choice: Choice, tau: float, test_count: int
    ) -> None:
        self._certifier, self._choice, self._tau = certifier, choice, tau
        self._is_gap, self._test_count = kind == "deployed_gap", test_count
        self._factor = deployed_factor(choice.theta) if kind == "deployed" else 1 / tau
        family, backend = certifier.family, certifier.train.backend
        self._prior = family.prior(choice.beta)
        self._to_weights = certifier.vectors * np.sqrt(self._prior)
        self._kl_variance = float(family.kl_variance_terms(choice.beta, choice.nu).sum())
        noise = certifier.noise(certifier.train, [choice])[0]
        self._typical_noise = max(float(noise.mean()), 1e-300)
        self._sharpness = backend.put(sharpness_of(1, noise))
        self._labels = backend.put(certifier.labels, backend.xp.int64)
        self._loss = SmoothedLoss(family.classes, backend)

    def minimum(self, weights: Floats) -> Trained:
        certifier, scale = self._certifier, self._choice.scale
        start = scale * certifier.vectors.T @ weights / np.sqrt(self._prior)[:, None]
        # Rough curvatures of the KL and of the loss; only their proportions matter.
        signal = certifier.family.values * self._prior / self._typical_noise
        curvature = 2 / certifier.train.count + 0.2 * signal / certifier.family.classes

        def preconditioner(iteration: int) -> Callable[[Floats], Floats]:
            return lambda gradient: gradient / curvature[:, None]

        found = minimize(self._value_and_gradient, start, 1e-5, 60, preconditioner)
        trained = self._to_weights @ found.point / scale
        centred = trained - trained.mean(axis=1, keepdims=True)
        return Trained(centred, self._choice, self._tau, found.value)

    def _value_and_gradient(self, point: Floats) -> tuple[float, Floats]:
        count = self._certifier.train.count
        delta = self._certifier.delta / (2 if self._is_gap else 1)
        losses, gradients = self._pass(self._to_weights @ point)
        loss = float(np.clip(losses[0].mean(dtype=np.float64), 1e-9, 1 - 1e-9))
        kl = float(np.vdot(point, point)) / 2 + self._kl_variance
        bound = min(pac_bayes(loss, kl, count, delta), 1 - 1e-10)
        # Differentiate kl(loss || bound) = (KL + price) / n implicitly.
        by_budget = bound * (1 - bound) / max(bound - loss, 1e-12)
        by_loss = by_budget * np.log(bound * (1 - loss) / (loss * (1 - bound)))
        by_weights = by_loss * gradients[0]
        if self._is_gap:
            bound += float(gap.correction(losses[1], losses[2], self._tau, self._test_count, delta))
            by_weights += gradients[1]
        gradient = self._to_weights.T @ by_weights + by_budget * point / count
        return bound * self._factor, gradient * self._factor

    def _pass(self, weights: Floats) -> tuple[Floats, Floats]:
        """Row losses (own label, top, runner-up), and gradients of the loss and the correction."""
        rows = self._certifier.train
        backend, xp = rows.backend, rows.backend.xp
        on_device = backend.put(weights)
        losses = np.zeros((3, rows.count), np.float32)
        gradients = np.zeros((2, *weights.shape))
        for run, block in rows.blocks(4 * weights.shape[1]):
            self._certifier.tick()
            scores = block @ on_device
            own, by_scores = self._with_gradient(scores, self._labels[run], run)
            losses[0, run] = backend.get(own)
            gradients[0] += backend.get(block.T @ by_scores)
            if self._is_gap:
                (top, by_top), (second, by_second) = (
                    self._with_gradient(scores, labels, run)
                    for labels in gap.top_two(scores, backend)
                )
                losses[1:, run] = backend.get(top), backend.get(second)
                active = xp.where((self._tau - second > -top)[:, None], by_second, by_top)
                gradients[1] -= backend.get(block.T @ active)
        return losses, gradients / rows.count

    def _with_gradient(
        self, scores: DeviceArray, labels: DeviceArray, run: slice
    ) -> tuple[DeviceArray, DeviceArray]:
        return self._loss.with_gradient(scores, labels, self._sharpness[run], self._choice.theta)
