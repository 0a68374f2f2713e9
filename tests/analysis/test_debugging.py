import io
import json

import numpy as np
import pytest

import specviz
from specviz.analysis import breakdown
from specviz.analysis.diagnosis import DIAGNOSES
from specviz.analysis.export import certified_weights
from specviz.analysis.landscape import landscape_of
from specviz.bounds.base import rounded_up
from specviz.data.load import from_arrays
from specviz.studies import lesson
from specviz.studies.budget import label_budget
from specviz.studies.remedies import ranked, remedies
from specviz.studies.workbench import Workbench
from specviz.theory.extrapolation import first_below, fit_learning_curve
from specviz.theory.rows import unit_length
from tests.helpers import blobs

ROWS, LABELS = blobs()


def causes(*data, **settings):
    return [found.cause for found in specviz.analyze(*data, **settings).diagnoses]


def signal_in_the_tail():
    rows = np.random.default_rng(0).standard_normal((1500, 24))
    rows[:, 20:] = 0.02 * rows[:, 20:] + 0.1 * np.eye(4)[LABELS]
    return causes(rows, LABELS, C=100)


def imbalanced():
    rows, labels = blobs(6000, separation=2)
    kept = (labels < 3) | (np.arange(6000) < 300)
    return causes(rows[kept], labels[kept])


PLANTED = {
    "few-labels": lambda: causes(ROWS, np.where(np.arange(1500) < 100, LABELS, -1)),
    "few-prior-rows": lambda: causes(ROWS[10:], LABELS[10:], prior=ROWS[:10]),
    "weak-features": lambda: causes(ROWS, np.random.default_rng(0).permutation(LABELS)),
    "tail-weights": signal_in_the_tail,
    "dominant-mean": lambda: causes(ROWS + 1, LABELS),
    "duplicates": lambda: causes(np.r_[ROWS, ROWS[:40]], np.r_[LABELS, LABELS[:40]]),
    "class-imbalance": imbalanced,
    "not-converged": lambda: causes(*blobs(separation=9), ablate=["no-l2"]),
}


@pytest.mark.parametrize("cause", DIAGNOSES)
def test_a_planted_fault_is_found_and_no_other(cause):
    assert PLANTED[cause]() == [cause]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [(1500, 24, 4), (3000, 128, 10), (800, 16, 2)])
def test_healthy_data_is_quiet(shape, seed):
    assert causes(*blobs(*shape, seed=seed)) == []


def test_the_demo_is_healthy_and_mae_has_its_mean():
    assert causes("demo:dinov2-small") == []
    assert "dominant-mean" in causes("demo:mae-base")
    assert "dominant-mean" not in causes("demo:mae-base", center=True)


def test_the_classes_parts_add_up_to_phi(analysis):
    np.testing.assert_allclose(breakdown.phi_by_class(analysis).sum(0), analysis.paper.phi_terms)


def test_the_worst_rows_are_the_mislabelled_ones():
    rows, labels = blobs(separation=6)
    flipped = specviz.analyze(rows, labels).train_rows[[5, 50, 500]]
    labels[flipped] = (labels[flipped] + 1) % 4
    worst = breakdown.worst_rows(specviz.analyze(rows, labels), "deployed", 3)
    assert {each.row for each in worst} == set(flipped)
    assert all(int(each.label) == (int(each.predicted) + 1) % 4 for each in worst)


def test_the_landscape_has_the_certificate_as_its_inner_minimum(analysis):
    land = landscape_of(analysis, analysis.randomized.choice.beta)
    assert land.bound.shape == (50, 50)
    assert all(0 < position < 49 for position in land.minimum)
    assert land.bound.min() == pytest.approx(analysis.randomized.bound, abs=2e-3)
    allowed = (land.budget_scales * analysis.mean_margin) ** 2 / (8 * np.log(2 * 4 * 900))
    np.testing.assert_allclose(land.posterior_noise.sum(axis=1), allowed)


