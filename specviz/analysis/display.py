"""How results are shown: as a sentence over a table, in a terminal, a notebook or a page."""

import math
from collections.abc import Callable, Iterable
from html import escape
from textwrap import fill
from typing import TYPE_CHECKING, Any

from specviz.bounds.base import Quote
from specviz.brief import Brief

if TYPE_CHECKING:
    import pandas as pd

Records = list[dict[str, Any]]


class Displayed(Brief):
    """A result with a headline and a table. A certificate goes into the table as its `Quote`."""

    def headline(self) -> str:
        raise NotImplementedError

    def records(self) -> Records:
        raise NotImplementedError

    def to_frame(self) -> "pd.DataFrame":
        """The table, with every digit. Further columns mark the certificates that are in doubt."""
        return unquoted(frame(self.records()), float)

    def __str__(self) -> str:
        table = as_text(frame(self.records())).map(printable).to_string(index=False)
        return f"{fill(printable(self.headline()), 100, break_on_hyphens=False)}\n{table}"

    def _repr_html_(self) -> str:
        # Jupyter would set a name between dollar signs as a formula.
        inside = f"<p>{escape(self.headline())}</p>{to_html(frame(self.records()))}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{inside}</div>'


def frame(records: Records) -> "pd.DataFrame":
    import pandas as pd  # slow to import, so not at start-up

    return pd.DataFrame(records)


def printable(text: str) -> str:
    """A user's name must not steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def cell_text(cell: Any) -> str:
    if isinstance(cell, Quote):
        own = "" if cell.own_error is None else f" (errs on {cell.own_error:.3f})"
        return cell.text(4) + own
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return "–"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, int | float):
        return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
    return str(cell)


def as_text(table: "pd.DataFrame") -> "pd.DataFrame":
    return table.astype(object).map(cell_text)


def unquoted(table: "pd.DataFrame", number: Callable[[float], float]) -> "pd.DataFrame":
    """Certificates as numbers, with their own probes' errors and their doubts in more columns."""
    plain = table.map(lambda cell: number(cell.bound) if isinstance(cell, Quote) else cell)
    for title, cells in table.items():
        errors = [cell.own_error if isinstance(cell, Quote) else None for cell in cells]
        if any(error is not None for error in errors):
            plain[f"{title}: its own held-out error"] = errors
        doubts = [isinstance(cell, Quote) and cell.in_doubt for cell in cells]
        if any(doubts):
            plain[f"{title}: in doubt"] = doubts
    return plain


def to_html(table: "pd.DataFrame") -> str:
    """Every cell escaped, so that a name is never markup."""

    def row(cells: Iterable[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)

    body = "".join(row(cells, "td") for cells in as_text(table).itertuples(index=False))
    return f'<table class="results"><thead>{row(table.columns, "th")}<tbody>{body}</table>'
