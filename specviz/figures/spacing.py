"""Room for a figure's text, in pixels.

Plotly widens a margin that is too narrow, but it then draws the whole figure a second time. So
these estimates err on the wide side, and a wrong one costs only time.
"""

from collections.abc import Iterable

import numpy as np

from specviz.arrays import Floats

USUAL = {"l": 74, "r": 22, "t": 52, "b": 62}
FULL_WIDTH, PANEL_WIDTH = 820, 330  # of the plotting area, on a page 1280 px wide

_LETTER, _LINE, _LABEL_SHARE = 6.6, 15, 0.3
_LEGEND_KEY, _LEGEND_ROW = 42, 25


def beside(labels: Iterable[str]) -> int:
    """The left margin for an axis with these tick labels and no title."""
    return round(32 + _LETTER * max(map(len, labels), default=0))


def under_legend(names: Iterable[str], width: int = FULL_WIDTH) -> int:
    """The top margin for a legend, which wraps into equal columns unless it fits in one row."""
    widths = [_LEGEND_KEY + _LETTER * len(name) for name in names]
    if sum(widths) <= width:
        return USUAL["t"]
    columns = max(1, int(width // max(widths)))
    further_rows = (len(widths) - 1) // columns
    return USUAL["t"] + _LEGEND_ROW * min(further_rows, 4)


def apart(across: Floats, heights: Floats) -> Floats:
    """Heights for labels at which none covers another. `across` is in shares of the width."""
    placed = heights.copy()
    order = np.argsort(heights, kind="stable")
    for count, at in enumerate(order):
        below = [other for other in order[:count] if abs(across[other] - across[at]) < _LABEL_SHARE]
        placed[at] = max([heights[at], *(placed[below] + _LINE)])
    return placed
