"""The reference values of docs/method.md. Those of the demo always run."""

import os
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import specviz
from benchmarks.budget import hit_rate, outcomes, told
from benchmarks.measure import hundred_classes_beside
from benchmarks.training import CONVERGED
from specviz.theory import probe
from specviz.theory.confidence import clopper_pearson
from specviz.theory.margins import predict
from specviz.theory.rows import Rows, unit_length
from specviz.theory.waterfilling import NUS, Choice
from tests.helpers import bounds_of, certified, fitted_certifier

FOLDER = Path(os.environ.get("SPECVIZ_REFERENCE_DATA", ""))
# A folder that is named but absent fails the tests; only naming none skips them.
on_cifar = pytest.mark.skipif(
    "SPECVIZ_REFERENCE_DATA" not in os.environ,
    reason="the CIFAR-10 reference values are NOT CHECKED, as SPECVIZ_REFERENCE_DATA is not set",
)


def test_the_demo():
    found = specviz.analyze("demo:dinov2-small")
    values = found.spectrum.d_eff, found.test_error, found.score, found.paper.bound
    assert values == pytest.approx((5.5934, 0.1275, 0.508, 1.9545), 2e-3)
    expected = {
        "randomized": 0.3353,
        "drawn": 0.3172,
        "deployed": 0.5392,
        "deployed_gap": 0.4446,
        "anchored": 0.1804,
        "holdout": 0.1444,
    }
    assert {key: bounds_of(found)[key] for key in expected} == pytest.approx(expected, abs=1e-3)


def analyze(folder=FOLDER, **settings):
    files = {role: folder / f"{role}.npz" for role in ("test", "prior")}
    return specviz.analyze(specviz.load(folder / "train.npz", **files), **settings)


@on_cifar
def test_the_default_analysis():
    found = analyze()
    spectrum, paper = found.spectrum, found.paper
    values = spectrum.d_eff, spectrum.d_eff_centered, spectrum.alpha
    assert values == pytest.approx((7.0326, 55.47, 0.893), 1e-3)
    values = found.train_error, found.test_error, found.mean_margin, found.score
    assert values == pytest.approx((0.2303, 0.2408, 1.1944, 0.2029), 1e-3)
    assert (paper.margin_loss, paper.phi, paper.bound) == pytest.approx((0.5170, 9636, 2.051), 1e-3)
    assert found.holdout.bound == pytest.approx(0.2512, 1e-3)
    assert found.randomized.bound <= 0.434
    assert found.drawn.bound <= 0.43
    assert found.clusters.bound <= 0.43
    assert found.deployed.bound <= 0.634
    assert found.to_dict()["diagnoses"] == []


@on_cifar
@pytest.mark.slow
@pytest.mark.parametrize(("train_rows", "most"), [(12_000, 0.60), (2000, 0.80)])
def test_the_cluster_bound_on_a_hundred_classes(train_rows, most):
    folder = hundred_classes_beside(FOLDER)
    prior, train, test = (np.load(folder / f"{role}.npz") for role in ("prior", "train", "test"))
    found = specviz.analyze(
        train["features"][:train_rows],
        train["labels"][:train_rows],
        test=(test["features"], test["labels"]),
        prior=prior["features"],
    )
    assert found.clusters.own_error < found.clusters.bound <= most < found.drawn.bound - 0.1
    assert found.best_from_train_rows.kind == "clusters" and not found.failed_checks


@on_cifar
@pytest.mark.slow
def test_a_probe_of_a_hundred_classes_stops_within_its_tolerance():
    folder = FOLDER.with_name(FOLDER.name.replace("cifar10", "cifar100"))
    train = np.load(folder / "train.npz")
    fitted = specviz.fit_probe(train["features"], train["labels"], C=10)
    assert fitted.objective == pytest.approx(0.8630882, rel=3e-6)  # scikit-learn's optimum


@on_cifar
def test_a_fixed_posterior_and_the_anchor_in_file_order():
    prior, train, test = (specviz.load(FOLDER / f"{n}.npz") for n in ("prior", "train", "test"))
    rows = [each.features.astype(np.float32) for each in (prior, train, test)]
    certifier, weights = fitted_certifier(rows[0], rows[1], train.labels, 10)
    plain = certified(certifier, weights, Choice(0.5, NUS[22], 0.35))
    values = plain.kl_mean, plain.kl_variance, plain.empirical_loss, plain.bound
    assert values == pytest.approx((464.73, 388.17, 0.26597, 0.43369), 1e-3)
    wide = certified(certifier, weights, Choice(0.5, NUS[22], 0.35, 1.5), 1 / stats.norm.cdf(1.5))
    assert (wide.empirical_loss, wide.bound) == pytest.approx((0.49100, 0.70757), 1e-3)

    anchor = probe.fit(certifier.train.head(11520), train.labels[:11520], 10, 0.316 / 0.8).weights
    margins = predict(certifier.train, anchor, train.labels).margins[11520:]
    tops = (predict(Rows.of(unit_length(rows[2])), w, test.labels).top for w in (anchor, weights))
    counts = (np.sum(margins <= 0), 2880), (np.sum(np.not_equal(*tops)), 4800)
    assert sum(clopper_pearson(*count, 0.025) for count in counts) == pytest.approx(0.301, abs=5e-4)


@pytest.mark.parametrize(("beta", "best"), [(0, 0.454), (0.5, 0.432), (1, 0.442)])
@on_cifar
def test_each_prior_shape(beta, best):
    assert analyze(beta=beta).randomized.bound == pytest.approx(best, abs=1e-3)


@on_cifar
@pytest.mark.slow
def test_training_on_the_bound():
    found = analyze(train_on_bound=True)
    assert found.randomized.bound <= 0.42
    assert found.drawn.bound <= 0.42
    assert found.deployed.bound <= 0.605
    assert found.deployed_gap.bound <= 0.55


@on_cifar
@pytest.mark.slow
def test_training_on_the_bound_with_a_hundred_classes():
    found = bounds_of(analyze(hundred_classes_beside(FOLDER), train_on_bound=True))
    assert {key: found[key] for key in CONVERGED} == pytest.approx(CONVERGED, abs=0.003)


@on_cifar
def test_every_check_passes():
    assert [check.passed for check in analyze().checks] == [True] * 5


@on_cifar
@pytest.mark.slow
def test_from_a_quarter_of_the_rows_the_true_need_is_mostly_in_the_range():
    found = outcomes(specviz.load(FOLDER), seed=0, start=3600)
    assert len(told(found)) >= 16 and hit_rate(found) > 0.5
