"""Matching two lists of ids as a person would: without folder, extension or leading zeros."""

import re
from collections.abc import Iterator, Sequence
from unicodedata import normalize

import numpy as np

from specviz.arrays import Array, Ints
from specviz.data.labels import plain_number, text_of

_EXTENSIONS = re.compile(r"(?<=[^/])(\.[A-Za-z][A-Za-z\d]{0,4}|\.safetensors)+$")
_LEADING_ZEROS = re.compile(r"(?<![\d.])0+(?=\d)")


def as_ids(values: Array) -> list[str]:
    return values.tolist() if values.dtype.kind == "U" else list(map(text_of, values.tolist()))


def match(ours: Sequence[str], theirs: Sequence[str]) -> Ints:
    """For each of ours, the place of the last of theirs that is the same; or -1.

    Ids are shortened only as far as that finds more, and never so far that two that are matched
    become one.
    """
    if set(ours) <= (place := {name: at for at, name in enumerate(theirs) if name}).keys():
        return np.array([place[name] for name in ours], dtype=int)
    best = np.full(len(ours), -1)
    most = min(len(set(ours) - {""}), len(place))
    found = 0
    for own, other in _spellings(ours, theirs):
        shared = set(own) & set(other) - {""}
        sides = ((ours, own), (theirs, other))
        is_distinct = all(
            len({raw for raw, short in zip(*side, strict=True) if short in shared}) == len(shared)
            for side in sides
        )
        if is_distinct and len(shared) > found:
            place = {name: at for at, name in enumerate(other) if name}
            best = np.array([place.get(name, -1) for name in own])
            found = len(shared)
        if found == most:
            break
    return best


def loosely(name: str) -> str:
    """As a spreadsheet may have left it: without leading zeros or letter case."""
    return _LEADING_ZEROS.sub("", plain_number(name)).casefold()


def counts_rows(ids: Sequence[str]) -> bool:
    """Whether they are 0, 1, 2, ... or 1, 2, 3, ..., and so say no more than the order does."""
    first = ids[0] if ids else ""
    return first in ("0", "1") and all(name == str(at) for at, name in enumerate(ids, int(first)))


def fills_a_range(ids: Sequence[str]) -> bool:
    numbers = {int(name) for name in ids} if all(map(str.isdecimal, ids)) else set()
    return bool(numbers) and max(numbers) - min(numbers) + 1 == len(numbers)


def _spellings(*sides: Sequence[str]) -> Iterator[Sequence[Sequence[str]]]:
    yield sides
    paths = [[normalize("NFC", name.strip()).replace("\\", "/") for name in side] for side in sides]
    deepest = min(max((name.count("/") for side in paths for name in side), default=0) + 1, 5)
    for depth in range(deepest, 0, -1):
        ends = [["/".join(name.split("/")[-depth:]) for name in side] for side in paths]
        yield ends
        yield (ends := [[_EXTENSIONS.sub("", name) for name in side] for side in ends])
        yield [list(map(loosely, side)) for side in ends]
