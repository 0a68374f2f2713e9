"""The water-filling as an animation that plays in the browser, over the bound that it gives."""

import numpy as np

from specviz.analysis.landscape import Landscape, landscape_of
from specviz.analysis.results import Analysis
from specviz.arrays import Floats, Ints
from specviz.bounds.base import LESS_NOISE, WEIGHTS
from specviz.figures import style
from specviz.figures.style import TERMS, Figure, Spec, axis, bars, compact, figure, line, points
from specviz.theory.waterfilling import NUS

# Levels and noise are drawn as logarithms on linear axes: on log axes, Plotly cannot stack bars
# from a floor, and paints a heat map pixel by pixel.
_LEVELS = -np.log10(NUS)
_VESSELS = 44
_FLOOR = -8.4
# What a frame changes, by the place of the trace: in the water, the level and the three of dots.
_MOVING = {1: ("y",), 2: ("y",), 3: ("x", "y"), 4: ("x", "y"), 5: ("x", "y")}
_NEARLY_ONE = 0.999
_SCALE_TICKS = [10.0**power for power in range(-8, 9)]
# Pixels from the top of the plotting area. The controls lie between the first plot and the rest.
_PLOTS = {"": (0, 340), "2": (505, 635), "3": (705, 835), "4": (905, 1085)}
_CONTROLS = 405
_DEPTH = 1085
_MARGIN = {"l": 66, "r": 16, "t": 92, "b": 140}
_COLOUR_KEY = {
    "title": {"text": "the bound", "side": "top", "font": {"size": 12}},
    "orientation": "h",
    "thickness": 10,
    "outlinewidth": 0,
    "y": -58 / _DEPTH,
    "yanchor": "top",
}


def water_filling(analysis: Analysis) -> Figure:
    """The animation at the certificate's own beta."""
    land = landscape_of(analysis, analysis.randomized.choice.beta)
    return animation(land, is_vacuous_throughout(analysis, land))


def is_vacuous_throughout(analysis: Analysis, land: Landscape) -> bool:
    """The landscape is an estimate, so it must not look better than the certificate."""
    return analysis.randomized.quote.is_vacuous or bool(land.bound.min() >= analysis.vacuous_at)


def vessels(prior: Floats, kept: Floats, level: float, floor: float) -> list[Spec]:
    """One vessel a direction: the whole of it, the water in front of that, and the level.

    What the water leaves in sight is the part that is cut off, so an animation need not move it.
    """
    places = np.arange(len(prior))
    shared = {"width": 0.78, "hoverinfo": "skip", "base": floor}
    glass = {"color": style.SKY, "line": {"color": style.BLUE, "width": 1}}
    return [
        bars(places, compact(_height(prior, floor) - floor), "noise cut off", None, **shared)
        | {"marker": style.hatched(TERMS[LESS_NOISE])},
        bars(places, compact(_height(kept, floor) - floor), "noise kept", None, **shared)
        | {"marker": glass},
        line([-0.5, len(prior) - 0.5], [np.log10(level)] * 2, "water level", style.BLUE)
        | {"hoverinfo": "skip", "hovertemplate": None},
    ]


def _height(noise: Floats, floor: float) -> Floats:
    return np.log10(np.maximum(noise, 10**floor))


def powers_of_ten(title: str, powers: range, **more: object) -> Spec:
    """An axis on which logarithms are drawn."""
    texts = [f"10<sup>{power}</sup>".replace("-", "−") if power else "1" for power in powers]
    return axis(title, tickvals=list(powers), ticktext=texts) | more


