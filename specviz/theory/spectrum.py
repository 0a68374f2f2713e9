"""The second moment of the rows, its eigenpairs and its effective dimension."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.theory.backend import NUMPY, Backend, DeviceArray
from specviz.theory.basis import Eigenbasis, eigenbasis, eigenvalues


@dataclass(frozen=True)
class Moments:
    """Sums over rows, in float64. Those of disjoint rows add."""

    count: int
    total: Floats  # (d,) sum of z
    outer: Floats  # (d, d) sum of z z^T

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.count + other.count, self.total + other.total, self.outer + other.outer)

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(self.count - other.count, self.total - other.total, self.outer - other.outer)

    @property
    def mean(self) -> Floats:
        return self.total / self.count

    @property
    def second_moment(self) -> Floats:
        return self.outer / self.count

    @property
    def covariance(self) -> Floats:
        return self.second_moment - np.outer(self.mean, self.mean)

    def basis(self, centered: bool = False) -> Eigenbasis:
        return eigenbasis(self.matrix(centered))

    def matrix(self, centered: bool = False) -> Floats:
        return self.covariance if centered else self.second_moment


@dataclass(frozen=True)
class FewRows:
    """In place of `Moments` where there are fewer rows than features. Nothing here is d x d."""

    rows: Floats  # (n, d) in float64

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def mean(self) -> Floats:
        return np.asarray(self.rows.mean(axis=0))

    def basis(self, centered: bool = False) -> Eigenbasis:
        # By QR, since directions that come from the rows' products are not exactly orthogonal.
        span, triangle = np.linalg.qr(self._about(centered).T)
        inside = eigenbasis(triangle @ triangle.T / self.count)
        return Eigenbasis.around(inside.values, span @ inside.vectors)

    def matrix(self, centered: bool = False) -> Floats:
        """(n, n) the rows' products, which have the same eigenvalues but for zeros."""
        rows = self._about(centered)
        return np.asarray(rows @ rows.T / self.count)

    def _about(self, centered: bool) -> Floats:
        return self.rows - self.mean if centered else self.rows


Scatter = Moments | FewRows


def eigenvalues_of(scatter: Scatter, centered: bool = False) -> Floats:
    """All d of them."""
    values = eigenvalues(scatter.matrix(centered))
    return np.pad(values, (0, len(scatter.mean) - len(values)))


def moments_of(blocks: Iterable[DeviceArray], width: int, backend: Backend = NUMPY) -> Moments:
    """One pass over blocks of rows that are on the backend's device."""
    xp = backend.xp
    if backend.wide != xp.float64:
        return moments_of(map(backend.get, blocks), width)
    count = 0
    total = xp.zeros(width, dtype=xp.float64, device=backend.device)
    outer = xp.zeros((width, width), dtype=xp.float64, device=backend.device)
    for block in blocks:
        wide = xp.astype(block, xp.float64, copy=False)
        count += wide.shape[0]
        total += xp.ones(wide.shape[0], dtype=xp.float64, device=backend.device) @ wide
        outer += wide.T @ wide
    return Moments(count, backend.get(total), backend.get(outer))


def row_space(rows: Floats) -> Eigenbasis:
    """The eigenpairs of rows^T rows. With fewer rows than columns, only those above zero."""
    if len(rows) >= rows.shape[1]:
        return eigenbasis(rows.T @ rows)
    wide = rows.astype(np.float64)
    small = eigenbasis(wide @ wide.T)
    rank = max(numerical_rank(small.values), 1)
    values = np.maximum(small.values[:rank], 1e-300)
    return Eigenbasis(
        values, (wide.T @ small.vectors[:, :rank] / np.sqrt(values)).astype(rows.dtype)
    )


def effective_dimension(values: Floats) -> float:
    """The participation ratio (sum lam)^2 / sum lam^2; 0 if there is no variance at all."""
    squares = float(np.sum(values**2))
    return float(np.sum(values)) ** 2 / squares if squares > 0 else 0.0


def participation(matrix: Floats) -> float:
    """d_eff is also trace^2 / |Sigma|_F^2, which needs no eigenvalues."""
    squares = float(np.vdot(matrix, matrix))
    return float(np.trace(matrix)) ** 2 / squares if squares > 0 else 0.0


def directions_for(d_eff: float) -> int:
    """ceil(d_eff), not misled by rounding just above a whole number."""
    return max(1, int(np.ceil(d_eff - 1e-9)))


def numerical_rank(values: Floats) -> int:
    # The floor is for centred spectra, whose rounding error is that of the uncentred trace of 1.
    return int(np.sum(values > max(values[0] * len(values), 8) * np.finfo(np.float64).eps))


def cumulative_share(terms: Floats) -> Floats:
    total = np.sum(terms)
    return np.cumsum(terms) / total if total > 0 else np.zeros_like(terms)


def d_eff_by_rows(rows: Floats, counts: Iterable[int]) -> Floats:
    """d_eff of the first m rows for each m."""
    if len(rows) < rows.shape[1]:
        products = FewRows(rows.astype(np.float64)).matrix()
        return np.array([participation(products[:count, :count]) for count in counts])
    outer = np.zeros((rows.shape[1], rows.shape[1]))
    found = []
    start = 0
    for count in counts:
        more = rows[start:count].astype(np.float64)
        outer += more.T @ more
        found.append(participation(outer))
        start = count
    return np.array(found)


def label_shares(basis: Eigenbasis, class_sums: Floats, counts: Ints) -> Floats:
    """The share of the labels' variance that each direction explains, up to the numerical rank.

    That is |Y^T F u_j|^2 / (n lam_j |Y|^2), with centred rows F and centred class indicators Y.
    `basis` is that of the rows' covariance, and `class_sums` (k, d) holds each class's sum of rows.
    """
    count = counts.sum()
    rank = numerical_rank(basis.values)
    cross = class_sums - np.outer(counts / count, class_sums.sum(axis=0))
    explained = np.sum((cross @ basis.vectors[:, :rank]) ** 2, axis=0) / basis.values[:rank]
    return np.asarray(explained / (count**2 - np.sum(counts.astype(float) ** 2)))
