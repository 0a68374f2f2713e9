"""The headline's bound without test labels, which is picked among several."""

from dataclasses import replace

import pytest

import specviz
from tests.helpers import blobs


def test_picking_the_best_is_paid_for(analysis):
    best = analysis.best_without_test_labels
    candidates = analysis.deployed, analysis.deployed_gap, analysis.anchored
    assert (best.kind, best.among) == ("anchored", 3)
    assert best.bound > min(each.bound for each in candidates)
    assert best.bound == pytest.approx(specviz.analyze(*blobs(), delta=0.05 / 3).anchored.bound)


def test_it_reads_no_test_label():
    rows, labels = blobs(900)
    with_labels, without = (
        specviz.analyze(rows[:700], labels[:700], test=(rows[700:], own))
        for own in (labels[700:], None)
    )
    assert with_labels.best_without_test_labels == without.best_without_test_labels
    assert "no labelled test rows" in without.answer()


def test_the_headline_calls_a_vacuous_bound_vacuous_and_no_other(analysis):
    assert specviz.analyze(*blobs(600, separation=0)).answer().count("vacuous") == 3
    assert specviz.analyze(*blobs(14, 2, 2)).answer().count("vacuous") == 3
    assert "vacuous" not in analysis.answer()
    tie = replace(analysis.best_without_test_labels, bound=analysis.vacuous_at)
    assert replace(analysis, best_without_test_labels=tie).answer().count("vacuous") == 1
