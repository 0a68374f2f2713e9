"""Working out how a text table was saved: encoding, separator, decimal mark, header."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from specviz.data.readers.keys import Kind, kind_of, titles_groups
from specviz.errors import InputError

_HEAD_BYTES = 4 << 20
_HEAD_ROWS = 200
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?|nan|inf)", re.IGNORECASE)
_COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_POINT_NUMBER = re.compile(r"[+-]?\d*\.\d+([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    decimal: str
    header: list[str] | None
    width: int
    lines_above: int  # lines before the first row of data
    numeric: list[bool]  # for each column, whether it mostly holds numbers


def clean(cell: str) -> str:
    """Undo what spreadsheets and word processors do to a cell."""
    return cell.replace("\u2212", "-").replace("\ufeff", "").replace("\u200b", "").strip()


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def detect_dialect(path: Path) -> Dialect:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    encoding = _encoding(head)
    text = head.decode(encoding, "ignore")
    csv.field_size_limit(1 << 24)
    # A tab or a semicolon that splits rows evenly wins over commas, which may be decimal marks.
    tried = {mark: _rows(text, mark, len(head) == _HEAD_BYTES) for mark in "\t;,| "}
    separator = next((mark for mark, rows in tried.items() if _splits(rows, mark)), "\t")
    rows = tried[separator]
    if not rows:
        raise InputError(f"{path.name} holds no rows.")
    width = _usual_width(rows)
    start = _first_table_row(rows, width)
    first, body = rows[start][2], [cells for _, _, cells in rows[start + 1 :]]
    width = max(width, len(first))
    numeric = [_mostly_numbers([r[c] for r in body or [first] if c < len(r)]) for c in range(width)]
    has_header = _is_header(first, numeric)
    if has_header and len(first) == width - 1 and body[0][-1]:
        first = ["", *first]  # R writes no title above its row names
    cells = [cell for row in body for cell in row]
    return Dialect(
        encoding,
        separator,
        _decimal_mark(cells, separator, path.name),
        first if has_header else None,
        width,
        rows[start][1] if has_header else rows[start][0],
        numeric,
    )


_Row = tuple[int, int, list[str]]  # lines before it, lines up to its end, cells


def _encoding(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8-sig"


def _rows(text: str, separator: str, is_cut: bool) -> list[_Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    rows: list[_Row] = []
    before = 0
    for raw in reader:
        cells = [clean(cell) for cell in raw]
        if any(cells):
            rows.append((before, reader.line_num, cells))
        before = reader.line_num
        if len(rows) == _HEAD_ROWS:
            return rows
    return rows[:-1] if is_cut and len(rows) > 1 else rows


def _usual_width(rows: list[_Row]) -> int:
    counts = Counter(len(cells) for _, _, cells in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _splits(rows: list[_Row], separator: str) -> bool:
    if not rows or (width := _usual_width(rows)) < 2:
        return False
    if separator != " ":
        return True
    # Spaces also stand inside class names, so they separate only where numbers follow them.
    even = [cells for _, _, cells in rows if len(cells) == width]
    return len(even) >= len(rows) - 2 and is_number([cell for cell in even[-1] if cell][-1])


def _first_table_row(rows: list[_Row], width: int) -> int:
    """Pass over titles and comments, which fill fewer cells than the table does."""
    filled = [sum(map(bool, cells)) for _, _, cells in rows]
    usual = Counter(filled).most_common(1)[0][0]
    if width == 1:
        titled = (i for i, row in enumerate(rows[:5]) if _is_known_title(row[2][0]))
        return next(titled, 0)
    for index, (_, _, cells) in enumerate(rows):
        numbers = sum(map(is_number, cells))
        is_full = len(cells) >= width - 1 and filled[index] >= max(2, usual - 2)
        if (is_full and not cells[0].startswith("#")) or numbers > max(2, width / 2):
            return index
    return 0


def _is_known_title(cell: str) -> bool:
    is_name = re.fullmatch(r"[^\W\d]+([ _][^\W\d]+)?", cell) is not None
    is_known = kind_of(cell) in (Kind.LABELS, Kind.IDS, Kind.FEATURES)
    return is_name and (is_known or titles_groups(cell))


def _mostly_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return 2 * sum(map(is_number, filled)) > len(filled)


def _is_header(first: list[str], numeric: list[bool]) -> bool:
    over_numbers = [cell for cell, holds in zip(first, numeric, strict=False) if holds and cell]
    texts = sum(not is_number(cell) for cell in over_numbers)
    if 2 * texts > len(over_numbers) or any(map(_is_known_title, first)):
        return True
    numbers = [cell for cell in first if is_number(cell)]  # pandas titles its columns 0, 1, 2, ...
    counting = ([str(i + base) for i in range(len(numbers))] for base in (0, 1))
    return len(numbers) > 1 and numbers in counting


def _decimal_mark(cells: list[str], separator: str, name: str) -> str:
    commas = [cell for cell in cells if _COMMA_NUMBER.fullmatch(cell)]
    if len(commas) <= sum(_POINT_NUMBER.fullmatch(cell) is not None for cell in cells):
        return "."
    if separator != ";" and all(_THOUSANDS.fullmatch(cell) for cell in commas):
        raise InputError(
            f"In {name}, the comma of {commas[0]!r} could mark decimals or thousands. "
            "Save the table with decimal points and no thousands separators."
        )
    return ","
