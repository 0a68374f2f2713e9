"""Remedies and the label budget, tested by doing what they say."""

import numpy as np
import pytest

import specviz
from benchmarks.budget import needs_in_range
from specviz.cli import main
from specviz.theory.extrapolation import first_below
from tests.helpers import blobs, patients, rare_positives, run_json

ROWS, LABELS = blobs()


@pytest.mark.slow
def test_the_flags_of_each_remedy_give_what_it_promised(tmp_path, capsys):
    np.savez(tmp_path / "rows.npz", features=ROWS + 3, labels=LABELS)
    now = run_json(capsys, "analyze", tmp_path / "rows.npz", "--remedies")
    helping = now["remedies"]["deployed"]
    assert [each["bound"] for each in helping] == sorted(each["bound"] for each in helping)
    covered = {each["title"]: each["covered"] for each in helping}
    assert covered["Train on the bound"] and not covered["Centre, with an intercept"]
    for remedy in helping:
        then = run_json(capsys, "analyze", tmp_path / "rows.npz", *remedy["flags"].split())
        assert then["certificates"]["deployed"]["bound"] == remedy["bound"]
        assert remedy["bound"] < now["certificates"]["deployed"]["bound"]


@pytest.mark.slow
def test_no_remedy_harms_the_probe_on_a_rare_class():
    remedies = specviz.remedies(*rare_positives(2000))
    assert all(
        r.errors[kind] < 0.09 for kind in remedies.now.quotes for r in remedies.helping(kind)
    )


@pytest.mark.slow
def test_it_says_when_nothing_helps():
    labels = np.random.default_rng(0).permutation(LABELS)
    remedies = specviz.remedies(ROWS[:600], labels[:600])
    assert remedies.verdict("deployed").startswith("Nothing helps")
    assert remedies.to_dict()["deployed"] == []


@pytest.mark.slow
def test_the_budget_counts_every_labelled_row():
    own_test = specviz.label_budget(ROWS[:1000], LABELS[:1000], test=(ROWS[1000:], LABELS[1000:]))
    assert own_test.counts[-1] == 1500 and own_test.counts[0] > 500
    rows, labels, groups = patients(np.random.default_rng(0), count=100)
    assert specviz.label_budget(rows, labels, groups=groups).counts[-1] == 800
    half = np.where(np.arange(1500) < 750, LABELS, -1)
    assert specviz.label_budget(ROWS, half).counts[-1] == 750


@pytest.mark.slow
def test_labelling_what_the_budget_asks_reaches_the_target():
    rows, labels = blobs(20_000)
    budget = specviz.label_budget(rows[:2000], labels[:2000])
    target = budget.bounds["randomized"][-1] - 0.07
    need = budget.need("randomized", target)
    assert f"about {need.more:,.0f} more than you have" in need.text
    low, high = (
        specviz.analyze(rows[: 2000 + int(more)], labels[: 2000 + int(more)]).randomized.bound
        for more in (need.low, need.high)
    )
    assert high < target < low
    assert budget.need("randomized", 0.9).more == 0
    assert "out of reach" in budget.need("randomized", 0.005).text


@pytest.mark.slow
def test_from_a_quarter_of_the_demo_the_true_need_is_mostly_in_the_range():
    hits = needs_in_range(specviz.load("demo:dinov2-small"), seed=0)
    told = [hit for own in hits.values() for hit in own if hit is not None]
    assert len(told) >= 16 and np.mean(told) >= 0.7


def test_the_budget_says_when_it_cannot_tell(capsys):
    assert main(["analyze", "synthetic:n=20,d=4,k=2", "--budget", "0.05"]) == 0
    assert capsys.readouterr().out.count("too few points to tell") == 6
    doubted = specviz.label_budget(*patients(np.random.default_rng(0))[:2])
    assert doubted.need("holdout", 0.9).more is None


def test_a_crossing_is_interpolated_in_the_logarithm():
    assert first_below(np.array([10, 1000]), np.array([0.8, 0.4]), 0.6) == pytest.approx(100)
