"""Which certificate the Debugger opens on, and what it says first."""

import pytest

import specviz
from specviz.data import library
from specviz.data.load import from_arrays
from specviz.quote import rounded_up
from tests.helpers import blobs
from tests.ui.driving import text_of, visit

FEW = blobs(150, k=10, separation=2)


@pytest.mark.parametrize("tab", [None, "Directions, classes, rows", "Remedies", "Label budget"])
def test_it_opens_on_the_lowest_from_train_rows_and_pays_for_the_pick(tab):
    library.add_copy(from_arrays(*FEW), "few")
    best = specviz.analyze(*FEW).best_from_train_rows
    assert best.kind == "clusters"
    said = text_of(visit("debugger", set="few", tab=tab))
    assert f"cluster bound is **{rounded_up(best.bound)}**" in said.replace("\\", "")


def test_noisy_labels_come_before_the_vacuous_bound_that_they_cause():
    library.add_copy(from_arrays(*blobs(2000, 64, 10, 0.4, label_noise=0.4)), "noisy")
    *_, first, second = visit("debugger", set="noisy", certificate="deployed").warning
    assert "Noisy labels" in first.value
    assert "margin bound" in second.value and "errs on only" not in second.value
