"""Reading chosen rows of a feature set as transformed unit rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from specviz.arrays import Array, Floats, Ints, row_slices
from specviz.data.featureset import FeatureSet
from specviz.data.scan import as_float
from specviz.progress import Progress, silent
from specviz.theory.rows import unit_length


@dataclass(frozen=True)
class Transform:
    """What is done to a unit row, in this order. It is learnt on the prior rows alone."""

    mean: Floats | None = None  # (d,) subtract, then rescale to unit length
    projection: Floats | None = None  # (d, r) project, then rescale to unit length

    def apply(self, rows: Floats) -> Floats:
        if self.mean is not None:
            rows = unit_length(rows - self.mean.astype(np.float32))
        if self.projection is not None:
            rows = unit_length(rows @ self.projection.astype(np.float32))
        return rows


@dataclass(frozen=True)
class Reader:
    feature_set: FeatureSet
    lengths: Floats
    transform: Transform = Transform()

    @property
    def width(self) -> int:
        projection = self.transform.projection
        return self.feature_set.d if projection is None else projection.shape[1]

    def blocks(self, rows: Ints, progress: Progress = silent) -> Iterator[Floats]:
        for run in row_slices(len(rows), self.feature_set.d):
            progress("Reading the rows", run.start / len(rows))
            block = as_float(self.feature_set.features[rows[run]])
            block /= self.lengths[rows[run], None].astype(block.dtype)
            yield self.transform.apply(block.astype(np.float32, copy=False))

    def read(self, rows: Ints) -> Array:
        """In the order given. The file itself is read front to back."""
        return np.concatenate(list(self.blocks(np.sort(rows))))[np.argsort(np.argsort(rows))]
