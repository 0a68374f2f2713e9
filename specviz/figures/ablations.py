"""The ablations side by side."""

import numpy as np

from specviz.figures import style
from specviz.figures.bound_bars import BAR, MARGIN, PAPER, ROW, UNDER_LABEL, look_of, paper_value
from specviz.figures.panels import Panels
from specviz.figures.style import TERMS, Figure, Spec, axis, bars, figure
from specviz.studies.ablations import Ablations
from specviz.words import capital

_TOP = 12  # pixels above the first label


def ablation_rows(found: Ablations) -> Figure:
    """The noisy-probe bound of each row, and beside it the paper formula where that applies."""
    return ablation_panels(found).joined()


def ablation_panels(found: Ablations) -> Panels:
    if any(each.paper.bound for each in found.analyses.values()):
        return Panels([_certificates(found), _paper_formula(found)])
    return Panels([_certificates(found)])


def _certificates(found: Ablations) -> Figure:
    traces, labels = [], []
    for index, (name, analysis) in enumerate(found.analyses.items()):
        certificate = analysis.randomized
        traces.append(_bar(index, certificate.bound, name, look_of(analysis, certificate.key)))
        label = f"<b>{capital(name)}</b> {certificate.quote.text()}"
        if certificate.own_error is not None:
            label += f" (errs on {certificate.own_error:.3f})"
        labels.append(label)
    return _labelled(traces, labels, axis(f"{certificate.title} (proved)", range=[0, 1]))


def _paper_formula(found: Ablations) -> Figure:
    values = {name: analysis.paper.bound for name, analysis in found.analyses.items()}
    right = min(max(1, *filter(None, values.values())), 5)  # without l2 it reaches thousands
    traces, labels = [], []
    for index, (name, value) in enumerate(values.items()):
        traces.append(_bar(index, min(value or 0, right), PAPER, style.hatched(TERMS[PAPER])))
        labels.append(f"<b>{capital(name)}</b> {paper_value(value, right)}")
    return _labelled(traces, labels, axis(f"{PAPER} (no guarantee)", range=[0, right]))


def _bar(index: int, length: float, name: str, look: Spec) -> Spec:
    place = _TOP + ROW * index + UNDER_LABEL
    bar = bars([length], [place], capital(name), None, marker=look, orientation="h", width=BAR)
    return bar | {"showlegend": False, "hoverinfo": "skip"}


def _labelled(traces: list[Spec], labels: list[str], x: Spec) -> Figure:
    depth = ROW * len(labels)
    places = _TOP + ROW * np.arange(len(labels))
    return figure(
        [*traces, style.texts([0] * len(labels), places, labels)],
        x,
        axis("", range=[depth, 0], visible=False),
        barmode="overlay",
        margin=MARGIN,
        height=depth + MARGIN["t"] + MARGIN["b"],
    )
