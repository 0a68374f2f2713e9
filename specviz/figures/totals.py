"""The paper formula and the certificates: side by side, and taken apart."""

from collections.abc import Mapping
from textwrap import wrap

import numpy as np

from specviz.analysis.breakdown import steps
from specviz.analysis.results import Analysis
from specviz.bounds import BOUNDS, CERTIFICATES
from specviz.bounds.base import rounded_up
from specviz.bounds.paper import PaperEstimate
from specviz.bounds.problem import TRAIN
from specviz.figures import style
from specviz.figures.style import TERMS, Figure, Spec, axis, bars, figure, points, rule

PAPER = PaperEstimate.key
_UPRIGHT = {"textangle": -90, "textfont": {"size": 11}, "constraintext": "none"}
_IN_DOUBT = "in doubt: no guarantee"


def bounds(analysis: Analysis, true_error: float | None = None) -> Figure:
    """The paper formula and each certificate against the error."""
    certificates = analysis.certificates
    values = {kind: certificate.bound for kind, certificate in certificates.items()}
    quotes = {kind: certificate.quote for kind, certificate in certificates.items()}
    own_errors = {k: quote.own_error for k, quote in quotes.items() if quote.own_error is not None}
    paper = analysis.paper.bound
    right = (1.3 if analysis.failed_checks else 1.17) * max(1.0, min(paper or 0, 2.5))

    def label(kind: str) -> str:
        title, covers = BOUNDS[kind].title, BOUNDS[kind].covers
        key = "" if title == kind else f" ({kind})"
        own = f", errs on {own_errors[kind]:.3f}" if kind in own_errors else ""
        return f"<b>{title}</b>{key}{own}<br><span style='font-size:11px'>{covers}</span>"

    def text(kind: str) -> str:
        is_vacuous = values[kind] >= analysis.vacuous_at and not quotes[kind].in_doubt
        return quotes[kind].text() + " vacuous" * is_vacuous

    def group(kinds: list[str], name: str) -> Spec:
        lengths, colours = [values[k] for k in kinds], [TERMS[k] for k in kinds]
        texts = list(map(text, kinds))
        return bars(lengths, list(map(label, kinds)), name, colours, text=texts, **shared)

    shared: Spec = {"orientation": "h", "textposition": "outside", "cliponaxis": False}
    shared |= {"showlegend": False, "hovertemplate": "%{text}<extra></extra>", "width": 0.6}
    paper_text = "does not apply" if paper is None else f"{paper:.3f}"
    if paper is not None and paper > 2.5:
        paper_text = f"{paper:.3g} →"
    traces = [
        bars([min(paper or 0, 2.5)], [label(PAPER)], PAPER, None, text=[paper_text], **shared)
        | {"marker": style.hatched(TERMS[PAPER])},
        group([kind for kind in values if not quotes[kind].in_doubt], "certificates"),
    ]
    if doubted := [kind for kind in values if quotes[kind].in_doubt]:
        traces.append(group(doubted, _IN_DOUBT) | {"marker": style.hollow(), "showlegend": True})
    if marked := [kind for kind in own_errors if kind not in doubted]:
        traces.append(_own_errors([own_errors[k] for k in marked], list(map(label, marked))))
    lines = [rule(analysis.vacuous_at, f"vacuous from {analysis.vacuous_at:.2f}", "dot")]
    true_error = true_error or analysis.fitted.true_error
    if analysis.test_error is not None:
        lines.insert(0, rule(analysis.test_error, f"held-out error {analysis.test_error:.3f}"))
    if true_error is not None:
        lines.insert(0, rule(true_error, f"true error {true_error:.3f}", "solid"))
    return figure(
        traces,
        axis("error rate", range=[0, right]),
        axis(
            "",
            autorange="reversed",
            showgrid=False,
            categoryarray=list(map(label, analysis.bounds)),
        ),
        shapes=[
            each | {"layer": "below"} if each["x0"] > min(values.values()) else each
            for each in lines
        ],
        margin={"l": 340},
        barmode="overlay",
        height=130 + 42 * (len(values) + 1),
        showlegend=True,
    )


def _own_errors(errors: list[float], labels: list[str]) -> Spec:
    marker = {"symbol": "diamond", "size": 10, "color": "white", "line": {"width": 1.5}}
    name, hover = "held-out error of a bar's own probe", "%{x:.3f}<extra></extra>"
    return points(errors, [], name, "white", marker=marker, hovertemplate=hover) | {"y": labels}


