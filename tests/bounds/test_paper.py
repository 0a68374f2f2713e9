import numpy as np
import pytest
from scipy import optimize

from specviz import Certificate
from specviz.bounds.paper import paper_formula, variance_term_at
from specviz.studies.lesson import counterexample

VALUES, ENERGY = np.array([0.6, 0.3, 0.1]), np.array([2.0, 1.0, 0.5])
MARGINS = np.array([-1, 0.5, 1, 2, 3, 0.2, 4, 1.5])


def test_the_counterexample_breaks_the_formula_and_no_certificate():
    analysis, truth = counterexample(100, 0)
    paper = analysis.paper
    found = analysis.mean_margin, paper.margin_loss, paper.d_eff * paper.phi, paper.bound
    assert found == pytest.approx((0.0433, 0.4967, 12.47, 0.6954), rel=1e-3)
    assert truth == 0.99
    assert min(c.bound for c in analysis.certificates.values()) >= truth


@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.slow
def test_it_is_wrong_on_other_seeds_too(seed):
    assert 0.64 <= counterexample(100, seed)[0].paper.bound <= 0.75


def test_the_formula_is_as_printed():
    found = paper_formula(VALUES, ENERGY, MARGINS, 4, 0.05)
    total = np.sum(ENERGY / 4 / (VALUES + 1e-6)) + np.log(2 * 4 * 8**0.5 / 0.05)
    assert found.bound == pytest.approx(0.5 + np.sqrt(total / 14))
    assert found.share_beyond_d_eff == 0  # d_eff is 2.17, which rounds up to all three
    assert not isinstance(found, Certificate)


def test_the_isotropic_form():
    found = paper_formula(VALUES, ENERGY, MARGINS, 4, 0.05, isotropic=True)
    assert (found.d_eff, found.d_eff * found.phi) == pytest.approx((3, 3 * 3.5 / 4))


def test_without_water_filling_t_is_minimised_over_the_prior_width():
    def cost(log_width):
        ratios = 0.01 / (np.exp(log_width) * (VALUES + 1e-6))
        return np.sum(ratios - 1 - np.log(ratios)) / 2

    found = paper_formula(VALUES, ENERGY, MARGINS, 4, 0.05, water_filled=False)
    assert found.variance_term == pytest.approx(optimize.minimize_scalar(cost).fun)


def test_a_narrow_prior_drives_t_to_zero():
    assert variance_term_at(VALUES, 0.01, 1e-3) == 0 < variance_term_at(VALUES, 0.01, 1)


def test_it_does_not_apply_without_a_positive_margin():
    found = paper_formula(VALUES, ENERGY, -MARGINS, 4, 0.05)
    assert found.bound is None and found.kl_bound is None
