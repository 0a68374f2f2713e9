"""Eigenvalues with their directions, also where a few rows span only a part of a wide space."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from specviz.arrays import Floats
from specviz.theory.backend import NUMPY, Backend, DeviceArray


@dataclass(frozen=True)
class Eigenbasis:
    """An orthonormal basis U of all d directions, of which only the first r are written out.

    No row touches the other d - r, so they share the eigenvalue 0 and make one block. Any basis of
    the block will do. This one is the last columns of the reflection I - 2 V V^T, with V `mirror`.
    """

    values: Floats  # (d,) descending
    vectors: Floats  # (d, r), one direction a column
    mirror: Floats | None = None  # (d, r); None if there is no block

    @classmethod
    def around(cls, values: Floats, vectors: Floats) -> "Eigenbasis":
        """From r orthonormal `vectors` with their eigenvalues, where r < d."""
        width, count = vectors.shape
        # The reflection exchanges the span of `vectors` with that of the first r axes.
        left, cosines, right = np.linalg.svd(vectors[:count])
        mirror = vectors @ right.T
        mirror[:count] += left
        mirror /= np.sqrt(2 * (1 + cosines))
        return cls(np.pad(values, (0, width - count)), vectors, mirror)

    @property
    def written(self) -> int:
        """r."""
        return int(self.vectors.shape[1])

    def in_float32(self) -> "Eigenbasis":
        mirror = None if self.mirror is None else self.mirror.astype(np.float32)
        return replace(self, vectors=self.vectors.astype(np.float32), mirror=mirror)

    def coordinates(self, columns: Floats) -> Floats:
        """U^T times (d, k) `columns`."""
        along = self.vectors.T @ columns
        if self.mirror is None:
            return along
        r = self.written
        return np.concatenate(
            [along, columns[r:] - self.mirror[r:] @ (2 * self.mirror.T @ columns)]
        )

    def combine(self, coordinates: Floats) -> Floats:
        """U times (d, k) `coordinates`."""
        r = self.written
        combined = self.vectors @ coordinates[:r]
        if self.mirror is not None:
            combined[r:] += coordinates[r:]
            combined -= self.mirror @ (2 * (self.mirror[r:].T @ coordinates[r:]))
        return combined

    def columns(self, start: int, stop: int) -> Floats:
        """The directions from `start` up to `stop`, written out."""
        if stop <= self.written:
            return self.vectors[:, start:stop]
        return self.combine(np.eye(len(self.values), stop - start, -start, self.vectors.dtype))

    def evened(self, amounts: Floats) -> Floats:
        """(d, ...) amounts, with the block's total shared equally, since its basis is arbitrary."""
        evened = amounts.copy()
        if self.mirror is not None:
            evened[self.written :] = amounts[self.written :].mean(axis=0)
        return evened

    def energy(self, weights: Floats) -> Floats:
        """|W^T u_j|^2 for each direction, with W centred across classes."""
        rotated = self.coordinates(weights - weights.mean(axis=1, keepdims=True))
        return self.evened(np.sum(rotated**2, axis=1))

    def rotation(self, backend: Backend = NUMPY) -> Callable[[DeviceArray], DeviceArray]:
        """It gives rows' r coordinates in float32, and then their length in the block, if any."""
        vectors = backend.put(self.vectors)
        xp = backend.xp

        def rotate(rows: DeviceArray) -> DeviceArray:
            along = rows @ vectors
            if self.mirror is None:
                return along
            # From what is left of the row, since a difference of squares would lose a small length.
            rest = rows - along @ vectors.T
            return xp.concat([along, xp.sqrt(xp.sum(rest * rest, axis=1, keepdims=True))], axis=1)

        return rotate

    def squares(self, rows: Floats) -> Floats:
        """(n, d) the rows' squared coordinates, with those of the block evened."""
        squares: Floats = self.rotation()(rows) ** 2
        if self.mirror is None:
            return squares
        size = len(self.values) - self.written
        return np.hstack([squares[:, :-1], np.repeat(squares[:, -1:] / size, size, axis=1)])


def eigenbasis(matrix: Floats) -> Eigenbasis:
    values, vectors = np.linalg.eigh(matrix)
    return Eigenbasis(np.maximum(values[::-1], 0), np.ascontiguousarray(vectors[:, ::-1]))


def eigenvalues(matrix: Floats) -> Floats:
    return np.asarray(np.maximum(np.linalg.eigvalsh(matrix)[::-1], 0))
