"""Fitting the probe on prepared rows, and measuring how any weights do on them."""

from dataclasses import dataclass

import numpy as np

from specviz.analysis.prepare import Prepared, ReadRows
from specviz.analysis.settings import Settings
from specviz.arrays import Floats, row_slices
from specviz.data.head import Head
from specviz.errors import InputError
from specviz.progress import Progress, step, within
from specviz.theory.crossvalidation import RegularisationPath, cross_validate
from specviz.theory.curvature import Curvature
from specviz.theory.margins import Classifier, Predictions, predict
from specviz.theory.probe import TOLERANCE, Probe, fit
from specviz.theory.rows import Rows

_ANCHOR_TOLERANCE = 1e-5  # any anchor gives a valid certificate, so it need not be exact
_TUNED_TOLERANCE = 3e-6  # the paper's probe is fitted more closely, since S is read off it
_HEAD_ROWS = 4096


@dataclass(frozen=True)
class Fits:
    probe: Probe
    path: RegularisationPath | None
    unseen: Rows  # the train rows that the anchor was not fitted on
    anchor_on_unseen: Predictions
    anchor_on_test: Predictions


def fit_with_anchor(prepared: ReadRows, settings: Settings, progress: Progress) -> Fits:
    """Fit the anchor, then the probe. Knowledge may flow in that direction only."""
    split, feature_set = prepared.layout.split, prepared.layout.reader.feature_set
    labels, classes = feature_set.labels[split.fit], len(feature_set.classes)
    seen, balanced = prepared.fit.head(split.anchor_fit), settings.balanced
    groups = feature_set.group_codes[split.fit]
    curvature = Curvature(seen, classes)

    C, path = np.inf if settings.unpenalised else settings.C, None
    if settings.cross_validate and not settings.unpenalised:
        # Inside the anchor's rows, so that one choice of C is sound for both fits.
        path = cross_validate(
            seen,
            labels[: seen.count],
            classes,
            settings.seed,
            None if feature_set.groups is None else groups[: seen.count],
            balanced,
            within(progress, 0, 0.8),
            curvature,
            whole_path=not settings.is_tuned,
        )
        C, progress = path.best, within(progress, 0.8, 1)

    def fitted(
        rows: Rows, own_C: float, start: Floats | None, tolerance: float, report: Progress
    ) -> Probe:
        problem = rows, labels[: rows.count], classes, own_C
        return fit(
            *problem, start, tolerance, balanced=balanced, progress=report, curvature=curvature
        )

    start = path.start if path else None
    # The same penalty a row. Groups are counted, since the unseen groups' sizes may not shape it.
    anchor_C = C * (len(np.unique(groups)) / len(np.unique(groups[: seen.count])))
    report = step(progress, 0, 2, "Anchor")
    anchor = fitted(seen, anchor_C, start, _ANCHOR_TOLERANCE, report).weights
    if settings.head is None:
        # Few rows miss directions that the others take, and without a penalty the last ones count.
        if seen.count < 2 * seen.width or settings.unpenalised:
            curvature = Curvature(prepared.fit, classes)
        start = None if settings.unpenalised else anchor
        tolerance = _TUNED_TOLERANCE if settings.is_tuned else TOLERANCE
        probe = fitted(prepared.fit, C, start, tolerance, step(progress, 1, 2))
    else:
        probe = _as_probe(settings.head, prepared)

    done = within(progress, 1, 1)
    unseen = prepared.train.subset(np.arange(split.anchor_train, prepared.train.count))
    on_unseen = predict(unseen, anchor, feature_set.labels[split.train[-unseen.count :]], done)
    on_test = predict(prepared.test, anchor, feature_set.labels[split.test], done)
    return Fits(probe, path, unseen, on_unseen, on_test)


def _as_probe(head: Head, prepared: ReadRows) -> Probe:
    """x W + b is [x, c] [W; b / c], and scaling that row to unit length changes no prediction."""
    reader, rows = prepared.layout.reader, prepared.layout.split.train
    constant = reader.transform.raw_constant
    assert constant is not None
    # Times the usual length of [x, c], so that margins read about as the head's own logits.
    weights = np.sqrt(2) * np.vstack([constant * head.weights, head.bias])
    weights -= weights.mean(axis=1, keepdims=True)

    tried, changed = np.sort(rows[:: max(1, len(rows) // _HEAD_ROWS)]), 0
    for run in row_slices(len(tried), max(weights.shape)):
        own = reader.feature_set.features[tried[run]].astype(float) @ head.weights + head.bias
        ours = (reader.read(tried[run]) @ weights.astype(np.float32)).argmax(axis=1)
        changed += np.sum(own[np.arange(len(own)), ours] < own.max(axis=1))
    if changed > 1 + len(tried) // 1000:
        raise InputError(
            f"In float32 the head's predictions change on {changed / len(tried):.1%} of the rows, "
            "since its scores are tiny differences of large numbers. Standardise the features, "
            "and certify a head on those."
        )
    return Probe(weights, np.nan, np.nan, 0, True)


def evaluate(prepared: Prepared, weights: Floats, progress: Progress) -> Classifier:
    split, labels = prepared.layout.split, prepared.layout.reader.feature_set.labels
    on_train = predict(prepared.train, weights, labels[split.train], progress)
    on_test = predict(prepared.test, weights, labels[split.test], progress)
    test_error = on_test.error if (labels[split.test] >= 0).any() else None
    true_error = prepared.fresh and predict(prepared.fresh[0], weights, prepared.fresh[1]).error
    return Classifier(weights, on_train, on_test, test_error, true_error)
