"""The figures of the Learn page."""

import numpy as np

from specviz.arrays import Floats
from specviz.figures import style
from specviz.figures.eigenvalues import DIRECTION
from specviz.figures.style import TERMS, Figure, axis, bars, figure, line, points, rule
from specviz.studies.lesson import Counting, Draw, Filling, Plane, StepBack


def counting(found: Counting) -> Figure:
    traces = [
        line(found.counts, found.by_dimensions, "counting all d dimensions", style.ORANGE),
        line(found.counts, found.by_d_eff, "counting d_eff", style.BLUE),
    ]
    return figure(
        traces,
        style.count_axis("labelled rows n"),
        axis("gap between train and true error", range=[0, 3]),
        shapes=[rule(1, "vacuous above", "dot", upright=False)],
    )


def participation(values: Floats, d_eff: float) -> Figure:
    ranks = np.arange(1, len(values) + 1)
    box = line([0.5, 0.5, d_eff + 0.5, d_eff + 0.5], [0, 1 / d_eff, 1 / d_eff, 0], "", style.BLUE)
    box |= {"name": f"a flat spectrum of the same d_eff, {d_eff:.1f} wide", "hoverinfo": "skip"}
    traces = [bars(ranks, values, "eigenvalues", TERMS["prior"]), box]
    return figure(traces, DIRECTION, "share of the variance")


def plane(found: Plane) -> Figure:
    def outline(name: str, edge: Floats) -> style.Spec:
        fill = {"fill": "toself", "fillcolor": style.faded(TERMS[name], 0.2), "hoverinfo": "skip"}
        return line(edge[:, 0], edge[:, 1], name, TERMS[name], **fill)

    along = found.drawn[:, ::-1] * (1, -1) * 4 / np.linalg.norm(found.drawn, axis=1)[:, None]
    ends = np.stack([-along, along, along * np.nan], axis=1).reshape(-1, 2)
    right = {"xaxis": "x2", "yaxis": "y2"}
    thin = {"color": style.faded(style.BLUE, 0.5), "width": 1.2}
    traces = [
        outline("prior", found.prior_outline),
        outline("posterior", found.posterior_outline),
        points(found.drawn[:, 0], found.drawn[:, 1], "drawn classifiers", style.BLUE, size=5),
        line(ends[:, 0], ends[:, 1], "their decision lines", style.BLUE, line=thin, **right),
    ]
    for code, (colour, symbol) in enumerate(((style.ORANGE, "circle"), (style.GREEN, "x"))):
        rows = found.rows[found.labels == code]
        traces.append(points(rows[:, 0], rows[:, 1], f"class {code}", colour, symbol, 7, **right))
    return figure(
        traces,
        axis("weight on feature 1", domain=[0, 0.46], range=[-4, 9]),
        axis("weight on feature 2", scaleanchor="x"),
        xaxis2=axis("feature 1", domain=[0.56, 1], anchor="y2", range=[-2, 2]),
        yaxis2=axis("feature 2", anchor="x2", range=[-1.5, 1.5]),
    )


def filling(found: Filling) -> Figure:
    ranks = np.arange(1, len(found.costs) + 1)
    traces = [
        bars(ranks, found.prior_noise, "prior noise", style.faded(TERMS["prior"], 0.5)),
        bars(ranks, found.posterior_noise, "posterior noise", TERMS["posterior"]),
        line([0.5, ranks[-1] + 0.5], [found.level] * 2, "water level", style.SKY, "dash"),
        bars(ranks, found.costs, "cost", TERMS["kl_variance"], xaxis="x2", yaxis="y2"),
    ]
    return figure(
        traces,
        axis(DIRECTION, domain=[0, 0.55]),
        axis("score noise in the direction", True, range=[-4.3, 0.2]),
        xaxis2=axis(DIRECTION, domain=[0.65, 1], anchor="y2"),
        yaxis2=axis("nats paid", anchor="x2", range=[0, 4]),
        barmode="overlay",
    )


def step_back(found: StepBack) -> Figure:
    wrong = line([-3, 0, 0, 6], [1, 1, 0, 0], "the probe errs", style.GREY, fill="tozeroy")
    traces = [
        wrong | {"fillcolor": style.faded(style.GREY, 0.2)},
        line(found.margins, found.loss, "loss with noise", TERMS["noise"]),
        line(found.margins, found.loss * found.factor, "loss / N(θ)", TERMS["deployed"]),
    ]
    x = "a row's margin, in standard deviations of the noise"
    return figure(traces, x, axis("loss", range=[0, 2.05]))


def inversions(budgets: Floats, by_root: Floats, by_kl: Floats) -> Figure:
    traces = [
        line(budgets, by_root, "square-root form", style.ORANGE),
        line(budgets, by_kl, "kl inversion", style.BLUE),
    ]
    return figure(
        traces,
        "complexity per row, (KL + confidence) / n",
        axis("bound on the true error", range=[0, 1.4]),
        shapes=[rule(1, "no error is higher", "dot", upright=False)],
    )


def draws(found: list[Draw]) -> Figure:
    numbers = np.arange(1, len(found) + 1)
    truth = np.array([each.true_error for each in found])
    traces = [line(numbers, truth, "true error", style.GREY)]
    for kind in found[0].bounds:
        values = np.array([each.bounds[kind] for each in found])
        traces.append(points(numbers, values, kind, TERMS[kind], size=7))
        if (failed := values < truth).any():
            name = f"{kind} failed"
            traces.append(points(numbers[failed], values[failed], name, style.RED, "x", 12))
    return figure(traces, "experiment", axis("error rate", rangemode="tozero"))
