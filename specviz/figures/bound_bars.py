"""The paper formula and the certificates: side by side, and taken apart."""

from collections.abc import Collection
from itertools import groupby
from textwrap import wrap

import numpy as np

from specviz.analysis.breakdown import steps
from specviz.analysis.results import Analysis
from specviz.bounds import BOUNDS, CERTIFICATES, by_need
from specviz.bounds.paper import PaperEstimate
from specviz.bounds.problem import TRAIN
from specviz.figures import style
from specviz.figures.style import TERMS, Figure, Spec, axis, bars, figure, points, rule
from specviz.words import capital

PAPER = PaperEstimate.key
# In pixels, from the top down. A bar lies under its label, so that it keeps the whole width.
_HEADING = 25
ROW = 41
BAR = 13
UNDER_LABEL = 17
MARGIN = {"l": 16, "r": 16, "t": 50, "b": 60}


def bounds(analysis: Analysis, true_error: float | None = None) -> Figure:
    """Each certificate against the error, in the order of what it needs; then the paper formula."""
    return some_bounds(analysis, analysis.bounds, true_error)


def some_bounds(
    analysis: Analysis, kinds: Collection[str], true_error: float | None = None
) -> Figure:
    certificates = by_need(kind for kind in kinds if kind != PAPER)
    groups = {}
    for rows, own_kinds in groupby(certificates, lambda kind: BOUNDS[kind].reads[-1]):
        heading = f"From {rows} alone" if rows == TRAIN else f"From {rows}"
        groups[heading] = list(own_kinds)
    if PAPER in kinds:
        groups["No guarantee"] = [PAPER]
    labels: dict[float, str] = {}
    places: dict[str, float] = {}
    depth = 12.0
    for heading, own in groups.items():
        labels[depth] = f"<span style='font-size:11px'>{heading.upper()}</span>"
        for kind in own:
            labels[depth + _HEADING - 6] = _label(analysis, kind)
            places[kind] = depth + _HEADING - 6 + UNDER_LABEL
            depth += ROW
        depth += _HEADING
    traces = [_bar(analysis, kind, place) for kind, place in places.items()]
    traces.append(style.texts([0] * len(labels), list(labels), list(labels.values())))

    errors = {place: analysis.covered_error(kind) for kind, place in places.items()}
    if analysis.test_error is not None:
        traces.append(_marks(errors, "held-out error", "diamond", "white"))
    if true_error is not None:
        traces.append(_marks(dict.fromkeys(errors, true_error), "true error", "circle", "black"))
    elif analysis.fitted.true_error is not None:
        # The noisy probe's is not measured, and that of its centre would flatter it.
        errors = {
            place: analysis.classifier(kind).true_error
            for kind, place in places.items()
            if kind == PAPER or not CERTIFICATES[kind].is_noisy
        }
        traces.append(_marks(errors, "true error", "circle", "black"))
    return figure(
        traces,
        axis("error rate", range=[0, 1.02], tickvals=np.linspace(0, 1, 6), tickformat="~g"),
        axis("", range=[depth - 10, 0], visible=False),
        shapes=[vacuous_zone(analysis.vacuous_at)],
        margin=MARGIN,
        barmode="overlay",
        height=depth - 10 + MARGIN["t"] + MARGIN["b"],
        showlegend=True,
    )


def vacuous_zone(start: float, end: float = 1) -> Spec:
    look = {"type": "rect", "line": {"width": 0}, "fillcolor": style.faded(style.GREY, 0.18)}
    return rule(start, "vacuous", x1=end, layer="below") | look


def paper_value(value: float | None, end_of_scale: float) -> str:
    if value is None:
        return "does not apply"
    if value > end_of_scale:
        return f"{value:,.3f}, off the scale →"
    return f"{value:,.3f}"


def _label(analysis: Analysis, kind: str) -> str:
    title = f"<b>{capital(BOUNDS[kind].title)}</b>"
    if kind == PAPER:
        return f"{title} {paper_value(analysis.paper.bound, 1)}"
    certificate = analysis.certificates[kind]
    error = analysis.covered_error(kind)
    label = f"{title} {certificate.quote.text()}"
    if certificate.quote.caveat:
        return label
    whose = "the error" if certificate.own_error is None else f"its error {error:.3f}"
    return f"{label}, {certificate.bound / error:.1f} × {whose}" if error else label


def _bar(analysis: Analysis, kind: str, place: float) -> Spec:
    bound = analysis.bounds[kind]
    hover = "<br>".join([*wrap(bound.covers, 44), f"Key: {kind}<extra></extra>"])
    bar = bars([min(bound.bound or 0, 1)], [place], kind, TERMS[kind], orientation="h", width=BAR)
    return bar | {"showlegend": False, "hovertemplate": hover, "marker": look_of(analysis, kind)}


def look_of(analysis: Analysis, kind: str) -> Spec:
    """Only a certificate that is not in doubt is solid."""
    if kind not in CERTIFICATES:
        return style.hatched(TERMS[kind])
    return style.hollow() if analysis.certificates[kind].in_doubt else {"color": TERMS[kind]}


def _marks(errors: dict[float, float | None], name: str, symbol: str, colour: str) -> Spec:
    edge = {"width": 1.2, "color": "black" if colour == "white" else "white"}
    marker = {"symbol": symbol, "size": 10, "color": colour, "line": edge}
    values = np.array(list(errors.values()), float)
    return points(values, list(errors), name, colour, marker=marker, hovertemplate="%{x:.3f}")


def paper_waterfall(analysis: Analysis) -> Figure:
    return waterfall(analysis, PAPER)


def waterfall(analysis: Analysis, kind: str = "randomized") -> Figure:
    """A bound term by term, from the top down."""
    terms, sizes = zip(*steps(analysis, kind), strict=True)
    value = terms[-1].level
    title = capital(BOUNDS[kind].title)
    total = f"{value:.3f}"
    if kind in CERTIFICATES:
        total = analysis.certificates[kind].quote.text()
    labels = [f"{capital(terms[0].name)} {sizes[0]:.3f}"]
    for term, size in zip(terms[1:], sizes[1:], strict=True):
        labels.append(f"{capital(term.name)} {size:+.3f}".replace(" -0.", " −0."))
    labels.append(f"<b>{title} {total}</b>")
    places = 12 + ROW * np.arange(len(labels))
    shared = {"orientation": "h", "width": BAR, "showlegend": False}
    colours = [TERMS.get(term.name, TERMS["noise"]) for term in terms]
    meanings = [capital(term.meaning) for term in terms]
    traces = [
        bars(sizes, places[:-1] + UNDER_LABEL, "parts", colours, base=np.cumsum(sizes) - sizes)
        | {"hovertext": meanings, "hovertemplate": "%{hovertext}<extra></extra>", **shared},
        bars([value], places[-1:] + UNDER_LABEL, kind, None, marker=look_of(analysis, kind))
        | {"hovertemplate": f"Key: {kind}<extra></extra>", **shared},
        style.texts([0] * len(labels), places, labels),
    ]
    right = 1.02 * max(1, *(term.level for term in terms))
    depth = ROW * len(labels) + 4
    return figure(
        traces,
        axis("error rate", range=[0, right]),
        axis("", range=[depth, 0], visible=False),
        shapes=[vacuous_zone(analysis.vacuous_at, right)],
        showlegend=True,
        barmode="overlay",
        margin=MARGIN,
        height=depth + MARGIN["t"] + MARGIN["b"],
    )
