"""Ordinary files that are easily read wrongly, or refused."""

import subprocess
import sys

import h5py
import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import feather
from sklearn.datasets import dump_svmlight_file

from specviz import InputError, load
from specviz.data.labels import decode_labels
from tests.helpers import blobs

X = blobs(60, 5, 3)[0]
Y = np.arange(60) % 3
NAMES = np.array(["ant", "bee", "cow"])
WIDE = pd.DataFrame(X, columns=[f"f{i}" for i in range(5)])
IDS = [f"img{i}.png" for i in range(60)]


def labels_of(found):
    return decode_labels(found.labels, found.classes).tolist()


def assert_holds(found, features, labels):
    np.testing.assert_allclose(np.asarray(found.features), features, rtol=1e-6)
    assert labels_of(found) == list(map(str, labels))


def grades(mark):
    return np.array([f"tumour{mark}grade 1", f"normal{mark}grade 1", f"tumour{mark}grade 2"])[Y]


@pytest.mark.parametrize(
    ("options", "mark"),
    [
        ({}, "; "),
        ({}, ";"),
        ({}, "\t"),
        ({}, "|"),
        ({"header": False}, "; "),
        ({"header": False}, ";"),
        ({"header": False}, "|"),
        ({"header": False, "sep": ";"}, ","),
        ({"header": False, "quoting": 2}, ";"),
        ({"sep": "|"}, "; "),
        ({"sep": "|"}, ", "),
        ({"sep": ";"}, ", "),
        ({"sep": ";", "decimal": ","}, ","),
        ({"sep": ";", "decimal": ",", "header": False}, ", "),
        ({"sep": "\t", "header": False}, ";"),
    ],
)
def test_a_mark_inside_every_label_is_no_separator(tmp_path, options, mark):
    labels = grades(mark)
    WIDE.assign(label=labels).to_csv(tmp_path / "all.csv", index=False, **options)
    assert_holds(load(tmp_path / "all.csv"), X, labels)

    np.save(tmp_path / "x.npy", X)
    table = pd.DataFrame({"file": IDS, "label": labels})
    table.to_csv(tmp_path / "labels.csv", index=False, **options)
    assert_holds(load(tmp_path / "x.npy", labels=tmp_path / "labels.csv"), X, labels)


@pytest.mark.parametrize(("title", "mark"), [([], "; "), (["label"], "; "), (["label"], ";")])
def test_labels_that_come_one_a_line_keep_their_semicolons(tmp_path, title, mark):
    np.save(tmp_path / "x.npy", X)
    (tmp_path / "y.csv").write_text("\n".join([*title, *grades(mark)]))
    assert_holds(load(tmp_path / "x.npy", labels=tmp_path / "y.csv"), X, grades(mark))


