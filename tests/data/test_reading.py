"""Inputs whose pieces, ids or axes could be misread: the right rows and labels, or a refusal."""

import gzip
import json

import h5py
import ml_dtypes
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy
import torch

import specviz
from specviz import InputError, load
from specviz.cli import main
from specviz.data.labels import decode_labels
from specviz.data.load import from_arrays
from tests.helpers import blobs, run_json

X, Y = blobs(30, 5, 3)
X = X.astype(float).round(4) + 1e-5
NAMES = np.array(["ant", "bee", "cow"])[Y]
SHUFFLED = np.random.default_rng(0).permutation(30)
WIDE = pd.DataFrame(X).add_prefix("f")


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path / "in")


def lines(name, *columns, sep=",", top=""):
    with open(name, "w", encoding="utf-8") as file:
        file.write(
            top + "".join(sep.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))
        )
    return name


def check(found, labels=NAMES, features=X, test=0):
    np.testing.assert_allclose(np.asarray(found.features[:]), features, atol=1e-5)
    assert decode_labels(found.labels, found.classes).tolist() == list(map(str, labels))
    assert np.sum(found.roles == 2) == test
    return " ".join(found.notes)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("C:\\run\\IMG_{:04}.JPG", "img_{}"),
        ("{}", "photos/{:06}.png"),
        ("/data/{0}/scan.nii.gz", "{0}/scan.nii.gz"),
        ("1{}", "1{}.0"),
    ],
)
@pytest.mark.parametrize("top", ["file,label\n", ""])
def test_ids_are_compared_as_a_person_would(ours, theirs, top):
    np.savez("x.npz", features=X, paths=[ours.format(3 * row) for row in range(30)])
    lines("y.csv", [theirs.format(3 * row) for row in SHUFFLED], NAMES[SHUFFLED], top=top)
    for found in (load("x.npz", labels="y.csv"), load(".")):
        assert "joined by id" in check(found)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([f"a{row}" for row in range(30)], [f"b{row}" for row in range(30)]),
        (SHUFFLED, SHUFFLED + 1),
        (np.arange(30), SHUFFLED + 1),
        ([f"{row // 10}/{row % 10}.png" for row in range(30)], [f"{row}.png" for row in SHUFFLED]),
    ],
    ids=["others", "from 0 and from 1", "counted and shuffled", "alike without their folders"],
)
def test_ids_that_do_not_match_are_refused_until_the_user_says_position(ours, theirs):
    np.savez("x.npz", features=X, ids=ours)
    lines("y.csv", theirs, NAMES, top="id,label\n")
    with pytest.raises(InputError, match=r"do not match.*join='position'"):
        load("x.npz", labels="y.csv")
    assert "by position" in check(load("x.npz", labels="y.csv", join="position"))


def test_real_ids_outrank_row_numbers_and_leftovers_are_named():
    WIDE.assign(specimen=[f"s{row}" for row in range(30)]).to_csv("x.csv")
    kept = [*SHUFFLED[1:], 77]
    table = {"specimen": [f"s{row}" for row in kept], "label": [*NAMES[SHUFFLED[1:]], "ant"]}
    pd.DataFrame(table).assign(split="train").to_csv("y.csv")
    notes = check(load("x.csv", labels="y.csv"), np.where(np.arange(30) == SHUFFLED[0], "", NAMES))
    assert f"such as 's{SHUFFLED[0]}'" in notes and "'s77'" in notes and "split_key=" in notes


def test_one_labels_file_serves_several_splits_by_id_and_can_give_the_groups():
    for name, rows in (("train", np.arange(20)), ("test", np.arange(20, 30))):
        np.savez(name, features=X[rows], ids=[f"i{row}" for row in rows])
    lines(
        "../y.csv",
        [f"i{r}" for r in SHUFFLED],
        NAMES[SHUFFLED],
        SHUFFLED // 2,
        top="id,label,ward\n",
    )
    found = load(".", labels="../y.csv", groups="ward")
    check(found, test=10)
    assert found.groups.tolist() == [str(row // 2) for row in range(30)]


def test_shards_are_stacked_in_natural_order_and_stay_mapped():
    for shard, rows in enumerate(np.split(np.arange(30), 15)):
        np.save(f"r50_feats_{shard}.npy", X[rows])
    lines("labels.txt", NAMES)
    found = load(".")
    assert "15 pieces are stacked" in check(found)
    assert all(isinstance(part, np.memmap) for part in found.features._parts)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["part_0", "part_1", "part_3"], "missing, such as number 2"),
        (["x-00000-of-00003", "x-00001-of-00003"], "2 of the 3 pieces"),
        (["layer_0", "layer_1"], "pieces='stack'"),
        (["resnet18", "resnet50"], "pieces='stack'"),
        (["morning", "night"], "pieces='stack'"),
    ],
)
def test_pieces_in_doubt_are_refused_until_the_user_says(names, message):
    for name, rows in zip(names, np.split(X, len(names)), strict=True):
        np.save(name, rows)
    with pytest.raises(InputError, match=message):
        load(".")
    check(load(".", pieces="stack"), [""] * 30)
    assert load(".", features_key=names[0]).n == 30 // len(names)


