"""From stored features to unit rows in their roles, with their second moments."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from specviz.analysis.settings import Settings
from specviz.arrays import Array, Floats, Ints, row_slices
from specviz.data.featureset import FeatureSet
from specviz.data.scan import Scan, as_float
from specviz.data.split import Split, split_rows
from specviz.errors import InputError
from specviz.progress import Progress, silent
from specviz.theory.backend import Backend, choose_backend
from specviz.theory.rows import Rows, unit_length
from specviz.theory.spectrum import (
    Eigenbasis,
    Moments,
    directions_for,
    effective_dimension,
    eigenbasis,
    eigenvalues,
    moments_of,
    numerical_rank,
)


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
    """Reads chosen rows of a feature set as transformed unit rows."""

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


class Prepared:
    """Each part is computed when first needed: a spectrum alone stores no rows."""

    def __init__(
        self, feature_set: FeatureSet, scan: Scan, settings: Settings, progress: Progress
    ) -> None:
        self.progress = progress
        self.split: Split = split_rows(
            feature_set,
            scan.repeats.dropped,
            settings.seed,
            settings.prior_share,
            settings.max_train,
        )
        work = feature_set.n * feature_set.d * max(len(feature_set.classes), 10)
        self.backend: Backend = choose_backend(settings.device, work)
        self.reader = Reader(feature_set, scan.lengths)
        self._prior = self._moments(self.split.prior)
        if settings.center:
            self._transform(Transform(mean=self._learnable().mean))
        if (kept := self._directions_to_keep(settings)) is not None:
            vectors = eigenbasis(self._learnable().second_moment).vectors
            self._transform(Transform(self.reader.transform.mean, vectors[:, :kept].copy()))

    @cached_property
    def prior_basis(self) -> Eigenbasis:
        return eigenbasis(self._learnable().second_moment)

    @cached_property
    def train(self) -> Rows:
        return self._stored(self.split.train)

    @cached_property
    def test(self) -> Rows:
        return self._stored(self.split.test)

    @cached_property
    def all_moments(self) -> Moments:
        total = self._prior + self._moments(self.split.spare)
        for name, rows in (("train", self.split.train), ("test", self.split.test)):
            stored: Rows | None = vars(self).get(name)
            total += self._moments(rows) if stored is None else self._stored_moments(stored)
        return total

    @cached_property
    def spectra(self) -> tuple[Floats, Floats]:
        """The eigenvalues of all rows, uncentred and centred."""
        moments = self.all_moments
        return eigenvalues(moments.second_moment), eigenvalues(moments.covariance)

    def _stored(self, rows: Ints) -> Rows:
        width = self.reader.width
        fits = self.backend.has_room_for(4 * width * (len(self.split.train) + len(self.split.test)))
        return Rows(self.reader.blocks(rows, self.progress), (len(rows), width), self.backend, fits)

    def _moments(self, rows: Ints) -> Moments:
        blocks = map(self.backend.put, self.reader.blocks(rows, self.progress))
        return moments_of(blocks, self.reader.width, self.backend)

    def _stored_moments(self, rows: Rows) -> Moments:
        def blocks() -> Iterator[Array]:
            for run, block in rows.blocks():
                self.progress("Measuring the spectrum", run.start / rows.count)
                yield block

        return moments_of(blocks(), rows.width, self.backend)

    def _learnable(self) -> Moments:
        if self._prior.count < 2 or np.trace(self._prior.outer) <= 0:
            raise InputError(f"Too few rows: there are only {self._prior.count} prior rows.")
        return self._prior

    def _transform(self, transform: Transform) -> None:
        self.reader = Reader(self.reader.feature_set, self.reader.lengths, transform)
        self._prior = self._moments(self.split.prior)

    def _directions_to_keep(self, settings: Settings) -> int | None:
        if not {"hard-pca", "top-r"} & set(settings.ablate):
            return None
        values = eigenvalues(self._learnable().second_moment)
        # Beyond their rank the prior rows point nowhere, and any choice would be arbitrary.
        kept = numerical_rank(values)
        if "top-r" in settings.ablate:
            kept = min(kept, settings.top_r)
        if "hard-pca" in settings.ablate:
            kept = min(kept, directions_for(effective_dimension(values)))
        return kept
