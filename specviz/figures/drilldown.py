"""The directions, classes and rows behind a spectral certificate."""

import numpy as np

from specviz.analysis.breakdown import class_losses, noise_margins
from specviz.analysis.results import Analysis
from specviz.figures import style
from specviz.figures.eigenvalues import DIRECTION
from specviz.figures.style import TERMS, Figure, bars, binned, figure, line, rule

MOST_CLASSES = 15


def kl_by_direction(analysis: Analysis, kind: str = "randomized") -> Figure:
    certificate, ranks = analysis.spectral(kind), style.shown_ranks(analysis.d)
    parts = {"kl_mean": certificate.kl_mean_terms, "kl_variance": certificate.kl_variance_terms}
    traces = [
        line(ranks, binned(terms, ranks), name, TERMS[name], stackgroup="kl")
        for name, terms in parts.items()
    ]
    return figure(traces, style.count_axis(DIRECTION), "nats paid in the direction", height=340)


def margin_histogram(analysis: Analysis, kind: str = "randomized") -> Figure:
    """Margins in units of the posterior's noise, with the threshold theta. `kind` may also be
    "paper formula", for the plain margins with the threshold gamma."""
    if kind == "paper formula":
        margins, threshold = analysis.fitted.train.margins, analysis.mean_margin
        title, mark = "margin", f"γ = {threshold:.2f}"
    else:
        margins, threshold = noise_margins(analysis, kind), analysis.spectral(kind).choice.theta
        title, mark = "margin, in standard deviations of the noise", f"θ = {threshold:g}"
    size = max(float(np.ptp(margins)), 1e-9) / 50
    edges = size * np.arange(np.floor(margins.min() / size) - 1, np.ceil(margins.max() / size) + 2)
    groups = {
        "wrong": (margins <= 0, style.GREY),
        "right, under the threshold": ((margins > 0) & (margins < threshold), TERMS["noise"]),
        "right": ((margins > 0) & (margins >= threshold), style.BLUE),
    }
    traces = [
        bars(edges[:-1] + size / 2, np.histogram(margins[members], edges)[0], name, colour)
        | {"hovertemplate": "%{y} rows near %{x:.2f}"}
        for name, (members, colour) in groups.items()
        if members.any()
    ]
    marks = [rule(threshold, f"threshold {mark}")]
    return figure(
        traces, title, "train rows", shapes=marks, barmode="stack", bargap=0.05, height=340
    )


def loss_by_class(analysis: Analysis, kind: str = "randomized") -> Figure:
    """The classes with the highest loss."""
    found = class_losses(analysis, kind)
    order = [code for code in np.argsort(-found.losses) if found.counts[code]][:MOST_CLASSES]
    shared = {"orientation": "h", "customdata": found.counts[order]}
    shared |= {"hovertemplate": "%{x:.3f} over %{customdata} rows"}
    rows = np.arange(len(order))
    traces = [
        bars(found.errors[order], rows, "train error", TERMS["train error"], **shared),
        bars(found.losses[order], rows, "loss with noise", TERMS["noise"], **shared),
    ]
    names = style.named_ticks([analysis.classes[code] for code in order], autorange="reversed")
    return figure(traces, "share of the class's train rows", names, height=340)
