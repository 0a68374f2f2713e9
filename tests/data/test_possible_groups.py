import json

import numpy as np
import pandas as pd
import pytest

import specviz
from specviz import InputError, load
from specviz.data import demo, library, store
from specviz.data.groups import group_names, looks_like_groups, named_groups
from tests.helpers import patients

ROWS, LABELS, GROUPS = patients(np.random.default_rng(0), count=40, copies=3, width=4)
TABLE = pd.DataFrame(ROWS, columns=["red", "green", "blue", "a/b"]).assign(label=LABELS)
CODES = np.array([f"P{group:03d}" for group in GROUPS])
FILES = np.array([f"scan{row}.png" for row in range(120)])


def saved(table, path):
    table.to_csv(path, index=False)
    return path


@pytest.mark.parametrize(
    "title",
    [
        "patient",
        "case_id",
        "lesion_id",
        "subject",
        "video",
        "slide_id",
        "speaker",
        "PatientID",
        "patientid",
        "patients",
        "id",
        "StudyInstanceUID",
        "filename",
        "order_id",
        "subject_no",
        "meta/patient",
        "train_groups",
        "index",
    ],
)
def test_an_identifier_that_repeats_looks_like_groups(title):
    for values in (GROUPS, GROUPS.astype(float), CODES, CODES.astype(object)):
        assert looks_like_groups(title, values)
    assert not looks_like_groups(title, np.arange(120))
    assert not looks_like_groups(title, GROUPS + 0.5)


@pytest.mark.parametrize(
    "title",
    [
        "sex",
        "site",
        "site_id",
        "age",
        "patient_age",
        "age_group",
        "fold",
        "coarse_label",
        "class_id",
        "video_length",
        "year",
        "video_12",
        "lipid",
        "n_patients",
        "body mass index",
        "frame_idx",
    ],
)
def test_a_fact_about_the_row_does_not(title):
    assert not looks_like_groups(title, GROUPS)


def test_the_values_decide_where_the_title_does_not():
    assert looks_like_groups("paciente", CODES) and looks_like_groups("subject", GROUPS % 4)
    assert not looks_like_groups("group", np.array(["case", "control"] * 60))
    assert not looks_like_groups("taken", np.array([f"2020-01-{g % 28 + 1:02d}" for g in GROUPS]))
    assert not looks_like_groups("unnamed 1", np.r_[np.arange(80), np.arange(40)])
    assert not looks_like_groups("patient", np.array(["a", "b", "", "", "NA", "NA"]))


@pytest.mark.parametrize("title", ["patient", "patient_id"])
@pytest.mark.parametrize("values", [GROUPS, CODES])
def test_groups_named_afterwards_are_those_named_at_once(title, values, tmp_path):
    table = TABLE.assign(sex=np.where(GROUPS % 2, "f", "m"))
    table.insert(2, title, values)
    path = saved(table, tmp_path / "t.csv")
    plain, at_once = load(path), load(path, groups=title)
    assert list(plain.possible_groups) == [title] and not at_once.possible_groups
    assert plain.columns == ("red", "green", "blue", "a/b")
    for name in ("set", "set.npz"):
        store.save(plain, tmp_path / name)
        assert load(tmp_path / name).columns == plain.columns
        for later in (named_groups(plain, title), load(tmp_path / name, groups=title.upper())):
            assert later.digest == at_once.digest and not later.possible_groups
            assert not any("no certificate holds" in note for note in later.notes)
    assert specviz.analyze(plain, groups=title).to_dict()["n_groups"]["test"] == 8


def test_they_are_found_in_a_shuffled_labels_file_and_across_files(tmp_path):
    rows = saved(TABLE.drop(columns="label").assign(file=FILES), tmp_path / "rows.csv")
    about = pd.DataFrame({"file": FILES, "label": LABELS, "patient": CODES})
    labels = saved(about.sample(frac=1, random_state=0), tmp_path / "labels.csv")
    for found in (load(rows, labels=labels), load(tmp_path)):
        (names,) = found.possible_groups.values()
        assert names.tolist() == group_names(CODES).tolist()
    first, second = (saved(TABLE.assign(case_id=CODES)[at::3], tmp_path / f"{at}") for at in (0, 1))
    assert not load(first).possible_groups
    with pytest.raises(InputError, match="both the train and the test"):
        named_groups(load(first, test=second), "case_id")


