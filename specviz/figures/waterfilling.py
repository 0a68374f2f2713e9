"""The water-filling as an animation that plays in the browser, beside the bound's landscape."""

import numpy as np

from specviz.analysis.landscape import Landscape, landscape_of
from specviz.analysis.results import Analysis
from specviz.figures import style
from specviz.figures.eigenvalues import DIRECTION
from specviz.figures.style import TERMS, Figure, Spec, axis, compact, figure, line, points
from specviz.theory.waterfilling import NUS

_LEVELS = 1 / NUS
_SCALE_TICKS = [float(f"{digit}e{power}") for power in range(-8, 9) for digit in (1, 3)]
_LEVEL_TITLE = "water level 1/ν"
# The landscape is drawn in logarithms on linear axes: on log axes, Plotly paints it pixel by pixel.
_LEVEL_TICKS = {0: "1"} | {-power: f"10<sup>−{power}</sup>" for power in (2, 4, 6, 8)}
_PLACE = "t = 10<sup>%{x:.2f}</sup>, level 10<sup>%{y:.2f}</sup>"


def water_filling(analysis: Analysis) -> Figure:
    """The animation at the certificate's own beta."""
    return animation(landscape_of(analysis, analysis.randomized.choice.beta))


def animation(land: Landscape) -> Figure:
    """One frame for each level, with t at its best for that level."""
    best = land.bound.argmin(axis=1)
    each = np.arange(len(NUS))
    curves = {
        "kl_mean": land.kl_mean[best],
        "kl_variance": np.maximum(land.kl_variance, 1e-3),
        "loss": land.loss[each, best],
        "bound": land.bound[each, best],
    }
    ranks = style.shown_ranks(len(land.prior_noise), 64)
    prior = np.maximum(land.prior_noise[ranks - 1], 1e-12)
    posterior = np.maximum(land.posterior_noise[:, ranks - 1], 1e-12)

    def moving(at: int) -> list[Spec]:
        level = float(_LEVELS[at])
        now = {name: float(values[at]) for name, values in curves.items()}
        return [
            {"y": compact(posterior[at])},
            {"y": [level, level]},
            {"x": [float(np.log10(land.scales[best[at]]))], "y": [float(np.log10(level))]},
            {"x": [level, level], "y": [now["kl_mean"], now["kl_variance"]]},
            {"x": [level, level], "y": [now["loss"], now["bound"]]},
        ]

    def caption(at: int) -> Spec:
        cut = land.directions_above(at)
        kl = curves["kl_mean"][at] + curves["kl_variance"][at]
        text = (
            f"{cut} of {len(land.prior_noise)} directions above the level  ·  KL {kl:,.0f} nats"
            f"  ·  loss {curves['loss'][at]:.3f}  ·  <b>bound ≈ {curves['bound'][at]:.3f}</b>"
        )
        return {"text": text}

    start = land.minimum[0]
    fixed = _fixed_traces(land, ranks, prior, curves)
    animated = [look | at for look, at in zip(_moving_looks(ranks), moving(start), strict=True)]
    made = figure(
        fixed + animated,
        style.count_axis(DIRECTION, domain=[0, 0.45], range=[0, np.log10(max(ranks[-1], 2))]),
        axis("score noise in the direction", True, domain=[0.46, 1], range=[-8.3, 0.3], dtick=2),
        xaxis2=axis("weight scale t", domain=[0.56, 1], anchor="y2", showgrid=False)
        | {"tickvals": np.log10(_SCALE_TICKS), "ticktext": [f"{t:g}" for t in _SCALE_TICKS]}
        | {"range": np.log10(land.scales[[0, -1]]).tolist()},
        yaxis2=axis(_LEVEL_TITLE, domain=[0.46, 1], anchor="x2", range=[-8.3, 0.3], showgrid=False)
        | {"tickvals": list(_LEVEL_TICKS), "ticktext": list(_LEVEL_TICKS.values())},
        xaxis3=axis(_LEVEL_TITLE, True, domain=[0, 0.45], anchor="y3", range=[0.1, -8.1], dtick=2),
        yaxis3=axis("KL (nats)", True, domain=[0, 0.27], anchor="x3")
        | {"range": [0, 0.3 + np.log10(max(10, land.kl_variance.max(), curves["kl_mean"].max()))]},
        xaxis4=axis(_LEVEL_TITLE, True, domain=[0.56, 1], anchor="y4", range=[0.1, -8.1], dtick=2),
        yaxis4=axis("error rate", domain=[0, 0.27], anchor="x4", range=[0, 1.05]),
        legend=_legend(0, 1),
        legend2=_legend(0.56, 1),
        legend3=_legend(0, 0.27),
        legend4=_legend(0.56, 0.27),
        title=caption(start) | {"x": 0.5, "xanchor": "center", "y": 0.985, "font": {"size": 15}},
        height=620,
        margin={"r": 98, "t": 70, "b": 130},
        **_controls(start),
    )
    numbers = list(range(len(fixed), len(fixed) + len(animated)))
    made.frames = [
        {"name": str(at), "data": moving(at), "traces": numbers, "layout": {"title": caption(at)}}
        for at in range(len(NUS))
    ]
    return made


