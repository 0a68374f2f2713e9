"""The plain values in which a result describes itself."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from specviz.quote import Quote
from specviz.text import Option, as_keyword, rendered

Row = Mapping[str, Any]


class Rate(float):
    """An error or a share. It keeps every digit, and is shown with three decimals."""


def rate(value: float | None) -> Rate | None:
    return None if value is None else Rate(value)


@dataclass(frozen=True)
class Answer:
    """The sentences that answer the user's question. They come first."""

    text: str


@dataclass(frozen=True)
class Caution:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Items:
    texts: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Table:
    """A certificate goes in as its `Quote`, and an error as a `Rate`."""

    name: str  # of the file that it is saved as
    rows: Sequence[Row]
    # The columns that are shown, by key. A DataFrame has them all. None shows all under their keys.
    titles: Mapping[str, str] | None = None
    caption: str = ""
    asides: Collection[str] = ()  # columns of prose, for which a terminal or LaTeX has no room

    @property
    def columns(self) -> Mapping[str, str]:
        if self.titles is not None:
            return self.titles
        return {key: key for row in self.rows for key in row}

    def without(self, keys: Collection[str]) -> "Table":
        kept = {key: title for key, title in self.columns.items() if key not in keys}
        return replace(self, titles=kept)

    def without_empty_columns(self) -> "Table":
        empty = [key for key in self.columns if all(_is_empty(row.get(key)) for row in self.rows)]
        return self.without(empty)

    def as_text(self, spell: Callable[[Option], str] = as_keyword) -> list[list[str]]:
        """The titles, and then each row."""
        columns = self.columns
        body = [[cell_text(row.get(key), spell) for key in columns] for row in self.rows]
        return [list(columns.values()), *body]


@dataclass(frozen=True)
class Chart:
    """It is made only when a page or a report asks for it."""

    name: str  # of the file that it is saved as
    # A function that returns a Plotly figure. Those of `specviz.figures` go by "module:function",
    # since no result may import them.
    draw: str | Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    caption: str = ""


@dataclass(frozen=True)
class Details:
    """What the short forms leave out. It is worked out only when it is shown."""

    title: str
    make: Callable[[], Iterable["Section"]]


@dataclass(frozen=True)
class Signpost:
    """A paragraph that points to the details, and so is left out where they are shown."""

    text: str


Shown = Answer | Caution | Paragraph | Heading | Items | Code | Table | Chart
Section = Shown | Details | Signpost


def unfolded(sections: Iterable[Section], details: bool) -> Iterator[Shown]:
    for section in sections:
        if isinstance(section, Signpost):
            if not details:
                yield Paragraph(section.text)
        elif not isinstance(section, Details):
            yield section
        elif details:
            yield Heading(section.title)
            yield from unfolded(section.make(), details)


def cell_text(cell: Any, spell: Callable[[Option], str] = as_keyword) -> str:
    if isinstance(cell, str):
        return rendered(cell, spelt=spell)
    if isinstance(cell, Quote):
        return cell.in_table()
    if _is_empty(cell):
        return "–"
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, Rate):
        return f"{round(float(cell), 3) + 0.0:.3f}"  # the sum turns -0.0 into 0.0
    if isinstance(cell, Integral) or (isinstance(cell, Real) and abs(float(cell)) >= 1000):
        return f"{cell:,.0f}"
    if isinstance(cell, Real):
        return f"{cell:.4g}"
    return str(cell)


def _is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, Real) and math.isnan(cell))