def test_two_marks_that_are_equally_likely_are_refused_until_there_is_a_header(tmp_path):
    np.save(tmp_path / "x.npy", X)
    labels = [f"kind;{at}" for at in range(60)]
    lines = [f"{name},{label}" for name, label in zip(IDS, labels, strict=True)]
    (tmp_path / "y.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="separated by ';' or by ','"):
        load(tmp_path / "x.npy", labels=tmp_path / "y.csv")
    (tmp_path / "y.csv").write_text("\n".join(["file,label", *lines]))
    with pytest.raises(InputError, match="class of their own, such as 'kind;0'"):
        load(tmp_path / "x.npy", labels=tmp_path / "y.csv")


def nullable(parent, title, kind, values, mask):
    group = parent.create_group(title)
    group.attrs["encoding-type"] = f"nullable-{kind}"
    group["values"], group["mask"] = values, mask


@pytest.mark.parametrize("masked", [0, 7])
@pytest.mark.parametrize(
    ("kind", "labels"), [("integer", Y), ("boolean", Y > 0), ("string-array", NAMES[Y])]
)
def test_masked_labels_of_anndata_are_missing(tmp_path, kind, labels, masked):
    mask = np.arange(60) < masked
    filled = np.where(mask, labels[0], labels)
    with h5py.File(tmp_path / "cells.h5ad", "w") as file:
        file["X"] = X
        values = filled.astype("S") if kind == "string-array" else filled
        nullable(file.create_group("obs"), "label", kind, values, mask)
    expected = [""] * masked + labels[masked:].tolist()
    assert_holds(load(tmp_path / "cells.h5ad"), X, expected)
    assert_holds(load(tmp_path / "cells.h5ad", labels_key="obs/label"), X, expected)


def test_categories_of_anndata_may_be_nullable_text(tmp_path):
    with h5py.File(tmp_path / "cells.h5ad", "w") as file:
        file["X"] = X
        label = file.create_group("obs/label")
        label.attrs["encoding-type"], label["codes"] = "categorical", Y
        nullable(label, "categories", "string-array", NAMES.astype("S"), np.zeros(3, bool))
    assert_holds(load(tmp_path / "cells.h5ad"), X, NAMES[Y])


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("lacking", ["train", "test"])
def test_a_file_that_lacks_a_class_numbers_them_as_the_other_does(tmp_path, first, lacking):
    codes = {"train": Y, "test": Y} | {lacking: Y % 2 + 1 - first}
    for split, own in codes.items():
        np.savez(tmp_path / f"{split}.npz", features=X, labels=own + first, class_names=NAMES)
    expected = NAMES[np.concatenate([codes["train"], codes["test"]])].tolist()
    for found in (load(tmp_path / "train.npz", test=tmp_path / "test.npz"), load(tmp_path)):
        assert labels_of(found) == expected
        assert not any("from 0 or from 1" in note for note in found.notes)


def test_a_numbering_that_nothing_shows_is_told(tmp_path):
    np.savez(tmp_path / "a.npz", features=X, labels=Y % 2 + 1, class_names=NAMES)
    found = load(tmp_path / "a.npz")
    assert found.classes == ("bee", "cow")
    assert any("counted from 0, so 1 is 'bee'" in note for note in found.notes)


def bfloat16_type():
    stored = h5py.h5t.IEEE_F32LE.copy()
    stored.set_fields(15, 7, 8, 0, 7)
    stored.set_size(2)
    return stored


def shifted_integer_type():
    stored = h5py.h5t.STD_I16LE.copy()
    stored.set_precision(12)
    stored.set_offset(4)
    return stored


@pytest.mark.parametrize(
    ("stored", "values", "is_mapped"),
    [
        (bfloat16_type(), X.astype(ml_dtypes.bfloat16).astype(np.float32), False),
        (shifted_integer_type(), (100 * X).astype(np.int16), False),
        (h5py.h5t.IEEE_F32BE, X.astype(np.float32), True),
        (h5py.h5t.py_create(np.dtype(np.float16)), X.astype(np.float16), True),
    ],
)
def test_hdf5_is_mapped_only_where_numpy_has_the_stored_type(tmp_path, stored, values, is_mapped):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        h5py.h5d.create(file.id, b"features", stored, h5py.h5s.create_simple(X.shape))
        file["features"][:] = values
        file["labels"], file["padding"] = Y, np.ones(1000)
    found = load(tmp_path / "a.h5")
    assert_holds(found, values, Y)
    assert isinstance(found.features, np.memmap) == is_mapped


@pytest.mark.parametrize("zero_based", [True, False])
@pytest.mark.parametrize("unused", [[4], [0], [0, 4]])
@pytest.mark.parametrize("lacking", ["train", "test"])
def test_libsvm_files_share_their_features(tmp_path, zero_based, unused, lacking):
    rows = {"train": X.copy(), "test": X[::-1].copy()}
    rows[lacking][:, unused] = 0
    for split, own in rows.items():
        dump_svmlight_file(own, Y, str(tmp_path / f"{split}.svm"), zero_based=zero_based)
    for found in (load(tmp_path / "train.svm", test=tmp_path / "test.svm"), load(tmp_path)):
        assert_holds(found, np.vstack([rows["train"], rows["test"]]), [*Y, *Y])
        is_widened = zero_based or 4 in unused
        assert any("never mentions is zero" in note for note in found.notes) == is_widened


def test_libsvm_files_of_two_encoders_are_refused(tmp_path):
    dump_svmlight_file(X, Y, str(tmp_path / "a.svm"))
    dump_svmlight_file(np.tile(X, 6), Y, str(tmp_path / "b.svm"))
    with pytest.raises(InputError, match="one encoder"):
        load(tmp_path / "a.svm", test=tmp_path / "b.svm")


def test_the_first_row_of_a_libsvm_file_may_have_one_feature(tmp_path):
    rows = X.copy()
    rows[0, 1:] = 0
    dump_svmlight_file(rows, Y, str(tmp_path / "a.svm"))
    assert_holds(load(tmp_path / "a.svm"), rows, Y)


ARFF = """% Measured in München
@RELATION two words
@attribute filename string
@attribute\t'f 0'\tREAL
@attribute 'f 1' integer
@attribute 'f 2' numeric
@attribute taken date "yyyy-MM-dd HH:mm"
@attribute class {ant, 'big, old bee', "l'été"}

@data
"""


@pytest.mark.parametrize(
    "rows",
    [
        """'a, b.png',0.5,0,1.5,"2020-01-01 10:00",ant
        % a comment
        'c\\'s.png', 0, 2.5, 0, ?, 'big, old bee'
        d.png\t1.25\t0\t-1\t?\t"l'été"
        e.png,1,1,1,?,?""",
        """{0 'a, b.png', 1 0.5, 3 1.5, 4 "2020-01-01 10:00"}
        {0 'c\\'s.png',2 2.5,5 'big, old bee'}
        { 0 d.png, 1 1.25, 3 -1, 5 "l'été" }
        {0 e.png, 1 1, 2 1, 3 1, 5 ?}""",
    ],
)
def test_arff_may_have_text_and_sparse_rows(tmp_path, rows):
    (tmp_path / "a.arff").write_text(ARFF + rows, "utf-8")
    found = load(tmp_path / "a.arff")
    features = [[0.5, 0, 1.5], [0, 2.5, 0], [1.25, 0, -1], [1, 1, 1]]
    assert_holds(found, features, ["ant", "big, old bee", "l'été", ""])
    assert found.ids.tolist() == ["a, b.png", "c's.png", "d.png", "e.png"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.png,1,2", "3 values for 6 attributes"),
        ("a.png,1,2,3,?,be", "'be' is not among the values of 'class'"),
        ("a.png,1,x,3,?,ant", "could not convert"),
        ("{1 0.5, 2", "no closing brace"),
        ("{6 0.5}", "position below 6"),
    ],
)
def test_a_faulty_row_of_arff_is_named(tmp_path, row, cause):
    (tmp_path / "a.arff").write_text(ARFF + row, "utf-8")
    with pytest.raises(InputError, match=f"line 11: .*{cause}"):
        load(tmp_path / "a.arff")


