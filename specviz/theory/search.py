"""Looking for the tightest posterior on a sample of the train rows.

Nothing here needs to be exact: the bounds hold for all choices at once, and the one that is found
is then evaluated on every train row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy import interpolate, special

from specviz.arrays import Floats, Ints
from specviz.theory import gap
from specviz.theory.backend import NUMPY
from specviz.theory.certificates import confidence_price, deployed_factor, pac_bayes
from specviz.theory.confidence import kl_inverse_grid
from specviz.theory.loss import SmoothedLoss, sharpness_of
from specviz.theory.rows import Rows
from specviz.theory.waterfilling import NUS, THETAS, Choice, Family

SAMPLE_ROWS = 1024
_ROUGH_ROWS = 192
_STEP = 0.025  # of ln(sharpness), the finest that the local search takes
_Point = tuple[int, int, int]  # positions in NUS and THETAS, and ln(sharpness) in steps


@dataclass(frozen=True)
class Sample:
    """Train rows spread evenly over the order of their margins, which makes a few go far."""

    scores: Floats  # (m, k)
    labels: Ints  # (m,)
    squares: Floats  # (m, d) squared coordinates in the prior's eigenbasis

    @classmethod
    def draw(
        cls, rows: Rows, labels: Ints, margins: Floats, weights: Floats, vectors: Floats
    ) -> "Sample":
        picked = np.argsort(margins)[_evenly(rows.count, SAMPLE_ROWS)]
        chosen = rows.take(np.sort(picked))[np.argsort(np.argsort(picked))]
        coordinates = chosen @ vectors.astype(np.float32)
        return cls(chosen @ weights.astype(np.float32), labels[picked], coordinates**2)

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
        self._family, self._sample, self._count, self._delta = family, sample, count, delta
        self._tick = tick
        self._loss = SmoothedLoss(family.classes)
        self._leads = self._loss.leads(sample.scores, sample.labels)
        mean_squares = sample.squares.mean(axis=0)
        self._posteriors = {beta: family.posterior(beta, NUS) for beta in family.betas}
        self._typical_noise = {
            beta: np.maximum(posteriors @ mean_squares, 1e-300)
            for beta, posteriors in self._posteriors.items()
        }
        self._kl_mean = {b: family.kl_mean_terms(energy, b, 1).sum() for b in family.betas}
        self._kl_variance = {b: family.kl_variance_terms(b, NUS).sum(axis=1) for b in family.betas}
        self._noises: dict[tuple[float, int], Floats] = {}

    def randomized(self) -> Choice:
        return self._best(deployed=False)

    def deployed(self) -> Choice:
        return self._best(deployed=True)

    def deployed_gap(self, start: Choice, test_count: int) -> tuple[Choice, float]:
        """A posterior near `start`, and its tau."""
        scores = self._sample.scores
        rivals = [self._loss.leads(scores, labels) for labels in gap.top_two(scores, NUMPY)]
        half = self._delta / 2

        @cache
        def bounds(point: _Point) -> Floats:
            sharpness, kl = self._at(start.beta, point)
            loss, top, second = (self._loss(x, sharpness, 0) for x in (self._leads, *rivals))
            bound = pac_bayes(float(loss.mean()), kl, self._count, half)
            return (bound + gap.correction(top, second, gap.TAUS, test_count, half)) / gap.TAUS

        nu = int(np.searchsorted(NUS, start.nu))
        sharpness = start.scale / np.sqrt(self._typical_noise[start.beta][nu])
        first = nu, 0, round(np.log(sharpness) / _STEP)
        point = _descend(lambda point: float(bounds(point).min()), first, False)[1]
        return self._choice(start.beta, point), float(gap.TAUS[bounds(point).argmin()])

    def _best(self, deployed: bool) -> Choice:
        def bound(beta: float, point: _Point) -> float:
            sharpness, kl = self._at(beta, point)
            theta = float(THETAS[point[1]])
            loss = float(self._loss(self._leads, sharpness, theta).mean())
            value = pac_bayes(loss, kl, self._count, self._delta)
            return value * deployed_factor(theta) if deployed else value

        starts = sorted((bound(beta, point), beta, point) for beta, point in self._rough(deployed))
        close = [start for start in starts[:2] if start[0] < starts[0][0] + 0.003]
        found = [(*_descend(partial(bound, b), point, deployed), b) for _, b, point in close]
        _, point, beta = min(found)
        return self._choice(beta, point)

    def _rough(self, deployed: bool) -> list[tuple[float, _Point]]:
        """The best point for each beta if every row had the typical noise."""
        thetas = THETAS if deployed else THETAS[:1]
        leads = self._leads[_evenly(len(self._leads), _ROUGH_ROWS)]
        coarse = np.linspace(-3, 6, 13) - np.log(self._sample.score_spread)
        repeated = np.tile(leads, (len(coarse), 1))
        sharpness = np.repeat(np.exp(coarse), len(leads)).astype(np.float32)
        table = []
        for theta in thetas:
            self._tick()
            losses = self._loss(repeated, sharpness, float(theta))
            table.append(losses.reshape(len(coarse), -1).mean(axis=1))
        logs = np.linspace(coarse[0], coarse[-1], 73)
        losses = interpolate.PchipInterpolator(coarse, np.array(table), axis=1)(logs)
        starts = []
        for beta in self._family.betas:
            kl = np.outer(np.exp(2 * logs), self._kl_mean[beta] * self._typical_noise[beta])
            kl += self._kl_variance[beta]
            budget = (kl.min(axis=1) + confidence_price(self._count, self._delta)) / self._count
            bounds = kl_inverse_grid(losses, budget) / special.ndtr(thetas)[:, None]
            level, at = np.unravel_index(bounds.argmin(), bounds.shape)
            starts.append(
                (beta, (int(kl[at].argmin()), int(level), round(float(logs[at]) / _STEP)))
            )
        return starts

    def _at(self, beta: float, point: _Point) -> tuple[Floats, float]:
        """Each sampled row's sharpness, and the KL."""
        self._tick()
        nu, scale = point[0], self._choice(beta, point).scale
        if (beta, nu) not in self._noises:
            posterior = self._posteriors[beta][nu].astype(np.float32)
            self._noises[beta, nu] = self._sample.squares @ posterior
        kl = scale**2 * self._kl_mean[beta] + self._kl_variance[beta][nu]
        return sharpness_of(scale, self._noises[beta, nu]), float(kl)

    def _choice(self, beta: float, point: _Point) -> Choice:
        nu, level, steps = point
        scale = np.exp(steps * _STEP) * np.sqrt(self._typical_noise[beta][nu])
        return Choice(beta, float(NUS[nu]), float(scale), float(THETAS[level]))


def _descend(
    bound: Callable[[_Point], float], start: _Point, move_theta: bool
) -> tuple[float, _Point]:
    """Pattern search. Sharpness must rise with nu and with theta, hence the diagonal moves."""
    value = cache(bound)
    point = start
    for size in (6, 2):
        moves = [(0, 0, size), (1, 0, 0), (1, 0, size)] + [(0, 1, 4)] * move_theta
        moves += [(-a, -b, -c) for a, b, c in moves]
        for _ in range(40):
            before = point
            for a, b, c in moves:
                near = point[0] + a, point[1] + b, point[2] + c
                on_grid = 0 <= near[0] < len(NUS) and 0 <= near[1] < len(THETAS)
                if on_grid and value(near) < value(point) - 1e-6:
                    point = near
            if point == before:
                break
    return value(point), point
