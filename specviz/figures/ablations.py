"""The ablations side by side."""

import numpy as np

from specviz.figures import style
from specviz.figures.bound_bars import BAR, MARGIN, PAPER, ROW, UNDER_LABEL, look_of
from specviz.figures.style import TERMS, Figure, Spec, axis, bars, figure
from specviz.studies.ablations import Ablations
from specviz.words import capital


def ablation_rows(found: Ablations) -> Figure:
    """The noisy-probe bound of each row, and beside it the paper formula where that applies."""
    titles, analyses = list(map(capital, found.analyses)), list(found.analyses.values())
    places = 12 + ROW * np.arange(len(titles))
    shared = {"orientation": "h", "width": BAR, "showlegend": False, "hoverinfo": "skip"}
    traces, labels = [], []
    for title, each, place in zip(titles, analyses, places + UNDER_LABEL, strict=True):
        certificate, error = each.randomized, each.randomized.own_error
        look = look_of(each, certificate.key)
        traces.append(bars([certificate.bound], [place], title, None, marker=look, **shared))
        labels.append(
            f"<b>{title}</b> {certificate.quote.text()}"
            + ("" if error is None else f" (errs on {error:.3f})")
        )
    traces.append(style.texts([0] * len(titles), places, labels))
    x = axis(f"{analyses[0].randomized.title} (proved)", range=[0, 1])

    beside: Spec = {}
    values = [each.paper.bound for each in analyses]
    if any(values):
        right = min(max(1, *filter(None, values)), 5)  # without l2 it reaches thousands
        lengths = [min(value or 0, right) for value in values]
        labels = [
            f"<b>{title}</b> does not apply"
            if value is None
            else f"<b>{title}</b> {value:,.3f}{', off the scale →' * (value > right)}"
            for title, value in zip(titles, values, strict=True)
        ]
        look = style.hatched(TERMS[PAPER])
        traces += [
            bars(lengths, places + UNDER_LABEL, PAPER, None, marker=look, xaxis="x2", **shared),
            style.texts([0] * len(titles), places, labels) | {"xaxis": "x2"},
        ]
        x["domain"] = [0, 0.47]
        beside["xaxis2"] = axis(f"{PAPER} (no guarantee)", domain=[0.53, 1], range=[0, right])
    depth = ROW * len(titles)
    return figure(
        traces,
        x,
        axis("", range=[depth, 0], visible=False),
        barmode="overlay",
        margin=MARGIN,
        height=depth + MARGIN["t"] + MARGIN["b"],
        **beside,
    )
