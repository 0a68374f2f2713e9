"""Which columns of a table make up the features."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np

from specviz.data.groups import looks_like_groups
from specviz.data.labels import natural_key
from specviz.data.names import (
    Identifies,
    Kind,
    identifies,
    is_untitled,
    kind_of,
    numbered_stem,
    parent_of,
    title_of,
)
from specviz.data.readers.entry import Entries, Entry


def column_sets(entries: Entries, claimed: Collection[str], has_labels: bool) -> list[list[str]]:
    """Each run of columns that could be the features. `claimed` ones have another use."""
    tables: dict[str, Entries] = defaultdict(dict)
    for key, entry in entries.items():
        if entry.is_column and key not in claimed:
            tables[parent_of(key)][key] = entry
    return [
        keys for table in tables.values() for keys in _sets_in(table, has_labels) if len(keys) > 1
    ]


def all_features(entries: Entries, claimed: Collection[str]) -> list[str]:
    """In the table's order, its columns of numbers, but for row ids, groups and the split."""
    in_sets = {key for keys in column_sets(entries, claimed, True) for key in keys}

    def is_feature(key: str, entry: Entry) -> bool:
        if key in claimed or not entry.is_column or not entry.is_numeric:
            return False
        names_rows = identifies(key) is Identifies.THE_ROW and entry.is_whole
        return not (names_rows or kind_of(key) is Kind.SPLIT or could_be_groups(key, entry))

    return [key for key, entry in entries.items() if key in in_sets or is_feature(key, entry)]


def set_title(keys: list[str]) -> str:
    lead = f"{parent_of(keys[0])}/".lstrip("/")
    return f"{lead}features {title_of(keys[0])} to {title_of(keys[-1])}"


def is_series(keys: list[str]) -> bool:
    """Whether the titles themselves say that the columns belong together, as f0, f1, ... do."""
    return len({numbered_stem(title_of(key)) for key in keys} - {None}) == 1 and not any(
        is_untitled(key) or numbered_stem(title_of(key)) is None for key in keys
    )


def named_columns(entries: Entries, text: str, claimed: Collection[str]) -> list[str]:
    """The columns that the user means by "a,b,c" or "a to z"; none if it is neither."""
    lead, _, titles = text.rpartition("/")
    columns = [key for key, entry in entries.items() if entry.is_column and parent_of(key) == lead]
    by_title = {title_of(key).casefold(): key for key in columns}
    ends = titles.casefold().removeprefix("features ").split(" to ")
    if len(ends) == 2 and all(end in by_title for end in ends):
        first, last = (columns.index(by_title[end]) for end in ends)
        return [key for key in columns[first : last + 1] if key not in claimed]
    listed = [title.strip() for title in titles.casefold().split(",")]
    return [by_title[title] for title in listed] if all(t in by_title for t in listed) else []


def doubtful_label(entries: Entries, keys: list[str]) -> str | None:
    """A first or last feature that has few values, unlike the rest, and so may be the labels."""
    if len(keys) < 3 or is_series(keys) or any(entries[key].fault for key in keys):
        return None
    for key in (keys[-1], keys[0]):
        entry = entries[key]
        if entry.is_whole and 1 < entry.distinct <= entry.length / 2:
            others = [entries[other] for other in keys if other != key]
            span = np.ptp(entry.values.astype(float))
            wider = sum(not e.is_whole or np.ptp(e.values.astype(float)) > 2 * span for e in others)
            if span < 2 * entry.distinct and 3 * wider > len(others):
                return key
    return None


def could_be_groups(key: str, entry: Entry) -> bool:
    return entry.is_vector and entry.is_readable and looks_like_groups(key, entry.values)


def _sets_in(table: Entries, has_labels: bool) -> list[list[str]]:
    numeric = [key for key, entry in table.items() if entry.dtype.kind in "fiu"]
    by_stem = defaultdict(list)
    for key in table:
        # A numbered column that does not parse stays in its series, where its fault is told.
        if table[key].dtype.kind in "fiu" or not is_untitled(key):
            by_stem[numbered_stem(title_of(key))].append(key)
    series = [
        sorted(keys, key=natural_key)
        for stem, keys in by_stem.items()
        if stem is not None and len(keys) > 1 and kind_of(stem) not in (Kind.LABELS, Kind.OTHER)
        if 2 * sum(table[key].is_numeric for key in keys) >= len(keys) and stem != "unnamed"
    ]
    in_series = {key for keys in series for key in keys}
    free = (Kind.FEATURES, Kind.UNKNOWN)
    loose = {key for key in numeric if key not in in_series and kind_of(title_of(key)) in free}
    loose = {key for key in loose if not could_be_groups(key, table[key])}
    if len(in_series) < len(loose) or not series:
        series = [[key for key in table if key in in_series or key in loose]]
    has_labels = has_labels or any(kind_of(title_of(key)) is Kind.LABELS for key in table)
    return [
        _without_ids_and_labels({key: table[key] for key in keys}, has_labels) for keys in series
    ]


def _without_ids_and_labels(columns: Entries, has_labels: bool) -> list[str]:
    """Among fractions, whole numbers are ids if all differ, and at an edge they may be labels."""
    keys = list(columns)
    if is_series(keys):
        return keys
    among_fractions = 2 * sum(entry.is_whole for entry in columns.values()) < len(keys)
    edges = {*keys[:2], *keys[-1:]}

    def is_feature(key: str, entry: Entry) -> bool:
        if not entry.is_whole or entry.length <= 2:
            return True
        if np.all(np.diff(entry.values) == 1):
            return False
        if among_fractions and entry.distinct == entry.length:
            return is_untitled(key) and key not in edges
        return not (among_fractions and key in edges and entry.distinct > 1 and not has_labels)

    return [key for key, entry in columns.items() if is_feature(key, entry)]