def animation(land: Landscape, is_vacuous: bool = False) -> Figure:
    """A frame for each level, with the weights' scale at its best for that level."""
    best = _best_scales(land)
    each = np.arange(len(NUS))
    curves = {
        WEIGHTS: land.kl_mean[best],
        LESS_NOISE: np.maximum(land.kl_variance, 1e-3),
        "noise": land.loss[each, best],
        "randomized": land.bound[each, best],
    }
    ranks = style.shown_ranks(len(land.prior_noise), _VESSELS)
    start = land.minimum[0]

    def moving(at: int) -> list[Spec]:
        level = _LEVELS[at]
        now = [values[at] for values in curves.values()]
        noise = land.prior_noise[ranks - 1], land.posterior_noise[at, ranks - 1]
        return [
            *vessels(*noise, 10**level, _FLOOR),
            _dots([level] * 2, now[2:], [TERMS["noise"], TERMS["randomized"]], "2"),
            _dots([level] * 2, now[:2], [TERMS[WEIGHTS], TERMS[LESS_NOISE]], "3"),
            _dots([level], [np.log10(land.scales[best[at]])], ["white"], "4"),
        ]

    def caption(at: int) -> Spec:
        kl = curves[WEIGHTS][at] + curves[LESS_NOISE][at]
        if is_vacuous:
            verdict = "it is vacuous at every level"
        elif at == start:
            verdict = "this level is the best"
        elif at < start:
            verdict = "too much noise is left"
        else:
            verdict = "cutting so much costs too much"
        return {
            "text": f"The level cuts <b>{land.directions_above(at):,}</b> of "
            f"{len(land.prior_noise):,} directions. KL: <b>{kl:,.0f}</b> nats.<br>The bound is "
            f"about <b>{curves['randomized'][at]:.2f}</b>: {verdict}."
        }

    def frame(at: int) -> Spec:
        traces = moving(at)
        changes = [
            {key: traces[place][key] for key in ("type", *keys)} for place, keys in _MOVING.items()
        ]
        layout = {"title": caption(at)}
        return {"name": str(at), "data": changes, "traces": list(_MOVING), "layout": layout}

    made = figure(
        moving(start) + _fixed_traces(land, curves),
        _rank_axis(ranks, len(land.prior_noise)),
        powers_of_ten("noise in the direction", range(-8, 1, 2), range=[_FLOOR, 0.7]) | _plot(""),
        **_lower_axes(land, curves),
        **{f"legend{number}": _legend(top) for number, (top, _) in _PLOTS.items()},
        title=caption(start)
        | {"x": 0.01, "xanchor": "left", "y": 1, "yanchor": "top", "pad": {"t": 18}}
        | {"font": {"size": 14}},
        height=_DEPTH + _MARGIN["t"] + _MARGIN["b"],
        margin=_MARGIN,
        barmode="overlay",
        **_controls(start),
    )
    made.frames = [frame(at) for at in each.tolist()]
    return made


def _best_scales(land: Landscape) -> Ints:
    """For each level. Where every scale gives a bound of 1, none is best, so the last one stays."""
    best, start = land.bound.argmin(axis=1), land.minimum[0]
    is_flat = land.bound.min(axis=1) > _NEARLY_ONE
    for at in range(start + 1, len(best)):
        if is_flat[at]:
            best[at] = best[at - 1]
    for at in reversed(range(start)):
        if is_flat[at]:
            best[at] = best[at + 1]
    return np.asarray(best)


def _rank_axis(ranks: Ints, count: int) -> Spec:
    title = "one vessel a direction"
    if len(ranks) < count:
        title += ", later ones sampled"
    marked = np.unique(np.linspace(0, len(ranks) - 1, 7).round().astype(int))
    labels = [f"{rank:,}" for rank in ranks[marked]]
    return axis(title, tickvals=marked, ticktext=labels, range=[-0.6, len(ranks) - 0.4])


def _lower_axes(land: Landscape, curves: dict[str, Floats]) -> Spec:
    most_nats = max(10, curves[WEIGHTS].max(), curves[LESS_NOISE].max())
    axes = {
        "yaxis2": axis("error rate", range=[0, 1.05]),
        "yaxis3": axis("KL (nats)", True, range=[0, 0.3 + np.log10(most_nats)], dtick=2),
        "yaxis4": axis("scale of the weights", range=np.log10(land.scales[[0, -1]]).tolist())
        | {"tickvals": np.log10(_SCALE_TICKS), "ticktext": [f"{t:g}" for t in _SCALE_TICKS]},
    }
    for number in "234":
        title = "water level, falling to the right" if number == "4" else ""
        axes[f"yaxis{number}"] |= _plot(number)
        axes[f"xaxis{number}"] = powers_of_ten(
            title, range(-8, 1, 2), range=[0.1, -8.1], anchor=f"y{number}"
        )
    return axes


