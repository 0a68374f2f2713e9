"""A split that is written as true and false, under a title such as is_test or is_train."""

from collections.abc import Collection, Sequence

from specviz.data.decision import NONE
from specviz.data.names import split_if_true
from specviz.errors import InputError
from specviz.text import option

_TRUE = {"true", "t", "yes", "y", "1", "1.0"}
_FALSE = {"false", "f", "no", "n", "0", "0.0"}


def are_flags(values: Collection[str]) -> bool:
    given = {value.casefold() for value in values} - {""}
    return bool(given) and given <= _TRUE | _FALSE


def spelled_out(values: Sequence[str], key: str, source: str) -> list[str]:
    """True and false as the names of splits. Other values are left as they are."""
    if not are_flags(values):
        return list(values)
    if_true = split_if_true(key)
    if not if_true:
        raise InputError(
            f"In {source}, {key!r} has {max(values)!r}, which names no split, and its title does "
            "not say which split is the true one. Call the column is_test or is_train and choose "
            "it (" + option("split_key") + "), or leave it out (" + option("split_key", NONE) + ")."
        )
    meanings = dict.fromkeys(_TRUE, if_true)
    meanings |= dict.fromkeys(_FALSE, "test" if if_true == "train" else "train")
    return [meanings.get(value.casefold(), "") for value in values]
