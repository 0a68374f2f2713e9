"""Recognising the names that people give to their splits."""

import re
from collections.abc import Collection

from specviz.data.featureset import Role

_SPLITS = {
    "train": ("train", "training", "trn", "trainval"),
    "val": ("val", "valid", "validation", "dev"),
    "test": ("test", "testing", "tst", "t10k", "eval"),
    "prior": ("prior", "unlabelled", "unlabeled"),
}
SPLIT_OF = {word: split for split, words in _SPLITS.items() for word in words}


def words_of(name: str) -> list[str]:
    """The lower-case words of a key or file name: "trainFeats/x_1" gives train, feats, x, 1."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def split_in(name: str) -> str:
    """The split that `name` mentions, or ""."""
    return next((SPLIT_OF[word] for word in words_of(name) if word in SPLIT_OF), "")


def roles_of_splits(splits: Collection[str], labelled: Collection[str]) -> dict[str, Role]:
    """Give each split its role. The validation split is the test set if no labelled one exists."""
    roles = dict.fromkeys(splits, Role.FREE)
    if "prior" in roles and len(roles) > 1:
        roles["prior"] = Role.PRIOR
    held_out = [split for split in ("test", "val") if split in roles]
    if held_out and len(roles.keys() - {"prior"}) > 1:
        roles[next((split for split in held_out if split in labelled), held_out[0])] = Role.TEST
    return roles
