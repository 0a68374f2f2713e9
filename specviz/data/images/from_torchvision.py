"""A benchmark's images, classes and split, as torchvision's own reader lists them."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from specviz.data.benchmarks import Benchmark
from specviz.data.build import Block, combine
from specviz.data.images.benchmark_faults import check_downloadable, incomplete, unreadable
from specviz.data.images.containers import Arrays, Container, Folder
from specviz.data.images.imageset import ImageSet
from specviz.data.images.labeltable import Labelling
from specviz.data.images.own_split import with_test_list
from specviz.data.plausibility import check_plausible
from specviz.errors import InputError
from specviz.text import listed, option


def find_benchmark(
    benchmark: Benchmark, root: Path, download: bool = False, test: Path | None = None
) -> ImageSet:
    """Only with `download` does torchvision reach the network. `test` names the test images."""
    root = root.expanduser().resolve()
    folder = root / benchmark.folder
    readers = _readers(benchmark, root, download)
    container: Container = _arrays(readers, folder) if benchmark.is_packed else Folder(folder)
    _check_same_class_folders(benchmark, root, readers)
    ids: list[str] = []
    names: list[str] = []
    splits: list[str] = []
    for split, reader in readers.items():
        rows = _packed_rows(reader, split) if benchmark.is_packed else _file_rows(reader, folder)
        classes = _class_names(reader)
        if not rows or not all(0 <= label < len(classes) for _, label in rows):
            cause = "one of its lists of images is empty, or lacks a class."
            raise incomplete(benchmark, root, cause)
        ids += [name for name, _ in rows]
        names += [classes[label] for _, label in rows]
        splits += ["test" if split and split == benchmark.test else "train"] * len(rows)
    if not benchmark.is_packed:
        _check_files(benchmark, root, ids)

    found = Labelling(np.array(names), np.array(splits))
    found.notes.append(_about_the_split(benchmark, splits, has_own=test is not None))
    if test is not None:
        found = with_test_list(found, test, ids)
    block = Block(benchmark.name, np.empty((len(ids), 0)), None, found.names, found.splits)
    built = combine(benchmark.name, [block])
    check_plausible(built)
    notes = [*found.notes, *(caveat.message for caveat in built.caveats)]
    if benchmark.count not in (None, len(ids)):
        notes.append(
            f"This copy has {len(ids):,} images, where {benchmark.name} has {benchmark.count:,}."
        )
    return ImageSet(
        folder,
        container,
        np.array(ids, dtype=str),
        built.labels,
        built.classes,
        built.roles,
        tuple(notes),
        caveats=(*found.caveats, *built.caveats),
        benchmark=benchmark.name,
    )


def open_packed(benchmark: Benchmark, folder: Path) -> Container:
    return _arrays(_readers(benchmark, folder.parent, download=False), folder)


def _readers(benchmark: Benchmark, root: Path, download: bool) -> dict[str, Any]:
    """One for each split."""
    try:
        from torchvision import datasets
    except ModuleNotFoundError as error:
        raise InputError(
            f"Reading {benchmark.name} needs {error.name}, which is not installed. "
            "Install specviz with its extract extra: pip install '.[extract]' in its folder."
        ) from None
    if download:
        check_downloadable(benchmark)
    readers = {}
    for split in (*benchmark.train, benchmark.test):
        keywords: dict[str, Any] = {"download": True} if download else {}
        if benchmark.is_packed:
            keywords["train"] = split != benchmark.test
        elif split:
            keywords["split"] = split
        try:
            readers[split] = getattr(datasets, benchmark.name)(str(root), **keywords)
        except Exception as error:  # a reader raises whatever its parsing or fetching meets
            raise unreadable(benchmark, root, download, error) from None
    return readers


def _arrays(readers: dict[str, Any], folder: Path) -> Arrays:
    images = {split: np.asarray(reader.data) for split, reader in readers.items()}
    return Arrays(images, dict.fromkeys(images, folder))


def _packed_rows(reader: Any, split: str) -> list[tuple[str, int]]:
    labels = np.asarray(reader.targets).tolist()
    return [(f"{split}/{position}", label) for position, label in enumerate(labels)]


def _file_rows(reader: Any, folder: Path) -> list[tuple[str, int]]:
    """Sorted, since a reader may list its files in the order of the disk.

    Readers have no public way to name their files without opening them, and each keeps its own.
    """
    held = vars(reader)
    samples = held.get("samples", held.get("_samples"))
    if samples is None:
        samples = zip(held.get("_image_files", held.get("_images")), held["_labels"], strict=True)
    return sorted((Path(file).relative_to(folder).as_posix(), int(at)) for file, at in samples)


def _class_names(reader: Any) -> list[str]:
    """ImageNet's are lists of synonyms, and a bird and a machine are both called crane."""
    if not hasattr(reader, "wnids"):
        return list(reader.classes)
    names = [synonyms[0] for synonyms in reader.classes]
    uses = Counter(name.lower() for name in names)
    return [
        f"{name} ({wnid})" if uses[name.lower()] > 1 else name
        for name, wnid in zip(names, reader.wnids, strict=True)
    ]


def _check_same_class_folders(benchmark: Benchmark, root: Path, readers: dict[str, Any]) -> None:
    """ImageNet's reader takes a folder that was unpacked halfway for the whole."""
    folders = {split: set(getattr(reader, "wnids", ())) for split, reader in readers.items()}
    every = set().union(*folders.values())
    for split, own in folders.items():
        if own != every:
            cause = f"there is no folder {root / split / min(every - own)}."
            raise incomplete(benchmark, root, cause)


def _check_files(benchmark: Benchmark, root: Path, ids: list[str]) -> None:
    folder = root / benchmark.folder
    if missing := [name for name in ids if not (folder / name).is_file()]:
        cause = f"it lacks {len(missing):,} of its {len(ids):,} images, such as {missing[0]}."
        raise incomplete(benchmark, root, cause)


def _about_the_split(benchmark: Benchmark, splits: list[str], has_own: bool) -> str:
    source = f"The classes are those of torchvision's {benchmark.name}"
    if benchmark.test:
        return (
            f"{source}, and so is the official split. The {splits.count('test'):,} images of "
            f"{benchmark.test} are the test rows, and the {splits.count('train'):,} of "
            f"{listed(benchmark.train)} are the other rows."
        )
    if has_own:
        return f"{source}."
    return (
        f"{source}, which has no official split. The analysis draws its own test rows, unless you "
        "list the test images (" + option("test") + ")."
    )
