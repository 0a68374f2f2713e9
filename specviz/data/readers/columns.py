"""The columns of a table as named arrays. Lists in a column's cells make a matrix."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from specviz.arrays import Array
from specviz.data.labels import text_of
from specviz.data.names import Kind, kind_of
from specviz.data.readers.entry import Entries, Entry
from specviz.errors import InputError

_BETWEEN_NUMBERS = re.compile(r"[\s,;|]+")
_LONGER_THAN_A_BOX = 16  # so that coordinates under some other title stay text


def table_entries(columns: Mapping[str, Array], name: str) -> Entries:
    return {as_key(title): column_entry(title, values, name) for title, values in columns.items()}


def as_key(title: str) -> str:
    """In a key, a slash parts a file or a group from what it holds."""
    return title.replace("/", "\u2215")


def named_codes(codes: Array, names: Sequence[Any]) -> Array:
    """Codes from 0 by their names. A negative or missing code has none."""
    known = np.where(codes >= 0, codes, -1).astype(int)
    return np.array([*map(text_of, names), ""])[known] if len(names) else codes


def column_entry(
    title: str, values: Array, name: str, place: Callable[[int], str] = "row {}".format
) -> Entry:
    entry = _with_lists_joined(title, values, name)
    if len(entry.shape) > 1:
        return entry
    fault = ""
    if not entry.is_numeric:
        fault = f"In {name}, {title!r} holds text, which cannot be a feature."
    elif values.dtype.kind == "f" and len(missing := np.flatnonzero(np.isnan(values))):
        fault = f"In {name}, {place(missing[0])} is empty or NaN in {title!r}, a feature."
        if missing[0] == len(values) - 1:
            fault += " The file may be cut short."
    return replace(entry, is_column=True, fault=fault)


def _with_lists_joined(title: str, values: Array, name: str) -> Entry:
    """Even lists that were written out as text."""
    if values.dtype != object or not len(values):
        return Entry.of(values)
    first = values[0]
    is_text_list = isinstance(first, str) and _is_text_list(first, title)
    if not is_text_list and not isinstance(first, np.ndarray | list):
        return Entry.of(values)
    try:
        cells = [_parse_list(cell) for cell in values] if is_text_list else list(values)
    except ValueError as error:
        if kind_of(title) is Kind.FEATURES:
            fault = InputError(f"The column {title!r} of {name} {error}.")
            return Entry.refused((len(values), 2), float, fault)
        return Entry.of(values)
    lengths = [0 if cell is None else len(cell) for cell in cells]
    if len(set(lengths)) == 1:
        return Entry.of(np.array(cells))
    if kind_of(title) is Kind.LABELS:
        return Entry.of(np.array(cells, dtype=object))
    row = next(row for row, length in enumerate(lengths) if length != lengths[0])
    fault = InputError(
        f"In the column {title!r} of {name}, row {row} has {lengths[row]} values "
        f"and row 0 has {lengths[0]}."
    )
    return Entry.refused((len(values), max(lengths)), float, fault)


def _is_text_list(cell: str, title: str) -> bool:
    """Without brackets, two numbers may be one with a decimal comma."""
    if cell.startswith(("[", "(", "tensor(", "array(")):
        return True
    is_numbers = re.fullmatch(r"\{?[-+.\deE\s,;|]+\}?", cell) is not None
    is_one_number = re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3}){1,3}(\.\d+)?", cell) is not None
    fewest = 3 if kind_of(title) is Kind.FEATURES else _LONGER_THAN_A_BOX
    return is_numbers and not is_one_number and len(_BETWEEN_NUMBERS.split(cell)) >= fewest


def _parse_list(cell: object) -> list[object]:
    text = str(cell).strip()
    if "..." in text:
        raise ValueError("was saved with '...' in place of its numbers; save it as Parquet")
    if "[" in text and "]" not in text:
        raise ValueError("has a list that is cut short")
    inner = text[text.find("[") + 1 : text.rfind("]")] if "[" in text else text.strip("(){}")
    if re.search(r"\d,\d+[\s;|]+-?\d", inner):
        raise ValueError("has lists as text with decimal commas; write them with points")
    try:
        return [float(item) for item in _BETWEEN_NUMBERS.split(inner) if item]
    except ValueError:
        try:
            return list(json.loads(text.replace("'", '"')))
        except (ValueError, TypeError):
            raise ValueError(f"holds {text[:30]!r}, which is not a list of numbers") from None