def paper_waterfall(analysis: Analysis) -> Figure:
    return waterfall(analysis, PAPER)


def waterfall(analysis: Analysis, kind: str = "randomized") -> Figure:
    """A bound term by term."""
    terms, sizes = zip(*steps(analysis, kind), strict=True)
    shared = {"textposition": "outside", "cliponaxis": False, "showlegend": False}
    shared |= {"hovertemplate": "%{x}: %{text}<extra></extra>"}
    parts = bars(
        [_narrow(term.name) for term in terms],
        sizes,
        "parts",
        [TERMS.get(term.name, TERMS["noise"]) for term in terms],
        base=np.cumsum(sizes) - sizes,
        text=[f"{size:+.4f}" if index else f"{size:.4f}" for index, size in enumerate(sizes)],
    )
    value, vacuous_at = terms[-1].level, analysis.vacuous_at
    total = bars(
        [_narrow(kind)], [value], kind, TERMS[kind], text=[f"<b>{rounded_up(value, 4)}</b>"]
    )
    if kind not in CERTIFICATES:
        total |= {"text": [f"<b>{value:.4f}</b>"], "marker": style.hatched(TERMS[kind])}
    elif analysis.certificates[kind].in_doubt:
        total |= {"text": [f"{rounded_up(value, 4)}<br>in doubt"], "marker": style.hollow()}
    return figure(
        [parts | shared, total | shared],
        axis("", tickangle=0, tickfont={"size": 11}),
        axis("error rate", range=[0, 1.1 * max(vacuous_at, *(term.level for term in terms))]),
        shapes=[rule(vacuous_at, "vacuous from here", "dot", upright=False, layer="below")],
        showlegend=True,
        barmode="overlay",
        margin={"l": 62, "r": 8, "b": 92},
    )


def _narrow(label: str) -> str:
    lines = wrap(
        label.replace("_", "_ ").replace("confidence", "confi-dence"), 9, break_long_words=False
    )
    return "<br>".join(lines).replace("_ ", "_")


def before_and_after(analyses: Mapping[str, Analysis]) -> Figure:
    """Error and certificates on the left and the paper formula on the right, for each setting."""
    names = list(analyses)
    shared = {"textposition": "outside", "cliponaxis": False, "hovertemplate": "%{y:.4f}"}
    if len(names) > 3:  # or a label is wider than its bar, and runs into the next
        shared |= _UPRIGHT
    errors = [a.test_error for a in analyses.values()]
    traces = [bars(names, errors, "held-out error", style.GREY, texttemplate="%{y:.3f}", **shared)]
    for kind in (key for key, each in CERTIFICATES.items() if each.reads == (TRAIN,)):
        quotes = [a.certificates[kind].quote for a in analyses.values()]
        own = [quote.own_error for quote in quotes]
        if any(error is not None for error in own):
            name, colour = f"{kind}: its own held-out error", style.faded(TERMS[kind], 0.4)
            traces.append(bars(names, own, name, colour, texttemplate="%{y:.3f}", **shared))
        texts = {"text": [quote.text() for quote in quotes], "hovertemplate": "%{text}"}
        trace = bars(names, [q.bound for q in quotes], kind, TERMS[kind], **shared | texts)
        if any(quote.in_doubt for quote in quotes):
            empty = style.hollow()
            colours = [empty["color"] if quote.in_doubt else TERMS[kind] for quote in quotes]
            trace |= {"marker": {"color": colours, "line": empty["line"] | {"color": TERMS[kind]}}}
            trace |= _UPRIGHT
        traces.append(trace)
    paper = [a.paper.bound for a in analyses.values()]
    traces.append(
        bars(names, paper, f"{PAPER} (no guarantee)", None, xaxis="x2", yaxis="y2", **shared)
        | {"marker": style.hatched(TERMS[PAPER]), "texttemplate": "%{y:.4~g}"}
    )
    highest = max(1.0, *(value or 0 for value in paper))
    is_wide = highest > 20  # without l2 it reaches thousands, and would flatten the others
    span = [-1, np.log10(highest) + 0.8] if is_wide else [0, 1.2 * highest]
    return figure(
        traces,
        axis("", domain=[0, 0.62]),
        axis("error rate", range=[0, 1.2], tickvals=np.linspace(0, 1, 6)),
        xaxis2=axis("", domain=[0.72, 1], anchor="y2"),
        yaxis2=axis(PAPER, is_wide, anchor="x2", range=span),
        height=400,
    )
