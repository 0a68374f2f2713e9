"""Labels for images from a table of file names and classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np

from specviz.arrays import Array
from specviz.data.build import placed, values_of
from specviz.data.caveats import unmatched
from specviz.data.decide import pick
from specviz.data.decide.columns import could_be_groups
from specviz.data.decide.joins import Ids, pair_up
from specviz.data.decision import NONE, Choices, Join
from specviz.data.featureset import Caveat
from specviz.data.groups import looks_like_groups
from specviz.data.id_matching import as_ids, counts_rows, match
from specviz.data.labels import common_spellings, label_names, name_classes
from specviz.data.names import Kind, as_titled, kind_of
from specviz.data.readers import read_entries
from specviz.data.readers.entry import Entries, describe
from specviz.errors import InputError


@dataclass
class Labelling:
    """What folders or a table say about each image."""

    names: Array  # of the classes; "" where there is none
    splits: Array
    notes: list[str] = field(default_factory=list)
    caveats: list[Caveat] = field(default_factory=list)
    possible_groups: dict[str, Array] = field(default_factory=dict)


def labels_from_table(
    table: Path,
    ids: list[str],
    by_folder: Labelling,
    class_names: Sequence[str] | None,
    choices: Choices,
) -> Labelling:
    """An image that the table omits is unlabelled, unless it omits that image's whole split."""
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
    label_key = chosen(choices.labels_key) or _pick_labels(others, set(by_folder.names), table.name)
    listed = pick.pick_class_names(others, label_key, table.name)
    ours, theirs = (
        Ids("the images", ids, True),
        Ids(file_key, as_ids(entries[file_key].values), True),
    )

    def joined(what: str, key: str, values: Array) -> Join:
        """This refuses an image to which two lines give different `values`."""
        pairing = pair_up([ours], [theirs], values, "id", what, table.name)
        places = np.arange(len(ids)) if pairing.places is None else pairing.places
        return Join(what, (0,), "labels", table.name, key, "id", pairing.how, places=places)

    given = label_names(entries[label_key].values)
    given = common_spellings(given, choices.spellings, table.name)
    join = joined("labels", label_key, given)
    places = np.asarray(join.places)
    is_told = np.isin(by_folder.splits, by_folder.splits[places >= 0])
    notes = [f"Labels: {label_key!r} of {table.name}, {join.how}."]
    given, rest = name_classes(
        [
            (given, as_ids(others[listed].values) if listed else class_names),
            (label_names(np.where(is_told, "", by_folder.names)), class_names),
        ],
        notes,
    )
    found = Labelling(np.where(is_told, placed(given, join), rest), by_folder.splits, notes)
    if np.any(rest != ""):
        notes.append(
            f"The splits that {table.name} does not cover take their classes from their folders."
        )
    if omitted := int(np.sum(places[is_told] < 0)):
        found.caveats.append(unmatched(join, omitted))
    if split_key is not None:
        split = joined("split", split_key, entries[split_key].values)
        found.splits = np.where(places < 0, by_folder.splits, values_of(split, entries))
        notes.append(f"The split is {split_key!r} of {table.name}.")
    if unused := [key for key in others if key not in (label_key, listed)]:
        notes.append(f"Not used in {table.name}: {describe(entries, unused)}.")
    for key in unused:
        if entries[key].length == len(theirs.names) and could_be_groups(key, entries[key]):
            names = values_of(replace(join, what="groups", key=key), entries)
            if looks_like_groups(key, names):
                found.possible_groups[as_titled(key)] = names
    return found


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
