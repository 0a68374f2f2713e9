"""Each conversion that a refusal suggests is run as it stands, and its result is read."""

import argparse
import bz2
import gzip
import json
import lzma
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse
import torch

from specviz import InputError, load
from specviz.data.decision import Choices
from specviz.data.featureset import Role
from specviz.data.images import find_images
from specviz.data.labels import decode_labels
from specviz.data.readers.formats import FORMATS, format_of
from tests.helpers import write_images

X = np.random.default_rng(0).integers(1, 99, (12, 3)) / 8 + 1 / 16
Y = ["cat", "dog"] * 6
FRAME = pd.DataFrame(X, columns=["f0", "f1", "f2"]).assign(label=Y)
CSV = FRAME.to_csv(index=False).encode()
RECORDS = [{"embedding": row, "label": label} for row, label in zip(X.tolist(), Y, strict=True)]
AWKWARD = "it's $HOME {1}"


def converted(path, read):
    with pytest.raises(InputError) as refusal:
        read(path)
    command = str(refusal.value).partition("Convert it in its folder: ")[2]
    assert command, refusal.value
    if shutil.which(command.split()[0]) is None and not command.startswith("python"):
        pytest.skip(f"{command.split()[0]} is not installed")
    before = set(path.parent.iterdir())
    programs = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = command.replace("from TABLE", "from things")
    subprocess.run(
        ["sh", "-c", command], cwd=path.parent, env=os.environ | {"PATH": programs}, check=True
    )
    (plain,) = set(path.parent.iterdir()) - before
    return plain


def pickled(content):
    return lambda file: pickle.dump(content, file)


def as_json(content, indent=1):
    return lambda file: file.write(json.dumps(content, indent=indent).encode())


def as_tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        member = tarfile.TarInfo("rows.csv")
        member.size = len(CSV)
        archive.addfile(member, pa.BufferReader(CSV))


def as_sqlite(file):
    with closing(sqlite3.connect(file.name)) as database:
        FRAME.to_sql("things", database, index=False)


def as_faiss(file):
    faiss = pytest.importorskip("faiss")
    index = faiss.IndexFlatL2(3)
    index.add(X)
    faiss.write_index(index, file.name)


def as_pandas_store(file):
    pytest.importorskip("tables")
    file.close()
    FRAME.to_hdf(file.name, key="rows", mode="w", format="table")


