"""The mean error of classifiers drawn from the posterior is at most B(0) (Maurer 2004)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from specviz.bounds.pac_bayes import SpectralCertificate
from specviz.bounds.problem import LABELLED_TEST, Problem
from specviz.theory.search import Search
from specviz.theory.training import Aim


@dataclass(frozen=True)
class Randomized(SpectralCertificate):
    noisy_test_error: float | None  # the mean over the posterior; None without test labels

    key = "randomized"
    title = "noisy-probe bound"
    covers = "A noisy copy of the probe, from train rows alone."
    quote_when = "You want to see why the error is small. It is the one that the theory is about."
    is_noisy = True
    subject = "the error averaged over classifiers drawn from the posterior around {probe}"
    other_probe = "the noisy probe"
    holds_for_all_weights = True

    @staticmethod
    def aim(search: Search, test_count: int) -> Aim:
        return Aim(search.best_without_margin)

    @classmethod
    def compute(cls, problem: Problem) -> Self:
        error = _noisy_test_error(problem) if problem.has(LABELLED_TEST) else None
        return cls(**cls._common_fields(problem), noisy_test_error=error)

    @property
    def own_error(self) -> float | None:
        return self.noisy_test_error

    def test_mistakes(self, problem: Problem) -> int:
        """Their mean over the posterior, rounded down."""
        return int((self.noisy_test_error or 0) * problem.test.count)

    def details(self) -> dict[str, Any]:
        return super().details() | {"noisy_test_error": self.noisy_test_error}


def _noisy_test_error(problem: Problem) -> float:
    posterior = problem.posteriors[Randomized.key]
    test = problem.test
    choice = posterior.aim.choice
    labels = test.backend.put(problem.test_labels, test.backend.xp.int64)
    (noise,) = problem.certifier.noise(test, [choice])
    blocks = problem.certifier.scored(test, posterior.weights, choice.scale, noise)
    return float(sum(np.sum(block.losses(labels[block.run], 0)) for block in blocks)) / test.count
