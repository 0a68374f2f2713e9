"""The one door to the analyses of a feature set: to their cache, and to the rows that they read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from hashlib import sha256
from typing import TypeVar

import numpy as np

from specviz.analysis import pipeline
from specviz.analysis.landscape import Landscape, landscape_of
from specviz.analysis.layout import Layout, lay_out
from specviz.analysis.naming import can_be_named, name_classes
from specviz.analysis.prepare import Prepared, prepare, spectrum_of
from specviz.analysis.results import Analysis, Spectrum
from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.data.encoder_record import encoder_record
from specviz.data.featureset import FeatureSet
from specviz.data.repeats import find_repeats
from specviz.data.scan import Scan, scan
from specviz.devices import DevicePicker
from specviz.errors import InputError
from specviz.progress import Progress, silent, step, within
from specviz.studies.cache import ResultCache
from specviz.theory.backend import choose_backend
from specviz.theory.spectrum import d_eff_by_rows

Result = TypeVar("Result")
_GROWTH_ROWS = 20_000


@dataclass(frozen=True)
class Growth:
    counts: Ints
    d_eff: Floats


class Workbench:
    """Holds rows while it lives, so make one for a job and let it go. The cache lives on."""

    def __init__(
        self,
        feature_set: FeatureSet,
        cache: ResultCache | None = None,
        on_disk: bool = True,
        shared_twins: Ints | None = None,
    ) -> None:
        self.feature_set = feature_set
        self._cache = cache or ResultCache()
        self._on_disk = on_disk
        # In a comparison: each row's first row that equals it under every encoder.
        self._shared_twins = shared_twins
        self._twins_digest = None if shared_twins is None else sha256(shared_twins.data).hexdigest()
        self._scan: Scan | None = None
        self._picker = DevicePicker()
        self._held: dict[Settings, Prepared] = {}  # the rows of the last analysis

    def release(self) -> None:
        self._held.clear()

    def cached(self, key: object, compute: Callable[[], Result]) -> Result:
        return self._cache.get((self._identity, key), lambda: self._guarded(compute), self._on_disk)

    @cached_property
    def _identity(self) -> object:
        """The values, and all else that a result tells of the set."""
        rows = self.feature_set
        unnamed = {
            title: sha256(names.tobytes()).hexdigest()
            for title, names in rows.possible_groups.items()
        }
        told = rows.provenance.get("synthetic"), rows.columns, rows.reordered, rows.caveats, unnamed
        return rows.digest, told, self._twins_digest

    def layout(self, settings: Settings, progress: Progress = silent) -> Layout:
        scanned = self._scanned(progress)
        twins = scanned.twins if self._shared_twins is None else self._shared_twins
        repeats = find_repeats(self.feature_set, twins, settings.repeats)
        work = self.feature_set.n * self.feature_set.d * max(len(self.feature_set.classes), 10)
        backend = choose_backend(self._picker, settings.device, work)
        return lay_out(self.feature_set, scanned, repeats, settings, backend, progress)

    def analysis(self, settings: Settings, progress: Progress = silent) -> Analysis:
        found = self.cached(("analysis", settings), lambda: self.uncached(settings, progress))
        return self._of_this_set(found)

    def uncached(self, settings: Settings, progress: Progress = silent) -> Analysis:
        def compute() -> Analysis:
            if (rows := settings.for_rows()) not in self._held:
                self.release()
                layout = self.layout(rows, within(progress, 0, 0.05))
                self._held[rows] = prepare(layout, within(progress, 0.05, 0.15))
            prepared, naming = self._held[rows], None
            if settings.head is None and can_be_named(prepared):
                search = partial(name_classes, prepared, within(progress, 0.15, 0.3))
                naming = self.cached(("naming", rows), search)
            return pipeline.run(prepared, settings, naming, within(progress, 0.3, 1))

        analysis = self._guarded(compute)
        warnings = (*analysis.warnings, *filter(None, [self._picker.note]))
        return self._of_this_set(replace(analysis, warnings=warnings))

    def spectrum(self, settings: Settings, progress: Progress = silent) -> Spectrum:
        def compute() -> Spectrum:
            layout = self.layout(settings, progress)
            return spectrum_of(layout.whole_scatter(progress), layout.repeats)

        return self._named(self.cached(("spectrum", settings.for_rows()), compute))

    def landscape(self, settings: Settings, beta: float, progress: Progress = silent) -> Landscape:
        return self.cached(
            ("landscape", settings, beta),
            lambda: landscape_of(self.analysis(settings, progress), beta),
        )

    def growth(self, settings: Settings, progress: Progress = silent) -> Growth:
        """d_eff as rows are added in a seeded order."""

        def compute() -> Growth:
            layout = self.layout(settings, progress).without_constant()
            order = np.random.default_rng(settings.seed).permutation(layout.kept_rows)
            rows = layout.reader.read(order[:_GROWTH_ROWS])
            counts = np.unique(np.geomspace(2, len(rows), 24).round().astype(int))
            return Growth(counts, d_eff_by_rows(rows, counts))

        return self.cached(("growth", settings.for_rows()), compute)

    def twins(self, progress: Progress = silent) -> Ints:
        """For each row, the first row with exactly its values."""
        return self.cached("twins", lambda: self._scanned(progress).twins)

    def with_twins(self, shared: Ints) -> "Workbench":
        return Workbench(self.feature_set, self._cache, self._on_disk, shared)

    def with_rows(self, feature_set: FeatureSet) -> "Workbench":
        return Workbench(feature_set, self._cache, self._on_disk)

    def _of_this_set(self, analysis: Analysis) -> Analysis:
        """The cache goes by content, so it knows neither the set's name nor its encoder."""
        encoder = encoder_record(self.feature_set.provenance)
        if (analysis.name, analysis.encoder) == (self.feature_set.name, encoder):
            return analysis
        return replace(analysis, spectrum=self._named(analysis.spectrum), encoder=encoder)

    def _named(self, spectrum: Spectrum) -> Spectrum:
        """A cached result may come from the same rows under another name."""
        return replace(spectrum, name=self.feature_set.name)

    def _guarded(self, compute: Callable[[], Result]) -> Result:
        try:
            return self._picker.run(compute, self.release)
        except MemoryError:
            name, width = self.feature_set.name, self.feature_set.d
            raise InputError(
                f"There is too little memory for {name}. With {width:,} features, each of several "
                f"square matrices takes {8 * width**2 / 2**30:.2g} GiB. Pool or reduce the "
                "features."
            ) from None

    def _scanned(self, progress: Progress) -> Scan:
        if self._scan is None:
            self._scan = scan(self.feature_set, progress)
        return self._scan


def _for_each(
    benches: Sequence[Workbench],
    work: Callable[[Workbench, Settings, Progress], Result],
    settings: Settings,
    progress: Progress,
) -> dict[str, Result]:
    found = {}
    for index, bench in enumerate(benches):
        name = bench.feature_set.name
        found[name] = work(bench, settings, step(progress, index, len(benches), name))
    return found


def spectra_of(
    benches: Sequence[Workbench], settings: Settings, progress: Progress = silent
) -> dict[str, Spectrum]:
    return _for_each(benches, Workbench.spectrum, settings, progress)


def growth_of(
    benches: Sequence[Workbench], settings: Settings, progress: Progress = silent
) -> dict[str, Growth]:
    return _for_each(benches, Workbench.growth, settings, progress)
