"""Using every label, the held-out share, and the advice that names the two."""

import re

import numpy as np
import pytest

import specviz
from specviz.analysis.description import on_few_labels
from specviz.data.load import from_arrays
from specviz.studies.workbench import Workbench
from tests.helpers import blobs

ROWS, LABELS = blobs(400, 24, 4)


@pytest.mark.parametrize("groups", [None, np.arange(400) // 2])
def test_every_label_is_fitted_while_the_roles_and_the_spectrum_stay(groups):
    usual, every = (specviz.analyze(ROWS, LABELS, groups=groups, all_labels=on) for on in (0, 1))
    for role in ("prior_rows", "train_rows", "test_rows"):
        np.testing.assert_array_equal(getattr(usual, role), getattr(every, role))
    assert (every.rows, every.counted) == (usual.rows, usual.counted)
    np.testing.assert_allclose(every.spectrum.values, usual.spectrum.values, atol=1e-7)
    np.testing.assert_array_equal(every.family.values, usual.family.values)
    codes = np.arange(400) if groups is None else groups
    seen = ~np.isin(codes, codes[every.test_rows])
    expected = specviz.fit_probe(ROWS[seen], LABELS[seen]).weights
    np.testing.assert_allclose(every.fitted.weights, expected, atol=5e-3)


def test_the_anchor_still_never_sees_the_rows_that_it_is_scored_on():
    split = Workbench(from_arrays(ROWS, LABELS)).layout(specviz.Settings(all_labels=True)).split
    seen = split.fit[: split.anchor_fit]
    assert set(split.prior) < set(seen) and not set(seen) & set(split.train[split.anchor_train :])


@pytest.mark.slow
def test_with_two_labels_a_class_using_every_label_lowers_the_error():
    demo, errors = specviz.load("demo:dinov2-small"), []
    rows, labels = demo.features[:], demo.labels
    for draw in range(5):
        few = np.concatenate([np.flatnonzero(labels == code)[2 * draw :][:2] for code in range(10)])
        given = {"test": (rows[5500:], labels[5500:]), "C": 10, "center": True, "intercept": True}
        both = [specviz.analyze(rows[few], labels[few], all_labels=on, **given) for on in (0, 1)]
        errors.append([each.test_error for each in both])
    usual, every = np.mean(errors, axis=0)
    assert every < usual - 0.02


def test_the_advice_gives_what_it_promises_and_then_goes():
    advice = on_few_labels(specviz.analyze(ROWS, LABELS))
    assert "learnt from 240 labelled rows, and could use 320 (all_labels=True)" in advice
    then, now = map(
        float, re.search(r"about ([\d.]+) of the error, not ([\d.]+\d)", advice).groups()
    )
    followed = specviz.analyze(ROWS, LABELS, all_labels=True, test_share=0.4)
    assert (followed.n_test, followed.label_use.fitted) == (160, 240)
    assert (
        followed.holdout.bound - followed.test_error == pytest.approx(then, abs=0.01) and then < now
    )
    assert not on_few_labels(followed) and not on_few_labels(specviz.analyze(*blobs(2000)))


def test_a_comparison_and_groups_get_the_advice_too():
    sets = {"wide": (ROWS, LABELS), "narrow": (ROWS[:, :5], LABELS)}
    text = str(specviz.compare(sets, quick=True, groups=np.arange(400) // 2))
    assert "from 120 labelled groups, and could use 160" in " ".join(text.split())


def test_more_test_rows_are_not_advised_for_a_bound_that_would_stay_vacuous():
    sets = {"wide": (ROWS, LABELS[::-1]), "narrow": (ROWS[:, :5], LABELS[::-1])}
    for found in (specviz.analyze(*sets["wide"]), specviz.compare(sets, quick=True)):
        assert "all_labels" in str(found) and "test_share" not in str(found)


def test_a_share_that_cannot_be_used_is_told():
    own = {"test": (ROWS[:50], LABELS[:50]), "prior": ROWS[50:99]}
    found = specviz.analyze(ROWS[99:], LABELS[99:], test_share=0.3, all_labels=True, **own)
    assert all(
        words in " ".join(found.warnings) for words in ("share was not used", "no more to use")
    )
    assert not on_few_labels(found)
    with pytest.raises(specviz.InputError, match="leave no train rows"):
        specviz.Settings(test_share=0.5, prior_share=0.5)
