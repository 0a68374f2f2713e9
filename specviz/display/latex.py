"""A table as LaTeX that needs no package, and a document around it."""

import textwrap
import unicodedata
from collections.abc import Iterable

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
_TITLE_WIDTH, _PROSE_WIDTH = 14, 30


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
    widths = [max(map(len, column), default=0) for column in zip(*body, strict=True)]
    columns = "".join("l" if width < _PROSE_WIDTH else r"p{0.25\linewidth}" for width in widths)
    lines = [
        r"\begin{table}[ht]",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{_sentence(caption)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline\noalign{\smallskip}",
        _row(map(_stacked, titles)),
        r"\hline",
        *(_row(map(escaped, cells)) for cells in body),
        r"\hline",
        r"\end{tabular}",
        *(rf"\par\smallskip\parbox{{\linewidth}}{{{_sentence(note)}}}" for note in notes if note),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def document(body: str) -> str:
    preamble = "\\documentclass{article}\n\\usepackage[landscape,margin=2cm]{geometry}\n"
    return f"{preamble}\\begin{{document}}\n{body}\\end{{document}}\n"


def _sentence(text: str) -> str:
    return escaped(with_flags(text))


def _stacked(title: str) -> str:
    lines = textwrap.wrap(title, _TITLE_WIDTH, break_long_words=False)
    if len(lines) < 2:
        return escaped(title)
    return r"\shortstack[l]{" + r" \\ ".join(map(escaped, lines)) + "}"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
