"""Opening a feature set, whatever it is stored as."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from specviz.data import demo, pick, store, synthetic
from specviz.data.assemble import Keys, Piece, combine, pieces_from
from specviz.data.featureset import FeatureSet, Role
from specviz.data.groups import with_groups
from specviz.data.readers import read_entries, sniff
from specviz.data.readers.entry import Entries, Entry
from specviz.data.readers.torch_files import as_matrix
from specviz.errors import InputError

Location = str | os.PathLike[str]
# Only for passing over a folder's other files; a file's format is told from its content.
_DATA_SUFFIXES = frozenset(
    {".npy", ".npz", ".pt", ".pth", ".safetensors", ".h5", ".hdf5"}
    | {".parquet", ".arrow", ".feather", ".csv", ".tsv"}
)


def load(
    path: Location | Sequence[Location],
    *,
    labels: Location | None = None,
    test: Location | None = None,
    test_labels: Location | None = None,
    prior: Location | None = None,
    features_key: str | None = None,
    labels_key: str | None = None,
    pooling: str | None = None,
    groups: Location | None = None,
    groups_key: str | None = None,
) -> FeatureSet:
    """Open a feature file, a folder or list of them, `demo:NAME` or `synthetic:alpha=1,...`.

    `labels`, `test` and `prior` name further files. Which arrays were taken is told in the
    result's `notes`; `features_key` and `labels_key` choose others. `pooling` (cls, mean,
    mean-patches, max) reduces tokens or maps to one vector a row. `groups` names the column or
    array that tells which rows belong together, or else a file that does. `groups_key` is never
    taken for a file, and picks the column where there is one.
    """
    if test_labels is not None and test is None:
        raise InputError("Test labels were given without the test features.")
    if groups is not None and groups_key is None and not os.path.exists(os.path.expanduser(groups)):
        groups_key, groups = os.fspath(groups), None
    keys = Keys(features_key, labels_key, pooling, groups_key if groups is None else None)
    main = _open(path, keys, labels)
    if (
        isinstance(main, FeatureSet)
        and test is None
        and prior is None
        and not (groups or groups_key)
    ):
        return main
    pieces = _as_pieces(main)
    if test is not None:
        pieces = _with_role(pieces, _as_pieces(_open(test, keys, test_labels)), Role.TEST)
    if prior is not None:
        unlabelled = _open(prior, replace(keys, labels="none", groups=_if_in(prior, keys.groups)))
        pieces = _with_role(pieces, _as_pieces(unlabelled), Role.PRIOR)
    if isinstance(main, FeatureSet):
        combined = replace(combine(main.name, pieces), folder=main.folder)
    else:
        combined = combine(_name(path), pieces)
    if groups is not None:
        return grouped_by_file(combined, groups, groups_key)
    if groups_key is not None and combined.groups is None:
        raise InputError(f"{groups_key} is neither a file nor a column of {combined.name}.")
    return combined


def from_arrays(
    features: Any,
    labels: Any = None,
    test: tuple[Any, Any] | None = None,
    prior: Any = None,
    pooling: str | None = None,
) -> FeatureSet:
    """A feature set from arrays, tensors or lists in memory."""

    def read(name: str, rows: Any, classes: Any = None) -> list[Piece]:
        entries = {"features": Entry.of(_as_array(rows, name))}
        if classes is not None:
            entries["labels"] = Entry.of(_as_array(classes, "labels"))
        return pieces_from(entries, name, Keys("features", pooling=pooling))

    pieces = read("the input", features, labels)
    if test is not None:
        pieces = _with_role(pieces, read("the test rows", *test), Role.TEST)
    if prior is not None:
        pieces = _with_role(pieces, read("the prior rows", prior), Role.PRIOR)
    return combine("the features", pieces)


def list_entries(path: Location | Sequence[Location]) -> Entries:
    """The arrays of a file, or of several files with each key led by its file's name."""
    if isinstance(path, str | os.PathLike):
        single = Path(path).expanduser()
        if not single.is_dir():
            return read_entries(single)
        files = [file for file in sorted(single.iterdir()) if _is_data(file)]
        if not files:
            raise InputError(f"{single} holds no feature file. For images, use specviz extract.")
    else:
        files = [Path(file).expanduser() for file in path]
    if len(files) == 1:
        return read_entries(files[0])
    entries: Entries = {}
    for file in files:
        lead = file.stem if [other.stem for other in files].count(file.stem) == 1 else file.name
        own = read_entries(file)
        for key, entry in own.items():
            entries[lead if list(own) == ["arr_0"] else f"{lead}/{key}"] = entry
    return entries