def test_a_file_for_each_sample_takes_its_class_from_its_folder(tmp_path):
    for row in range(30):
        (folder := tmp_path / "in" / ("test" if row >= 20 else "train") / NAMES[row]).mkdir(
            parents=True, exist_ok=True
        )
        torch.save(torch.tensor(X[row : row + 1]), folder / f"{row}.pt")
    found = load(".")
    order = [int(name.rpartition("/")[2]) for name in found.ids]
    assert sorted(order) == list(range(30))
    check(found, NAMES[order], X[order], test=10)


def test_a_group_for_each_sample_with_its_own_label():
    with h5py.File("x.h5", "w") as file:
        for row in range(30):
            file[f"s{row}/embedding"] = X[row] + np.linspace(-1, 1, 2 + row % 3)[:, None]
            file[f"s{row}/label"] = NAMES[row].encode()
    assert "each of 30 pieces is one row" in check(load("x.h5", pooling="mean"))
    with pytest.raises(InputError, match="Several arrays"):
        load("x.h5")


@pytest.mark.parametrize("size", [8, 12])
def test_a_list_of_batches(size):
    batches = zip(torch.tensor(X).split(size), torch.tensor(Y).split(size), strict=True)
    torch.save([{"features": x, "labels": y} for x, y in batches], "x.pt")
    assert "batches" in check(load("x.pt"), Y)


def test_unnamed_train_and_test_arrays_and_glued_names():
    np.savez("../x.npz", X[:20], X[20:], NAMES[:20], NAMES[20:])
    check(load("../x.npz"), test=10)
    np.savez("x.npz", Xtrain=X[:20], ytrain=NAMES[:20], xval=X[20:], yval=NAMES[20:])
    check(load("x.npz"), test=10)


def test_codes_go_through_their_own_files_names():
    np.savez("train.npz", features=X[:20], labels=Y[:20], classes=["ant", "bee", "cow"])
    np.savez("test.npz", features=X[20:], labels=2 - Y[20:], classes=["cow", "bee", "ant"])
    check(load("."), test=10)
    both = {"fine_labels": Y, "coarse_labels": Y // 2, "fine_label_names": ["ant", "bee", "cow"]}
    np.savez("../x.npz", features=X, **both)
    check(load("../x.npz", labels_key="fine_labels"))
    check(load("../x.npz", labels_key="coarse_labels"), Y // 2)


def test_hidden_test_labels_are_no_class_even_beside_plus_and_minus_one():
    signs = np.where(Y == 0, -1, 1)
    np.savez("x.npz", x_train=X[:20], y_train=signs[:20], x_test=X[20:], y_test=np.full(10, -1))
    check(load("x.npz"), [*signs[:20], *[""] * 10], test=10)


def anndata(name):
    sparse = scipy.sparse.csr_array(X)
    with h5py.File(name, "w") as file:
        file.update({f"X/{part}": getattr(sparse, part) for part in ("data", "indices", "indptr")})
        file["X"].attrs.update({"encoding-type": "csr_matrix", "shape": X.shape})
        file["obs/kind/codes"], file["obs/kind/categories"] = Y, ["ant", "bee", "cow"]
        file["obs/kind"].attrs["encoding-type"] = "categorical"


def matlab_7_3(name):
    with h5py.File(name, "w", userblock_size=512) as file:
        file["fea"], file["gnd"] = X.T, Y[None].astype(float)
        for key in file:
            file[key].attrs["MATLAB_class"] = np.bytes_("double")


def pandas_store(name):
    with h5py.File(name, "w") as file:
        file["df/axis1"], file["df/block0_values"] = np.arange(30), np.column_stack([Y, X])
        file["df/block0_items"] = np.array(["label", *WIDE], "S")
        file["df"].attrs["pandas_type"] = np.bytes_("frame")


def class_label(name):
    about = {
        "info": {"features": {"label": {"_type": "ClassLabel", "names": ["ant", "bee", "cow"]}}}
    }
    table = pa.table({"embedding": X.tolist(), "label": Y})
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(about)}), name)


