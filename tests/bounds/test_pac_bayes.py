import itertools

import numpy as np
import pytest
from scipy import optimize, special, stats

import specviz
from specviz.analysis import breakdown
from specviz.bounds.deployed import Deployed
from specviz.bounds.deployed_gap import correction_limit
from specviz.bounds.pac_bayes import certify
from specviz.bounds.randomized import Randomized
from specviz.theory import confidence
from specviz.theory.loss import OVERSHOOT
from specviz.theory.race import Race
from specviz.theory.training import Posterior, train_on_bound
from specviz.theory.waterfilling import BETAS, NUS, THETAS, Choice
from tests.helpers import blobs, certified, fitted_certifier, search_around


@pytest.fixture(scope="module")
def problem():
    rows, labels = blobs(1100, 12, 3, separation=1)
    certifier, weights = fitted_certifier(rows[:200], rows[200:800], labels[200:800], 3)
    return certifier, weights, search_around(certifier, weights)


def root(loss, nats, count=900):
    """kl inversion by another route than the package's."""

    def excess(p):
        return special.rel_entr(loss, p) + special.rel_entr(1 - loss, 1 - p) - nats / count

    return optimize.brentq(excess, loss, 1 - 1e-12)


@pytest.mark.parametrize(("q", "budget"), [(0, 0.1), (0.2, 0.05), (0.9, 0.3), (0.5, 1e-6)])
def test_kl_inverse_is_the_upper_root(q, budget):
    p = confidence.kl_inverse(q, budget)
    assert p > q
    assert special.rel_entr(q, p) + special.rel_entr(1 - q, 1 - p) == pytest.approx(budget, 1e-5)
    assert confidence.kl_inverse_grid([q], budget)[0] == pytest.approx(p, abs=2e-6)
    assert p <= confidence.square_root_bound(q, budget) + 1e-9


def test_kl_inverse_at_its_edges():
    assert confidence.kl_inverse(1, 0.1) == confidence.kl_inverse(0.3, 1e9) == 1


@pytest.mark.parametrize(("errors", "count"), [(0, 10), (7, 50), (1156, 4800)])
def test_clopper_pearson_leaves_delta_in_the_tail(errors, count):
    limit = confidence.clopper_pearson(errors, count, 0.05)
    assert stats.binom.cdf(errors, count, limit) == pytest.approx(0.05)
    assert confidence.clopper_pearson(count, count, 0.05) == 1


def test_anchored_spends_half_of_delta_on_each_part():
    found = specviz.analyze(*blobs(), delta=0.1).anchored
    errors, differences = round(180 * found.anchor_error), round(300 * found.disagreement)
    assert errors > differences > 0
    limits = stats.beta.ppf(0.95, [errors + 1, differences + 1], [180 - errors, 300 - differences])
    assert found.bound == pytest.approx(limits.sum())


@pytest.mark.parametrize(
    ("kind", "delta", "last_step"),
    [
        ("randomized", 0.05, None),
        ("deployed", 0.05, lambda found, b: b / stats.norm.cdf(found.choice.theta)),
        ("deployed_gap", 0.025, lambda found, b: (b + found.correction) / found.tau),
    ],
)
def test_each_term_and_the_bound_are_their_formulas(analysis, kind, delta, last_step):
    found = analysis.certificates[kind]
    loss, kl = found.row_losses.astype(float).mean(), found.kl_mean + found.kl_variance
    levels = [analysis.train_error, loss, root(loss, found.kl_mean), root(loss, kl)]
    levels.append(root(loss, kl + np.log(2 * 900**0.5 * 2750 / delta)))
    if last_step:
        levels.append(last_step(found, levels[-1]))
    assert found.bound == pytest.approx(levels[-1])
    assert np.cumsum([size for _, size in breakdown.steps(analysis, kind)]) == pytest.approx(levels)
    counts, _, losses = breakdown.class_losses(analysis, kind)
    assert np.average(losses, weights=counts) == pytest.approx(loss)


def test_the_correction_is_the_empirical_bernstein_limit():
    a, b = np.array([0.1, 0.2, 0.4]), np.array([0.95, 0.7, 0.5])
    terms, price = np.maximum(0.8 - (b - a), 0) - a, np.log(2 / 0.025)
    slack = np.sqrt(2 * terms.var(ddof=1) * price / 3) + 7 * 1.8 * price / (3 * 2)
    assert correction_limit(a, b, 0.8, 3, 0.025) == pytest.approx(terms.mean() + slack + OVERSHOOT)


@pytest.mark.parametrize("choice", [Choice(0.3, 1, 1), Choice(1, 2, 1), Choice(1, 1, 1, 0.1)])
def test_a_choice_off_the_grids_gets_no_certificate(problem, choice):
    with pytest.raises(ValueError, match="off the grids"):
        certified(*problem[:2], choice)


@pytest.mark.parametrize(("kind", "thetas"), [(Randomized, [0]), (Deployed, THETAS[3:8:2])])
@pytest.mark.slow
def test_the_search_is_as_good_as_brute_force(problem, kind, thetas):
    certifier, weights, search = problem
    grid = itertools.product(BETAS[::2], NUS[6:30:3], np.geomspace(0.2, 3, 9), thetas)
    factors = {theta: 1 / special.ndtr(theta) if kind is Deployed else 1 for theta in thetas}
    brute = min(certified(certifier, weights, Choice(*at), factors[at[3]]).bound for at in grid)
    assert certify(certifier, Posterior(weights, kind.aim(search, 300))).bound <= brute + 5e-4


@pytest.mark.parametrize("kind", [Randomized, Deployed])
def test_training_tightens_the_bound_that_it_reports(problem, kind):
    certifier, weights, search = problem
    trained = train_on_bound(certifier, lambda search: kind.aim(search, 300), weights)
    assert certify(certifier, trained).bound == pytest.approx(trained.trained_to, abs=1e-5)
    untrained = certify(certifier, Posterior(weights, kind.aim(search, 300)))
    assert trained.trained_to < untrained.bound - 0.002


@pytest.mark.parametrize("kind", [Randomized, Deployed])
def test_a_quick_loss_that_misleads_cannot_loosen_the_bound(problem, kind, monkeypatch):
    certifier, weights, search = problem
    for name in ("losses", "gradient"):
        true = getattr(Race, name)
        monkeypatch.setattr(Race, name, lambda race, labels, f=true: f(race, (labels + 1) % 3))
    trained = train_on_bound(certifier, lambda search: kind.aim(search, 300), weights)
    untrained = certify(certifier, Posterior(weights, kind.aim(search, 300)))
    assert certify(certifier, trained).bound == untrained.bound
