"""The figures of the Learn page."""

import numpy as np

from specviz.arrays import Floats
from specviz.bounds import BOUNDS
from specviz.figures import style
from specviz.figures.bound_bars import MARGIN
from specviz.figures.eigenvalues import DIRECTION
from specviz.figures.panels import Panels
from specviz.figures.style import TERMS, Figure, axis, bars, figure, line, points, rule, texts
from specviz.figures.waterfilling import powers_of_ten, vessels
from specviz.quote import rounded_up
from specviz.studies.lesson import Chain, Counting, Draw, Filling, Plane, Pointing, StepBack
from specviz.words import capital

_HEIGHT = 330


def counting(found: Counting) -> Figure:
    return figure(
        [line(found.counts, found.gaps, "the classical gap", style.ORANGE)],
        axis("labelled rows", True, tickformat="~s"),
        axis("gap above the train error", range=[0, 3]),
        shapes=[rule(1, "no error is above 1", "dot", upright=False)],
        height=_HEIGHT,
        showlegend=True,
    )


def participation(values: Floats, d_eff: float) -> Figure:
    ranks = np.arange(1, len(values) + 1)
    box = line([0.5, 0.5, d_eff + 0.5, d_eff + 0.5], [0, 1 / d_eff, 1 / d_eff, 0], "", style.BLUE)
    box |= {"name": f"{d_eff:.1f} equal directions", "hoverinfo": "skip"}
    traces = [bars(ranks, values, "eigenvalues", TERMS["prior"]), box]
    return figure(traces, DIRECTION, "share of the variance", height=_HEIGHT)


def strips(margins: dict[str, Floats]) -> Figure:
    """A strip of dots for each list of margins, with the mistakes as crosses."""
    values = np.array(list(margins.values()))
    heights = np.add.outer(np.arange(len(margins)), np.linspace(0.3, 0.8, values.shape[1]))
    wrong = values < 0
    titles = [f"<b>{capital(name)}</b>" for name in margins]
    traces = [
        points(values[~wrong], heights[~wrong], "right", style.BLUE, size=5),
        points(values[wrong], heights[wrong], "mistake", style.RED, "x", 7),
        texts([-2] * len(titles), np.arange(len(titles)) + 0.14, titles),
    ]
    return figure(
        traces,
        axis("each row's margin", range=[-2, 3.5]),
        axis("", range=[len(margins), 0], visible=False),
        shapes=[rule(0, dash="dot", layer="below")],
        margin=MARGIN,
        height=_HEIGHT,
    )


def plane(found: Plane) -> Panels:
    def outline(name: str, edge: Floats) -> style.Spec:
        fill = {"fill": "toself", "fillcolor": style.faded(TERMS[name], 0.2), "hoverinfo": "skip"}
        return line(edge[:, 0], edge[:, 1], name, TERMS[name], **fill)

    along = found.drawn[:, ::-1] * (1, -1) * 4 / np.linalg.norm(found.drawn, axis=1)[:, None]
    ends = np.stack([-along, along, along * np.nan], axis=1).reshape(-1, 2)
    thin = {"color": style.faded(style.BLUE, 0.5), "width": 1.2}
    weights = [
        outline("prior", found.prior_outline),
        outline("posterior", found.posterior_outline),
        points(found.drawn[:, 0], found.drawn[:, 1], "drawn probes", style.BLUE, size=5)
        | {"showlegend": False},
    ]
    features = [line(ends[:, 0], ends[:, 1], "drawn probes", style.BLUE, line=thin)]
    for code, (colour, symbol) in enumerate(((style.ORANGE, "circle"), (style.GREEN, "x"))):
        rows = found.rows[found.labels == code]
        features.append(points(rows[:, 0], rows[:, 1], "", colour, symbol, 7, showlegend=False))
    layout: style.Spec = {"margin": {"l": 58, "r": 4}, "height": 290, "showlegend": True}
    weight_axes = (
        axis("weight on feature 1", range=[-4, 6]),
        axis("weight on feature 2", scaleanchor="x"),
    )
    feature_axes = axis("feature 1", range=[-2, 2]), axis("feature 2", range=[-1.5, 1.5])
    return Panels(
        [figure(weights, *weight_axes, **layout), figure(features, *feature_axes, **layout)]
    )


def filling(found: Filling, is_even: bool) -> Figure:
    floor = -4.3
    marked = np.array([1, 5, 10, 15, 20])
    kept = found.even_noise if is_even else found.posterior_noise
    *glasses, level = vessels(found.prior_noise, kept, found.level, floor)
    return figure(
        glasses if is_even else [*glasses, level],
        axis("one vessel a direction", tickvals=marked - 1, ticktext=list(map(str, marked))),
        powers_of_ten("noise in the scores", range(-4, 1), range=[floor, 0.4]),
        barmode="overlay",
        margin={"l": 66},
        height=_HEIGHT - 30,
    )


