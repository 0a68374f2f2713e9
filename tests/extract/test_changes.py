"""Changed images are never answered with old features, or shown beside them."""

import json
import os
import shutil
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from specviz import InputError, load
from specviz.cli import main
from specviz.data import library
from specviz.data.images.thumbnails import thumbnails
from specviz.extract import jobs, run
from specviz.extract.request import Request
from specviz.extract.run import extract
from specviz.studies.alignment import mismatches
from tests.extract.test_running import wait_until

REQUEST = Request("images", "pixels", "out", size=4)
COUNT = 40
ROWS = range(COUNT)


def path_of(row):
    return Path("images", "cat" if row < COUNT / 2 else "dog", f"{row:02d}.bmp")


def paint(row, grey):
    """A BMP file has the same size whatever it shows."""
    path_of(row).parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (8, 8), grey).save(path_of(row))


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for row in ROWS:
        paint(row, row + 1)


def packed(kind):
    """The present images in one kind of container."""
    if kind == "zip":
        return replace(REQUEST, images=shutil.make_archive("packed", "zip", "images"))
    if kind == "idx":
        pixels = b"".join(Image.open(path_of(row)).tobytes() for row in ROWS)
        Path("images-idx3").write_bytes(struct.pack(">4I", 0x803, COUNT, 8, 8) + pixels)
        return replace(REQUEST, images="images-idx3")
    return REQUEST


def without_fingerprints(folder="out"):
    """As the releases stored it that kept none."""
    columns = dict(np.load(f"{folder}/rows.npz"))
    del columns["fingerprints"]
    np.savez(f"{folder}/rows.npz", **columns)
    manifest = json.loads(Path(folder, "manifest.json").read_text())
    del manifest["provenance"]["images"]["content"]
    Path(folder, "manifest.json").write_text(json.dumps(manifest))


def touch_later(path):
    later = load("out").stored_at + 60
    os.utime(path, (later, later))


@pytest.mark.parametrize("kind", ["folder", "zip", "idx"])
@pytest.mark.parametrize("out", ["out", "out.npz"])
def test_a_changed_image_is_refused_and_not_shown(kind, out):
    extract(replace(packed(kind), out=out))
    times = path_of(3).stat()
    paint(3, 200)
    os.utime(path_of(3), ns=(times.st_atime_ns, times.st_mtime_ns))
    with pytest.raises(InputError, match=r"changed since, such as cat/03\.bmp|other images"):
        extract(replace(packed(kind), out=out))
    assert set(ROWS) - set(thumbnails(load(out), ROWS)) == {3}
    extract(replace(packed(kind), out="new"))
    assert load("new").features[3, 0] == 200
    assert "different images" in mismatches([load(out), load("new")])[0]


def test_a_copy_is_no_change():
    extract(REQUEST)
    shutil.move("images", "first")
    shutil.copytree("first", "images", copy_function=shutil.copyfile)
    touch_later(path_of(0))
    assert extract(REQUEST).finished
    assert len(thumbnails(load("out"), ROWS)) == COUNT


def test_an_image_that_was_mended_is_a_change():
    path_of(3).write_bytes(bytes(path_of(3).stat().st_size))
    extract(REQUEST)
    assert len(thumbnails(load("out"), range(COUNT - 1))) == COUNT - 1
    paint(3, 200)
    with pytest.raises(InputError, match="could not be read then"):
        extract(REQUEST)


@pytest.mark.parametrize(
    ("shard", "encoded"), [((0, 1), [16, 24, 32, 40]), ((1, 2), [0, 8, 16, 32, 40])]
)
def test_only_the_parts_of_changed_images_are_encoded_again(shard, encoded):
    extract(REQUEST, shard=(0, 2))
    paint(3, 200)
    counts = []
    assert extract(REQUEST, lambda done, total: counts.append(done), shard).finished
    assert counts == encoded
    assert load("out").features[:5, 0].tolist() == [1, 2, 3, 200, 5]


def test_parts_without_fingerprints_are_encoded_again():
    extract(REQUEST, shard=(0, 2))
    for part in Path("out.partial").glob("part-*"):
        np.savez(part, **{k: v for k, v in np.load(part).items() if k != "fingerprints"})
    paint(3, 200)
    assert extract(REQUEST).finished and load("out").features[3, 0] == 200


