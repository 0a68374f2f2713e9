"""From named arrays to a feature set, and from several splits to one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from specviz.arrays import Array, Ints, Matrix
from specviz.data import pick
from specviz.data.featureset import FeatureSet, Role
from specviz.data.groups import group_names, with_groups
from specviz.data.labels import decode_labels, encode_labels, label_names, plain_number
from specviz.data.limits import check_shape
from specviz.data.readers.entry import Entries, Entry
from specviz.data.readers.keys import Kind, names_groups
from specviz.data.readers.table import WideColumns
from specviz.data.splitnames import roles_of_splits, split_in
from specviz.data.views import Stacked, pool
from specviz.errors import InputError


@dataclass(frozen=True)
class Keys:
    """The user's own choices; None leaves each to be worked out."""

    features: str | None = None
    labels: str | None = None
    pooling: str | None = None
    groups: str | None = None


@dataclass
class Piece:
    """The rows of one file or split. Classes go by name until all pieces are known."""

    source: str
    features: Matrix
    names: Array  # (n,) "" where unlabelled
    roles: Ints
    ids: Array | None = None
    notes: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    classes: tuple[str, ...] = ()  # known even if no row has them
    columns: list[str] = field(default_factory=list)  # the features' titles, if from a table
    groups: Array | None = None

    @classmethod
    def of(cls, stored: FeatureSet) -> "Piece":
        names, notes = decode_labels(stored.labels, stored.classes), list(stored.notes)
        parts = stored.features, names, stored.roles.copy(), stored.ids, notes, stored.provenance
        return cls(stored.name, *parts, stored.classes, groups=stored.groups)

    def relabel(self, entries: Entries, source: str, key: str | None) -> None:
        """Take the labels from another file."""
        rows = self.features.shape[0]
        if key is None:
            key = pick.pick_labels(entries, rows, source, required=True)
        else:
            key = pick.with_twins(entries, key, source)[pick.split_of(key)]
        assert key is not None
        names = label_names(_whole(entries[key]), pick.pick_class_names(entries, rows))
        self.notes.append(f"Labels: {key!r} of {source}.")
        self.set_labels(names, entries, self.source, source)

    def set_groups(self, entries: Entries, key: str, source: str) -> None:
        beside = {other: entry for other, entry in _next_to(entries, key).items() if other != key}
        names = group_names(_whole(entries[key]))
        self.groups = self._in_row_order(names, beside, self.source, source, "groups")
        self.notes.append(f"Groups: {key!r} of {source}.")

    def set_labels(self, names: Array, beside: Entries, own_name: str, their_name: str) -> None:
        self.names = self._in_row_order(names, beside, own_name, their_name, "labels")
        self.classes = ()

    def _in_row_order(
        self, names: Array, beside: Entries, own_name: str, their_name: str, what: str
    ) -> Array:
        """`beside` holds the arrays that came with the names, among which there may be ids."""
        id_key = pick.pick_by_kind(beside, Kind.IDS, len(names))
        if id_key is not None and self.ids is not None:
            names, note = _matched_by_id(self.ids, _as_ids(beside[id_key]), names, what)
            self.notes += [note] if note else []
        if len(names) != self.features.shape[0]:
            raise InputError(
                f"The lengths do not match: {own_name} has {self.features.shape[0]:,} rows, "
                f"but {their_name} has {len(names):,} {what}."
            )
        return names


