import numpy as np
import pytest
from scipy import optimize

from specviz.theory import waterfilling as wf
from specviz.theory.basis import Eigenbasis

VALUES = np.array([0.5, 0.3, 0.1, 0.06, 0.04])


@pytest.mark.parametrize("beta", wf.BETAS)
@pytest.mark.parametrize("budget", [0.5, 0.02])
def test_water_filling_is_the_least_kl_within_the_budget(beta, budget):
    prior = wf.Family(VALUES, 2).prior(beta)
    assert VALUES @ prior == pytest.approx(1)
    best = optimize.minimize(
        lambda logs: np.sum(np.exp(logs) - 1 - logs) / 2,
        np.full(5, np.log(budget)),
        constraints={
            "type": "ineq",
            "fun": lambda logs: 1 - VALUES * prior @ np.exp(logs) / budget,
        },
        method="SLSQP",
        options={"ftol": 1e-13},
    )
    filled = wf.water_fill(VALUES, prior, wf.nu_for_budget(VALUES, prior, budget))
    np.testing.assert_allclose(filled, prior * np.exp(best.x), rtol=1e-4)


def test_a_prior_within_the_budget_is_left_alone():
    assert wf.nu_for_budget(VALUES, wf.Family(VALUES, 2).prior(1), 2) == 0


@pytest.mark.parametrize("water_filled", [True, False])
def test_kl_is_that_of_the_dense_gaussians(water_filled):
    generator, k, scale, beta, nu = np.random.default_rng(0), 3, 0.7, 0.5, 40.0
    vectors = np.linalg.qr(generator.standard_normal((5, 5)))[0]
    weights = generator.standard_normal((5, k))
    family = wf.Family(VALUES, k, water_filled=water_filled)
    prior, posterior = (
        vectors * variances @ vectors.T
        for variances in (family.prior(beta), family.posterior(beta, nu))
    )
    common = np.full((k, k), 1 / k)
    dense_prior = np.kron(np.eye(k), prior)
    dense_posterior = np.kron(np.eye(k) - common, posterior) + np.kron(common, prior)
    mean = (scale * weights @ (np.eye(k) - common)).T.ravel()
    ratio = np.linalg.solve(dense_prior, dense_posterior)
    mahalanobis = mean @ np.linalg.solve(dense_prior, mean)
    dense = (np.trace(ratio) - 5 * k - np.linalg.slogdet(ratio)[1] + mahalanobis) / 2

    kl_mean = family.kl_mean_terms(Eigenbasis(family.values, vectors).energy(weights), beta, scale)
    assert kl_mean.sum() + family.kl_variance_terms(beta, nu).sum() == pytest.approx(dense)


def test_the_grids_that_the_union_bound_pays_for():
    assert wf.GRID_SIZE == 2750
    assert (wf.NUS[0], wf.NUS[22], wf.NUS[-1]) == pytest.approx((1, 3906.94, 1e8))
