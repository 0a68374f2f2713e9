"""Extraction on Ray, against one plain run."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
import transformers

from specviz import InputError, devices, load
from specviz.extract import models, timm_models
from specviz.extract.encoder import UnreachableModel
from specviz.extract.on_ray import workers_runner
from specviz.extract.presets import PRESETS, Preset
from specviz.extract.request import Request, several
from specviz.extract.run import extract, extract_all
from tests.extract.networks import TINY, randomized
from tests.extract.test_running import network  # noqa: F401
from tests.helpers import ROOT, unavailable, write_images

# Ray looks for its address and for cloud metadata, so it runs where there is only loopback.
ISOLATED = [
    "unshare",
    "--net",
    "--map-root-user",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


def on_ray(mishap, *requests):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        unavailable("a network namespace cannot be made here")
    script = [sys.executable, "-m", "tests.extract.ray_run", mishap]
    script += [json.dumps(vars(request)) for request in requests]
    return subprocess.run(
        [*ISOLATED, *script], cwd=ROOT, capture_output=True, text=True, timeout=400
    )


@pytest.fixture
def small(tmp_path):
    write_images(tmp_path / "images", each=6)
    for name in ("test_vit", "test_resnet"):
        torch.save(randomized(timm.create_model(name)).state_dict(), tmp_path / f"{name}.pt")
    paths = (str(tmp_path / name) for name in ("images", "out", "test_vit.pt"))
    images, out, weights = paths
    return Request(images, "test_vit", out, weights=weights, size=32, workers=1)


def test_a_worker_killed_on_the_way(network, tmp_path):  # noqa: F811
    request, plain = network
    request = replace(request, out=str(tmp_path / "on-ray"), workers=2)
    run = on_ray("kill", request)
    assert run.returncode == 0, run.stderr[-3000:]
    assert "killed 1 of 2 workers" in run.stdout
    found = load(request.out)
    np.testing.assert_allclose(found.features, plain.features, rtol=1e-4, atol=1e-7)
    np.testing.assert_array_equal(found.ids, plain.ids)


def test_layers_of_several_models(small, tmp_path):
    names = ["test_vit", "test_resnet"]
    request = replace(small, layers=["all"], normalise="clip", model_option="act_layer=silu")
    requests = several(request, names, [str(tmp_path / f"{name}.pt") for name in names])
    run = on_ray("none", *requests)
    assert run.returncode == 0, run.stderr[-3000:]
    here = [replace(each, out=str(tmp_path / "plain"), workers=0) for each in requests]
    sets = [path for each in extract_all(here, lambda _: lambda *_: None) for path in each.sets]
    assert len(sets) == 6 + 5
    for path in sets:
        found = load(tmp_path / "out" / path.name)
        np.testing.assert_allclose(found.features, load(path).features, rtol=1e-4, atol=1e-5)


def test_a_worker_with_other_weights_gives_no_part(small, tmp_path):
    run = on_ray("change", small)
    assert "A Ray worker failed: It loaded another encoder" in run.stderr
    assert not list(tmp_path.glob("out.partial/part-*"))


def test_a_worker_keeps_to_the_drivers_copy_of_a_preset(tmp_path, monkeypatch):
    def unreachable(name, *arguments):
        raise UnreachableModel(name)

    transformers.ViTModel(transformers.ViTConfig(**TINY)).save_pretrained(tmp_path)
    transformers.ViTImageProcessor().save_pretrained(tmp_path)
    monkeypatch.setitem(PRESETS, "both", Preset("", "test_vit", 16, "cls", mirror=str(tmp_path)))
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **more: create(name, **more))
    request = Request("", "both", "")
    of_timm, of_mirror = (models.load_encoder(request, each).provenance for each in (False, True))
    assert workers_runner(request, of_mirror, False).encoder.provenance == of_mirror
    monkeypatch.setattr(timm_models, "load_timm", unreachable)
    with pytest.raises(InputError, match="and the driver's is test_vit"):
        workers_runner(request, of_timm, False)


@pytest.mark.parametrize(
    ("gpu", "note"), [("cpu", "could not use its GPU"), ("cuda:99", "The CPU took over from cuda")]
)
def test_a_fallback_to_the_cpu_reaches_the_set_from_another_process(gpu, note, small, monkeypatch):
    request = replace(small, device="cpu", workers=0)
    provenance = models.load_encoder(request).provenance
    monkeypatch.setattr(devices, "_accelerator", lambda: gpu)
    monkeypatch.setattr(devices, "_works", lambda device: True)
    if not torch.cuda.is_available():  # a build without CUDA asserts, where a broken GPU raises

        def fail():
            raise RuntimeError("CUDA error")

        monkeypatch.setattr(torch.cuda, "_lazy_init", fail)
    runner = workers_runner(replace(request, device="auto"), provenance, has_gpu=True)
    extract(request, shard=(0, 2), runner=runner)
    extract(request, shard=(1, 2))
    assert sum(note in each for each in load(request.out).notes) == 1


def test_a_worker_does_not_leave_a_device_that_was_asked_for(small, monkeypatch):
    provenance = models.load_encoder(small).provenance
    monkeypatch.setattr(devices, "_works", lambda device: device == "cpu")
    with pytest.raises(InputError, match="'cuda' is not available"):
        workers_runner(replace(small, device="cuda"), provenance, has_gpu=False)
