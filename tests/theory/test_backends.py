import threading
import tracemalloc

import numpy as np
import pytest
import torch

import specviz
from specviz.data.scratch import ScratchFile
from specviz.devices import true_float32
from specviz.theory.backend import NUMPY, Backend, TorchBackend
from specviz.theory.loss import SmoothedLoss
from specviz.theory.rows import Rows
from tests.helpers import blobs, bounds_of
from tests.stand_in import stand_in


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


def test_subsets_on_a_device_give_the_right_rows():
    values = np.arange(20, dtype=np.float32).reshape(10, 2)
    backend = TorchBackend("cpu")
    backend.block_elements = 4
    subset = Rows.of(values, backend).subset(np.array([1, 4, 5, 8, 9]))
    seen = np.concatenate([block for _, block in subset.head(3).blocks()])
    np.testing.assert_array_equal(seen, values[[1, 4, 5]])
    inner = subset.subset(np.array([0, 3, 4]))
    np.testing.assert_array_equal(inner.take(np.array([1, 2])), values[[8, 9]])


@pytest.mark.parametrize("groups", [None, np.arange(600) // 2])
@pytest.mark.slow
def test_tuning_puts_no_more_rows_on_the_device_than_it_had_room_for(groups, monkeypatch):
    admitted = []
    taken = []
    store = Rows.__init__

    def admit(self, size):
        admitted.append(size)
        return True

    def counted(self, *arguments):
        store(self, *arguments)
        if self.backend is not NUMPY:
            taken.append(4 * self.count * self.width)

    monkeypatch.setattr(TorchBackend, "has_room_for", admit)
    monkeypatch.setattr(Rows, "__init__", counted)
    specviz.analyze(*blobs(600, 12, 3), groups=groups, tune=True, device="torch:cpu")
    assert 0 < sum(taken) <= sum(admitted)


def test_memory_that_torch_keeps_for_reuse_counts_as_room(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (1 << 30, 16 << 30))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 12 << 30)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 12 << 30)
    assert not TorchBackend("cuda").has_room_for(1 << 20)  # the work needs all that is left
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 2 << 30)
    assert TorchBackend("cuda").has_room_for(4 << 30)
    assert not TorchBackend("cuda").has_room_for(6 << 30)


def test_mps_mixes_rows_as_numpy_does():
    generator = np.random.default_rng(0)
    table = generator.random((20, 5), np.float32)
    picks = generator.integers(20, size=(7, 4), dtype=np.int32)
    weights = generator.random((7, 4), np.float32)
    with stand_in("mps"):
        mps = TorchBackend("mps")
        mps.block_elements = 60
        found = mps.get(mps.mix_rows(mps.put(table), mps.put(picks, torch.int32), mps.put(weights)))
    np.testing.assert_allclose(found, NUMPY.mix_rows(table, picks, weights), rtol=1e-6)


OPERATIONS = (
    torch.backends.cuda.matmul,
    torch.backends.cudnn.conv,
    torch.backends.mkldnn.matmul,
    torch.backends.mkldnn.conv,
)


def precisions():
    return [each.fp32_precision for each in OPERATIONS]


@pytest.fixture
def fresh_switches():
    def reset():
        torch.set_float32_matmul_precision("highest")
        backends = torch.backends
        for each in (backends, backends.cudnn, backends.cuda.matmul, backends.mkldnn.matmul):
            each.fp32_precision = "none"

    reset()
    yield
    reset()


@pytest.mark.parametrize(
    "choose",
    [
        lambda: None,
        lambda: setattr(torch.backends, "fp32_precision", "tf32"),
        lambda: setattr(torch.backends, "fp32_precision", "ieee"),
        lambda: setattr(torch.backends.cudnn, "fp32_precision", "tf32"),
        lambda: setattr(torch.backends.cuda.matmul, "fp32_precision", "tf32"),
        lambda: setattr(torch.backends.cuda.matmul, "allow_tf32", True),
        lambda: torch.set_float32_matmul_precision("medium"),
    ],
)
def test_the_callers_switches_behave_afterwards_as_they_did_before(choose, fresh_switches):
    def behaviour():
        own = torch.backends.fp32_precision
        seen = [own]
        for value in ("ieee", "tf32", own):
            torch.backends.fp32_precision = value
            seen.append(precisions())
        return seen

    choose()
    before = behaviour()
    with TorchBackend("cpu").full_precision():
        assert set(precisions()) == {"ieee"}
        assert not torch.backends.cuda.matmul.allow_tf32
    assert behaviour() == before


def test_threads_that_overlap_keep_full_precision_until_the_last_leaves(fresh_switches):
    torch.backends.fp32_precision = "tf32"
    entered = threading.Event()
    may_leave = threading.Event()

    def second():
        with true_float32("cpu"):
            entered.set()
            may_leave.wait()

    thread = threading.Thread(target=second)
    with true_float32("cpu"):
        thread.start()
        entered.wait()
    meanwhile = precisions()
    may_leave.set()
    thread.join()
    assert set(meanwhile) == {"ieee"}
    assert set(precisions()) == {"tf32"}
