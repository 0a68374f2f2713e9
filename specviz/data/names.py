"""What the name of an array, a column, a file or a folder says about it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from enum import Enum, auto
from functools import lru_cache

from specviz.data.featureset import Role

UNTITLED = "column {}"
INDEX = " (index)"  # after a pandas index whose title does not say that it names rows

NUMBERED_LAYER = re.compile(r"(?<![a-z])((?:layer|block|hidden.?states?)[-_. /]?)(\d+)", re.I)


class Kind(Enum):
    FEATURES = auto()
    LABELS = auto()
    IDS = auto()
    SPLIT = auto()
    OTHER = auto()  # known to be none of these
    UNKNOWN = auto()


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Any other word in a title, such as "not", may turn its meaning round.
_BESIDE_A_SPLIT = _set("is in for set split image img row sample flag mask")
_FEATURES = _set(
    "features feature feats feat fts x xs embeddings embedding embeds embed embs emb vectors "
    "vector representations representation reps activations z tokens"
)
_LABELS = _set("labels label targets target y ys lbls lbl class classes category categories gt gnd")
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
# What several rows may come from. Such a title means the same with any of _NUMBERING after it.
_SOURCES = _set(
    "patient subject subj participant person individual donor speaker user customer author writer "
    "animal mouse video clip recording slide wsi lesion specimen mrn pid ptid subjectkey usubjid"
)
# The same, but as often a word for a few kinds of row, as with case and control.
_SOURCES_OR_KINDS = _set(
    "group case study series scan exam session encounter admission sample track sequence episode "
    "scene document doc family household client student rid eid"
)
_IDENTIFYING = _set("id ids uid uuid guid")
_NUMBERING = _IDENTIFYING | _set("no nr nbr num number name code key index idx hash barcode")
_PLACES = _set("image img file filename filepath fname path url")
_COUNTING = _set("n num number count total")
_ATTRIBUTES = _set(
    "sex gender age site center centre hospital scanner device fold split batch shard label class "
    "category target type stage grade diagnosis dx race ethnicity country region language date "
    "time year token position frame slice view"
)
_FILLER = _set("arr list all data")
_SPLITS = {
    "train": ("train", "training", "trn", "trainval"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing", "tst", "t10k", "eval"),
    "prior": ("prior", "unlabelled", "unlabeled"),
}
SPLIT_OF = {word: split for split, words in _SPLITS.items() for word in words}
_GLUED = re.compile(
    "(?:({0})({1})|({1})({0}))".format("|".join(SPLIT_OF), "|".join(_FEATURES | _LABELS))
)


def words_of(name: str) -> list[str]:
    """The lower-case words of a name: "trainFeats/x_1" and "trainfeats x 1" give the same four."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    parts = (glued.groups() if (glued := _GLUED.fullmatch(word)) else [word] for word in words)
    return [word for own in parts for word in own if word]


def split_in(name: str) -> str:
    """The split that `name` mentions, or ""."""
    return next((SPLIT_OF[word] for word in words_of(name) if word in SPLIT_OF), "")


@lru_cache(1 << 16)
def split_of(key: str) -> str:
    """The innermost split that a key mentions."""
    return next(filter(None, map(split_in, reversed(key.split("/")))), "")


def roles_of_splits(splits: Collection[str], labelled: Collection[str]) -> dict[str, Role]:
    """Give each split its role. The validation split is the test set if no labelled one exists."""
    roles = dict.fromkeys(splits, Role.FREE)
    if "prior" in roles and len(roles) > 1:
        roles["prior"] = Role.PRIOR
    held_out = [split for split in ("test", "val") if split in roles]
    if held_out and len(roles.keys() - {"prior"}) > 1:
        roles[next((split for split in held_out if split in labelled), held_out[0])] = Role.TEST
    return roles


def parent_of(key: str) -> str:
    """The file, table or group that holds it."""
    return key.rpartition("/")[0]


def title_of(key: str) -> str:
    return key.rpartition("/")[2]


def as_titled(key: str) -> str:
    """As the user wrote it, without what the readers put in."""
    return key.replace("\u2215", "/").removesuffix(INDEX)


def is_untitled(key: str) -> bool:
    """Whether a column has no title but its place, ours or that of pandas."""
    return re.fullmatch(r"(column )?\d+", title_of(key)) is not None


