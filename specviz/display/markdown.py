"""Sections as Markdown, for a file and for the dashboard alike."""

import re
from collections.abc import Callable, Iterable

from specviz.display.sections import (
    Answer,
    Caution,
    Code,
    Heading,
    Items,
    Paragraph,
    Shown,
    Table,
)
from specviz.text import Option, Stressed, printable, rendered

_WORD_JOINER = "\u2060"


def escaped(text: object) -> str:
    """Text that shows as it is: no link, image, tag, list, formula or emoji."""
    words = printable(re.sub(r"\s+", " ", str(text)))
    # Addresses and :codes: are found after escapes are undone, so those are broken invisibly.
    words = re.sub(r"(:(?=\S)|@|(?i:www)(?=\.))", rf"\1{_WORD_JOINER}", words)
    words = re.sub(r"([\\`*_\[\]<>|$~&#])", r"\\\1", words)
    return re.sub(r"^( ?\d+(?=[.)] )| ?(?=[-+=]))", r"\1\\", words)


def strong(part: Stressed) -> str:
    return f"**{escaped(part.words).strip()}**" if part.words.strip() else part.words


def render(sections: Iterable[Shown], spell: Callable[[Option], str]) -> str:
    """Charts are left out."""

    def inline(text: str) -> str:
        return rendered(text, escaped, strong, lambda part: escaped(spell(part)))

    blocks = []
    for section in sections:
        match section:
            case Answer(text) | Paragraph(text):
                blocks.append(inline(text))
            case Caution(text):
                blocks.append(f"> **Warning:** {inline(text)}")
            case Heading(text):
                blocks.append(f"## {inline(text)}")
            case Items(texts):
                blocks.append("\n".join(f"- {inline(text)}" for text in texts))
            case Code(text):
                blocks.append("\n".join(f"    {printable(line)}" for line in text.split("\n")))
            case Table():
                blocks += [_table(section, spell), inline(section.caption)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(table: Table, spell: Callable[[Option], str]) -> str:
    titles, *body = [list(map(escaped, row)) for row in table.as_text(spell)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [titles, ["---"] * len(titles), *body])
