"""Reading, step 1: list what the files hold, by name and shape."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from specviz.data import demo, store, synthetic
from specviz.data.benchmarks import names_a_benchmark
from specviz.data.featureset import FeatureSet
from specviz.data.labels import decode_labels, natural_key
from specviz.data.names import UNTITLED, Kind, is_hidden, kind_of, names_groups
from specviz.data.readers import read_entries
from specviz.data.readers.entry import Entries, Entry
from specviz.data.readers.formats import NoArrays, format_of
from specviz.data.sidecar import describes, has_feature_arrays, may_be_facts
from specviz.errors import InputError

Location = str | os.PathLike[str]
_Read = Callable[[Path], Entries]
# Only for passing over a folder's other files; a file's format is told from its content.
_USUAL = {".npy", ".npz", ".pt", ".pth", ".safetensors", ".h5", ".hdf5"}
_USUAL |= {".parquet", ".arrow", ".feather", ".csv", ".tsv"}
_RARER = {".txt", ".mat", ".h5ad", ".jsonl", ".ndjson", ".arff", ".libsvm", ".svm", ".emb", ".data"}


@dataclass(frozen=True)
class Listing:
    name: str
    entries: Entries
    passed_over: dict[str, str] = field(default_factory=dict)  # file -> why
    is_folder: bool = False
    stored: FeatureSet | None = None  # a set in specviz's own form, which says what its arrays are
    in_memory: bool = False
    said: dict[str, str] = field(default_factory=dict)  # choices that hold for this source alone
    is_all_features: bool = False  # a table that was given as the features, without its labels


def list_source(source: Any) -> Listing:
    """A file, a folder, a list of files, an address or a `FeatureSet`."""
    if isinstance(source, Listing):
        return source
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if isinstance(source, list | tuple) and source and all(map(is_location, source)):
        paths = [Path(each).expanduser() for each in source]
        return Listing(name_of(source, True), _of_files(paths, [Path(p.name) for p in paths]))
    if not isinstance(source, FeatureSet) and not is_location(source):
        raise InputError(f"Expected a file or a list of files, and got a {type(source).__name__}.")
    if isinstance(source, str) and names_a_benchmark(source):
        raise NoArrays(f"{source} names images, and no features. Extract their features first.")
    if stored := source if isinstance(source, FeatureSet) else _open_own(source):
        return _of_stored(stored)
    if (inside := sets_in(source)) != [source]:
        if len(inside) > 1:
            names = ", ".join(each.name for each in inside[:12])
            raise InputError(
                f"{name_of(source)} holds several feature sets: {names}. Name one, or compare them."
            )
        return list_source(inside[0])
    path = Path(source).expanduser()
    return _of_folder(path) if path.is_dir() else Listing(name_of(path, True), read_entries(path))


def sets_in(source: Any) -> list[Any]:
    """The stored sets inside a folder, in the order of their extraction; or else just `source`."""
    folder = Path(source).expanduser() if is_location(source) else None
    if folder is None or not folder.is_dir():
        return [source]
    items = sorted(filter(_is_visible, folder.iterdir()), key=lambda item: natural_key(item.name))
    if any(item.is_file() and _has(item, _USUAL) for item in items):
        return [source]
    if unfinished := [item.stem for item in items if item.suffix == ".partial"]:
        raise InputError(
            f"In {folder.name}, the extraction of {unfinished[0]} is unfinished; run it again to "
            "go on."
        )

    def place(path: Path) -> str:
        manifest = store.read_manifest((path / store.MANIFEST).read_bytes(), path.name)
        return str(manifest.get("provenance", {}).get("place"))

    stored = filter(store.is_stored_folder, items)
    return sorted(stored, key=lambda path: natural_key(place(path))) or [source]


def is_location(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def name_of(path: Location | Sequence[Location], suffix: bool = False) -> str:
    if not isinstance(path, str | os.PathLike):
        return " + ".join(name_of(file, suffix) for file in path)
    resolved = Path(path).expanduser().absolute()
    name = resolved.name if suffix or resolved.is_dir() else resolved.stem
    return os.fsencode(name).decode(errors="replace")


def _of_files(paths: Sequence[Path], places: Sequence[Path], read: _Read = read_entries) -> Entries:
    """Each key is led by its file's place, which keeps its suffix only if it has to."""
    stems = Counter(place.with_suffix("") for place in places)
    names = Counter(places)
    entries: Entries = {}
    for path, place in zip(paths, places, strict=True):
        if names[place] > 1:
            place = Path(path.absolute().parent.name) / place
        lead = (place if stems[place.with_suffix("")] > 1 else place.with_suffix("")).as_posix()
        own = read(path)
        is_bare = list(own) in (["arr_0"], [UNTITLED.format(1)])
        for key, entry in own.items():
            entry = replace(entry, file=lead, is_column=entry.is_column and not is_bare)
            if (key := lead if is_bare else f"{lead}/{key}") in entries:
                raise InputError(f"Two of the files hold a {key!r}; rename one.")
            entries[key] = entry
    return entries