def write_hdf5(path, rows, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("features", data=rows, **options)


def write_arrow(path, rows):
    feather.write_feather(pa.table({"features": list(rows)}), path, compression="uncompressed")


def write_safetensors(path, rows):
    from safetensors.numpy import save_file

    save_file({"features": rows}, path)


PIECES = {
    "mapped.npy": np.save,
    "mapped.h5": write_hdf5,
    "packed.h5": lambda path, rows: write_hdf5(path, rows, compression="gzip"),
    "table.arrow": write_arrow,
    "plain.safetensors": write_safetensors,
}
WITH_FEW_FILES = """
import resource, sys, numpy as np, specviz
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
for folder in sys.argv[2:]:
    features = specviz.load(folder).features
    assert np.array_equal(features[::-1], np.load(sys.argv[1])[::-1]), folder
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit to set")
def test_more_pieces_than_files_may_be_open(tmp_path):
    rows = np.random.default_rng(0).normal(size=(600, 3))
    np.save(tmp_path / "all.npy", rows)
    for name, write in PIECES.items():
        (tmp_path / name).mkdir()
        for at, piece in enumerate(np.split(rows, 300)):
            write(tmp_path / name / f"shard_{at}.{name.partition('.')[2]}", piece)
    folders = [tmp_path / name for name in PIECES]
    command = [sys.executable, "-c", WITH_FEW_FILES, tmp_path / "all.npy", *folders]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def facts(**more):
    numbers = np.random.default_rng(1).normal(size=(4, 60))
    return pd.DataFrame(more | dict(zip(("age", "bmi", "dose", "pulse"), numbers, strict=True)))


@pytest.mark.parametrize("name", ["labels.csv", "metadata.csv"])
@pytest.mark.parametrize("samples", [60, 50, None])
def test_a_table_of_facts_leaves_the_features_to_the_subfolders(tmp_path, name, samples):
    facts(id=[f"s{i}" for i in range(60)], label=Y).to_csv(tmp_path / name, index=False)
    (tmp_path / "out").mkdir()
    if samples is None:
        np.save(tmp_path / "out" / "features.npy", X)
    for at in range(samples or 0):
        np.save(tmp_path / "out" / f"s{at}.npy", X[at])
    assert_holds(load(tmp_path), X[:samples], Y[:samples])


def test_a_table_stays_the_features_beside_unrelated_subfolders(tmp_path):
    facts(label=Y).to_csv(tmp_path / "study.csv", index=False)
    (tmp_path / "old").mkdir()
    np.save(tmp_path / "old" / "features.npy", X[:17])
    assert_holds(load(tmp_path), facts(), Y)
    (tmp_path / "old" / "broken.npz").write_bytes(b"PK\x03\x04")
    assert_holds(load(tmp_path), facts(), Y)
