"""Labels for images from a table of file names and classes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np

from specviz.arrays import Array
from specviz.data.build import placed, values_of
from specviz.data.caveats import unmatched, unused_splits
from specviz.data.decide import pick
from specviz.data.decide.columns import could_be_groups
from specviz.data.decide.joins import Ids, pair_up
from specviz.data.decision import NONE, Choices, Join, not_used
from specviz.data.featureset import Caveat
from specviz.data.folders import classes_of_folders
from specviz.data.groups import looks_like_groups
from specviz.data.id_matching import as_ids, counts_rows, match
from specviz.data.labels import common_spellings, label_names, name_classes
from specviz.data.listing import Listing
from specviz.data.names import (
    Identifies,
    Kind,
    as_titled,
    identifies,
    is_the_split,
    kind_of,
    may_name_classes,
    split_if_true,
)
from specviz.data.readers import read_entries
from specviz.data.readers.conversions import spaces_advice
from specviz.data.readers.dialect import lines_of
from specviz.data.readers.entry import Entries, Entry, describe
from specviz.data.readers.formats import format_of
from specviz.data.split_flags import are_flags
from specviz.errors import InputError
from specviz.text import option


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
    class_level: str | None = None,
) -> Labelling:
    """An image that the table omits is unlabelled, unless it omits that image's whole split."""
    entries = read_entries(table)

    def chosen(key: str | None) -> str | None:
        found = None if key in (None, NONE) else pick.meant_by(entries, str(key))
        if found is None and key not in (None, NONE):
            raise InputError(f"{table.name} has no column {key!r}; it has {describe(entries)}.")
        return found

    file_key = chosen(choices.ids_key) or _pick_files(entries, ids, table)
    others = {key: entry for key, entry in entries.items() if key != file_key}
    split_key = chosen(choices.split_key)
    if choices.split_key is None:
        split_key = next(filter(is_the_split, others), None)
    others.pop(split_key or "", None)
    label_key = chosen(choices.labels_key)
    if choices.labels_key is None:
        label_key = _pick_labels(others, set(by_folder.names), table.name)
    ours, theirs = (
        Ids("the images", ids, True),
        Ids(file_key, as_ids(entries[file_key].values), True),
    )

    def joined(what: str, key: str, values: Array) -> Join:
        """This refuses an image to which two lines give different `values`."""
        pairing = pair_up([ours], [theirs], values, "id", what, table.name)
        places = np.arange(len(ids)) if pairing.places is None else pairing.places
        return Join(what, (0,), "labels", table.name, key, "id", pairing.how, places=places)

    if label_key is None:
        classes_of_folders(ids, class_level)  # refuses nested folders that leave the class open
        join = joined("groups", file_key, entries[file_key].values)
        found = without_table(by_folder, ids, class_names)
        found.notes.append(f"{table.name} is {join.how}, and gives no labels.")
        found.notes += choices.idle(["spellings"], "The classes come from the folders")
    else:
        names_key = pick.pick_class_names(others, label_key, table.name)
        given = label_names(entries[label_key].values)
        given = common_spellings(given, choices.spellings, table.name)
        join = joined("labels", label_key, given)
        own_names = as_ids(others.pop(names_key).values) if names_key else None
        found = _labelled(join, given, own_names, by_folder, class_names, class_level)
    if split_key is not None:
        split = joined("split", split_key, entries[split_key].values)
        is_omitted = np.asarray(split.places) < 0
        found.splits = np.where(is_omitted, by_folder.splits, values_of(split, entries))
        found.notes.append(f"The split is {split_key!r} of {table.name}.")
        if label_key is None and (count := int(np.sum(is_omitted & (found.splits == "")))):
            found.caveats.append(unmatched(split, count))
    elif choices.split_key is None and len(set(by_folder.splits)) == 1:
        found.caveats += unused_splits(Listing(table.name, others))
    if choices.ids_key == NONE:
        found.notes.append(not_used(["ids_key"], "Images find their lines in a table by name"))
    if unused := [key for key in others if key != label_key]:
        found.notes.append(f"Not used in {table.name}: {describe(entries, unused)}.")
    found.notes += [c.message for c in found.caveats if c.cause == "unused_split"]
    for key in unused:
        if entries[key].length == len(theirs.names) and could_be_groups(key, entries[key]):
            names = values_of(replace(join, what="groups", key=key), entries)
            if looks_like_groups(key, names):
                found.possible_groups[as_titled(key)] = names
    return found


