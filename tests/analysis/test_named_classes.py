"""The cluster bound class by class."""

import numpy as np
import pytest

import specviz
from specviz import figures
from specviz.analysis import named_classes
from specviz.data.load import from_arrays
from specviz.figures.style import TERMS
from specviz.quote import rounded_up
from specviz.theory.rows import unit_length
from tests.helpers import blobs, patients


def with_a_scattered_class():
    """Three tight classes, and one whose rows are taken from all three."""
    rows, labels = blobs(1200, 16, 3, separation=3)
    names = np.array(["ant", "bee", "cat"], dtype=object)[labels]
    names[::8] = "stray"
    return from_arrays(rows, names.astype(str))


def test_a_class_that_is_no_cluster_comes_first_and_every_figure_adds_up():
    features = with_a_scattered_class()
    analysis = specviz.analyze(features)
    found = named_classes.worst_first(analysis)
    assert found[0].name == "stray" and found[0].test.error > 0.8 > 0.2 > found[1].test.error
    assert sum(each.nats for each in found) == pytest.approx(analysis.clusters.nats)

    scores = unit_length(features.features[analysis.test_rows]) @ analysis.clusters.naming.weights
    said = np.array(features.classes)[scores.argmax(axis=1)]
    for each in found:
        own = said[analysis.test_labels == features.classes.index(each.name)]
        assert each.test.error == pytest.approx(np.mean(own != each.name))
    for each in found[1:]:
        shares = named_classes.turns_out(each, features.labels, features.classes)
        assert next(iter(shares)) == each.name and sum(shares.values()) == pytest.approx(1)

    bars = figures.cluster_errors(analysis).data[0]
    assert list(bars.y) == pytest.approx([each.test.error for each in found])
    assert bars.hovertext[0] == f"stray, {found[0].nats:.1f} nats"


def test_the_details_hold_the_table_and_quote_the_lower_bound_with_delta_divided(analysis):
    text = " ".join(analysis.to_text(details=True).split())
    assert "naming rows" in text and "naming rows" not in analysis.to_text()
    assert f"quote {rounded_up(100 * analysis.best_from_train_rows.bound, 1)}%" in text
    assert [row["class"] for row in named_classes.table(analysis).rows] == [
        each.name for each in named_classes.worst_first(analysis)
    ]


def test_without_test_labels_the_classes_are_judged_on_the_train_rows():
    analysis = specviz.analyze(from_arrays(*blobs(400), test=(blobs(50, seed=1)[0], None)))
    found = named_classes.worst_first(analysis)
    errors = [each.train.error for each in found]
    assert errors == sorted(errors, reverse=True)
    assert "train rows" in named_classes.in_words(found[0], analysis.unit)
    assert "held-out error" not in named_classes.table(analysis).columns
    assert list(figures.cluster_errors(analysis).data[0].y) == pytest.approx(errors)


def test_the_finding_claims_nothing_in_doubt_and_says_when_it_is_vacuous_on_groups():
    rows, labels, groups = patients(np.random.default_rng(0), count=100, copies=4, width=32)
    doubted = specviz.analyze(rows, labels)
    assert "in doubt" in named_classes.finding(doubted)
    assert "at most" not in named_classes.finding(doubted)
    assert not named_classes.beside_drawn(doubted)
    grouped = specviz.analyze(rows, labels, groups=groups)
    assert "new groups" in named_classes.finding(grouped)
    assert "vacuous" in named_classes.finding(grouped)
    assert "quote" not in named_classes.beside_drawn(grouped)


def test_each_bound_has_a_colour_of_its_own_that_does_not_follow_its_position(analysis):
    assert len({TERMS[kind] for kind in analysis.bounds}) == len(analysis.bounds)
    assert (TERMS["deployed"], TERMS["holdout"]) == ("#56B4E9", "#E69F00")
