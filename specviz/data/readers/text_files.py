"""CSV, TSV and their kin, also as spreadsheets save them."""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from specviz.arrays import Array
from specviz.data.limits import check_shape, check_unpacked
from specviz.data.readers.dialect import Dialect, clean, detect_dialect
from specviz.data.readers.entry import Entries, reading
from specviz.data.readers.keys import Kind, kind_of
from specviz.data.readers.table import UNNAMED, table_entries
from specviz.errors import InputError

_TEXT_KINDS = (Kind.LABELS, Kind.IDS, Kind.SPLIT)
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|average|mean", re.IGNORECASE)


def read_text(path: Path) -> Entries:
    columns, faults, lines = read_columns(path)
    return table_entries(columns, path.name, faults=faults, lines=lines)


def read_columns(path: Path) -> tuple[dict[str, Array], dict[str, str], Array]:
    """The columns; for numeric ones with a stray cell, a message; and each row's line number."""
    check_unpacked(path.name, [path.stat().st_size])
    with reading(path.name, "text"):
        dialect = detect_dialect(path)
    with path.open("rb") as file:
        line_count = sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 24), b""))
    check_shape(line_count - dialect.lines_above, dialect.width - 16)  # a few are not features
    titles = _titles(dialect, path.name)
    is_numeric = [
        numeric and (kind_of(title) not in _TEXT_KINDS or title[-1].isdigit())
        for title, numeric in zip(titles, dialect.numeric, strict=True)
    ]
    frame = _without_stray_rows(_parse(path, dialect, is_numeric), dialect, path.name)
    lines = frame.index.to_numpy() + dialect.lines_above + 1
    columns, faults = {}, {}
    for position, title in enumerate(titles):
        column = frame[position]
        if column.isna().all() and not (dialect.header and title in dialect.header):
            continue
        if is_numeric[position] and column.dtype.kind in "fiu":
            columns[title] = column.to_numpy()
            continue
        texts = column.fillna("").astype(str).map(clean)
        columns[title] = texts.to_numpy(dtype=object)
        if not is_numeric[position]:
            continue
        swapped = (
            texts.str.translate(str.maketrans(",.", ".,")) if dialect.decimal == "," else texts
        )
        numbers = pd.to_numeric(swapped, errors="coerce")
        stray = np.flatnonzero(numbers.isna() & ~texts.str.lower().isin(["", "nan"]))
        if len(stray):
            faults[title] = (
                f"In {path.name}, line {lines[stray[0]]} has {texts.iloc[stray[0]]!r} in "
                f"{title!r}, which is not a number written with {dialect.decimal!r} for decimals."
            )
        else:
            columns[title] = numbers.to_numpy(dtype=float)
    return columns, faults, lines


def _titles(dialect: Dialect, name: str) -> list[str]:
    given = [*(dialect.header or []), *[""] * dialect.width][: dialect.width]
    untitled = "unnamed {}" if dialect.header else UNNAMED
    titles = [title or untitled.format(position + 1) for position, title in enumerate(given)]
    if len(set(titles)) < len(titles):
        twice = next(title for title in titles if titles.count(title) > 1)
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
            frame: pd.DataFrame = pd.read_csv(file, header=None, index_col=False, **options)
    except (ValueError, UnicodeError) as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_long(path.name, int(line[1]) + dialect.lines_above, dialect) from None
        raise InputError(f"{path.name} is cut short or is not a table ({error}).") from None
    if len(extra := np.flatnonzero(frame[dialect.width].notna())):
        raise _too_long(path.name, int(extra[0]) + dialect.lines_above + 1, dialect)
    return frame.drop(columns=[dialect.width])


def _too_long(name: str, line: int, dialect: Dialect) -> InputError:
    return InputError(f"In {name}, line {line} has more cells than the table's {dialect.width}.")


def _without_stray_rows(frame: pd.DataFrame, dialect: Dialect, name: str) -> pd.DataFrame:
    """Drop empty rows and repeats of the header, and refuse a spreadsheet's row of totals."""
    frame = frame.dropna(how="all")
    texts = frame.select_dtypes(exclude="number").fillna("").astype(str)
    if texts.shape[1] == frame.shape[1]:
        frame = frame[texts.map(clean).ne("").any(axis=1)]
        if dialect.header is not None and len(dialect.header) == dialect.width:
            frame = frame[texts.loc[frame.index].map(clean).ne(dialect.header).any(axis=1)]
    if frame.empty:
        raise InputError(f"{name} has a header but no rows.")
    for _, column in texts.loc[frame.index].items():
        last = column.iloc[-1]
        if _SUMMARY.fullmatch(clean(last)) and (column == last).sum() == 1:
            line = frame.index[-1] + dialect.lines_above + 1
            raise InputError(f"In {name}, line {line} is a row of {last!r} values; delete it.")
    return frame
