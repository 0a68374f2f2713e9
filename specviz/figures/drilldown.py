"""The directions, classes and rows behind a bound."""

import numpy as np

from specviz.analysis.breakdown import class_losses, commonest_confusions
from specviz.analysis.results import Analysis
from specviz.bounds.clusters import Clusters
from specviz.errors import InputError
from specviz.figures import style
from specviz.figures.eigenvalues import direction_axis
from specviz.figures.style import TERMS, Figure, bars, binned, figure, line, rule

MOST_CLASSES = 15
_MOST_PAIRS = 10


def kl_by_direction(analysis: Analysis, kind: str = "randomized") -> Figure:
    parts = analysis.bound(kind).directions()
    ranks = style.shown_ranks(len(analysis.energy))
    runs = {"text": style.run_names(ranks), "hovertemplate": "Direction %{text}: %{y:.3g}"}
    traces = [
        line(ranks, binned(terms, ranks), name, TERMS[name], stackgroup="kl") | runs
        for name, terms in parts.items()
    ]
    x = direction_axis(is_averaged=len(ranks) < len(analysis.energy))
    return figure(traces, x, "nats paid in the direction", height=340)


def nats_by_class(analysis: Analysis) -> Figure:
    """The classes that the cluster bound pays most to name. It pays nothing by direction."""
    nats = analysis.clusters.naming.nats_by_class
    order = np.argsort(-nats, kind="stable")[:MOST_CLASSES]
    trace = bars(nats[order], np.arange(len(order)), "", TERMS[Clusters.key], orientation="h")
    trace["hovertemplate"] = "%{x:.1f} nats<extra></extra>"
    names = style.named_ticks([analysis.classes[code] for code in order], autorange="reversed")
    dearest = f", for the dearest {len(order)}" if len(order) < analysis.k else ""
    return figure([trace], f"nats{dearest}", names, height=340)


def margin_histogram(analysis: Analysis, kind: str = "randomized") -> Figure:
    """The train rows' margins as this bound sees them, with the threshold that it sets."""
    margins, title, threshold = analysis.bound(kind).margins(analysis.classifier(kind))
    size = max(float(np.ptp(margins)), 1e-9) / 50
    edges = size * np.arange(np.floor(margins.min() / size) - 1, np.ceil(margins.max() / size) + 2)
    groups = {
        "wrong": (margins <= 0, style.GREY),
        "narrowly right": ((margins > 0) & (margins < threshold), TERMS["noise"]),
        "right": ((margins > 0) & (margins >= threshold), style.BLUE),
    }
    traces = [
        bars(edges[:-1] + size / 2, np.histogram(margins[members], edges)[0], name, colour)
        | {"hovertemplate": "%{y} rows near %{x:.2f}"}
        for name, (members, colour) in groups.items()
        if members.any()
    ]
    marks = [rule(threshold, f"threshold {threshold:.3g}")]
    return figure(
        traces, title, "train rows", shapes=marks, barmode="stack", bargap=0.05, height=340
    )


def loss_by_class(analysis: Analysis, kind: str = "randomized") -> Figure:
    """The classes with the highest loss."""
    counts, errors, losses = class_losses(analysis, kind)
    order = [code for code in np.argsort(-losses) if counts[code]][:MOST_CLASSES]
    shared = {"orientation": "h", "customdata": counts[order]}
    shared |= {"hovertemplate": "%{x:.3f} over %{customdata} rows"}
    rows = np.arange(len(order))
    traces = [
        bars(errors[order], rows, "train error", TERMS["train error"], **shared),
        bars(losses[order], rows, "noisy train error", TERMS["noise"], **shared),
    ]
    traces = traces[:1] if np.array_equal(errors, losses) else traces
    names = style.named_ticks([analysis.classes[code] for code in order], autorange="reversed")
    return figure(traces, "share of the class's train rows", names, height=340)


def commonest_mistakes(analysis: Analysis) -> Figure:
    """The pairs of classes that are confused most. Unlike a matrix, it suits any number of them."""
    if analysis.per_class is None:
        raise InputError("The commonest mistakes need labelled test rows.")
    true, predicted, counts = commonest_confusions(analysis, _MOST_PAIRS)
    names = [style.plain(name, 20) for name in analysis.classes]
    labels = [
        f"<b>{names[one]}</b> taken for <b>{names[other]}</b>"
        for one, other in zip(true, predicted, strict=True)
    ]
    places = np.arange(len(counts))
    pairs = bars(counts, places + 0.42, "mistakes", style.SKY, orientation="h", width=0.36)
    pairs["customdata"] = (true * analysis.k + predicted).tolist()
    pairs["hovertemplate"] = "%{x:,}<extra></extra>"
    return figure(
        [pairs, style.texts([0] * len(labels), places, labels)],
        style.axis(f"test {analysis.unit}", rangemode="nonnegative"),
        style.axis("", range=[len(labels), -0.4], visible=False),
        margin={"l": 16, "t": 24},
        height=110 + 36 * len(labels),
        showlegend=False,
    )


def confusion_matrix(analysis: Analysis) -> Figure:
    """Where the test rows of each class end up. The shade is the share of that class."""
    found = analysis.per_class
    if found is None or found.confusion is None:
        raise InputError("A confusion matrix needs labelled test rows, and at most 100 classes.")
    heat = {
        "type": "heatmap",
        "z": style.compact(found.confusion / np.maximum(found.counts, 1)[:, None]),
        "text": [[count or "" for count in row] for row in found.confusion.tolist()],
        "texttemplate": "%{text}" if analysis.k <= MOST_CLASSES else "",
        # See-through, so that the counts can be read in either theme.
        "colorscale": [
            [0, style.faded(style.SKY, 0)],
            [0.3, style.faded(style.SKY, 0.4)],
            [1, style.faded(style.BLUE, 0.6)],
        ],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "hoverinfo": "skip",
    }
    # A heat map's cells cannot be clicked, so an unseen point stands in each that has rows.
    true, predicted = np.nonzero(found.confusion)
    cells = style.points(predicted, true, "", "rgba(0,0,0,0)", "square", 18, showlegend=False)
    cells["customdata"] = (true * analysis.k + predicted).tolist()
    cells["text"] = [f"{count:,}" for count in found.confusion[true, predicted]]
    cells["hovertemplate"] = "%{y} taken for %{x}: %{text}<extra></extra>"
    across = style.named_ticks(found.names, range=[-0.5, analysis.k - 0.5], tickangle=-60)
    return figure(
        [heat, cells],
        across | style.axis("taken for"),
        style.named_ticks(found.names, range=[analysis.k - 0.5, -0.5]),
        margin={"t": 24},
        height=min(900, 230 + 26 * analysis.k),
    )
