"""An updated set is the set that a first extraction gives, and only what it lacked is encoded."""

import errno
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import specviz
from specviz import InputError, load
from specviz.cli import main
from specviz.data import library, store
from specviz.extract import jobs
from specviz.extract.encoder import Runner
from specviz.extract.run import extract
from tests.extract.test_changes import (
    COUNT,
    REQUEST,
    ROWS,
    packed,
    paint,
    path_of,
    without_fingerprints,
)
from tests.extract.test_running import wait_until

UPDATE = replace(REQUEST, update=True)


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for row in ROWS:
        paint(row, row + 1)


@pytest.fixture
def encoded(monkeypatch):
    """The sizes of the batches that reached an encoder."""
    sizes = []
    run = Runner.__call__

    def counting(self, batch):
        sizes.append(len(batch))
        return run(self, batch)

    monkeypatch.setattr(Runner, "__call__", counting)
    return sizes


def assert_same(one, other):
    one, other = load(one), load(other)
    for name in ("ids", "labels", "roles", "fingerprints"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))
    np.testing.assert_allclose(one.features[:], other.features[:], rtol=1e-4, atol=1e-5)
    np.testing.assert_equal(one.possible_groups, other.possible_groups)
    assert one.features.dtype == other.features.dtype
    assert (one.classes, one.notes, one.caveats) == (other.classes, other.notes, other.caveats)
    for key in ("images", "skipped"):
        assert one.provenance[key] == other.provenance[key]


def add():
    for row in (40, 41, 42):
        paint(row, row + 100)


def move():
    Path("images/bird").mkdir()
    path_of(0).rename("images/bird/first.bmp")
    path_of(1).rename("images/dog/01.bmp")
    path_of(2).rename("images/cat/renamed.bmp")


def swap():
    paint(5, 31)
    paint(30, 6)


def split():
    for row in ROWS:
        new = Path("images", "train" if row % 4 else "test", *path_of(row).parts[1:])
        new.parent.mkdir(parents=True, exist_ok=True)
        path_of(row).rename(new)


def everything():
    add()
    move()
    paint(3, 200)
    shutil.copy(path_of(4), "images/dog/copy.bmp")
    path_of(9).unlink()
    path_of(10).write_text("no image")


@pytest.mark.parametrize(
    ("edit", "counts"),  # kept, encoded, moved, copied, removed
    [
        (lambda: None, (40, 0, 0, 0, 0)),
        (add, (40, 3, 0, 0, 0)),
        (lambda: paint(3, 200), (39, 1, 0, 0, 0)),
        (move, (37, 0, 3, 0, 0)),
        (swap, (38, 0, 2, 0, 0)),
        (split, (0, 0, 40, 0, 0)),
        (lambda: shutil.copy(path_of(4), "images/dog/copy.bmp"), (40, 0, 0, 1, 0)),
        (lambda: path_of(9).unlink(), (39, 0, 0, 0, 1)),
        (lambda: Path("images/cat/notes.txt").write_text("x"), (40, 0, 0, 0, 0)),
        (everything, (34, 4, 3, 1, 2)),
    ],
)
@pytest.mark.parametrize("out", ["out", "out.npz"])
def test_an_update_equals_a_fresh_extraction(edit, counts, out, encoded):
    extract(replace(REQUEST, out=out, half=out != "out"))
    edit()
    encoded.clear()
    found = extract(replace(UPDATE, out=out, half=out != "out")).changes
    assert (found.kept, found.encoded, found.moved, found.copied, found.removed) == counts
    assert sum(encoded) == found.encoded
    extract(replace(REQUEST, out="fresh", half=out != "out"))
    assert_same(out, "fresh")
    assert {path.name for path in Path().glob("*out*")} == {out}


def test_without_a_change_nothing_is_written():
    assert extract(UPDATE).changes.encoded == COUNT
    before = library.stamp_of(["out"])
    assert not extract(UPDATE).changes.replaced
    assert library.stamp_of(["out"]) == before


