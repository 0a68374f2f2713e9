"""One prior and one set of train rows, against which any posterior can be measured."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.theory.backend import DeviceArray
from specviz.theory.basis import Eigenbasis
from specviz.theory.loss import SmoothedLoss, sharpness_of
from specviz.theory.rows import Rows
from specviz.theory.search import Sample, Search
from specviz.theory.waterfilling import Choice, Family


@dataclass(frozen=True)
class ScoredBlock:
    """A run of rows on the device, with their scores under the posterior's mean."""

    run: slice
    rows: DeviceArray
    scores: DeviceArray
    sharpness: DeviceArray
    loss: SmoothedLoss

    def losses(self, labels: DeviceArray, theta: float) -> Floats:
        leads = self.loss.leads(self.scores, labels)
        return self.loss.backend.get(self.loss(leads, self.sharpness, theta))


@dataclass(frozen=True)
class Certifier:
    """`family` and `basis` must come from other rows than `train`."""

    family: Family
    basis: Eigenbasis  # of the prior rows
    train: Rows
    labels: Ints
    delta: float
    tick: Callable[[], None] = lambda: None  # called often, so that the work can be cancelled

    def labels_of(self, run: slice) -> DeviceArray:
        return self.train.backend.put(self.labels[run], self.train.backend.xp.int64)

    def search(self, weights: Floats, margins: Floats) -> Search:
        sample = Sample.draw(self.train, self.labels, margins, weights, self.basis)
        energy = self.basis.energy(weights)
        return Search(self.family, sample, energy, self.train.count, self.delta, self.tick)

    def noise(self, rows: Rows, choices: Sequence[Choice]) -> Floats:
        """v = sum_j p_j (u_j.z)^2, of shape (choices, rows)."""
        backend = rows.backend
        rotate = self.basis.rotation(backend)
        variances = np.array([self.family.posterior(c.beta, c.nu) for c in choices])
        # The directions of the block have equal eigenvalues, and so equal variances.
        posteriors = backend.put(variances[:, : self.basis.written + 1])
        noise = np.empty((len(choices), rows.count), np.float32)
        for run, block in rows.blocks():
            self.tick()
            squares = rotate(block)
            squares *= squares
            noise[:, run] = backend.get(posteriors @ squares.T)
        return noise

    def scored(
        self, rows: Rows, weights: Floats, scale: float, noise: Floats
    ) -> Iterator[ScoredBlock]:
        """`rows` under the posterior with the mean `scale * weights` and this score noise."""
        backend = rows.backend
        classes = weights.shape[1]
        loss = SmoothedLoss(classes, backend)
        on_device = backend.put(weights)
        for run, block in rows.blocks(4 * classes):
            self.tick()
            sharpness = backend.put(sharpness_of(scale, noise[run]))
            yield ScoredBlock(run, block, block @ on_device, sharpness, loss)
