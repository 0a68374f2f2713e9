"""The step from the noisy classifier to W itself, paid for with unlabelled rows.

Let `top` be a row's loss if W's top class were its label, and `second` if the runner-up were.
Whatever the label is, for any tau in (0, 1],

    tau * [W errs] <= loss + max(tau - second, -top).

The mean loss is at most B(0). The mean of the other term, the correction, needs no label, and is
bounded on the test rows by theorem 4 of Maurer and Pontil, "Empirical Bernstein Bounds and Sample
Variance Penalization" (2009). Each part gets half of delta.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from specviz.arrays import Floats
from specviz.bounds.pac_bayes import SpectralCertificate
from specviz.bounds.problem import TRAIN, UNLABELLED_TEST, Problem
from specviz.theory.backend import NUMPY, Backend, DeviceArray
from specviz.theory.confidence import bernstein_slack
from specviz.theory.loss import OVERSHOOT
from specviz.theory.race import Race
from specviz.theory.search import Point, Search, descend
from specviz.theory.training import Aim

TAUS = np.linspace(0.05, 1, 20)


@dataclass(frozen=True, kw_only=True)
class GapAim(Aim):
    test_count: int

    def row_corrections(self, race: Race) -> tuple[DeviceArray, DeviceArray]:
        xp = race.backend.xp
        top, runner_up = top_two(race.scores, race.backend)
        by_top = -race.losses(top)
        by_runner_up = 1 / self.factor - race.losses(runner_up)
        larger = xp.where(by_runner_up > by_top, runner_up, top)
        return xp.maximum(by_runner_up, by_top), -race.gradient(larger)

    def correction(self, row_corrections: Floats, delta: float) -> float:
        """While W is trained, the train rows stand in for the test rows."""
        return float(_upper_limit(row_corrections, 1 / self.factor, self.test_count, delta / 2))


@dataclass(frozen=True)
class DeployedGap(SpectralCertificate):
    tau: float
    correction: float

    key = "deployed_gap"
    title = "runner-up bound"
    covers = "The probe itself, with unlabelled test rows."
    quote_when = "You have unlabelled new rows, and want a bound that the spectrum explains."
    reads = (TRAIN, UNLABELLED_TEST)

    @staticmethod
    def aim(search: Search, test_count: int) -> Aim:
        """Near the best posterior for B(0), with the sample standing in for the test rows."""
        start = search.best_without_margin
        scores = search.sample.scores
        half = search.delta / 2
        rivals = [search.loss.leads(scores, labels) for labels in top_two(scores, NUMPY)]

        @cache
        def by_tau(point: Point) -> Floats:
            sharpness = search.sharpness(start.beta, point)
            top, second = (search.loss(leads, sharpness, 0) for leads in rivals)
            limits = correction_limit(top, second, TAUS, test_count, half)
            return (search.bound(start.beta, point, half) + limits) / TAUS

        point = descend(lambda point: float(by_tau(point).min()), search.point_of(start), 1)
        tau = float(TAUS[by_tau(point).argmin()])
        return GapAim(search.choice_at(start.beta, point), 1 / tau, 0.5, test_count=test_count)

    @classmethod
    def compute(cls, problem: Problem) -> Self:
        posterior = problem.posteriors[cls.key]
        certifier = problem.certifier
        test = problem.test
        choice = posterior.aim.choice
        tau = 1 / posterior.aim.factor
        (noise,) = certifier.noise(test, [choice])
        top, second = np.empty((2, test.count), np.float32)
        for block in certifier.scored(test, posterior.weights, choice.scale, noise):
            first, runner_up = top_two(block.scores, test.backend)
            top[block.run], second[block.run] = block.losses(first, 0), block.losses(runner_up, 0)
        limit = float(correction_limit(top, second, tau, test.count, problem.delta / 2))
        return cls(**cls._common_fields(problem, limit), tau=tau, correction=limit)

    def method(self) -> str:
        bernstein = f"the empirical Bernstein inequality at τ = {self.tau:.2f}"
        return f"{super().method()}, and {bernstein}, each at δ/2"

    def details(self) -> dict[str, Any]:
        return super().details() | {"tau": self.tau, "correction": self.correction}


def top_two(scores: DeviceArray, backend: Backend) -> tuple[DeviceArray, DeviceArray]:
    xp = backend.xp
    top = xp.argmax(scores, axis=1)
    is_top = xp.arange(scores.shape[1], device=backend.device) == top[:, None]
    return top, xp.argmax(xp.where(is_top, -xp.inf, scores), axis=1)


def correction_limit(
    top: Floats, second: Floats, tau: ArrayLike, count: int, delta: float
) -> Floats:
    """An upper limit of the mean correction for each tau, from `count` rows like these."""
    tau = np.asarray(tau)
    corrections = np.maximum(tau[..., None] - second, -top)  # one row for each tau
    return _upper_limit(corrections, tau, count, delta)


def _upper_limit(corrections: Floats, tau: ArrayLike, count: int, delta: float) -> Floats:
    slack = bernstein_slack(corrections.var(axis=-1, ddof=1), count, np.add(1, tau), delta)
    # The losses are subtracted, so here it is their excess that must be made up for.
    return np.asarray(corrections.mean(axis=-1) + slack + OVERSHOOT)
