"""Labels or groups in a pandas object, put in the order of the rows that they describe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from specviz.data import memory
from specviz.data.id_matching import counts_rows
from specviz.data.memory import as_values
from specviz.errors import InputError


@dataclass(frozen=True)
class Order:
    """The rows' names, by something that is or may be in the order of the features."""

    owner: str
    pieces: Sequence[Any]  # an index or ids for the rows, then for the test rows, and so on
    is_of_features: bool = True


def aligned(given: Any, what: str, orders: Sequence[Order], join: str | None) -> Any:
    """An array in the first order that has the values of the index; else the pandas object itself.

    An index that counts 0, 1, 2, ... may be the first order of shuffled rows, or have been made
    afresh after the shuffle. Nothing tells which, so then the user must say.
    """
    if join == "position" or not memory.is_pandas(given):
        return as_values(given)
    theirs = _texts(given.index)
    for order in orders:
        pieces = [_texts(piece) for piece in order.pieces]
        ours = [name for piece in pieces for name in piece]
        if ours == theirs:
            return as_values(given)
        is_counted = any(map(counts_rows, [theirs, *pieces]))
        if len(ours) != len(theirs) or set(ours).isdisjoint(theirs):
            continue
        if sorted(ours) != sorted(theirs):
            if is_counted or not order.is_of_features:
                continue
            raise _unclear(what, f"has only some of the values of {order.owner}", False)
        if len(set(ours)) < len(ours):
            raise _unclear(
                what, f"has the repeated values of {order.owner} in another order", False
            )
        if join is None and (is_counted or not order.is_of_features):
            raise _unclear(what, f"has the values of {order.owner} in another order", True)
        place = {name: at for at, name in enumerate(theirs)}
        return as_values(given)[[place[name] for name in ours]]
    return given


def _texts(index: Any) -> list[str]:
    return [str(name) for name in index.tolist()]


def _unclear(what: str, fault: str, can_match: bool) -> InputError:
    by_index = ' To match them by index, give join="id".' if can_match else ""
    return InputError(
        f"The index of the {what} {fault}.{by_index} If the {what} are in the order of the rows "
        "as they stand, give them without an index, by .to_numpy()."
    )
