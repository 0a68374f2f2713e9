"""Looking for the tightest posterior on a sample of the train rows.

Nothing here needs to be exact: the bounds hold for all choices at once, and the one that is found
is then evaluated on every train row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import interpolate

from specviz.arrays import Floats, Ints
from specviz.theory.basis import Eigenbasis
from specviz.theory.confidence import kl_inverse, kl_inverse_grid
from specviz.theory.loss import SmoothedLoss, sharpness_of
from specviz.theory.rows import Rows
from specviz.theory.waterfilling import NUS, THETAS, Choice, Family, confidence_price

SAMPLE_ROWS = 1024
_ROUGH_ROWS = 192
_STEP = 0.025  # of ln(sharpness), the finest that the local search takes


class Point(NamedTuple):
    nu: int  # position in NUS
    theta: int  # position in THETAS
    sharpness: int  # its logarithm for the typical row, in steps


@dataclass(frozen=True)
class Sample:
    """Train rows spread evenly over the order of their margins, which makes a few go far."""

    scores: Floats  # (m, k)
    labels: Ints  # (m,)
    squares: Floats  # (m, d) squared coordinates in the prior's eigenbasis

    @classmethod
    def draw(
        cls, rows: Rows, labels: Ints, margins: Floats, weights: Floats, basis: Eigenbasis
    ) -> "Sample":
        picked = np.argsort(margins)[_evenly(rows.count, SAMPLE_ROWS)]
        chosen = rows.take(np.sort(picked))[np.argsort(np.argsort(picked))]
        return cls(chosen @ weights.astype(np.float32), labels[picked], basis.squares(chosen))

    @property
    def score_spread(self) -> float:
        return max(float(np.std(self.scores)), 1e-12)


def _evenly(count: int, most: int) -> Ints:
    size = min(count, most)
    return ((np.arange(size) + 0.5) * count / size).astype(int)


class Search:
    """Searches in terms of the typical row's sharpness, which alone nearly decides the loss."""

    def __init__(
        self,
        family: Family,
        sample: Sample,
        energy: Floats,
        count: int,
        delta: float,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        self.sample = sample
        self.delta = delta
        self.loss = SmoothedLoss(family.classes)
        self._family = family
        self._count = count
        self._tick = tick
        self._leads = self.loss.leads(sample.scores, sample.labels)
        mean_squares = sample.squares.mean(axis=0)
        self._posteriors = {beta: family.posterior(beta, NUS) for beta in family.betas}
        self._typical_noise = {
            beta: np.maximum(posteriors @ mean_squares, 1e-300)
            for beta, posteriors in self._posteriors.items()
        }
        self._kl_mean = {b: family.kl_mean_terms(energy, b, 1).sum() for b in family.betas}
        self._kl_variance = {b: family.kl_variance_terms(b, NUS).sum(axis=1) for b in family.betas}
        self._noises: dict[tuple[float, int], Floats] = {}

    @cached_property
    def best_without_margin(self) -> Choice:
        return self.best(factors=np.ones(1))

    def best(self, factors: Floats) -> Choice:
        """The least of factors[i] * B(THETAS[i]), over as many thetas as there are factors."""

        def value(beta: float, point: Point) -> float:
            return float(factors[point.theta] * self.bound(beta, point, self.delta))

        starts = sorted((value(beta, point), beta, point) for beta, point in self._rough(factors))
        close = [(beta, point) for rough, beta, point in starts[:2] if rough < starts[0][0] + 0.003]
        ends = [(beta, descend(partial(value, beta), point, len(factors))) for beta, point in close]
        return self.choice_at(*min(ends, key=lambda end: value(*end)))

    def bound(self, beta: float, point: Point, delta: float) -> float:
        """B(theta), as the sample estimates it."""
        self._tick()
        choice = self.choice_at(beta, point)
        loss = self.loss(self._leads, self.sharpness(beta, point), choice.theta).mean()
        kl = choice.scale**2 * self._kl_mean[beta] + self._kl_variance[beta][point.nu]
        return kl_inverse(float(loss), (kl + confidence_price(self._count, delta)) / self._count)

    def sharpness(self, beta: float, point: Point) -> Floats:
        """That of each sampled row."""
        if (beta, point.nu) not in self._noises:
            posterior = self._posteriors[beta][point.nu].astype(np.float32)
            self._noises[beta, point.nu] = self.sample.squares @ posterior
        return sharpness_of(self.choice_at(beta, point).scale, self._noises[beta, point.nu])

    def choice_at(self, beta: float, point: Point) -> Choice:
        scale = np.exp(point.sharpness * _STEP) * np.sqrt(self._typical_noise[beta][point.nu])
        return Choice(beta, float(NUS[point.nu]), float(scale), float(THETAS[point.theta]))

    def point_of(self, choice: Choice) -> Point:
        nu, theta = int(np.searchsorted(NUS, choice.nu)), int(np.searchsorted(THETAS, choice.theta))
        sharpness = choice.scale / np.sqrt(self._typical_noise[choice.beta][nu])
        return Point(nu, theta, round(np.log(sharpness) / _STEP))

    def _rough(self, factors: Floats) -> list[tuple[float, Point]]:
        """The best point for each beta if every row had the typical noise."""
        leads = self._leads[_evenly(len(self._leads), _ROUGH_ROWS)]
        coarse = np.linspace(-3, 6, 13) - np.log(self.sample.score_spread)
        repeated = np.tile(leads, (len(coarse), 1))
        sharpness = np.repeat(np.exp(coarse), len(leads)).astype(np.float32)
        table = []
        for theta in THETAS[: len(factors)]:
            self._tick()
            losses = self.loss(repeated, sharpness, float(theta))
            table.append(losses.reshape(len(coarse), -1).mean(axis=1))
        logs = np.linspace(coarse[0], coarse[-1], 73)
        losses = interpolate.PchipInterpolator(coarse, np.array(table), axis=1)(logs)
        starts = []
        for beta in self._family.betas:
            kl = np.outer(np.exp(2 * logs), self._kl_mean[beta] * self._typical_noise[beta])
            kl += self._kl_variance[beta]  # by sharpness and nu
            budget = (kl.min(axis=1) + confidence_price(self._count, self.delta)) / self._count
            bounds = kl_inverse_grid(losses, budget) * factors[:, None]  # by theta and sharpness
            theta, at = map(int, np.unravel_index(bounds.argmin(), bounds.shape))
            starts.append((beta, Point(int(kl[at].argmin()), theta, round(logs[at] / _STEP))))
        return starts


def descend(bound: Callable[[Point], float], point: Point, thetas: int) -> Point:
    """Move to a better neighbour until there is none, first by long strides and then by short."""
    value = cache(bound)
    for stride in (6, 2):
        # Less noise and a wider margin both call for more sharpness, hence the combined moves.
        forward = [Point(0, 0, stride), Point(1, 0, 0), Point(1, 0, stride), Point(0, 1, 4)]
        moves = np.concatenate([forward, np.negative(forward)])
        for _ in range(40):
            before = point
            for move in moves:
                near = Point(*(point + move).tolist())
                on_grid = 0 <= near.nu < len(NUS) and 0 <= near.theta < thetas
                if on_grid and value(near) < value(point) - 1e-6:
                    point = near
            if point == before:
                break
    return point
