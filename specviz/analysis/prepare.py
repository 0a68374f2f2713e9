"""From stored features to unit rows in their roles, with their second moments."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from specviz.analysis.layout import Layout
from specviz.analysis.reader import Reader
from specviz.analysis.results import Spectrum
from specviz.arrays import Array, Floats, Ints
from specviz.data.featureset import FeatureSet
from specviz.data.plausibility import check_plausible
from specviz.data.repeats import Repeats, check_not_all_copies
from specviz.data.scratch import ScratchFile
from specviz.data.split import check_enough_rows
from specviz.data.synthetic import Synthetic
from specviz.errors import InputError
from specviz.progress import Progress, step
from specviz.theory.backend import NUMPY
from specviz.theory.basis import Eigenbasis
from specviz.theory.rows import Rows
from specviz.theory.spectrum import FewRows, Scatter, eigenvalues_of, moments_of

FRESH_ROWS = 50_000


@dataclass(frozen=True)
class ReadRows:
    """The rows of a labelled set, read once for any number of fits."""

    layout: Layout
    fit: Rows  # all rows that the probe learns from
    train: Rows  # one row of each train group; often the same as `fit`
    test: Rows


@dataclass(frozen=True)
class Prepared(ReadRows):
    """With what the bounds need besides."""

    prior_basis: Eigenbasis
    spectrum: Spectrum
    fresh: tuple[Rows, Ints] | None  # new rows of a synthetic set, to measure true errors on


def read_rows(layout: Layout, progress: Progress) -> ReadRows:
    split, reader, backend = layout.split, layout.reader, layout.backend
    check_can_be_analysed(layout)
    is_all_train = len(split.train) == len(split.fit)
    count = len(split.fit) + len(split.test) + (0 if is_all_train else len(split.train))
    fits = backend.has_room_for(4 * reader.width * count)

    def stored(rows: Ints) -> Rows:
        blocks = reader.blocks(rows, progress)
        return Rows(blocks, (len(rows), reader.width), backend, None if fits else ScratchFile)

    fit = stored(split.fit)
    train = fit if is_all_train else stored(split.train)
    return ReadRows(layout, fit, train, stored(split.test))


def prepare(layout: Layout, progress: Progress) -> Prepared:
    split, reader, backend = layout.split, layout.reader, layout.backend
    read = read_rows(layout, step(progress, 0, 3))

    def stored_blocks() -> Iterator[Array]:
        for rows in (read.fit, read.test):
            for run, block in rows.blocks():
                step(progress, 2, 3)("Measuring the spectrum", run.start / rows.count)
                yield block

    prior = layout.prior_scatter(step(progress, 1, 3))
    counts_twice = len(split.fit) > split.rows.train
    if isinstance(prior, FewRows) or reader.transform.appends or counts_twice:
        total = layout.whole_scatter(step(progress, 2, 3))
    else:
        spare = np.setdiff1d(layout.kept_rows, np.concatenate([split.prior, split.fit, split.test]))
        total = prior + layout.moments(spare, step(progress, 2, 3))
        total += moments_of(stored_blocks(), reader.width, backend)
    basis = prior.basis()
    fresh = _fresh(reader) if reader.feature_set.is_synthetic else None
    spectrum = spectrum_of(total, layout.repeats)
    return Prepared(layout, read.fit, read.train, read.test, basis, spectrum, fresh)


def _fresh(reader: Reader) -> tuple[Rows, Ints]:
    source, labels = Synthetic(**reader.feature_set.provenance["synthetic"]), []

    def blocks() -> Iterator[Floats]:
        for stream in range(1, 11):
            rows, own = source.draw(FRESH_ROWS // 10, stream)
            labels.append(own)
            yield reader.transform.apply_to_raw(rows)

    fits = NUMPY.has_room_for(4 * FRESH_ROWS * reader.width)
    rows = Rows(blocks(), (FRESH_ROWS, reader.width), NUMPY, None if fits else ScratchFile)
    return rows, np.concatenate(labels)


def spectrum_of(scatter: Scatter, repeats: Repeats) -> Spectrum:
    values = eigenvalues_of(scatter), eigenvalues_of(scatter, centered=True)
    return Spectrum(*values, scatter.count, repeats)


def check_can_be_analysed(layout: Layout) -> None:
    feature_set = layout.reader.feature_set
    check_labels(feature_set)
    check_plausible(feature_set)  # stored sets and arrays come unchecked
    check_not_all_copies(feature_set, layout.twins, layout.repeats.dropped)
    check_enough_rows(layout.split, len(layout.repeats.dropped))


def check_labels(feature_set: FeatureSet) -> None:
    present = np.unique(feature_set.labels[feature_set.labels >= 0])
    if not len(present):
        raise InputError(f"{feature_set.name} has no labels, so only its spectrum can be shown.")
    if len(present) == 1:
        raise InputError(
            f"There is only one class ({feature_set.classes[present[0]]}) in {feature_set.name}; "
            "a probe needs at least two."
        )
