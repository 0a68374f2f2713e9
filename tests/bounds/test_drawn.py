import re

import numpy as np
import pytest
from scipy import linalg, special, stats

import specviz
from specviz.analysis import breakdown
from specviz.bounds import drawn
from specviz.bounds.base import LESS_NOISE, WEIGHTS
from specviz.cli import main
from specviz.display import html
from specviz.display.frames import to_csv
from specviz.figures import bound_bars
from specviz.figures.report import report
from specviz.studies import comparison_description
from specviz.studies.ablations import Ablations, before_and_after
from specviz.studies.budget import label_budget
from specviz.studies.workbench import Workbench
from specviz.theory.rows import unit_length
from tests.helpers import blobs

ROWS, LABELS = blobs(600, 6, 3, separation=1)


@pytest.mark.parametrize(
    "settings", [{}, {"beta": 1}, {"ablate": ["no-water-filling"]}, {"train_on_bound": True}]
)
@pytest.mark.slow
def test_the_log_ratio_is_that_of_dense_gaussian_densities(settings):
    analysis = specviz.analyze(ROWS, LABELS, **settings)
    found, family, vectors = analysis.drawn, analysis.family, analysis.prior_vectors.astype(float)
    choice, contrasts = found.choice, linalg.null_space(np.ones((1, 3)))

    def flat(weights):
        return (weights @ contrasts).T.ravel()

    def density(mean, variances):
        covariance = np.kron(np.eye(2), vectors * variances @ vectors.T)
        return stats.multivariate_normal(mean, covariance).logpdf(flat(found.own_probe.weights))

    mean = flat(choice.scale * analysis.classifier("randomized").weights)
    posterior = density(mean, family.posterior(choice.beta, choice.nu))
    assert found.log_ratio == pytest.approx(
        posterior - density(0 * mean, family.prior(choice.beta)), 1e-5
    )
    assert np.abs(found.own_probe.weights.sum(axis=1)).max() < 1e-9


@pytest.mark.parametrize("delta", [0.05, 0.001])
def test_the_bound_is_its_formula_on_exactly_counted_errors(delta):
    analysis = specviz.analyze(ROWS, LABELS, delta=delta, beta=0.5)  # all five priors are paid for
    entry, rows = analysis.to_dict()["certificates"]["drawn"], analysis.train_rows
    predicted = (unit_length(ROWS[rows]) @ analysis.drawn.own_probe.weights).argmax(axis=1)
    error, bound = np.mean(predicted != LABELS[rows]), entry["bound"]
    assert (entry["train_error"], entry["draws"]) == (error, 64) and bound > error
    kl = special.rel_entr(error, bound) + special.rel_entr(1 - error, 1 - bound)
    assert 360 * kl == pytest.approx(entry["log_ratio"] + np.log(2 * 360**0.5 * 5 * 64 / delta))


def test_the_terms_lead_from_the_fitted_probe_through_the_kl(analysis):
    found, error = analysis.drawn, analysis.drawn.own_probe.train.error
    levels = {term.name: term.level for term, _ in breakdown.steps(analysis, "drawn")}
    assert (levels["train error"], levels["noise"]) == (analysis.train_error, error)
    kl_mean, kl_variance = analysis.randomized.kl_mean, analysis.randomized.kl_variance
    nats = {
        WEIGHTS: kl_mean,
        LESS_NOISE: kl_mean + kl_variance,
        "luck of the draw": found.log_ratio,
    }
    for name, expected in nats.items():
        kl = special.rel_entr(error, levels[name]) + special.rel_entr(1 - error, 1 - levels[name])
        assert 900 * kl == pytest.approx(expected)


def test_the_noise_is_standard_on_the_contrasts_and_apart_from_the_seeds_other_uses():
    mean = np.random.default_rng(1).standard_normal((2, 3))
    noise = drawn.standard_noise(0, 40_000, mean, np.array([2, 0, 1]))
    expected = np.kron(np.eye(2), np.eye(3) - 1 / 3)
    np.testing.assert_allclose(np.cov(noise.reshape(-1, 6).T), expected, atol=0.02)
    users_rows = np.random.default_rng(0).standard_normal(noise.shape).reshape(-1, 6)
    assert np.abs(users_rows.T @ noise.reshape(-1, 6) / 40_000).max() < 0.02


def test_the_best_of_the_draws_is_kept(monkeypatch):
    def bounds():
        return [specviz.analyze(ROWS, LABELS, seed=seed).drawn.bound for seed in range(5)]

    best = bounds()
    monkeypatch.setattr(drawn, "draw_count", lambda *shape: 1)
    assert np.mean(best) < np.mean(bounds()) - 0.005  # although 64 draws cost 4 nats more


def test_large_problems_get_fewer_draws():
    assert drawn.draw_count(14_400, 384, 10) == 64
    assert drawn.draw_count(768_701, 768, 1000) == 4


@pytest.mark.slow
def test_it_is_always_shown_with_its_own_probes_error(capsys):
    features = specviz.load("synthetic:n=500,d=16,k=3,separation=0.5")
    comparison = specviz.compare([features], labels=0)
    analysis = comparison.encoders[0].analysis
    error = analysis.drawn.own_probe.test_error
    assert error != analysis.test_error
    budget = label_budget(Workbench(features), analysis.settings)
    for table in (
        comparison_description.bounds(comparison),
        comparison.table_to_publish(),
        Ablations({"full": analysis}).every_bound(),
        before_and_after(analysis, analysis),
        budget.needs(0.5),
    ):
        assert f"(errs on {error:.3f})" in html.table(table)
        assert b"its own held-out error" in to_csv(table)
    assert f"its error {error:.3f}" in bound_bars.bounds(analysis).to_json()
    assert f"error is {error:.3f}" in report(analysis, [features], analysis.settings)
    assert comparison.to_dict()["models"][0]["certificate_test_errors"]["drawn"] == error
    main(["analyze", "synthetic:n=500,d=16,k=3,separation=0.5"])
    assert re.search(f"drawn-probe bound .* {error:.3f} ", capsys.readouterr().out)