ARFF = "% made up\n@RELATION x\n" + "".join(f"@attribute {f} real\n" for f in WIDE)
FORMATS = {
    "MATLAB 5": (lambda p: scipy.io.savemat(p, {"run": {"X": X, "y": Y}}, appendmat=False), Y),
    "MATLAB 7.3": (matlab_7_3, Y),
    "AnnData": (anndata, NAMES),
    "pandas": (pandas_store, Y),
    "ClassLabel": (class_label, NAMES),
    "JSON lines": (
        lambda p: pd.DataFrame({"emb": X.tolist(), "y": NAMES}).to_json(
            p, orient="records", lines=True
        ),
        NAMES,
    ),
    "libsvm": (
        lambda p: lines(p, Y, *([f"{j + 1}:{x}" for x in X[:, j]] for j in range(5)), sep=" "),
        Y,
    ),
    "ARFF": (
        lambda p: lines(p, *X.T, NAMES, top=ARFF + "@attribute class {ant,bee,cow}\n@data\n"),
        NAMES,
    ),
    "records": (lambda p: np.save(p, WIDE.assign(y=Y).to_records(index=False)), Y),
    "transposed": (lambda p: scipy.io.savemat(p, {"X": X.T, "y": Y}, appendmat=False), Y),
}


@pytest.mark.parametrize("kind", FORMATS)
def test_other_formats(kind):
    write, labels = FORMATS[kind]
    write("saved.npy")
    check(load("saved.npy"), labels)


@pytest.mark.slow
def test_a_format_that_is_not_read_is_named(tmp_path):
    contents = {
        "gzip": gzip.compress(b"1,2"),
        "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
        "web page": b"<!DOCTYPE html>",
        "an image": b"\0\0\0\x18ftypheic",
    }
    for kind, content in contents.items():
        (tmp_path / "x.csv").write_bytes(content)
        with pytest.raises(InputError, match=kind):
            load(tmp_path / "x.csv")


def test_channels_stand_beside_the_square_or_are_asked_for():
    maps = np.random.default_rng(0).random((30, 3, 3, 8))
    np.save("last.npy", maps)
    check(load("last.npy", pooling="mean"), [""] * 30, maps.mean(axis=(1, 2)))
    np.save("cube.npy", maps[..., :3])
    with pytest.raises(InputError, match="channels="):
        load("cube.npy", pooling="max")
    check(
        load("cube.npy", pooling="max", channels="last"), [""] * 30, maps[..., :3].max(axis=(1, 2))
    )


@pytest.mark.parametrize(
    "classes",
    [
        ["tumor 1", "tumor 2", "tumor 3"],
        ["class 1", "class 2", "class A"],
        ["Ford GT 2006", "Ford GT 2007", "Audi S4 2012"],
        ["hen, domestic", "crane", "tench, Tinca tinca"],
        ["target", "label", "decoy"],
    ],
)
@pytest.mark.parametrize("top", ["", "Class\n"])
def test_one_label_a_line(classes, top):
    np.save("x.npy", X)
    labels = np.array(classes)[(Y - Y[0]) % 3]
    check(load("x.npy", labels=lines("y.txt", labels, top=top)), labels)


def test_missing_labels_keep_their_rows_and_are_counted():
    np.save("x.npy", X)
    some = np.where(np.arange(30) % 7 == 3, "", NAMES)
    pd.Series(some, name="label").replace("", None).to_csv("y.csv", index=False)
    assert "4 rows are unlabelled" in check(load("x.npy", labels="y.csv"), some)
    check(load("x.npy", labels=lines("y.csv", np.where(some == "", "NaN", some))), some)
    codes = np.where(some == "", "", Y.astype(str))
    check(load("x.npy", labels=lines("y.csv", np.where(some == "", "NA", codes))), codes)


def test_minus_one_beside_zero_and_one_is_pointed_out_and_can_be_a_class():
    assert "minus_one='class'" in specviz.analyze(np.vstack([X, -X]), [*Y - 1] * 2).warnings[0]
    assert specviz.analyze(X, Y - 1, minus_one="class").classes == ("-1", "0", "1")


def test_spellings():
    assert from_arrays(X[:2], ["caf\u00e9", "cafe\u0301"]).classes == ("caf\u00e9",)
    WIDE.assign(label=[NAMES[0].upper() + ".", *NAMES[1:]]).to_csv("x.csv")
    with pytest.raises(InputError, match="may be a slip"):
        load("x.csv")
    check(load("x.csv", spellings="merge"))
    assert len(load("x.csv", spellings="keep").classes) == 4


def test_a_whole_number_column_at_an_edge():
    pixels = np.random.default_rng(0).integers(256, size=(30, 9))
    with pytest.raises(InputError, match="'column 1' has only 3 values"):
        load(lines("x.csv", Y, *pixels.T))
    check(load("x.csv", labels_key="column 1"), Y, pixels)
    check(load("x.csv", labels_key="none"), [""] * 30, np.column_stack([Y, pixels]))
    check(load(lines("x.csv", *pixels.T)), [""] * 30, pixels)
    grid = ",".join(f"{row}x{column}" for row in "123" for column in "123")
    check(load(lines("x.csv", Y, *pixels.T, top=f"label,{grid}\n")), Y, pixels)
    lines("x.csv", Y % 2, *X.T, NAMES)
    check(load("x.csv", labels_key="column 7"), NAMES, np.column_stack([Y % 2, X]))
    check(load("x.csv", features_key="column 2 to column 6", labels_key="column 7"))


