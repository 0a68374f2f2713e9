"""Deciding which of a file's arrays are the features and which the labels."""

from collections.abc import Iterable

import numpy as np

from specviz.data.readers.entry import Entries, Entry
from specviz.data.readers.keys import (
    Kind,
    is_exact,
    kind_of,
    may_name_classes,
    names_groups,
    plain_words,
)
from specviz.data.readers.table import WideColumns
from specviz.data.splitnames import SPLIT_OF, split_in, words_of
from specviz.errors import InputError

NO_LABELS = "none"


def describe(entries: Entries, keys: Iterable[str]) -> str:
    listed = [f"{key!r} {entries[key].shape}" for key in keys]
    return ", ".join(listed[:12]) + (", ..." if len(listed) > 12 else "") or "nothing else"


def could_be_features(entry: Entry) -> bool:
    return entry.is_numeric and 2 <= len(entry.shape) <= 4 and entry.shape[1:] != (1,)


def could_be_labels(entry: Entry) -> bool:
    return len(entry.shape) in (1, 2) and not isinstance(entry.read, WideColumns)


def split_of(key: str) -> str:
    """The innermost split that a key mentions."""
    return next(filter(None, map(split_in, reversed(key.split("/")))), "")


def meant_by(entries: Entries, key: str, source: str) -> str:
    """The entry that the user means by `key`, in whatever letter case."""
    matches = [key] if key in entries else [k for k in entries if k.casefold() == key.casefold()]
    if len(matches) != 1:
        raise InputError(f"{source} has no array {key!r}; it has {describe(entries, entries)}.")
    return matches[0]


def with_twins(entries: Entries, key: str, source: str) -> dict[str, str]:
    """`key` and its twins in the other splits, by split: train_x brings test_x along."""
    key = meant_by(entries, key, source)

    def pattern(name: str) -> list[str]:
        return ["" if word in SPLIT_OF else word for word in words_of(name)]

    twins = {split_of(other): other for other in entries if pattern(other) == pattern(key)}
    return twins | {split_of(key): key}


def pick_features(entries: Entries, source: str) -> dict[str, str]:
    """The key of the features for each split, where "" stands for no split."""
    shaped = [key for key, entry in entries.items() if could_be_features(entry)]
    named = [key for key in shaped if kind_of(key) is Kind.FEATURES]
    unnamed = [key for key in shaped if kind_of(key) is Kind.UNKNOWN]
    candidates = named or unnamed or [key for key in shaped if kind_of(key) is not Kind.LABELS]
    if not candidates:
        for entry in entries.values():
            if entry.dtype.hasobject:
                entry.read()  # if it is pickled, that is the thing to say
        raise InputError(
            f"{source} has no numeric array of shape (rows, features); "
            f"it has {describe(entries, entries)}."
        )
    picked = {}
    for split in dict.fromkeys(map(split_of, candidates)):
        rivals = [key for key in candidates if split_of(key) == split]
        if len(rivals) == 2 and not named:
            rivals = [key for key in rivals if not _is_binary(entries[key])] or rivals
        if len(rivals) > 1:
            raise InputError(
                f"Several arrays in {source} could be the features: {describe(entries, rivals)}. "
                "Choose one (--features-key)."
            )
        picked[split] = rivals[0]
    return picked


def pick_labels(entries: Entries, rows: int, source: str, required: bool = False) -> str | None:
    """The key of the labels of `rows` rows, among entries that are not the features."""
    shaped = [key for key, entry in entries.items() if could_be_labels(entry)]
    fitting = [key for key in shaped if rows in entries[key].shape[:1] or _is_row(entries[key])]
    named = [key for key in shaped if kind_of(key) is Kind.LABELS]
    candidates = [key for key in named if key in fitting]
    if len(exact := [key for key in candidates if is_exact(key)]) == 1:
        candidates = exact
    # Labels of the wrong length are still returned, so that the mismatch gets its message.
    candidates = candidates or [key for key in named if not may_name_classes(key)]
    if not candidates:
        unknown = [key for key in shaped if kind_of(key) is Kind.UNKNOWN]
        candidates = [key for key in unknown if key in fitting and _repeats(entries[key])]
        candidates = candidates or [key for key in unknown if key.endswith("arr_1")]
    if not candidates and required:
        candidates = [key for key in shaped if kind_of(key) is not Kind.IDS]
    if len(candidates) > 1:
        raise InputError(
            f"Several arrays in {source} could be the labels: {describe(entries, candidates)}. "
            f"Choose one, or {NO_LABELS} (--labels-key)."
        )
    if not candidates and required:
        raise InputError(f"{source} has no labels; it has {describe(entries, entries)}.")
    return candidates[0] if candidates else None


def pick_groups(entries: Entries, source: str) -> str:
    """The key of the groups in a file of their own."""
    columns = [key for key, entry in entries.items() if could_be_labels(entry)]
    named = [key for key in columns if names_groups(key)]
    named = [key for key in named if plain_words(key)[0].startswith("group")] or named
    unclaimed = [key for key in columns if kind_of(key) is Kind.UNKNOWN]
    candidates = named or unclaimed or columns
    if len(candidates) != 1:
        raise InputError(
            f"The groups in {source} could be any of {describe(entries, candidates or entries)}. "
            "Choose one (--groups-key)."
        )
    return candidates[0]


def pick_by_kind(entries: Entries, kind: Kind, rows: int) -> str | None:
    keys = [key for key in entries if kind_of(key) is kind and entries[key].shape == (rows,)]
    usable = [key for key in keys if _is_readable(entries[key])]
    return min(usable, key=lambda key: entries[key].is_numeric, default=None)  # text first


def pick_class_names(entries: Entries, rows: int) -> list[str] | None:
    for key, entry in entries.items():
        is_list = len(entry.shape) == 1 and entry.shape != (rows,) and not entry.is_numeric
        if is_list and may_name_classes(key) and _is_readable(entry):
            return [n.decode() if isinstance(n, bytes) else str(n) for n in entry.read()]
    return None


def _is_readable(entry: Entry) -> bool:
    try:
        entry.read()
    except InputError:
        return False
    return True


def _is_row(entry: Entry) -> bool:
    return len(entry.shape) == 2 and entry.shape[0] == 1


def _is_binary(entry: Entry) -> bool:
    return len(entry.shape) == 2 and bool(np.isin(entry.read()[:100], (0, 1)).all())


def _repeats(entry: Entry) -> bool:
    """Whether the values look like classes: whole numbers or text, some of them repeated."""
    if len(entry.shape) == 2 and 1 not in entry.shape:
        return entry.is_numeric and _is_binary(entry)
    values = np.asarray(entry.read()).reshape(-1)
    if values.dtype.kind == "f":
        values = values[~np.isnan(values)]
        if np.any(values != np.rint(values)):
            return False
    return 1 < len(np.unique(values.astype(str))) < len(values)
