"""The label budget: error and certificates as the train rows grow."""

from dataclasses import dataclass, replace

import numpy as np

from specviz.analysis.settings import Settings
from specviz.arrays import Floats
from specviz.bounds import CERTIFICATES
from specviz.bounds.base import TRAIN, Quote
from specviz.bounds.paper import paper_rate
from specviz.data.split import MIN_TRAIN_ROWS
from specviz.progress import Progress, silent, step
from specviz.studies.workbench import Workbench
from specviz.theory.extrapolation import LearningCurve, first_below, fit_learning_curve

_POINTS = 8


@dataclass(frozen=True)
class Need:
    labels: float | None  # None if out of reach
    extrapolated: bool


@dataclass(frozen=True)
class Budget:
    counts: Floats
    test_errors: Floats  # NaN without test labels
    quotes: dict[str, list[Quote]]
    paper_rate: Floats  # NaN where the mean margin is not positive
    vacuous_at: float
    train_error: float

    @property
    def bounds(self) -> dict[str, Floats]:
        return {kind: np.array([q.bound for q in quotes]) for kind, quotes in self.quotes.items()}

    def curve(self, kind: str) -> LearningCurve | None:
        """However many labels are added, no certificate will get below today's train error."""
        if TRAIN not in CERTIFICATES[kind].reads:  # the test rows do not grow here
            return None
        return fit_learning_curve(self.counts, self.bounds[kind], self.train_error)

    def need(self, kind: str, target: float) -> Need:
        """The train rows that it takes for `kind` to get below `target`."""
        measured = first_below(self.counts, self.bounds[kind], target)
        if measured is not None:
            return Need(measured, False)
        curve = self.curve(kind)
        return Need(None if curve is None else curve.labels_for(target), True)


def label_budget(bench: Workbench, settings: Settings, progress: Progress = silent) -> Budget:
    """Refit on nested subsets of the train rows; the prior and test rows stay as they are."""

    def compute() -> Budget:
        full = bench.analysis(settings)
        least = max(MIN_TRAIN_ROWS, min(2 * full.k, full.n_train // 8), full.n_train // 200)
        counts = np.unique(np.geomspace(least, full.n_train, _POINTS).round())
        runs = [
            bench.uncached(
                replace(settings, max_train=int(count)),
                step(progress, index, len(counts) - 1, f"{count:,.0f} labels"),
            )
            for index, count in enumerate(counts[:-1])
        ] + [full]
        gamma = full.mean_margin if full.mean_margin > 0 else np.nan
        return Budget(
            counts,
            np.array([run.test_error for run in runs], dtype=float),
            {kind: [run.certificates[kind].quote for run in runs] for kind in full.certificates},
            paper_rate(full.spectrum.d_eff, full.k, gamma, counts),
            full.vacuous_at,
            full.train_error,
        )

    return bench.cached(("budget", settings), compute)
