import numpy as np
import pytest
from scipy import stats

from specviz.theory import paired_tests


def marks(only_first, only_second, count=400):
    wrong = np.zeros((2, count), bool)
    wrong[0, :only_first] = wrong[1, count - only_second :] = True
    return wrong


@pytest.mark.parametrize("split", [(3, 12), (12, 3), (7, 7), (0, 1), (0, 6)])
def test_mcnemar_is_the_binomial_test_on_the_rows_that_differ(split):
    assert paired_tests.mcnemar(*marks(*split)) == pytest.approx(
        stats.binomtest(split[0], sum(split)).pvalue
    )


def test_holm_steps_down_and_stops_at_the_first_that_stays():
    assert paired_tests.holm(np.array([0.04, 0.01, 0.02])).tolist() == [True, True, True]
    assert paired_tests.holm(np.array([0.04, 0.01, 0.03])).tolist() == [False, True, False]


@pytest.mark.slow
def test_among_24_equal_classifiers_hardly_any_is_called_worse():
    """The control corrects only for the tests of the one that happens to lead."""
    generator, ours, control = np.random.default_rng(0), 0, 0
    for _ in range(200):
        wrong = generator.random((24, 1200)) < 0.2
        ours += paired_tests.clearly_better(wrong).any()
        leader, *others = wrong[np.argsort(wrong.sum(axis=1))]
        p_values = np.array([paired_tests.mcnemar(leader, each) for each in others])
        control += paired_tests.holm(p_values).any()
    assert ours <= 10 and control >= 30


@pytest.mark.parametrize("classifiers", [2, 5])
def test_as_many_rows_as_are_advised_mostly_tell_two_apart(classifiers):
    count = round(paired_tests.rows_to_tell(*marks(12, 28), 0.04, classifiers))
    draws = np.random.default_rng(0).multinomial(count, [0.03, 0.07, 0.9], 300)
    p_values = [paired_tests.mcnemar(*marks(first, second, count)) for first, second, _ in draws]
    pairs = classifiers * (classifiers - 1) / 2
    assert 0.68 <= np.mean(np.array(p_values) <= 0.05 / pairs) <= 0.9


@pytest.mark.parametrize(("count", "shares"), [(30, (0.02, 0.1)), (1000, (0.04, 0.05))])
def test_the_interval_covers_the_true_lead(count, shares):
    generator, covered = np.random.default_rng(0), 0
    for only_first, only_second, _ in generator.multinomial(
        count, [*shares, 1 - sum(shares)], 1000
    ):
        low, high = paired_tests.lead_interval(*marks(only_first, only_second, count))
        covered += low <= shares[1] - shares[0] <= high
    assert 0.93 <= covered / 1000 <= 0.995
