import numpy as np
import pytest

from specviz.theory.basis import Eigenbasis, eigenbasis
from specviz.theory.powerlaw import fit_power_law
from specviz.theory.shift import measure_shift
from specviz.theory.spectrum import d_eff_by_rows, directions_for, effective_dimension, moments_of

ROWS = np.random.default_rng(0).standard_normal((90, 6)) * np.arange(1, 7) + 2


def test_moments_of_blocks_are_those_of_the_whole():
    moments = moments_of([ROWS[:40]], 6) + moments_of([ROWS[40:41], ROWS[41:]], 6)
    np.testing.assert_allclose(moments.second_moment, ROWS.T @ ROWS / 90)
    np.testing.assert_allclose(moments.covariance, np.cov(ROWS.T, bias=True))


def test_float32_rows_are_summed_in_float64():
    rows = np.full((100_000, 2), 0.1, np.float32)
    assert moments_of([rows], 2).second_moment[0, 0] == pytest.approx(float(rows[0, 0]) ** 2, 1e-11)


@pytest.mark.parametrize(("values", "expected"), [([1] * 7, 7), ([5, 0, 0], 1), ([3, 1], 1.6)])
def test_effective_dimension(values, expected):
    assert effective_dimension(np.array(values, float)) == pytest.approx(expected)


def test_rounding_above_a_whole_d_eff_adds_no_direction():
    assert [directions_for(value) for value in (3 + 1e-12, 3.01)] == [3, 4]


def test_d_eff_by_rows_agrees_with_eigenvalues():
    expected = [effective_dimension(eigenbasis(ROWS[:m].T @ ROWS[:m]).values) for m in (2, 9, 90)]
    np.testing.assert_allclose(d_eff_by_rows(ROWS, [2, 9, 90]), expected)


@pytest.mark.parametrize(("rank", "ranks"), [(300, (11, 100)), (60, (11, 60)), (20, (2, 20))])
def test_an_exact_power_law_is_recovered_over_the_usable_ranks(rank, ranks):
    fit = fit_power_law(np.concatenate([np.arange(1.0, rank + 1) ** -1.3, np.zeros(50)]))
    assert (fit.alpha, fit.r_squared) == pytest.approx((1.3, 1))
    assert (fit.first, fit.last) == ranks


def test_residuals_are_weighted_by_one_over_rank():
    ranks = np.arange(3, 41)
    values = np.exp(-np.arange(1, 51) / 10)
    design = np.column_stack([np.ones(38), -np.log(ranks)])
    weighted = design.T / ranks
    alpha = np.linalg.solve(weighted @ design, weighted @ np.log(values[ranks - 1]))[1]
    assert fit_power_law(values, (3, 40)).alpha == pytest.approx(alpha)


def test_no_power_law_without_two_eigenvalues():
    assert fit_power_law(np.array([1.0, 0.5])) is None


def test_shift_of_a_known_rotation():
    angle = np.radians(30)
    turned = np.eye(4)
    turned[1:3, 1:3] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    source = Eigenbasis(np.array([0.5, 0.5, 0, 0]), np.eye(4))
    shift = measure_shift(source, Eigenbasis(np.array([0.6, 0.3, 0, 0.1]), turned))
    np.testing.assert_allclose(shift.angles, [0, 30], atol=1e-5)
    assert shift.delta_shift == pytest.approx(0.125)
    assert shift.outside_mass == pytest.approx(0.1 + 0.3 * 0.25)
    assert shift.implied_c == pytest.approx((1 / 0.46 - 2) / 0.125)
    assert np.isnan(measure_shift(source, source).implied_c)
