"""The columns of a table as named arrays: wide numeric columns become one matrix."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from specviz.arrays import Array
from specviz.data.labels import natural_key
from specviz.data.limits import check_shape
from specviz.data.readers.entry import Entries, Entry
from specviz.data.readers.keys import Kind, kind_of, numbered_stem
from specviz.errors import InputError

UNNAMED = "column {}"


class WideColumns:
    """Stacks the columns when read, leaving out those chosen as labels or groups."""

    def __init__(
        self,
        columns: Mapping[str, Array],
        faults: Mapping[str, str],
        name: str,
        lines: Array | None,
    ) -> None:
        self.titles = list(columns)
        self._columns, self._faults, self._name, self._lines = columns, faults, name, lines

    def titles_without(self, keys: Collection[str | None]) -> list[str]:
        """A key may be led by the name of its file."""
        return [t for t in self.titles if not any(f"/{key}".endswith(f"/{t}") for key in keys)]

    def __call__(self, without: Collection[str | None] = ()) -> Array:
        titles = self.titles_without(without)
        check_shape(len(self._columns[titles[0]]), len(titles))
        for title in titles:
            if title in self._faults:
                raise InputError(self._faults[title])
        matrix = np.column_stack([self._columns[title] for title in titles])
        if matrix.dtype.kind == "f" and len(missing := np.argwhere(np.isnan(matrix))):
            row, column = missing[0]
            place = f"row {row}" if self._lines is None else f"line {self._lines[row]}"
            cut = " The file may be cut short." if row == len(matrix) - 1 else ""
            raise InputError(
                f"In {self._name}, {place} is empty or NaN in {titles[column]!r}, a feature.{cut}"
            )
        return matrix


def table_entries(
    columns: Mapping[str, Array],
    name: str,
    index: Collection[str] = (),
    faults: Mapping[str, str] | None = None,
    lines: Array | None = None,
) -> Entries:
    """`faults` tells, for a column that is mostly numbers, which cell is not one."""
    faults = faults or {}
    entries = {title: _column_entry(title, values, name) for title, values in columns.items()}
    numeric = [
        title
        for title, values in columns.items()
        if values.ndim == 1 and (values.dtype.kind in "fiu" or title in faults)
    ]
    series = _numbered_series([title for title in numeric if title not in index])
    in_series = {title for titles in series for title in titles}
    unclaimed = (Kind.FEATURES, Kind.UNKNOWN)
    loose = [t for t in numeric if t not in {*in_series, *index} and kind_of(t) in unclaimed]
    if len(in_series) < len(loose) or not series:
        series = [[title for title in numeric if title in in_series or title in loose]]
    has_lists = any(len(entry.shape) > 1 and entry.is_numeric for entry in entries.values())
    for titles in series:
        taken = _features_among({title: columns[title] for title in titles}, entries)
        if len(taken) < 2 or (has_lists and not in_series):
            continue
        left = [t for t in numeric if t not in taken and kind_of(t) is not Kind.LABELS]
        note = f"Not taken as features: {', '.join(map(repr, left[:8]))}." if left else ""
        wide = WideColumns({title: columns[title] for title in taken}, faults, name, lines)
        shape = len(columns[taken[0]]), len(taken)
        key = f"features {taken[0]} to {taken[-1]}".replace("/", " ")
        entries = {key: Entry(shape, np.dtype(float), wide, note)} | {
            title: entry
            for title, entry in entries.items()
            if title not in taken or _is_whole(columns[title])  # these could still be the labels
        }
    return entries


def _numbered_series(titles: list[str]) -> list[list[str]]:
    by_stem = defaultdict(list)
    for title in titles:
        by_stem[numbered_stem(title)].append(title)
    return [
        sorted(group, key=natural_key)
        for stem, group in by_stem.items()
        if stem is not None and len(group) > 1 and kind_of(stem) not in (Kind.LABELS, Kind.OTHER)
    ]


def _features_among(columns: dict[str, Array], entries: Entries) -> list[str]:
    """Drop what is a row number by its content, and the labels of a table without a header."""
    whole = {title for title, values in columns.items() if _is_whole(values)}
    mostly_fractions = 2 * len(whole) < len(columns)
    has_labels = any(kind_of(title) is Kind.LABELS for title in entries)
    titles = list(columns)
    taken = []
    for title, values in columns.items():
        if title in whole and len(values) > 2:
            distinct = len(np.unique(values))
            counts_up = np.all(np.diff(values) == 1)
            if counts_up or (mostly_fractions and distinct == len(values)):
                continue
            at_edge = title in (*titles[:2], titles[-1])
            untitled = title.startswith(UNNAMED.format("")) or numbered_stem(title) in (None, "")
            if mostly_fractions and at_edge and untitled and distinct > 1 and not has_labels:
                continue
        taken.append(title)
    return taken


def _is_whole(values: Array) -> bool:
    if values.dtype.kind != "f":
        return values.dtype.kind in "iu"
    known = values[~np.isnan(values)]
    return bool(np.all(known == np.rint(known)))


def _column_entry(title: str, values: Array, name: str) -> Entry:
    """A column, with lists in its cells, even lists written out as text, made into a matrix."""
    if values.dtype != object or not len(values):
        return Entry.of(values)
    first = values[0]
    is_text_list = isinstance(first, str) and first.startswith(("[", "(", "tensor(", "array("))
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


def _parse_list(cell: object) -> list[object]:
    text = str(cell).strip()
    if "..." in text:
        raise ValueError("was saved with '...' in place of its numbers; save it as Parquet")
    if "[" in text and "]" not in text:
        raise ValueError("has a list that is cut short")
    inner = text[text.find("[") + 1 : text.rfind("]")] if "[" in text else text.strip("()")
    try:
        return [float(item) for item in inner.replace(",", " ").split()]
    except ValueError:
        try:
            return list(json.loads(text.replace("'", '"')))
        except (ValueError, TypeError):
            raise ValueError(f"holds {text[:30]!r}, which is not a list of numbers") from None
