"""How labels or groups from elsewhere find their rows: by id wherever both sides have ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from specviz.arrays import Array, Ints
from specviz.data.id_matching import as_ids, counts_rows, fills_a_range, match
from specviz.data.names import UNTITLED, Kind, kind_of, title_of
from specviz.data.readers.entry import Entries
from specviz.errors import InputError
from specviz.text import option

_MOSTLY = 0.75


@dataclass(frozen=True)
class Ids:
    key: str
    names: list[str]
    is_sure: bool  # by its title or place; else it merely has no two values alike

    @property
    def counts(self) -> bool:
        return counts_rows(self.names)

    @cached_property
    def distinct(self) -> int:
        return len(set(self.names) - {""})


@dataclass(frozen=True)
class Pairing:
    how: str
    ours: str | None = None
    theirs: str | None = None
    places: Ints | None = None


def id_columns(entries: Entries, rows: int) -> list[Ids]:
    """Those that could name `rows` rows, the likeliest first."""
    found = []
    for key, entry in entries.items():
        if entry.shape != (rows,) or kind_of(key) not in (Kind.IDS, Kind.UNKNOWN):
            continue
        if entry.is_readable and (entry.is_whole or not entry.is_numeric):
            is_named = kind_of(key) is Kind.IDS
            is_distinct = entry.distinct == rows
            if is_named or is_distinct:
                is_sure = is_named or title_of(key) == UNTITLED.format(1)
                found.append(Ids(key, as_ids(entry.values), is_sure))
    return sorted(found, key=lambda ids: (not ids.is_sure, ids.counts, entries[ids.key].is_numeric))


def pair_up(
    ours: list[Ids], theirs: list[Ids], values: Array, wanted: str | None, what: str, source: str
) -> Pairing:
    """`wanted` is the user's "id" or "position". `values` are what `source` gives the rows."""
    if wanted == "position":
        return Pairing("joined by position, as asked")
    pairs = [
        pair for pair in product(ours, theirs) if wanted or not all(ids.counts for ids in pair)
    ]
    pairs.sort(key=lambda pair: any(ids.counts for ids in pair))
    for own, other in pairs:
        places = (
            np.arange(len(own.names)) if own.names == other.names else match(own.names, other.names)
        )
        if _agree(own, other, places) or (wanted and (places >= 0).any()):
            return _by_id(own, other, places, values, what, source)
    if wanted:
        raise InputError(f"No ids in {source} match those of the rows, so nothing joins by id.")
    for own, other in pairs:
        if _clash(own, other):
            shared = len(set(match(own.names, other.names).tolist()) - {-1})
            message = (
                f"The rows' ids in {own.key!r} ({_first(own)}) do not match those in "
                f"{other.key!r} of {source} ({_first(other)}): only {shared:,} of "
                f"{own.distinct:,} are in both. If the {what} are in the order of the rows all "
                "the same, say so (" + option("join", "position") + ")."
            )
            if shared:
                message += " To use those that do match, say that (" + option("join", "id") + ")."
            raise InputError(message)
    sure = [any(ids.is_sure for ids in side) for side in (ours, theirs)]
    if all(sure):
        return Pairing("joined by position, since the ids on one side merely count its rows")
    return Pairing(f"joined by position, since the {what if sure[0] else 'features'} have no ids")


def _agree(own: Ids, other: Ids, places: Ints) -> bool:
    shared = len(np.unique(places[places >= 0]))
    fewer = min(own.distinct, other.distinct)
    if shared == fewer > 0:
        return True
    # Numbers from 0 and from 1 overlap almost wholly, yet mean nothing to each other.
    are_ranges = fills_a_range(own.names) and fills_a_range(other.names)
    return shared >= _MOSTLY * fewer > 0 and not (own.counts or other.counts or are_ranges)


def _clash(own: Ids, other: Ids) -> bool:
    """Whether two that do not agree were meant to."""
    are_meant = (own.is_sure and other.is_sure) or title_of(own.key) == title_of(other.key)
    if own.counts or other.counts:
        rest = other if own.counts else own
        is_sorted = rest.names == sorted(rest.names, key=lambda name: (len(name), name))
        return are_meant and fills_a_range(rest.names) and not is_sorted
    return are_meant and 2 * other.distinct > len(other.names)


def _check_one_value_each(names: Sequence[str], values: Array, what: str, source: str) -> None:
    first: dict[str, int] = {}
    for at, name in enumerate(names):
        before = first.setdefault(name, at)
        if name and before != at and str(values[before]) != str(values[at]):
            raise InputError(
                f"{source} gives {name!r} two {what}, {values[before]} and {values[at]}. Each row "
                "can have only one; multi-label data cannot be analysed."
            )


def _by_id(own: Ids, other: Ids, places: Ints, values: Array, what: str, source: str) -> Pairing:
    how = f"joined by id ({own.key!r} to {other.key!r})"
    if own.names == other.names:
        return Pairing(how, own.key, other.key)
    has_repeats = other.distinct < len(other.names)
    if has_repeats:
        _check_one_value_each(other.names, values, what, source)
    if len(missing := np.flatnonzero(places < 0)):
        how += f"; {len(missing):,} rows have none, such as {own.names[missing[0]]!r}"
    unmatched = np.flatnonzero(np.bincount(places + 1, minlength=len(other.names) + 1)[1:] == 0)
    matched = {other.names[at] for at in places[places >= 0]} if has_repeats else set()
    if spare := [other.names[at] for at in unmatched if other.names[at] not in matched]:
        how += f"; {len(spare):,} of its lines have no row and are not used, such as {spare[0]!r}"
    return Pairing(how, own.key, other.key, places)


def _first(ids: Ids) -> str:
    return ", ".join([*map(repr, ids.names[:2]), "..."])
