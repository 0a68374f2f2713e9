"""Which array or column is the features, the labels, the groups or the names of the classes."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from specviz.data.decide.columns import (
    column_sets,
    could_be_groups,
    is_series,
    named_columns,
    set_title,
)
from specviz.data.decision import NONE
from specviz.data.id_matching import as_ids
from specviz.data.names import (
    NUMBERED_LAYER,
    SPLIT_OF,
    Kind,
    as_titled,
    is_exact,
    kind_of,
    may_name_classes,
    names_groups,
    parent_of,
    plain_words,
    split_of,
    words_of,
)
from specviz.data.readers.entry import Entries, Entry, describe
from specviz.errors import InputError
from specviz.text import Text, option


def meant_by(keys: Collection[str], key: str) -> str | None:
    """The one that the user means by `key`, in whatever letter case."""
    if key in keys:
        return key
    whole = re.sub(r"/(codes|column 1)$", "", key).casefold()
    matches = [each for each in keys if as_titled(each).casefold() in (key.casefold(), whole)]
    return matches[0] if len(matches) == 1 else None


def with_twins(keys: Collection[str], key: str) -> list[str]:
    """`key`, then its twins in the other splits: train_x brings test_x along."""

    def pattern(name: str) -> list[str]:
        return ["" if word in SPLIT_OF else word for word in words_of(name)]

    wanted, own = pattern(key), split_of(key)
    return [
        key,
        *(each for each in keys if own and split_of(each) != own and pattern(each) == wanted),
    ]


def splits_by_place(entries: Entries) -> dict[str, str]:
    """Four unnamed arrays are the train and the test rows with their labels, the longer first."""
    if len(entries) != 4 or any(plain_words(key) for key in entries):
        return {}
    matrices = [key for key, entry in entries.items() if entry.is_matrix]
    vectors = [key for key, entry in entries.items() if entry.is_vector]
    lengths = [[entries[key].length for key in keys] for keys in (matrices, vectors)]
    if len(matrices) != 2 or lengths[0] != lengths[1] or lengths[0][0] <= lengths[0][1]:
        return {}
    return dict(zip([*matrices, *vectors], ("train", "test") * 2, strict=True))


def pick_features(
    entries: Entries,
    wanted: str | None,
    splits: Mapping[str, str],
    claimed: Collection[str],
    has_labels: bool,
    source: str,
) -> dict[str, list[str]]:
    """By title, the array or the columns of each split's features."""
    sets = {set_title(keys): keys for keys in column_sets(entries, claimed, has_labels)}
    arrays = {
        key: [key] for key, entry in entries.items() if entry.is_matrix and key not in claimed
    }
    options = arrays | sets
    if wanted is not None:
        return _wanted_features(entries, options, wanted, claimed, source)
    if not options:
        raise _no_features(entries, source)

    def rank(title: str) -> float:
        if title in sets:
            is_named = is_series(sets[title]) or kind_of(parent_of(title)) is Kind.FEATURES
            if is_named:
                return 0
            rows = entries[sets[title][0]].length
            # Beside a matrix with as many rows, a table's plain columns may be facts about them.
            return 1 if rows in (entries[key].shape[0] for key in arrays) else 0.5
        return {Kind.FEATURES: 0, Kind.UNKNOWN: 1, Kind.LABELS: 3}.get(kind_of(title), 2)

    ranks = {title: rank(title) for title in options}
    least = min(ranks.values())
    if least == 3:
        raise _no_features(entries, source)
    by_split: dict[str, list[str]] = {}
    for title in (title for title in options if ranks[title] == least):
        by_split.setdefault(splits[options[title][0]], []).append(title)
    picked = {}
    for rivals in by_split.values():
        if least and len(rivals) > 1:
            rivals = [t for t in rivals if t in sets or not _is_binary(entries[t])] or rivals
            listed = [
                t for t in rivals if t in arrays and any(parent_of(t) == parent_of(s) for s in sets)
            ]
            rivals = listed or rivals
        if len(rivals) > 1:
            shown = ", ".join(f"{t!r} {shape_of(entries, options[t])}" for t in rivals[:12])
            if len(rivals) > 12:
                shown += ", ..."
            as_layers = Text()
            if all(map(NUMBERED_LAYER.search, rivals)):
                as_layers += " If they are layers, the compare command can take them apart ("
                as_layers += option("by_layer", True) + ")."
            raise InputError(
                f"Several arrays in {source} could be the features: {shown}. Choose one ("
                + option("features_key")
                + "). If they belong together, say whether they are runs of rows ("
                + option("pieces", "stack")
                + ") or one sample each ("
                + option("pieces", "samples")
                + ")."
                + as_layers
            )
        picked[rivals[0]] = options[rivals[0]]
    return picked


def shape_of(entries: Entries, keys: list[str]) -> tuple[int, ...]:
    first = entries[keys[0]]
    return (first.length, len(keys)) if first.is_column else first.shape


def _wanted_features(
    entries: Entries,
    options: dict[str, list[str]],
    wanted: str,
    claimed: Collection[str],
    source: str,
) -> dict[str, list[str]]:
    if (title := meant_by(options, wanted)) is not None:
        return {each: options[each] for each in with_twins(options, title)}
    if len(keys := named_columns(entries, wanted, claimed)) > 1:
        twins = (
            zip(*(with_twins(entries, key) for key in keys), strict=False)
            if split_of(parent_of(keys[0]))
            else [keys]
        )
        return {set_title(list(own)): list(own) for own in twins}
    if (key := meant_by(entries, wanted)) is None:
        raise InputError(f"{source} has no array {wanted!r}; it has {describe(entries)}.")
    raise _no_features({key: entries[key]}, source)


