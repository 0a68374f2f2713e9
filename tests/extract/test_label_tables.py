"""Images with a table of labels give what features with that table give."""

import numpy as np
import pandas as pd
import pytest

import specviz
from specviz import InputError, load
from specviz.cli import main
from specviz.data.images import find_images
from specviz.data.labels import decode_labels
from tests.helpers import run_json, write_images

COUNT = 120
FILES = [f"all{at:03d}.png" for at in range(COUNT)]
PATIENT_OF = {name: f"p{at // 3}" for at, name in enumerate(FILES)}
SPLIT = np.where(np.arange(COUNT) < 90, "train", "test")


@pytest.fixture
def photos(tmp_path):
    return write_images(tmp_path, ["all"], COUNT, (8, 8)) / "all"


def write_table(folder, lines=COUNT, **columns):
    usual = {"file": FILES, "label": np.arange(COUNT) % 2, "patient": list(PATIENT_OF.values())}
    table = pd.DataFrame(usual | {"sex": ["f", "m", "m"] * (COUNT // 3)} | columns)[:lines]
    table.sample(frac=1, random_state=0).to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"


def extract(photos, table, out, *more):
    arguments = ["extract", photos, "--labels", table, "--out", out, "--model", "pixels", *more]
    assert main([*map(str, arguments), "--workers", "0", "--size", "8"]) == 0


def assert_knows_patients(found, count):
    assert found.n == count and list(found.possible_groups) == ["patient"]
    assert found.possible_groups["patient"].tolist() == [PATIENT_OF[name] for name in found.ids]
    assert sum("share their 'patient'" in note for note in found.notes) == 1


TABLES = {
    "plain": ({}, {}, []),
    "lesions": ({"lesion_id": np.arange(COUNT) // 2}, {}, []),
    "minus one": ({"label": np.arange(COUNT) % 3 - 1}, {}, ["minus_one"]),
    "as a class": ({"label": np.arange(COUNT) % 3 - 1}, {"minus_one": "class"}, []),
    "as unlabelled": ({"label": np.arange(COUNT) % 2 * 2 - 1}, {"minus_one": "unlabelled"}, []),
    "lines are missing": ({"lines": 110}, {}, ["unmatched_rows"]),
    "prior rows": ({"split": np.where(SPLIT == "test", "prior", "train")}, {}, []),
    "hidden test labels": (
        {"split": SPLIT, "label": np.where(SPLIT == "test", -1, np.arange(COUNT) % 2 * 2 - 1)},
        {},
        [],
    ),
}


@pytest.mark.parametrize("case", TABLES)
def test_images_and_features_read_a_table_alike(tmp_path, photos, case):
    columns, choices, causes = TABLES[case]
    table = write_table(tmp_path, **columns)
    ours = specviz.extract(photos, "pixels", labels=table, size=8, **choices)
    np.savez(tmp_path / "rows.npz", features=ours.features, ids=FILES)
    split = {"split_key": "split"} if "split" in columns else {}
    theirs = load(tmp_path / "rows.npz", labels=table, **choices, **split)

    assert [caveat.cause for caveat in ours.caveats] == causes
    assert ours.caveats == theirs.caveats
    assert ours.classes == theirs.classes
    np.testing.assert_array_equal(ours.labels, theirs.labels)
    np.testing.assert_array_equal(ours.roles, theirs.roles)
    assert "patient" in ours.possible_groups
    np.testing.assert_equal(ours.possible_groups, theirs.possible_groups)


@pytest.mark.parametrize(
    ("columns", "choices", "cause"),
    [
        ({"split": SPLIT, "label": np.where(SPLIT == "test", "a", "b")}, {}, "share no class"),
        ({"part": ["train", "other"] * 60}, {"split_key": "part"}, "names no split"),
        ({"split": SPLIT, "file": [*FILES[:-2], *FILES[:2]]}, {}, "two split"),
    ],
)
def test_a_faulty_table_is_refused_before_the_work(tmp_path, photos, columns, choices, cause):
    with pytest.raises(InputError, match=cause):
        specviz.extract(photos, "pixels", labels=write_table(tmp_path, **columns), **choices)


def test_the_groups_can_be_named_after_shards_and_skipped_images(tmp_path, photos, capsys):
    (photos / FILES[4]).write_bytes(b"broken")
    table = write_table(tmp_path)
    for shard in ("0/2", "1/2"):
        extract(photos, table, tmp_path / "set.npz", "--shard", shard)
    assert_knows_patients(load(tmp_path / "set.npz"), COUNT - 1)
    grouped = load(tmp_path / "set.npz", groups="patient")
    assert grouped.groups.tolist() == [PATIENT_OF[name] for name in grouped.ids]
    assert main(["analyze", str(tmp_path / "set.npz"), "--groups", "patient"]) == 0
    assert "groups" in capsys.readouterr().out


def test_each_of_several_sets_keeps_the_groups_of_its_sample(tmp_path, photos):
    extract(photos, write_table(tmp_path), tmp_path / "sets", "--model", "pixels", "--limit", 50)
    for name in ("pixels-1", "pixels-2"):
        assert_knows_patients(load(tmp_path / "sets" / name), 50)


def test_a_sample_in_which_no_patient_repeats_needs_no_groups(tmp_path, photos):
    images = find_images(photos, write_table(tmp_path)).subset(np.arange(0, COUNT, 3))
    assert not images.possible_groups and not any("share" in note for note in images.notes)


def test_extracting_again_brings_in_a_column_that_the_table_has_gained(tmp_path, photos):
    extract(photos, write_table(tmp_path, patient=range(COUNT)), tmp_path / "set")
    before = load(tmp_path / "set")
    assert not before.possible_groups
    digest = before.digest
    extract(photos, write_table(tmp_path), tmp_path / "set")
    assert_knows_patients(load(tmp_path / "set"), COUNT)
    assert load(tmp_path / "set").digest == digest


@pytest.mark.parametrize("is_inside", [False, True])
def test_inspect_says_what_the_set_will_say(tmp_path, photos, capsys, is_inside):
    facts = dict(zip("abcd", np.random.default_rng(0).normal(size=(4, COUNT)), strict=True))
    table = write_table(photos if is_inside else tmp_path, label=np.arange(COUNT) % 3 - 1, **facts)
    before = run_json(capsys, "inspect", photos, "--labels", table)
    extract(photos, table, tmp_path / "set")
    capsys.readouterr()
    after = run_json(capsys, "inspect", tmp_path / "set")
    assert before["d"] is None and set(before["notes"]) <= set(after["notes"])
    assert before["possible_groups"] == after["possible_groups"] == ["patient"]
    assert before["caveats"] == after["caveats"] != []


def test_lines_without_an_image_still_show_how_classes_are_numbered(tmp_path, photos):
    table = tmp_path / "table.csv"
    labels = [*(np.arange(COUNT) % 2 + 1), 3]
    pd.DataFrame({"file": [*FILES, "other.png"], "label": labels}).to_csv(table, index=False)
    images = find_images(photos, table, ["ant", "bee", "cow"])
    assert decode_labels(images.labels, images.classes).tolist() == ["ant", "bee"] * 60
