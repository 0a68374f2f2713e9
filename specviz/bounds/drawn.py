"""One probe, drawn from the posterior and kept: an ordinary weight matrix w.

    error of w <= klinv(train error of w, (ln dQ/dP (w) + ln(2 sqrt(n) * 5 M / delta)) / n)

The union is over the 5 priors and the M draws, of which the best is kept. This is disintegrated
PAC-Bayes: Blanchard and Fleuret, "Occam's Hammer" (2007), and Rivasplata et al., "PAC-Bayes
Analysis Beyond the Usual Bounds" (2020).
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.bounds.base import LESS_NOISE, WEIGHTS, Certificate, Term
from specviz.bounds.problem import Problem
from specviz.bounds.randomized import Randomized
from specviz.theory.certifier import Certifier
from specviz.theory.confidence import kl_inverse, kl_inverse_grid
from specviz.theory.margins import Classifier
from specviz.theory.waterfilling import BETAS, Choice, confidence_price

FEWEST_DRAWS = 4
MOST_DRAWS = 64
_MOST_WORK = 4e9  # multiplications for scoring all the draws
_STREAM = 0x6472_6177_6E00  # keeps the noise apart from all else that is made from the seed


@dataclass(frozen=True)
class Drawn(Certificate):
    choice: Choice
    draws: int
    log_ratio: float  # ln dQ/dP (w); its mean over draws is the KL
    kl_mean_terms: Floats  # (d,)
    kl_variance_terms: Floats  # (d,)
    confidence: float  # nats paid for delta, the priors and the draws
    centre_error: float  # on the train rows, of the probe that it was drawn around

    key = "drawn"
    title = "drawn-probe bound"
    covers = "One probe drawn near the fitted one and kept, from train rows alone."
    quote_when = (
        "You have no rows to spare, and a few broad classes. With many classes or few labels the "
        "cluster bound is usually lower."
    )
    subject = "the error of the kept probe, which was drawn at random around {probe},"
    other_probe = "the drawn probe"
    chance = "the draw of the {rows} and of the noise"

    @classmethod
    def compute(cls, problem: Problem) -> Self:
        certifier = problem.certifier
        family = problem.certifier.family
        # A draw's error and log ratio average to the two parts of B(0), so the same posterior
        # suits both. It was chosen before any noise was seen, as the proof requires.
        centre = problem.posteriors[Randomized.key]
        count = certifier.train.count
        choice = centre.aim.choice
        prior, posterior = family.prior(choice.beta), family.posterior(choice.beta, choice.nu)
        mean = choice.scale * certifier.basis.coordinates(centre.weights)

        draws = draw_count(count, *mean.shape)
        noise = standard_noise(problem.seed, draws, mean, certifier.labels)
        candidates = mean + np.sqrt(posterior)[:, None] * noise
        ratios = log_ratios(candidates, noise, prior, posterior)
        price = confidence_price(count, problem.delta, len(BETAS) * draws)
        budgets = np.maximum(ratios + price, 0) / count
        best = kl_inverse_grid(_train_errors(certifier, candidates), budgets).argmin()

        kept = problem.evaluate(certifier.basis.combine(candidates[best]))
        around = problem.evaluate(centre.weights) if problem.train_on_bound else problem.fitted
        energy = certifier.basis.energy(centre.weights)
        return cls(
            kl_inverse(kept.train.error, budgets[best]),
            problem.delta,
            choice,
            draws,
            float(ratios[best]),
            family.kl_mean_terms(energy, choice.beta, choice.scale),
            family.kl_variance_terms(choice.beta, choice.nu),
            price,
            around.train.error,
            own_probe=kept,
            trained_on_bound=problem.train_on_bound,
        )

    def shared_with(self, others: int, problem: Problem) -> float:
        """For the very draw that was kept."""
        assert self.own_probe is not None
        nats = max(self.log_ratio + self.confidence + np.log(1 + others), 0)
        return kl_inverse(self.own_probe.train.error, nats / problem.certifier.train.count)

    def method(self) -> str:
        choice = self.choice
        return (
            f"disintegrated PAC-Bayes-kl over {len(BETAS)} priors and {self.draws} draws, at "
            f"β = {choice.beta:g}, ν = {choice.nu:.6g}, t = {choice.scale:.6g}, with a log density "
            f"ratio of {self.log_ratio:.2f}"
        )

    def details(self) -> dict[str, Any]:
        posterior = {name: getattr(self.choice, name) for name in ("beta", "nu", "scale")}
        kl = {"kl_mean": self.kl_mean_terms.sum(), "kl_variance": self.kl_variance_terms.sum()}
        return {"log_ratio": self.log_ratio, "draws": self.draws} | posterior | kl

    def terms(self, probe: Classifier) -> list[Term]:
        def level(nats: float) -> float:
            return kl_inverse(probe.train.error, max(nats, 0) / len(probe.train.margins))

        kl_mean, kl_variance = self.kl_mean_terms.sum(), self.kl_variance_terms.sum()
        return [
            Term("train error", self.centre_error, "the mistakes of the probe at the centre"),
            Term("noise", probe.train.error, "the mistakes that the drawn noise adds"),
            Term(WEIGHTS, level(kl_mean), f"the {WEIGHTS}"),
            Term(LESS_NOISE, level(kl_mean + kl_variance), f"the {LESS_NOISE}"),
            Term("luck of the draw", level(self.log_ratio), "the luck of the draw"),
            Term("confidence", self.bound, "the price of confidence"),
        ]

    def directions(self) -> dict[str, Floats]:
        return {WEIGHTS: self.kl_mean_terms, LESS_NOISE: self.kl_variance_terms}


def draw_count(count: int, width: int, classes: int) -> int:
    """M. It follows from the shape alone, so it is fixed before any draw is seen."""
    work_for_one = max(count, width) * width * classes
    return int(np.clip(_MOST_WORK // work_for_one, FEWEST_DRAWS, MOST_DRAWS))


def standard_noise(seed: int, draws: int, mean: Floats, labels: Ints) -> Floats:
    """(draws, d, k) standard normal values, centred across classes.

    Reordering or negating them leaves their law as it is. Doing so by the data keeps the result
    free of the classes' names and of the eigenvectors' signs, which differ between machines.
    """
    first_row = np.full(mean.shape[1], len(labels))
    np.minimum.at(first_row, labels, np.arange(len(labels)))
    place = np.argsort(np.argsort(first_row, kind="stable"))
    noise = np.random.default_rng([seed, _STREAM]).standard_normal((draws, *mean.shape))[..., place]
    noise -= noise.mean(axis=2, keepdims=True)
    noise *= np.where(mean[:, labels[0]] < 0, -1, 1)[:, None]
    return noise


def log_ratios(candidates: Floats, noise: Floats, prior: Floats, posterior: Floats) -> Floats:
    """ln dQ/dP of each candidate, which is the posterior's mean plus sqrt(p) times its noise."""
    by_direction = np.sum(candidates**2, axis=2) / prior - np.sum(noise**2, axis=2)
    by_direction -= (candidates.shape[2] - 1) * np.log(posterior / prior)
    return np.asarray(by_direction.sum(axis=1) / 2)


def _train_errors(certifier: Certifier, candidates: Floats) -> Floats:
    """Of all candidates in one pass. They only pick the best, whose errors are counted anew."""
    rows = certifier.train
    (draws, width, classes) = candidates.shape
    backend = rows.backend
    xp = rows.backend.xp
    side_by_side = candidates.transpose(1, 2, 0).reshape(width, classes * draws)
    weights = backend.put(certifier.basis.in_float32().combine(side_by_side.astype(np.float32)))
    mistakes = np.zeros(draws)
    for run, block in rows.blocks(classes * draws):
        certifier.tick()
        scores = xp.reshape(block @ weights, (-1, classes, draws))
        own = xp.arange(block.shape[0], device=backend.device), certifier.labels_of(run)
        mistakes += backend.get(xp.sum(scores[own] < xp.max(scores, axis=1), axis=0))
    return mistakes / rows.count
