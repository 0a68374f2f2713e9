"""What the directions mean: the classes along one of them, and the labels across all."""

import numpy as np

from specviz.figures import style
from specviz.figures.style import Colours, Figure, axis, bars, figure, line, plain, points
from specviz.studies.directions import Direction
from specviz.studies.label_spectrum import LabelSpectra

MOST_CLASSES = 20


def class_spreads(direction: Direction) -> Figure:
    """Each class's median, middle half and middle 90%. Of many classes, those at the two ends."""
    names = sorted(direction.spreads, key=lambda name: direction.spreads[name][2])
    if len(names) > MOST_CLASSES:
        names = names[: MOST_CLASSES // 2] + names[-MOST_CLASSES // 2 :]
    first, low, median, high, last = np.array([direction.spreads[name] for name in names]).T
    places, shared = np.arange(len(names)), {"orientation": "h", "hoverinfo": "skip"}
    traces = [
        bars(last - first, places, "90% of rows", style.GREY, base=first, width=0.1, **shared),
        bars(high - low, places, "half", style.SKY, base=low, width=0.6, **shared),
        points(median, places, "median", style.BLUE, size=9, hovertemplate="%{x:.3g}"),
    ]
    room = (last.max() - first.min()) / 20 or 1
    return figure(
        traces,
        axis("place along the direction", range=[first.min() - room, last.max() + room]),
        style.named_ticks(names, range=[len(names) - 0.5, -0.5]),
        barmode="overlay",
        margin={"t": 24},
        height=95 + 24 * len(names),
        showlegend=False,
    )


def where_labels_live(found: LabelSpectra, colours: Colours = None) -> Figure:
    """The labels that the top directions explain, beside the variance that they hold."""
    colours, traces = style.colours_for(found.shares, colours), []
    for name, shares in found.shares.items():
        ranks, look = style.shown_ranks(len(shares.labels), 100), (plain(name), colours[name])
        shared = {"legendgroup": name, "hovertemplate": "%{y:.1%} in the top %{x}"}
        traces += [
            line(ranks, shares.labels[ranks - 1], *look, **shared),
            line(ranks, shares.shuffled[ranks - 1], *look, "dot", showlegend=False, **shared),
            line(ranks, shares.variance[ranks - 1], *look, xaxis="x2", yaxis="y2", **shared)
            | {"showlegend": False},
        ]
    traces.append(line([np.nan], [np.nan], "shuffled labels", style.GREY, "dot"))
    share = {"tickformat": ".0%", "range": [0, 1.02]}
    return figure(
        traces,
        style.count_axis("top directions", domain=[0, 0.45]),
        axis("share of the labels explained") | share,
        xaxis2=style.count_axis("top directions", domain=[0.55, 1], anchor="y2"),
        yaxis2=axis("share of the variance held", anchor="x2") | share,
    )