def step_back(found: StepBack) -> Figure:
    wrong = line([-3, 0, 0, 6], [1, 1, 0, 0], "the probe errs", style.GREY, fill="tozeroy")
    traces = [
        wrong | {"fillcolor": style.faded(style.GREY, 0.2)},
        line(found.margins, found.loss, "chance of being unsafe", TERMS["noise"]),
        line(found.margins, found.loss * found.factor, "that chance, scaled up", TERMS["deployed"]),
    ]
    x = "a row's margin, in units of the noise"
    return figure(traces, x, axis("what the row is charged", range=[0, 2.05]), height=_HEIGHT)


def bound_by_kl(nats: Floats, bounds: Floats, loss: float, now: tuple[float, float]) -> Figure:
    traces = [
        line(nats, bounds, "bound", TERMS["randomized"]),
        points([now[0]], [now[1]], "yours", TERMS["randomized"], size=13, showlegend=False),
    ]
    return figure(
        traces,
        axis("KL (nats)", True, tickformat="~s"),
        axis("error rate", range=[0, 1.02]),
        shapes=[rule(loss, "noisy train error", upright=False, colour=TERMS["noise"])],
        height=_HEIGHT - 40,
    )


def chains(named: dict[str, Chain], colours: style.Colours = None) -> Figure:
    """Each link for each case. d_eff and KL are scaled to their largest, and the errors to 1."""
    links = {
        "Directions in use, d_eff": [(each.d_eff, f"{each.d_eff:.1f}") for each in named.values()],
        "KL, in nats": [(each.kl, f"{each.kl:,.0f}") for each in named.values()],
        "Noisy train error": [(each.loss, f"{each.loss:.3f}") for each in named.values()],
        "Bound": [(each.bound, rounded_up(each.bound)) for each in named.values()],
    }
    return _side_by_side(links, style.colours_for(named, colours), scaled=2, height=_HEIGHT)


def pointing(found: Pointing) -> Figure:
    described, pointed = found.described, found.pointed
    links = {
        "Price, in nats": [(nats, f"{nats:,.0f}") for nats in (described.kl, pointed.nats)],
        "Train error": [(error, f"{error:.3f}") for error in (described.loss, found.train_error)],
        "Bound": [(bound, rounded_up(bound)) for bound in (described.bound, pointed.bound)],
    }
    colours = {"describing": TERMS["randomized"], "pointing": TERMS["clusters"]}
    return _side_by_side(links, colours, scaled=1, height=250)


def _side_by_side(
    links: dict[str, list[tuple[float, str]]], cases: dict[str, str], scaled: int, height: int
) -> Figure:
    """A bar for each link and case, in its colour. The first `scaled` links fill the width."""
    sizes = np.array([[size for size, _ in link] for link in links.values()])
    sizes[:scaled] /= sizes[:scaled].max(axis=1, keepdims=True)
    tops = np.arange(len(links)) * (len(cases) + 1.4)
    traces = [texts([0] * len(links), tops, [f"<b>{title}</b>" for title in links])]
    for case, (name, colour) in enumerate(cases.items()):
        places = tops + case + 1
        look = {"orientation": "h", "width": 0.8, "hoverinfo": "skip"}
        traces += [
            bars(sizes[:, case], places, style.plain(name), colour, **look),
            texts(sizes[:, case], places, [f" {link[case][1]}" for link in links.values()]),
        ]
    return figure(
        traces,
        axis("", range=[0, 1.2], visible=False),
        axis("", range=[tops[-1] + len(cases) + 0.6, -0.6], visible=False),
        margin=MARGIN | {"b": 8},
        barmode="overlay",
        height=height,
        showlegend=True,
    )


def draws(found: list[Draw]) -> Figure:
    numbers = np.arange(1, len(found) + 1)
    truth = np.array([each.true_error for each in found])
    traces = [line(numbers, truth, "true error", style.GREY)]
    for kind in found[0].bounds:
        values = np.array([each.bounds[kind] for each in found])
        traces.append(points(numbers, values, BOUNDS[kind].title, TERMS[kind], size=7))
        if (failed := values < truth).any():
            name = f"{BOUNDS[kind].title} failed"
            traces.append(points(numbers[failed], values[failed], name, style.RED, "x", 12))
    return figure(traces, "experiment", axis("error rate", rangemode="tozero"), height=_HEIGHT)
