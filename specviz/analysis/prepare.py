"""From stored features to unit rows in their roles, with their second moments."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from specviz.analysis.reader import Reader, Transform
from specviz.analysis.results import Spectrum
from specviz.analysis.settings import Settings
from specviz.arrays import Array, Floats, Ints
from specviz.data.featureset import FeatureSet
from specviz.data.scan import Repeats, Scan
from specviz.data.scratch import ScratchFile
from specviz.data.split import Split, check_enough_rows, split_rows
from specviz.data.synthetic import Synthetic
from specviz.errors import InputError
from specviz.progress import Progress, step
from specviz.theory import spectrum
from specviz.theory.backend import NUMPY, Backend, choose_backend
from specviz.theory.rows import Rows, unit_length
from specviz.theory.spectrum import Eigenbasis, Moments, eigenbasis, eigenvalues, moments_of

FRESH_ROWS = 50_000


@dataclass(frozen=True)
class Layout:
    """Which rows have which role, and how they are read. It holds none of them."""

    split: Split
    reader: Reader
    backend: Backend
    repeats: Repeats

    def moments(self, rows: Ints, progress: Progress) -> Moments:
        blocks = map(self.backend.put, self.reader.blocks(rows, progress))
        return moments_of(blocks, self.reader.width, self.backend)

    def prior_moments(self, progress: Progress) -> Moments:
        moments = self.moments(self.split.prior, progress)
        if moments.count < 2 or np.trace(moments.outer) <= 0:
            raise InputError(f"Too few rows: there are only {moments.count} prior rows.")
        return moments

    def all_moments(self, progress: Progress) -> Moments:
        rows = np.setdiff1d(np.arange(self.reader.feature_set.n), self.repeats.dropped)
        if len(rows) < 2:
            raise InputError("Too few rows: a spectrum needs at least 2 distinct rows.")
        return self.moments(rows, progress)


def lay_out(feature_set: FeatureSet, scan: Scan, settings: Settings, progress: Progress) -> Layout:
    split = split_rows(
        feature_set, scan.repeats.dropped, settings.seed, settings.prior_share, settings.max_train
    )
    work = feature_set.n * feature_set.d * max(len(feature_set.classes), 10)
    reader = Reader(feature_set, scan.lengths)
    layout = Layout(split, reader, choose_backend(settings.device, work), scan.repeats)
    mean = layout.prior_moments(progress).mean if settings.center else None
    layout = replace(layout, reader=replace(reader, transform=Transform(mean)))
    if {"hard-pca", "top-r"} & set(settings.ablate):
        projection = _top_directions(layout.prior_moments(progress), settings)
        layout = replace(layout, reader=replace(reader, transform=Transform(mean, projection)))
    return layout


def _top_directions(prior: Moments, settings: Settings) -> Floats:
    basis = eigenbasis(prior.second_moment)
    # Beyond their rank the prior rows point nowhere, and any choice would be arbitrary.
    kept = spectrum.numerical_rank(basis.values)
    if "top-r" in settings.ablate:
        kept = min(kept, settings.top_r)
    if "hard-pca" in settings.ablate:
        kept = min(kept, spectrum.directions_for(spectrum.effective_dimension(basis.values)))
    return basis.vectors[:, :kept].copy()


@dataclass(frozen=True)
class Prepared:
    """The rows of a labelled set, read once for any number of fits."""

    layout: Layout
    train: Rows
    test: Rows
    prior_basis: Eigenbasis
    spectrum: Spectrum
    fresh: tuple[Rows, Ints] | None  # new rows of a synthetic set, to measure true errors on


def prepare(layout: Layout, progress: Progress) -> Prepared:
    split, reader, backend = layout.split, layout.reader, layout.backend
    check_labels(reader.feature_set)
    check_enough_rows(split, len(layout.repeats.dropped))
    fits = backend.has_room_for(4 * reader.width * (len(split.train) + len(split.test)))

    def stored(rows: Ints) -> Rows:
        blocks = reader.blocks(rows, step(progress, 1, 3))
        return Rows(blocks, (len(rows), reader.width), backend, None if fits else ScratchFile)

    def stored_blocks() -> Iterator[Array]:
        for rows in (train, test):
            for run, block in rows.blocks():
                step(progress, 2, 3)("Measuring the spectrum", run.start / rows.count)
                yield block

    prior = layout.prior_moments(step(progress, 0, 3))
    total = prior + layout.moments(split.spare, step(progress, 0, 3))
    train, test = stored(split.train), stored(split.test)
    total += moments_of(stored_blocks(), reader.width, backend)
    basis = eigenbasis(prior.second_moment)
    fresh = _fresh(reader) if reader.feature_set.is_synthetic else None
    return Prepared(layout, train, test, basis, spectrum_of(total, layout.repeats), fresh)


def _fresh(reader: Reader) -> tuple[Rows, Ints]:
    source, labels = Synthetic(**reader.feature_set.provenance["synthetic"]), []

    def blocks() -> Iterator[Floats]:
        for stream in range(1, 11):
            rows, own = source.draw(FRESH_ROWS // 10, stream)
            labels.append(own)
            yield reader.transform.apply(unit_length(rows))

    fits = NUMPY.has_room_for(4 * FRESH_ROWS * reader.width)
    rows = Rows(blocks(), (FRESH_ROWS, reader.width), NUMPY, None if fits else ScratchFile)
    return rows, np.concatenate(labels)


def spectrum_of(moments: Moments, repeats: Repeats) -> Spectrum:
    values = eigenvalues(moments.second_moment), eigenvalues(moments.covariance)
    return Spectrum(*values, moments.count, repeats)


def check_labels(feature_set: FeatureSet) -> None:
    present = np.unique(feature_set.labels[feature_set.labels >= 0])
    if not len(present):
        raise InputError(f"{feature_set.name} has no labels, so only its spectrum can be shown.")
    if len(present) == 1:
        raise InputError(
            f"There is only one class ({feature_set.classes[present[0]]}) in {feature_set.name}; "
            "a probe needs at least two."
        )
