"""Resuming, sharding and background jobs, against one plain run."""

import errno
import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import psutil
import pytest
import timm
from safetensors.torch import save_file

from specviz import InputError, load
from specviz.cli import main
from specviz.data import library, store
from specviz.data.images.thumbnails import thumbnails
from specviz.errors import Cancelled
from specviz.extract import jobs
from specviz.extract.parts import Workspace
from specviz.extract.request import Request
from specviz.extract.run import extract
from tests.helpers import write_images


@pytest.fixture
def pixels(tmp_path):
    write_images(tmp_path / "images", each=20)
    return Request(str(tmp_path / "images"), "pixels", str(tmp_path / "out"), size=4)


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """A request that takes a few seconds, with its result from one undisturbed run."""
    folder = tmp_path_factory.mktemp("network")
    save_file(timm.create_model("resnet10t").state_dict(), folder / "weights.safetensors")
    write_images(folder / "images", each=100)
    weights = str(folder / "weights.safetensors")
    request = Request(str(folder / "images"), "resnet10t", str(folder / "plain"), weights=weights)
    extract(request)
    return request, load(request.out)


def wait_until(holds, seconds=120):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def plain_digest(request):
    extract(replace(request, out=request.out + "-plain"))
    return load(request.out + "-plain").digest


@pytest.mark.parametrize("workers", [0, 2])
def test_unreadable_images_are_listed_and_labels_stay_aligned(pixels, workers, tmp_path, capsys):
    for index in range(9):  # a whole part, and one more
        (tmp_path / "images" / "cat" / f"cat{index:03d}.png").write_bytes(b"no image")
    cut = tmp_path / "images" / "dog" / "dog005.png"
    cut.write_bytes(cut.read_bytes()[:200])
    out = tmp_path / "out.npz"
    arguments = ["extract", pixels.images, "--model", "pixels", "--out", str(out)]
    assert main([*arguments, "--workers", str(workers)]) == 0
    assert "Skipped dog/dog005.png" in capsys.readouterr().err
    arrays, stored = np.load(out), load(out)
    np.testing.assert_array_equal(arrays["features"].mean(axis=1) > 60, arrays["labels"])
    assert (stored.n, len(stored.provenance["skipped"])) == (30, 10)
    assert list(thumbnails(stored, [0, 29])) == [0, 29]
    shutil.rmtree(pixels.images)
    assert thumbnails(stored, [0]) == {}


def test_it_resumes_without_doing_parts_again(pixels):
    def stop(done, total):
        if done >= 16:
            raise Cancelled

    with pytest.raises(Cancelled):
        extract(pixels, stop)
    with pytest.raises(InputError, match="unfinished"):
        load(pixels.out)
    with pytest.raises(InputError, match="other images or settings"):
        extract(replace(pixels, size=8))
    counts = []
    extract(pixels, lambda done, total: counts.append(done))
    assert counts == [16, 24, 32, 40]
    assert load(pixels.out).digest == plain_digest(pixels)


@pytest.mark.parametrize("where", ["a part", "the merge"])
def test_a_full_disk_loses_nothing(where, pixels, monkeypatch, tmp_path):
    write = Workspace.write

    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        if where == "a part":
            patch.setattr(
                Workspace, "write", lambda w, part: (full if part.index == 3 else write)(w, part)
            )
        else:
            patch.setattr(store, "_stream_npy", full)
        with pytest.raises(InputError, match="disk is full"):
            extract(pixels)
    assert len(list(tmp_path.glob("out.partial/part-*"))) == (3 if where == "a part" else 5)
    assert extract(pixels).finished
    assert load(pixels.out).digest == plain_digest(pixels)
    assert not (tmp_path / "out.partial").exists()


def test_a_killed_merge_leaves_nothing_behind(pixels, tmp_path):
    extract(pixels, shard=(0, 2))
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / ".features.npy.0123abcd.tmp").touch()
    assert extract(pixels).finished
    assert {file.name for file in (tmp_path / "out").iterdir()} == {
        "features.npy",
        "manifest.json",
        "rows.npz",
    }


