"""Labels for images from a table of file names and classes."""

from collections import Counter
from pathlib import Path, PurePosixPath

import numpy as np

from specviz.data.decide import pick
from specviz.data.decide.joins import Ids, pair_up
from specviz.data.decision import NONE, Choices
from specviz.data.labels import common_spellings, label_names
from specviz.data.matching import as_ids, counts_rows, match
from specviz.data.names import Kind, kind_of, split_in
from specviz.data.readers import read_entries
from specviz.data.readers.entry import Entries, describe
from specviz.errors import InputError


def labels_from_table(
    table: Path, ids: list[str], by_folder: list[str], splits: list[str], choices: Choices
) -> tuple[list[str], list[str], list[str]]:
    """Each image's class and split, and notes.

    An image that the table omits is unlabelled, unless it omits that image's whole split.
    """
    entries = read_entries(table)

    def chosen(key: str | None) -> str | None:
        found = None if key in (None, NONE) else pick.meant_by(entries, str(key))
        if found is None and key not in (None, NONE):
            raise InputError(f"{table.name} has no column {key!r}; it has {describe(entries)}.")
        return found

    file_key = chosen(choices.ids_key) or _pick_files(entries, ids, table.name)
    others = {key: entry for key, entry in entries.items() if key != file_key}
    split_key = chosen(choices.split_key)
    if choices.split_key is None:
        split_key = next((key for key in others if kind_of(key) is Kind.SPLIT), None)
    others.pop(split_key or "", None)
    label_key = chosen(choices.labels_key) or _pick_labels(others, set(by_folder), table.name)
    listed = pick.pick_class_names(others, label_key, table.name)
    given = label_names(
        entries[label_key].values, as_ids(others[listed].values) if listed else None
    )
    given = common_spellings(given, choices.spellings, table.name)

    sides = Ids("the images", ids, True), Ids(file_key, as_ids(entries[file_key].values), True)
    pairing = pair_up([sides[0]], [sides[1]], given, "id", "labels", table.name)
    places = np.arange(len(ids)) if pairing.places is None else pairing.places
    is_told = np.isin(splits, np.array(splits)[places >= 0])
    names = np.where(is_told, np.append(given, "")[places], by_folder).tolist()
    notes = [f"Labels: {label_key!r} of {table.name}, {pairing.how}."]
    if any(np.array(by_folder)[~is_told]):
        notes.append(
            f"The splits that {table.name} does not cover take their classes from their folders."
        )
    if split_key is not None:
        told = [split_in(value) for value in as_ids(entries[split_key].values)]
        splits = [
            own if place < 0 else told[place] for own, place in zip(splits, places, strict=True)
        ]
        notes.append(f"The split is {split_key!r} of {table.name}.")
    if unused := [key for key in others if key not in (label_key, listed)]:
        notes.append(f"Not used in {table.name}: {describe(entries, unused)}.")
    return names, splits, notes


def _pick_files(entries: Entries, ids: list[str], source: str) -> str:
    columns = {
        key: as_ids(entry.values)
        for key, entry in entries.items()
        if len(entry.shape) == 1 and kind_of(key) is not Kind.LABELS
    }
    # Of columns that find as many images, one that merely counts the table's rows comes last.
    found = {
        key: (np.sum(match(ids, names) >= 0), not counts_rows(names))
        for key, names in columns.items()
    }
    best = max(found, key=found.__getitem__, default=None)
    if best is not None and found[best][0]:
        return best
    stems = [PurePosixPath(name).stem for name in ids]
    twice = next((stem for stem, count in Counter(stems).items() if count > 1), None)
    if twice is not None and any(
        (match(list(set(stems)), names) >= 0).any() for names in columns.values()
    ):
        one, other = [name for name, stem in zip(ids, stems, strict=True) if stem == twice][:2]
        raise InputError(
            f"A name in {source} could be {one} or {other}; give each path from the image folder "
            "down."
        )
    raise InputError(f"No column of {source} holds file names like {ids[0]!r}.")


def _pick_labels(entries: Entries, folders: set[str], source: str) -> str:
    """A column that holds the names of the class folders settles it."""
    like_folders = [
        key
        for key, entry in entries.items()
        if entry.is_vector and not entry.is_numeric and set(as_ids(entry.values)) <= folders
    ]
    is_named = any(kind_of(key) is Kind.LABELS for key in entries)
    if len(like_folders) == 1 and not is_named:
        return like_folders[0]
    return str(pick.pick_labels(entries, None, source))
