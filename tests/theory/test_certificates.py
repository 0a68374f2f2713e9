import itertools

import numpy as np
import pytest
from scipy import special, stats

from specviz.theory import certificates, confidence, gap
from specviz.theory.loss import OVERSHOOT
from specviz.theory.margins import predict
from specviz.theory.rows import Rows, unit_length
from specviz.theory.training import train_on_bound
from specviz.theory.waterfilling import BETAS, NUS, THETAS, Choice
from tests.helpers import blobs, fitted_certifier


@pytest.fixture(scope="module")
def problem():
    rows, labels = blobs(1100, 12, 3, separation=1)
    certifier, weights = fitted_certifier(rows[:200], rows[200:800], labels[200:800], 3)
    margins = predict(certifier.train, weights, certifier.labels).margins
    search = certifier.search(weights, certifier.sample(weights, margins))
    return certifier, weights, search, Rows.of(unit_length(rows[800:]))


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
    margins, top = np.repeat([-1, 1], [10, 90]), np.zeros(200)
    found = certificates.anchored(margins, top, np.repeat([1, 0], [4, 196]), 0.1)
    assert found.bound == pytest.approx(stats.beta.ppf(0.95, 11, 90) + stats.beta.ppf(0.95, 5, 196))


def test_the_bounds_are_their_formulas(problem):
    certifier, weights, _, _ = problem
    found = certifier.deployed(weights, Choice(0.5, NUS[15], 0.8, 1.5))
    budget = (found.kl_mean + found.kl_variance + np.log(2 * 600**0.5 * 2750 / 0.05)) / 600
    expected = confidence.kl_inverse(found.empirical_loss, budget) / stats.norm.cdf(1.5)
    assert found.bound == pytest.approx(expected)


def test_deployed_gap_spends_half_of_delta_on_each_part(problem):
    certifier, weights, search, test = problem
    found = certifier.deployed_gap(weights, search.randomized(), 0.8, test)
    budget = (found.kl_mean + found.kl_variance + np.log(2 * 600**0.5 * 2750 / 0.025)) / 600
    first = confidence.kl_inverse(found.empirical_loss, budget)
    assert found.bound == pytest.approx((first + found.correction) / 0.8)

    a, b = np.array([0.1, 0.2, 0.4]), np.array([0.95, 0.7, 0.5])
    terms, price = np.maximum(0.8 - (b - a), 0) - a, np.log(2 / 0.025)
    slack = np.sqrt(2 * terms.var(ddof=1) * price / 3) + 7 * 1.8 * price / (3 * 2)
    assert gap.correction(a, b, 0.8, 3, 0.025) == pytest.approx(terms.mean() + slack + OVERSHOOT)


@pytest.mark.parametrize("choice", [Choice(0.3, 1, 1), Choice(1, 2, 1), Choice(1, 1, 1, 0.1)])
def test_a_choice_off_the_grids_gets_no_certificate(problem, choice):
    with pytest.raises(ValueError, match="off the grids"):
        problem[0].randomized(problem[1], choice)


@pytest.mark.parametrize(("kind", "thetas"), [("randomized", [0]), ("deployed", THETAS[3:8:2])])
def test_the_search_is_as_good_as_brute_force(problem, kind, thetas):
    certifier, weights, search, _ = problem
    certify = getattr(certifier, kind)
    grid = itertools.product(BETAS[::2], NUS[6:30:3], np.geomspace(0.2, 3, 9), thetas)
    brute = min(certify(weights, Choice(*point)).bound for point in grid)
    assert certify(weights, getattr(search, kind)()).bound <= brute + 5e-4


@pytest.mark.parametrize("kind", ["randomized", "deployed"])
def test_training_tightens_the_bound_that_it_reports(problem, kind):
    certifier, weights, search, _ = problem
    certify = getattr(certifier, kind)
    trained = train_on_bound(certifier, kind, weights, 300)
    assert certify(trained.weights, trained.choice).bound == pytest.approx(trained.value, abs=1e-5)
    assert trained.value < certify(weights, getattr(search, kind)()).bound - 0.002