def test_changed_labels_are_refused():
    def with_table(classes):
        lines = [f"{path_of(row).name},{classes[row % 2]}" for row in ROWS]
        Path("labels.csv").write_text("\n".join(["file,label", *lines]))
        return replace(REQUEST, labels="labels.csv")

    extract(with_table("ab"))
    with pytest.raises(InputError, match="other images or labels"):
        extract(with_table("ba"))


@pytest.mark.slow
@pytest.mark.parametrize("given_as", ["weights", "model"])
def test_changed_weights_are_refused(given_as):
    import timm
    from timm.models._hub import save_for_hf

    def trained():
        save_for_hf(timm.create_model("test_resnet"), "net", safe_serialization=True)
        if given_as == "model":
            return Request("images", "local-dir:net", "out", size=32)
        return Request("images", "test_resnet", "out", weights="net/model.safetensors", size=32)

    extract(trained())
    with pytest.raises(InputError, match="other weights"):
        extract(trained())


def test_rows_of_a_test_file_never_get_the_images_of_the_main_one():
    extract(REQUEST)
    shutil.copytree("images", "others")
    extract(replace(REQUEST, images="others", out="test"))
    assert list(thumbnails(load("out", test="test"), range(2 * COUNT))) == list(ROWS)
    without_fingerprints()
    assert list(thumbnails(load("out", test="test"), range(2 * COUNT))) == list(ROWS)


def test_a_set_without_fingerprints_trusts_only_the_files_that_are_older():
    extract(REQUEST)
    without_fingerprints()
    assert extract(REQUEST).finished and len(thumbnails(load("out"), ROWS)) == COUNT
    extract(replace(REQUEST, out="new"))
    assert mismatches([load("out"), load("new")]) == []
    paint(3, 200)
    touch_later(path_of(3))
    assert set(ROWS) - set(thumbnails(load("out"), ROWS)) == {3}
    with pytest.raises(InputError, match="may be out of date"):
        extract(REQUEST)


@pytest.mark.parametrize("kind", ["zip", "idx"])
def test_a_set_without_fingerprints_trusts_the_checksums_of_its_listing(kind):
    extract(packed(kind))
    without_fingerprints()
    touch_later((again := packed(kind)).images)
    assert extract(again).finished and len(thumbnails(load("out"), ROWS)) == COUNT
    paint(3, 200)
    packed(kind)
    assert thumbnails(load("out"), ROWS) == {}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out images", "one of the inputs"),
        ("--out mine.npz --labels mine.npz", "one of the inputs"),
        ("--out link.npz --weights mine.npz", "one of the inputs"),
        ("--out mine", "needed for the unfinished work"),
        ("--out mine.npz/below", "cannot be written"),
        ("--out . --model hf:owner/mine.partial", "holds something else"),
    ],
)
def test_the_destination_is_checked_before_the_work(flags, message, capsys, monkeypatch):
    monkeypatch.setattr(run, "load_runner", lambda request: pytest.fail("the work began"))
    Path("mine.partial").mkdir()
    for file in ("mine.npz", "mine.partial/notes.txt"):
        Path(file).write_text("precious")
    Path("link.npz").symlink_to("mine.npz")
    assert main(["extract", "images", "--model", "pixels", *flags.split()]) == 2
    assert message in capsys.readouterr().err
    assert Path("mine.npz").read_text() == Path("mine.partial/notes.txt").read_text() == "precious"


@pytest.mark.slow
def test_a_job_is_new_once_the_images_or_the_name_are():
    request = replace(REQUEST, images=str(Path("images").absolute()))
    first = jobs.start(request, "mine")
    wait_until(lambda: first.status().state == "done")
    assert jobs.start(request, "mine") == first
    paint(3, 200)
    started = [jobs.start(request, name) for name in ("mine", "other")]
    assert [job.name for job in jobs.all_jobs()] == ["mine (2)", "other"]
    wait_until(lambda: all(job.status().state == "done" for job in started))
    assert [library.open_entry(name).features[3, 0] for name in library.names()] == [4, 200, 200]
