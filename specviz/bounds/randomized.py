"""The mean error of classifiers drawn from the posterior is at most B(0) (Maurer 2004)."""

import numpy as np

from specviz.bounds.pac_bayes import SpectralCertificate
from specviz.bounds.problem import Problem
from specviz.theory.search import Search
from specviz.theory.training import Aim


class Randomized(SpectralCertificate):
    key = "randomized"
    title = "noisy-probe bound"
    covers = "A noisy copy of the probe, from train rows alone."
    quote_when = "You want to see why the error is small. It is the one that the theory is about."
    is_noisy = True
    subject = "the error averaged over classifiers drawn from the posterior around {probe}"
    holds_for_all_weights = True

    @staticmethod
    def aim(search: Search, test_count: int) -> Aim:
        return Aim(search.best_without_margin)

    def test_mistakes(self, problem: Problem) -> int:
        """Their mean over the posterior, rounded down."""
        test, weights = problem.test, (self.own_probe or problem.fitted).weights
        labels = test.backend.put(problem.test_labels, test.backend.xp.int64)
        (noise,) = problem.certifier.noise(test, [self.choice])
        blocks = problem.certifier.scored(test, weights, self.choice.scale, noise)
        return int(sum(np.sum(block.losses(labels[block.run], 0)) for block in blocks))