def plain_words(key: str) -> list[str]:
    """The words of the last part of `key` that says anything: "features/train" gives features."""
    for part in reversed(key.split("/")):
        words = [word for word in words_of(part) if word not in SPLIT_OF]
        if any(word not in _FILLER and not word.isdigit() for word in words):
            return [word for word in words if word not in _FILLER]
    return []


def split_if_true(key: str) -> str:
    """The split that a title of true and false names, or "" if it names none or leaves a doubt."""
    words = [word for word in words_of(title_of(key)) if word not in _BESIDE_A_SPLIT]
    return SPLIT_OF.get(words[0], "") if len(words) == 1 else ""


def is_split_flag(key: str) -> bool:
    """Whether it is titled like is_test. It may mean something else, as is_valid may."""
    return bool(split_if_true(key)) and words_of(title_of(key))[0] in ("is", "in")


def is_the_split(key: str) -> bool:
    """Whether it is taken as the split without being chosen."""
    return kind_of(key) is Kind.SPLIT and not is_split_flag(key)


@lru_cache(1 << 16)
def kind_of(key: str) -> Kind:
    words = plain_words(key)
    if words in (["split"], ["subset"], ["partition"]) or is_split_flag(key):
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
    words = plain_words(key)
    return "".join(words) in _CLASS_NAMES or "".join(words[-2:]) in _CLASS_NAMES


def names_groups(key: str) -> bool:
    return not _GROUPS.isdisjoint(plain_words(key))


class Identifies(Enum):
    """What a title says of a column that repeats."""

    A_SOURCE = auto()  # patient, SubjectID
    SOMETHING = auto()  # case, order_id
    THE_ROW = auto()  # id, filename, index
    AN_ATTRIBUTE = auto()  # sex, site_id, patient_age
    UNSAID = auto()


def identifies(key: str) -> Identifies:
    # "patient2", "patientid" and "SOPInstanceUID" end in a word of their own.
    spaced = re.sub(r"(?i)(?<=[a-z]{3})(?=u?id$)|(?<=[a-z])(?=\d)", " ", key)
    words, glued = plain_words(key), plain_words(spaced)
    if glued and glued[0].removesuffix("s") in _SOURCES | _SOURCES_OR_KINDS:
        words = glued
    named = [word for word in words if word not in _NUMBERING]
    last = {named[-1], named[-1].removesuffix("s")} if named else set()
    if len(words) > 1 and words[0] in _COUNTING:
        return Identifies.AN_ATTRIBUTE
    if last & _SOURCES and (len(named) == 1 or words[-1] in _NUMBERING):
        return Identifies.A_SOURCE
    if _ATTRIBUTES.intersection(named) or kind_of(key) in (Kind.LABELS, Kind.SPLIT):
        return Identifies.AN_ATTRIBUTE
    if last & _SOURCES or (last & _SOURCES_OR_KINDS and len(named) == 1):
        return Identifies.SOMETHING
    if (
        all(word in _IDS | {"level"} or word.isdigit() for word in named)
        and kind_of(key) is Kind.IDS
    ):
        return Identifies.THE_ROW
    if key.endswith(INDEX) or "id" in words[:1] or (_IDENTIFYING | _PLACES) & set(words[-1:]):
        return Identifies.SOMETHING
    if last & _SOURCES_OR_KINDS and words[-1] in _NUMBERING:
        return Identifies.SOMETHING
    return Identifies.UNSAID


def without_split(key: str) -> tuple[str, ...]:
    """What train_patient and test_patient have in common."""
    return tuple(word for word in words_of(key) if word not in SPLIT_OF)


def titles_groups(cell: str) -> bool:
    """ "patient" and "Group ID" head a column, where "patient A" is a cell of one."""
    return names_groups(cell) and set(plain_words(cell)) <= _GROUPS | _IDS


def numbered_stem(title: str) -> str | None:
    """ "emb" for the column emb_12, "" for 12, "x" for 3x4, and None if it ends in no number."""
    match = re.fullmatch(r"(.*?)[\s_.\-\[]*\d+\]?", title.strip().casefold())
    if match is None:
        return None
    on_a_grid = re.fullmatch(r"(?:pixel|px|r)?[_ ]?\d+[_ ]?[xc]?", match[1])
    return re.sub(r"\d+", "", match[1]) or "x" if on_a_grid else match[1]


def widest_series(titles: Iterable[str]) -> int:
    """The most columns that share a numbered title."""
    stems = Counter(stem for title in titles if (stem := numbered_stem(title)) is not None)
    return max(stems.values(), default=0)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "@eaDir")