def _fixed_traces(land: Landscape, curves: dict[str, Floats]) -> list[Spec]:
    surface = {
        "type": "heatmap",
        "x": _LEVELS,
        "y": np.log10(land.scales),
        "z": compact(land.bound.T),
        "colorscale": style.SEQUENTIAL,
        "reversescale": True,
        "colorbar": _COLOUR_KEY,
        "hovertemplate": "The bound is about %{z:.3f}<extra></extra>",
    }
    budget = np.log10(np.where(np.isfinite(land.budget_scales), land.budget_scales, np.nan))

    def curve(values: Floats, name: str, term: str, number: str) -> Spec:
        return line(_LEVELS, values, name, TERMS[term], hovertemplate="%{y:.3g}", **_on(number))

    return [
        curve(curves["randomized"], "bound", "randomized", "2"),
        curve(curves["noise"], "noisy train error", "noise", "2"),
        curve(curves[WEIGHTS], "for the weights", WEIGHTS, "3"),
        curve(curves[LESS_NOISE], "for less noise", LESS_NOISE, "3"),
        surface | {"xaxis": "x4", "yaxis": "y4"},
        curve(budget, "the paper's limit", "paper formula", "4"),
    ]


def _dots(x: list[float], y: list[float], colours: list[str], number: str) -> Spec:
    marker = {"color": colours, "size": 12, "line": {"color": "black", "width": 1}}
    look = {"marker": marker, "line": {}, "showlegend": False, "hovertemplate": None}
    return points(x, y, "now", "", hoverinfo="skip") | look | _on(number)


def _controls(start: int) -> Spec:
    def go_to(frames: object, duration: int) -> list[object]:
        # Bars and the caption are only drawn anew on a redraw.
        timing = {"frame": {"duration": duration, "redraw": True}, "transition": {"duration": 0}}
        return [frames, {"mode": "immediate", "fromcurrent": True, **timing}]

    buttons = [
        {"label": "▶ Play", "method": "animate", "args": go_to(None, 160)},
        {"label": "Pause", "method": "animate", "args": go_to([None], 0)},
    ]
    # Both start at the plot's left edge and are moved by pixels, so they never meet at any width.
    place = {"x": 0, "xanchor": "left", "y": 1 - _CONTROLS / _DEPTH, "yanchor": "top"}
    menu = {"type": "buttons", "direction": "left", "buttons": buttons, "showactive": False}
    menu |= {"bgcolor": "#E8F1F8", "bordercolor": style.BLUE, "font": {"color": style.BLUE}}
    steps = [
        {"label": " ", "value": str(at), "method": "animate", "args": go_to([str(at)], 0)}
        for at in range(start % 2, len(NUS), 2)  # each stop is slow to lay out
    ]
    slider = {"steps": steps, "active": start // 2, "len": 1, "pad": {"t": 7, "l": 140}}
    slider |= {"currentvalue": {"visible": False}, "ticklen": 0, "minorticklen": 0}
    slider |= {"bgcolor": style.SKY, "bordercolor": style.BLUE}
    return {"updatemenus": [menu | place], "sliders": [slider | place]}


def _plot(number: str) -> Spec:
    top, bottom = _PLOTS[number]
    return {"domain": [1 - bottom / _DEPTH, 1 - top / _DEPTH], "anchor": f"x{number}"}


def _on(number: str) -> Spec:
    return {"xaxis": f"x{number}", "yaxis": f"y{number}", "legend": f"legend{number}"}


def _legend(top: int) -> Spec:
    place = {"x": 0, "y": 1 - top / _DEPTH, "yanchor": "bottom"}
    return place | {"orientation": "h", "font": {"size": 12}}
