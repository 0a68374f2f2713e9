"""The checks of the assumptions: what they see, what they touch, and when they keep quiet."""

import numpy as np
import pytest

import specviz
from specviz.bounds import CERTIFICATES
from specviz.data import demo
from tests.helpers import blobs, patients

ROWS, LABELS = blobs(3000, separation=1)


def doubted(analysis):
    return {kind: each.in_doubt for kind, each in analysis.certificates.items() if each.in_doubt}


@pytest.mark.parametrize("address", demo.ENCODERS)
@pytest.mark.slow
def test_every_check_passes_on_the_demo(address):
    analysis = specviz.analyze(address)
    assert [check.passed for check in analysis.checks] == [True] * 4 and not doubted(analysis)


@pytest.mark.parametrize("width", [2, 3, 5, 12, 300])
@pytest.mark.parametrize("count", [30, 200, 5000])
@pytest.mark.slow
def test_independent_rows_of_any_shape_pass(count, width):
    rows, labels = blobs(count + 100, width, 2)
    analysis = specviz.analyze(rows[100:], labels[100:], test=(rows[:100], labels[:100]))
    assert not doubted(analysis)


def test_distinct_rows_of_width_two_are_no_repeats():
    rows = np.random.default_rng(0).standard_normal((200_000, 2), np.float32)
    assert specviz.analyze(rows).to_dict()["repeats"]["dropped"] == 0


@pytest.mark.parametrize(("copies", "is_doubted"), [(20, False), (40, True)])
@pytest.mark.slow
def test_from_one_percent_of_repeats_the_user_must_choose(copies, is_doubted):
    data = np.r_[ROWS, ROWS[:copies]], np.r_[LABELS, LABELS[:copies]]
    unasked = specviz.analyze(*data)
    assert doubted(unasked) == (dict.fromkeys(CERTIFICATES, ("duplicates",)) if is_doubted else {})
    assert all("distinct rows" in unasked.statement(kind) for kind in CERTIFICATES)
    dropped, kept = (specviz.analyze(*data, repeats=reading) for reading in ("drop", "keep"))
    assert not doubted(dropped) and not doubted(kept)
    assert (dropped.spectrum.rows, kept.spectrum.rows) == (3000, 3000 + copies)


def test_near_copies_touch_everything_until_their_groups_are_named():
    rows, labels, groups = patients(np.random.default_rng(0))
    assert all(
        "near-copies" in c.in_doubt for c in specviz.analyze(rows, labels).certificates.values()
    )
    assert not doubted(specviz.analyze(rows, labels, groups=groups))


def test_rescaled_copies_are_seen_as_near_copies():
    analysis = specviz.analyze(np.r_[ROWS, 3.7 * ROWS], np.r_[LABELS, LABELS])
    assert list(analysis.failed_checks) == ["near-copies"]


def test_test_rows_that_are_near_copies_of_train_rows():
    analysis = specviz.analyze(ROWS, LABELS, test=(ROWS[:60] + 1e-3, LABELS[:60]))
    assert "near-copies" in analysis.holdout.in_doubt


@pytest.mark.parametrize("has_labels", [True, False])
def test_a_test_file_from_elsewhere_touches_only_the_certificates_that_mix(has_labels):
    test = ROWS[2000:] + 0.3 * np.eye(24)[20], LABELS[2000:] if has_labels else None
    analysis = specviz.analyze(ROWS[:2000], LABELS[:2000], test=test)
    assert doubted(analysis) == dict.fromkeys(["deployed_gap", "anchored"], ("shifted-test",))
    assert "only for rows like the train rows" in analysis.statement("deployed")


def test_a_contradiction_touches_only_the_certificates_that_it_refutes():
    wrong = np.where(np.arange(1000) < 300, (LABELS[2000:] + 1) % 4, LABELS[2000:])
    analysis = specviz.analyze(ROWS[:2000], LABELS[:2000], test=(ROWS[2000:], wrong))
    assert list(analysis.failed_checks) == ["contradicted"]
    for certificate in analysis.certificates.values():
        if abs(certificate.bound - analysis.test_error) > 0.06:
            assert bool(certificate.in_doubt) == (certificate.bound < analysis.test_error)
    assert analysis.anchored.in_doubt and not analysis.holdout.in_doubt


def test_the_noisy_demo_as_a_test_file():
    analysis = specviz.analyze(specviz.load("demo:dinov2-small", test="demo:shift/noise"))
    assert analysis.anchored.in_doubt == ("shifted-test", "contradicted")
    document = analysis.to_dict()
    assert {"shifted-test", "contradicted"} <= {each["cause"] for each in document["diagnoses"]}
    assert document["certificates"]["anchored"]["statement"].startswith("IN DOUBT")