@pytest.mark.parametrize("cell", ["1,280.8", "NA"])
def test_a_column_of_a_series_that_does_not_parse_is_not_dropped(cell):
    WIDE.assign(f2=[0.5, *[cell] * 29], label=NAMES).to_csv("x.csv", index=False)
    with pytest.raises(InputError, match=f"line 3 has '{cell}' in 'f2'"):
        load("x.csv")


@pytest.mark.slow
def test_a_line_of_spaces_and_a_late_accent(tmp_path):
    text = WIDE.assign(label=NAMES).to_csv(sep="\t", index=False)
    (tmp_path / "x.tsv").write_text(text.replace("\n", "\n   \n", 3))
    check(load(tmp_path / "x.tsv"))
    body = text.partition("\n")[2]
    (tmp_path / "x.tsv").write_bytes(
        (text + body * 7000 + body.replace("ant", "café")).encode("cp1252")
    )
    assert load(tmp_path / "x.tsv").classes == ("ant", "bee", "café", "cow")


@pytest.mark.parametrize("width", [16_385, 20_000])
@pytest.mark.slow
def test_a_table_that_is_too_wide_is_refused_before_it_is_parsed(width, monkeypatch):
    monkeypatch.setattr(pd, "read_csv", None)
    titles = ",".join(f"f{column}" for column in range(width))
    with pytest.raises(InputError, match=f"{width:,} wide"):
        load(lines("x.csv", *np.full((width, 3), 0.5), NAMES[:3], top=f"{titles},label\n"))


def test_labels_from_python_are_never_ignored():
    expected = specviz.analyze(X, NAMES).score
    frame = WIDE.assign(label=NAMES)
    for arguments in ((frame, "label"), (X, lines("y.txt", NAMES)), (X, (name for name in NAMES))):
        assert specviz.analyze(*arguments).score == pytest.approx(expected)
    with pytest.raises(InputError, match="no array 'kind'"):
        specviz.analyze(frame, "kind")
    assert specviz.analyze(WIDE.assign(label=Y), Y).score == pytest.approx(expected)
    with pytest.raises(InputError, match="transposed"):
        specviz.analyze(X.T, Y)
    assert specviz.analyze(X.astype(ml_dtypes.bfloat16), NAMES).score == pytest.approx(
        expected, 0.05
    )


def test_a_file_that_is_given_with_the_features_is_not_ignored():
    np.save("x.npy", X)
    with pytest.raises(InputError, match=r"30 rows, but .* has 29 labels"):
        load(["x.npy", lines("answers.csv", NAMES[1:])])


def test_inspect_accounts_for_every_column_file_and_line(capsys):
    table = WIDE.assign(id=SHUFFLED, age=X[:, 0], label=NAMES, pred=Y, patient=Y).to_csv(
        index=False
    )
    with open("x.csv", "w") as file:
        file.write("Run 3 \x1b[2J\n" + table)
    lines("README.md", ["hello"])
    document = run_json(capsys, "inspect", ".")
    assert document["class_counts"] == dict(zip(*np.unique(NAMES, return_counts=True), strict=True))
    assert (document["parts"][0]["features"], document["parts"][0]["ids"]) == (list(WIDE), "id")
    assert {each["key"] for each in document["unused"]} == {"age", "pred", "patient", "README.md"}
    assert document["first_rows"][1] == {
        "id": str(SHUFFLED[1]),
        "label": NAMES[1],
        "features": X[1, :4].tolist(),
    }
    assert main(["inspect", ".", "--labels-key", "pred"]) == 0
    printed = capsys.readouterr().out
    assert "labels 'pred'" in printed and "Run 3" in printed and "\x1b" not in printed


def test_what_lies_beside_the_features_does_not_disturb_them():
    biases = {f"layer{at}.bias": torch.rand(4) for at in range(12)}
    torch.save({"out": torch.tensor(X), "labels": torch.tensor(Y), "state": biases}, "x.pt")
    for epoch in (0, 1, 5):
        np.save(f"loss_{epoch}", np.random.default_rng(0).random(7))
    check(load("x.pt"), Y)
    check(load("."), Y)
    images = [{"path": f"{row}.png", "bytes": b"\xff" * 999} for row in range(30)]
    pd.DataFrame({"emb": list(X), "label": Y, "image": images}).to_parquet("x.parquet")
    assert "'image.bytes'" in check(load("x.parquet"), Y)
