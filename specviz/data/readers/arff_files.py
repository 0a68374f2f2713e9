"""Weka's ARFF. SciPy's reader takes neither text columns nor sparse rows, which are common."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from specviz.arrays import Array
from specviz.data.limits import check_unpacked
from specviz.data.readers.columns import table_entries
from specviz.data.readers.dialect import decode
from specviz.data.readers.entry import Entries, reading
from specviz.errors import InputError

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"((?:\d+\s+)?(?:{_QUOTED})|[^,\t]*)(?:\s*,\s*| *\t\s*|\s*$)")
_MISSING = ("?", "")
_Line = tuple[int, str]  # its number, and its text


@dataclass(frozen=True)
class _Attribute:
    title: str
    is_numeric: bool
    classes: tuple[str, ...] = ()  # of a nominal one

    def omitted(self, count: int) -> Array:
        """What sparse rows mean by leaving it out: zero, or the first of its classes."""
        if self.is_numeric:
            return np.zeros(count)
        return np.full(count, self.classes[0] if self.classes else "", dtype=object)

    def value(self, cell: str) -> float | str:
        if cell in _MISSING:
            return np.nan if self.is_numeric else ""
        text = _unquoted(cell)
        if self.is_numeric:
            return float(text)
        if self.classes and text not in self.classes:
            raise ValueError(f"{text!r} is not among the values of {self.title!r}")
        return text


def read_arff(path: Path) -> Entries:
    check_unpacked(path.name, [path.stat().st_size])
    with reading(path.name, "ARFF"):
        lines = _lines(decode(path)[0])
        attributes = _header(lines, path.name)
        rows = list(lines)
        check_unpacked(path.name, [len(rows), len(attributes)], 8)
        columns = [attribute.omitted(len(rows)) for attribute in attributes]
        for row, (number, line) in enumerate(rows):
            try:
                for at, cell in _placed_cells(line, len(attributes)):
                    columns[at][row] = attributes[at].value(cell)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
    titles = [attribute.title for attribute in attributes]
    return table_entries(dict(zip(titles, columns, strict=True)), path.name)


def _lines(text: str) -> Iterator[_Line]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line.strip() and not line.lstrip().startswith("%"):
            yield number, line.strip()


def _header(lines: Iterator[_Line], name: str) -> list[_Attribute]:
    """Uses up the lines as far as @data."""
    found: dict[str, _Attribute] = {}
    for _, line in lines:
        if line.casefold().startswith("@data"):
            return list(found.values())
        if declared := _ATTRIBUTE.fullmatch(line):
            attribute = _attribute(_unquoted(declared[1]), declared[2], name)
            if attribute.title in found:
                raise InputError(f"{name} has two columns titled {attribute.title!r}; rename one.")
            found[attribute.title] = attribute
    raise ValueError("it has no @data line")


def _attribute(title: str, kind: str, name: str) -> _Attribute:
    if kind.startswith("{"):
        listed = _cells(kind[1 : kind.rindex("}")])
        return _Attribute(title, False, tuple(map(_unquoted, listed)))
    if kind.casefold().startswith(("numeric", "real", "int")):
        return _Attribute(title, True)
    if kind.casefold().startswith(("string", "date")):
        return _Attribute(title, False)
    raise InputError(
        f"In {name}, {title!r} is of the type {kind!r}, which is not read. Keep only numeric, "
        "nominal, string and date attributes."
    )


def _placed_cells(line: str, width: int) -> list[tuple[int, str]]:
    if not line.startswith("{"):
        cells = _cells(line)
        if len(cells) < width or any(cells[width:]):
            raise ValueError(f"it has {len(cells)} values for {width} attributes")
        return list(enumerate(cells[:width]))
    if not line.endswith("}"):
        raise ValueError("a sparse row has no closing brace")
    pairs = [cell.split(maxsplit=1) for cell in _cells(line[1:-1]) if cell]
    if any(len(pair) != 2 or not pair[0].isdecimal() or int(pair[0]) >= width for pair in pairs):
        raise ValueError(f"a sparse row needs pairs of a position below {width} and a value")
    return [(int(at), cell) for at, cell in pairs]


def _cells(text: str) -> list[str]:
    # The pattern also matches the nothing that is left at the end.
    return [cell.strip() for cell in _CELL.findall(text.strip())[:-1]]


def _unquoted(cell: str) -> str:
    if re.fullmatch(_QUOTED, cell) is None:
        return cell
    return re.sub(r"""\\(['"%\\])""", r"\1", cell[1:-1])
