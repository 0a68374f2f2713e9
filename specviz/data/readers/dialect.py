"""Working out how a text table was saved: separator, decimal mark, header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, groupby
from pathlib import Path

from charset_normalizer import from_path

from specviz.data.labels import MISSING
from specviz.data.names import SPLIT_OF, Kind, kind_of, titles_groups
from specviz.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEAD_LETTERS = 4 << 20
_HEAD_ROWS = 200
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?|nan|inf)", re.IGNORECASE)
_GROUPED_NUMBER = re.compile(r"[+-]?\d{1,3}([,. '\u00a0]\d{3})+([.,]\d+)?")
_COMMA_NUMBER = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_QUOTED = re.compile(r'"[^"]*"')
_LIST = re.compile(r"\w*[\[(][^;|\t]*[\])]")
_COMMENT = re.compile(r'[\s\ufeff]*"?(#|%+\s|//\s)')
_POINT_NUMBER = re.compile(r"[+-]?\d*\.\d+([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    decimal: str
    header: list[str] | None
    width: int
    lines_above: int  # lines before the first row of data
    titles_above: list[str]  # what stands above the table
    numeric: list[bool]  # for each column, whether it mostly holds numbers


def clean(cell: str) -> str:
    """Undo what spreadsheets and word processors do to a cell."""
    return cell.replace("\u2212", "-").replace("\ufeff", "").replace("\u200b", "").strip()


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def decode(path: Path) -> tuple[str, str]:
    """A file's text and its encoding."""
    decoded = from_path(path, threshold=1, cp_isolation=_ENCODINGS).best()
    if decoded is None:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(decoded), decoded.encoding


def lines_of(path: Path) -> list[str]:
    """Of a list with one name a line, without empty lines and the comments above it."""
    _, text = _comments_apart(decode(path)[0])
    lines = (clean(line) for line in io.StringIO(text, newline=None))
    return [line[1:-1] if _QUOTED.fullmatch(line) else line for line in lines if line]


def _comments_apart(text: str) -> tuple[list[str], str]:
    """The lines of comment at the top, and the text with empty lines in their place.

    Where names begin with the same mark, as hashtags do, it does not mark comments.
    """
    lines = io.StringIO(text, newline=None).readlines()
    is_row = (bool(clean(line).strip(",;")) and not _COMMENT.match(line) for line in lines)
    count = next((at for at, found in enumerate(is_row) if found), 0)
    top = [clean(line) for line in lines[:count]]
    below = [clean(line) for line in lines[count:] if _COMMENT.match(line)]
    tags = [line for line in [*top, *below] if re.fullmatch(r"#\w+", line)]
    if not any(map(_COMMENT.match, top)) or len(set(tags)) < len(tags):
        return [], text
    if 2 * len(below) >= len(lines) - count:
        return [], text
    return top, "\n" * count + "".join(lines[count:])


def detect_dialect(path: Path) -> Dialect:
    whole, encoding = decode(path)
    head = whole[:_HEAD_LETTERS]
    if len(whole) > len(head):
        head = head.rpartition("\n")[0] or head  # its last line is cut short
    comments, text = _comments_apart(head)
    csv.field_size_limit(1 << 24)
    separator = _separator(text, path.name)
    rows = _rows(text, separator)
    if not rows:
        raise InputError(f"{path.name} holds no rows.")
    width = _usual_width(rows)
    while comments:
        last = _cells(comments[-1], separator)
        if not _is_row(last, width) and not _are_titles(last, rows, separator):
            break
        comments.pop()
        rows.insert(0, (len(comments), len(comments) + 1, last))
    start = _first_table_row(rows, width)
    first = rows[start][2]
    body = [cells for _, _, cells in rows[start + 1 :]]
    width = max(width, len(first))
    numeric = _numeric_columns(body or [first], width)
    has_header = _is_header(first, body, numeric)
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
        [*filter(None, comments), *(" ".join(filter(None, row[2])) for row in rows[:start])],
        numeric,
    )


def _cells(line: str, separator: str) -> list[str]:
    return [cell for _, _, cells in _rows(line, separator) for cell in cells]


