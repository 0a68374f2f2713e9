"""A table as LaTeX that needs no package, and a document around it."""

import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pylatexenc.latexencode import UnicodeToLatexEncoder

from specviz.display.sections import Table
from specviz.text import printable, with_flags

_ENCODER = UnicodeToLatexEncoder(
    replacement_latex_protection="braces-all", unknown_char_policy="unihex"
)
# The characters beyond ASCII that LaTeX's own fonts have, besides letters with these accents.
_SIGNS = "ßæÆœŒøØłŁ“”‘’–—…−×·±≤≥αβγδθλνστΔΦ"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
# Those fonts print other signs in the place of these, and a row must not start with the last two.
_ASCII = {'"': r"\texttt{\char34}", "|": r"\textbar{}", "-": "{-}", "`": r"\`{}"}
_ASCII |= {"[": "{[}", "*": "{*}"}
_NARROWEST_TITLE, _WIDEST_TITLE, _PROSE_WIDTH = 8, 18, 30  # in characters
# In points: the line of a portrait article, the gap between columns, and letters at our size.
_LINE, _GAP, _SMALL_LETTER, _CAPITAL = 345, 8, 4.2, 6.5
_PROSE_SHARE = 0.25


@dataclass(frozen=True)
class _Column:
    title: str
    cells: Sequence[str]

    @property
    def is_prose(self) -> bool:
        return any(len(cell) >= _PROSE_WIDTH for cell in self.cells)

    @property
    def title_lines(self) -> list[str]:
        longest = max(map(len, self.cells), default=0)
        width = min(max(longest, _NARROWEST_TITLE), _WIDEST_TITLE)
        return textwrap.wrap(self.title, width, break_long_words=False)

    @property
    def points(self) -> float:
        """An estimate of its width, since only TeX knows the true one."""
        if self.is_prose:
            return _GAP + _PROSE_SHARE * _LINE
        return _GAP + max(map(_points, [*self.title_lines, *self.cells]), default=0)


def escaped(text: str) -> str:
    """A character that the fonts lack is written as its code, so that the file always compiles."""
    pieces = []
    for each in unicodedata.normalize("NFC", printable(text)):
        letter, *accents = list(unicodedata.normalize("NFD", each))
        is_latin = letter.isascii() and len(accents) < 2 and set(accents) <= set(_ACCENTS)
        if each in _ASCII:
            pieces.append(_ASCII[each])
        elif is_latin or each in _SIGNS:
            pieces.append(_ENCODER.unicode_to_latex(each))
        else:
            pieces.append(f"{{[}}U+{ord(each):04X}]")
    return "".join(pieces).replace("{-}{-}", "-{}-{}").replace("{-}", "-")


def table(shown: Table, caption: str, notes: Iterable[str]) -> str:
    """`notes` stand below it, so that no caveat is lost when it is copied into a paper."""
    titles, *body = shown.without(shown.asides).as_text()
    columns = [_Column(title, [row[at] for row in body]) for at, title in enumerate(titles)]
    lines = [
        r"\begin{table}[ht]",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_sentence(caption)}}}",
        "\n\\par\\medskip\n".join(map(_tabular, _blocks(columns))),
        *(rf"\par\smallskip\parbox{{\linewidth}}{{{_sentence(note)}}}" for note in notes if note),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def document(body: str) -> str:
    return f"\\documentclass{{article}}\n\\begin{{document}}\n{body}\\end{{document}}\n"


def _blocks(columns: list[_Column]) -> list[list[_Column]]:
    """What is too wide for a portrait page goes on below, where the first column is repeated."""
    first, *others = columns
    blocks = [[first]]
    for column in others:
        is_full = sum(each.points for each in blocks[-1]) + column.points > _LINE
        if is_full and len(blocks[-1]) > 1:
            blocks.append([first])
        blocks[-1].append(column)
    return blocks


def _tabular(columns: list[_Column]) -> str:
    prose = rf"p{{{_PROSE_SHARE}\linewidth}}"
    kinds = "".join(prose if column.is_prose else "l" for column in columns)
    rows = zip(*(column.cells for column in columns), strict=True)
    lines = [
        rf"\begin{{tabular}}{{{kinds}}}",
        r"\hline\noalign{\smallskip}",
        _row(_stacked(column.title_lines) for column in columns),
        r"\hline",
        *(_row(map(escaped, cells)) for cells in rows),
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(lines)


def _points(text: str) -> float:
    return sum(_CAPITAL if each.isupper() or each in "mw%&" else _SMALL_LETTER for each in text)


def _sentence(text: str) -> str:
    return escaped(with_flags(text))


def _stacked(lines: list[str]) -> str:
    if len(lines) < 2:
        return escaped("".join(lines))
    return r"\shortstack[l]{" + r" \\ ".join(map(escaped, lines)) + "}"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
