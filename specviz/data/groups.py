"""Groups: rows that share a patient, a video or a source image, and so are not independent."""

from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np

from specviz.arrays import Array
from specviz.data.featureset import FeatureSet, Role
from specviz.data.labels import plain_number, text_of
from specviz.errors import InputError

_ROLE_NAMES = {Role.FREE: "train", Role.PRIOR: "prior", Role.TEST: "test"}


def group_names(raw: Any) -> Array:
    """Each row's group as text, "" where it has none. 7, 07 and 7.0 are one group.

    So are names that differ in letter case: joining two groups is safe, and splitting one is not.
    """
    values = np.asarray(raw)
    if values.ndim == 2 and 1 in values.shape:
        values = values.reshape(-1)
    if values.ndim != 1:
        raise InputError(f"The groups have shape {values.shape}; give one group for each row.")
    texts = (normalize("NFKC", text_of(value)).casefold() for value in values.tolist())
    return np.array([plain_number(text) for text in texts], dtype=str)


def with_groups(feature_set: FeatureSet, names: Array) -> FeatureSet:
    """`names` covers all rows, or all but the user's own prior rows."""
    roles, name = feature_set.roles, feature_set.name
    if len(names) == np.sum(roles != Role.PRIOR):
        padded = np.full(feature_set.n, "", names.dtype)
        padded[roles != Role.PRIOR] = names
        names = padded
    if len(names) != feature_set.n:
        both = " The test rows need groups too, after the others'." * bool(Role.TEST in roles)
        raise InputError(
            f"There are {len(names):,} groups for the {feature_set.n:,} rows of {name}.{both}"
        )
    counted = (feature_set.labels >= 0) | (roles == Role.TEST)
    if len(missing := np.flatnonzero(counted & (names == ""))):
        raise InputError(
            f"In {name}, {len(missing):,} rows have no group (the first is row {missing[0]}, "
            "counting from 0). Give a row that stands alone a group of its own."
        )
    grouped = replace(feature_set, groups=names)
    first = grouped.group_codes
    if len(spanning := np.flatnonzero(roles != roles[first])):
        row, count = spanning[0], len(set(first[spanning]))
        raise InputError(
            f"The group {str(names[row])!r} has rows among both the "
            f"{_ROLE_NAMES[roles[first[row]]]} and the {_ROLE_NAMES[roles[row]]} rows ({count:,} "
            "of the groups are split so). Put each group on one side, or give all rows together."
        )
    return grouped
