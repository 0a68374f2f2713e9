"""The user's own split of images, from a list or a table that names the test images."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from specviz.arrays import Array
from specviz.data.decision import NONE
from specviz.data.featureset import Caveat
from specviz.data.id_matching import as_ids, counts_rows
from specviz.data.images.labeltable import Labelling, spaces_in_cells
from specviz.data.images.path_index import PathIndex
from specviz.data.names import Kind, kind_of, split_if_true, split_in, split_of
from specviz.data.readers import read_entries
from specviz.data.readers.dialect import lines_of
from specviz.data.readers.entry import Entries
from specviz.data.readers.formats import format_of
from specviz.data.split_flags import are_flags, spelled_out
from specviz.errors import InputError
from specviz.text import option
from specviz.words import counted


@dataclass(frozen=True)
class _Names:
    """A column of the file, or its whole lines."""

    key: str
    meant: dict[str, list[int]]  # by name, the images that it fits

    @classmethod
    def of(cls, key: str, names: list[str], index: PathIndex) -> "_Names":
        return cls(key, {name: index.meant_by(name) for name in dict.fromkeys(names) if name})

    @property
    def found(self) -> int:
        return sum(map(bool, self.meant.values()))

    @property
    def is_numbers(self) -> bool:
        return all(map(str.isdecimal, self.meant))

    @property
    def images(self) -> frozenset[int]:
        return frozenset(at for places in self.meant.values() for at in places)


def with_test_list(found: Labelling, path: Path, ids: list[str]) -> Labelling:
    """The images that `path` names are the test split, and prior images stay what they are."""
    if path.is_dir():
        raise InputError(
            f"{path} is a folder, and the test images are named by a list ("
            + option("test")
            + "). If they have a folder of their own, call it test, put it beside a folder train, "
            "and give the folder above the two as the images."
        )
    names = _read_names(path, ids)
    for name, places in names.meant.items():
        if len(places) > 1:
            raise InputError(
                f"In {path.name}, {name!r} could be {ids[places[0]]} or {ids[places[1]]}; give "
                "each path from the image folder down, with its ending."
            )
    is_listed = np.zeros(len(ids), bool)
    is_listed[list(names.images)] = True
    splits = np.where(is_listed, "test", np.where(found.splits == "prior", "prior", "train"))
    if "train" not in splits:
        raise InputError(
            f"{path.name} names every image, so none is left to train on. List only the test "
            "images (" + option("test") + ")."
        )
    _check_agrees(found.splits, is_listed, ids, path.name)
    outdated = [caveat.message for caveat in found.caveats if caveat.cause == "unused_split"]
    caveats = [caveat for caveat in found.caveats if caveat.message not in outdated]
    notes = [note for note in found.notes if note not in outdated]
    notes.append(f"The test images are the {is_listed.sum():,} that {path.name} names.")
    if absent := [name for name, places in names.meant.items() if not places]:
        notes.append(
            f"There is no image for {counted(len(absent), 'name')} of the {len(names.meant):,} in "
            f"{path.name}, such as {absent[0]!r}, so the test set is smaller than the list."
        )
        caveats.append(Caveat("unmatched_test_names", notes[-1]))
    return replace(found, splits=splits, notes=notes, caveats=caveats)


def _read_names(path: Path, ids: list[str]) -> _Names:
    """Whole lines are tried too, since a file name may hold a space or a comma."""
    index = PathIndex(ids)
    lines = _Names.of("", lines_of(path) if format_of(path).name == "text" else [], index)
    if 0 < lines.found == len(lines.meant):
        return lines
    try:
        entries = read_entries(path)
    except InputError:
        if not lines.found:
            raise
        return lines
    columns = [
        _Names.of(key, as_ids(entry.values), index)
        for key, entry in entries.items()
        if entry.is_vector and kind_of(key) not in (Kind.LABELS, Kind.SPLIT)
    ]
    most = max((column.found for column in columns), default=0)
    if not most and not lines.found:
        if advice := spaces_in_cells(path, ids):
            raise InputError(f"No column of {path.name} holds just the file names. " + advice)
        raise InputError(
            f"No name in {path.name} is that of an image, such as {ids[0]!r}. List the test images "
            "by their file names or paths, one a line (" + option("test") + ")."
        )
    if lines.found > most:
        return lines
    _check_only_test_rows(entries, path.name)
    return _pick_column([column for column in columns if column.found], path.name)


def _pick_column(columns: list[_Names], source: str) -> _Names:
    """Class numbers and row numbers may by chance fit images that are named by numbers."""
    rivals = [column for column in columns if split_of(column.key) == "test"] or columns
    rivals = [column for column in rivals if not column.is_numbers] or rivals
    most = max(column.found for column in rivals)
    rivals = [column for column in rivals if not column.is_numbers or column.found == most]
    rivals = [column for column in rivals if not counts_rows(list(column.meant))] or rivals
    if len({column.images for column in rivals}) > 1:
        raise InputError(
            f"Several columns of {source} name images: "
            f"{', '.join(repr(column.key) for column in rivals)}. Keep the one of the test images."
        )
    return rivals[0]


def _check_only_test_rows(entries: Entries, source: str) -> None:
    for key, entry in entries.items():
        if not entry.is_vector or not (kind_of(key) is Kind.SPLIT or split_if_true(key)):
            continue
        values = sorted(set(as_ids(entry.values)))
        if kind_of(key) is not Kind.SPLIT and not are_flags(values):
            continue
        if len(values) > 1 or split_in(spelled_out(values, key, source)[0]) == "train":
            raise InputError(
                f"By its column {key!r}, {source} lists more than the test images. Give it as the "
                "table ("
                + option("labels")
                + ") with that split ("
                + option("split_key", key)
                + "), or keep only its test rows."
            )


def _check_agrees(splits: Array, is_listed: Array, ids: list[str], source: str) -> None:
    """With the split of the folders or of the table, if they hold out any images."""
    is_wrong = is_listed & (splits == "prior")
    if len(set(splits.tolist()) - {"", "prior"}) > 1:
        is_wrong |= is_listed & (splits == "train")
    if len(set(splits.tolist()) - {"prior"}) > 1:
        is_wrong |= ~is_listed & (splits == "test")
    if is_wrong.any():
        at = int(is_wrong.argmax())
        raise InputError(
            f"The images already have a split, and {source} disagrees with it on "
            f"{counted(int(is_wrong.sum()), 'image')}: it {'names' if is_listed[at] else 'omits'} "
            f"{ids[at]}, which is a {splits[at]} image. Leave out the list ("
            + option("test")
            + "), or the table's split column ("
            + option("split_key", NONE)
            + "). Split folders "
            "give way only to a table with a split column (" + option("labels") + ")."
        )
