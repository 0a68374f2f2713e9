"""Reading chosen rows of a feature set as transformed unit rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from specviz.arrays import Array, Floats, Ints, row_slices
from specviz.data.featureset import FeatureSet
from specviz.data.scan import as_float
from specviz.progress import Progress, silent
from specviz.theory.rows import unit_length

INTERCEPT = 0.5


@dataclass(frozen=True)
class Transform:
    """What is done to a unit row, in this order. It is learnt on the prior rows alone."""

    mean: Floats | None = None  # (d,) subtract, then rescale to unit length
    projection: Floats | None = None  # (d, r) project, then rescale to unit length
    constant: float | None = None  # append, then rescale to unit length
    raw_constant: float | None = None  # the same, as if appended before the row was first scaled

    @property
    def appends(self) -> bool:
        return bool(self.constant or self.raw_constant)

    def apply(self, rows: Floats, lengths: Floats) -> Floats:
        """`lengths` are those that the rows had as they were stored."""
        if self.mean is not None:
            rows = unit_length(rows - self.mean.astype(rows.dtype))
        if self.projection is not None:
            rows = unit_length(rows @ self.projection.astype(rows.dtype))
        if self.constant:
            rows = _with_column(rows, np.full(len(rows), self.constant))
        if self.raw_constant:
            rows = _with_column(rows, self.raw_constant / lengths)
        return rows

    def apply_to_raw(self, rows: Floats) -> Floats:
        return self.apply(unit_length(rows), np.maximum(np.linalg.norm(rows, axis=1), 1e-150))


def _with_column(rows: Floats, column: Floats) -> Floats:
    lengths = np.hypot(1, column)
    scaled = rows * (1 / lengths[:, None]).astype(rows.dtype)
    return np.column_stack([scaled, (column / lengths).astype(rows.dtype)])


@dataclass(frozen=True)
class Reader:
    feature_set: FeatureSet
    lengths: Floats
    transform: Transform = Transform()

    @property
    def width(self) -> int:
        projection = self.transform.projection
        kept = self.feature_set.d if projection is None else projection.shape[1]
        return kept + self.transform.appends

    def blocks(self, rows: Ints, progress: Progress = silent) -> Iterator[Floats]:
        for run in row_slices(len(rows), self.feature_set.d):
            progress("Reading the rows", run.start / len(rows))
            block = as_float(self.feature_set.features[rows[run]])
            block /= self.lengths[rows[run], None].astype(block.dtype)
            yield self.transform.apply(
                block.astype(np.float32, copy=False), self.lengths[rows[run]]
            )

    def read(self, rows: Ints) -> Array:
        """In the order given. The file itself is read front to back."""
        return np.concatenate(list(self.blocks(np.sort(rows))))[np.argsort(np.argsort(rows))]
