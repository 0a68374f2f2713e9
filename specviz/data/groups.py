"""Groups: rows that share a patient, a video or a source image, and so are not independent."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any
from unicodedata import normalize

import numpy as np

from specviz.arrays import Array
from specviz.data.decision import NONE
from specviz.data.featureset import Caveat, FeatureSet, Role
from specviz.data.id_matching import as_ids
from specviz.data.labels import MISSING, plain_number, text_of
from specviz.data.names import Identifies, identifies
from specviz.errors import InputError
from specviz.text import option

_ROLE_NAMES = {Role.FREE: "train", Role.PRIOR: "prior", Role.TEST: "test"}
# The less a title says, the more values a column needs to be told from a list of kinds.
_FEWEST_VALUES = {
    Identifies.A_SOURCE: 2,
    Identifies.SOMETHING: 8,
    Identifies.THE_ROW: 8,
    Identifies.UNSAID: 20,
}
_CODE = re.compile(r"[^\W\d_]+[ _#-]?\d[\w-]*|(?=.*[a-f])[\da-f-]{8,}|[A-Za-z]+(-\w+){2,}")
_NUMBERED_SOURCE = re.compile(
    r"(?<![a-z])(patient|subject|subj|sub|participant|person|speaker|video|slide)[ _-]?(\d[a-z\d]*)"
)
IN_PATH = "path/"  # before the title of groups that no column holds
WIDER_GROUPS = "wider_groups"


def group_names(raw: Any) -> Array:
    """Each row's group as text, "" where it has none. 7, 07 and 7.0 are one group.

    So are names that differ in letter case: joining two groups is safe, and splitting one is not.
    """
    values = np.asarray(raw)
    if values.ndim == 2 and 1 in values.shape:
        values = values.reshape(-1)
    if values.ndim != 1:
        raise InputError(f"The groups have shape {values.shape}; give one group for each row.")
    texts = list(map(str if values.dtype.kind in "iu" else text_of, values.tolist()))
    names = {text: plain_number(normalize("NFKC", text).casefold()) for text in set(texts)}
    return np.array([names[text] for text in texts], dtype=str)


def looks_like_groups(title: str, values: Array) -> bool:
    """Whether the column looks like an identifier and repeats, as `patient` does and `site` not."""
    meaning = identifies(title)
    if meaning is Identifies.AN_ATTRIBUTE or values.ndim != 1:
        return False
    if values.dtype.kind in "fiub" and meaning is Identifies.UNSAID:
        return False
    if values.dtype.kind == "f" and np.any(np.modf(values)[0] > 0):
        return False
    if values.dtype == object and any(isinstance(cell, list | np.ndarray) for cell in values):
        return False
    names = [name for name in as_ids(values) if name.casefold() not in MISSING]
    distinct = set(names)
    if not _FEWEST_VALUES[meaning] <= len(distinct) < len(names):
        return False
    if meaning is Identifies.UNSAID:
        return all(map(_CODE.fullmatch, distinct))
    return meaning is not Identifies.THE_ROW or not _counts_afresh(names)


def _counts_afresh(names: list[str]) -> bool:
    """Whether they are the row numbers of tables that were put below each other.

    If all the tables are equally long, they may as well be views of the same images.
    """
    if len(set(Counter(names).values())) == 1:
        return False
    if names[0] not in ("0", "1") or not all(map(str.isdecimal, names)):
        return False
    steps = pairwise(map(int, names))
    return all(after == before + 1 or before > after == int(names[0]) for before, after in steps)


def groups_in_paths(paths: Array) -> dict[str, Array]:
    """The possible groups that names such as ill/patient_07/3.png give. Other rows stand alone."""
    found: dict[str, dict[int, str]] = {}
    for row in np.flatnonzero(paths != "").tolist():
        for word, number in _NUMBERED_SOURCE.findall(paths[row].casefold()):
            title = "subject" if word in ("sub", "subj") else word
            found.setdefault(title, {}).setdefault(row, f"{title} {plain_number(number)}")
    return {
        IN_PATH + word: np.array([own.get(row, f"row {row}") for row in range(len(paths))])
        for word, own in found.items()
        if 2 <= len(set(own.values())) < len(own)
    }


def with_possible_groups(feature_set: FeatureSet, possible: dict[str, Array]) -> FeatureSet:
    """The set with just these `possible_groups`, and with the note that points them out."""
    notes = with_hint(feature_set.notes, feature_set.possible_groups, possible)
    return replace(feature_set, possible_groups=possible, notes=notes)


def with_hint(
    notes: tuple[str, ...], before: Collection[str], now: Collection[str]
) -> tuple[str, ...]:
    """The notes, pointing out the possible groups that there are `now`."""
    kept = tuple(note for note in notes if note != _hint(before))
    return (*kept, _hint(now)) if now else kept


def _hint(titles: Collection[str]) -> str:
    shared = f"Some rows share their {' or '.join(map(repr, titles))}. "
    together = "If such rows belong together, no certificate holds until you name it as the groups"
    independent = "If they are independent, say so (" + option("groups", NONE) + ")."
    return f"{shared}{together} (" + option("groups") + "). " + independent


def possible_group(feature_set: FeatureSet, name: str) -> str | None:
    """The key of `possible_groups` that the user means, in whatever letter case."""
    titles = feature_set.possible_groups
    if name in titles:
        return name
    return next((title for title in titles if title.casefold() == name.casefold()), None)


def named_groups(feature_set: FeatureSet, name: str) -> FeatureSet:
    """The set with one of its `possible_groups` as its groups; "none" says that it has none."""
    if name == NONE:
        return _without_groups(feature_set)
    title = possible_group(feature_set, name)
    if title is None:
        offered = ", ".join(map(repr, feature_set.possible_groups))
        advice = f" Its groups could be {offered}." if offered else ""
        raise InputError(f"{name} is neither a file nor a column of {feature_set.name}.{advice}")
    grouped = with_groups(feature_set, feature_set.possible_groups[title])
    return replace(grouped, notes=(*grouped.notes, f"Groups: {title!r}, as named afterwards."))


def _without_groups(feature_set: FeatureSet) -> FeatureSet:
    if feature_set.groups is not None:
        raise InputError(
            f"{feature_set.name} has groups, so its rows cannot be taken as independent. Leave "
            f"out the choice of {NONE} for the groups, or read its files again without them."
        )
    if not feature_set.possible_groups:
        return feature_set
    titles = " or ".join(map(repr, feature_set.possible_groups))
    note = f"As asked, rows count as independent even if they share their {titles}."
    cleared = with_possible_groups(feature_set, {})
    return replace(cleared, notes=(*cleared.notes, note))


def with_groups(feature_set: FeatureSet, names: Array) -> FeatureSet:
    """`names` covers all rows, or all but the user's own prior rows."""
    roles, name = feature_set.roles, feature_set.name
    if len(names) == np.sum(roles != Role.PRIOR):
        padded = np.full(feature_set.n, "", names.dtype)
        padded[roles != Role.PRIOR] = names
        names = padded
    if len(names) != feature_set.n:
        message = f"There are {len(names):,} groups for the {feature_set.n:,} rows of {name}."
        if Role.TEST in roles:
            message += " The test rows need groups too, after the others'."
        raise InputError(message)
    counted = (feature_set.labels >= 0) | (roles == Role.TEST)
    if len(missing := np.flatnonzero(counted & (names == ""))):
        raise InputError(
            f"In {name}, {len(missing):,} rows have no group (the first is row {missing[0]}, "
            "counting from 0). Give a row that stands alone a group of its own."
        )
    grouped = replace(with_possible_groups(feature_set, {}), groups=names)
    first = grouped.group_codes
    if len(spanning := np.flatnonzero(roles != roles[first])):
        row = spanning[0]
        count = len(set(first[spanning]))
        raise InputError(
            f"The group {str(names[row])!r} has rows among both the "
            f"{_ROLE_NAMES[roles[first[row]]]} and the {_ROLE_NAMES[roles[row]]} rows ({count:,} "
            "of the groups are split so). Put each group on one side, or give all rows together."
        )
    caveats = feature_set.caveats
    if feature_set.groups is not None:  # the new groups replace those that were too narrow
        caveats = tuple(each for each in caveats if each.cause != WIDER_GROUPS)
    wider = list(_wider_groups(grouped, feature_set.possible_groups, counted))
    notes = (*grouped.notes, *(each.message for each in wider))
    return replace(grouped, notes=notes, caveats=(*caveats, *wider))


def _wider_groups(
    grouped: FeatureSet, possible: dict[str, Array], counted: Array
) -> Iterator[Caveat]:
    """The sources that hold several whole groups, as a patient holds several slides."""
    groups = grouped.groups
    assert groups is not None
    for title, names in possible.items():
        if identifies(title) is not Identifies.A_SOURCE:
            continue
        # A column that only the prior rows have is compared with the groups themselves.
        own = names if np.any(names[counted] != "") else np.where(counted, groups, names)
        pairs = set(zip(own[own != ""], grouped.group_codes[own != ""], strict=True))
        is_nested = len({group for _, group in pairs}) == len(pairs)
        groups_in = Counter(source for source, _ in pairs)
        if is_nested and any(groups_in[source] > 1 for source in set(own[counted])):
            yield Caveat(
                WIDER_GROUPS,
                f"Rows of different groups share their {title!r}, so the groups may not be "
                "independent.",
            )
