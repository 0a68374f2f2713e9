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


def test_equally_good_classifiers_seldom_have_a_clear_winner():
    generator = np.random.default_rng(0)
    draws = [generator.random((4, 500)) < 0.2 for _ in range(300)]
    bests = [wrong.sum(axis=1).argmin() for wrong in draws]
    alone = [
        paired_tests.clearly_better(w)[best].sum() == 3
        for w, best in zip(draws, bests, strict=True)
    ]
    assert np.mean(alone) <= 0.05


@pytest.mark.parametrize(("count", "shares"), [(30, (0.02, 0.1)), (1000, (0.04, 0.05))])
def test_the_interval_covers_the_true_lead(count, shares):
    generator, covered = np.random.default_rng(0), 0
    for only_first, only_second, _ in generator.multinomial(
        count, [*shares, 1 - sum(shares)], 1000
    ):
        low, high = paired_tests.lead_interval(*marks(only_first, only_second, count))
        covered += low <= shares[1] - shares[0] <= high
    assert 0.93 <= covered / 1000 <= 0.995