def test_they_are_found_in_each_split_of_an_archive(tmp_path):
    arrays = {"x": ROWS, "y": LABELS, "patient": GROUPS}
    train = {f"train_{key}": own[:90] for key, own in arrays.items()}
    np.savez(tmp_path / "a.npz", **train, **{f"test_{k}": own[90:] for k, own in arrays.items()})
    later = named_groups(load(tmp_path / "a.npz"), "train_patient")
    assert later.digest == load(tmp_path / "a.npz", groups="train_patient").digest


def test_they_are_found_in_one_table_for_several_splits(tmp_path):
    table = TABLE.assign(file=FILES)
    saved(table[:90], tmp_path / "train.csv")
    saved(table[90:], tmp_path / "test.csv")
    saved(pd.DataFrame({"file": FILES, "patient": CODES})[::-1], tmp_path / "about.csv")
    assert load(tmp_path, groups="about/patient").groups.tolist() == group_names(CODES).tolist()


def test_none_clears_them_but_never_takes_groups_away(tmp_path):
    path = saved(TABLE.assign(patient=CODES), tmp_path / "t.csv")
    cleared = load(path, groups="none")
    assert not cleared.possible_groups and cleared.digest == load(path).digest
    assert [library.add_copy(each, "t") for each in (load(path), cleared)] == ["t", "t (2)"]
    assert not library.open_entry("t (2)").possible_groups
    with pytest.raises(InputError, match="has groups"):
        load(load(path, groups="patient"), groups="none")
    with pytest.raises(InputError, match="could be 'patient'"):
        load(load(path), groups="video")


def test_what_bears_on_a_guarantee_is_a_caveat_and_is_stored(tmp_path):
    def causes(path, **options):
        found = load(path, **options)
        store.save(found, tmp_path / "set.npz")
        assert load(tmp_path / "set.npz").caveats == found.caveats
        return [caveat.cause for caveat in found.caveats]

    path, splits = tmp_path / "t.csv", np.array(["train", "test"])
    assert causes(saved(TABLE.assign(label=GROUPS % 3 - 1), path)) == ["minus_one"]
    assert causes(path, minus_one="unlabelled") == []
    saved(TABLE.drop(columns="label").assign(file=FILES), path)
    about = pd.DataFrame({"file": FILES, "label": LABELS, "split": splits[GROUPS % 2]})
    labels = saved(about[5:], tmp_path / "labels.csv")
    assert causes(path, labels=labels) == ["unused_split", "unmatched_rows"]
    assert causes(path, labels=saved(about, labels), split_key="split") == []
    assert causes(path, labels=labels, split_key="none") == []


def test_a_numbered_patient_is_neither_a_feature_nor_a_rival_of_the_labels(tmp_path):
    table = TABLE.rename(columns={"label": "outcome"})
    table.insert(2, "patient", GROUPS)
    found = load(saved(table, tmp_path / "t.csv"))
    assert (found.d, found.classes, list(found.possible_groups)) == (4, ("0", "1"), ["patient"])


@pytest.mark.parametrize("title", ["patient", "who", None])
def test_they_are_found_in_the_index_of_a_parquet_file(title, tmp_path):
    TABLE.set_axis(pd.Index(GROUPS, name=title)).to_parquet(tmp_path / "t.parquet")
    (name,) = load(tmp_path / "t.parquet").possible_groups
    assert name == (title or "__index_level_0__")
    assert len(set(load(tmp_path / "t.parquet", groups=name).groups)) == 40


def test_repeated_ids_of_an_earlier_release_are_possible_groups(tmp_path):
    path = saved(TABLE.assign(patient_id=CODES), tmp_path / "t.csv")
    store.save(load(path, groups="none"), tmp_path / "set")
    assert not load(tmp_path / "set").possible_groups
    manifest = json.loads((tmp_path / "set" / store.MANIFEST).read_text())
    earlier = {
        k: v for k, v in manifest.items() if k not in ("columns", "caveats", "possible_groups")
    }
    (tmp_path / "set" / store.MANIFEST).write_text(json.dumps(earlier))
    assert load(tmp_path / "set", groups="ids").digest == load(path, groups="patient_id").digest


def test_a_set_that_has_groups_says_that_it_keeps_them(tmp_path):
    grouped = load(saved(TABLE.assign(video=CODES), tmp_path / "t.csv"), groups="video")
    assert [each.cause for each in load(grouped, groups="patient").caveats] == ["stored_groups"]


def test_the_demo_has_neither():
    for address in demo.ENCODERS | demo.TARGETS:
        assert not load(address).possible_groups and not load(address).caveats
