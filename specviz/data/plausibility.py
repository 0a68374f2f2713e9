"""Readings that can hardly be what was meant. Images and features are stopped by the same code."""

from collections.abc import Iterable

import numpy as np

from specviz.data.decision import NONE
from specviz.data.featureset import FeatureSet, Role
from specviz.data.names import split_in
from specviz.errors import InputError
from specviz.text import option

_NEARLY_ALL = 0.9
_FEWEST_TO_JUDGE = 10  # rows; a handful, as in a trial run, may well all differ
_PARTS_OF_A_DOWNLOAD = {"images", "imgs", "img", "jpegimages", "annotations", "segmentations"}


def check_plausible(rows: FeatureSet) -> None:
    is_labelled = rows.labels >= 0
    train = rows.labels[is_labelled & (rows.roles == Role.FREE)]
    test = rows.labels[is_labelled & (rows.roles == Role.TEST)]
    sizes = np.bincount(rows.labels[is_labelled], minlength=len(rows.classes))
    # A split may have one row a class, as in one-shot learning, if the other split has more.
    for which, labels in (("labelled", rows.labels[is_labelled]), ("train", train), ("test", test)):
        alone = labels[sizes[labels] == 1]
        if len(labels) >= _FEWEST_TO_JUDGE and len(alone) >= _NEARLY_ALL * len(labels):
            raise InputError(
                f"In {rows.name}, {len(alone):,} of the {len(labels):,} {which} rows each have a "
                f"class of their own, such as {rows.classes[alone[0]]!r}, so no probe could be "
                "tested on them. The labels are probably ids, or hold more than the class, "
                "such as a box. If they come from a table, choose another column ("
                + option("labels_key")
                + "). If they come from folders, give the true ones in a table ("
                + option("labels")
                + ")."
            )
    if len(train) and len(test) and not np.isin(test, train).any():
        raise _no_shared_class(rows.classes[train[0]], rows.classes[test[0]])


def _no_shared_class(of_train: str, of_test: str) -> InputError:
    cause = (
        "Classes are matched by name, so name them alike. If the splits hold different classes on "
        "purpose, as in few-shot learning, give one split alone."
    )
    if of_train.isdecimal() != of_test.isdecimal():
        cause = "One split numbers its classes and the other names them, so give both the names."
    elif sum(map(str.isdecimal, of_test.split())) > 1:
        cause = "The test labels seem to hold more than the class, such as a box, so cut that off."
    return InputError(
        f"The test rows share no class with the train rows: they have {of_test!r} where the train "
        f"rows have {of_train!r}. {cause}"
    )


def check_split_values(values: Iterable[str], key: str, source: str) -> None:
    """A row of an unknown split would be trained on, though it may be meant for testing."""
    unknown = sorted(value for value in set(values) if value and not split_in(value))
    if unknown:
        raise InputError(
            f"In {source}, {key!r} has {unknown[0]!r}, which names no split that is known (train, "
            "val, test or prior). Use those words, or leave the column out ("
            + option("split_key", NONE)
            + ")."
        )


def check_class_folders(names: Iterable[str]) -> None:
    """The top folder of a download holds its pictures beside their masks, and no classes."""
    classes = sorted(set(names) - {""})
    part = next((name for name in classes if name.casefold() in _PARTS_OF_A_DOWNLOAD), None)
    if part is not None and len(classes) > 1:
        other = next(name for name in classes if name != part)
        raise InputError(
            f"The classes would be the folders {part!r} and {other!r}, which look like the parts "
            "of a download, such as pictures and their masks. Give the folder of the pictures "
            "alone, with a table if it has no class folders ("
            + option("labels")
            + "), or give a well-known benchmark as torchvision:NAME. If they really are classes, "
            "say so (" + option("class_level", 1) + ")."
        )
