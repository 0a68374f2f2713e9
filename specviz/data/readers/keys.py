"""What the name of an array or a column says about it."""

import re
from enum import Enum, auto

from specviz.data.splitnames import SPLIT_OF, words_of


class Kind(Enum):
    FEATURES = auto()
    LABELS = auto()
    IDS = auto()
    SPLIT = auto()
    OTHER = auto()  # known to be none of these
    UNKNOWN = auto()


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_FEATURES = _set(
    "features feature feats feat x xs embeddings embedding embeds embed embs emb vectors vector "
    "representations representation reps activations z tokens"
)
_LABELS = _set("labels label targets target y ys lbls lbl class classes category categories gt")
_IDS = _set(
    "id ids idx index indices indexes path paths file files filename filenames filepath fname "
    "name names image img imgid imageid key uuid url row rowid unnamed"
)
_OTHER = _set(
    "logits probs probabilities pred preds prediction predictions predicted images weight "
    "weights mask roles fold manifest"
)
_CLASS_NAMES = _set("classes classnames classname labelnames targetnames categories")
_GROUPS = _set("group groups patient patients subject subjects video videos")
_FILLER = _set("arr list all data")


def plain_words(key: str) -> list[str]:
    """The words of the last part of `key` that says anything: "features/train" gives features."""
    for part in reversed(key.split("/")):
        words = [word for word in words_of(part) if word not in SPLIT_OF]
        if any(word not in _FILLER and not word.isdigit() for word in words):
            return [word for word in words if word not in _FILLER]
    return []


def kind_of(key: str) -> Kind:
    words = plain_words(key)
    if words in (["split"], ["subset"], ["partition"]):
        return Kind.SPLIT
    for kind, known in (
        (Kind.OTHER, _OTHER - {"images"}),
        (Kind.FEATURES, _FEATURES if not words or words[-1] not in _IDS else frozenset()),
        (Kind.LABELS, _LABELS),
        (Kind.IDS, _IDS),
        (Kind.OTHER, _OTHER),
    ):
        if known.intersection(words):
            return kind
    return Kind.UNKNOWN


def is_exact(key: str) -> bool:
    """Whether the name is just one of the usual words, as `labels` is and `coarse_labels` not."""
    return len(plain_words(key)) == 1


def may_name_classes(key: str) -> bool:
    return "".join(plain_words(key)) in _CLASS_NAMES


def names_groups(key: str) -> bool:
    return not _GROUPS.isdisjoint(plain_words(key))


def titles_groups(cell: str) -> bool:
    """ "patient" and "Group ID" head a column, where "patient A" is a cell of one."""
    return names_groups(cell) and set(plain_words(cell)) <= _GROUPS | _IDS


def numbered_stem(title: str) -> str | None:
    """ "emb" for the column emb_12, "" for 12, and None if it ends in no number."""
    match = re.fullmatch(r"(.*?)[\s_.\-\[]*\d+\]?", title.strip())
    return None if match is None else match[1].casefold()
