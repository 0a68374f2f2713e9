"""Each cause is found where it is planted, and its advice is followed to see that it helps."""

import numpy as np
import pytest

import specviz
from specviz.analysis.diagnosis import DIAGNOSES, fair_quote, why_vacuous
from specviz.quote import rounded_up
from tests.helpers import blobs, rare_positives

ROWS, LABELS = blobs()


def diagnoses(*data, **settings):
    return {found.cause: found for found in specviz.analyze(*data, **settings).diagnoses}


def signal_in_the_tail():
    rows = np.random.default_rng(0).standard_normal((1500, 24))
    rows[:, 20:] = 0.02 * rows[:, 20:] + 0.1 * np.eye(4)[LABELS]
    return rows


def imbalanced():
    rows, labels = blobs(6000, separation=2)
    kept = (labels < 3) | (np.arange(6000) < 300)
    return rows[kept], labels[kept]


def redrawn(share):
    rows, labels = blobs(3000, separation=2)
    generator = np.random.default_rng(0)
    noisy = np.where(generator.random(3000) < share, generator.integers(4, size=3000), labels)
    return rows, noisy, labels


PLANTED = {
    "few-labels": lambda: diagnoses(ROWS, np.where(np.arange(1500) < 100, LABELS, -1)),
    "few-prior-rows": lambda: diagnoses(ROWS[10:], LABELS[10:], prior=ROWS[:10]),
    "weak-features": lambda: diagnoses(ROWS, np.random.default_rng(0).permutation(LABELS)),
    "under-fitted": lambda: diagnoses(signal_in_the_tail(), LABELS, C=0.01),
    "noisy-labels": lambda: diagnoses(*redrawn(0.3)[:2]),
    "tail-weights": lambda: diagnoses(signal_in_the_tail(), LABELS, C=100),
    "dominant-mean": lambda: diagnoses(ROWS + 1, LABELS, C=10),
    "class-imbalance": lambda: diagnoses(*imbalanced(), C=10),
    "not-converged": lambda: diagnoses(*blobs(separation=9), ablate=["no-l2"]),
}


@pytest.mark.parametrize("cause", DIAGNOSES)
@pytest.mark.slow
def test_a_planted_fault_is_found_and_no_other(cause):
    assert list(PLANTED[cause]()) == [cause]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [(1500, 24, 4), (3000, 128, 10), (800, 16, 2)])
@pytest.mark.slow
def test_healthy_data_is_quiet(shape, seed):
    found = specviz.analyze(*blobs(*shape, separation=1, seed=seed), C=3)
    assert found.diagnoses == found.warnings == ()


@pytest.mark.slow
def test_on_the_demo_mae_is_under_fitted_and_tuning_mends_it():
    assert not diagnoses("demo:dinov2-small")
    plain, tuned = (specviz.analyze("demo:mae-base", tune=tune) for tune in (False, True))
    assert [each.cause for each in plain.diagnoses] == ["under-fitted", "dominant-mean"]
    assert tuned.test_error < 0.6 * plain.test_error
    assert not {"under-fitted", "dominant-mean"} & {each.cause for each in tuned.diagnoses}


def test_features_are_not_called_weak_for_being_under_fitted_few_or_imbalanced():
    few = blobs(60, 100, 4, separation=0.3)
    for data in ((ROWS + 30, LABELS), few, rare_positives()):
        assert "weak-features" not in diagnoses(*data)


def test_the_rows_that_noisy_labels_names_are_mislabelled():
    rows, noisy, true = redrawn(0.5)
    worst = diagnoses(rows, noisy)["noisy-labels"].evidence["worst_rows"]
    assert len(worst) == 10 and all(noisy[worst] != true[worst])


def test_the_advice_on_a_rare_class_finds_it():
    advice = diagnoses(*rare_positives())["class-imbalance"].advice
    assert "(tune=True) and balance it (balanced=True)" in advice and "entre" not in advice
    followed = specviz.analyze(*rare_positives(), tune=True, balanced=True)
    assert followed.to_dict()["sensitivity"]["value"] > 0.7


VACUOUS = {
    "half the labels redrawn": lambda: blobs(900, k=2, separation=0.2, label_noise=0.5),
    "tiny": lambda: blobs(14, 2, 2),
    "a rare class": rare_positives,
    "a fair probe on few rows": lambda: blobs(400, 64, 2, separation=0.12),
}


@pytest.mark.parametrize("case", VACUOUS)
def test_a_vacuous_bound_always_gets_a_cause_and_a_next_step(case):
    analysis = specviz.analyze(*VACUOUS[case]())
    kind = analysis.best_from_train_rows.kind
    quote = fair_quote(analysis, kind)
    assert quote.is_vacuous
    told = {"vacuous", "few-labels", "weak-features", "noisy-labels", "under-fitted"}
    assert told & {each.cause for each in analysis.diagnoses if each.advice}
    assert rounded_up(quote.bound) in why_vacuous(analysis, kind).message


def test_a_vacuous_margin_bound_is_no_fault_while_a_better_one_says_something():
    analysis = specviz.analyze(*blobs(400, 64, 2, separation=0.3))
    assert analysis.deployed.quote.is_vacuous and not analysis.drawn.quote.is_vacuous
    assert "vacuous" not in [each.cause for each in analysis.diagnoses]
    best = analysis.certificates[analysis.best_from_train_rows.kind]
    assert best.title in why_vacuous(analysis, "deployed").advice


@pytest.mark.parametrize("shape", [(400, 64, 2, 0.15), (1500, 24, 4, 0.2)])
def test_a_huge_shared_mean_is_blamed_before_the_labels_and_tuning_mends_it(shape):
    rows, labels = blobs(*shape)
    rows[:, :2] += 300
    plain = specviz.analyze(rows, labels)
    causes = [each.cause for each in plain.diagnoses]
    assert causes[0] == "under-fitted" and not {"noisy-labels", "weak-features"} & set(causes)
    assert "tune=True" in plain.diagnoses[0].advice
    assert specviz.analyze(rows, labels, tune=True).test_error < plain.test_error - 0.1


@pytest.mark.parametrize("shares", [(0.7, 0.2, 0.1), (0.8, 0.1, 0.05, 0.05)])
def test_clean_unequal_classes_are_not_called_noisy(shares):
    generator = np.random.default_rng(0)
    labels = generator.choice(len(shares), 1500, p=shares)
    rows = generator.standard_normal((1500, 24)) + 1 + 1.4 * np.eye(24)[labels]
    assert "noisy-labels" not in diagnoses(rows, labels, C=10)