def _of_folder(folder: Path) -> Listing:
    """Rarer kinds of file, and then subfolders, are read only while no features are in sight."""
    items = sorted(filter(_is_visible, folder.iterdir()), key=lambda item: natural_key(item.name))
    if {"features.npy", "rows.npz"} <= {item.name for item in items}:
        raise InputError(
            f"{folder.name} is a stored feature set that has lost its {store.MANIFEST}, which "
            "names its classes. Copy that file too, or run its extraction again."
        )
    files = [item for item in items if item.is_file()]
    read = cache(read_entries)  # each widening of the choice lists the earlier files again
    chosen = [file for file in files if _has(file, _USUAL) or (_has(file, _RARER) and _tells(file))]
    listing = _of_chosen(folder, chosen, items, read)
    if not _has_features(listing):
        chosen = [file for file in files if _has(file, _USUAL | _RARER)]
        listing = _of_chosen(folder, chosen, items, read)
    if not _has_features(listing) or may_be_facts(listing.entries):
        below = [
            file for item in items if item.is_dir() for file in item.rglob("*") if file.is_file()
        ]
        below = [file for file in below if not any(map(is_hidden, file.relative_to(folder).parts))]
        below.sort(key=lambda file: natural_key(file.as_posix()))
        chosen += [file for file in below if _has(file, _USUAL | _RARER)]
        try:
            wider = _of_chosen(folder, chosen, files + below, read)
        except InputError:
            if _has_features(listing):
                return listing
            raise
        if not _has_features(listing) or describes(listing.entries, wider.entries):
            listing = wider
    if not _has_features(listing) and (not listing.entries or any(item.is_dir() for item in items)):
        raise NoArrays(f"{folder} holds no feature file. For images, use specviz extract.")
    return listing


def _of_chosen(folder: Path, chosen: list[Path], present: list[Path], read: _Read) -> Listing:
    passed_over = {}
    for item in sorted(set(present) - set(chosen)):
        ending = "/" if item.is_dir() else ""
        passed_over[item.relative_to(folder).as_posix() + ending] = "not read; name it to use it"
    for file in [file for file in chosen if _has(file, _RARER) and not _tells(file)]:
        try:
            read(file)
        except InputError as error:  # such as a README.txt
            passed_over[file.relative_to(folder).as_posix()] = str(error).rstrip(".")
            chosen = [other for other in chosen if other != file]
    places = [file.relative_to(folder) for file in chosen]
    entries = read(chosen[0]) if len(chosen) == 1 else _of_files(chosen, places, read)
    return Listing(name_of(folder), entries, passed_over, is_folder=True)


def _is_visible(path: Path) -> bool:
    return not is_hidden(path.name)


def _has(file: Path, suffixes: set[str]) -> bool:
    return file.suffix.lower() in suffixes


def _tells(file: Path) -> bool:
    """Whether its name says that it goes with features."""
    return kind_of(file.stem) in (Kind.LABELS, Kind.IDS, Kind.SPLIT) or names_groups(file.stem)


def _has_features(listing: Listing) -> bool:
    entries = listing.entries.values()
    columns = sum(entry.is_column and entry.is_numeric for entry in entries)
    return has_feature_arrays(listing.entries) or columns > 3


def _of_stored(stored: FeatureSet) -> Listing:
    labels = Entry((stored.n,), np.dtype(str), lambda: decode_labels(stored.labels, stored.classes))
    entries = {"features": Entry.of(stored.features)} | (
        {"labels": labels} if stored.classes else {}
    )
    for key, values in (("ids", stored.ids), ("groups", stored.groups)):
        entries |= {} if values is None else {key: Entry.of(values)}
    return Listing(stored.name, entries, stored=stored)


def _open_own(location: Location) -> FeatureSet | None:
    """A demo, a synthetic set or something in specviz's own format; else None."""
    text = os.fspath(location)
    if text.startswith(synthetic.PREFIX):
        return synthetic.Synthetic.parse(text).feature_set()
    if text.startswith(demo.PREFIX):
        stored = _open_own(demo.demo_path(text))
        assert stored is not None
        return replace(stored, name=text.removeprefix(demo.PREFIX))
    path = Path(text).expanduser().absolute()
    is_whole = store.is_stored_folder(path) or path.is_file()
    if not is_whole and Path(f"{path}.partial").is_dir():
        raise InputError(f"The extraction of {path.name} is unfinished; run it again to go on.")
    if store.is_stored_folder(path):
        manifest = store.read_manifest((path / store.MANIFEST).read_bytes(), path.name)
        entries = read_entries(path / "rows.npz")
        entries["features"] = read_entries(path / "features.npy")["arr_0"]
    elif path.is_file() and format_of(path).name == ".npz":
        entries = read_entries(path)
        if store.NPZ_MANIFEST not in entries or "features" not in entries:
            return None
        manifest = store.read_manifest(str(entries.pop(store.NPZ_MANIFEST).read()), path.name)
    else:
        return None
    features = entries.pop("features").read()
    columns = {key: entry.read() for key, entry in entries.items()}
    stored = store.assemble(name_of(path), manifest, features, columns)
    written = (path / "features.npy" if path.is_dir() else path).stat().st_mtime
    return replace(stored, folder=path.parent, stored_at=written)
