"""The fast mode. Where the processor has no bfloat16 torch emulates it, with the same rounding."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file
from torchvision.transforms import ToTensor

import specviz
from specviz import InputError, load
from specviz.cli import main
from specviz.devices import DevicePicker
from specviz.errors import Cancelled
from specviz.extract import bfloat16, fast_mode, jobs
from specviz.extract.encoder import LoadedEncoder, Runner
from specviz.extract.on_ray import workers_runner
from specviz.extract.request import Request
from specviz.extract.run import extract, load_runner
from specviz.text import with_flags
from tests.extract.networks import randomized
from tests.helpers import write_images
from tests.stand_in import stand_in

DETECTION = bfloat16.processor_gains
MODEL = "test_resnet"


@pytest.fixture(autouse=True)
def processor(monkeypatch):
    """It has bfloat16, until a test says otherwise."""

    def has_bfloat16(answer):
        monkeypatch.setattr(bfloat16, "processor_gains", lambda: answer)

    has_bfloat16(True)
    return has_bfloat16


@pytest.fixture
def plain(tmp_path):
    torch.manual_seed(0)
    weights = tmp_path / "weights.safetensors"
    save_file(randomized(timm.create_model(MODEL)).state_dict(), weights)
    images, out = str(write_images(tmp_path / "images", each=12)), str(tmp_path / "out")
    return Request(images, MODEL, out, weights=str(weights), size=32, device="cpu", workers=0)


@pytest.fixture
def fast(plain):
    return replace(plain, fast=True)


def command(request, *more):
    flags = ["--model", MODEL, "--weights", request.weights, "--size", "32", "--device", "cpu"]
    return main(["extract", request.images, *flags, "--out", request.out, *more])


def features_of(request, name):
    extract(replace(request, out=request.out + name))
    return np.array(load(request.out + name).features)


def stop(done, total):
    if done >= 8:
        raise Cancelled


@pytest.mark.parametrize(
    ("capabilities", "has_acl", "gains"),
    [
        ({"avx2": True, "avx512_f": True, "avx512_bf16": False}, False, False),
        ({"avx512_bf16": True}, False, True),
        ({"amx_bf16": True}, False, True),
        ({"bf16": True}, True, True),
        ({"bf16": True}, False, False),
        ({"bf16": False}, True, False),
    ],
)
def test_which_processors_gain(monkeypatch, capabilities, has_acl, gains):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities, raising=False)
    monkeypatch.setattr("torch.backends.mkldnn.is_available", lambda: True)
    monkeypatch.setattr("torch.backends.mkldnn.is_acl_available", lambda: has_acl, raising=False)
    assert DETECTION() == gains
    monkeypatch.setattr("torch.backends.mkldnn.is_available", lambda: False)
    assert not DETECTION()


@pytest.mark.parametrize("answer", [False, True])
def test_the_lowest_torch_is_asked_in_its_own_way(monkeypatch, answer):
    monkeypatch.delattr(torch.cpu, "get_capabilities", raising=False)
    monkeypatch.setattr("torch.backends.mkldnn.is_available", lambda: True)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: answer)
    assert DETECTION() == answer


@pytest.mark.parametrize("name", ["test_resnet", "test_vit", "test_convnext", "test_nfnet"])
def test_weights_that_are_rounded_once_give_the_features_of_plain_autocast(name):
    size = {"img_size": 32} if name == "test_vit" else {}
    network = randomized(timm.create_model(name, num_classes=0, **size))
    before = {key: each.clone() for key, each in network.state_dict().items()}
    batch = torch.randn(2, 3, 32, 32)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        expected = network(batch).float()
    runner = Runner(LoadedEncoder(network, None, network, {}), DevicePicker(), 2, False, True)
    np.testing.assert_array_equal(runner(batch), expected)
    torch.testing.assert_close(dict(network.state_dict()), before, rtol=0, atol=0)


def test_it_is_recorded_and_changes_the_features_slightly(plain, capsys):
    assert command(plain, "--fast") == 0
    assert "The network ran in bfloat16 (--fast)" in capsys.readouterr().err
    stored, exact = load(plain.out), features_of(plain, "-exact")
    assert stored.provenance["precision"] == "mixed bfloat16"
    assert 1e-4 < np.linalg.norm(stored.features - exact) / np.linalg.norm(exact) < 0.05
    assert command(plain, "--fast") == 0


def test_it_says_where_it_changed_nothing(plain, processor, capsys):
    with pytest.warns(UserWarning, match="changed nothing, since this encoder has no weights"):
        specviz.extract(plain.images, "pixels", fast=True)
    processor(False)
    assert command(plain, "--fast") == 0
    assert "(--fast) changed nothing, since this processor has no" in capsys.readouterr().err
    assert load(plain.out).provenance["precision"] == "float32"
    np.testing.assert_array_equal(load(plain.out).features, features_of(plain, "-exact"))
    with pytest.warns(UserWarning, match=r"\(fast=True\) changed nothing"):
        specviz.extract([(torch.ones(3), 0), (torch.ones(3), 1)], torch.nn.Linear(3, 2), fast=True)


@pytest.mark.filterwarnings("ignore:.*(CUDA|accelerator)")
def test_a_gpu_is_left_as_it_is(fast):
    with stand_in("cuda"):
        runner = load_runner(replace(fast, device="cuda"))
    assert runner.precision == "mixed float16"
    assert "runs on a GPU" in runner.obstacle_to_bfloat16()


def test_what_it_cannot_go_with(plain, fast, capsys):
    assert command(plain, "--fast", "--full-precision") == 2
    assert "cannot go with full precision (--full-precision)" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"Keep them to the CPU \(device='cpu'\)"):
        extract(replace(fast, device="auto"), ray_address="local")


@pytest.mark.parametrize("update", [False, True])
@pytest.mark.parametrize("begins_fast", [False, True])
def test_a_run_is_resumed_only_in_its_own_precision(plain, begins_fast, update):
    first = replace(plain, fast=begins_fast, update=update)
    with pytest.raises(Cancelled):
        extract(first, stop)
    advice = "use the fast mode" if begins_fast else "leave out the fast mode"
    with pytest.raises(InputError, match=f"out.partial was computed in .* To keep it, {advice}"):
        extract(replace(first, fast=not begins_fast))
    extract(first)
    np.testing.assert_array_equal(load(plain.out).features, features_of(first, "-at-once"))


def test_a_shard_on_another_processor_is_refused(fast, processor):
    extract(fast, shard=(0, 2))
    processor(False)
    with pytest.raises(InputError, match="in mixed bfloat16, and this run would use float32"):
        extract(fast, shard=(1, 2))
    processor(True)
    assert extract(fast, shard=(1, 2)).finished


@pytest.mark.parametrize("begins_fast", [False, True])
def test_a_finished_set_keeps_its_precision(plain, begins_fast):
    first = replace(plain, fast=begins_fast)
    extract(first)
    precision = load(plain.out).provenance["precision"]
    with pytest.raises(InputError, match="One set cannot have both"):
        extract(replace(first, fast=not begins_fast))
    write_images(Path(plain.images), ["cat", "dog", "eel"], each=12)
    with pytest.raises(InputError, match="One set cannot have both"):
        extract(replace(first, fast=not begins_fast, update=True))
    assert extract(replace(first, update=True)).changes.encoded == 12
    assert load(plain.out).provenance["precision"] == precision


def test_a_ray_worker_follows_its_driver_or_refuses(fast, processor):
    provenance = load_runner(fast).encoder.provenance
    in_bfloat16 = provenance | {"precision": "mixed bfloat16"}
    assert workers_runner(fast, in_bfloat16, False).in_bfloat16
    assert not workers_runner(fast, provenance | {"precision": "float32"}, False).in_bfloat16
    processor(False)
    with pytest.raises(InputError, match="cannot run in bfloat16 as the driver does"):
        workers_runner(fast, in_bfloat16, False)


class Fragile(torch.nn.Module):
    def __init__(self, last_step):
        super().__init__()
        self.layer, self.last_step = torch.nn.Conv2d(3, 4, 8), last_step

    def forward(self, batch):
        return self.last_step(self.layer(batch).mean(dim=(2, 3)))


@pytest.mark.parametrize(
    ("last_step", "cause"),
    [
        (lambda rows: torch.as_tensor(rows.numpy()), "BFloat16"),
        (lambda rows: 1 / (rows * 0 + 1.001 - 1), "its features are not finite"),
    ],
)
def test_a_network_that_fails_in_bfloat16_is_refused(plain, last_step, cause):
    module = Fragile(last_step)
    with pytest.raises(InputError, match=f"works in float32, but not in bfloat16.*{cause}"):
        specviz.extract(plain.images, module, ToTensor(), device="cpu", fast=True)
    assert module.layer.weight.dtype == torch.float32
    assert np.isfinite(specviz.extract(plain.images, module, ToTensor()).features).all()


def test_bfloat16_is_not_blamed_for_another_fault(plain):
    module = Fragile(lambda rows: rows @ torch.ones(5, 5))
    with pytest.raises(InputError, match="The model fails on cpu"):
        specviz.extract(plain.images, module, ToTensor(), device="cpu", fast=True)


def test_after_that_refusal_the_same_place_takes_float32(plain, fast):
    runner = load_runner(fast)
    runner.encoder.network.register_forward_hook(lambda *given: torch.tensor(given[2].numpy()))
    with pytest.raises(InputError, match="not in bfloat16"):
        extract(fast, runner=runner)
    assert extract(plain).finished


def test_predict_uses_bfloat16_where_it_can_and_says_where_not(fast, processor, tmp_path):
    write_images(Path(fast.images), each=30)
    extract(fast)
    assert main(["analyze", fast.out, "--save-weights", str(tmp_path / "probe.npz")]) == 0
    options = {"device": "cpu", "workers": 0}
    same = specviz.predict(tmp_path / "probe.npz", fast.images, **options)
    stored = specviz.predict(tmp_path / "probe.npz", fast.out)
    np.testing.assert_allclose(same.probabilities, stored.probabilities, atol=1e-6)
    assert "bfloat16" not in " ".join(same.notes)
    processor(False)
    other = specviz.predict(tmp_path / "probe.npz", fast.images, **options)
    assert "These images were encoded in float32, since this processor" in " ".join(other.notes)
    assert 0 < np.abs(other.probabilities - same.probabilities).max() < 0.05


def test_only_a_long_job_that_would_gain_mentions_it(plain, fast, processor, monkeypatch):
    def remarks(request):
        shutil.rmtree(request.out, ignore_errors=True)
        events = []
        extract(request, lambda done, total: events.append(done), remark=events.append)
        return [(events[at - 1], each) for at, each in enumerate(events) if isinstance(each, str)]

    monkeypatch.setattr(fast_mode, "_SECONDS_TO_JUDGE", 0)
    monkeypatch.setattr(fast_mode, "_LONG_SECONDS", np.inf)
    assert remarks(plain) == []
    monkeypatch.setattr(fast_mode, "_LONG_SECONDS", 0)
    ((done, sentence),) = remarks(plain)
    assert done == 8 and "(fast=True)" in sentence
    assert remarks(fast) == remarks(replace(plain, full_precision=True)) == []
    assert remarks(replace(plain, model="pixels", weights=None)) == []
    shutil.rmtree(plain.out)
    with pytest.raises(Cancelled):
        extract(plain, stop)
    assert remarks(plain) == []
    processor(False)
    assert remarks(plain) == []


def test_a_job_shows_its_stages_and_that_nothing_changed(fast, processor, tmp_path, monkeypatch):
    processor(False)
    monkeypatch.setattr(jobs.threading.Thread, "start", lambda self: None)
    (tmp_path / "request.json").write_text(json.dumps(vars(fast)))
    stages, report = [], jobs.Job._report
    monkeypatch.setattr(
        jobs.Job, "_report", lambda job, status: (stages.append(status.stage), report(job, status))
    )
    jobs.Job(tmp_path).work()
    expected = ["Listing the images", "Checking the images", "Loading the encoder"]
    assert list(dict.fromkeys(filter(None, stages)))[:3] == expected
    assert "(--fast) changed nothing" in with_flags(jobs.Job(tmp_path).status().notes[-1])


def test_full_precision_turns_off_tf32_and_the_callers_autocast():
    seen = []

    def forward(batch):
        seen.append(torch.backends.cudnn.conv.fp32_precision)
        return batch @ batch.T

    runner = Runner(LoadedEncoder(torch.nn.Identity(), None, forward, {}), DevicePicker(), 1, True)
    with torch.autocast("cpu", torch.bfloat16):
        assert runner(torch.tensor([[1.001]]))[0, 0] == pytest.approx(1.002001)
    assert seen == ["ieee"]
    assert torch.backends.cudnn.conv.fp32_precision == "tf32"
