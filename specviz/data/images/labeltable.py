"""Labels for images from a table of file names and classes."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

import numpy as np

from specviz.data.labels import label_names
from specviz.data.pick import pick_labels
from specviz.data.readers import read_entries
from specviz.data.readers.keys import Kind, kind_of
from specviz.data.splitnames import split_in
from specviz.errors import InputError


def labels_from_table(
    table: Path, ids: list[str], splits: list[str]
) -> tuple[list[str], list[str], list[str]]:
    """Each image's class and split, and notes. An image that the table omits is unlabelled."""
    entries = read_entries(table)
    finder = _Finder(ids)
    matches = {
        key: [finder.find(cell) for cell in np.asarray(entry.read()).tolist()]
        for key, entry in entries.items()
        if len(entry.shape) == 1 and kind_of(key) is not Kind.LABELS
    }
    file_key = max(matches, key=lambda key: len(set(map(tuple, matches[key])) - {()}), default="")
    if not file_key or not any(matches[file_key]):
        raise InputError(f"No column of {table.name} holds file names like {ids[0]!r}.")
    others = {key: entry for key, entry in entries.items() if key != file_key}
    label_key = pick_labels(others, len(matches[file_key]), table.name, required=True)
    assert label_key is not None
    given = label_names(entries[label_key].read()).tolist()
    split_key = next((key for key in others if kind_of(key) is Kind.SPLIT), None)
    given_splits = entries[split_key].read() if split_key else None

    names, splits, absent = [""] * len(ids), list(splits), []
    cells = entries[file_key].read()
    for row, found in enumerate(matches[file_key]):
        if not found:
            absent.append(str(cells[row]))
            continue
        if len(found) > 1:
            raise InputError(
                f"{cells[row]!r} in {table.name} could be {ids[found[0]]} or {ids[found[1]]}; "
                "give each path from the image folder down."
            )
        if names[found[0]] not in ("", given[row]):
            raise InputError(
                f"{table.name} is multi-label: it gives {ids[found[0]]} the classes "
                f"{names[found[0]]!r} and {given[row]!r}. Keep one for each image."
            )
        names[found[0]] = given[row]
        if given_splits is not None:
            splits[found[0]] = split_in(str(given_splits[row]))
    notes = [f"Labels are the column {label_key!r} of {table.name}, matched by {file_key!r}."]
    if absent:
        notes.append(f"{len(absent):,} of its rows name no image here, such as {absent[0]!r}.")
    if unlabelled := names.count(""):
        notes.append(f"{unlabelled:,} images have no label in it and count as unlabelled.")
    return names, splits, notes


class _Finder:
    """Finds an image by the end of its path, in any letter case, with or without the extension."""

    def __init__(self, ids: list[str]) -> None:
        self._exact = {name: position for position, name in enumerate(ids)}
        self._by_ending: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(ids):
            path = PurePosixPath(name.casefold())
            for parts in (path.parts, path.with_suffix("").parts):
                for start in range(len(parts)):
                    self._by_ending["/".join(parts[start:])].append(position)

    def find(self, cell: object) -> list[int]:
        text = str(cell).strip().replace("\\", "/")
        if text in self._exact:
            return [self._exact[text]]
        parts = text.casefold().split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((self._by_ending[end] for end in endings if end in self._by_ending), [])
