import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from specviz import InputError, load
from specviz.data import demo, library, store
from specviz.data.images.thumbnails import thumbnails
from specviz.data.load import from_arrays
from tests.helpers import ROOT, blobs

STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize("name", ["version-1", "version-1.npz"])
def test_what_version_1_stored_still_opens(name):
    """These files stand for what users have on disk. Never write them again."""
    stored = load(STORED / name)
    assert stored.digest == "f63069887e80ee639d53331242da1689d26168e8411e237c7126ce32a6de58ac"
    assert (stored.n, stored.d, stored.classes) == (20, 16, ("café", "dog"))
    assert stored.ids[0] == "test/café/café000.png"
    assert np.bincount(stored.roles).tolist() == [16, 0, 4]
    assert stored.provenance["size"] == 4
    assert stored.provenance["skipped"][0]["image"] == "train/dog/broken.png"


def test_what_version_2_stored_still_opens():
    stored = load(STORED / "version-2.npz")
    assert stored.groups.tolist() == [f"patient {'aéc'[row % 3]}" for row in range(12)]
    assert (stored.n, stored.d, stored.classes) == (12, 3, ("0", "1"))


@pytest.mark.parametrize("name", ["out", "out.npz"])
def test_groups_are_stored_and_keep_an_older_release_from_ignoring_them(name, tmp_path):
    store.save(load(STORED / "version-2.npz"), tmp_path / name)
    assert load(tmp_path / name).digest == load(STORED / "version-2.npz").digest
    store.save(load(STORED / "version-1"), tmp_path / "plain")
    store.save(load(tmp_path / name), tmp_path / "grouped")
    manifests = (tmp_path / each / "manifest.json" for each in ("plain", "grouped"))
    assert [json.loads(each.read_text())["version"] for each in manifests] == [1, 2]


def test_a_version_1_link_still_opens(home):
    shutil.copytree(STORED / "version-1-link", home / "library" / "linked")
    assert library.open_entry("linked").features.shape == (50, 8)


@pytest.mark.parametrize("name", ["out", "out.npz"])
def test_a_round_trip_loses_nothing(name, tmp_path):
    rows, labels = blobs(50)
    original = from_arrays(rows[:40], np.array(["é", "b", "", "10"])[labels[:40]], prior=rows[40:])
    original = replace(original, ids=np.arange(50).astype(str), provenance={"size": 3})
    store.save(original, tmp_path / name)
    stored = load(tmp_path / name)
    assert (stored.digest, stored.provenance, stored.notes) == (
        original.digest,
        {"size": 3},
        original.notes,
    )
    np.testing.assert_array_equal(stored.ids, original.ids)


@pytest.mark.parametrize(
    ("change", "message"), [({"version": 3}, "Upgrade"), ({"rows": 3}, "damaged")]
)
def test_a_newer_or_damaged_set_is_refused(change, message, tmp_path):
    manifest = shutil.copytree(STORED / "version-1", tmp_path / "copy") / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "copy")


def test_the_library_replaces_nothing_and_stays_in_its_folder(home):
    first, second = (from_arrays(*blobs(30, seed=seed)) for seed in (0, 1))
    names = [library.add_copy(each, "../mine.npz") for each in (first, second)]
    assert names == library.names() == ["_mine_npz", "_mine_npz (2)"]
    assert [library.open_entry(name).digest for name in names] == [first.digest, second.digest]
    assert [path.name for path in home.iterdir()] == ["library"]


def test_a_link_follows_its_file_and_never_deletes_it(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((5, 3)))
    name = library.add_link("x", {"path": str(tmp_path / "x.npy")})
    before = library.stamp(name)
    np.save(tmp_path / "x.npy", np.ones((6, 3)))
    assert library.stamp(name) != before and library.open_entry(name).n == 6
    library.remove(name)
    assert (tmp_path / "x.npy").exists() and library.names() == []


def test_the_demo_is_the_same_6000_images_through_each_encoder():
    sets = [load(address) for address in demo.ENCODERS]
    assert [each.d for each in sets] == [384, 768, 768, 512, 784]
    assert [each.provenance["size"] for each in sets] == [224, 224, 224, 224, 28]
    assert (
        len({(each.n, each.labels.tobytes(), each.provenance["images"]["digest"]) for each in sets})
        == 1
    )
    assert sets[0].n == 6000
    assert len(thumbnails(sets[0], [0, 5999])) == 2


def test_the_demo_is_within_its_size_and_names_no_path():
    folder = ROOT / "assets" / "demo"
    assert sum(file.stat().st_size for file in folder.glob("*.*")) <= 40e6
    assert sum(file.stat().st_size for file in folder.glob("shift/*")) <= 10e6
    for address in demo.ENCODERS | demo.TARGETS:
        assert "/" not in load(address).provenance["images"]["path"]


def test_a_stored_set_opens_without_the_decide_step(tmp_path, monkeypatch):
    rows = load("synthetic:d=9")
    store.save(rows, tmp_path / "set")
    monkeypatch.setattr("specviz.data.load.decide", None)
    assert load(tmp_path / "set").digest == rows.digest