def _fixed_traces(
    land: Landscape, ranks: np.ndarray, prior: np.ndarray, curves: dict[str, np.ndarray]
) -> list[Spec]:
    nu, scale = land.minimum
    scales, levels = np.log10(land.scales), np.log10(_LEVELS)
    surface = {
        "type": "heatmap",
        "x": scales,
        "y": levels,
        "z": compact(land.bound),
        "colorscale": style.SEQUENTIAL,
        "reversescale": True,
        "colorbar": {
            "title": {"text": "bound"},
            "len": 0.56,
            "y": 1,
            "yanchor": "top",
            "thickness": 12,
        },
        "hovertemplate": f"bound %{{z:.3f}} at {_PLACE}<extra></extra>",
    }
    budget = np.log10(np.where(np.isfinite(land.budget_scales), land.budget_scales, np.nan))
    on_surface: Spec = _panel(2) | {"hovertemplate": _PLACE}
    star = {"symbol": "star", "size": 15, "color": "white", "line": {"color": "black", "width": 1}}
    return [
        line(ranks, prior, "prior", TERMS["prior"], fill="tozeroy")
        | {"fillcolor": style.faded(TERMS["prior"], 0.18)},
        surface | _panel(2, legend=False),
        line(budget, levels, "paper's margin budget", TERMS["paper formula"], **on_surface),
        points([scales[scale]], [levels[nu]], "minimum", "white", marker=star, **on_surface),
        line(_LEVELS, curves["kl_mean"], "kl_mean", TERMS["kl_mean"], **_panel(3)),
        line(_LEVELS, curves["kl_variance"], "kl_variance", TERMS["kl_variance"], **_panel(3)),
        line(_LEVELS, curves["loss"], "loss with noise", TERMS["noise"], **_panel(4)),
        line(_LEVELS, curves["bound"], "bound", TERMS["randomized"], **_panel(4)),
    ]


def _moving_looks(ranks: np.ndarray) -> list[Spec]:
    def dots(panel: int, *terms: str) -> Spec:
        marker = {"color": [TERMS[term] for term in terms], "size": 11}
        return points([], [], "now", "", marker=marker, line={}, showlegend=False, **_panel(panel))

    ring = {"symbol": "circle-open", "size": 20, "color": style.SKY, "line": {"width": 3}}
    return [
        line(ranks, [], "posterior", TERMS["posterior"], fill="tozeroy")
        | {"fillcolor": style.faded(TERMS["posterior"], 0.4)},
        line([1, max(ranks[-1], 2)], [], "water level", style.SKY, "dash"),
        points([], [], "now", style.SKY, marker=ring, hovertemplate=_PLACE, **_panel(2)),
        dots(3, "kl_mean", "kl_variance"),
        dots(4, "noise", "randomized"),
    ]


def _controls(start: int) -> Spec:
    def go_to(frames: object, duration: int) -> list[object]:
        # The heat map never changes, but the caption is only drawn anew on a redraw.
        timing = {"frame": {"duration": duration, "redraw": True}, "transition": {"duration": 0}}
        return [frames, {"mode": "immediate", "fromcurrent": True, **timing}]

    buttons = [
        {"label": "▶ Play", "method": "animate", "args": go_to(None, 160)},
        {"label": "❚❚ Pause", "method": "animate", "args": go_to([None], 0)},
    ]
    menu = {"type": "buttons", "direction": "left", "buttons": buttons, "showactive": False}
    menu |= {"x": 0, "xanchor": "left", "y": -0.14, "yanchor": "top"}
    menu |= {"bgcolor": "#E8F1F8", "bordercolor": style.BLUE, "font": {"color": style.BLUE}}
    steps = [
        {
            "label": f"{level:.0e}".replace("e-0", "e-").removesuffix("e+00"),
            "method": "animate",
            "args": go_to([str(at)], 0),
        }
        for at, level in enumerate(_LEVELS)
        if at % 2 == start % 2  # each stop is slow to lay out, and Play shows the levels between
    ]
    slider = {"steps": steps, "active": start // 2, "x": 0.2, "len": 0.8, "y": -0.14}
    slider |= {
        "yanchor": "top",
        "currentvalue": {"visible": False},
        "pad": {"t": 6},
        "minorticklen": 0,
    }
    slider |= {"bgcolor": style.SKY, "bordercolor": style.BLUE, "tickcolor": style.GREY}
    return {"updatemenus": [menu], "sliders": [slider]}


def _panel(number: int, legend: bool = True) -> Spec:
    axes = {"xaxis": f"x{number}", "yaxis": f"y{number}"}
    return axes | {"legend": f"legend{number}"} if legend else axes


def _legend(x: float, y: float) -> Spec:
    return {"orientation": "h", "x": x, "y": y + 0.005, "yanchor": "bottom", "font": {"size": 12}}
