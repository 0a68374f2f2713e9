"""The GPU paths on a stand-in device. This shows that no tensor strays, and nothing of speed."""

from functools import partial

import numpy as np
import pytest
import torch

import specviz
from specviz import devices
from specviz.analysis import fitting
from specviz.cli import main
from specviz.theory import backend
from specviz.theory.backend import TorchBackend
from tests.helpers import blobs, bounds_of, write_images
from tests.stand_in import DeviceFault, stand_in

pytestmark = pytest.mark.slow
DATA = blobs(400, 12, 3)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("cuda", {"tune": True, "balanced": True}), ("mps", {"train_on_bound": True, "beta": 1})],
)
def test_an_analysis_keeps_its_tensors_on_the_device(kind, settings):
    with stand_in(kind) as device:
        found = specviz.analyze(*DATA, device=kind, **settings)
    assert device.operations > 1000
    assert bounds_of(found) == pytest.approx(
        bounds_of(specviz.analyze(*DATA, **settings)), abs=0.03
    )


def left_on_the_cpu(self, values, dtype=None):
    return torch.tensor(values, dtype=dtype or torch.float32)


@pytest.mark.parametrize(
    ("name", "fault", "message"),
    [
        ("get", lambda self, values: values.numpy(), "numpy"),
        ("put", left_on_the_cpu, "mixes devices"),
        ("wide", property(lambda self: torch.float64, lambda self, value: None), "float64"),
    ],
)
def test_the_stand_in_catches_a_planted_fault(name, fault, message, monkeypatch):
    monkeypatch.setattr(TorchBackend, name, fault, raising=False)
    with stand_in("mps"), pytest.raises(DeviceFault, match=message):
        specviz.analyze(*DATA, device="mps")


@pytest.mark.parametrize(
    "fails",
    [
        {"floor": NotImplementedError("no such operation")},
        {"exp": torch.OutOfMemoryError("full")},
    ],
)
def test_auto_falls_back_on_the_cpu_with_a_note(fails, monkeypatch):
    monkeypatch.setattr(backend, "_WORTH_A_GPU", 0)
    monkeypatch.setattr(devices, "_accelerator", lambda: "mps")
    with stand_in("mps", **fails):
        found = specviz.analyze(*DATA)
        with pytest.raises(specviz.InputError, match=r"'mps' failed.*device=.cpu.*was: (no|full)"):
            specviz.analyze(*DATA, device="mps")
    assert "The CPU took over from mps" in found.warnings[-1]
    assert bounds_of(found) == bounds_of(specviz.analyze(*DATA, device="cpu"))


OTHER = blobs(400, 8, 3)
STUDIES = {
    "fit_probe": partial(specviz.fit_probe, *DATA),
    "spectrum": partial(specviz.analyze, DATA[0]),
    "compare": partial(specviz.compare, [DATA, OTHER], quick=True),
    "claims": partial(specviz.claims, [DATA, OTHER]),
    "remedies": partial(specviz.remedies, *DATA),
    "label_budget": partial(specviz.label_budget, *DATA),
    "ablations": partial(specviz.ablations, *DATA),
    "shift": partial(specviz.shift, DATA, blobs(300, 12, 3, seed=1)),
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_named_device_that_fails_is_a_clear_error(name):
    with (
        stand_in("cuda", tensor=torch.OutOfMemoryError("CUDA out of memory.")),
        pytest.raises(specviz.InputError, match=r"^The device 'cuda' failed.*out of memory"),
    ):
        STUDIES[name](device="cuda")


@pytest.mark.parametrize("name", ["compare", "remedies"])
def test_no_study_goes_on_without_the_fits_on_which_the_device_failed(name, monkeypatch):
    def full(*arguments, **options):
        raise torch.OutOfMemoryError("full")

    monkeypatch.setattr(fitting, "cross_validate", full)
    with stand_in("cuda"), pytest.raises(specviz.InputError, match=r"^The device 'cuda' failed"):
        STUDIES[name](device="cuda")


def test_the_command_names_a_failed_device_without_a_traceback(capsys):
    with stand_in("cuda", exp=torch.OutOfMemoryError("full")):
        assert main(["analyze", "synthetic:n=300,d=8,k=3", "--tune", "--device", "cuda"]) == 2
    assert "--device cpu" in capsys.readouterr().err


@pytest.mark.parametrize("fails", [{}, {"conv2d": torch.OutOfMemoryError("full")}])
def test_extraction_on_the_device_or_after_it_failed(fails, tmp_path, monkeypatch):
    import timm

    torch.save(timm.create_model("test_vit").state_dict(), tmp_path / "w.pt")
    job = partial(
        specviz.extract,
        write_images(tmp_path / "i"),
        "test_vit",
        weights=tmp_path / "w.pt",
        layer="blocks.2",
    )
    expected = job(device="cpu")
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("mps"))
    with stand_in("mps", **fails) as device:
        found = job()
    np.testing.assert_allclose(found.features, expected.features, atol=1e-4)
    assert device.operations > 50
    assert (found.provenance["device"], "took over" in found.notes[-1]) == (
        ("cpu", True) if fails else ("mps", False)
    )
