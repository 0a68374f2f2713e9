"""A split that is written as true and false, under a title such as is_test or is_train."""

from collections.abc import Collection, Sequence

from specviz.data.decision import NONE
from specviz.data.names import SPLIT_OF, title_of, words_of
from specviz.errors import InputError
from specviz.text import option

_TRUE = {"true", "t", "yes", "y", "1", "1.0"}
_FALSE = {"false", "f", "no", "n", "0", "0.0"}
# Any other word in a title, such as "not", may turn its meaning round.
_NEUTRAL = {"is", "in", "for", "set", "split", "image", "img", "row", "sample", "flag", "mask"}


def are_flags(values: Collection[str]) -> bool:
    given = {value.casefold() for value in values} - {""}
    return bool(given) and given <= _TRUE | _FALSE


def split_if_true(key: str) -> str:
    """The split that the title names, or "" if it names none or leaves a doubt."""
    words = [word for word in words_of(title_of(key)) if word not in _NEUTRAL]
    return SPLIT_OF.get(words[0], "") if len(words) == 1 else ""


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
