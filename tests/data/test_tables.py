"""Tables as spreadsheets save them: the clean file's result, or a message that names the cause."""

import numpy as np
import pytest

from specviz import InputError, load
from specviz.data.featureset import Role

CLEAN = """id,f0,f1,f2,label
7,0.5,-1.25,3.5,café
3,1.5,2.25,-0.5,NA
9,-2.5,0.75,1.125,café
4,0.25,1.75,2.5,NA
"""
ROWS = [[0.5, -1.25, 3.5], [1.5, 2.25, -0.5], [-2.5, 0.75, 1.125], [0.25, 1.75, 2.5]]
LINES = CLEAN.splitlines()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "quoted decimal commas": "\n".join(
        '"' + line.replace(";", '","') + '"' for line in GERMAN.split()
    ),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "a title": "Features of run 3, final\n\n" + CLEAN,
    "a padded title": "My features;;;;\n;;;;\n" + GERMAN,
    "a separator hint": "sep=;\n" + GERMAN,
    "empty rows": "\n".join([*LINES[:2], "", ",,,,", *LINES[2:], ",,,,", ""]),
    "empty columns": "\n".join(f",{line},," for line in LINES),
    "other letter case": CLEAN.replace(LINES[0], "ID,F0,F1,F2,Label"),
    "padding": CLEAN.replace(",", " , "),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "a repeated header": "\n".join([*LINES[:3], LINES[0], *LINES[3:]]),
    "an id under another name": CLEAN.replace("id,", "specimen,"),
    "numeric metadata": "\n".join([LINES[0] + ",age", *(line + ",0.5" for line in LINES[1:])]),
    "no header": "\n".join(line.partition(",")[2] for line in LINES[1:]),
    "reversed columns": "\n".join(",".join(line.split(",")[::-1]) for line in LINES),
    "named columns": CLEAN.replace("f0,f1,f2", "width,x,depth"),
}
REFUSED = {
    "line 3 has 'n/a' in 'f1'": CLEAN.replace("2.25", "n/a"),
    "line 4 is empty or NaN in 'f0'": CLEAN.replace("-2.5", ""),
    "line 5 is empty or NaN.*cut short": CLEAN[:-10],
    "line 3 has more cells": CLEAN.replace("1.5,2.25", "1,5,2,25"),
    "line 3 has '2.25'": GERMAN.replace("2,25", "2.25"),
    "two columns titled 'f1'": CLEAN.replace("f2", "f1"),
    "line 6 is a row of 'Total'": CLEAN + "Total,-0.25,3.5,6.625,\n",
    "decimals or thousands": 'a,b,label\n"1,234","2,500",x\n"3,100","1,000",y\n',
    "multi-label": 'f0,f1,label\n0.5,1.5,"[1, 2]"\n2.5,0.5,[3]\n',
    "'...' in place": "embedding,label\n[0.1 ... 0.3],a\n[0.2 ... 0.1],b\n",
}


def table(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize("variant", SAME)
def test_it_gives_the_clean_files_result(variant, tmp_path):
    loaded = load(table(tmp_path, SAME[variant]))
    assert loaded.features.tolist() == ROWS
    assert (loaded.classes, loaded.labels.tolist()) == (("café", "NA"), [0, 1, 0, 1])


@pytest.mark.parametrize("message", REFUSED)
def test_or_names_the_cause(message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(table(tmp_path, REFUSED[message]))


def test_an_empty_label_is_unlabelled(tmp_path):
    assert load(table(tmp_path, CLEAN.replace("3.5,café", "3.5,"))).labels.tolist() == [-1, 1, 0, 1]


def test_a_split_column_gives_roles(tmp_path):
    splits = ["split", "train", "Train", "test", "train"]
    content = "\n".join(f"{line},{split}" for line, split in zip(LINES, splits, strict=True))
    assert load(table(tmp_path, content)).roles.tolist() == [0, 0, Role.TEST, 0]


def test_a_column_chosen_as_the_labels_is_no_feature(tmp_path):
    path = table(tmp_path, "a,b,grade\n1,5,2\n4,5,3\n2,7,2\n")
    loaded = load(path, labels_key="grade")
    assert (loaded.features.tolist(), loaded.classes) == ([[1, 5], [4, 5], [2, 7]], ("2", "3"))


@pytest.mark.parametrize(
    "content", ["a\nb b\na\nb b\n", "label\na\nb b\na\nb b\n", "Class;ID\nb b;4\na;9\na;7\nb b;3\n"]
)
def test_labels_in_a_second_table_follow_its_ids(content, tmp_path):
    features = table(tmp_path, "\n".join(line.rpartition(",")[0] for line in LINES))
    labels = table(tmp_path, content, "second.csv")
    for loaded in (load(features, labels=labels), load([features, labels])):
        assert (loaded.classes, loaded.labels.tolist()) == (("a", "b b"), [0, 1, 0, 1])
        np.testing.assert_array_equal(loaded.features, ROWS)


@pytest.mark.parametrize(
    ("ids", "content", "labels"),
    [
        ("7394", "id,label\n4.0,b\n9.0,a\n7.0,a\n3.0,b\n", [0, 1, 0, 1]),
        ("7394", "id,label\n4,b\n9,a\n7,a\n5,b\n", [0, -1, 0, 1]),
        ("0123", "id,label\n1,a\n2,b\n3,a\n4,b\n", [0, 1, 0, 1]),
    ],
    ids=["spelt otherwise", "one is missing", "row numbers from 0 and from 1"],
)
def test_ids_that_do_not_quite_agree(ids, content, labels, tmp_path):
    rows = [f"{name},{x},{y}" for name, (x, y, _) in zip(ids, ROWS, strict=True)]
    features = table(tmp_path, "\n".join(["id,f0,f1", *rows]))
    assert load(features, labels=table(tmp_path, content, "y.csv")).labels.tolist() == labels


def test_an_id_column_is_not_taken_for_missing_labels(tmp_path):
    with pytest.raises(InputError, match="has no labels"):
        load(table(tmp_path, CLEAN), labels=table(tmp_path, "id\n7\n3\n9\n4\n", "y.csv"))


def test_a_test_table_with_its_columns_in_another_order(tmp_path):
    test = table(tmp_path, "depth,width,label\n2.5,1.5,a\n4.5,3.5,b\n", "test.csv")
    loaded = load(table(tmp_path, "width,depth,label\n1.5,2.5,a\n3.5,4.5,b\n"), test=test)
    assert loaded.features[:].tolist() == [[1.5, 2.5], [3.5, 4.5]] * 2
