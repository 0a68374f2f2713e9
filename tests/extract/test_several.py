"""Several layers, checkpoints or models at once, and extraction from Python."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
from torchvision.transforms import ToTensor

import specviz
from specviz import InputError, load
from specviz.cli import main
from specviz.data import library
from specviz.errors import Cancelled
from specviz.extract import jobs
from specviz.extract.part_encoder import PartEncoder
from specviz.extract.request import Request, several
from specviz.extract.run import extract, extract_all, load_runner
from tests.extract.networks import randomized
from tests.extract.test_running import wait_until
from tests.helpers import run_json, write_images


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_images(Path("photos"), each=20)
    for name in ("late", "early"):
        torch.save(randomized(timm.create_model("test_vit")).state_dict(), f"{name}.pt")
    return Request("photos", "test_vit", "out", weights="late.pt", size=32)


COMMAND = "extract photos --model test_vit --size 32 --weights late.pt --weights early.pt --out out"


def test_two_commands_lead_from_photos_to_a_recommendation(run, capsys):
    for shard in ("1/2", "0/2"):
        with pytest.raises(InputError, match=r"no file|unfinished"):
            load("out")
        assert (
            main([*COMMAND.split(), "--layer", "blocks.5", "--layer", "blocks.1", "--shard", shard])
            == 0
        )
    assert "Loaded" in capsys.readouterr().err
    document = run_json(capsys, "compare", "out", "--quick")
    names = [f"{weights}-blocks.{layer}" for weights in ("late", "early") for layer in (1, 5)]
    assert [model["name"] for model in document["models"]] == names and document["recommendation"]
    assert specviz.compare("out", quick=True).to_frame()["name"].tolist() == names
    alone = specviz.extract("photos", "test_vit", weights="early.pt", size=32)
    np.testing.assert_allclose(load("out/early-blocks.5").features, alone.features, atol=1e-5)
    assert load("out/late-blocks.1").provenance["layer"] == "blocks.1"
    with pytest.raises(InputError, match="several feature sets"):
        load("out")


def test_a_stop_between_two_models_is_seen_and_resumed(run):
    requests, counted = several(run, ["test_vit"], ["late.pt", "early.pt"]), []

    def stop_at_the_second(request):
        if request.place:
            raise Cancelled
        return lambda done, total: None

    with pytest.raises(Cancelled):
        extract_all(requests, stop_at_the_second)
    with pytest.raises(InputError, match="early is unfinished"):
        specviz.compare("out")
    extract_all(requests, lambda each: lambda done, total: counted.append(each.name))
    assert set(counted) == {"early"} and len(specviz.compare("out", quick=True).encoders) == 2


def test_requests_that_make_no_sense_are_refused(run):
    with pytest.raises(InputError, match="2 models and 1 files"):
        several(run, ["a", "b"], ["late.pt"])
    with pytest.raises(InputError, match="need a folder"):
        extract(replace(run, out="x.npz", layers=["all"]))
    assert [each.name for each in several(run, ["resnet18", "hf:a/b"], [])] == ["resnet18", "b"]


def test_a_job_puts_each_layer_in_the_library(run):
    absolute = {name: str(Path(getattr(run, name)).absolute()) for name in ("images", "weights")}
    job = jobs.start(replace(run, layers=["blocks.0", "blocks.1"], **absolute), "mine")
    wait_until(lambda: not job.status().is_active)
    assert job.sets() == library.names() == ["mine-blocks.0", "mine-blocks.1"]


def test_a_damaged_part_is_encoded_again_and_a_damaged_plan_is_named(run):
    extract(run, shard=(0, 2))
    Path("out.partial/part-000000.npz").write_bytes(b"PK\3\4 cut")
    Path("out.partial/plan.json").write_text("{")
    with pytest.raises(InputError, match=r"plan\.json is damaged"):
        extract(run)
    Path("out.partial/plan.json").unlink()
    Path("out").mkdir()  # as a merge that was killed leaves it
    with pytest.raises(InputError, match="unfinished"):
        load("out")
    extract(run)
    assert (
        load("out").digest
        == specviz.extract("photos", "test_vit", weights="late.pt", size=32).digest
    )


@pytest.mark.parametrize("free", [0, 1 << 40])
def test_decoders_last_across_parts_and_need_no_shared_memory(free, run, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    runner, shared, workers = load_runner(replace(run, model="pixels", weights=None)), [], set()
    forward = runner.encoder.forward
    runner.encoder = replace(
        runner.encoder, forward=lambda x: shared.append(x.is_shared()) or forward(x)
    )
    encoder = PartEncoder(run.find_images(), runner, False, 1)
    for index in range(2):
        (part,) = encoder.encode({index: range(8 * index, 8 * index + 8)}, lambda count: None)
        workers |= {each.pid for each in encoder._loader._iterator._workers}
        assert len(part.features) == 8
    assert len(workers) == 1 and shared == [free > 0] * 2


def test_the_users_own_module_on_a_folder_or_a_dataset(run):
    layers = torch.nn.Conv2d(3, 5, 3), torch.nn.BatchNorm2d(5), torch.nn.ReLU(inplace=True)
    module = torch.nn.Sequential(*layers, torch.nn.AdaptiveAvgPool2d(1))
    dataset = torchvision.datasets.ImageFolder("photos", ToTensor())
    found = [
        specviz.extract("photos", module, ToTensor()),
        specviz.extract(dataset, module),
        specviz.extract(torchvision.datasets.ImageFolder("photos"), module, ToTensor()),
    ]
    inner = specviz.extract(Path("photos"), module, ToTensor(), layer="1", pooling="mean")
    assert module.training and not layers[1].running_mean.any()
    pixels = torch.stack([image for image, _ in dataset])
    with torch.no_grad():
        for each in found:
            np.testing.assert_allclose(each.features, module.eval()(pixels).flatten(1), atol=1e-6)
            assert (each.classes, each.labels.tolist()) == (("cat", "dog"), dataset.targets)
        np.testing.assert_allclose(inner.features, module[:2](pixels).mean(dim=(2, 3)), atol=1e-6)
    for arguments, message in (((module,), "its transform"), ((module[:2], ToTensor()), "pooling")):
        with pytest.raises(InputError, match=message):
            specviz.extract("photos", *arguments)
