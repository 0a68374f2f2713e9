"""Fitting the probe on prepared rows, and measuring how any weights do on them."""

import numpy as np

from specviz.analysis.prepare import Prepared
from specviz.analysis.settings import Settings
from specviz.arrays import Floats
from specviz.progress import Progress, step, within
from specviz.theory.crossvalidation import RegularisationPath, cross_validate
from specviz.theory.margins import Classifier, Predictions, predict
from specviz.theory.probe import Probe, fit

_ANCHOR_TOLERANCE = 1e-5  # any anchor gives a valid certificate, so it need not be exact


def fit_with_anchor(
    prepared: Prepared, settings: Settings, progress: Progress
) -> tuple[Probe, RegularisationPath | None, Predictions, Predictions]:
    """Fit the anchor, then the probe. Knowledge may flow in that direction only.

    The predictions are the anchor's, on the train rows that it did not see and on the test rows.
    """
    split, feature_set = prepared.layout.split, prepared.layout.reader.feature_set
    train, labels = prepared.train, feature_set.labels[split.train]
    classes, seen = len(feature_set.classes), split.anchor_rows
    head, head_labels = train.head(seen), labels[:seen]

    C, path = np.inf if settings.unpenalised else settings.C, None
    if settings.cross_validate and not settings.unpenalised:
        # Inside the anchor's rows, so that one choice of C is sound for both fits.
        path = cross_validate(head, head_labels, classes, settings.seed, within(progress, 0, 0.8))
        C, progress = path.best, within(progress, 0.8, 1)

    same_penalty_per_row, report = C * train.count / seen, step(progress, 0, 2, "Anchor")
    anchor = fit(
        head, head_labels, classes, same_penalty_per_row, None, _ANCHOR_TOLERANCE, progress=report
    ).weights
    start = None if settings.unpenalised else anchor
    probe = fit(train, labels, classes, C, start, progress=step(progress, 1, 2))

    done = within(progress, 1, 1)
    on_unseen = predict(train.subset(np.arange(seen, train.count)), anchor, labels[seen:], done)
    on_test = predict(prepared.test, anchor, feature_set.labels[split.test], done)
    return probe, path, on_unseen, on_test


def evaluate(prepared: Prepared, weights: Floats, progress: Progress) -> Classifier:
    split, labels = prepared.layout.split, prepared.layout.reader.feature_set.labels
    on_train = predict(prepared.train, weights, labels[split.train], progress)
    on_test = predict(prepared.test, weights, labels[split.test], progress)
    test_error = on_test.error if (labels[split.test] >= 0).all() else None
    true_error = prepared.fresh and predict(prepared.fresh[0], weights, prepared.fresh[1]).error
    return Classifier(weights, on_train, on_test, test_error, true_error)