def without_table(
    by_folder: Labelling,
    ids: list[str],
    class_names: Sequence[str] | None,
    are_folders: bool = True,
) -> Labelling:
    """The labels of the folders, or of IDX files, by their names."""
    found = Labelling(by_folder.names, by_folder.splits)
    example = next((pair for pair in zip(ids, found.names.tolist(), strict=True) if pair[1]), None)
    if example and are_folders:
        found.notes.append("Each class is a folder: {} has the class {!r}.".format(*example))
    if class_names is not None:
        numbers = label_names(found.names)
        found.notes += _idle_class_names([numbers])
        (found.names,) = name_classes([(numbers, class_names)], found.notes)
    return found


def _labelled(
    join: Join,
    given: Array,
    own_names: list[str] | None,
    by_folder: Labelling,
    class_names: Sequence[str] | None,
    class_level: str | None,
) -> Labelling:
    """`given` are the table's labels, and `own_names` its own list of class names."""
    places = np.asarray(join.places)
    is_told = np.isin(by_folder.splits, by_folder.splits[places >= 0])
    notes = [f"Labels: {join.key!r} of {join.source}, {join.how}."]
    rest = label_names(np.where(is_told, "", by_folder.names))
    if class_names is not None:
        notes += _idle_class_names([rest] if own_names else [given, rest])
    given, rest = name_classes([(given, own_names or class_names), (rest, class_names)], notes)
    found = Labelling(np.where(is_told, placed(given, join), rest), by_folder.splits, notes)
    if np.any(rest != ""):
        notes.append(
            f"The splits that {join.source} does not cover take their classes from their folders."
        )
    elif class_level is not None and not set(found.names) <= {"", *by_folder.names}:
        notes.append(not_used(["class_level"], f"{join.source} gives every class"))
    if omitted := int(np.sum(places[is_told] < 0)):
        found.caveats.append(unmatched(join, omitted))
    return found


def _idle_class_names(sources: list[Array]) -> list[str]:
    classes = [set(np.unique(labels).tolist()) - {"", "-1"} for labels in sources]
    if any(own and all(map(str.isdecimal, own)) for own in classes):
        return []
    return [not_used(["class_names"], "The images have no numbered classes that lack a name")]


def _pick_files(entries: Entries, ids: list[str], table: Path) -> str:
    source = table.name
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
    message = f"No column of {source} holds file names like {ids[0]!r}. "
    raise InputError(message + _why_no_files(entries, ids, table))


def spaces_in_cells(table: Path, ids: list[str]) -> str:
    """Advice, if its lines begin with the names of images though no column holds them."""
    if format_of(table).name != "text":
        return ""
    lines = [line for line in lines_of(table) if len(line.split()) > 1]
    by_first, by_last = (
        np.sum(match(ids, [cut(line, None, 1)[0] for line in lines]) >= 0)
        for cut in (str.split, str.rsplit)
    )
    return spaces_advice(table.name, bool(by_last > by_first)) if by_first or by_last else ""


def _why_no_files(entries: Entries, ids: list[str], table: Path) -> str:
    if advice := spaces_in_cells(table, ids):
        return advice
    if all(entry.is_numeric or kind_of(key) is not Kind.IDS for key, entry in entries.items()):
        return (
            f"It has {describe(entries)}. Labels are never matched to images by position, since "
            "files have no one order. Add a column of file names, or give a well-known benchmark "
            "as torchvision:NAME."
        )
    return f"It has {describe(entries)}."


def _pick_labels(entries: Entries, folders: set[str], source: str) -> str | None:
    """A column that holds the names of the class folders settles it. None leaves it to them."""
    like_folders = [
        key
        for key, entry in entries.items()
        if entry.is_vector and not entry.is_numeric and set(as_ids(entry.values)) <= folders
    ]
    is_named = any(kind_of(key) is Kind.LABELS for key in entries)
    if len(like_folders) == 1 and not is_named:
        return like_folders[0]
    possible = {key: entry for key, entry in entries.items() if _may_be_labels(key, entry)}
    if possible:
        return pick.pick_labels(possible, None, source)
    if len(folders - {""}) > 1:
        return None
    raise InputError(
        f"{source} has no labels, and the images have no class folders. Beside the file names it "
        f"has {describe(entries)}. If one of these is the class, choose it, or else say {NONE} ("
        + option("labels_key")
        + ")."
    )


def _may_be_labels(key: str, entry: Entry) -> bool:
    """Not if its title says that it names rows, groups or a split."""
    if kind_of(key) is Kind.LABELS or may_name_classes(key):
        return True
    is_a_split = split_if_true(key) and entry.is_vector and are_flags(as_ids(entry.values))
    is_a_source = identifies(key) is Identifies.A_SOURCE
    return not (kind_of(key) in (Kind.IDS, Kind.SPLIT) or is_a_split or is_a_source)
