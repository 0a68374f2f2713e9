import tracemalloc

import numpy as np
import pytest
import torch

import specviz
from specviz.data.scratch import ScratchFile
from specviz.theory.backend import Backend
from specviz.theory.loss import SmoothedLoss
from specviz.theory.rows import Rows
from tests.helpers import blobs, bounds_of


@pytest.mark.parametrize("settings", [{}, {"train_on_bound": True}, {"cross_validate": True}])
@pytest.mark.slow
def test_torch_agrees_with_numpy(settings):
    data = blobs(700, 12, 3)
    plain, torch = (specviz.analyze(*data, device=d, **settings) for d in ("cpu", "torch:cpu"))
    np.testing.assert_allclose(torch.spectrum.values, plain.spectrum.values, rtol=1e-9)
    np.testing.assert_allclose(torch.fitted.weights, plain.fitted.weights, atol=5e-3)
    assert bounds_of(torch) == pytest.approx(bounds_of(plain), abs=2e-3)


def test_an_absent_device_is_named():
    with pytest.raises(specviz.InputError, match="'cuda:99' is not available"):
        specviz.analyze(*blobs(), device="cuda:99")


def test_rows_in_a_scratch_file_give_the_same_result(analysis, monkeypatch, home):
    monkeypatch.setattr(Backend, "has_room_for", lambda self, size: False)
    monkeypatch.setattr(Backend, "block_elements", 2000)
    assert bounds_of(specviz.analyze(*blobs())) == pytest.approx(bounds_of(analysis), abs=1e-4)
    assert list((home / "scratch").iterdir()) == []


@pytest.mark.parametrize("spill", [None, ScratchFile])
def test_a_head_hides_the_other_rows(spill, monkeypatch):
    monkeypatch.setattr(Backend, "block_elements", 6)
    values = np.arange(20, dtype=np.float32).reshape(10, 2)
    rows = Rows([values[:3], values[3:]], (10, 2), spill=spill)
    seen = np.concatenate([block.copy() for _, block in rows.head(7).blocks()])
    np.testing.assert_array_equal(seen, values[:7])
    np.testing.assert_array_equal(rows.subset(np.array([1, 8, 9])).take(np.array([1])), values[[8]])


def test_the_loss_makes_no_array_of_rows_by_classes_by_nodes():
    loss, scores = SmoothedLoss(1000), np.zeros((500, 1000), np.float32)
    leads = loss.leads(scores, np.zeros(500, int))
    tracemalloc.start()
    loss(leads, np.ones(500, np.float32), 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * scores.nbytes  # with the nodes it would be over 33 times


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.slow
def test_the_callers_reduced_precision_changes_no_certificate(dtype):
    expected = bounds_of(specviz.analyze(*blobs(), device="torch:cpu"))
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu", dtype):
            found = bounds_of(specviz.analyze(*blobs(), device="torch:cpu"))
            assert torch.is_autocast_enabled("cpu")
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
    assert found == expected
