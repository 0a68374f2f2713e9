"""A rough inverse Hessian of the probe's objective, from a sample of the rows.

The Hessian is the mean of z z^T (x) (diag(p) - p p^T), plus the penalty. It is taken as the product
of the two factors' means. That is furthest off along the top few directions, and for each class
along the direction of its own rows. There the exact block is small enough to invert.
"""

import copy
from collections.abc import Callable

import numpy as np

from specviz.arrays import Floats
from specviz.theory.basis import eigenbasis
from specviz.theory.rows import Rows
from specviz.theory.spectrum import row_space

_SAMPLE_ROWS = 2048
_EXACT_WEIGHTS = (160, 320)  # the least and the most

Inverse = Callable[[Floats], Floats]


class Curvature:
    """It reads no label, so one serves every fit on these rows or on others like them."""

    def __init__(self, rows: Rows, classes: int) -> None:
        spread = np.linspace(0, rows.count - 1, max(_SAMPLE_ROWS, 4 * rows.width))
        self._sample = rows.take(np.unique(spread.astype(int)))
        basis = row_space(self._sample)
        self._vectors = basis.vectors
        self._values = basis.values / len(self._sample)
        # A block of this size costs about as much to invert as half a pass over the rows.
        affordable = 0.4 * np.cbrt(float(rows.count * rows.width * classes))
        self._exact_each = int(np.clip(affordable, *_EXACT_WEIGHTS)) // classes
        self._top = self._sample @ self._vectors[:, : max(self._exact_each - 1, 1)]
        self._inverse: Inverse | None = None

    def fixed_at(self, weights: Floats, penalty: float) -> "Curvature":
        """For short fits that all stay near `weights`, and so need not measure it again."""
        fixed = copy.copy(self)
        fixed._inverse = self.inverse_at(weights, penalty)
        return fixed

    def step_from_zero(self, gradient: Floats, penalty: float) -> Floats:
        """Newton's step from W = 0, where all classes are alike and the product is exact."""
        curvatures = self._values[:, None] / gradient.shape[1]
        curvatures += _floor(curvatures, penalty)
        return -self._unrotated(self._rotated(gradient) / curvatures)

    def inverse_at(self, weights: Floats, penalty: float) -> Inverse:
        if self._inverse is not None:
            return self._inverse
        scores = weights.T.astype(np.float32) @ self._sample.T
        shares = np.exp(scores - scores.max(axis=0), dtype=np.float64)  # (k, rows)
        shares /= shares.sum(axis=0)
        product = _Product(self._values, shares, penalty)
        solve: Inverse = product.solve
        if self._exact_each and weights.any():
            solve = self._with_exact_block(product, shares)

        def times(gradient: Floats) -> Floats:
            result = solve(self._rotated(gradient))
            return self._unrotated(result - result.mean(axis=1, keepdims=True))

        return times

    def _with_exact_block(self, product: "_Product", shares: Floats) -> Inverse:
        classes, count = shares.shape
        top = self._top.shape[1]
        # Each class's own direction is the step that tells its doubtful rows from all rows.
        doubts = (shares * (1 - shares)).astype(np.float32)
        own = self._rotated(self._sample.T @ doubts.T).astype(np.float64)
        own /= np.outer(self._values, np.diag(product.mixing)) + product.floor
        own[:top] = 0
        own /= np.maximum(np.linalg.norm(own, axis=0), 1e-300)

        coordinates = np.empty((classes, top + 1, count))
        coordinates[:, :top] = self._top.T
        coordinates[:, top] = self._unrotated(own).T.astype(np.float32) @ self._sample.T
        exact = _exact_block(shares, coordinates)
        exact_inverse = np.linalg.inv(exact + product.floor * np.eye(len(exact)))
        rough_inverse = np.linalg.inv(product.along(own))

        def solve(gradient: Floats) -> Floats:
            along_own = np.einsum("jc,jc->c", own, gradient)
            inside = np.column_stack([gradient[:top].T, along_own])
            solved = (exact_inverse @ inside.ravel()).reshape(inside.shape)
            result = product.solve(gradient)
            result[:top] = solved[:, :top].T
            result += own * (solved[:, top] - rough_inverse @ along_own)
            return result

        return solve

    def _rotated(self, matrix: Floats) -> Floats:
        return np.asarray(self._vectors.T @ matrix.astype(np.float32, copy=False))

    def _unrotated(self, matrix: Floats) -> Floats:
        return np.asarray(self._vectors @ matrix.astype(np.float32, copy=False))


class _Product:
    """The product of the two factors' means, plus the penalty, in the rows' eigenbasis."""

    def __init__(self, values: Floats, shares: Floats, penalty: float) -> None:
        self._values = values
        self.mixing = np.diag(shares.mean(axis=1)) - shares @ shares.T / shares.shape[1]
        basis = eigenbasis(self.mixing)
        curvatures = np.outer(values, basis.values)
        self.floor = _floor(curvatures, penalty)
        self._curvatures = (curvatures + self.floor).astype(np.float32)
        self._vectors = basis.vectors.astype(np.float32)

    def solve(self, gradient: Floats) -> Floats:
        return np.asarray((gradient @ self._vectors / self._curvatures) @ self._vectors.T)

    def along(self, directions: Floats) -> Floats:
        """Its (k, k) block along one direction for each class, given as columns of length 1."""
        moments = (directions.T * self._values) @ directions
        return np.asarray(moments * self.mixing + self.floor * np.eye(len(moments)))


def _floor(curvatures: Floats, penalty: float) -> float:
    """Without a penalty, directions that are flat in float32 must not get endless steps."""
    return max(penalty, 1e-6 * float(curvatures.max()), 1e-12)


def _exact_block(shares: Floats, coordinates: Floats) -> Floats:
    """The loss's Hessian along each class's directions, indexed by (class, direction) both ways."""
    classes, each, count = coordinates.shape
    weighted = shares[:, None] * coordinates
    flat = weighted.reshape(classes * each, count)
    block = -(flat @ flat.T).reshape(classes, each, classes, each)
    every = np.arange(classes)
    block[every, :, every] += weighted @ coordinates.transpose(0, 2, 1)
    return np.asarray(block.reshape(classes * each, -1) / count)
