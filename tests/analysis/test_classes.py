"""Errors by class, and the settings for unequal classes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix

import specviz
from specviz.analysis import statements
from specviz.theory.rows import unit_length
from tests.helpers import blobs, rare_positives

ROWS, LABELS = blobs()


def test_each_class_gets_the_exact_limit_at_its_share_of_delta():
    analysis = specviz.analyze(ROWS[:1000], LABELS[:1000], test=(ROWS[1000:], LABELS[1000:]))
    predicted = (ROWS[1000:] @ analysis.fitted.weights).argmax(axis=1)
    document, expected = analysis.to_dict(), confusion_matrix(LABELS[1000:], predicted)
    assert document["confusion"] == expected.tolist()
    for entry, row, right in zip(document["per_class"], expected, np.diag(expected), strict=True):
        wrong = row.sum() - right
        assert (entry["n_test"], entry["test_error"]) == (row.sum(), wrong / row.sum())
        assert stats.binom.cdf(wrong, row.sum(), entry["bound"]) == pytest.approx(0.05 / 4)
    bounds = [entry["bound"] for entry in document["per_class"]]
    assert document["balanced"]["bound"] == pytest.approx(np.mean(bounds))
    assert document["sensitivity"] is None


def test_a_class_without_test_rows_gets_one():
    kept = np.flatnonzero(LABELS[1000:] < 3) + 1000
    analysis = specviz.analyze(ROWS[:1000], LABELS[:1000], test=(ROWS[kept], LABELS[kept]))
    last = analysis.to_dict()["per_class"][3]
    assert (last["n_test"], last["test_error"], last["bound"]) == (0, None, 1)


@pytest.mark.slow
def test_above_100_classes_there_is_no_confusion_matrix():
    document = specviz.analyze(*blobs(1200, 8, 101)).to_dict()
    assert document["confusion"] is None and len(document["per_class"]) == 101


def test_a_class_that_is_almost_never_found_is_the_first_warning():
    analysis = specviz.analyze(*rare_positives())
    assert "almost never finds the class ill" in analysis.warnings[0]
    document = analysis.to_dict()
    assert document["sensitivity"]["name"] == "ill" and document["sensitivity"]["value"] < 0.05
    assert document["specificity"]["at_least"] > 0.98
    assert statements.by_class(analysis).startswith("The sensitivity")


def test_centring_needs_the_intercept_where_a_class_is_rare():
    alone, both = (
        specviz.analyze(*rare_positives(), center=True, intercept=i) for i in (False, True)
    )
    assert both.test_error < 0.06 and alone.test_error > 0.25
    assert (both.d, both.spectrum.d_eff) == (32, pytest.approx(alone.spectrum.d_eff))


def test_balancing_is_scikit_learns():
    rows, labels = ROWS[:600], np.minimum(LABELS[:600], 2)
    analysis = specviz.analyze(rows, labels, balanced=True, C=3)
    train = analysis.train_rows
    model = LogisticRegression(C=3, fit_intercept=False, class_weight="balanced", tol=1e-8)
    model.fit(unit_length(rows[train]), labels[train])
    np.testing.assert_allclose(analysis.fitted.weights, model.coef_.T, atol=0.03)


def test_tuning_is_its_three_parts_and_the_defaults_stay_the_papers():
    assert specviz.Settings(tune=True) == specviz.Settings(
        center=True, intercept=True, cross_validate=True
    )
    assert not any(specviz.Settings().to_dict()[key] for key in ("center", "intercept", "balanced"))


def test_a_balanced_probe_chooses_its_C_on_the_balanced_error():
    plain, balanced = (
        specviz.analyze(*rare_positives(), tune=True, balanced=b) for b in (False, True)
    )
    assert min(plain.path.errors) < 0.06 < 0.1 < min(balanced.path.errors)
    assert balanced.per_class.balanced_error < plain.per_class.balanced_error - 0.05


def test_tune_reads_as_its_three_settings_and_lets_each_be_changed():
    tuned = specviz.Settings(tune=True)
    assert tuned.tune is True and specviz.Settings(**tuned.to_dict()) == tuned
    assert replace(tuned, center=False) == specviz.Settings(intercept=True, cross_validate=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tune": True, "C": 5}, "Tuning chooses C"),
        ({"tune": "False"}, "tune must be True or False"),
        ({"balanced": "no"}, "balanced must be True or False"),
    ],
)
def test_a_setting_that_would_be_ignored_or_misread_is_refused(settings, message):
    with pytest.raises(specviz.InputError, match=message):
        specviz.Settings(**settings)
