import numpy as np
import pytest

import specviz
from specviz.analysis import breakdown
from specviz.analysis.landscape import landscape_of
from specviz.quote import rounded_up
from specviz.studies import lesson
from tests.helpers import blobs


def test_the_classes_parts_add_up_to_phi(analysis):
    np.testing.assert_allclose(breakdown.phi_by_class(analysis).sum(0), analysis.paper.phi_terms)


def test_the_worst_rows_are_the_mislabelled_ones():
    rows, labels = blobs(separation=6)
    flipped = specviz.analyze(rows, labels).train_rows[[5, 50, 500]]
    labels[flipped] = (labels[flipped] + 1) % 4
    worst = breakdown.worst_rows(specviz.analyze(rows, labels), "deployed", 3)
    assert {each.row for each in worst} == set(flipped)
    assert all(int(each.label) == (int(each.predicted) + 1) % 4 for each in worst)


def test_the_landscape_has_the_certificate_as_its_inner_minimum(analysis):
    land = landscape_of(analysis, analysis.randomized.choice.beta)
    assert land.bound.shape == (50, 50)
    assert all(0 < position < 49 for position in land.minimum)
    assert land.bound.min() == pytest.approx(analysis.randomized.bound, abs=2e-3)
    allowed = (land.budget_scales * analysis.mean_margin) ** 2 / (8 * np.log(2 * 4 * 900))
    np.testing.assert_allclose(land.posterior_noise.sum(axis=1), allowed)


def test_a_bound_is_never_shown_lower_than_it_is():
    assert [rounded_up(value) for value in (0.4311, 0.431, 1.0)] == ["0.432", "0.431", "1.000"]


@pytest.mark.slow
def test_the_lessons_failures_are_counted_against_the_truth():
    draws = [lesson.draw(seed, 0.5) for seed in range(40)]
    assert 10 <= lesson.failures(draws, "holdout") <= 28
    assert lesson.failures(draws, "deployed") == 0


def test_the_lessons_cloud_trades_error_for_kl():
    still, moved = lesson.plane(0, 0), lesson.plane(2, 30)
    assert (still.kl, still.error) == pytest.approx((0, 0.5))
    assert moved.kl > 1 and moved.error < 0.1