def test_the_record_still_tells_of_the_reused_rows():
    extract(REQUEST)
    stored_as(provenance=load("out").provenance | {"precision": "mixed float16"})
    extract(UPDATE)
    assert load("out").provenance["precision"] == "mixed float16 and float32"


def test_labels_and_groups_follow_their_table(encoded):
    def with_table(classes, size):
        lines = [f"{path_of(row).name},{classes[row % 2]},p{row // size}" for row in ROWS]
        Path("labels.csv").write_text("\n".join(["file,label,patient", *lines]))
        return replace(UPDATE, labels="labels.csv", labels_key="label")

    extract(with_table("ab", 2))
    assert extract(with_table("ca", 4)).changes.replaced and sum(encoded) == COUNT
    extract(replace(with_table("ca", 4), out="fresh"))
    assert_same("out", "fresh")
    assert len(set(load("out").possible_groups["patient"])) == 10


@pytest.mark.parametrize("kind", ["zip", "idx"])
def test_packed_images(kind):
    extract(packed(kind))
    paint(3, 200)
    assert extract(replace(packed(kind), update=True)).changes.encoded == 1
    assert load("out").features[2:5, 0].tolist() == [3, 200, 5]


def test_images_that_moved_as_a_whole_are_followed():
    extract(REQUEST)
    add()
    shutil.move("images", "elsewhere")
    assert extract(replace(UPDATE, images="elsewhere")).changes.encoded == 3
    assert load("out").provenance["images"]["path"] == "elsewhere"


@pytest.mark.parametrize("edit", [add, lambda: paint(3, 200)])
def test_the_refusal_names_the_flag_for_several_models(edit, capsys):
    command = ["extract", "images", *["--model", "pixels"] * 2, "--out", "sets"]
    assert main(command) == 0
    edit()
    assert main(command) == 2
    assert "(--update)" in capsys.readouterr().err
    assert main([*command, "--update"]) == 0
    said = "".join(capsys.readouterr())
    assert said.count("images kept") == 2 and "other roles" in said
    assert main([*command[:-1], "fresh"]) == 0
    assert sorted(path.name for path in Path("sets").iterdir()) == ["pixels-1", "pixels-2"]
    for name in ("pixels-1", "pixels-2"):
        assert_same(f"sets/{name}", f"fresh/{name}")


@pytest.mark.slow
def test_all_layers_and_other_weights(encoded):
    import timm
    import torch

    torch.save(timm.create_model("test_resnet").state_dict(), "net.pt")
    request = replace(UPDATE, model="test_resnet", weights="net.pt", size=32, layers=["all"])
    extract(request)
    everything()
    encoded.clear()
    sets = extract(request).sets
    assert sum(encoded) == 4 and len(sets) > 1
    for one, other in zip(sets, extract(replace(request, out="fresh")).sets, strict=True):
        assert_same(one, other)
    torch.save(timm.create_model("test_resnet").state_dict(), "net.pt")
    with pytest.raises(InputError, match=r"cannot be updated: .* other weights"):
        extract(request)


def strangers():
    shutil.move("images", "first")
    for row in ROWS:
        paint(row, row + 100)
    shutil.move("images", "others")
    return {"images": "others"}


def in_its_place():
    shutil.rmtree("images")
    for row in range(40, 50):
        paint(row, row + 100)
    return {}


def flattened():
    for row in ROWS:
        path_of(row).rename(f"images/{row}.bmp")
    return {}


