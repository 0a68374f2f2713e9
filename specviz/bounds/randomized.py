"""The mean error of classifiers drawn from the posterior is at most B(0) (Maurer 2004)."""

from specviz.bounds.pac_bayes import SpectralCertificate
from specviz.theory.search import Search
from specviz.theory.training import Aim


class Randomized(SpectralCertificate):
    key = "randomized"
    title = "Noisy probe"
    covers = "A noisy copy of the probe, from train rows alone."
    subject = "the error averaged over classifiers drawn from the posterior around {probe}"
    holds_for_all_weights = True

    @staticmethod
    def aim(search: Search, test_count: int) -> Aim:
        return Aim(search.best_without_margin)
