"""Labels as people store them, turned into class names and codes."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np

from specviz.arrays import Array, Ints
from specviz.data.featureset import UNLABELLED
from specviz.data.limits import check_classes
from specviz.errors import InputError
from specviz.text import option

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]\d{1,2})?")
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?")  # beside numbers
_FROM_ZERO = (
    "The labels do not show whether the classes are numbered from 0 or from 1. They are counted "
    "from 0, so {} is {!r}. If that is wrong, give the labels as names."
)
_MULTI_LABEL = (
    "These labels are multi-label: {detail}. The bounds need one class a row; "
    "keep one label for each row, or analyse one yes/no label at a time."
)


def natural_key(name: str) -> tuple[int, float, list[tuple[int, str]], str]:
    """Sort numbers by value, so that class 10 comes after class 9."""
    if re.fullmatch(r"-?\d{1,18}", name):
        return 0, int(name), [], name
    runs = re.findall(r"(\d{1,18})|(\D+)", name.casefold())
    return 1, 0, [(int(digits) if digits else -1, text) for digits, text in runs], name


def label_names(raw: Any, names: Sequence[str] | None = None) -> Array:
    """Return each row's class as text, "" where it has none. `names` names numbered classes."""
    if names is not None:
        return name_classes([(label_names(raw), names)], [])[0]
    values = _one_per_row(raw)
    if values.dtype == object:
        values = np.array([text_of(value) for value in values], dtype=str)
    distinct, inverse = np.unique(values, return_inverse=True)
    texts = [text_of(value) for value in distinct]
    texts = ["" if text in ("NaN", "nan") else normalize("NFC", text) for text in texts]
    given = [text for text in texts if text.casefold() not in MISSING]
    if values.dtype.kind == "f" or (
        len(given) >= min(2, len(set(texts) - {""})) and all(map(_NUMBER.fullmatch, given))
    ):
        texts = ["" if text.casefold() in MISSING else plain_number(text) for text in texts]
        fraction = next((text for text in texts if text and not text.lstrip("-").isdigit()), None)
        if fraction is not None and (values.dtype.kind == "f" or len(texts) > len(values) / 2):
            raise InputError(
                f"The labels hold {fraction}, which is not a whole number. "
                "They must name classes; regression targets cannot be analysed."
            )
    return np.array(texts, dtype=str)[inverse]


def name_classes(
    files: Sequence[tuple[Array, Sequence[str] | None]], notes: list[str]
) -> list[Array]:
    """Each file's labels, as `label_names` gives them, by its list of class names if it has one.

    Numbers count from 0 or from 1. A file that lacks the class that would show which counts as the
    others do. If none shows it, they count from 0, and a note is added to `notes`.
    """
    numbers = [_class_numbers(labels) if names else [] for labels, names in files]
    firsts = [_first(own, len(names or ())) for own, (_, names) in zip(numbers, files, strict=True)]
    shown = {first for first in firsts if first is not None}
    named = []
    for (labels, names), own, first in zip(files, numbers, firsts, strict=True):
        if not own or not names:
            named.append(labels)
            continue
        if first is None and len(shown) > 1:
            raise InputError(
                "Some of the files number their classes from 0 and some from 1, and one could do "
                "either. Number them alike."
            )
        if not shown and (note := _FROM_ZERO.format(own[0], names[own[0]])) not in notes:
            notes.append(note)
        named.append(_named(labels, names, max(shown, default=0) if first is None else first))
    return named


def encode_labels(names: Array, known: Collection[str] = ()) -> tuple[Ints, tuple[str, ...]]:
    """Number the classes. -1 marks an unlabelled row, unless it is `known`, or +1 is the other."""
    distinct, inverse = np.unique(names, return_inverse=True)
    present = {str(name) for name in distinct} - {""}
    if present != {"-1", "1"} and "-1" not in known:
        present.discard("-1")
    classes = tuple(sorted(present | set(known), key=natural_key)) if present else ()
    check_classes(len(classes))
    position = {name: code for code, name in enumerate(classes)}
    codes = np.array([position.get(str(name), UNLABELLED) for name in distinct], dtype=np.int32)
    return codes[inverse], classes