def test_nothing_else_is_overwritten(pixels, tmp_path):
    (tmp_path / "mine.npz").write_text("precious")
    extract(pixels)
    for request in (
        replace(pixels, out=str(tmp_path / "mine.npz")),
        replace(pixels, size=8),
        replace(pixels, out=f"{pixels.images}/cat"),
    ):
        with pytest.raises(InputError, match="holds something else"):
            extract(request)
    assert (tmp_path / "mine.npz").read_text() == "precious"
    assert extract(pixels).finished


def test_shards_in_any_order(pixels):
    assert [extract(pixels, shard=(i, 3)).finished for i in (2, 0, 1)] == [False, False, True]
    assert load(pixels.out).digest == plain_digest(pixels)


def test_a_shard_whose_folder_another_has_just_merged_ends_well(pixels):
    others = []

    def let_another_finish(done, total):
        if not others:
            others.append(extract(pixels))

    assert extract(pixels, let_another_finish, shard=(0, 2)).finished
    assert load(pixels.out).digest == plain_digest(pixels)


def test_shards_at_the_same_time(pixels):
    command = [sys.executable, "-m", "specviz", "extract", pixels.images, "--model", "pixels"]
    command += ["--size", "4", "--out", pixels.out + ".npz", "--shard"]
    shards = [subprocess.Popen([*command, f"{index}/3"]) for index in range(3)]
    assert [shard.wait() for shard in shards] == [0, 0, 0]
    assert load(pixels.out + ".npz").digest == plain_digest(pixels)


def test_a_job_is_cancelled_then_killed_and_ends_with_the_same_features(network):
    request, plain = network
    job = jobs.start(request, "mine")
    wait_until(lambda: job.status().seconds_left is not None)
    job.cancel()
    wait_until(lambda: job.status().state == "cancelled")
    reached = job.status().done
    assert library.names() == []

    def own_processes():
        children = psutil.Process().children()
        return [
            child
            for child in children
            if child.status() != "zombie" and str(job.folder) in child.cmdline()
        ]

    job.launch()
    wait_until(lambda: job.status().done > reached)
    own_processes()[-1].kill()
    wait_until(lambda: job.status().state == "interrupted")
    assert jobs.all_jobs() == [job]

    job.launch()
    wait_until(lambda: not job.status().is_active)
    assert job.status().state == "done"
    job.discard()
    np.testing.assert_allclose(
        library.open_entry("mine").features, plain.features, rtol=1e-4, atol=1e-7
    )


def test_a_failed_job_tells_why(pixels):
    job = jobs.start(replace(pixels, device="cuda:99"), "mine")
    wait_until(lambda: not job.status().is_active)
    assert job.status().state == "failed" and "cuda:99" in job.status().message


def test_an_extraction_records_what_its_encoder_costs(network):
    recorded, model = network[1].provenance, timm.create_model("resnet10t", num_classes=0)
    assert recorded["parameters"] == sum(each.numel() for each in model.parameters())
    assert recorded["images_per_second"] > 0 and recorded["device"]


def test_parts_that_record_no_cost_still_resume(pixels, tmp_path):
    extract(pixels, shard=(0, 2))
    folder = tmp_path / "out.partial"
    plan = json.loads((folder / "plan.json").read_text())
    del plan["parameters"]
    (folder / "plan.json").write_text(json.dumps(plan))
    for part in folder.glob("part-*"):
        np.savez(part, **{key: value for key, value in np.load(part).items() if key != "timing"})
    assert extract(pixels).finished and load(pixels.out).digest == plain_digest(pixels)


def test_a_double_click_starts_one_job(pixels):
    first, second = (jobs.start(pixels, "mine") for _ in range(2))
    assert first == second and jobs.all_jobs() == [first]
    wait_until(lambda: first.status().state == "done")
