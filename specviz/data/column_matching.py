"""Matching the columns that weights were fitted on with those of other rows."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from specviz.arrays import Ints
from specviz.data.names import is_untitled
from specviz.errors import InputError


def as_titles(titles: Iterable[object]) -> tuple[str, ...]:
    """Without the spaces around them, which some readers of a file keep and others drop."""
    return tuple(str(title).strip() for title in titles)


def are_names(titles: Sequence[str]) -> bool:
    """Whether they say more than the columns' places."""
    return not all(map(is_untitled, titles))


def places_of(wanted: Sequence[str], present: Sequence[str], taker: str, holder: str) -> Ints:
    """Where each wanted column stands among those present, which must be the same ones."""
    wanted, present = as_titles(wanted), as_titles(present)
    place = {title: at for at, title in enumerate(present)}
    faults = []
    if missing := [title for title in wanted if title not in place]:
        faults.append(f"Missing: {_some(missing)}.")
    known = set(wanted)
    if foreign := [title for title in present if title not in known]:
        faults.append(f"Unknown to {taker}: {_some(foreign)}.")
    counts = Counter(wanted) | Counter(present)
    if repeated := [title for title, count in counts.items() if count > 1]:
        faults.append(f"There twice: {_some(repeated)}.")
    if faults:
        lead = f"Features are matched by name, and those of {holder} are not those of {taker}."
        raise InputError(" ".join([lead, *faults]))
    return np.array([place[title] for title in wanted])


def sorted_on_reading(columns: Sequence[str] | None) -> str:
    """The end of a sentence about a table whose columns the reader has put in another order."""
    order = "by number" if columns is None else f"as {', '.join(columns[:3])} and so on"
    return f"were sorted on reading, {order}, which is not the table's own order"


def _some(titles: Sequence[str]) -> str:
    shown = ", ".join(map(repr, titles[:4]))
    return shown if len(titles) <= 4 else f"{shown} and {len(titles) - 4:,} more"
