"""A table as a DataFrame or as CSV, with every digit."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from specviz.display.sections import Rate, Table
from specviz.quote import Quote

if TYPE_CHECKING:
    import pandas as pd


def frame(
    table: Table, titles: Mapping[str, str], number: Callable[[float], float] = float
) -> "pd.DataFrame":
    """The columns in `titles`. A certificate is a `number`, with its caveats in further columns."""
    import pandas as pd  # slow to import, so not at start-up

    columns: dict[str, list[Any]] = {}
    caveats: dict[str, list[Any]] = {}
    for key, title in titles.items():
        cells = [row.get(key) for row in table.rows]
        columns[title] = [_plain(cell, number) for cell in cells]
        errors = [cell.own_error if isinstance(cell, Quote) else None for cell in cells]
        if any(error is not None for error in errors):
            caveats[f"{title}: its own held-out error"] = errors
        doubts = [isinstance(cell, Quote) and cell.in_doubt for cell in cells]
        if any(doubts):
            caveats[f"{title}: in doubt"] = doubts
    return pd.DataFrame(columns | caveats)


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula is made plain by a leading apostrophe."""
    runs = isinstance(cell, str) and cell.lstrip()[:1] in ("=", "+", "-", "@")
    return f"'{cell}" if runs else cell


def to_csv(table: Table) -> bytes:
    shown = frame(table, table.columns).map(_inert).rename(columns=_inert)
    return shown.to_csv(index=False).encode("utf-8-sig")


def csv_line(cells: Iterable[Any]) -> str:
    """Without its ending. The writer keeps its own, or it would leave a lone CR unquoted."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_inert, cells))
    return line.getvalue().removesuffix("\r\n")


def _plain(cell: Any, number: Callable[[float], float]) -> Any:
    if isinstance(cell, Quote):
        return number(cell.bound)
    return float(cell) if isinstance(cell, Rate) else cell
