"""Patients that show only in paths, or behind narrower groups."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import specviz
from specviz import load
from specviz.data import store
from specviz.data.images.find import find_images
from tests.helpers import patients

ROWS, LABELS, GROUPS = patients(np.random.default_rng(0), count=40, copies=4, width=4)
TABLE = pd.DataFrame(ROWS).add_prefix("f").assign(label=LABELS)
SLIDES = [f"S{group}-{row % 2}" for row, group in enumerate(GROUPS)]


def causes(found):
    return [caveat.cause for caveat in found.caveats]


def count_of_groups(found):
    return len(set(found.groups))


@pytest.mark.parametrize("groups", ["slide", SLIDES])
def test_groups_inside_patients_stay_in_doubt(groups):
    table = TABLE.assign(patient=GROUPS, slide=SLIDES)
    assert "ungrouped" in specviz.analyze(table, "label", groups=groups).holdout.in_doubt
    wide = specviz.analyze(table, "label", groups="patient")
    assert "ungrouped" not in wide.holdout.in_doubt


def test_narrow_groups_are_told_when_named_afterwards_and_can_be_replaced():
    narrow = load(load(TABLE.assign(patient=GROUPS, slide=SLIDES)), groups="slide")
    assert causes(narrow) == ["wider_groups"]
    assert causes(load(narrow, groups=GROUPS)) == []


def test_a_column_that_cuts_across_the_groups_is_no_wider_source():
    table = TABLE.assign(patient=GROUPS, author=np.arange(len(TABLE)) % 3)
    assert causes(load(table, groups="patient")) == []


@pytest.mark.parametrize(("offset", "expected"), [(0, ["wider_groups"]), (100, [])])
def test_prior_rows_of_the_same_patients_are_noticed(offset, expected):
    table = TABLE.assign(patient=GROUPS)
    own, prior = table[::2], table[1::2].assign(patient=GROUPS[1::2] + offset)
    assert causes(specviz.analyze(own, "label", groups=own["patient"], prior=prior)) == expected


def test_a_file_for_each_patient(tmp_path):
    for group in set(GROUPS):
        own = group == GROUPS
        np.savez(tmp_path / f"patient_{group:03}.npz", features=ROWS[own], labels=LABELS[own])
    assert list(load(tmp_path).possible_groups) == ["path/patient"]
    assert count_of_groups(load(tmp_path, groups="path/patient")) == 40
    assert not load(tmp_path, groups="none").possible_groups


def test_a_patient_in_the_rows_ids():
    table = TABLE.assign(file=[f"sub-{group:02}_run-{row}.nii" for row, group in enumerate(GROUPS)])
    assert list(load(table).possible_groups) == ["path/subject"]
    assert count_of_groups(load(table, groups="path/subject")) == 40
    with pytest.raises(specviz.InputError, match="path/subject"):
        load(table, groups="path/patient")
    alone = TABLE.assign(file=[f"patient{row}.png" for row in range(len(TABLE))])
    assert not load(alone).possible_groups


def test_patients_in_the_paths_of_a_set_from_an_earlier_release(tmp_path):
    table = TABLE.assign(file=[f"patient{group}/{row}.png" for row, group in enumerate(GROUPS)])
    store.save(load(table, groups="none"), tmp_path / "set")
    path = tmp_path / "set" / store.MANIFEST
    manifest = json.loads(path.read_text())
    del manifest["possible_groups"]
    path.write_text(json.dumps(manifest))
    assert count_of_groups(load(tmp_path / "set", groups="path/patient")) == 40


def test_a_folder_of_images_for_each_patient(tmp_path):
    for number in range(8):
        folder = tmp_path / "ab"[number % 2] / f"Patient_{number % 4}"
        folder.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), number).save(folder / f"{number}.png")
    assert len(set(find_images(tmp_path).possible_groups["path/patient"])) == 4


def test_barcodes_under_an_unknown_title():
    table = TABLE.assign(quelle=[f"TCGA-A{group}-00{group}" for group in GROUPS])
    assert list(load(table).possible_groups) == ["quelle"]


def test_bare_rows_beside_a_table_that_was_sorted():
    order = ["f2", "f0", "f3", "f1"]
    own, test = TABLE[[*order, "label"]][:100], TABLE[order][100:]
    bare = specviz.analyze(own, "label", test=(test.to_numpy(), LABELS[100:]))
    assert causes(bare) == ["column_order"]
    assert any("f0, f1, f2" in warning for warning in bare.warnings)
    assert causes(specviz.analyze(own, "label", test=(test, LABELS[100:]))) == []
    turned = specviz.analyze(test.to_numpy(), LABELS[100:], test=(own, "label"))
    assert causes(turned) == ["column_order"]


def test_a_penalty_beside_cross_validation_is_not_ignored_in_silence():
    with pytest.warns(UserWarning, match="chooses C"):
        specviz.analyze(ROWS, LABELS, cross_validate=True, C=5)
