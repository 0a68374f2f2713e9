"""The pipeline of one feature set, behind a cache."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from specviz.analysis.breakdown import landscape_of
from specviz.analysis.pipeline import Pipeline
from specviz.analysis.results import Analysis, Spectrum
from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.data.featureset import FeatureSet
from specviz.progress import Progress, silent, step
from specviz.studies.cache import ResultCache
from specviz.theory.landscape import Landscape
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
        self._also_drop = also_drop
        self.release()

    def release(self) -> None:
        """Let go of the rows that were read."""
        self.pipeline = Pipeline(self.feature_set, self._also_drop)

    def cached(self, key: object, compute: Callable[[], Result]) -> Result:
        dropped = hashlib.sha256(self.pipeline.also_drop.tobytes()).hexdigest()
        identity = self.feature_set.digest, self.feature_set.provenance.get("synthetic"), dropped
        return self._cache.get((identity, key), compute, self._on_disk)

    def analysis(self, settings: Settings, progress: Progress = silent) -> Analysis:
        return self.cached(("analysis", settings), lambda: self.pipeline.run(settings, progress))

    def spectrum(self, settings: Settings, progress: Progress = silent) -> Spectrum:
        rows = settings.for_rows()
        return self.cached(("spectrum", rows), lambda: self.pipeline.spectrum(rows, progress))

    def landscape(self, settings: Settings, beta: float, progress: Progress = silent) -> Landscape:
        return self.cached(
            ("landscape", settings, beta),
            lambda: landscape_of(self.analysis(settings, progress), beta),
        )

    def basis(self, progress: Progress = silent) -> Eigenbasis:
        """The eigenpairs of all distinct rows, untransformed."""

        def compute() -> Eigenbasis:
            prepared = self.pipeline.prepared(Settings(), progress)
            return eigenbasis(prepared.all_moments.second_moment)

        return self.cached("basis", compute)

    def growth(self, settings: Settings, progress: Progress = silent) -> Growth:
        """d_eff as rows are added in a seeded order."""

        def compute() -> Growth:
            reader = self.pipeline.prepared(settings, progress).reader
            order = np.random.default_rng(settings.seed).permutation(self.distinct_rows())
            order = order[:_GROWTH_ROWS]
            rows = reader.read(order)
            counts = np.unique(np.geomspace(2, len(rows), 24).round().astype(int))
            return Growth(counts, d_eff_by_rows(rows, counts))

        return self.cached(("growth", settings.for_rows()), compute)

    def repeated_rows(self, progress: Progress = silent) -> Ints:
        return self.cached("repeats", lambda: self.pipeline.scan(progress).repeats.dropped)

    def distinct_rows(self) -> Ints:
        return np.setdiff1d(np.arange(self.feature_set.n), self.repeated_rows())

    def dropping(self, rows: Ints) -> "Workbench":
        return Workbench(self.feature_set, self._cache, self._on_disk, rows)


def on_shared_rows(benches: Sequence[Workbench], progress: Progress = silent) -> list[Workbench]:
    """Leave out of each set the rows that repeat in any, so that all get the same split."""
    own = [bench.repeated_rows(step(progress, i, len(benches))) for i, bench in enumerate(benches)]
    shared = np.unique(np.concatenate(own))
    return [
        bench if len(rows) == len(shared) else bench.dropping(shared)
        for bench, rows in zip(benches, own, strict=True)
    ]


def spectra_of(
    benches: Sequence[Workbench], settings: Settings, progress: Progress = silent
) -> dict[str, tuple[Spectrum, Growth]]:
    found = {}
    for index, bench in enumerate(benches):
        report = step(progress, index, len(benches), bench.feature_set.name)
        found[bench.feature_set.name] = (
            bench.spectrum(settings, report),
            bench.growth(settings, report),
        )
        bench.release()
    return found
