"""Working out how a set of images is laid out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from specviz.data.images.containers import Container, Folder, Idx, Zip, read_idx
from specviz.data.images.imageset import ImageSet
from specviz.data.labels import encode_labels, label_names
from specviz.data.splitnames import SPLIT_OF, roles_of_splits, split_in
from specviz.errors import InputError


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


def find_images(
    path: Path, labels: Path | None = None, class_names: Sequence[str] | None = None
) -> ImageSet:
    """List the images under `path`. `labels` is a table of file names and labels, or IDX labels."""
    container = open_container(path)
    ids = container.names()
    if not ids:
        raise InputError(f"There are no images in {path.name}.")
    if labels is not None and not labels.is_file():
        raise InputError(f"There is no label file {labels}.")
    notes: list[str] = []
    if isinstance(container, Idx):
        names = _idx_labels(path if path.is_dir() else path.parent, ids, labels)
        splits = [split_in(name) for name in ids]
    else:
        splits, names = _from_folders(ids)
        if labels is not None:
            from specviz.data.images.labeltable import labels_from_table

            names, splits, notes = labels_from_table(labels, ids, splits)
    if class_names is not None or labels is not None:
        names = label_names(names, class_names).tolist()
    codes, classes = encode_labels(np.array(names, dtype=str))
    labelled = {split for split, code in zip(splits, codes, strict=True) if code >= 0}
    role_of = roles_of_splits(set(splits), labelled)
    roles = np.array([role_of[split] for split in splits], dtype=np.int8)
    return ImageSet(path, container, np.array(ids, dtype=str), codes, classes, roles, tuple(notes))


def _from_folders(ids: list[str]) -> tuple[list[str], list[str]]:
    """Each image's split and class, from paths like [wrapper/][split/][class/]image."""
    folders = [name.split("/")[:-1] for name in ids]
    while all(folders) and len({parts[0] for parts in folders}) == 1:
        folders = [parts[1:] for parts in folders]
    top_splits = [SPLIT_OF.get(parts[0].casefold(), "") if parts else "" for parts in folders]
    in_folders = [(parts, split) for parts, split in zip(folders, top_splits, strict=True) if parts]
    # Beside "bus", a folder "train" is a class, unless it has class folders of its own.
    all_are_splits = all(split for _, split in in_folders)
    if all_are_splits or any(split and len(parts) > 1 for parts, split in in_folders):
        splits = top_splits
        folders = [parts[1:] if split else [] for parts, split in zip(folders, splits, strict=True)]
    else:
        splits = [""] * len(ids)
    names = [parts[0] if parts else "" for parts in folders]
    return splits, ["" if SPLIT_OF.get(name.casefold()) == "prior" else name for name in names]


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
