"""The figures behind a recommendation, all of the tuned probe."""

from collections.abc import Mapping, Sequence

import numpy as np

from specviz.errors import InputError
from specviz.figures import style
from specviz.figures.style import Colours, Figure, axis, figure, line, plain, points
from specviz.studies.comparison import Comparison
from specviz.studies.few_labels import ShotCurve
from specviz.studies.recommendation import Contest, Differences

COSTS = {
    "width": "width (features a row)",
    "parameters": "parameters of the encoder",
    "images_per_second": "images a second (more is cheaper)",
}
_HEIGHT = 380
MOST_CLASSES = 20


def error_against_cost(
    comparison: Comparison | Contest, cost: str = "width", colours: Colours = None
) -> Figure:
    """Tuned errors with 95% intervals. A filled point is the best or is tied with it."""
    contest = comparison.contest if isinstance(comparison, Comparison) else comparison
    if cost not in (known := contest.known_costs()):
        raise InputError(f"These sets have no tuned errors to show against {cost}; try {known}.")
    found = contest.recommendation()
    colours = style.colours_for(contest.names, colours)
    shown = [
        (each.name, price, each.tuned.test_error, *each.tuned.interval)
        for each in contest.candidates
        if each.tuned and (price := getattr(each.cost, cost)) is not None
    ]
    names, prices, errors, lows, highs = (np.array(column) for column in zip(*shown, strict=True))
    traces = []
    for at, name in enumerate(names):
        own = [at]
        is_level = found is not None and name in (found.best, *found.tied_with)
        trace = points(prices[own], errors[own], plain(name), colours[name], size=14)
        if not is_level:
            trace["marker"] |= {"symbol": "circle-open", "line": {"width": 2.5}}
        trace["error_y"] = style.whiskers(errors[own], lows[own], highs[own], colours[name])
        traces.append(trace | {"showlegend": False, "hovertemplate": "%{y:.3f} at %{x:,}"})
    room = (highs.max() - lows.min()) / 10
    bottom = lows.min() - room
    top = highs.max() + room
    right = max(prices.max(), 1)
    labels = style.labels_beside(names.tolist(), prices, errors, top - bottom, _HEIGHT)
    return figure(
        traces,
        axis(COSTS[cost], range=[-0.03 * right, 1.55 * right]),
        axis("held-out error of the tuned probe", range=[bottom, top]),
        annotations=labels,
        margin={"t": 24},
    )


def in_order(comparison: Comparison, order: Sequence[str] | None = None) -> Figure:
    """Layers or checkpoints as lines: both probes' errors above, and S below."""
    names = list(order or comparison.contest.names)
    picks = [comparison.contest.names.index(name) for name in names]
    places = np.arange(len(names))
    probes = [comparison.contest.candidates[at].tuned for at in picks]
    lows, highs = np.array([each.interval if each else (np.nan, np.nan) for each in probes]).T
    tuned = comparison.tuned_errors[picks]
    shared = {"mode": "lines+markers", "hovertemplate": "%{y:.3g}"}
    traces = [
        line(
            places,
            tuned,
            "tuned probe",
            style.BLUE,
            error_y=style.whiskers(tuned, lows, highs, style.BLUE),
        ),
        line(places, comparison.paper_errors[picks], "the paper's probe", style.GREY, "dot"),
        line(places, np.array(comparison.measure("S"))[picks], "S", style.ORANGE, yaxis="y2"),
    ]
    return figure(
        [trace | shared for trace in traces],
        style.named_ticks(names, anchor="y2", autotickangles=[0, -30, -90]),
        axis("held-out error", domain=[0.4, 1], rangemode="tozero"),
        yaxis2=axis("S", domain=[0, 0.32], rangemode="tozero"),
        height=480,
    )


def few_labels(curves: Mapping[str, ShotCurve], colours: Colours = None) -> Figure:
    """The mean error, in a band of one standard deviation over the seeds."""
    colours = style.colours_for(curves, colours)
    height = 440
    traces = []
    top = max(curve.errors.max() for curve in curves.values()) + 0.02
    for name, curve in curves.items():
        mean = curve.errors.mean(axis=1)
        spread = curve.errors.std(axis=1, ddof=1)
        traces += [
            style.band(curve.shots, mean - spread, mean + spread, colours[name]),
            line(
                curve.shots,
                mean,
                plain(name),
                colours[name],
                mode="lines+markers",
                showlegend=False,
            ),
        ]
    last_shots, last_errors = np.array(
        [(c.shots[-1], c.errors[-1].mean()) for c in curves.values()]
    ).T
    ticks = np.unique(np.concatenate([curve.shots for curve in curves.values()]))
    right = 1.55 * np.log10(max(ticks[-1], 2))  # with room for the names
    return figure(
        traces,
        axis("labels a class", type="log", tickvals=ticks, range=[-0.05, right]),
        axis("held-out error", range=[0, top]),
        annotations=style.labels_beside(
            list(curves), np.log10(last_shots), last_errors, top, height
        ),
        height=height,
        margin={"t": 24},
    )


def differences(found: Differences, colours: Colours = None) -> Figure:
    """By class, the test rows that only one of two encoders gets right."""
    colours = style.colours_for(found.names, colours)
    counts = found.by_class
    leads = counts[0] - counts[1]
    shown = np.lexsort((-counts.sum(axis=0), -np.abs(leads)))[:MOST_CLASSES]
    shown = shown[np.argsort(leads[shown], kind="stable")]
    traces = [
        style.bars(
            side * own[shown], np.arange(len(shown)), f"only {plain(name)} is right", colours[name]
        )
        | {"orientation": "h", "text": own[shown].tolist(), "textposition": "outside"}
        | {"customdata": found.tested[shown], "hovertemplate": "%{text} of %{customdata} test rows"}
        for name, own, side in zip(found.names, counts, (-1, 1), strict=True)
    ]
    reach = 1.15 * max(counts.max(), 1)
    return figure(
        traces,
        axis("test rows", range=[-reach, reach], showticklabels=False),
        style.named_ticks([found.classes[code] for code in shown]),
        barmode="relative",
        height=130 + 27 * len(shown),
    )
