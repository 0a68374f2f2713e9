"""CSV, TSV and their kin, also as spreadsheets save them."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from specviz.arrays import Array
from specviz.data.limits import MAX_WIDTH, check_shape, check_unpacked
from specviz.data.names import UNTITLED, Kind, is_untitled, kind_of, widest_series
from specviz.data.readers.columns import as_key, column_entry
from specviz.data.readers.conversions import spaces_advice
from specviz.data.readers.dialect import Dialect, clean, detect_dialect
from specviz.data.readers.entry import Entries, Entry, reading
from specviz.errors import InputError

_TEXT_KINDS = (Kind.LABELS, Kind.IDS, Kind.SPLIT)
_MOST_WORDS = 6
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|average|mean", re.IGNORECASE)


def read_text(path: Path) -> Entries:
    check_unpacked(path.name, [path.stat().st_size])
    with reading(path.name, "text"):
        dialect = detect_dialect(path)
    titles = _titles(dialect, path.name)
    is_numeric = [
        numeric and (kind_of(title) not in _TEXT_KINDS or title[-1].isdigit())
        for title, numeric in zip(titles, dialect.numeric, strict=True)
    ]
    _check_size(
        path, dialect, [title for title, holds in zip(titles, is_numeric, strict=True) if holds]
    )
    frame = _without_stray_rows(_parse(path, dialect, is_numeric), dialect, path.name)
    lines = frame.index.to_numpy() + dialect.lines_above + 1
    entries = {}
    for (position, column), title in zip(frame.items(), titles, strict=True):
        assert isinstance(position, int)
        is_titled = dialect.header is not None and any(dialect.header[position : position + 1])
        if is_titled or column.notna().any():
            entries[as_key(title)] = _entry(
                title, column, is_numeric[position], lines, dialect, path.name
            )
    above = "; ".join(repr(line[:60]) for line in dialect.titles_above[:3])
    if len(dialect.titles_above) > 3:
        above += f" and {len(dialect.titles_above) - 3:,} more"
    note = f"In {path.name}, the lines above the table are not used: {above}."
    return {key: replace(entry, note=note) for key, entry in entries.items()} if above else entries


def _check_size(path: Path, dialect: Dialect, numeric: list[str]) -> None:
    with path.open("rb") as file:
        line_count = sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 24), b""))
    width = widest_series(numeric) or len(numeric)
    # An id and a label may hide among columns that have no numbered title of their own.
    is_sure = width > MAX_WIDTH + 2 or (
        bool(widest_series(numeric)) and not is_untitled(numeric[-1])
    )
    check_shape(line_count - dialect.lines_above, width if is_sure else 0)


def _entry(
    title: str,
    column: "pd.Series[Any]",
    is_numeric: bool,
    lines: Array,
    dialect: Dialect,
    name: str,
) -> Entry:
    def entry(values: Array) -> Entry:
        return column_entry(title, values, name, lambda row: f"line {lines[row]}")

    if is_numeric and column.dtype.kind in "fiu":
        return entry(column.to_numpy())
    texts = column.fillna("").astype(str).map(clean)
    as_text = entry(texts.to_numpy(dtype=object))
    if not as_text.is_column:
        return as_text
    swapped = texts.str.translate(str.maketrans(",.", ".,")) if dialect.decimal == "," else texts
    numbers = pd.to_numeric(swapped if is_numeric else swapped[:200], errors="coerce")
    stray = np.flatnonzero(numbers.isna() & ~texts[: len(numbers)].str.lower().isin(["", "nan"]))
    if not len(stray):
        return entry(numbers.to_numpy(dtype=float)) if is_numeric else as_text
    fault = (
        f"In {name}, line {lines[stray[0]]} has {texts.iloc[stray[0]]!r} in {title!r}, which is "
        f"not a number written with {dialect.decimal!r} for decimals."
    )
    # A column of mostly numbers is listed as numbers, so that its fault is not passed over.
    return replace(as_text, fault=fault, dtype=np.dtype(float) if is_numeric else as_text.dtype)


def _titles(dialect: Dialect, name: str) -> list[str]:
    given = list(dialect.header or [])[: dialect.width]
    given += [""] * (dialect.width - len(given))
    untitled = "unnamed {}" if dialect.header else UNTITLED
    titles = [title or untitled.format(position + 1) for position, title in enumerate(given)]
    twice, count = Counter(titles).most_common(1)[0]
    if count > 1:
        raise InputError(f"{name} has two columns titled {twice!r}; rename one.")
    return titles


def _parse(path: Path, dialect: Dialect, is_numeric: list[bool]) -> pd.DataFrame:
    options: dict[str, Any] = {
        "sep": r"\s+" if dialect.separator == " " else dialect.separator,
        "names": range(dialect.width + 1),  # one more, to catch rows that are too long
        "dtype": {position: str for position, numeric in enumerate(is_numeric) if not numeric},
        "decimal": "." if dialect.decimal == dialect.separator else dialect.decimal,
        "keep_default_na": False,  # "NA" and "None" may be classes
        "na_values": [""],
        "skip_blank_lines": False,  # so that a row's index tells its line
        "skipinitialspace": dialect.separator != "\t",
        "float_precision": "round_trip",
    }
    try:
        with path.open(encoding=dialect.encoding) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for _ in range(dialect.lines_above):
                file.readline()
            if dialect.width == 1:
                return _one_a_line(file)
            frame: pd.DataFrame = pd.read_csv(file, header=None, index_col=False, **options)
    except (ValueError, UnicodeError) as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_long(path.name, int(line[1]) + dialect.lines_above, dialect) from None
        raise InputError(f"{path.name} is cut short or is not a table ({error}).") from None
    if len(extra := np.flatnonzero(frame[dialect.width].notna())):
        raise _too_long(path.name, int(extra[0]) + dialect.lines_above + 1, dialect)
    is_short = frame[0].notna() & frame[dialect.width - 1].isna()
    if _is_few_words(dialect) and not all(dialect.numeric[1:-1]) and is_short.any():
        short = int(is_short.argmax()) + dialect.lines_above + 1
        raise InputError(
            f"In {path.name}, line {short} has fewer cells than the table's {dialect.width}. "
            + spaces_advice(path.name, False)
        )
    return frame.drop(columns=[dialect.width])


def _is_few_words(dialect: Dialect) -> bool:
    """Whether each line may be just an id and a class, one of which holds spaces."""
    return dialect.separator == " " and dialect.width <= _MOST_WORDS


def _one_a_line(lines: Iterable[str]) -> pd.DataFrame:
    """A blank line is no row, but pandas writes a missing value as "", which is one."""
    rows = csv.reader(lines, delimiter="\t")
    cells = {at: " ".join(row) for at, row in enumerate(rows) if row == [""] or clean("".join(row))}
    return pd.Series(cells, dtype=str).to_frame(0)


def _too_long(name: str, line: int, dialect: Dialect) -> InputError:
    message = f"In {name}, line {line} has more cells than the table's {dialect.width}."
    if _is_few_words(dialect):
        message += " " + spaces_advice(name, dialect.width == 2 and dialect.numeric[-1])
    return InputError(message)


def _without_stray_rows(frame: pd.DataFrame, dialect: Dialect, name: str) -> pd.DataFrame:
    """Drop empty rows and repeats of the header, and refuse a spreadsheet's row of totals."""
    texts = frame.select_dtypes(exclude="number").fillna("").astype(str).map(clean)
    if dialect.width > 1:
        frame = frame[frame.select_dtypes("number").notna().any(axis=1) | texts.ne("").any(axis=1)]
    if dialect.header is not None and len(dialect.header) == dialect.width:
        titles = [dialect.header[position] for position in texts.columns.astype(int)]
        if sum(map(bool, titles)) == sum(map(bool, dialect.header)):
            frame = frame[texts.loc[frame.index].ne(titles).any(axis=1)]
    if frame.empty:
        raise InputError(f"{name} has a header but no rows.")
    for _, column in texts.loc[frame.index].items():
        last = column.iloc[-1]
        if _SUMMARY.fullmatch(last) and (column == last).sum() == 1:
            line = frame.index[-1] + dialect.lines_above + 1
            raise InputError(f"In {name}, line {line} is a row of {last!r} values; delete it.")
    return frame
