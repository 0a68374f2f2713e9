"""An encoder's tuned probe, without the certificates that a whole analysis would add."""

from dataclasses import dataclass

import numpy as np

from specviz.analysis.fitting import fit_with_anchor
from specviz.analysis.prepare import read_rows
from specviz.analysis.settings import Settings
from specviz.arrays import Array, Ints
from specviz.progress import Progress, silent, within
from specviz.studies.workbench import Workbench
from specviz.theory.confidence import clopper_pearson, clopper_pearson_lower
from specviz.theory.margins import Predictions, majority_error, predict
from specviz.theory.paired_tests import LEVEL


@dataclass(frozen=True)
class Tuned:
    C: float
    test: Predictions
    test_rows: Ints  # positions in the feature set, of one row a group
    test_labels: Ints
    vacuous_at: float
    error_with_folds: float  # on the test rows, and on each train row by a fit that did not see it

    @property
    def wrong(self) -> Array:
        return self.test.wrong

    @property
    def has_test_labels(self) -> bool:
        return bool((self.test_labels >= 0).all())

    @property
    def test_error(self) -> float:
        return self.test.error

    @property
    def interval(self) -> tuple[float, float]:
        """The exact 95% interval of this one error."""
        counts = self.test.mistakes, len(self.test_rows), LEVEL / 2
        return clopper_pearson_lower(*counts), clopper_pearson(*counts)


def tune(bench: Workbench, settings: Settings, progress: Progress = silent) -> Tuned:
    """The very probe of `analyze --tune`."""
    settings = settings.for_tuning()
    labels = bench.feature_set.labels

    def compute() -> Tuned:
        layout = bench.layout(settings, within(progress, 0, 0.1))
        rows = read_rows(layout, within(progress, 0.1, 0.2))
        split = layout.split
        with layout.backend.full_precision():
            fits = fit_with_anchor(rows, settings, within(progress, 0.2, 1))
            test = predict(rows.test, fits.probe.weights, labels[split.test])
        assert fits.path is not None
        # The folds cover the anchor's rows, and the anchor itself is scored on the others.
        in_folds = len(np.unique(bench.feature_set.group_codes[split.fit[: split.anchor_fit]]))
        errors = test.error, fits.anchor_on_unseen.error, fits.path.overall_error
        with_folds = np.average(errors, weights=(rows.test.count, fits.unseen.count, in_folds))
        vacuous_at = majority_error(labels[split.train])
        return Tuned(
            fits.probe.C, test, split.test, labels[split.test], vacuous_at, float(with_folds)
        )

    return bench.cached(("tuned", settings), compute)
