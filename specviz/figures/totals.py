"""The paper formula and the certificates: side by side, and taken apart."""

from collections.abc import Mapping

import numpy as np

from specviz.analysis.breakdown import certificate_steps, paper_steps
from specviz.analysis.results import Analysis
from specviz.analysis.statements import COVERS, PAPER, rounded_up
from specviz.figures import style
from specviz.figures.style import TERMS, Figure, Spec, axis, bars, figure, line, rule
from specviz.studies.budget import Budget


def bounds(analysis: Analysis, true_error: float | None = None) -> Figure:
    """The paper formula and each certificate against the error."""
    certificates = analysis.certificates
    values = {kind: certificate.bound for kind, certificate in certificates.items()}
    paper = analysis.paper.bound
    right = 1.17 * max(1.0, min(paper or 0, 2.5))

    def label(kind: str) -> str:
        return f"<b>{kind}</b><br><span style='font-size:11px'>{COVERS[kind]}</span>"

    texts = [
        rounded_up(bound) + (" vacuous" if bound >= analysis.vacuous_at else "")
        for bound in values.values()
    ]
    shared: Spec = {"orientation": "h", "textposition": "outside", "cliponaxis": False}
    shared |= {"showlegend": False, "hovertemplate": "%{text}<extra></extra>", "width": 0.6}
    paper_text = "does not apply" if paper is None else f"{paper:.3f}"
    if paper is not None and paper > 2.5:
        paper_text = f"{paper:.3g} →"
    traces = [
        bars([min(paper or 0, 2.5)], [label(PAPER)], PAPER, None, text=[paper_text], **shared)
        | {"marker": style.hatched(TERMS[PAPER])},
        bars(
            list(values.values()),
            [label(kind) for kind in values],
            "certificates",
            [TERMS[kind] for kind in values],
            text=texts,
            **shared,
        ),
    ]
    lines = [rule(analysis.vacuous_at, f"vacuous from {analysis.vacuous_at:.2f}", "dot")]
    true_error = true_error or analysis.fitted.true_error
    if analysis.test_error is not None:
        lines.insert(0, rule(analysis.test_error, f"held-out error {analysis.test_error:.3f}"))
    if true_error is not None:
        lines.insert(0, rule(true_error, f"true error {true_error:.3f}", "solid"))
    return figure(
        traces,
        axis("error rate", range=[0, right]),
        axis("", autorange="reversed", showgrid=False),
        shapes=[
            each | {"layer": "below"} if each["x0"] > min(values.values()) else each
            for each in lines
        ],
        margin={"l": 330},
        showlegend=True,
    )


def waterfall(analysis: Analysis, kind: str = "randomized") -> Figure:
    """From the train error up to a spectral certificate."""
    bound = analysis.spectral(kind).bound
    total = bars([kind], [bound], kind, TERMS[kind], text=[f"<b>{rounded_up(bound, 4)}</b>"])
    return _waterfall(certificate_steps(analysis, kind), total, analysis.vacuous_at)


def paper_waterfall(analysis: Analysis) -> Figure:
    """From the train error up to the paper formula, where it applies."""
    steps = paper_steps(analysis)
    value = sum(steps.values())
    total = bars([PAPER], [value], PAPER, None, text=[f"<b>{value:.4f}</b>"])
    return _waterfall(steps, total | {"marker": style.hatched(TERMS[PAPER])}, analysis.vacuous_at)


def _waterfall(steps: Mapping[str, float], total: Spec, vacuous_at: float) -> Figure:
    sizes = np.array(list(steps.values()))
    shared = {"textposition": "outside", "cliponaxis": False, "showlegend": False}
    shared |= {"hovertemplate": "%{x}: %{text}<extra></extra>"}
    wrapped = {
        "below the mean margin": "below<br>mean margin",
        "kl_variance": "kl_<br>variance",
        "kl_mean": "kl_<br>mean",
        "step to the probe": "step to<br>the probe",
    }
    parts = bars(
        [wrapped.get(name, name.replace(" error", "<br>error")) for name in steps],
        sizes,
        "parts",
        [TERMS[name] for name in steps],
        base=np.cumsum(sizes) - sizes,
        text=[f"{size:+.4f}" if index else f"{size:.4f}" for index, size in enumerate(sizes)],
    )
    total |= {"x": [total["x"][0].replace(" ", "<br>")]}
    return figure(
        [parts | shared, total | shared],
        axis("", tickangle=0, tickfont={"size": 11}),
        axis("error rate", range=[0, 1.1 * max(sizes.sum(), vacuous_at)]),
        shapes=[rule(vacuous_at, "vacuous from here", "dot", upright=False, layer="below")],
        showlegend=True,
        barmode="overlay",
        margin={"l": 62, "r": 8, "b": 78},
    )


def before_and_after(analyses: Mapping[str, Analysis]) -> Figure:
    """Error and certificates on the left and the paper formula on the right, for each setting."""
    names = list(analyses)
    shared = {"textposition": "outside", "cliponaxis": False, "hovertemplate": "%{y:.4f}"}
    if len(names) > 3:  # or a label is wider than its bar, and runs into the next
        shared["textfont"] = {"size": 10}
    errors = [a.test_error for a in analyses.values()]
    traces = [bars(names, errors, "held-out error", style.GREY, texttemplate="%{y:.3f}", **shared)]
    for kind in ("randomized", "deployed"):
        values = [a.spectral(kind).bound for a in analyses.values()]
        texts = [rounded_up(value) for value in values]
        labelled = shared | {"text": texts, "hovertemplate": "%{text}"}
        traces.append(bars(names, values, kind, TERMS[kind], **labelled))
    paper = [a.paper.bound for a in analyses.values()]
    traces.append(
        bars(names, paper, f"{PAPER} (no guarantee)", None, xaxis="x2", yaxis="y2", **shared)
        | {"marker": style.hatched(TERMS[PAPER]), "texttemplate": "%{y:.4~g}"}
    )
    highest = max(1.0, *(value or 0 for value in paper))
    is_wide = highest > 20  # without l2 it reaches thousands, and would flatten the others
    span = [-1, np.log10(highest) + 0.5] if is_wide else [0, 1.12 * highest]
    return figure(
        traces,
        axis("", domain=[0, 0.62]),
        axis("error rate", range=[0, 1.08]),
        xaxis2=axis("", domain=[0.72, 1], anchor="y2"),
        yaxis2=axis(PAPER, is_wide, anchor="x2", range=span),
        height=340,
    )


def label_budget(budget: Budget, kind: str, target: float) -> Figure:
    """Error and certificates against the number of labels, with `kind` extrapolated."""
    marked = {"mode": "lines+markers"}
    traces = [line(budget.counts, budget.test_errors, "held-out error", style.GREY, **marked)]
    traces += [
        line(budget.counts, values, name, TERMS[name], **marked)
        for name, values in budget.bounds.items()
    ]
    rate = "paper's rate (no bound)"
    traces.append(line(budget.counts, budget.paper_rate, rate, TERMS[PAPER], "dashdot"))
    if (curve := budget.curve(kind)) is not None:
        reach = max(10 * curve.count, 1.5 * (budget.need(kind, target).labels or 0))
        beyond = np.geomspace(curve.count, reach, 30)
        traces.append(line(beyond, curve.at(beyond), f"{kind}, extrapolated", TERMS[kind], "dot"))
    return figure(
        traces,
        style.count_axis("labelled train rows"),
        axis("error rate", range=[0, 1.05]),
        shapes=[
            rule(budget.vacuous_at, "vacuous from here", "dot", upright=False),
            rule(target, "target", upright=False),
        ],
        height=440,
    )
