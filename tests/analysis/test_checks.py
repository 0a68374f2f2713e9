"""The checks of the assumptions: what they see, what they touch, and when they keep quiet."""

import re

import numpy as np
import pandas as pd
import pytest

import specviz
from specviz.analysis import statements
from specviz.bounds import CERTIFICATES
from specviz.cli import main
from specviz.data import demo
from tests.helpers import blobs, patients, run_json

ROWS, LABELS = blobs(3000, separation=1)


def doubted(analysis):
    return {kind: each.in_doubt for kind, each in analysis.certificates.items() if each.in_doubt}


@pytest.mark.parametrize("address", demo.ENCODERS)
@pytest.mark.slow
def test_every_check_passes_on_the_demo(address):
    analysis = specviz.analyze(address)
    assert [check.passed for check in analysis.checks] == [True] * 5 and not doubted(analysis)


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


@pytest.mark.parametrize(("copies", "is_doubted"), [(5, False), (40, True)])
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


def test_repeats_in_a_rare_class_put_its_bound_in_doubt_and_no_other():
    rows, labels = blobs(9000, 12, 2, separation=0.5)
    labels[:80], rows[:40] = 2, rows[0]
    rows[40:80] += 30 * np.eye(12)[5]
    analysis = specviz.analyze(rows, labels, C=100)
    document = analysis.to_dict()
    assert [each["in_doubt"] for each in document["per_class"]] == [[], [], ["duplicates"]]
    assert not doubted(analysis) and document["balanced"]["in_doubt"] == ["duplicates"]
    assert analysis.warnings[0].startswith("Some bounds by class are in doubt")
    assert "The class 2 lost 48.8% of its rows" in analysis.warnings[0]
    assert "except for the 1 in doubt" in statements.by_class(analysis)
    assert not specviz.analyze(rows, labels, C=100, repeats="drop").per_class.in_doubt


def test_copies_in_the_prior_are_named_and_fresh_prior_rows_lift_the_doubt():
    labelled = ROWS[:600], LABELS[:600]
    copied = specviz.analyze(*labelled, prior=ROWS.astype(np.float16))
    assert "among the prior rows" in copied.failed_checks["near-copies"].message
    assert not doubted(specviz.analyze(*labelled, prior=ROWS[600:].astype(np.float16)))


def test_near_copies_across_named_groups_do_not_advise_naming_groups():
    rows, labels, _ = patients(np.random.default_rng(0))
    analysis = specviz.analyze(rows, labels, groups=np.arange(len(rows)) // 2)
    assert "different groups" in analysis.failed_checks["near-copies"].advice


def test_an_unused_column_of_patients_reaches_every_output(tmp_path, capsys):
    frame = pd.DataFrame(ROWS[:800]).add_prefix("f")
    frame = frame.assign(label=LABELS[:800], patient=[f"p{row // 4}" for row in range(800)])
    frame.to_csv(path := tmp_path / "scans.csv", index=False)
    document = run_json(capsys, "analyze", path, "--report", tmp_path / "r.html")
    assert {tuple(c["in_doubt"]) for c in document["certificates"].values()} == {("ungrouped",)}
    assert main(["analyze", str(path)]) == 0
    told = capsys.readouterr().out, (tmp_path / "r.html").read_text(), document["warnings"][0]
    for text in (*told, specviz.analyze(frame, "label").warnings[0]):
        assert "“patient” has 200 values" in " ".join(text.split())
    for answer in ("patient", "none"):
        followed = run_json(capsys, "analyze", path, "--groups", answer)
        assert not any(each["in_doubt"] for each in followed["certificates"].values())


def test_a_cached_result_does_not_hide_a_column_that_was_added(tmp_path, capsys):
    frame = pd.DataFrame(ROWS[:400]).add_prefix("f").assign(label=LABELS[:400])
    for table, doubts in ((frame, []), (frame.assign(patient=frame.index // 4), ["ungrouped"])):
        table.to_csv(tmp_path / "x.csv", index=False)
        document = run_json(capsys, "analyze", tmp_path / "x.csv")
        assert document["certificates"]["holdout"]["in_doubt"] == doubts


def test_what_the_reader_assumed_reaches_the_result_as_a_value(tmp_path, capsys):
    np.savez(tmp_path / "x.npz", features=ROWS[:600], labels=LABELS[:600] % 3 - 1)
    document = run_json(capsys, "analyze", tmp_path / "x.npz")
    (caveat,) = document["caveats"]
    assert "−1" in caveat["message"] and caveat["message"] in document["warnings"]
    comparison = specviz.compare([tmp_path / "x.npz"] * 2, quick=True)
    assert caveat["message"] in " ".join(comparison.to_dict()["warnings"])
    assert "(minus_one='class')" in " ".join(comparison.faults)


def test_with_groups_every_figure_says_that_each_group_counts_once():
    rows, labels = blobs(1200, 12, 2, separation=2)
    groups = np.arange(1200) // 3
    analysis = specviz.analyze(rows, labels, groups=groups)
    sets = {"wide": (rows, labels), "narrow": (rows[:, :2], labels)}
    answer = specviz.compare(sets, groups=groups, quick=True).answer()
    texts = analysis.answer(), statements.by_class(analysis), answer
    for text in (*texts, analysis.headline(), *map(analysis.statement, analysis.certificates)):
        assert "ach group counts once" in text
        assert not re.search("(new|test|held-out) rows", text)
    assert "80 test groups" in answer
