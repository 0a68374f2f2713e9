"""Guarantees as frequencies, on distributions whose true error is known exactly."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import specviz
from specviz.bounds import CERTIFICATES, drawn
from specviz.data.split import split_rows
from specviz.theory.rows import unit_length
from specviz.theory.waterfilling import Family
from tests.helpers import bounds_of, certified, fitted_certifier, search_around

DELTA = 0.1
pytestmark = pytest.mark.slow


def allowed(draws):
    return stats.binom.ppf(0.999, draws, DELTA)


def failures(draws, experiment):
    count = Counter()
    for seed in range(draws):
        analysis, truths = experiment(np.random.default_rng(seed))
        assert analysis.certificates.keys() == CERTIFICATES.keys()
        count.update(k for k, bound in bounds_of(analysis).items() if bound < truths[k])
    return count


def on_two_gaussians(generator, **settings):
    centre = np.array([1.2, 0.6, 0, 0, 0])

    def draw(count):
        labels = generator.integers(2, size=count)
        return generator.standard_normal((count, 5)) + np.outer(2 * labels - 1, centre), labels

    analysis = specviz.analyze(*draw(600), delta=DELTA, **settings)
    normals = {k: analysis.classifier(k).weights @ (-1, 1) for k in analysis.certificates}
    choice = analysis.randomized.choice
    spread = np.sqrt(2 * analysis.family.posterior(choice.beta, choice.nu))
    noise = generator.standard_normal((4000, 5)) * spread @ analysis.prior_vectors.T
    normals["randomized"] = choice.scale * normals["randomized"] + noise
    truths = {
        kind: special.ndtr(-normal @ centre / np.linalg.norm(normal, axis=-1)).mean()
        for kind, normal in normals.items()
    }
    assert max(bounds_of(analysis).values()) < 0.75  # or holding would prove nothing
    return analysis, truths


def on_random_labels(generator, **settings):
    rows, labels = generator.standard_normal((166, 200)), generator.integers(10, size=166)
    labels[:10] = np.arange(10)
    analysis = specviz.analyze(rows, labels, delta=DELTA, C=100, **settings)
    assert analysis.train_error < 0.05  # it has learnt the noise by heart
    return analysis, dict.fromkeys(analysis.certificates, 0.9)


@pytest.mark.parametrize("experiment", [on_two_gaussians, on_random_labels])
def test_no_certificate_fails_more_often_than_delta(experiment):
    count = failures(100, experiment)
    assert max(count.values(), default=0) <= allowed(100)
    if experiment is on_two_gaussians:
        assert count["holdout"] > 0  # it is exact, so the count must be able to see it fail


@pytest.mark.parametrize("experiment", [on_two_gaussians, on_random_labels])
def test_nor_when_trained_on_the_bound(experiment):
    count = failures(20, lambda generator: experiment(generator, train_on_bound=True))
    assert max(count.values(), default=0) <= allowed(20)


@pytest.mark.parametrize("experiment", [on_two_gaussians, on_random_labels])
def test_nor_when_every_label_is_used(experiment):
    settings = {"all_labels": True, "test_share": 0.3}
    count = failures(40, lambda generator: experiment(generator, **settings))
    assert max(count.values(), default=0) <= allowed(40)


def test_the_count_catches_a_probe_that_also_learns_from_the_test_labels(monkeypatch):
    def with_test_rows(*arguments):
        found = split_rows(*arguments)
        fit = np.concatenate([found.test, found.fit])
        return replace(found, fit=fit, anchor_fit=found.anchor_fit + len(found.test))

    monkeypatch.setattr("specviz.analysis.layout.split_rows", with_test_rows)
    count = failures(10, lambda generator: on_random_labels(generator, all_labels=True))
    assert count["holdout"] > allowed(10)


def test_nor_with_a_cross_validated_C_and_learnt_transforms():
    def experiment(generator):
        rows, labels = generator.standard_normal((150, 60)) + 1, generator.integers(2, size=150)
        settings = {"cross_validate": True, "center": True, "ablate": ["top-r"], "top_r": 25}
        analysis = specviz.analyze(rows, labels, delta=DELTA, **settings)
        return analysis, dict.fromkeys(analysis.certificates, 0.5)

    assert max(failures(25, experiment).values(), default=0) <= allowed(25)


class AveragedKl(Family):
    """The paper's mistake: the classes' KL terms averaged, not summed."""

    def kl_mean_terms(self, *arguments):
        return super().kl_mean_terms(*arguments) / self.classes

    def kl_variance_terms(self, *arguments):
        return super().kl_variance_terms(*arguments) / self.classes


@pytest.mark.parametrize(("family", "caught"), [(Family, False), (AveragedKl, True)])
def test_the_count_catches_a_bound_with_the_kl_divided_by_k(family, caught):
    bounds = []
    for seed in range(20):
        generator = np.random.default_rng(seed)
        rows = unit_length(generator.standard_normal((133, 200)))
        labels = generator.integers(10, size=100)
        certifier, weights = fitted_certifier(rows[:33], rows[33:], labels, 10, delta=DELTA)
        certifier = type(certifier)(
            **vars(certifier) | {"family": family(certifier.family.values, 10)}
        )
        choice = search_around(certifier, weights).best_without_margin
        bounds.append(certified(certifier, weights, choice).bound)
    assert (np.sum(np.array(bounds) < 0.9) > allowed(20)) == caught


@pytest.mark.parametrize("broken", [False, True])
def test_the_count_catches_a_drawn_probe_whose_log_ratio_is_divided_by_k(broken, monkeypatch):
    # The posterior may be any, so the one that suits the mistake must do no harm without it.
    monkeypatch.setattr("specviz.analysis.pipeline.Family", AveragedKl)
    if broken:
        exact = drawn.log_ratios
        monkeypatch.setattr(drawn, "log_ratios", lambda *arguments: exact(*arguments) / 10)
    assert (failures(20, on_random_labels)["drawn"] > allowed(20)) == broken