def _no_features(entries: Entries, source: str) -> InputError:
    for key, entry in entries.items():
        if entry.dtype.hasobject:
            entry.read()  # if it is pickled, that is the thing to say
        if entry.dtype == "V2":
            return InputError(
                f"{key!r} in {source} holds raw pairs of bytes, which is how NumPy saves bfloat16. "
                "Save array.view(ml_dtypes.bfloat16).astype('float32') instead."
            )
    return InputError(
        f"{source} has no numeric array of shape (rows, features), with at least 2 features; "
        f"it has {describe(entries)}."
    )


def pick_labels(entries: Entries, rows: int | None, source: str) -> str | None:
    """Among entries that are not the features. Without `rows`, they are a file of labels."""
    shaped = [key for key, entry in entries.items() if len(entry.shape) in (1, 2)]
    fitting = [key for key in shaped if rows in (None, entries[key].length)]
    named = [key for key in shaped if kind_of(key) is Kind.LABELS]
    lists = [key for key in named if _lists_classes(key, entries[key])]
    # Labels of the wrong length are still returned, so that the mismatch gets its message.
    candidates = [key for key in named if key in fitting and key not in lists]
    candidates = candidates or [key for key in named if key not in lists]
    candidates = [key for key in candidates if is_exact(key)] or candidates
    if not candidates:
        unknown = [key for key in shaped if kind_of(key) is Kind.UNKNOWN]
        candidates = [key for key in unknown if key in fitting and repeats(entries[key])]
        numbering = [
            k for k in candidates if entries[k].is_numeric and could_be_groups(k, entries[k])
        ]
        candidates = [key for key in candidates if key not in numbering] or candidates
        candidates = candidates or [key for key in unknown if key.endswith("arr_1")]
    if not candidates and rows is None:
        candidates = [key for key in shaped if kind_of(key) is not Kind.IDS]
    if len(candidates) > 1 and not _are_equal([entries[key] for key in candidates]):
        raise InputError(
            f"Several arrays in {source} could be the labels: {describe(entries, candidates)}. "
            f"Choose one, or {NONE} (" + option("labels_key") + ")."
        )
    if not candidates and rows is None:
        raise InputError(f"{source} has no labels; it has {describe(entries)}.")
    return candidates[0] if candidates else None


def pick_groups(entries: Entries, source: str) -> str:
    """The key of the groups in a file of their own."""
    columns = [key for key, entry in entries.items() if entry.is_vector]
    named = [key for key in columns if names_groups(key)]
    named = [key for key in named if plain_words(key)[0].startswith("group")] or named
    unclaimed = [key for key in columns if kind_of(key) is Kind.UNKNOWN]
    candidates = (
        named or [key for key in unclaimed if repeats(entries[key])] or unclaimed or columns
    )
    if len(candidates) != 1:
        raise InputError(
            f"The groups in {source} could be any of {describe(entries, candidates or entries)}. "
            "Choose one (" + option("groups_key") + ")."
        )
    return candidates[0]


def pick_class_names(entries: Entries, labels: str, source: str) -> str | None:
    """The list that names these codes: that of their own file, split and kind."""
    if entries[labels].dtype.kind in "SU" or not entries[labels].is_readable:
        return None
    own = set(words_of(labels))
    group = parent_of(labels)

    def fit(key: str) -> tuple[bool, bool, int]:
        return (
            parent_of(key) == group,
            split_of(key) == split_of(labels),
            len(own & set(words_of(key))),
        )

    def is_elsewhere(key: str) -> bool:
        """Whether it goes with other labels, as the test file's or the coarse ones' list does."""
        others = [k for k in entries if k not in (key, labels) and kind_of(k) is Kind.LABELS]
        extra = set(plain_words(key)[:-2]) - own
        return any(extra & set(words_of(other)) for other in others)

    lists = [
        k for k, e in entries.items() if k != labels and not e.is_numeric and _lists_classes(k, e)
    ]
    lists = sorted((key for key in lists if not is_elsewhere(key)), key=fit, reverse=True)
    rivals = [key for key in lists if fit(key) == fit(lists[0])]
    if not _are_equal([entries[key] for key in rivals]):
        raise InputError(
            f"In {source}, the names of {labels!r} could be any of {describe(entries, rivals)}. "
            "Keep one."
        )
    return lists[0] if lists else None


def repeats(entry: Entry) -> bool:
    """Whether the values look like classes: whole numbers or text, some of them repeated."""
    if not entry.is_vector:
        return (
            entry.is_numeric
            and _is_binary(entry)
            and bool(np.all(entry.read()[:100].sum(axis=1) <= 1))
        )
    is_plain = entry.is_readable and (entry.is_whole or entry.values.dtype.kind not in "fc")
    return is_plain and 1 < entry.distinct < entry.length


def _lists_classes(key: str, entry: Entry) -> bool:
    if not may_name_classes(key) or not entry.is_vector or not entry.is_readable:
        return False
    return entry.distinct > 0.9 * entry.length  # ImageNet has "crane" twice


def _is_binary(entry: Entry) -> bool:
    return len(entry.shape) == 2 and bool(np.isin(entry.read()[:100], (0, 1)).all())


def _are_equal(entries: list[Entry]) -> bool:
    return (
        len({tuple(as_ids(e.values)) if e.is_vector and e.is_readable else id(e) for e in entries})
        <= 1
    )
