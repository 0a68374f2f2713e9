"""The transferability scores that S is compared with. All read unit-length rows F."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from specviz.arrays import Floats, Ints
from specviz.theory import mixture, probe
from specviz.theory.curvature import Curvature
from specviz.theory.margins import predict, s_score
from specviz.theory.powerlaw import fit_power_law
from specviz.theory.rows import Rows
from specviz.theory.spectrum import (
    cumulative_share,
    effective_dimension,
    numerical_rank,
    row_space,
)

_RIDGES = np.geomspace(1e-3, 1e3, 13)  # in units of the centred rows' mean squared length
_NLEEP_MOST_WORK = 2e10  # rows x components x width^2, for one step of the mixture's fit
_TOLERANCE = 2e-7


class Measurement(NamedTuple):
    """A score, and about what it would be on a subset, found without a new decomposition.

    `on` is good only where the rows are many more than the columns.
    """

    value: float
    on: Callable[[Ints], float]


_UNKNOWN = Measurement(np.nan, lambda rows: np.nan)


def _by_row(value: float, influence: Floats) -> Measurement:
    """To first order a score is a mean over its rows (Hampel 1974, "The Influence Curve")."""
    return Measurement(float(value), lambda rows: value + influence[rows].mean() - influence.mean())


class _Axes:
    """Rows along the eigenvectors of rows^T rows, without those of eigenvalue zero."""

    def __init__(self, rows: Floats) -> None:
        basis = row_space(rows)
        rank = numerical_rank(basis.values / len(rows))
        self.squares = basis.values[:rank]
        self.rows = rows @ basis.vectors[:, :rank]

    @cached_property
    def squared_rows(self) -> Floats:
        return np.asarray(self.rows**2)

    def reading(self, of_spectrum: Callable[[Floats], float]) -> Measurement:
        """To first order, a subset's eigenvalues are its mean squares along the same axes."""
        value = of_spectrum(self.squares / len(self.rows))
        return Measurement(value, lambda rows: of_spectrum(self.squared_rows[rows].mean(axis=0)))