LABELLED = {
    "pickled dict": pickled({"features": X, "labels": Y, "model": "vit"}),
    "pickled dict of Python 2": pickled({b"data": X, b"labels": Y}),
    "pickled pair": pickled((X, pd.Series(Y))),
    "pickled frame": pickled(FRAME),
    "pickled frame of vectors": pickled(pd.DataFrame({"embedding": list(X), "label": Y})),
    "pickled records": pickled(RECORDS),
    "dict in npy": lambda file: np.save(file, {"features": X, "labels": Y}),
    "objects in npz": lambda file: np.savez(file, X=X.astype(object), y=np.array(Y, object)),
    "dict in npz": lambda file: np.savez(file, {"features": X, "labels": Y}),
    "torch with settings": lambda file: torch.save(
        {"features": torch.tensor(X), "labels": Y, "args": pd.Timestamp(0)}, file
    ),
    "torch object": lambda file: torch.save(argparse.Namespace(features=X, labels=Y), file),
    "gzip": lambda file: file.write(gzip.compress(CSV)),
    "bzip2": lambda file: file.write(bz2.compress(CSV)),
    "xz": lambda file: file.write(lzma.compress(CSV)),
    "zstd": lambda file: file.write(pa.compress(CSV, "zstd")),
    "tar": as_tar,
    "sqlite": as_sqlite,
    "stata": lambda file: FRAME.to_stata(file, write_index=False, version=117),
    "spss": lambda file: pytest.importorskip("pyreadstat").write_sav(FRAME, file.name),
    "pandas store": as_pandas_store,
    "json records": as_json(RECORDS),
    "json arrays": as_json({"features": X.tolist(), "labels": Y, "model": "vit"}),
    "json arrays of splits": as_json(
        {"X_train": X[:8].tolist(), "y_train": Y[:8], "X_test": X[8:].tolist(), "y_test": Y[8:]}
    ),
    "json of pandas": lambda file: FRAME.to_json(file, indent=1),
    "json of pandas in a line": lambda file: FRAME.to_json(file),
    "json records by id": as_json({f"r{at}": record for at, record in enumerate(RECORDS)}),
    "json splits": as_json({"train": RECORDS[:8], "test": RECORDS[8:]}),
}
UNLABELLED = {
    "pickled array": pickled(X),
    "objects in npy": lambda file: np.save(file, X.astype(object)),
    "torch dataset": lambda file: torch.save(torch.utils.data.TensorDataset(torch.tensor(X)), file),
    "sparse": lambda file: scipy.sparse.save_npz(file, scipy.sparse.csr_array(X)),
    "matrix market": lambda file: scipy.io.mmwrite(file, scipy.sparse.csr_array(X)),
    "dense matrix market": lambda file: scipy.io.mmwrite(file, X),
    "faiss": as_faiss,
    "json rows": as_json(X.tolist()),
    "json vectors by id": as_json({f"r{at}": row for at, row in enumerate(X.tolist())}),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", LABELLED | UNLABELLED)
def test_features_come_through_their_conversion(tmp_path, kind):
    path = tmp_path / AWKWARD
    with path.open("wb") as file:
        (LABELLED | UNLABELLED)[kind](file)
    found = load(converted(path, load))
    np.testing.assert_allclose(found.features[:], X)
    labels = decode_labels(found.labels, found.classes).tolist()
    assert labels == (Y if kind in LABELLED else [""] * 12)
    assert np.sum(found.roles == Role.TEST) == (4 if "splits" in kind else 0)


def test_every_format_with_a_conversion_has_a_case(tmp_path):
    """But those whose files only a library that we do not need can write."""
    covered = set()
    for kind, write in (LABELLED | UNLABELLED).items():
        if kind not in ("spss", "faiss", "pandas store"):
            with (tmp_path / kind).open("wb") as file:
                write(file)
            covered.add(format_of(tmp_path / kind))
    rest = [each.name for each in FORMATS if callable(each.advice) and each not in covered]
    assert [name.split()[1] for name in rest] == ["SPSS", "FAISS"]


@pytest.fixture
def photos(tmp_path):
    return write_images(tmp_path / "in" / "photos", ["all"], 12, (8, 8)) / "all"


FILES = [f"all{at:03d}.png" for at in range(12)]
ROWS = [[name, at % 2, Y[at]] for at, name in enumerate(FILES)]


@pytest.mark.slow
@pytest.mark.parametrize("indent", [None, 2])
def test_json_lists_of_splits_become_a_table_with_its_split(tmp_path, photos, indent):
    lists = {"train": ROWS[:6], "val": ROWS[6:8], "test": ROWS[8:]}
    (tmp_path / "split.json").write_text(json.dumps(lists, indent=indent))
    with pytest.raises(InputError, match=r"is JSON\. It holds several splits.*test="):
        find_images(photos, tmp_path / "split.json")
    table = converted(tmp_path / "split.json", lambda path: find_images(photos, path))
    found = find_images(photos, table, choices=Choices(labels_key="2"))
    assert decode_labels(found.labels, found.classes).tolist() == Y
    assert found.ids[found.roles == Role.TEST].tolist() == FILES[8:]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "indent"),
    [
        (dict(zip(FILES, Y, strict=True)), None),
        (dict(zip(FILES, Y, strict=True)), 1),
        ({"cat": FILES[::2], "dog": FILES[1::2]}, 1),
    ],
)
def test_json_labels_become_a_table(tmp_path, photos, content, indent):
    (tmp_path / "labels.json").write_text(json.dumps(content, indent=indent))
    table = converted(tmp_path / "labels.json", lambda path: find_images(photos, path))
    found = find_images(photos, table)
    assert decode_labels(found.labels, found.classes).tolist() == Y


@pytest.mark.slow
@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_list_of_test_images_becomes_a_table(tmp_path, photos, indent):
    (tmp_path / "test.json").write_text(json.dumps(FILES[8:], indent=indent))
    table = converted(tmp_path / "test.json", lambda path: find_images(photos, test=path))
    found = find_images(photos, test=table)
    assert found.ids[found.roles == Role.TEST].tolist() == FILES[8:]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("space", "classes"),
    [
        ("", ["A-1", "Jet 2", "Big Jet 30"] * 4),
        ("", ["A-1"] * 5 + ["B-2"] * 5 + ["Jet 30"] * 2),
        ("", ["Jet 2"] * 5 + ["Glider 30"] * 5 + ["A-1"] * 2),
        ("my photo ", ["0", "1"] * 6),
    ],
)
def test_lines_with_spaces_inside_their_cells_become_a_table(tmp_path, photos, space, classes):
    for name in FILES:
        (photos / name).rename(photos / f"{space}{name}")
    lines = [f"{space}{name[:-4]} {own}" for name, own in zip(FILES, classes, strict=True)]
    (tmp_path / "labels.txt").write_text("\n".join(lines))
    table = converted(tmp_path / "labels.txt", lambda path: find_images(photos, path))
    found = find_images(photos, table)
    assert decode_labels(found.labels, found.classes).tolist() == classes


def test_json_that_is_damaged_or_no_table_gets_no_conversion(tmp_path):
    contents = {
        "cut short or damaged": json.dumps(RECORDS, indent=1)[:-20],
        "no one table": json.dumps({"info": {}, "images": RECORDS, "labels": RECORDS}, indent=1),
    }
    for cause, text in contents.items():
        (tmp_path / "x.json").write_text(text)
        with pytest.raises(InputError, match=cause) as refusal:
            load(tmp_path / "x.json")
        assert "python" not in str(refusal.value)
