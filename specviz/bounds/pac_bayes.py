"""What the spectral certificates share: B(theta), a bound on the posterior's margin loss.

    B(theta) = klinv(mean loss on the train rows, (KL + ln(2 sqrt(n) G / delta)) / n)

This is theorem 5 of Maurer, "A Note on the PAC Bayesian Theorem" (2004), with a union over the G
points of the grids.
"""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from specviz.arrays import Floats
from specviz.bounds.base import LESS_NOISE, WEIGHTS, Certificate, Term, train_error
from specviz.bounds.problem import Problem
from specviz.theory.certifier import Certifier
from specviz.theory.confidence import kl_inverse
from specviz.theory.loss import sharpness_of
from specviz.theory.margins import Classifier
from specviz.theory.search import Search
from specviz.theory.training import Aim, Posterior, train_on_bound
from specviz.theory.waterfilling import GRID_SIZE, Choice, confidence_price


@dataclass(frozen=True)
class SpectralCertificate(Certificate):
    choice: Choice
    kl_mean_terms: Floats  # (d,)
    kl_variance_terms: Floats  # (d,)
    confidence: float  # nats paid for delta and the grids
    row_losses: Floats  # (n,)
    row_noise: Floats  # (n,) the variance v of each train row's scores

    @staticmethod
    def aim(search: Search, test_count: int) -> Aim:
        """The best point of the grids for this certificate, and its equation there."""
        raise NotImplementedError

    @classmethod
    def choose(cls, problem: Problem) -> Posterior:
        weights, count = problem.fitted.weights, problem.test.count
        if problem.train_on_bound:
            return train_on_bound(problem.certifier, lambda search: cls.aim(search, count), weights)
        return Posterior(weights, cls.aim(problem.search, count))

    @classmethod
    def compute(cls, problem: Problem) -> Self:
        return cls(**cls._common_fields(problem))

    @classmethod
    def _common_fields(cls, problem: Problem, correction: float = 0) -> dict[str, Any]:
        posterior = problem.posteriors[cls.key]
        trained = problem.train_on_bound
        found = certify(problem.certifier, posterior, problem.noise[cls.key], correction)
        own_probe = problem.evaluate(posterior.weights) if trained else None
        return vars(found) | {"own_probe": own_probe, "trained_on_bound": trained}

    @property
    def empirical_loss(self) -> float:
        return float(np.mean(self.row_losses, dtype=np.float64))

    @property
    def kl_mean(self) -> float:
        return float(np.sum(self.kl_mean_terms))

    @property
    def kl_variance(self) -> float:
        return float(np.sum(self.kl_variance_terms))

    @property
    def kl(self) -> float:
        return self.kl_mean + self.kl_variance

    def method(self) -> str:
        choice = self.choice
        return (
            f"PAC-Bayes-kl over {GRID_SIZE:,} grid points, at β = {choice.beta:g}, "
            f"ν = {choice.nu:.6g}, t = {choice.scale:.6g}, θ = {choice.theta:g}, with loss "
            f"{self.empirical_loss:.5f} and KL {self.kl:.2f}"
        )

    def details(self) -> dict[str, Any]:
        parts = "empirical_loss", "kl_mean", "kl_variance"
        return asdict(self.choice) | {name: getattr(self, name) for name in parts}

    def terms(self, probe: Classifier) -> list[Term]:
        """kl inversion is concave, so earlier terms look dearer."""
        loss = self.empirical_loss
        nats = [self.kl_mean, self.kl_variance, self.confidence]
        levels = [kl_inverse(loss, total / len(self.row_losses)) for total in np.cumsum(nats)]
        terms = [
            train_error(probe),
            Term("noise", loss, "the mistakes that the noise adds"),
            Term(WEIGHTS, levels[0], f"the {WEIGHTS}"),
            Term(LESS_NOISE, levels[1], f"the {LESS_NOISE}"),
            Term("confidence", levels[2], "the price of confidence"),
        ]
        if not np.isclose(self.bound, levels[2]):
            meaning = "the step from the noisy probe to the probe"
            terms.append(Term("step to the probe", self.bound, meaning))
        return terms

    def margins(self, probe: Classifier) -> tuple[Floats, str, float]:
        margins = probe.train.margins * sharpness_of(self.choice.scale, 2 * self.row_noise)
        return margins, "margin, in standard deviations of the noise", self.choice.theta

    def losses(self, probe: Classifier) -> Floats:
        return self.row_losses

    def directions(self) -> dict[str, Floats]:
        return {WEIGHTS: self.kl_mean_terms, LESS_NOISE: self.kl_variance_terms}


def certify(
    certifier: Certifier, posterior: Posterior, noise: Floats | None = None, correction: float = 0
) -> SpectralCertificate:
    """The aim's bound, from every train row. `noise` saves measuring it again."""
    weights = posterior.weights
    aim = posterior.aim
    family = certifier.family
    choice, train = aim.choice, certifier.train
    if not choice.is_on_the_grids:
        raise ValueError(f"{choice} is off the grids, so no bound covers it.")
    if noise is None:
        (noise,) = certifier.noise(train, [choice])
    losses = np.empty(train.count, np.float32)
    for block in certifier.scored(train, weights, choice.scale, noise):
        losses[block.run] = block.losses(certifier.labels_of(block.run), choice.theta)
    energy = certifier.basis.energy(weights)
    kl_mean = family.kl_mean_terms(energy, choice.beta, choice.scale)
    kl_variance = family.kl_variance_terms(choice.beta, choice.nu)
    price = confidence_price(train.count, certifier.delta * aim.share_of_delta)
    budget = float(kl_mean.sum() + kl_variance.sum() + price) / train.count
    margin_bound = kl_inverse(float(losses.mean(dtype=np.float64)), budget)
    bound = float(np.clip(aim.factor * (margin_bound + correction), 0, 1))
    return SpectralCertificate(
        bound, certifier.delta, choice, kl_mean, kl_variance, price, losses, noise
    )
