"""The label budget."""

import numpy as np

from specviz.bounds import BOUNDS
from specviz.bounds.paper import PaperEstimate
from specviz.display.sections import cell_text
from specviz.figures import style
from specviz.figures.style import TERMS, Figure, Spec, axis, figure, line, rule
from specviz.studies.budget import Budget


def label_budget(budget: Budget, kind: str, target: float) -> Figure:
    """Error and certificates against the labelled rows, with `kind` extrapolated."""
    counts = budget.counts
    marked = {"mode": "lines+markers"}
    traces = [line(counts, budget.test_errors, "fitted probe's error", style.GREY) | marked]
    for name, quotes in budget.quotes.items():
        title = BOUNDS[name].title
        texts: Spec = {"text": [cell_text(quote) for quote in quotes], "hovertemplate": "%{text}"}
        if any(quote.in_doubt for quote in quotes):
            rings = style.points(counts, budget.bounds[name], f"{title} (in doubt)", TERMS[name])
            rings["marker"]["symbol"] = "circle-open"
            traces.append(rings | texts)
        else:
            traces.append(line(counts, budget.bounds[name], title, TERMS[name]) | marked | texts)
        if name == kind and quotes[-1].own_error is not None:
            own = np.array([quote.own_error for quote in quotes], float)
            traces.append(line(counts, own, "its own probe's error", TERMS[name], "dash"))
    rate = "paper's rate (no bound)"
    colour = TERMS[PaperEstimate.key]
    traces.append(line(counts, budget.paper_rate, rate, colour, "dashdot"))
    return figure(
        traces + _ahead(budget, kind, target),
        style.count_axis("labelled rows, in all roles"),
        axis("error rate", range=[0, 1.05]),
        shapes=[
            rule(budget.vacuous_at, "vacuous from here", "dot", upright=False),
            rule(target, "target", upright=False),
        ],
        height=520,
    )


def _ahead(budget: Budget, kind: str, target: float) -> list[Spec]:
    if (curves := budget.curves(kind)) is None:
        return []
    more = budget.need(kind, target).more or 0
    reach = max(10 * curves.count, 2 * more if np.isfinite(more) else 0)
    beyond = np.geomspace(curves.count, reach, 30)
    low, middle, high = np.array([curves.bounds_at(count) for count in beyond]).T
    band = line(np.r_[beyond, beyond[::-1]], np.r_[low, high[::-1]], "range", "rgba(0,0,0,0)")
    band |= {"fill": "toself", "fillcolor": style.faded(TERMS[kind]), "showlegend": False}
    guess = line(beyond, middle, "a guess, with its range", TERMS[kind], "dot")
    return [band | {"hovertemplate": None, "hoverinfo": "skip"}, guess]
