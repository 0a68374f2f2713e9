"""Sections as text, 100 columns wide."""

import textwrap
from collections.abc import Callable, Iterable

from specviz.display.sections import (
    Answer,
    Caution,
    Chart,
    Code,
    Heading,
    Items,
    Paragraph,
    Shown,
    Table,
)
from specviz.text import Option, as_keyword, printable, rendered

WIDTH = 100
_NARROWEST = 40


def render(sections: Iterable[Shown], spell: Callable[[Option], str] = as_keyword) -> str:
    lines: list[str] = []
    previous = None
    for section in sections:
        if isinstance(section, Chart):
            continue
        # Sentences follow each other closely, and the rest stands apart.
        is_close = isinstance(previous, Heading) or (
            isinstance(previous, Answer | Caution | Paragraph)
            and isinstance(section, Caution | Paragraph)
        )
        if lines and not is_close:
            lines.append("")
        lines += _lines(section, spell)
        previous = section
    return "\n".join(lines)


def paragraph(text: str, indent: int = 0) -> str:
    return textwrap.fill(
        printable(text), WIDTH, subsequent_indent=" " * indent, break_on_hyphens=False
    )


def _lines(section: Shown, spell: Callable[[Option], str]) -> list[str]:
    def inline(text: str) -> str:
        return rendered(text, spelt=spell)

    match section:
        case Answer(text) | Paragraph(text) | Heading(text):
            return [paragraph(inline(text))]
        case Caution(text):
            return [paragraph(f"Warning: {inline(text)}", 2)]
        case Items(texts):
            return [paragraph(f"- {inline(text)}", 2) for text in texts]
        case Code(text):
            return [printable(line) for line in text.split("\n")]
        case Table(caption=caption):
            below = [paragraph(inline(caption))] if caption else []
            return [*_table(section, spell), *below]
    return []


def _table(table: Table, spell: Callable[[Option], str]) -> list[str]:
    """The last column wraps within itself, since it may hold sentences."""
    rows = [list(map(printable, row)) for row in table.without(table.asides).as_text(spell)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    indent = sum(width + 2 for width in widths[:-1]) + 2
    room = max(WIDTH - indent, _NARROWEST)
    lines = []
    for *cells, last in filter(None, rows):
        wrapped = textwrap.wrap(last, room, break_long_words=False, break_on_hyphens=False)
        cells.append(("\n" + " " * indent).join(wrapped))
        lines.append("  " + "  ".join(map(str.ljust, cells, widths)).rstrip())
    return lines
