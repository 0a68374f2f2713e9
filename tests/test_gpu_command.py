"""`make gpu` passes on the stand-in device, and fails when that device is wrong."""

import pytest
import torch

from benchmarks.gpu import certificates
from benchmarks.gpu.__main__ import main
from benchmarks.gpu.session import Session
from benchmarks.gpu.sizes import SMALL
from specviz import devices
from specviz.bounds import CERTIFICATES
from specviz.studies import workbench
from specviz.theory.backend import NUMPY, TorchBackend
from tests.stand_in import stand_in

pytestmark = pytest.mark.slow


def test_it_passes_on_the_stand_in(capsys):
    assert main(["--stand-in"]) == 0
    printed = capsys.readouterr().out
    for certificate in CERTIFICATES.values():
        assert f"ok     plain, {certificate.title}" in printed
    assert "times as fast" in printed
    assert "the times mean nothing" in printed.splitlines()[-1]


def test_convolutions_as_rough_as_tf32_fail_it_before_any_benchmark(monkeypatch, capsys):
    forward = torch.nn.Conv2d.forward

    def rough(self, images):
        if images.device.type == "cuda":
            return self._conv_forward(images.half().float(), self.weight.half().float(), self.bias)
        return forward(self, images)

    monkeypatch.setattr(torch.nn.Conv2d, "forward", rough)
    monkeypatch.setattr(certificates, "check", lambda session: None)
    assert main(["--stand-in"]) == 1
    printed = capsys.readouterr()
    assert "test_resnet, full precision;" in printed.err
    assert "mixed precision" not in printed.err
    assert "times as fast" not in printed.out


def as_rough_as_tf32(self, values, dtype=None, put=TorchBackend.put):
    placed = put(self, values, dtype)
    return placed.half().float() if placed.dtype == torch.float32 else placed


def scaled_by(factor, mix_rows=TorchBackend.mix_rows):
    return lambda *arguments: factor * mix_rows(*arguments)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "failure"),
    [
        (TorchBackend, "put", as_rough_as_tf32, "margins"),
        (TorchBackend, "put", as_rough_as_tf32, "spectrum"),
        (TorchBackend, "mix_rows", scaled_by(0.99), "losses"),
        (TorchBackend, "mix_rows", scaled_by(0.3), "noisy-probe bound"),
        (workbench, "choose_backend", lambda *arguments: NUMPY, "device"),
    ],
)
def test_a_wrong_analysis_is_caught(owner, name, fault, failure, monkeypatch, tmp_path):
    monkeypatch.setattr(owner, name, fault)
    session = Session("cuda", SMALL, tmp_path)
    with stand_in("cuda"):
        certificates.check_case(session, "plain", SMALL.spilled.make())
    assert any(each.startswith(f"plain, {failure}") for each in session.failures)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "needs a GPU"),
        (["--device", "cpu"], "needs a GPU"),
        (["--device", "cuda:99"], "'cuda:99' is not available"),
    ],
)
def test_it_fails_without_a_gpu(words, message, monkeypatch, capsys):
    monkeypatch.setattr(devices, "_accelerator", lambda: "cpu")
    assert main(words) == 2
    assert message in capsys.readouterr().err