def pieces_from(entries: Entries, source: str, keys: Keys, read_labels: bool = True) -> list[Piece]:
    if keys.features is None:
        feature_keys = pick.pick_features(entries, source)
    else:
        feature_keys = pick.with_twins(entries, keys.features, source)
    read_labels = read_labels and keys.labels != pick.NO_LABELS
    chosen = pick.with_twins(entries, keys.labels, source) if keys.labels and read_labels else None
    group_keys = pick.with_twins(entries, keys.groups, source) if keys.groups else {}
    taken = {*feature_keys.values(), *group_keys.values()}
    pieces = {}
    for split, key in sorted(feature_keys.items(), key=lambda item: item[0] not in ("", "train")):
        entry = entries[key]
        if not pick.could_be_features(entry):
            raise InputError(
                f"{key!r} in {source} has shape {entry.shape} and type {entry.dtype}; "
                "features are numbers of shape (rows, width), with a width of at least 2."
            )
        beside = {
            other: entries[other]
            for other in entries
            if other not in taken and (pick.split_of(other) == split or len(feature_keys) == 1)
        }
        label_key = None
        if chosen is not None:
            label_key = chosen.get(split) if len(feature_keys) > 1 else next(iter(chosen.values()))
        elif read_labels and (split != "prior" or len(feature_keys) == 1):
            label_key = pick.pick_labels(_not_inside(beside, entry), entry.shape[0], source)
        group_key = (
            group_keys.get(split)
            if len(feature_keys) > 1
            else next(iter(group_keys.values()), None)
        )
        pieces[split] = _piece(entries, beside, key, (label_key, group_key), source, keys.pooling)
    labelled = {split for split, piece in pieces.items() if (piece.names != "").any()}
    if len(pieces) > 1:
        for split, role in roles_of_splits(pieces, labelled).items():
            pieces[split].roles[:] = role
    return list(pieces.values())


def combine(name: str, pieces: Sequence[Piece]) -> FeatureSet:
    first = pieces[0]
    for piece in pieces[1:]:
        if piece.features.shape[1] != first.features.shape[1]:
            raise InputError(
                f"{piece.source} has {piece.features.shape[1]} features a row and {first.source} "
                f"has {first.features.shape[1]}; they must come from one encoder."
            )
        if piece.columns != first.columns and set(piece.columns) == set(first.columns):
            position = {title: index for index, title in enumerate(piece.columns)}
            piece.features = piece.features[:][:, [position[title] for title in first.columns]]
    features = first.features if len(pieces) == 1 else Stacked([p.features for p in pieces])
    check_shape(*features.shape)
    roles = np.concatenate([piece.roles for piece in pieces])
    names = np.where(roles == Role.PRIOR, "", np.concatenate([piece.names for piece in pieces]))
    labels, classes = encode_labels(names, first.classes)
    free, test = (np.unique(labels[(roles == role) & (labels >= 0)]) for role in (0, Role.TEST))
    if len(free) and len(test) and not np.isin(test, free).any():
        raise InputError(
            f"The test rows share no class with the train rows: they have {classes[test[0]]!r} "
            f"where the train rows have {classes[free[0]]!r}. Classes are matched by name."
        )
    ids = None
    if first.ids is not None:
        ids = np.concatenate(
            [np.full(len(p.names), "") if p.ids is None else p.ids for p in pieces]
        )
    notes = tuple(note for piece in pieces for note in piece.notes)
    combined = FeatureSet(name, features, labels, classes, roles, ids, first.provenance, notes)
    if all(piece.groups is None for piece in pieces):
        return combined
    groups = [np.full(len(p.names), "") if p.groups is None else p.groups for p in pieces]
    return with_groups(combined, np.concatenate(groups))