class Scorer:
    """Scores one set of rows. What needs no label is done once, however many labellings follow."""

    def __init__(
        self, features: Floats, classes: int, seed: int = 0, C: float = 1, d_eff: float = 1
    ) -> None:
        """`C` and `d_eff`, that of all rows, are for S."""
        self._features = np.asarray(features, dtype=np.float64)
        self._single = np.asarray(features, dtype=np.float32)
        self._centred = self._features - self._features.mean(axis=0)
        self._count, self._width = features.shape
        self._classes = classes
        self._seed = seed
        self._C = C
        self._d_eff = d_eff

    def with_labels(self, labels: Ints) -> dict[str, Measurement]:
        kinds = {key: kind for key, kind in SCORES.items() if kind.reads_labels}
        if len(np.unique(labels)) < 2:
            return dict.fromkeys(kinds, _UNKNOWN)
        return {key: kind.measure(self, labels) for key, kind in kinds.items()}

    def without_labels(self) -> dict[str, Measurement]:
        return {key: kind.measure(self) for key, kind in SCORES.items() if not kind.reads_labels}

    @cached_property
    def _plain(self) -> _Axes:
        return _Axes(self._features)

    @cached_property
    def _principal(self) -> _Axes:
        return _Axes(self._centred)

    @cached_property
    def _curvature(self) -> Curvature:
        return Curvature(Rows.of(self._single), self._classes)

    def s(self, labels: Ints) -> Measurement:
        """The paper's own score: the squared mean margin over d_eff."""

        def fitted(rows: Rows, own: Ints, start: Floats | None, curvature: Curvature) -> Floats:
            problem = rows, own, self._classes, self._C * self._count / len(own), start
            return probe.fit(*problem, _TOLERANCE, curvature=curvature).weights

        def score(rows: Rows, own: Ints, weights: Floats) -> float:
            return s_score(predict(rows, weights, own).mean_margin, self._d_eff)

        whole = Rows.of(self._single)
        weights = fitted(whole, labels, None, self._curvature)
        nearby = self._curvature.fixed_at(weights, 1 / (self._C * self._count))

        def refitted(picks: Ints) -> float:
            rows = Rows.of(self._single[picks])
            own = labels[picks]
            return score(rows, own, fitted(rows, own, weights, nearby))

        return Measurement(score(whole, labels, weights), refitted)

    def d_eff(self) -> Measurement:
        return self._plain.reading(effective_dimension)

    def rankme(self) -> Measurement:
        """exp of the entropy of the normalised singular values (Garrido et al. 2023, "RankMe")."""

        def rank(values: Floats) -> float:
            singular = np.sqrt(values)
            return float(np.exp(special.entr(singular / singular.sum()).sum()))

        return self._plain.reading(rank)

    def alpha_req(self) -> Measurement:
        """The power-law exponent of the centred spectrum (Agrawal et al. 2022, "alpha-ReQ")."""

        def alpha(values: Floats) -> float:
            fit = fit_power_law(values) if len(values) else None
            return np.nan if fit is None else fit.alpha

        return self._principal.reading(alpha)

    def loo(self, labels: Ints) -> Measurement:
        """The leave-one-out accuracy of ridge regression on the class indicators.

        One decomposition gives it for every row and every ridge (Rifkin and Lippert 2007, "Notes
        on Regularized Least Squares"). The ridge with the least squared residual is taken.
        """
        targets = _indicators(labels)
        axes = self._principal
        centred = targets - targets.mean(axis=0)
        inverses = 1 / (axes.squares + axes.squares.sum() / self._count * _RIDGES[:, None])
        leverages = inverses @ axes.squared_rows.T + 1 / self._count  # (ridges, n)
        projected = axes.rows.T @ centred
        residuals = (
            (centred - axes.rows @ (inverse[:, None] * projected)) / (1 - leverage[:, None])
            for inverse, leverage in zip(inverses, leverages, strict=True)
        )
        least = min(residuals, key=lambda each: float(np.vdot(each, each)))
        right = (targets - least).argmax(axis=1) == targets.argmax(axis=1)
        return _by_row(right.mean(), right)

    def logme(self, labels: Ints) -> Measurement:
        """The best log evidence of regressing each class's indicator on F, per row and class.

        You et al. 2021, "LogME: Practical Assessment of Pre-trained Models for Transfer Learning".
        """
        targets = _indicators(labels)
        count = self._count
        axes = self._plain
        squares = axes.squares[:, None]
        projected = axes.rows.T @ targets
        explained = projected**2 / squares
        outside = np.maximum(targets.sum(axis=0) - explained.sum(axis=0), 0)
        if len(squares) == count:
            outside = np.zeros_like(outside)
        ratio = np.ones(targets.shape[1])  # a / b
        for _ in range(1000):  # MacKay's updates
            kept = squares / (squares + ratio)
            weight_norm = np.sum(kept**2 * explained / squares, axis=0)
            residual = np.sum((ratio / (squares + ratio)) ** 2 * explained, axis=0) + outside
            spare = count - len(squares) + np.sum(ratio / (squares + ratio), axis=0)
            updated = kept.sum(axis=0) * residual / np.maximum(weight_norm * spare, 1e-300)
            before = ratio
            ratio = np.clip(updated, 1e-10, 1e10)
            if np.allclose(ratio, before, rtol=1e-6, atol=0):
                break
        # The targets are N(0, (I + F F^T / ratio) / b). Written so, zero eigenvalues add nothing,
        # which is the same as running the log-determinant over all d of them.
        misfit = np.sum(explained * ratio / (squares + ratio), axis=0) + outside
        log_determinant = np.log1p(squares / ratio).sum(axis=0)
        evidence = -(np.log(2 * np.pi * misfit / count) + 1 + log_determinant / count) / 2

        # A row adds to the evidence its log density given all the other rows.
        unexplained = np.maximum(1 - axes.squared_rows @ (1 / (squares + ratio)), 1e-12)
        misses = targets - axes.rows @ (projected / (squares + ratio))
        densities = (np.log(unexplained) - misses**2 / unexplained * count / misfit) / 2
        return _by_row(evidence.mean(), densities.mean(axis=1))

    def hscore(self, labels: Ints) -> Measurement:
        """(1 - s) tr(shrunk(Cov F)^-1 Cov G), with Ledoit and Wolf's shrinkage s.

        Bao et al. 2019, "An Information-Theoretic Approach to Transferability in Task Transfer
        Learning"; shrunk as in Ibrahim et al. 2022, "Newer is Not Always Better".
        """
        axes = self._principal
        targets = _indicators(labels)
        values = axes.squares / self._count
        mean_value = values.sum() / self._width
        squared_norm = float(np.sum(values**2))
        fourth_moment = np.mean(np.sum(self._centred**2, axis=1) ** 2)
        distance = squared_norm - self._width * mean_value**2
        noise = max(float(fourth_moment - squared_norm) / self._count, 0)
        shrinkage = min(noise / distance, 1) if distance > 0 else 0
        shrunk = (1 - shrinkage) * values + shrinkage * mean_value

        means = axes.rows.T @ targets / targets.sum(axis=0)
        shares = targets.mean(axis=0)
        pulls = (1 - shrinkage) * means / shrunk[:, None]
        by_class = np.sum(means * pulls, axis=0)
        along = axes.rows @ pulls
        # A row moves its class's mean and share, and widens the covariance.
        influence = np.sum(targets * (2 * along - by_class), axis=1) - along**2 @ shares
        return _by_row(by_class @ shares, influence)

    def nleep(self, labels: Ints) -> Measurement:
        """The mean log likelihood of the labels under a mixture. NaN where that is too large.

        Li et al. 2021, "Ranking Neural Checkpoints".
        """
        if (reduced := self._reduced) is None:
            return _UNKNOWN

        def likelihood(memberships: Floats, own: Ints) -> float:
            targets = _indicators(own)
            given_component = memberships @ targets / (memberships.sum(axis=1)[:, None] + 1e-300)
            return float(np.log(np.sum(memberships.T @ given_component * targets, axis=1)).mean())

        # Where the clusters happen to settle is much of the noise, so each subset finds its own.
        start, refined = (likelihood(each, labels) for each in self._memberships)
        return Measurement(
            refined,
            lambda rows: refined - start + likelihood(self._clusters(reduced[rows]), labels[rows]),
        )

    @cached_property
    def _reduced(self) -> Floats | None:
        squares = self._principal.squares
        width = int(np.searchsorted(cumulative_share(squares), 0.8, side="right")) + 1
        work = self._count * self._components(self._count) * width**2
        return (
            self._principal.rows[:, :width] if len(squares) and work <= _NLEEP_MOST_WORK else None
        )

    @cached_property
    def _memberships(self) -> tuple[Floats, Floats]:
        """Those of k-means, and of the mixture that starts from them."""
        assert self._reduced is not None
        start = self._clusters(self._reduced)
        return start, mixture.refine(self._reduced, start)

    def _clusters(self, rows: Floats) -> Floats:
        return mixture.clusters(rows, self._components(len(rows)), self._seed)

    def _components(self, count: int) -> int:
        return max(1, min(5 * self._classes, count // 5))

    @cached_property
    def _padded(self) -> tuple[Floats, Curvature]:
        padded = np.column_stack([self._centred, np.ones(self._count)])
        return padded, Curvature(Rows.of(padded), self._classes)

    def pactran(self, labels: Ints) -> Measurement:
        """The Gaussian form of Ding et al. 2022, "PACTran", with b = 10 n and s = 100."""
        present, codes = np.unique(labels, return_inverse=True)
        classes = len(present)
        b = 10 * self._count
        padded, curvature = self._padded
        problem = Rows.of(padded), codes, classes, 10, None, _TOLERANCE
        fit = probe.fit(*problem, last_is_bias=True, curvature=curvature)
        logs = special.log_softmax(padded @ fit.weights, axis=1)
        trace = (1 - np.exp(2 * logs).sum(axis=1)) @ np.sum(padded**2, axis=1)
        flatness = np.log1p(b * trace / (classes * self._width))
        losses = -logs[np.arange(self._count), codes]
        return _by_row(fit.objective + classes * 100 / (2 * b) * flatness, losses)


@dataclass(frozen=True)
class ScoreKind:
    title: str
    better: str  # higher, lower or nearer 1
    measure: Callable[..., Measurement]  # of a Scorer, and of the labels if it reads them
    reads_labels: bool = True

    def merit(self, values: Floats) -> Floats:
        """The score turned so that more is better."""
        if self.better == "nearer 1":
            return -np.abs(values - 1)
        return values if self.better == "higher" else -values


SCORES = {
    "S": ScoreKind("S", "higher", Scorer.s),
    "loo": ScoreKind("Leave-one-out", "higher", Scorer.loo),
    "logme": ScoreKind("LogME", "higher", Scorer.logme),
    "hscore": ScoreKind("H-score", "higher", Scorer.hscore),
    "nleep": ScoreKind("NLEEP", "higher", Scorer.nleep),
    "pactran": ScoreKind("PACTran", "lower", Scorer.pactran),
    "d_eff": ScoreKind("d_eff", "lower", Scorer.d_eff, reads_labels=False),
    "rankme": ScoreKind("RankMe", "higher", Scorer.rankme, reads_labels=False),
    "alpha_req": ScoreKind("alpha-ReQ", "nearer 1", Scorer.alpha_req, reads_labels=False),
}


def mean_margin(features: Floats, labels: Ints, classes: int, C: float) -> float:
    rows = Rows.of(features)
    weights = probe.fit(rows, labels, classes, C, tolerance=1e-6).weights
    return predict(rows, weights, labels).mean_margin


def _indicators(labels: Ints) -> Floats:
    """(n, classes present) of zeros and ones."""
    return np.equal.outer(labels, np.unique(labels)).astype(np.float64)
