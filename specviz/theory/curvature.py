"""A rough inverse Hessian of the probe's objective, from a sample of the rows.

The Hessian is the mean of z z^T (x) (diag(p) - p p^T), plus the penalty. It is taken as the product
of the two factors' means, except along the top few directions: there that is furthest off, and the
exact block is small enough to invert.
"""

import copy
from collections.abc import Callable

import numpy as np

from specviz.arrays import Floats
from specviz.theory.basis import eigenbasis
from specviz.theory.rows import Rows
from specviz.theory.spectrum import row_space

_SAMPLE_ROWS = 2048
_EXACT_WEIGHTS = 160


class Curvature:
    """It reads no label, so one serves every fit on these rows or on others like them."""

    def __init__(self, rows: Rows, classes: int) -> None:
        spread = np.linspace(0, rows.count - 1, max(_SAMPLE_ROWS, 4 * rows.width))
        self._sample = rows.take(np.unique(spread.astype(int)))
        self._basis = row_space(self._sample)
        self._top = self._sample @ self._basis.vectors[:, : _EXACT_WEIGHTS // classes]
        self._inverse: Callable[[Floats], Floats] | None = None

    def fixed_at(self, weights: Floats, penalty: float) -> "Curvature":
        """For short fits that all stay near `weights`, and so need not measure it again."""
        fixed = copy.copy(self)
        fixed._inverse = self.inverse_at(weights, penalty)
        return fixed

    def inverse_at(self, weights: Floats, penalty: float) -> Callable[[Floats], Floats]:
        if self._inverse is not None:
            return self._inverse
        scores = self._sample @ weights.astype(np.float32)
        shares = np.exp(scores - scores.max(axis=1, keepdims=True), dtype=np.float64)
        shares /= shares.sum(axis=1, keepdims=True)
        count, classes = shares.shape
        mixing = eigenbasis(np.diag(shares.mean(axis=0)) - shares.T @ shares / count)
        product = np.outer(self._basis.values / count, mixing.values)
        floor = max(penalty, 1e-6 * product[0, 0], 1e-12)
        product += floor
        left, right = self._basis.vectors, mixing.vectors
        top = self._top.shape[1] if weights.any() else 0  # at W = 0 the product is exact
        exact = _exact_block(shares, self._top[:, :top].astype(float))
        exact_inverse = np.linalg.inv(exact + floor * np.eye(len(exact)))

        def times(gradient: Floats) -> Floats:
            rotated = left.T @ gradient.astype(np.float32)
            result = (rotated @ right / product) @ right.T
            result[:top] = (exact_inverse @ rotated[:top].T.ravel()).reshape(classes, top).T
            return np.asarray(left @ result.astype(np.float32), dtype=np.float64)

        return times


def _exact_block(shares: Floats, coordinates: Floats) -> Floats:
    """The loss's Hessian in these coordinates, indexed by (class, direction) both ways."""
    (count, classes) = shares.shape
    top = coordinates.shape[1]
    weighted = np.einsum("ic,ij->icj", shares, coordinates).reshape(count, classes * top)
    block = -(weighted.T @ weighted)
    own = weighted.T @ coordinates
    for start in range(0, classes * top, max(top, 1)):
        block[start : start + top, start : start + top] += own[start : start + top]
    return np.asarray(block / count)
