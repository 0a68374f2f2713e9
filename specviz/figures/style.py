"""One template and one palette, with colours that read on light and dark alike."""

import html
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any, TypeAlias

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike
from plotly.colors import qualitative

from specviz.arrays import Array, Floats, Ints
from specviz.bounds import BOUNDS
from specviz.bounds.base import LESS_NOISE, WEIGHTS
from specviz.bounds.clusters import NAMES

Figure: TypeAlias = go.Figure
Spec = dict[str, Any]
Colours = Mapping[str, str] | None

# Okabe and Ito's colour-blind-safe palette, with grey for its black and three of Paul Tol's.
BLUE, SKY, GREEN, ORANGE = "#0072B2", "#56B4E9", "#009E73", "#E69F00"
RED, PINK, GREY = "#D55E00", "#CC79A7", "#8A8F98"
PALETTE = (BLUE, ORANGE, GREEN, PINK, GREY, SKY, RED, "#999933", "#AA4499", "#44AA99")
_MORE_COLOURS = (*qualitative.Light24, *qualitative.Alphabet)
SEQUENTIAL = "Viridis"

TERMS = {
    **dict(zip(BOUNDS, cycle(_MORE_COLOURS))),  # for a new bound, until it gets its line below
    "paper formula": RED,
    "randomized": BLUE,
    "drawn": "#AA4499",
    "clusters": "#44AA99",
    "deployed": SKY,
    "deployed_gap": GREEN,
    "anchored": PINK,
    "holdout": ORANGE,
    "held-out error": GREY,
    "train error": GREY,
    "noise": ORANGE,
    "below the mean margin": ORANGE,
    WEIGHTS: PINK,
    NAMES: PINK,
    "weights, d_eff · Φ": PINK,
    LESS_NOISE: GREEN,
    "variances, T": GREEN,
    "confidence": "#999933",
    "step to the probe": "#AA4499",
    "luck of the draw": SKY,
    "prior": GREY,
    "posterior": BLUE,
}

_INK = "#31333F"
_FAINT_INK = "rgba(49,51,63,0.8)"
_AXIS = {
    "automargin": True,
    "gridcolor": "rgba(138,143,152,0.22)",
    "zeroline": False,
    "tickfont": {"size": 12, "color": _FAINT_INK},
    "title": {"font": {"color": _FAINT_INK}},
}
_TEMPLATE = go.layout.Template(
    layout={
        "font": {"family": "'Source Sans', system-ui, sans-serif", "size": 13, "color": _INK},
        "colorway": PALETTE,
        "margin": {"pad": 6},
        "xaxis": _AXIS | {"showgrid": False},
        "yaxis": _AXIS,
        "hoverlabel": {"namelength": -1, "bgcolor": "white", "font": {"color": _INK}},
        "legend": {"font": {"size": 12}},
        "modebar": {"bgcolor": "rgba(0,0,0,0)", "color": GREY, "activecolor": SKY},
    }
)
_MOST_POINTS = 300
_MARGIN = {"l": 74, "r": 22, "t": 52, "b": 62}  # Plotly widens one that its text does not fit
_LINE_HEIGHT = 15
_NEAR = 0.3  # the share of the width within which two labels may meet


def figure(traces: Sequence[Spec], x: Spec | str, y: Spec | str, **layout: Any) -> Figure:
    """A figure in the house style. An axis is its title, or a spec made by `axis`."""
    base = {
        "template": _TEMPLATE,
        "height": 380,
        "margin": _MARGIN | layout.pop("margin", {}),
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "xaxis": axis(x) if isinstance(x, str) else x,
        "yaxis": axis(y) if isinstance(y, str) else y,
    }
    return go.Figure(data=list(traces), layout=base | layout)


def axis(title: str, log: bool = False, **more: Any) -> Spec:
    spec: Spec = {"title": {"text": title, "font": {"size": 13}, "standoff": 14}}
    if log:
        spec |= {"type": "log", "dtick": 1, "exponentformat": "power"}
    return spec | more


def count_axis(title: str, **more: Any) -> Spec:
    """A log axis for ranks and row counts, which read better as plain numbers."""
    ticks = [factor * 10**power for power in range(10) for factor in (1, 3)]
    return axis(title, type="log", tickvals=ticks, tickformat="~s") | more


def line(
    x: ArrayLike, y: ArrayLike, name: str, colour: str, dash: str = "solid", **more: Any
) -> Spec:
    return {
        "type": "scatter",
        "mode": "lines",
        "x": compact(x),
        "y": compact(y),
        "name": name,
        "line": {"color": colour, "dash": dash, "width": 2.2 if dash == "solid" else 1.6},
        "marker": {"color": colour},
        "hovertemplate": "%{y:.4g} at %{x:,.4~g}",
    } | more


def points(
    x: ArrayLike,
    y: ArrayLike,
    name: str,
    colour: str,
    symbol: str = "circle",
    size: int = 11,
    **more: Any,
) -> Spec:
    marker = {"color": colour, "symbol": symbol, "size": size}
    return line(x, y, name, colour, mode="markers", marker=marker) | more


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> Spec:
    around = np.concatenate([x, np.flip(x)]), np.concatenate([low, np.flip(high)])
    look = {"fill": "toself", "fillcolor": faded(colour, 0.15), "line": {"width": 0}}
    return line(*around, "", colour, showlegend=False, hoverinfo="skip", hovertemplate=None) | look


