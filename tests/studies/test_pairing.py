"""A comparison recommends nothing where its rows may not be what they seem."""

import numpy as np
import pytest

import specviz
from specviz.data import demo
from tests.helpers import blobs


def sorted_by_class(address, rows):
    found = specviz.load(address)
    rows = rows[np.argsort(found.labels[rows], kind="stable")]
    return found.features[:][rows], found.labels[rows]


@pytest.mark.slow
@pytest.mark.parametrize("each", [6, 40])
def test_sorted_sets_of_other_images_are_told_from_those_of_the_same(each):
    labels = specviz.load(demo.DEFAULT).labels
    by_class = np.array([np.flatnonzero(labels == code)[: 2 * each] for code in range(10)])
    ours, others = by_class[:, :each].ravel(), by_class[:, each:].ravel()
    first = sorted_by_class(demo.DEFAULT, ours)
    same, different = (
        specviz.compare([first, sorted_by_class("demo:pixels", rows)], quick=True)
        for rows in (ours, others)
    )
    assert same.recommendation.bound and not same.faults
    assert different.recommendation.in_doubt == ("unpaired",)
    assert different.answer().startswith("No encoder can be recommended")
    assert "Nothing shows that set 1 and set 2 hold the same inputs" in different.faults[0]


def test_labels_in_a_random_order_vouch_for_the_rows():
    rows, labels = blobs(400, 12, 3)
    other = np.random.default_rng(1).standard_normal((400, 5)) + np.eye(5)[labels]
    assert specviz.compare([(rows, labels), (other, labels)], quick=True).recommendation.bound


@pytest.mark.slow
def test_repeats_are_weighed_against_the_bound_of_the_tuned_probe():
    """The paper's probe errs so much that for its bounds the repeats are nothing."""
    generator = np.random.default_rng(0)
    labels = (generator.random(6000) < 0.3).astype(int)
    rows = 0.01 * (generator.standard_normal((6000, 6)) + np.outer(12 * labels, np.eye(6)[0])) + 5
    rows[:40] = rows[0]
    sets = [(rows, labels), (rows[:, :4], labels)]
    assert not specviz.analyze(*sets[0]).holdout.in_doubt
    unasked = specviz.compare(sets, quick=True)
    assert unasked.recommendation.in_doubt == ("duplicates",)
    assert "39 repeated" in unasked.faults[-1]
    assert specviz.compare(sets, quick=True, repeats="keep").recommendation.bound
