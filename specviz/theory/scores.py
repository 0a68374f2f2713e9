"""The transferability scores that S is compared with. All read unit-length rows F."""

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

from specviz.arrays import Floats, Ints
from specviz.theory import probe
from specviz.theory.margins import predict, s_score
from specviz.theory.powerlaw import fit_power_law
from specviz.theory.rows import Rows
from specviz.theory.spectrum import (
    Eigenbasis,
    cumulative_share,
    effective_dimension,
    numerical_rank,
    row_space,
)

_LIMITING_THREADS = threading.Lock()  # the limit is global, so two must not overlap
_NLEEP_MOST_WORK = 2e10  # rows x components x width^2, for one step of the mixture's fit


def _decompose(features: Floats) -> Eigenbasis:
    """The eigenpairs of F F^T that are above zero."""
    basis = row_space(features)
    values = basis.values[: numerical_rank(basis.values / len(features))]
    return Eigenbasis(values, features @ (basis.vectors[:, : len(values)] / np.sqrt(values)))


class Scorer:
    """Scores one set of rows. What needs no label is done once, however many labellings follow."""

    def __init__(
        self, features: Floats, classes: int, seed: int = 0, C: float = 1, d_eff: float = 1
    ) -> None:
        """`C` and `d_eff`, that of all rows, are for S."""
        self._features = np.asarray(features, dtype=np.float64)
        self._centred = self._features - self._features.mean(axis=0)
        self._count, self._width = features.shape
        self._classes, self._seed, self._C, self._d_eff = classes, seed, C, d_eff

    def with_labels(self, labels: Ints) -> dict[str, float]:
        kinds = {key: kind for key, kind in SCORES.items() if kind.reads_labels}
        if len(np.unique(labels)) < 2:
            return dict.fromkeys(kinds, np.nan)
        return {key: kind.measure(self, labels) for key, kind in kinds.items()}

    def without_labels(self) -> dict[str, float]:
        return {key: kind.measure(self) for key, kind in SCORES.items() if not kind.reads_labels}

    @cached_property
    def _plain(self) -> Eigenbasis:
        return _decompose(self._features)

    @cached_property
    def _principal(self) -> Eigenbasis:
        return _decompose(self._centred)

    def s(self, labels: Ints) -> float:
        """The paper's own score: the squared mean margin over d_eff."""
        return s_score(mean_margin(self._features, labels, self._classes, self._C), self._d_eff)

    def d_eff(self) -> float:
        return effective_dimension(self._plain.values)

    def rankme(self) -> float:
        """exp of the entropy of the normalised singular values (Garrido et al. 2023, "RankMe")."""
        singular = np.sqrt(self._plain.values)
        return float(np.exp(special.entr(singular / singular.sum()).sum()))

    def alpha_req(self) -> float:
        """The power-law exponent of the centred spectrum (Agrawal et al. 2022, "alpha-ReQ")."""
        squares = self._principal.values
        fit = fit_power_law(squares / self._count) if len(squares) else None
        return np.nan if fit is None else fit.alpha

    def logme(self, labels: Ints) -> float:
        """The best log evidence of regressing each class's indicator on F, per row and class.

        You et al. 2021, "LogME: Practical Assessment of Pre-trained Models for Transfer Learning".
        """
        targets, count = _indicators(labels), self._count
        squares = self._plain.values[:, None]
        explained = (self._plain.vectors.T @ targets) ** 2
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
            before, ratio = ratio, np.clip(updated, 1e-10, 1e10)
            if np.allclose(ratio, before, rtol=1e-6, atol=0):
                break
        # The targets are N(0, (I + F F^T / ratio) / b). Written so, zero eigenvalues add nothing,
        # which is the same as running the log-determinant over all d of them.
        misfit = np.sum(explained * ratio / (squares + ratio), axis=0) + outside
        log_determinant = np.log1p(squares / ratio).sum(axis=0)
        evidence = -(np.log(2 * np.pi * misfit / count) + 1 + log_determinant / count) / 2
        return float(evidence.mean())

    def hscore(self, labels: Ints) -> float:
        """(1 - s) tr(shrunk(Cov F)^-1 Cov G), with Ledoit and Wolf's shrinkage s.

        Bao et al. 2019, "An Information-Theoretic Approach to Transferability in Task Transfer
        Learning"; shrunk as in Ibrahim et al. 2022, "Newer is Not Always Better".
        """
        values = self._principal.values / self._count
        mean_value, squared_norm = values.sum() / self._width, float(np.sum(values**2))
        fourth_moment = np.mean(np.sum(self._centred**2, axis=1) ** 2)
        distance = squared_norm - self._width * mean_value**2
        noise = max(float(fourth_moment - squared_norm) / self._count, 0)
        shrinkage = min(noise / distance, 1) if distance > 0 else 0
        targets = _indicators(labels)
        between = values * np.sum(
            (self._principal.vectors.T @ targets) ** 2 / targets.sum(0), axis=1
        )
        shrunk = (1 - shrinkage) * values + shrinkage * mean_value
        return float((1 - shrinkage) * np.sum(between / shrunk))

    def nleep(self, labels: Ints) -> float:
        """The mean log likelihood of the labels under a mixture. NaN where that is too large.

        Li et al. 2021, "Ranking Neural Checkpoints".
        """
        memberships = self._memberships
        if memberships is None:
            return np.nan
        targets = _indicators(labels)
        given_component = memberships.T @ targets / (memberships.sum(axis=0)[:, None] + 1e-300)
        return float(np.log(np.sum(memberships @ given_component * targets, axis=1)).mean())

    @cached_property
    def _memberships(self) -> Floats | None:
        from sklearn.exceptions import ConvergenceWarning  # slow to import, and only needed here
        from sklearn.mixture import GaussianMixture

        squares = self._principal.values
        width = int(np.searchsorted(cumulative_share(squares), 0.8, side="right")) + 1
        components = max(1, min(5 * self._classes, self._count // 5))
        if not len(squares) or self._count * components * width**2 > _NLEEP_MOST_WORK:
            return None
        reduced = self._principal.vectors[:, :width] * np.sqrt(squares[:width])
        mixture = GaussianMixture(components, covariance_type="full", random_state=self._seed)
        # Its many small products take turns between three thread pools, which stall one another.
        with _LIMITING_THREADS, threadpool_limits(1), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            return np.asarray(mixture.fit(reduced).predict_proba(reduced))

    def pactran(self, labels: Ints) -> float:
        """The Gaussian form of Ding et al. 2022, "PACTran", with b = 10 n and s = 100."""
        present, codes = np.unique(labels, return_inverse=True)
        classes, b = len(present), 10 * self._count
        padded = np.column_stack([self._centred, np.ones(self._count)])
        fit = probe.fit(Rows.of(padded), codes, classes, C=10, tolerance=1e-6, last_is_bias=True)
        shares = special.softmax(padded @ fit.weights, axis=1)
        trace = np.sum(shares * (1 - shares), axis=1) @ np.sum(padded**2, axis=1)
        flatness = np.log1p(b * trace / (classes * self._width))
        return float(fit.objective + classes * 100 / (2 * b) * flatness)


@dataclass(frozen=True)
class ScoreKind:
    title: str
    better: str  # higher, lower or nearer 1
    measure: Callable[..., float]  # of a Scorer, and of the labels if it reads them
    reads_labels: bool = True

    def merit(self, values: Floats) -> Floats:
        """The score turned so that more is better."""
        if self.better == "nearer 1":
            return -np.abs(values - 1)
        return values if self.better == "higher" else -values


SCORES = {
    "S": ScoreKind("S", "higher", Scorer.s),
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