def whiskers(values: Floats, lows: Floats, highs: Floats, colour: str) -> Spec:
    """For a trace's `error_x` or `error_y`."""
    lengths = {"array": compact(highs - values), "arrayminus": compact(values - lows)}
    return lengths | {"color": colour, "thickness": 1.5, "width": 4}


def labels_beside(
    names: Sequence[str], x: ArrayLike, y: ArrayLike, span: float, height: int
) -> list[Spec]:
    """Names to the right of points, moved apart where they would collide.

    `x` is in the axis's own units, so logarithms on a log axis. The y axis covers `span`.
    """
    x, y = np.asarray(x, float), np.asarray(y, float)
    pixels = y / span * (height - _MARGIN["t"] - _MARGIN["b"])
    placed = _moved_apart(x / (np.abs(x).max(initial=0) or 1), pixels)
    return [
        {"text": plain(name, 24), "x": x[at], "y": y[at], "xanchor": "left", "showarrow": False}
        | {"xshift": 10, "yshift": placed[at] - pixels[at]}
        for at, name in enumerate(names)
    ]


def _moved_apart(across: Floats, heights: Floats) -> Floats:
    """Heights for labels at which none covers another. `across` is in shares of the width."""
    placed = heights.copy()
    order = np.argsort(heights, kind="stable")
    for count, at in enumerate(order):
        below = [other for other in order[:count] if abs(across[other] - across[at]) < _NEAR]
        placed[at] = max([heights[at], *(placed[below] + _LINE_HEIGHT)])
    return placed


def texts(x: ArrayLike, y: ArrayLike, words: Sequence[str], place: str = "middle right") -> Spec:
    """Words inside the plot. Unlike tick labels, they take no width from it on a small screen."""
    look = {"textposition": place, "cliponaxis": False, "hoverinfo": "skip", "showlegend": False}
    return {"type": "scatter", "mode": "text", "x": x, "y": y, "text": list(words)} | look


def bars(x: Any, y: Any, name: str, colour: Any, **more: Any) -> Spec:
    return {"type": "bar", "x": x, "y": y, "name": name, "marker": {"color": colour}} | more


def rule(
    at: float,
    name: str = "",
    dash: str = "dash",
    upright: bool = True,
    colour: str = GREY,
    **more: Any,
) -> Spec:
    """A line across the whole plot. If it is named, the legend explains it."""
    along, across = ("x", "y") if upright else ("y", "x")
    return {
        "type": "line",
        f"{along}0": at,
        f"{along}1": at,
        f"{across}ref": f"{across} domain",
        f"{across}0": 0,
        f"{across}1": 1,
        "line": {"color": colour, "dash": dash, "width": 2},
        "name": name,
        "showlegend": bool(name),
    } | more


def hatched(colour: str) -> Spec:
    """The look of a bar that is no guarantee."""
    pattern = {"shape": "/", "fgcolor": colour, "bgcolor": "rgba(0,0,0,0)", "solidity": 0.35}
    return {"color": colour, "pattern": pattern, "line": {"color": colour, "width": 1.5}}


def hollow() -> Spec:
    """The look of a certificate in doubt: no colour of its own, and nothing inside."""
    return {"color": "rgba(0,0,0,0)", "line": {"color": GREY, "width": 1.5}}


def faded(colour: str, opacity: float = 0.25) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def plain(name: str, longest: int = 40) -> str:
    """A user's name as text. Plotly would otherwise render tags in it, links among them."""
    half = longest // 2
    short = name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}"
    return html.escape(short, quote=False)


def named_ticks(names: Sequence[str], **more: Any) -> Spec:
    """An axis of things by position, so that equal or numeric names are not merged or sorted."""
    labels = [plain(name, 28) for name in names]
    return axis("", tickvals=list(range(len(names))), ticktext=labels, showgrid=False) | more


def colours_for(names: Iterable[str], given: Colours = None) -> dict[str, str]:
    """No two names share a colour. Each keeps the one `given` to it, unless an earlier has it."""
    wanted = list(names)
    found: dict[str, str] = {}
    for name in wanted:
        if given and name in given and given[name] not in found.values():
            found[name] = given[name]
    spare = cycle(colour for colour in (*PALETTE, *_MORE_COLOURS) if colour not in found.values())
    return {name: found.get(name) or next(spare) for name in wanted}


def compact(values: ArrayLike) -> Array:
    return np.asarray(values, dtype=np.float32)


def shown_ranks(count: int, most: int = _MOST_POINTS) -> Ints:
    """Ranks from 1, thinned evenly on a log axis so that charts stay light."""
    if count <= most:
        return np.arange(1, count + 1)
    return np.unique(np.geomspace(1, count, most).round().astype(int))


def run_names(ranks: Ints) -> list[str]:
    """A rank or a range of ranks for each run of directions that ends at one of `ranks`."""
    starts = np.concatenate([[1], ranks[:-1] + 1])
    return [str(b) if a == b else f"{a}–{b}" for a, b in zip(starts, ranks, strict=True)]


def binned(terms: Floats, ranks: Ints) -> Floats:
    """Means along the last axis over the runs of directions that end at `ranks`."""
    starts = np.concatenate([[0], ranks[:-1]])
    return np.asarray(np.add.reduceat(terms, starts, axis=-1) / (ranks - starts))
