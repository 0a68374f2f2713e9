"""The one door to the analyses of a feature set: to their cache, and to the rows that they read."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from specviz.analysis import pipeline
from specviz.analysis.landscape import Landscape, landscape_of
from specviz.analysis.prepare import Layout, Prepared, lay_out, prepare, spectrum_of
from specviz.analysis.results import Analysis, Spectrum
from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.data.featureset import FeatureSet
from specviz.data.scan import Scan, scan
from specviz.progress import Progress, silent, step, within
from specviz.studies.cache import ResultCache
from specviz.theory.spectrum import Eigenbasis, d_eff_by_rows, eigenbasis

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
        also_drop: Ints | None = None,
    ) -> None:
        self.feature_set = feature_set
        self._cache, self._on_disk = cache or ResultCache(), on_disk
        # Rows that are repeats under the other encoders being compared.
        self._also_drop = np.empty(0, np.int64) if also_drop is None else also_drop
        self._scan: Scan | None = None
        self._held: dict[Settings, Prepared] = {}  # the rows of the last analysis

    def release(self) -> None:
        self._held.clear()

    def cached(self, key: object, compute: Callable[[], Result]) -> Result:
        dropped = hashlib.sha256(self._also_drop.tobytes()).hexdigest()
        identity = self.feature_set.digest, self.feature_set.provenance.get("synthetic"), dropped
        return self._cache.get((identity, key), compute, self._on_disk)

    def layout(self, settings: Settings, progress: Progress = silent) -> Layout:
        return lay_out(self.feature_set, self._scanned(progress), settings, progress)

    def analysis(self, settings: Settings, progress: Progress = silent) -> Analysis:
        return self.cached(("analysis", settings), lambda: self.uncached(settings, progress))

    def uncached(self, settings: Settings, progress: Progress = silent) -> Analysis:
        if (rows := settings.for_rows()) not in self._held:
            self.release()
            layout = self.layout(rows, within(progress, 0, 0.05))
            self._held[rows] = prepare(layout, within(progress, 0.05, 0.15))
        return pipeline.run(self._held[rows], settings, within(progress, 0.15, 1))

    def spectrum(self, settings: Settings, progress: Progress = silent) -> Spectrum:
        def compute() -> Spectrum:
            layout = self.layout(settings, progress)
            return spectrum_of(layout.all_moments(progress), layout.repeats)

        return self.cached(("spectrum", settings.for_rows()), compute)

    def landscape(self, settings: Settings, beta: float, progress: Progress = silent) -> Landscape:
        return self.cached(
            ("landscape", settings, beta),
            lambda: landscape_of(self.analysis(settings, progress), beta),
        )

    def basis(self, progress: Progress = silent) -> Eigenbasis:
        """The eigenpairs of all distinct rows, untransformed."""

        def compute() -> Eigenbasis:
            return eigenbasis(self.layout(Settings(), progress).all_moments(progress).second_moment)

        return self.cached("basis", compute)

    def growth(self, settings: Settings, progress: Progress = silent) -> Growth:
        """d_eff as rows are added in a seeded order."""

        def compute() -> Growth:
            reader = self.layout(settings, progress).reader
            order = np.random.default_rng(settings.seed).permutation(self.distinct_rows())
            rows = reader.read(order[:_GROWTH_ROWS])
            counts = np.unique(np.geomspace(2, len(rows), 24).round().astype(int))
            return Growth(counts, d_eff_by_rows(rows, counts))

        return self.cached(("growth", settings.for_rows()), compute)

    def repeated_rows(self, progress: Progress = silent) -> Ints:
        return self.cached("repeats", lambda: self._scanned(progress).repeats.dropped)

    def distinct_rows(self) -> Ints:
        return np.setdiff1d(np.arange(self.feature_set.n), self.repeated_rows())

    def dropping(self, rows: Ints) -> "Workbench":
        return Workbench(self.feature_set, self._cache, self._on_disk, rows)

    def _scanned(self, progress: Progress) -> Scan:
        if self._scan is None:
            own = scan(self.feature_set, progress)
            dropped = np.union1d(own.repeats.dropped, self._also_drop)
            self._scan = replace(own, repeats=replace(own.repeats, dropped=dropped))
        return self._scan


def spectra_of(
    benches: Sequence[Workbench], settings: Settings, progress: Progress = silent
) -> dict[str, tuple[Spectrum, Growth]]:
    found = {}
    for index, bench in enumerate(benches):
        report = step(progress, index, len(benches), bench.feature_set.name)
        spectrum = bench.spectrum(settings, report)
        found[bench.feature_set.name] = spectrum, bench.growth(settings, report)
    return found