def stored_as(**fields):
    store.save(replace(load("out"), **fields), Path("out"))
    add()
    return {}


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (lambda: {"size": 8}, "size 4, and not 8"),
        (lambda: {"half": True}, "float32, and not float16"),
        (lambda: {"pixel_range": [0, 9]}, "pixel range none"),
        (strangers, "other images altogether"),
        (in_its_place, "other images altogether"),
        (flattened, "it has labels"),
        (lambda: stored_as(provenance={}), "not extracted from images"),
        (lambda: stored_as(groups=(np.arange(COUNT) // 2).astype(str)), "would be lost"),
    ],
)
def test_what_cannot_be_updated_stays_and_gets_no_such_advice(prepare, cause):
    extract(REQUEST)
    other = prepare()
    before = library.stamp_of(["out"])
    with pytest.raises(InputError, match=cause):
        extract(replace(UPDATE, **other))
    with pytest.raises(InputError, match="Delete it"):
        extract(replace(REQUEST, **other))
    assert library.stamp_of(["out"]) == before


@pytest.mark.parametrize("flags", ["--shard 0/2", "--ray local"])
def test_many_machines_are_refused_by_name(flags, capsys):
    assert main(f"extract images --model pixels --out out --update {flags}".split()) == 2
    assert f"({flags.split()[0]})" in capsys.readouterr().err


def test_a_set_without_fingerprints_is_encoded_again():
    extract(REQUEST)
    without_fingerprints()
    paint(3, 200)
    path_of(9).unlink()
    changes = extract(UPDATE).changes
    assert (changes.encoded, changes.removed) == (39, 1) and "earlier release" in str(changes)
    assert load("out").features[3, 0] == 200
    assert extract(UPDATE).changes.kept == 39


def test_an_interruption_at_any_rename_leaves_the_old_set(monkeypatch):
    extract(REQUEST)
    shutil.copytree("out", "old")
    Path("out/mine.txt").write_text("precious")
    everything()
    rename = Path.replace
    for doomed in range(100):
        steps = iter(range(1000))

        def failing(path, target, steps=steps, doomed=doomed):
            if next(steps) == doomed:
                raise OSError(errno.ENOSPC, "full") if doomed % 2 else KeyboardInterrupt
            return rename(path, target)

        shutil.rmtree("out.partial", ignore_errors=True)
        monkeypatch.setattr(Path, "replace", failing)
        try:
            extract(UPDATE)
            break
        except (InputError, KeyboardInterrupt):
            assert_same("out", "old")
    monkeypatch.setattr(Path, "replace", rename)
    assert doomed == 1 + 6 + 3 + 6  # the plan, the parts, the new files and their exchange
    extract(replace(REQUEST, out="fresh"))
    assert_same("out", "fresh")
    assert {path.name for path in Path("out").iterdir()} == {*store.FILES, "mine.txt"}


@pytest.mark.parametrize("is_killed_in_the_exchange", [False, True])
def test_an_update_goes_on_though_more_images_came(is_killed_in_the_exchange, encoded, monkeypatch):
    extract(REQUEST)
    paint(3, 200)

    def killed(*arguments):
        if is_killed_in_the_exchange:
            Path("out", store.MANIFEST).unlink()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store, "save", killed)
        extract(UPDATE)
    add()
    encoded.clear()
    extract(UPDATE)
    assert sum(encoded) == 3
    extract(replace(REQUEST, out="fresh"))
    assert_same("out", "fresh")


def test_in_python():
    specviz.extract("images", "pixels", out="out")
    add()
    with pytest.raises(InputError, match="update=True"):
        specviz.extract("images", "pixels", out="out")
    found = specviz.extract("images", "pixels", out=Path("out"), update=True)
    assert found.provenance["update"]["encoded"] == 3
    assert found.digest == load("out").digest == specviz.extract("images", "pixels").digest
    with pytest.raises(InputError, match="needs the place"):
        specviz.extract("images", "pixels", update=True)
    with pytest.raises(InputError, match="would go unseen"):
        specviz.extract([Image.new("L", (8, 8))], "pixels", out="out", update=True)


@pytest.mark.slow
def test_a_job_updates_its_entry_of_the_library():
    request = replace(REQUEST, images=str(Path("images").absolute()))
    extract(replace(request, out=str(library.claim("mine"))))
    add()
    job = jobs.start(replace(request, update=True), "mine")
    with pytest.raises(InputError, match="still being extracted"):
        jobs.start(replace(request, update=True, size=8), "mine")
    wait_until(lambda: job.status().state == "done")
    assert job.status().summary.startswith("40 images kept, 3 encoded")
    job.discard()
    assert library.names() == ["mine"] and library.open_entry("mine").n == 43