def common_spellings(names: Array, reading: str | None, source: str) -> Array:
    """Names that differ only in letter case or a final stop are typing slips, or else classes.

    Unless `reading` says "merge" or "keep", a spelling much rarer than its twin is refused.
    """
    if reading == "keep":
        return names
    distinct, inverse, counts = np.unique(names, return_inverse=True, return_counts=True)
    commonest: dict[str, int] = {}
    for at in np.argsort(-counts, kind="stable"):
        name = str(distinct[at])
        twin = commonest.setdefault(normalize("NFKC", name).casefold().rstrip(".") or name, at)
        if reading == "merge":
            distinct[at] = distinct[twin]
        elif len(name) > 1 and 2 * counts[at] <= counts[twin]:
            raise InputError(
                f"In {source}, the label {name!r} ({counts[at]:,} of the rows) may be a slip for "
                f"{str(distinct[twin])!r} ({counts[twin]:,}), or a class of its own. Correct it, "
                "or say which ("
                + option("spellings", "merge")
                + ", or "
                + option("spellings", "keep")
                + ")."
            )
    return distinct[inverse]


def decode_labels(codes: Ints, classes: Sequence[str]) -> Array:
    """The inverse of `encode_labels`."""
    return np.array([*classes, ""], dtype=str)[codes]


def plain_number(text: str) -> str:
    """Spell 3, 03, +3, 3.0 and 3e+00 alike. Other text is left as it is."""
    if not _NUMBER.fullmatch(text):
        return text
    number = Decimal(text.replace(",", "."))
    return str(int(number)) if number == int(number) else text


def _one_per_row(raw: Any) -> Array:
    try:
        values = np.asarray(raw)
    except ValueError:
        raise InputError(_MULTI_LABEL.format(detail="rows hold lists of classes")) from None
    if values.ndim == 2 and 1 in values.shape:
        return values.reshape(-1)
    if values.ndim == 2:
        return _from_one_hot(values)
    if values.ndim != 1:
        raise InputError(f"The labels have shape {values.shape}; give one label for each row.")
    return values


def _from_one_hot(values: Array) -> Array:
    if values.dtype.kind not in "biuf" or not np.isin(values, (0, 1)).all():
        detail = f"each row has {values.shape[1]} values that are not one-hot"
        raise InputError(_MULTI_LABEL.format(detail=detail))
    ones = np.count_nonzero(values, axis=1)
    if ones.max(initial=0) > 1:
        row = int(ones.argmax())
        raise InputError(_MULTI_LABEL.format(detail=f"row {row} has {ones[row]} classes"))
    return np.where(ones == 1, values.argmax(axis=1), np.nan)


def text_of(value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        if len(value) > 1:
            raise InputError(_MULTI_LABEL.format(detail=f"one row has {len(value)} classes"))
        return text_of(value[0]) if len(value) else ""
    if value is None or type(value).__name__ == "NAType":  # pandas' own missing value
        return ""
    if isinstance(value, float | np.floating) and np.isnan(value):
        return ""
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace").strip()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def _class_numbers(labels: Array) -> list[int]:
    """Ascending, and none if the labels are names already."""
    texts = set(np.unique(labels).tolist()) - {"", "-1"}
    return sorted(map(int, texts)) if all(map(str.isdecimal, texts)) else []


def _first(numbers: list[int], count: int) -> int | None:
    """The number of the first of `count` classes, if `numbers` show it."""
    if numbers and numbers[-1] > count - (0 in numbers):
        raise InputError(f"A label is {numbers[-1]}, but only {count} classes are named.")
    if 0 in numbers:
        return 0
    return 1 if count in numbers else None


def _named(labels: Array, names: Sequence[str], first: int) -> Array:
    distinct, inverse = np.unique(labels, return_inverse=True)
    codes = [-1 if text in ("", "-1") else int(text) - first for text in distinct.tolist()]
    return np.array([*(normalize("NFC", name) for name in names), ""], dtype=str)[codes][inverse]