@pytest.mark.slow
def test_remedies_are_ranked_by_what_applying_them_gives():
    found = ranked(
        remedies(Workbench(from_arrays(ROWS + 3, LABELS)), specviz.Settings()), "deployed"
    )
    by_title = {remedy.title: remedy for remedy in found}
    assert [remedy.bounds["deployed"] for remedy in found] == sorted(
        r.bounds["deployed"] for r in found
    )
    assert {remedy.title for remedy in found[:2]} == {"Centre the features", "Train on the bound"}
    assert not by_title["Centre the features"].is_covered("deployed")
    assert by_title["Train on the bound"].is_covered("deployed")
    assert not by_title["Train on the bound"].is_covered("deployed_gap")
    for remedy in (found[0], found[-1]):
        again = specviz.analyze(ROWS + 3, LABELS, **vars(remedy.settings))
        assert again.deployed.bound == pytest.approx(remedy.bounds["deployed"])


def test_the_label_budget_foresees_what_more_labels_give():
    bench = Workbench(from_arrays(*blobs(20_000)))
    budget = label_budget(bench, specviz.Settings(max_train=2000))
    assert budget.counts[-1] == 2000
    assert np.all(np.diff(budget.bounds["randomized"][2:]) < 0)
    assert not budget.need("randomized", budget.vacuous_at).extrapolated
    need = budget.need("randomized", bench.analysis(specviz.Settings()).randomized.bound)
    assert need.extrapolated
    assert 6000 < need.labels < 24_000  # it took 12,000
    assert budget.need("randomized", 0.01).labels is None


def test_learning_curves():
    counts = np.geomspace(100, 1e4, 5)
    bounds = 0.2 + 5 / np.sqrt(counts)
    assert fit_learning_curve(counts, bounds, 0.2).labels_for(0.21) == pytest.approx(250_000)
    assert fit_learning_curve(counts, bounds[::-1], 0) is None
    assert first_below(np.array([10, 1000]), np.array([0.8, 0.4]), 0.6) == pytest.approx(100)


def test_saved_weights_give_the_reported_errors():
    settings = {"center": True, "ablate": ["top-r"], "top_r": 10, "train_on_bound": True}
    analysis = specviz.analyze(
        ROWS[:1000], LABELS[:1000], test=(ROWS[1000:], LABELS[1000:]), **settings
    )
    saved = np.load(io.BytesIO(certified_weights(analysis)))
    rows = unit_length(unit_length(unit_length(ROWS[1000:]) - saved["mean"]) @ saved["projection"])
    for kind, entry in analysis.to_dict()["certificates"].items():
        predicted = saved["classes"][(rows @ saved[f"weights_{kind}"]).argmax(axis=1)]
        assert np.mean(predicted != LABELS[1000:].astype(str)) == pytest.approx(entry["test_error"])
    noise = np.random.default_rng(0).standard_normal((300, 10, 4)) * saved["posterior_std"][:, None]
    drawn = saved["scale"] * saved["weights_randomized"] + saved["basis"] @ noise
    error = np.mean((rows @ drawn).argmax(axis=2) != LABELS[1000:])
    assert analysis.randomized.empirical_loss - 0.05 < error < analysis.randomized.bound
    assert json.loads(str(saved["about"]))["settings"]["top_r"] == 10


def test_a_bound_is_never_shown_lower_than_it_is():
    assert [rounded_up(value) for value in (0.4311, 0.431, 1.0)] == ["0.432", "0.431", "1.000"]


def test_the_lessons_failures_are_counted_against_the_truth():
    draws = [lesson.draw(seed, 0.5) for seed in range(40)]
    assert 10 <= lesson.failures(draws, "holdout") <= 28
    assert lesson.failures(draws, "deployed") == 0


def test_the_lessons_cloud_trades_error_for_kl():
    still, moved = lesson.plane(0, 0), lesson.plane(2, 30)
    assert (still.kl, still.error) == pytest.approx((0, 0.5))
    assert moved.kl > 1 and moved.error < 0.1
