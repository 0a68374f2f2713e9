"""Every way of storing the same rows must load as those rows."""

import os
import pickle
import zipfile

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.torch
import torch
from pyarrow import feather

import specviz
from specviz import InputError, load
from specviz.data import limits
from specviz.data.featureset import Role
from tests.helpers import blobs

X, Y = blobs(60, 5, 3)
TX, TY = torch.tensor(X), torch.tensor(Y)
NAMES = np.array(["ant", "bee", "cow"])
WIDE = pd.DataFrame(X, columns=[f"f{i}" for i in range(5)])


def npz(path, **arrays):
    with open(path, "wb") as file:
        np.savez(file, **arrays)
    return path


def hdf5(path, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("run/feats", data=X, **options)
        file["run/labels"] = NAMES[Y].astype("S")


def arrow_stream(path):
    table = pa.table({"embedding": pa.FixedSizeListArray.from_arrays(X.ravel(), 5), "label": Y})
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, 25)


def saved_on_a_gpu(path):
    torch.save({"feats": TX, "y": TY}, path, _use_new_zipfile_serialization=False)
    content = path.read_bytes()
    assert b"X\x03\0\0\0cpu" in content
    path.write_bytes(content.replace(b"X\x03\0\0\0cpu", b"X\x06\0\0\0cuda:0"))


WRITERS = {
    "npz": lambda p: npz(p, features=X, labels=Y),
    "npz by position": lambda p: npz(p, arr_0=X, arr_1=Y),
    "npz one-hot by position": lambda p: npz(p, arr_0=X, arr_1=np.eye(3)[Y]),
    "npz lists": lambda p: npz(p, feature_list=X, label_list=Y + 1.0),
    "npz with clutter": lambda p: npz(p, X=X, y=Y[:, None], logits=X[:, :3], index=np.arange(60)),
    "npz float64, big-endian": lambda p: npz(p, embeddings=X.astype(">f8"), targets=NAMES[Y]),
    "npz with pickled clutter": lambda p: npz(
        p, X=X, lbls=Y, args=np.array({}), paths=Y.astype(object)
    ),
    "torch dict": lambda p: torch.save({"feats": TX.clone().requires_grad_(), "targets": TY}, p),
    "torch tuple": lambda p: torch.save((TX, TY), p),
    "torch nested": lambda p: torch.save({"epoch": 3, "out": {"X": TX, "y": NAMES[Y].tolist()}}, p),
    "torch batches": lambda p: torch.save(
        {"feature_list": TX.split(16), "label_list": TY.split(16)}, p
    ),
    "torch pairs": lambda p: torch.save(list(zip(TX, Y.tolist(), strict=True)), p),
    "torch with numpy": lambda p: torch.save({"features": X, "labels": Y}, p),
    "torch from a GPU": saved_on_a_gpu,
    "safetensors": lambda p: safetensors.torch.save_file({"embeddings": TX, "labels": TY}, p),
    "hdf5": hdf5,
    "hdf5 compressed": lambda p: hdf5(p, compression="gzip"),
    "parquet wide": lambda p: WIDE.assign(id=range(60), label=pd.Categorical(NAMES[Y])).to_parquet(
        p
    ),
    "parquet with an index": lambda p: WIDE.assign(y=Y).set_index(np.arange(60) ** 2).to_parquet(p),
    "parquet lists": lambda p: pq.write_table(
        pa.table({"emb": list(X), "label": Y, "w": Y * 2, "h": Y}), p
    ),
    "parquet tensors": lambda p: pq.write_table(
        pa.table({"emb": pa.FixedShapeTensorArray.from_numpy_ndarray(X), "label": Y}), p
    ),
    "arrow file": lambda p: feather.write_feather(WIDE.assign(target=Y), p),
    "arrow stream": arrow_stream,
    "csv": lambda p: WIDE.assign(label=NAMES[Y]).to_csv(p),
    "csv of lists": lambda p: pd.DataFrame({"embedding": X.tolist(), "y": Y}).to_csv(p),
    "tsv": lambda p: pd.DataFrame(X).assign(Class=Y, path="a.png").to_csv(p, sep="\t"),
    "text without a header": lambda p: np.savetxt(p, np.column_stack([X, Y])),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_it_loads_whatever_the_file_is_called(kind, tmp_path):
    WRITERS[kind](tmp_path / "saved.bin")
    loaded = load(tmp_path / "saved.bin")
    np.testing.assert_allclose(loaded.features[:], X, rtol=1e-6)
    np.testing.assert_allclose(loaded.features[np.array([2, 7, 50])], X[[2, 7, 50]], rtol=1e-6)
    np.testing.assert_array_equal(loaded.labels, Y)
    assert "labels" in loaded.notes[0]
    assert specviz.analyze(loaded).score == pytest.approx(specviz.analyze(X, Y).score, 1e-3)


@pytest.mark.parametrize(
    "kind",
    [
        "npz",
        "torch dict",
        "torch from a GPU",
        "safetensors",
        "hdf5",
        "parquet wide",
        "arrow file",
        "arrow stream",
    ],
)
def test_a_truncated_file_says_so(kind, tmp_path):
    path = tmp_path / "saved.bin"
    WRITERS[kind](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="cut short"):
        load(path)


def test_npy_is_memory_mapped_and_checked(tmp_path):
    np.save(tmp_path / "x.npy", X.astype(np.float16))
    np.save(tmp_path / "y.npy", Y)
    loaded = load(tmp_path / "x.npy", labels=tmp_path / "y.npy")
    assert isinstance(loaded.features, np.memmap)
    np.testing.assert_array_equal(loaded.labels, Y)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-10])
    with pytest.raises(InputError, match="needs 600 bytes and it has 590"):
        load(tmp_path / "cut.npy")


