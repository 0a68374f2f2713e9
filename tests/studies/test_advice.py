"""Remedies and the label budget, tested by doing what they say."""

import numpy as np
import pytest

import specviz
from benchmarks.budget import MANY_CLASSES, hit_rate, outcomes, told, typical_width
from specviz import figures
from specviz.cli import main
from specviz.quote import rounded_up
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
@pytest.mark.parametrize(
    ("address", "start"),
    [("demo:dinov2-small", 120), ("demo:dinov2-small", 1500), (MANY_CLASSES, 1500)],
)
def test_the_true_need_is_mostly_in_the_range(address, start):
    found = outcomes(specviz.load(address), seed=0, start=start)
    assert len(told(found)) >= 16 and hit_rate(found) >= 0.75
    assert typical_width(found, start) < (4 if start > 120 else 20)
    assert not any("and out of reach" in need.text for need, _ in found)


@pytest.mark.slow
@pytest.mark.parametrize(("classes", "seed"), [(2, 0), (4, 1), (10, 2)])
def test_on_pure_noise_the_budget_promises_nothing(classes, seed):
    labels = np.random.default_rng(seed).integers(classes, size=600)
    budget = specviz.label_budget(ROWS[:600], labels)
    assert all(budget.need(kind, budget.vacuous_at).more is None for kind in budget.quotes)
    assert "may not help" in budget.answer()
    assert not any("guess" in trace.name for trace in figures.label_budget(budget).data)


@pytest.fixture(scope="module")
def few():
    return ROWS[:100], LABELS[:100]


def test_the_budgets_answer_pays_for_its_pick(few):
    analysis, budget = specviz.analyze(*few), specviz.label_budget(*few)
    best = analysis.best_from_train_rows
    assert best.bound > analysis.certificates[best.kind].bound + 0.001
    assert f"is {rounded_up(best.bound)} " in budget.answer()


def test_a_dead_end_of_the_budget_points_to_a_certificate_that_gets_there(few):
    budget = specviz.label_budget(*few)
    assert budget.need("deployed_gap", 0.5).more is None
    assert "the held-out bound is there already" in budget.verdict("deployed_gap", 0.5)
    assert specviz.analyze(*few).holdout.bound < 0.5


def test_the_figure_marks_where_the_bound_stops_being_vacuous(few):
    budget = specviz.label_budget(*few)
    measured = figures.label_budget(budget, "holdout").data[-1]
    assert budget.bounds["holdout"][budget.counts >= measured.x[0]].max() < budget.vacuous_at
    guessed = figures.label_budget(budget, "deployed").data[-1]
    assert guessed.x[0] > 100 and guessed.text[0].startswith("may stop being vacuous")
    then = specviz.analyze(ROWS[: 2 * int(guessed.x[0])], LABELS[: 2 * int(guessed.x[0])])
    assert not then.deployed.quote.is_vacuous


def test_small_subsets_are_scored_on_the_rows_that_they_left_out():
    budget = specviz.label_budget(ROWS[:600], LABELS[:600])
    measured = budget.measured["holdout"]
    assert measured.error_rows[0] == 10 and measured.closer_rows.min() == 120
    assert np.diff(budget.test_errors).max() < 0.05


@pytest.mark.slow
def test_a_dead_end_of_the_remedies_points_to_a_certificate_that_they_help(few):
    remedies = specviz.remedies(*few)
    assert "not yet proved" in remedies.verdict("drawn")
    verdict = remedies.verdict("deployed_gap")
    assert "Some changes do help" in verdict and "the held-out bound" in verdict
    assert not remedies.now.quotes["holdout"].caveat


@pytest.mark.slow
def test_in_doubt_both_say_what_the_doubt_is_and_groups_settle_it():
    rows, labels, groups = patients(np.random.default_rng(0), count=60)
    for found in specviz.remedies(rows, labels), specviz.label_budget(rows, labels):
        assert "near-copies" in found.answer() and "groups=" in found.answer()
    assert "doubt" not in specviz.label_budget(rows, labels, groups=groups).answer()


def test_the_budget_says_when_it_cannot_tell(capsys):
    assert main(["analyze", "synthetic:n=20,d=4,k=2", "--budget", "0.05"]) == 0
    assert capsys.readouterr().out.count("too few points to tell") >= 6
    doubted = specviz.label_budget(*patients(np.random.default_rng(0))[:2])
    assert doubted.need("holdout", 0.9).more is None


def test_a_crossing_is_interpolated_in_the_logarithm():
    assert first_below(np.array([10, 1000]), np.array([0.8, 0.4]), 0.6) == pytest.approx(100)
