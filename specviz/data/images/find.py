"""Working out how a set of images is laid out."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from unicodedata import normalize

import numpy as np

from specviz.data.build import Block, combine
from specviz.data.decision import Choices, not_used
from specviz.data.folders import classes_of_folders
from specviz.data.groups import groups_in_paths, with_hint
from specviz.data.images.containers import Container, Folder, Idx, Zip, is_image, read_idx
from specviz.data.images.imageset import ImageSet
from specviz.data.images.labeltable import (
    Labelling,
    labels_from_table,
    without_table,
)
from specviz.data.images.own_split import with_test_list
from specviz.data.labels import label_names
from specviz.data.names import split_in
from specviz.data.plausibility import check_plausible
from specviz.errors import InputError
from specviz.text import option


def open_container(path: Path) -> Container:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if path.is_dir():
        idx_files = sorted(path.glob("*images*idx*"), key=lambda file: "train" not in file.name)
        # A download often holds each file both packed and unpacked.
        distinct = {file.name.removesuffix(".gz"): file for file in idx_files if file.is_file()}
        return Idx(list(distinct.values())) if distinct else Folder(path)
    with path.open("rb") as file:
        return Zip(path) if file.read(2) == b"PK" else Idx([path])


def holds_images(path: Path) -> bool:
    try:
        container = open_container(path)
        return isinstance(container, Idx) or any(map(is_image, container.names()))
    except InputError:
        return False


def find_images(
    path: Path,
    labels: Path | None = None,
    class_names: Sequence[str] | None = None,
    class_level: str | None = None,
    choices: Choices | None = None,
    test: Path | None = None,
) -> ImageSet:
    """List the images under `path`. `labels` is a table of file names and labels, or IDX labels.

    `class_level` picks among nested folders, and `choices` among the table's columns. `test`
    names the test images.
    """
    container = open_container(path)
    choices = choices or Choices()
    held = container.names()
    ids = held if isinstance(container, Idx) else list(filter(is_image, held))
    if not ids:
        raise InputError(f"There are no images in {path.name}.")
    if labels is not None and not labels.is_file():
        raise InputError(f"There is no label file {labels}.")
    has_table = labels is not None and not isinstance(container, Idx)
    if isinstance(container, Idx):
        names = _idx_labels(path if path.is_dir() else path.parent, ids, labels)
        splits = [split_in(name) for name in ids]
    else:
        splits, names = classes_of_folders(ids, class_level, is_strict=not has_table)
    found = Labelling(np.array([normalize("NFC", name) for name in names]), np.array(splits))
    if labels is not None and has_table:
        found = labels_from_table(labels, ids, found, class_names, choices, class_level)
    else:
        found = without_table(found, ids, class_names, not isinstance(container, Idx))
        about_columns = ["labels_key", "ids_key", "split_key", "spellings"]
        found.notes += choices.idle(about_columns, "These images are read without a table")
    if isinstance(container, Idx) and class_level is not None:
        found.notes.append(not_used(["class_level"], "IDX files have no folders"))
    if test is not None:
        found = with_test_list(found, test, ids)

    # The images are rows that have no features yet.
    block = Block(path.name, np.empty((len(ids), 0)), None, found.names, found.splits)
    rows = combine(path.name, [block], choices.minus_one)
    check_plausible(rows)
    notes = [*found.notes, *_about_other_files(set(held) - set(ids), labels, test)]
    if rows.classes and len(bare := np.flatnonzero(rows.labels < 0)):
        notes.append(f"{len(bare):,} images have no label, such as {ids[bare[0]]}.")
    notes += [caveat.message for caveat in rows.caveats]
    paths = np.array(ids, dtype=str)
    possible = found.possible_groups | groups_in_paths(paths)
    return ImageSet(
        path,
        container,
        paths,
        rows.labels,
        rows.classes,
        rows.roles,
        with_hint(tuple(notes), (), possible),
        caveats=(*found.caveats, *rows.caveats),
        possible_groups=possible,
    )


def _about_other_files(others: set[str], labels: Path | None, test: Path | None) -> list[str]:
    by_suffix = defaultdict(list)
    for name in sorted(others):
        if not any(path and path.as_posix().endswith(name) for path in (labels, test)):
            by_suffix[PurePosixPath(name).suffix.lower() or "no ending"].append(name)
    kinds = [f"{len(own):,} with {suffix}, such as {own[0]}" for suffix, own in by_suffix.items()]
    if not kinds:
        return []
    note = f"Files that are not read as images: {'; '.join(kinds)}."
    if labels is None and not {".csv", ".tsv", ".txt"}.isdisjoint(by_suffix):
        note += " If one of them holds the labels, name it (" + option("labels") + ")."
    return [note]


def _idx_labels(folder: Path, ids: list[str], labels: Path | None) -> list[str]:
    files, counts = np.unique([name.partition("/")[0] for name in ids], return_counts=True)
    by_file: dict[str, list[str]] = {}
    for file, count in zip(files.tolist(), counts, strict=True):
        twin = file.replace("images", "labels").replace("idx3", "idx1").replace("idx4", "idx1")
        source = labels or folder / twin
        if labels is None and (twin == file or not source.is_file()):
            by_file[file] = [""] * count
            continue
        by_file[file] = label_names(read_idx(source)).tolist()
        if len(by_file[file]) != count:
            raise InputError(
                f"{file} has {count:,} images but {source.name} has {len(by_file[file]):,} labels."
            )
    return [by_file[file][int(i)] for file, _, i in (name.partition("/") for name in ids)]
