"""What the directions mean: the classes along one of them, and the labels across all."""

import numpy as np

from specviz.figures import style
from specviz.figures.panels import Panels
from specviz.figures.style import Colours, Figure, axis, bars, figure, line, plain, points
from specviz.studies.directions import Direction
from specviz.studies.label_spectrum import LabelSpectra

MOST_CLASSES = 20


def class_spreads(direction: Direction) -> Figure:
    """Each class's median, middle half and middle 90%. Of many classes, those at the two ends."""
    names = sorted(direction.spreads, key=lambda name: direction.spreads[name][2])
    between, half = len(names) - MOST_CLASSES, MOST_CLASSES // 2
    if between > 0:
        names = names[:half] + names[-half:]
    first, low, median, high, last = np.array([direction.spreads[name] for name in names]).T
    places = np.arange(len(names))
    if between > 0:  # without a gap, the two ends would look like two camps
        places[half:] += 1
        names.insert(half, f"({between:,} more)")
    shared = {"orientation": "h", "hoverinfo": "skip"}
    traces = [
        bars(last - first, places, "90% of rows", style.GREY, base=first, width=0.1, **shared),
        bars(high - low, places, "half", style.SKY, base=low, width=0.6, **shared),
        points(median, places, "median", style.BLUE, size=9, hovertemplate="%{x:.3g}"),
    ]
    left, right, marks = first.min(), last.max(), []
    if direction.is_mostly_the_mean:  # from zero, the classes are seen to lie on one side
        left, marks = min(left, 0), [style.rule(0)]
    room = (right - left) / 20 or 1
    return figure(
        traces,
        axis("place along the direction", range=[left - room, right + room]),
        style.named_ticks(names, range=[len(names) - 0.5, -0.5]),
        shapes=marks,
        barmode="overlay",
        margin={"t": 24},
        height=95 + 24 * len(names),
        showlegend=False,
    )


def where_labels_live(found: LabelSpectra, colours: Colours = None) -> Figure:
    """The labels that the top directions explain, beside the variance that they hold."""
    return label_panels(found, colours).joined()


def label_panels(found: LabelSpectra, colours: Colours = None) -> Panels:
    colours = style.colours_for(found.shares, colours)
    explained, held = [], []
    for name, shares in found.shares.items():
        ranks = style.shown_ranks(len(shares.labels), 100)
        look = plain(name), colours[name]
        shared = {"legendgroup": name, "hovertemplate": "%{y:.1%} in the top %{x}"}
        explained += [
            line(ranks, shares.labels[ranks - 1], *look, **shared),
            line(ranks, shares.shuffled[ranks - 1], *look, "dot", showlegend=False, **shared),
        ]
        held.append(line(ranks, shares.variance[ranks - 1], *look, showlegend=False, **shared))
    explained.append(line([np.nan], [np.nan], "shuffled labels", style.GREY, "dot"))

    def panel(traces: list[style.Spec], title: str) -> Figure:
        y = axis(title, tickformat=".0%", range=[0, 1.02])
        # Both have room for the legend of the first, so that their plots are level.
        return figure(traces, style.count_axis("top directions"), y, margin={"t": 105}, height=430)

    return Panels(
        [
            panel(explained, "share of the labels explained"),
            panel(held, "share of the variance held"),
        ]
    )
