"""Sections as HTML, in which nothing of a user's is markup."""

from collections.abc import Callable, Iterable
from html import escape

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
from specviz.text import Option, as_keyword, rendered


def render(
    sections: Iterable[Shown],
    spell: Callable[[Option], str],
    draw: Callable[[Chart], str] | None = None,
) -> str:
    """Charts are left out, unless `draw` turns them into HTML."""

    def inline(text: str) -> str:
        return rendered(
            text,
            escape,
            lambda part: f"<strong>{escape(part.words)}</strong>",
            lambda part: f"<code>{escape(spell(part))}</code>",
        )

    def captioned(body: str, caption: str) -> str:
        return f'{body}<p class="caption">{inline(caption)}</p>' if caption else body

    blocks = []
    for section in sections:
        match section:
            case Answer(text):
                blocks.append(f'<p class="answer">{inline(text)}</p>')
            case Caution(text):
                blocks.append(f'<p class="warning">Warning: {inline(text)}</p>')
            case Paragraph(text):
                blocks.append(f"<p>{inline(text)}</p>")
            case Heading(text):
                blocks.append(f"<h2>{inline(text)}</h2>")
            case Items(texts):
                blocks.append(f"<ul>{''.join(f'<li>{inline(text)}</li>' for text in texts)}</ul>")
            case Code(text):
                blocks.append(f"<pre>{escape(text)}</pre>")
            case Table():
                blocks.append(captioned(table(section, spell), section.caption))
            case Chart() if draw is not None:
                blocks.append(captioned(draw(section), section.caption))
    return "\n".join(blocks)


def table(shown: Table, spell: Callable[[Option], str] = as_keyword) -> str:
    def row(cells: Iterable[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)

    titles, *body = shown.as_text(spell)
    rows = "".join(row(cells, "td") for cells in body)
    return f'<table class="results"><thead>{row(titles, "th")}<tbody>{rows}</table>'