def _is_row(cells: list[str], width: int) -> bool:
    """Whether what begins like a comment is a row of numbers with an id such as #1."""
    is_id = len(cells) == width and re.fullmatch(r"#\S+", cells[0]) is not None
    return is_id and sum(map(is_number, cells)) > max(2, width / 2)


_Row = tuple[int, int, list[str]]  # lines before it, lines up to its end, cells


def _are_titles(cells: list[str], below: list[_Row], separator: str) -> bool:
    """Whether what begins like a comment is the table's only header, as "% fat,% sugar" is."""
    width = _usual_width(below)
    if separator == " " or not 1 < len(cells) == width or not cells[0].startswith("%"):
        return False
    first, *body = (row for _, _, row in below)
    return not _is_header(first, body, _numeric_columns(body or [first], width))


def _numeric_columns(rows: list[list[str]], width: int) -> list[bool]:
    return [_mostly_numbers([row[at] for row in rows if at < len(row)]) for at in range(width)]


def _rows(text: str, separator: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    rows: list[_Row] = []
    before = 0
    for raw in reader:
        cells = [clean(cell) for cell in raw]
        if any(cells):
            rows.append((before, reader.line_num, cells))
        before = reader.line_num
        if len(rows) == _HEAD_ROWS:
            break
    return rows


def _usual_width(rows: list[_Row]) -> int:
    counts = Counter(len(cells) for _, _, cells in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _separator(text: str, name: str) -> str:
    marks = [mark for mark in "\t;,|" if mark in text and _splits(_rows(text, mark), mark, text)]
    if not marks:
        return " " if " " in text and _splits(_rows(text, " "), " ", text) else "\t"
    if len(marks) == 1:
        return marks[0]
    unquoted = _QUOTED.sub(lambda cell: re.sub(r"\W", "_", cell[0]), text)
    rows = {mark: _rows(unquoted, mark) for mark in marks}
    winners = {pair: _likelier(*pair, rows) for pair in combinations(marks, 2)}
    for mark in marks:
        if all(winner == mark for pair, winner in winners.items() if mark in pair):
            return mark
    raise InputError(
        f"In {name}, the columns could be separated by {' or by '.join(map(repr, marks))}. Add a "
        "header row, or put the cells that hold such a mark in double quotes."
    )


def _likelier(usual: str, rival: str, rows: dict[str, list[_Row]]) -> str | None:
    """Of two marks that both split the rows, the one that does not stand inside the cells."""
    # What each mark stands in, if the other is the separator.
    texts = {rival: _texts_with(rival, rows[usual]), usual: _texts_with(usual, rows[rival])}
    if 2 * len(texts[rival]) < len(rows[usual]):
        return usual
    if 2 * len(texts[usual]) < len(rows[rival]):
        return rival
    # The separator splits the header too.
    runs = {mark: _longest_even_run(rows[mark]) for mark in (usual, rival)}
    titled = [mark for mark, run in runs.items() if run and any(map(_is_known_title, run[0]))]
    if len(titled) == 1:
        return titled[0]
    # Labels repeat, but not once the wrong mark has joined a part of them to ids or numbers.
    inside, between = sorted(texts, key=lambda mark: len(set(texts[mark])))
    if 2 * len(set(texts[inside])) <= len(set(texts[between])):
        return between
    if len(runs[usual]) != len(runs[rival]):
        return max(runs, key=lambda mark: len(runs[mark]))
    return usual if usual == "\t" else None


def _texts_with(mark: str, rows: list[_Row]) -> list[str]:
    """The text of each row that has `mark` in it. Numbers and lists have commas of their own."""

    def holds(cell: str) -> bool:
        is_plain = is_number(cell) or _GROUPED_NUMBER.fullmatch(cell) or _LIST.fullmatch(cell)
        return mark in cell and not is_plain

    texts = ("\n".join(filter(holds, cells)) for _, _, cells in rows)
    return [text for text in texts if text]


def _longest_even_run(rows: list[_Row]) -> list[list[str]]:
    runs = groupby((cells for _, _, cells in rows), len)
    return max((list(run) for width, run in runs if width > 1), key=len, default=[])


def _is_punctuation(mark: str, text: str) -> bool:
    """Whether a space always follows it, as in a sentence."""
    return text.count(f"{mark} ") == text.count(mark)


def _splits(rows: list[_Row], separator: str, text: str) -> bool:
    """Marks and spaces also stand inside class names, which come one a line."""
    if not rows or (width := _usual_width(rows)) < 2:
        return False
    table = [cells for _, _, cells in rows if len(cells) == width]
    # Under a lone title such as "label", or always before a space, a mark needs more to show.
    is_one_column = len(rows[0][2]) == 1 and _is_known_title(rows[0][2][0])
    if separator == "\t" or not (
        separator == " " or is_one_column or _is_punctuation(separator, text)
    ):
        return True
    columns = list(zip(*table[1:] or table, strict=True))
    numeric = sum(map(_mostly_numbers, columns))
    has_ids = len(table) > 2 and len(set(columns[0])) == len(columns[0]) and any(columns[0])
    is_titled = sum(map(_is_known_title, table[0])) > 0 and table[0][0] not in columns[0]
    if separator != " ":
        return numeric > is_one_column or has_ids or is_titled
    is_even = len(table) >= len(rows) - 2
    return is_even and (has_ids or (numeric > 1 and 2 * numeric >= sum(map(any, columns))))


def _first_table_row(rows: list[_Row], width: int) -> int:
    """Pass over titles and comments, which fill fewer cells than the table does."""
    filled = [sum(map(bool, cells)) for _, _, cells in rows]
    usual = Counter(filled).most_common(1)[0][0]
    if width == 1:
        lines = [cells[0] for _, _, cells in rows]
        titled = (
            i
            for i, line in enumerate(lines[:5])
            if _is_known_title(line) and lines.count(line) == 1
        )
        return next(titled, 0)
    for index, (_, _, cells) in enumerate(rows):
        numbers = sum(map(is_number, cells))
        is_full = len(cells) >= width - 1 and filled[index] >= max(2, usual - 2)
        is_full |= cells == ["", *cells[1:2]] and width == 2  # the header of a Series of pandas
        if (is_full and not cells[0].startswith("#")) or numbers > max(2, width / 2):
            return index
    return 0


def _is_known_title(cell: str) -> bool:
    is_name = re.fullmatch(r"[^\W\d]+([ _][^\W\d]+)?", cell) is not None
    is_known = kind_of(cell) in (Kind.LABELS, Kind.IDS, Kind.FEATURES)
    return is_name and (is_known or titles_groups(cell))


def _mostly_numbers(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell == "nan" or cell.casefold() not in MISSING]
    numbers = sum(is_number(cell) or bool(_GROUPED_NUMBER.fullmatch(cell)) for cell in filled)
    return 2 * numbers > len(filled)


def _is_header(first: list[str], body: list[list[str]], numeric: list[bool]) -> bool:
    over_numbers = [cell for cell, holds in zip(first, numeric, strict=False) if holds and cell]
    if 2 * sum(
        not is_number(cell) and cell.casefold() not in MISSING for cell in over_numbers
    ) > len(over_numbers):
        return True
    if len({SPLIT_OF.get(cell.casefold()) for cell in first} - {None}) == len(first) > 1:
        return True
    others = [row for row in body if row != first or len(first) == 1]  # a header may be repeated
    for at, cell in enumerate(first):
        if _is_known_title(cell) and all(row[at : at + 1] != [cell] for row in others):
            return True
    numbers = [cell for cell in first if is_number(cell)]  # pandas titles its columns 0, 1, 2, ...
    counts = numbers in ([str(i + base) for i in range(len(numbers))] for base in (0, 1))
    # But "0 1" is also the first line of a list of ids and classes.
    ids = [row[0] for row in [first, *body]]
    is_a_list = len(first) == 2 and all(map(str.isdigit, ids)) and len(set(ids)) == len(ids)
    return counts and len(numbers) > (first[0] != "") and not is_a_list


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
