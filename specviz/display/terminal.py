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
from specviz.text import printable

WIDTH = 100


def render(sections: Iterable[Shown], spell: Callable[[str], str] = str) -> str:
    """`spell` writes a sentence's options, by default as Python's keywords."""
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


def _lines(section: Shown, spell: Callable[[str], str]) -> list[str]:
    match section:
        case Answer(text) | Paragraph(text) | Heading(text):
            return [paragraph(spell(text))]
        case Caution(text):
            return [paragraph(f"Warning: {spell(text)}", 2)]
        case Items(texts):
            return [paragraph(f"- {spell(text)}", 2) for text in texts]
        case Code(text):
            return [printable(line) for line in text.split("\n")]
        case Table(caption=caption):
            below = [paragraph(spell(caption))] if caption else []
            return [*_table(section), *below]
    return []


def _table(table: Table) -> list[str]:
    rows = [list(map(printable, row)) for row in table.without(table.asides).as_text()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
