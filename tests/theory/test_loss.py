import numpy as np
import pytest
from scipy import special

from specviz.bounds.deployed_gap import top_two
from specviz.theory.backend import NUMPY
from specviz.theory.loss import OVERSHOOT, SmoothedLoss, sharpness_of
from specviz.theory.race import Race, RaceTables
from specviz.theory.rows import unit_length
from specviz.theory.waterfilling import NUS, THETAS, Choice
from tests.helpers import blobs, certified, fitted_certifier


def losses(scores, labels, theta=0.0, sharpness=1.0):
    loss = SmoothedLoss(scores.shape[1])
    leads = loss.leads(scores.astype(np.float32), labels)
    return loss(leads, np.full(len(scores), sharpness, np.float32), theta)


def exact(scores, theta):
    """For rows of class 0, by a fine rule in float64."""
    nodes, spacing = np.linspace(-8, 8, 321, retstep=True)
    leads = scores[:, :1] - scores[:, 1:] - theta * np.sqrt(2)
    wins = [np.exp(special.log_ndtr(nodes[:, None] + row).sum(axis=1)) for row in leads]
    return 1 - np.array(wins) @ np.exp(-(nodes**2) / 2) * spacing / np.sqrt(2 * np.pi)


@pytest.mark.parametrize("k", [2, 10, 300, 1000, pytest.param(25_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("spread", [0, 1, 5])
@pytest.mark.slow
def test_the_loss_is_never_too_low_and_hardly_too_high(k, spread):
    count = 4 if k > 1000 else 40
    scores = np.random.default_rng(k).standard_normal((count, k)) * spread
    scores[:, 0] = scores[:, 1:].max(axis=1) + (
        np.linspace(-4, 9, count) if k <= 1000 else [2, 3, 4, 5]
    )
    scores = scores.astype(np.float32).astype(float)
    for theta in (0, 1.5):
        excess = losses(scores, np.zeros(count, int), theta) - exact(scores, theta)
        assert excess.min() >= -1e-12
        assert excess.max() <= OVERSHOOT


@pytest.mark.parametrize("theta", [0, 1.25])
def test_the_loss_is_the_mean_over_sampled_classifiers(theta):
    rows, labels = blobs(160, 6, 4)
    certifier, weights = fitted_certifier(rows[:100], rows[100:], labels[100:], 4)
    rows, labels, choice = unit_length(rows[100:]), labels[100:], Choice(0.5, NUS[8], 2.0, theta)
    prior, posterior = certifier.family.prior(0.5), certifier.family.posterior(0.5, NUS[8])
    noise = np.random.default_rng(1).standard_normal((20_000, 6, 4))
    common = noise.mean(axis=2, keepdims=True)
    drawn = (noise - common) * np.sqrt(posterior)[:, None] + common * np.sqrt(prior)[:, None]
    scores = rows @ (2.0 * weights + certifier.basis.vectors @ drawn)
    own = scores[:, np.arange(60), labels].copy()
    scores[:, np.arange(60), labels] = -np.inf
    level = theta * np.sqrt(2 * (rows @ certifier.basis.vectors) ** 2 @ posterior)
    sampled = np.mean(own - scores.max(axis=2) <= level, axis=0)
    assert 0.1 < sampled.mean() < 0.9
    np.testing.assert_allclose(
        certified(certifier, weights, choice).row_losses, sampled, atol=0.015
    )


@pytest.mark.parametrize("k", [2, 7])
@pytest.mark.parametrize("theta", THETAS)
def test_a_misclassified_row_has_a_loss_of_at_least_n_theta(k, theta):
    generator = np.random.default_rng(0)
    scores, labels = (
        generator.integers(-2, 3, (500, k)).astype(float),
        generator.integers(k, size=500),
    )
    wrong = (scores >= scores[np.arange(500), labels][:, None]).sum(axis=1) > 1  # ties too
    for sharpness in (0.01, 1, 100):
        assert losses(scores, labels, theta, sharpness)[wrong].min() >= special.ndtr(theta)


@pytest.mark.parametrize("tau", [0.05, 0.5, 1])
def test_the_gap_inequality_holds_for_every_row_and_label(tau):
    scores = np.random.default_rng(0).standard_normal((2000, 5)) * 1.5
    top, runner_up = top_two(scores, NUMPY)
    a, b = losses(scores, top), losses(scores, runner_up)
    for label in range(5):
        slack = (
            losses(scores, np.full(2000, label)) + np.maximum(tau - b, -a) - tau * (top != label)
        )
        assert -OVERSHOOT <= slack.min() < 1e-3  # true, and tight


def test_a_row_without_noise_has_loss_one():
    loss = SmoothedLoss(2)
    leads = loss.leads(np.array([[9, 0], [9, 0]], np.float32), np.array([0, 0]))
    np.testing.assert_allclose(
        loss(leads, sharpness_of(1, np.array([0, 1.0])), 0), [1, 0], atol=2e-5
    )


def race(scores, theta, sharpness=1.0):
    each_row = np.full(len(scores), sharpness, np.float32)
    return Race(RaceTables.of(theta, NUMPY), scores.astype(np.float32), each_row)


@pytest.mark.parametrize("k", [2, 10, 100, 1000])
@pytest.mark.parametrize("spread", [0, 1, 5])
@pytest.mark.parametrize("theta", [0, THETAS[-1]])
def test_the_quick_loss_is_near_the_exact_one_for_any_label(k, spread, theta):
    scores = np.random.default_rng(k).standard_normal((200, k)) * spread
    scores[:, 0] = scores[:, 1:].max(axis=1) + np.linspace(-15, 15, 200)
    quick = race(scores, theta)
    for labels in (np.zeros(200, int), *top_two(scores, NUMPY)):
        np.testing.assert_allclose(quick.losses(labels), losses(scores, labels, theta), atol=3e-3)


@pytest.mark.parametrize("theta", [0, 0.5, THETAS[-1]])
def test_the_quick_gradient_is_near_that_of_the_exact_loss(theta):
    scores = np.random.default_rng(0).standard_normal((60, 4))
    scores[:, 0] += theta
    gradient = race(scores, theta, 1.7).gradient(np.zeros(60, int))
    assert np.abs(gradient).max() > 0.3
    for column, step in enumerate(np.eye(4) * 1e-5):
        slope = (exact(1.7 * (scores + step), theta) - exact(1.7 * (scores - step), theta)) / 2e-5
        np.testing.assert_allclose(gradient[:, column], slope, atol=0.02)


def test_a_row_without_noise_does_not_steer_training():
    quick, labels = race(np.array([[9, 0], [0, 9]]), 0, sharpness=0), np.zeros(2, int)
    assert quick.losses(labels).tolist() == [1, 1]
    assert not quick.gradient(labels).any()


def test_the_quick_gradient_holds_no_denormal_number():
    scores = np.random.default_rng(0).standard_normal((200, 100)) * 8
    sizes = np.abs(race(scores, THETAS[-1]).gradient(np.zeros(200, int)))
    assert sizes[sizes > 0].min() > 1e-30
