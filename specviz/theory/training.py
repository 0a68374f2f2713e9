"""Fitting W by minimising a spectral certificate itself.

This is sound because the PAC-Bayes bound holds for every W at once. Only train rows are read.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from specviz.arrays import Floats
from specviz.theory.backend import DeviceArray
from specviz.theory.certifier import Certifier
from specviz.theory.confidence import kl_inverse, kl_inverse_slopes
from specviz.theory.lbfgs import minimize
from specviz.theory.loss import sharpness_of
from specviz.theory.margins import predict
from specviz.theory.race import COARSE_CELLS, Race, RaceTables
from specviz.theory.search import Search
from specviz.theory.waterfilling import Choice, confidence_price

_ROUNDS = 4
_TOLERANCE = 1e-4  # relative; on real features, more steps gain about 0.001
_MOST_STEPS = 60


@dataclass(frozen=True)
class Aim:
    """The bound factor * (B(theta) + correction), at one point of the grids."""

    choice: Choice
    factor: float = 1.0
    share_of_delta: float = 1.0  # that B(theta) may spend

    def row_corrections(self, race: Race) -> tuple[DeviceArray, DeviceArray] | None:
        """Each row's part in the correction, if there is one, and its gradient by the scores."""
        return None

    def correction(self, row_corrections: Floats, delta: float) -> float:
        return 0.0


@dataclass(frozen=True)
class Posterior:
    weights: Floats  # its mean is aim.choice.scale times these
    aim: Aim
    trained_to: float = np.inf  # its bound, with train rows in the place of any test rows


def train_on_bound(
    certifier: Certifier, aim_from: Callable[[Search], Aim], start: Floats
) -> Posterior:
    """Alternate between the grids, by search, and W, by gradients. Never worse than the start."""

    def objective_near(weights: Floats, betas: tuple[float, ...]) -> _Objective:
        among = replace(certifier, family=replace(certifier.family, betas=betas))
        on_train = predict(among.train, weights, among.labels, lambda *_: among.tick())
        return _Objective(among, aim_from(among.search(weights, on_train.margins)))

    def improve(weights: Floats, betas: tuple[float, ...]) -> Posterior:
        return objective_near(weights, betas).minimum(weights)

    betas = certifier.family.betas
    untrained = objective_near(start, betas)
    best = untrained.minimum(start)
    # W adapts to the prior it was trained under, so a search alone would never leave that beta.
    # Each one starts afresh, since W would otherwise overfit the rows that stand in for test rows.
    untried = set(betas) - {best.aim.choice.beta}
    while neighbours := {beta for beta in untried if abs(beta - best.aim.choice.beta) == 0.25}:
        untried -= neighbours
        others = [improve(start, (beta,)) for beta in sorted(neighbours)]
        best = min(best, *others, key=_reached)
    for _ in range(_ROUNDS - 1):
        found = improve(best.weights, betas)
        gain = best.trained_to - found.trained_to
        best = min(best, found, key=_reached)
        if gain < 1e-4:
            break
    trained = _Objective(certifier, best.aim).exactly(best.weights)
    return min(trained, untrained.exactly(start), key=_reached)


def _reached(posterior: Posterior) -> float:
    return posterior.trained_to


@dataclass(frozen=True)
class _Estimate:
    """The mean loss and the correction, each with its gradient by the posterior's mean."""

    loss: float
    loss_gradient: Floats
    correction: float
    correction_gradient: Floats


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
        self._tables = RaceTables.of(choice.theta, train.backend)
        self._last_slope = 1.0  # of the bound by its budget

    def minimum(self, weights: Floats) -> Posterior:
        start = self._point(weights)
        found = minimize(self._bound, start, _TOLERANCE, _MOST_STEPS, self._preconditioner)
        trained = self._mean(found.point) / self._aim.choice.scale
        return Posterior(trained - trained.mean(axis=1, keepdims=True), self._aim, found.value)

    def exactly(self, weights: Floats) -> Posterior:
        """With the loss that the certificate will have, rather than the quick one."""
        certifier = self._certifier
        aim = self._aim
        total = 0.0
        for block in certifier.scored(certifier.train, weights, aim.choice.scale, self._noise):
            losses = block.losses(certifier.labels_of(block.run), aim.choice.theta)
            total += losses.sum(dtype=np.float64)
        bound = kl_inverse(total / certifier.train.count, self._budget(self._point(weights)))
        correction = self._estimate(aim.choice.scale * weights).correction
        return Posterior(weights, aim, aim.factor * (bound + correction))

    def _point(self, weights: Floats) -> Floats:
        centred = weights - weights.mean(axis=1, keepdims=True)
        coordinates = self._certifier.basis.coordinates(centred)
        return np.asarray(self._aim.choice.scale * coordinates / self._spread)

    def _mean(self, point: Floats) -> Floats:
        return self._certifier.basis.combine(self._spread * point)

    def _budget(self, point: Floats) -> float:
        return (float(np.vdot(point, point)) / 2 + self._fixed_nats) / self._certifier.train.count

    def _preconditioner(self, point: Floats) -> Callable[[Floats], Floats]:
        """Rough curvatures of the KL and of the loss.

        The slope matters near 1, where the bound is so flat that it would pass for a minimum.
        """
        family = self._certifier.family
        signal = family.values * self._prior / max(float(self._noise.mean()), 1e-300)
        curvature = 2 / self._certifier.train.count + 0.3 * signal / family.classes
        curvature *= self._last_slope
        return lambda gradient: gradient / curvature[:, None]

    def _bound(self, point: Floats) -> tuple[float, Floats]:
        """Its value and its gradient, by the chain rule through the loss and the KL."""
        factor = self._aim.factor
        found = self._estimate(self._mean(point))
        bound = min(kl_inverse(found.loss, self._budget(point)), 1 - 1e-10)
        by_loss, by_budget = kl_inverse_slopes(found.loss, bound)
        self._last_slope = factor * by_budget
        by_mean = by_loss * found.loss_gradient + found.correction_gradient
        by_mean -= by_mean.mean(axis=1, keepdims=True)  # what all classes share is rounding
        gradient = self._spread * self._certifier.basis.coordinates(by_mean)
        gradient += by_budget * point / self._certifier.train.count
        return factor * (bound + found.correction), factor * gradient

    def _estimate(self, mean: Floats) -> _Estimate:
        certifier = self._certifier
        count = certifier.train.count
        get = certifier.train.backend.get
        losses, corrections = np.zeros((2, count))
        loss_gradient, correction_gradient = np.zeros((2, *mean.shape))
        for run, block, race in self._races(mean):
            labels = certifier.labels_of(run)
            losses[run] = get(race.losses(labels))
            loss_gradient += get(block.T @ race.gradient(labels))
            if found := self._aim.row_corrections(race):
                values, by_scores = found
                corrections[run] = get(values)
                correction_gradient += get(block.T @ by_scores)
        return _Estimate(
            float(np.clip(losses.mean(), 1e-9, 1 - 1e-9)),
            loss_gradient / count,
            self._aim.correction(corrections, certifier.delta),
            correction_gradient / count,
        )

    def _races(self, mean: Floats) -> Iterator[tuple[slice, DeviceArray, Race]]:
        rows = self._certifier.train
        on_device = rows.backend.put(mean)
        for run, block in rows.blocks(max(4 * mean.shape[1], COARSE_CELLS)):
            self._certifier.tick()
            sharpness = rows.backend.put(sharpness_of(1, self._noise[run]))
            yield run, block, Race(self._tables, block @ on_device, sharpness)