def _open(
    path: Location | Sequence[Location], keys: Keys, labels: Location | None = None
) -> FeatureSet | list[Piece]:
    if not isinstance(path, str | os.PathLike) and len(path) == 1:
        path = path[0]
    opened: FeatureSet | list[Piece] | None = None
    if isinstance(path, str | os.PathLike):
        opened = _open_own(path)
    if opened is None:
        source = _name(path, suffix=True)
        opened = pieces_from(list_entries(path), source, keys, read_labels=labels is None)
    if labels is None:
        return opened
    pieces = _as_pieces(opened)
    if len(pieces) > 1:
        raise InputError(f"{_name(path)} holds several splits, so one label file cannot serve it.")
    pieces[0].relabel(list_entries(labels), Path(labels).name, keys.labels)
    return pieces


def _if_in(path: Location, key: str | None) -> str | None:
    """Prior rows need no groups, but are checked against the others' if they have some."""
    if key is None or _open_own(path) is not None:
        return None
    return key if key.casefold() in map(str.casefold, list_entries(path)) else None


def grouped_by_file(feature_set: FeatureSet, file: Location, key: str | None = None) -> FeatureSet:
    entries, path = list_entries(file), Path(file)
    counted = feature_set.roles != Role.PRIOR
    key = (
        pick.pick_groups(entries, path.name)
        if key is None
        else pick.meant_by(entries, key, path.name)
    )
    rows = np.flatnonzero(counted | (feature_set.n in entries[key].shape))
    ids = None if feature_set.ids is None else feature_set.ids[rows]
    blank = np.empty((len(rows), 0))
    piece = Piece(feature_set.name, blank, blank, feature_set.roles[rows], ids)
    piece.set_groups(entries, key, path.name)
    assert piece.groups is not None
    return replace(with_groups(feature_set, piece.groups), notes=(*feature_set.notes, *piece.notes))


def _open_own(location: Location) -> FeatureSet | None:
    """A demo, a synthetic set or something in specviz's own format; else None."""
    text = os.fspath(location)
    if text.startswith(synthetic.PREFIX):
        return synthetic.Synthetic.parse(text).feature_set()
    if text.startswith(demo.PREFIX):
        stored = _open_own(demo.demo_path(text))
        assert stored is not None
        return replace(stored, name=text.removeprefix(demo.PREFIX))
    path = Path(text).expanduser()
    if path.with_name(path.name + ".partial").is_dir() and not path.exists():
        raise InputError(f"The extraction of {path.name} is unfinished; run it again to go on.")
    if store.is_stored_folder(path):
        manifest = store.read_manifest((path / store.MANIFEST).read_bytes(), path.name)
        entries = read_entries(path / "rows.npz")
        entries["features"] = read_entries(path / "features.npy")["arr_0"]
    elif path.is_file() and sniff(path) == "npz":
        entries = read_entries(path)
        if store.NPZ_MANIFEST not in entries or "features" not in entries:
            return None
        manifest = store.read_manifest(str(entries.pop(store.NPZ_MANIFEST).read()), path.name)
    else:
        return None
    features = entries.pop("features").read()
    columns = {key: entry.read() for key, entry in entries.items()}
    return replace(store.assemble(_name(path), manifest, features, columns), folder=path.parent)


def _as_pieces(opened: FeatureSet | list[Piece]) -> list[Piece]:
    return [Piece.of(opened)] if isinstance(opened, FeatureSet) else opened


def _with_role(pieces: list[Piece], more: list[Piece], role: Role) -> list[Piece]:
    """Add a user's own test or prior rows. Rows that had that role go back to be shared out."""
    for piece in pieces:
        piece.roles[piece.roles == role] = Role.FREE
    for piece in more:
        piece.roles[:] = role
    return pieces + more


def _as_array(values: Any, name: str) -> Any:
    values = as_matrix(values)
    if isinstance(getattr(values, "dtype", None), np.dtype) and not hasattr(values, "iloc"):
        return values.toarray() if hasattr(values, "toarray") else values
    try:
        return np.asarray(values)
    except ValueError:
        if name != "labels":
            raise InputError(f"The rows of {name} differ in length.") from None
        return np.array(values, dtype=object)


def _is_data(file: Path) -> bool:
    return file.is_file() and file.name[0] != "." and file.suffix.lower() in _DATA_SUFFIXES


def _name(path: Location | Sequence[Location], suffix: bool = False) -> str:
    if not isinstance(path, str | os.PathLike):
        return " + ".join(_name(file, suffix) for file in path)
    resolved = Path(path).expanduser().absolute()
    return resolved.name if suffix or resolved.is_dir() else resolved.stem
