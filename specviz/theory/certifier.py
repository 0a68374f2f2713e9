"""The three spectral certificates, evaluated on every train row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.theory import gap
from specviz.theory.certificates import (
    GapCertificate,
    SpectralCertificate,
    confidence_price,
    deployed_factor,
    pac_bayes,
)
from specviz.theory.loss import SmoothedLoss, sharpness_of
from specviz.theory.rows import Rows
from specviz.theory.search import Sample, Search
from specviz.theory.waterfilling import BETAS, NUS, THETAS, Choice, Family, weight_energy


@dataclass(frozen=True)
class Certifier:
    """Certifies any W against one prior. `family` and `vectors` must come from other rows."""

    family: Family
    vectors: Floats  # (d, d) eigenvectors of the prior rows
    train: Rows
    labels: Ints
    delta: float
    tick: Callable[[], None] = lambda: None  # called often, so that the work can be cancelled

    def sample(self, weights: Floats, margins: Floats) -> Sample:
        return Sample.draw(self.train, self.labels, margins, weights, self.vectors)

    def search(self, weights: Floats, sample: Sample) -> Search:
        energy = weight_energy(self.vectors, weights)
        return Search(self.family, sample, energy, self.train.count, self.delta, self.tick)

    def noise(self, rows: Rows, choices: Sequence[Choice]) -> Floats:
        """v = sum_j p_j (u_j.z)^2, of shape (choices, rows)."""
        backend = rows.backend
        vectors = backend.put(self.vectors)
        posteriors = backend.put(np.array([self.family.posterior(c.beta, c.nu) for c in choices]))
        noise = np.empty((len(choices), rows.count), np.float32)
        for run, block in rows.blocks():
            self.tick()
            squares = block @ vectors
            squares *= squares
            noise[:, run] = backend.get(posteriors @ squares.T)
        return noise

    def randomized(
        self, weights: Floats, choice: Choice, noise: Floats | None = None
    ) -> SpectralCertificate:
        """B(theta). At theta = 0 it is the bound on the posterior's mean error."""
        on_grid = choice.beta in BETAS and choice.nu in NUS and choice.theta in THETAS
        if not on_grid or not choice.scale > 0:
            raise ValueError(f"{choice} is off the grids, so no bound covers it.")
        if noise is None:
            noise = self.noise(self.train, [choice])[0]
        (losses,) = self._losses(self.train, self.labels, weights, choice, noise)
        energy = weight_energy(self.vectors, weights)
        kl_mean = self.family.kl_mean_terms(energy, choice.beta, choice.scale)
        kl_variance = self.family.kl_variance_terms(choice.beta, choice.nu)
        count, kl = self.train.count, float(kl_mean.sum() + kl_variance.sum())
        bound = pac_bayes(float(losses.mean(dtype=np.float64)), kl, count, self.delta)
        confidence = confidence_price(count, self.delta)
        return SpectralCertificate(
            bound, self.delta, choice, kl_mean, kl_variance, confidence, losses, noise
        )

    def deployed(
        self, weights: Floats, choice: Choice, noise: Floats | None = None
    ) -> SpectralCertificate:
        margin_loss = self.randomized(weights, choice, noise)
        return replace(margin_loss, bound=min(margin_loss.bound * deployed_factor(choice.theta), 1))

    def deployed_gap(
        self, weights: Floats, choice: Choice, tau: float, test: Rows, noise: Floats | None = None
    ) -> GapCertificate:
        """W, `choice` and `tau` must have been settled without a look at `test`."""
        if choice.theta != 0 or not 0 < tau <= 1:
            raise ValueError("deployed_gap needs theta = 0 and tau in (0, 1].")
        half = replace(self, delta=self.delta / 2).randomized(weights, choice, noise)
        top, runner_up = self._losses(test, None, weights, choice, self.noise(test, [choice])[0])
        correction = float(gap.correction(top, runner_up, tau, test.count, self.delta / 2))
        bound = float(np.clip((half.bound + correction) / tau, 0, 1))
        parts = {**vars(half), "bound": bound, "delta": self.delta}
        return GapCertificate(**parts, tau=tau, correction=correction)

    def _losses(
        self, rows: Rows, labels: Ints | None, weights: Floats, choice: Choice, noise: Floats
    ) -> Floats:
        """Each row's loss: under its label, or with no labels under W's top two classes."""
        backend = rows.backend
        loss, on_device = SmoothedLoss(weights.shape[1], backend), backend.put(weights)
        losses = np.empty((1 if labels is not None else 2, rows.count), np.float32)
        for run, block in rows.blocks(4 * weights.shape[1]):
            self.tick()
            scores = block @ on_device
            sharpness = backend.put(sharpness_of(choice.scale, noise[run]))
            if labels is None:
                candidates = list(gap.top_two(scores, backend))
            else:
                candidates = [backend.put(labels[run], backend.xp.int64)]
            for found, own in zip(losses, candidates, strict=True):
                found[run] = backend.get(loss(loss.leads(scores, own), sharpness, choice.theta))
        return losses
