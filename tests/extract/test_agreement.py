"""`inspect` and `extract` read a path alike, and neither drops a flag."""

import argparse
import re
import struct
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
import scipy.io

import specviz
from specviz import InputError
from specviz.cli import main
from specviz.commands import extract, inspect
from specviz.data.featureset import Role
from specviz.data.images import find_images
from specviz.data.labels import decode_labels
from specviz.extract.request import Request
from tests.helpers import run_json, write_images

ALL = [f"{name}/{name}{at:03d}.png" for name in ("cat", "dog") for at in range(6)]
CLASSES = [name[:3] for name in ALL]
FRACTIONS = np.random.default_rng(0).normal(size=(12, 20))


@pytest.fixture
def photos(tmp_path):
    return write_images(tmp_path / "download" / "photos", size=(8, 8))


@pytest.fixture
def flat(photos):
    for name in ALL:
        (photos / name).rename(photos / name[4:])
    return photos


def labels_of(found):
    return decode_labels(found.labels, found.classes).tolist()


def table(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


def flags_of(command):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return {each.dest: each for each in parser._actions if each.option_strings[-1:] != ["--help"]}


def words_for(action, file):
    if action.nargs == 0:
        return [action.option_strings[0]]
    if action.choices:
        return [action.option_strings[0], action.choices[0]]
    values = ["1", "2"][: action.nargs or 1] if action.type else [str(file)]
    return [action.option_strings[0], *values]


def test_each_flag_of_extract_reaches_the_request_or_the_run():
    requested = {each.name for each in fields(Request)}
    assert flags_of(extract).keys() - requested == {"shard", "ray"}


def test_inspect_has_each_flag_that_bears_on_which_images_are_read():
    class Watched(Request):
        def __getattribute__(self, name):
            used.add(name)
            return super().__getattribute__(name)

    used = set()
    request = Watched("nowhere", "", "")
    used.clear()
    with pytest.raises(InputError):
        request.find_images()
    assert {"labels", "test"} <= used & flags_of(extract).keys() <= flags_of(inspect).keys()


@pytest.mark.parametrize("name", sorted(flags_of(inspect).keys() - {"file", "json", "images"}))
def test_each_flag_of_inspect_changes_what_it_says_of_images(photos, tmp_path, capsys, name):
    """Or else it is refused. Only folders named -1 could show what the label -1 means."""
    write_images(photos, ["-1"], size=(8, 8))
    (photos / "-1").rename(photos / "1")
    (photos / "cat").rename(photos / "-1")
    (photos / "dog").rename(photos / "1" / "more")
    (tmp_path / "list.txt").write_text("cat000\ndog000\n")
    assert main(["inspect", str(photos)]) == 0
    before = capsys.readouterr().out
    words = words_for(flags_of(inspect)[name], tmp_path / "list.txt")
    code = main(["inspect", str(photos), *words])
    said = capsys.readouterr()
    if name in flags_of(extract) and name != "pooling":
        assert code == 2 or said.out != before
    else:
        assert code == 2 and f"({words[0]})" in said.err


@pytest.mark.parametrize("name", sorted(flags_of(inspect).keys() - {"file", "json", "images"}))
def test_each_flag_of_inspect_reaches_the_features_or_is_refused(
    tmp_path, capsys, monkeypatch, name
):
    np.save(tmp_path / "rows.npy", FRACTIONS)
    passed = {}

    def watched(path, **options):
        passed.update(options)
        return specviz.inspect(path)

    monkeypatch.setattr(inspect, "inspect", watched)
    words = words_for(flags_of(inspect)[name], "some")
    code = main(["inspect", str(tmp_path / "rows.npy"), *words])
    is_refused = code == 2 and f"({words[0]})" in capsys.readouterr().err
    assert is_refused != (passed.get(name) is not None)


@pytest.mark.parametrize(
    "given",
    [{"labels_key": "a"}, {"ids_key": "a"}, {"split_key": "none"}, {"spellings": "merge"}],
)
def test_a_choice_of_columns_needs_a_table(photos, given):
    found = specviz.extract(photos, "pixels", **given)
    assert re.search(rf"without a table.*not used \({next(iter(given))}=", " ".join(found.notes))


def test_a_pooling_of_plain_rows_is_said_to_be_unused(tmp_path):
    np.save(tmp_path / "rows.npy", FRACTIONS)
    assert "not used (pooling=" in specviz.load(tmp_path / "rows.npy", pooling="max").notes[-1]


def test_a_stored_set_says_which_choices_it_does_not_use(photos, tmp_path, capsys):
    stored = specviz.extract(photos, "pixels", out=tmp_path / "set")
    told = run_json(capsys, "inspect", tmp_path / "set", "--labels-key", "none")
    assert told["notes"][-1].endswith("is not used (--labels-key).")
    assert specviz.load(tmp_path / "set", split_key="x").notes[-1].endswith("(split_key=…).")
    assert specviz.load(tmp_path / "set").notes == stored.notes


def test_class_names_and_a_level_that_do_nothing_are_said_to_be_unused(photos, tmp_path):
    def tells(found, pattern):
        return re.search(pattern, " ".join(found.notes))

    labels = table(tmp_path / "t.csv", file=ALL, label=["old", "young"] * 6)
    for more in ({}, {"labels": labels}):
        found = find_images(photos, class_names=["ant", "bee"], **more)
        assert tells(found, r"no numbered classes.*not used \(class_names=")
    assert tells(find_images(photos, labels, class_level="1"), r"every class.*\(class_level=")
    found = specviz.extract(photos, "pixels", labels=labels, labels_key="none", class_level="1")
    assert labels_of(found) == CLASSES
    assert not tells(found, "not used \\(")
    assert tells(specviz.extract(photos, "pixels", labels=labels, ids_key="none"), r"\(ids_key=")
    (tmp_path / "idx").write_bytes(struct.pack(">4I", 0x803, 2, 2, 2) + bytes(8))
    assert tells(find_images(tmp_path / "idx", class_level="1"), r"no folders.*\(class_level=")
    with pytest.raises(InputError, match=r"only to files \(test="):
        specviz.extract([np.zeros((8, 8))], "pixels", test=labels)


@pytest.mark.parametrize("title", ["patient", "SubjectID", "is_test"])
def test_a_column_of_groups_or_of_a_split_is_not_the_label(photos, tmp_path, title):
    labels = table(tmp_path / "t.csv", file=ALL, **{title: [0, 1] * 6})
    found = find_images(photos, labels)
    assert labels_of(found) == CLASSES
    assert list(found.possible_groups) == ([] if title == "is_test" else [title])
    with pytest.raises(InputError, match=rf"has no labels.*'{title}'.*labels_key="):
        find_images(photos / "cat", labels)
    chosen = specviz.extract(photos / "cat", "pixels", labels=labels, labels_key=title)
    assert labels_of(chosen) == ["0", "1"] * 3
    labels = table(labels, file=ALL, finding=["ill", "ill", "well"] * 4, **{title: [0, 1] * 6})
    assert find_images(photos, labels).classes == ("ill", "well")


def test_tables_about_the_images_are_not_shown_as_features(photos, capsys):
    root, numbers = photos.parent, np.arange(1, 13)
    np.savetxt(root / "images.txt", np.column_stack([numbers, ALL]), "%s")
    np.savetxt(root / "boxes.txt", np.column_stack([numbers, FRACTIONS[:, :4]]))
    table(root / "facts.csv", file=ALL, **dict(zip("abcd", FRACTIONS.T, strict=False)))
    told = run_json(capsys, "inspect", root)
    assert told["d"] is None and told["class_counts"] == {"cat": 6, "dog": 6}
    (root / "labels.csv").write_text("a,a\nx,1\n")
    told = run_json(capsys, "inspect", root)
    assert told["d"] is None and "two columns titled" in told["notes"][-1]


WITH_FEATURES = {
    "array": lambda root: np.save(root / "rows.npy", FRACTIONS),
    "untitled": lambda root: np.savetxt(root / "rows.csv", FRACTIONS, delimiter=","),
    "series": lambda root: pd.DataFrame(FRACTIONS).add_prefix("f").to_csv(root / "rows.csv"),
    "of other things": lambda root: table(
        root / "rows.csv", **dict(zip("abcd", FRACTIONS.reshape(4, -1), strict=True))
    ),
}


@pytest.mark.parametrize("kind", WITH_FEATURES)
def test_of_features_beside_images_either_can_be_seen(photos, capsys, kind):
    WITH_FEATURES[kind](photos)
    told = run_json(capsys, "inspect", photos)
    assert told["d"] and told["notes"][-1].endswith("(--images).")
    assert run_json(capsys, "inspect", photos, "--images")["class_counts"] == {"cat": 6, "dog": 6}


@pytest.mark.parametrize("mark", [" ", ",", ";", "\t"])
@pytest.mark.parametrize("has_header", [False, True])
def test_comments_above_a_table_change_nothing(flat, tmp_path, mark, has_header):
    comments = ["#name class kind", "# one; two, or | three", "", '#a 5" print', "// x,y"] * 4
    lines = [mark.join([name[4:-4], name[:3], str(at % 2)]) for at, name in enumerate(ALL)]
    header = [mark.join(["file", "label", "kind"])] if has_header else []
    (tmp_path / "t.txt").write_text("\n".join([*comments, *header, *lines]))
    key = "label" if has_header else "column 2"
    found = specviz.extract(flat, "pixels", labels=tmp_path / "t.txt", labels_key=key)
    assert labels_of(found) == CLASSES


@pytest.mark.parametrize(
    ("top", "labels"),
    [
        (["# made by hand, in May"], CLASSES),
        (["#classes"], ["1", "2"] * 6),
        ([], ["#red"] * 3 + ["plain"] * 9),
        ([], ["#red", "plain", "plain"] * 4),
        ([], ["# 1", "# 2"] * 6),
    ],
)
def test_one_label_a_line_may_have_comments_or_hashtags(tmp_path, top, labels):
    np.save(tmp_path / "rows.npy", FRACTIONS)
    (tmp_path / "labels.txt").write_text("\n".join([*top, *labels]))
    assert labels_of(specviz.load(tmp_path / "rows.npy", labels=tmp_path / "labels.txt")) == labels


def test_a_row_whose_id_begins_like_a_comment_is_kept(tmp_path):
    ids = ["#1", *(f"r{at}" for at in range(11))]
    rows = pd.DataFrame(FRACTIONS, ids).to_csv(header=False)
    (tmp_path / "rows.csv").write_text("# by hand; twice\n" + rows)
    np.testing.assert_array_equal(specviz.load(tmp_path / "rows.csv").features, FRACTIONS)


def test_numbers_for_one_split_meet_the_folders_of_the_other_by_their_names(photos, tmp_path):
    write_images(tmp_path / "set" / "train", size=(8, 8))
    (tmp_path / "set" / "val").mkdir()
    for at, name in enumerate(ALL):
        (photos / name).rename(tmp_path / "set" / "val" / f"v{at:02d}.png")
    (tmp_path / "val.txt").write_text("\n".join(f"v{at:02d}.png {at // 6}" for at in range(12)))
    (tmp_path / "names.txt").write_text("# in order\ncat\ndog\n", "utf-16")
    options = {"labels": tmp_path / "val.txt", "class_names": tmp_path / "names.txt"}
    found = specviz.extract(tmp_path / "set", "pixels", **options)
    assert labels_of(found) == CLASSES * 2 and np.sum(found.roles == Role.TEST) == 12


def test_a_struct_array_of_matlab_is_a_table(flat, tmp_path):
    kinds = [(title, object) for title in ("left", "class", "fname", "test")]
    rows = [(3 * at, 1 + at // 6, name[4:], at % 2) for at, name in enumerate(ALL)]
    scipy.io.savemat(tmp_path / "t.mat", {"notes": np.array([rows[::-1]], kinds)})
    found = specviz.extract(flat, "pixels", labels=tmp_path / "t.mat", split_key="notes/test")
    assert labels_of(found) == ["1"] * 6 + ["2"] * 6
    assert (found.roles == Role.TEST).tolist() == [False, True] * 6


def test_labels_without_file_names_are_refused_for_that(flat, tmp_path):
    scipy.io.savemat(tmp_path / "t.mat", {"labels": np.arange(12) % 2})
    (tmp_path / "t.txt").write_text("\n".join(CLASSES))
    for name in ("t.mat", "t.txt"):
        with pytest.raises(InputError, match=r"never matched to images by position.*torchvision:"):
            find_images(flat, tmp_path / name)
