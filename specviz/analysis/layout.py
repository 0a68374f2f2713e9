"""Which rows have which role, and how they are read."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from specviz.analysis.reader import INTERCEPT, Reader, Transform
from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.data.featureset import FeatureSet
from specviz.data.repeats import Repeats
from specviz.data.scan import Scan
from specviz.data.split import Split, SplitShares, split_rows
from specviz.errors import InputError
from specviz.progress import Progress
from specviz.theory import spectrum
from specviz.theory.backend import Backend
from specviz.theory.spectrum import FewRows, Moments, Scatter, moments_of


@dataclass(frozen=True)
class Layout:
    """It holds none of the rows."""

    split: Split
    reader: Reader
    backend: Backend
    repeats: Repeats
    twins: Ints  # (n,) for each row, the first row with exactly its values

    @property
    def kept_rows(self) -> Ints:
        return np.delete(np.arange(self.reader.feature_set.n), self.repeats.dropped)

    def transformed(self, **changes: Any) -> "Layout":
        transform = Transform(**vars(self.reader.transform) | changes)
        return replace(self, reader=replace(self.reader, transform=transform))

    def without_constant(self) -> "Layout":
        """The rows whose spectrum is reported."""
        return self.transformed(constant=None, raw_constant=None)

    def moments(self, rows: Ints, progress: Progress) -> Moments:
        blocks = map(self.backend.put, self.reader.blocks(rows, progress))
        return moments_of(blocks, self.reader.width, self.backend)

    def scatter(self, rows: Ints, progress: Progress) -> Scatter:
        """Their moments, or the rows themselves if those take less room."""
        if not 0 < len(rows) < self.reader.width:
            return self.moments(rows, progress)
        return FewRows(np.concatenate(list(self.reader.blocks(rows, progress)), dtype=np.float64))

    def prior_scatter(self, progress: Progress) -> Scatter:
        scatter = self.scatter(self.split.prior, progress)
        if scatter.count < 2 or np.trace(scatter.matrix()) <= 0:
            raise InputError(f"Too few rows: there are only {scatter.count} prior rows.")
        return scatter

    def whole_scatter(self, progress: Progress) -> Scatter:
        if len(self.kept_rows) < 2:
            raise InputError("Too few rows: a spectrum needs at least 2 distinct rows.")
        return self.without_constant().scatter(self.kept_rows, progress)


def lay_out(
    feature_set: FeatureSet,
    scan: Scan,
    repeats: Repeats,
    settings: Settings,
    backend: Backend,
    progress: Progress,
) -> Layout:
    # The user's head may have seen any of these rows, so none can be split off to test it.
    test_share = settings.test_share if settings.head is None else 0
    shares = SplitShares(
        settings.prior_share,
        test_share,
        settings.max_train,
        settings.max_labelled,
        settings.all_labels,
    )
    split = split_rows(feature_set, repeats.dropped, settings.seed, shares)
    layout = Layout(split, Reader(feature_set, scan.lengths), backend, repeats, scan.twins)
    if settings.center:
        layout = layout.transformed(mean=layout.prior_scatter(progress).mean)
    if {"hard-pca", "top-r"} & set(settings.ablate):
        directions = _top_directions(layout.prior_scatter(progress), settings)
        layout = layout.transformed(projection=directions)
    if settings.intercept:
        layout = layout.transformed(constant=INTERCEPT)
    if settings.head is not None and len(split.prior):
        usual_length = float(np.sqrt(np.mean(scan.lengths[split.prior] ** 2)))
        layout = layout.transformed(raw_constant=usual_length)
    return layout


def _top_directions(prior: Scatter, settings: Settings) -> Floats:
    basis = prior.basis()
    # Beyond their rank the prior rows point nowhere, and any choice would be arbitrary.
    kept = spectrum.numerical_rank(basis.values)
    if "top-r" in settings.ablate:
        kept = min(kept, settings.top_r)
    if "hard-pca" in settings.ablate:
        kept = min(kept, spectrum.directions_for(spectrum.effective_dimension(basis.values)))
    return basis.vectors[:, :kept].copy()