@pytest.mark.parametrize("save", [torch.save, safetensors.torch.save_file])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_short_floats(save, dtype, tmp_path):
    save({"features": TX.to(dtype), "labels": TY}, tmp_path / "x")
    np.testing.assert_array_equal(np.asarray(load(tmp_path / "x").features), TX.to(dtype).float())


def test_tokens_and_maps_are_pooled_as_asked_and_never_flattened(tmp_path):
    tokens = np.random.default_rng(0).standard_normal((60, 4, 6))
    path = npz(tmp_path / "t", features=tokens, labels=Y)
    with pytest.raises(InputError, match="Choose a pooling"):
        load(path)
    expected = {
        "cls": tokens[:, 0],
        "mean": tokens.mean(1),
        "mean-patches": tokens[:, 1:].mean(1),
        "max": tokens.max(1),
    }
    for pooling, rows in expected.items():
        np.testing.assert_allclose(load(path, pooling=pooling).features, rows)
    path = npz(tmp_path / "m", features=tokens.reshape(60, 4, 2, 3))
    np.testing.assert_allclose(load(path, pooling="mean").features, tokens.mean(2))
    with pytest.raises(InputError, match="no class token"):
        load(path, pooling="cls")


def test_ambiguity_names_the_candidates_and_a_key_settles_it(tmp_path):
    path = npz(tmp_path / "x", layer3=X, layer4=X * 2, fine_labels=Y, coarse_labels=Y // 2)
    with pytest.raises(InputError, match=r"'layer3' \(60, 5\), 'layer4'"):
        load(path)
    with pytest.raises(InputError, match=r"'fine_labels' \(60,\), 'coarse_labels'"):
        load(path, features_key="layer4")
    loaded = load(path, features_key="layer4", labels_key="coarse_labels")
    np.testing.assert_array_equal(loaded.features, X * 2)
    assert loaded.classes == ("0", "1")
    assert not load(path, features_key="layer4", labels_key="none").is_labelled


def test_splits_in_one_file_in_a_folder_or_in_named_files(tmp_path):
    test = np.flatnonzero(Y[40:] > 0) + 40  # the test rows lack the first class
    parts = {
        "X_train": X[:40],
        "y_train": NAMES[Y[:40]],
        "X_test": X[test],
        "y_test": NAMES[Y[test]],
    }
    (folder := tmp_path / "run").mkdir()
    for key, array in parts.items():
        np.save(folder / key, array)
    nested = {
        s: {"features": parts[f"X_{s}"], "labels": parts[f"y_{s}"].tolist()}
        for s in ("test", "train")
    }
    torch.save(nested, tmp_path / "nested.pt")
    named = {"labels": "y_train", "test": "X_test", "test_labels": "y_test"}
    for loaded in (
        load(npz(tmp_path / "one", **parts)),
        load(tmp_path / "nested.pt"),
        load(folder),
        load(folder / "X_train.npy", **{k: folder / f"{v}.npy" for k, v in named.items()}),
    ):
        np.testing.assert_array_equal(loaded.features[:], X[np.r_[:40, test]])
        np.testing.assert_array_equal(loaded.labels, Y[np.r_[:40, test]])
        assert loaded.roles.tolist() == [Role.FREE] * 40 + [Role.TEST] * len(test)


def test_files_that_do_not_belong_together_are_refused(tmp_path):
    train = npz(tmp_path / "train", X=X, y=Y)
    with pytest.raises(InputError, match="4 features a row"):
        load(train, test=npz(tmp_path / "narrow", X=X[:, :4], y=Y))
    with pytest.raises(InputError, match="share no class"):
        load(train, test=npz(tmp_path / "named", X=X, y=NAMES[Y]))
    with pytest.raises(InputError, match="60 rows, but 'y' has 59"):
        load(npz(tmp_path / "short", X=X, y=Y[1:]))


def test_labels_in_a_prior_file_are_never_read(tmp_path):
    loaded = load(npz(tmp_path / "a", X=X, y=Y), prior=npz(tmp_path / "b", X=X + 1, y=Y + 7))
    assert loaded.classes == ("0", "1", "2")


class Payload:
    def __init__(self, marker):
        self.marker = str(marker)

    def __reduce__(self):
        return os.mkdir, (self.marker,)


UNSAFE = {
    "pickle": lambda p, content: p.write_bytes(pickle.dumps(content)),
    "npy": lambda p, content: np.save(p, content),
    "npz": lambda p, content: npz(p, **{k: np.array(v, dtype=object) for k, v in content.items()}),
    "torch": lambda p, content: torch.save(
        {k: torch.tensor(v) if hasattr(v, "shape") else v for k, v in content.items()}, p
    ),
}


@pytest.mark.parametrize("kind", UNSAFE)
def test_nothing_that_runs_code_is_loaded(kind, tmp_path):
    UNSAFE[kind](tmp_path / "x.npy", {"features": Payload(tmp_path / "ran")})
    with pytest.raises(InputError, match="can run code"):
        load(tmp_path / "x.npy")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((30_000_000, 2), "30,000,000 rows"),
        ((5, 20_000), "20,000 wide"),
        ((10**7, 10**4), "unpacks to"),
    ],
)
def test_limits_are_checked_on_the_header_alone(shape, message, tmp_path):
    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive, archive.open("X.npy", "w") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": shape}
        )
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("X", shape, "f4", chunks=True)
    for name in ("x.npz", "x.h5"):
        with pytest.raises(InputError, match=message):
            load(tmp_path / name)


def test_imagenet_is_within_the_limits():
    assert limits.MAX_UNPACKED_BYTES > 1_281_167 * 1536 * 8
    assert limits.MAX_ROWS > 14_200_000 and limits.MAX_CLASSES > 21_841
    with pytest.raises(InputError, match="30,000 classes"):
        specviz.analyze(np.ones((30_000, 2)), np.arange(30_000))


def test_hdf5_that_points_to_other_files_is_not_followed(tmp_path):
    X.tofile(tmp_path / "other")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("X", X.shape, "f4", external=[(str(tmp_path / "other"), 0, X.nbytes)])
    with pytest.raises(InputError, match="points to other files"):
        load(tmp_path / "x.h5")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "is empty"), (b"\x89ABC\0\0", "not in a format"), (b"Dear all,\nhi", "no numeric")],
)
def test_other_files(content, message, tmp_path):
    (tmp_path / "x.npz").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "x.npz")