def _piece(
    entries: Entries,
    beside: Entries,
    key: str,
    other_keys: tuple[str | None, str | None],
    source: str,
    pooling: str | None,
) -> Piece:
    entry, (label_key, group_key) = entries[key], other_keys
    rows = entry.shape[0]
    if rows == 0:
        raise InputError(f"{key!r} in {source} has no rows.")
    features, pooled = _read_features(entry, key, other_keys, source, pooling)
    labels = f"; labels {label_key!r}" if label_key else ""
    notes = [f"From {source}: features {key!r} {entry.shape}{pooled}{labels}."]
    notes += [entry.note] if entry.note else []
    piece = Piece(source, features, np.full(rows, ""), np.zeros(rows, np.int8), None, notes)
    if isinstance(entry.read, WideColumns):
        piece.columns = entry.read.titles_without(other_keys)
    for group in (beside, _next_to(beside, key)):  # the features' own file has the last word
        if (id_key := pick.pick_by_kind(group, Kind.IDS, rows)) is not None:
            piece.ids = _as_ids(entries[id_key])
    if label_key is not None:
        names = label_names(_whole(entries[label_key]), pick.pick_class_names(entries, rows))
        piece.set_labels(
            names, _next_to(beside, label_key), f"{key!r} in {source}", repr(label_key)
        )
    if group_key is not None:
        piece.set_groups(entries, group_key, source)
    elif unused := [each for each in beside if names_groups(each) and each != label_key]:
        notes.append(
            f"{unused[0]!r} is not used. If rows that share it belong together, no certificate "
            "holds until you name it as the groups (--groups)."
        )
    if (split_key := pick.pick_by_kind(beside, Kind.SPLIT, rows)) is not None:
        distinct, inverse = np.unique(_as_ids(entries[split_key]), return_inverse=True)
        splits = np.array([split_in(value) for value in distinct])[inverse]
        for split, role in roles_of_splits(set(splits), set(splits[piece.names != ""])).items():
            piece.roles[splits == split] = role
        if piece.roles.any():
            notes.append(f"Rows have the roles that {split_key!r} gives them.")
    return piece


def _matched_by_id(our_ids: Array, their_ids: Array, names: Array, what: str) -> tuple[Array, str]:
    """The names in the order of our rows, and what the user should know of that."""
    if np.array_equal(our_ids, their_ids):
        return names, ""
    ours, theirs = ([plain_number(text) for text in ids.tolist()] for ids in (our_ids, their_ids))
    by_id = dict(zip(theirs, names.tolist(), strict=True))
    missing = sum(name not in by_id for name in ours)
    # Row numbers from 0 and from 1 overlap almost wholly, yet mean nothing to each other.
    counting = ([str(row + base) for row in range(len(ours))] for base in (0, 1))
    are_row_numbers = missing > 0 and ours in counting and len(ours) == len(theirs)
    if len(by_id) < len(theirs) or 2 * missing > len(ours) or are_row_numbers:
        return names, f"The {what}' ids differ from the rows', so they were matched by position."
    rest = (
        f"; {missing:,} rows have none" + " and count as unlabelled" * (what == "labels")
        if missing
        else ""
    )
    matched = np.array([by_id.get(name, "") for name in ours], dtype=str)
    return matched, f"{what.capitalize()} were matched to rows by id{rest}."


def _next_to(entries: Entries, key: str) -> Entries:
    """The entries of the same file or group as `key`."""
    group = key.rpartition("/")[0]
    return {other: entry for other, entry in entries.items() if other.rpartition("/")[0] == group}


def _read_features(
    entry: Entry, key: str, without: Sequence[str | None], source: str, pooling: str | None
) -> tuple[Matrix, str]:
    shape = entry.shape
    check_shape(shape[0], shape[2 if len(shape) == 3 else 1])
    if len(shape) == 2:
        if isinstance(entry.read, WideColumns):
            return entry.read(without), ""
        return entry.read(), ""
    if (len(shape) == 3 and shape[1] == 1) or shape[2:] == (1, 1):
        return pool(entry.read(), "mean"), ""  # one token or one cell: nothing to choose
    if pooling is None:
        tokens = "tokens (n, tokens, d). Choose a pooling: cls, mean, mean-patches or max"
        maps = "maps (n, d, h, w). Choose a pooling: mean or max"
        raise InputError(
            f"{key!r} in {source} has shape {shape}, read as "
            f"{tokens if len(shape) == 3 else maps} (--pooling)."
        )
    return pool(entry.read(), pooling), f" pooled by {pooling}"


def _not_inside(entries: Entries, features: Entry) -> Entries:
    """Leave out the columns that went into the features: only the user may make them labels."""
    inside = features.read.titles if isinstance(features.read, WideColumns) else []
    return {key: entry for key, entry in entries.items() if key.rpartition("/")[2] not in inside}


def _whole(entry: Entry) -> Array:
    return np.asarray(entry.read())


def _as_ids(entry: Entry) -> Array:
    values = _whole(entry).tolist()
    return np.array(
        [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in values]
    )
