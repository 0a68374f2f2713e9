"""The label budget."""

import numpy as np

from specviz.bounds import BOUNDS
from specviz.bounds.paper import PaperEstimate
from specviz.display.sections import cell_text
from specviz.figures import style
from specviz.figures.style import TERMS, Figure, Spec, axis, figure, line, rule
from specviz.studies.budget import Budget

_MARKED: Spec = {"mode": "lines+markers"}
_FOLDED: Spec = {"visible": "legendonly"}


def label_budget(budget: Budget, kind: str | None = None, target: float | None = None) -> Figure:
    """A certificate against the labelled rows, and the point where it stops being vacuous.

    By default it is the lowest from train rows alone. Beyond the rows at hand it is a guess.
    """
    kind = kind or budget.lead
    budget.check_kind(kind)
    counts = budget.counts
    traces = [line(counts, budget.test_errors, "fitted probe's error", style.GREY) | _MARKED]
    for name in budget.quotes:
        traces.append(_measured(budget, name) | ({} if name == kind else _FOLDED))
    if budget.quotes[kind][-1].own_error is not None:
        own = np.array([quote.own_error for quote in budget.quotes[kind]], float)
        traces.append(line(counts, own, "its own probe's error", TERMS[kind], "dash"))
    rate = "paper's rate (no bound)"
    colour = TERMS[PaperEstimate.key]
    traces.append(line(counts, budget.paper_rate, rate, colour, "dashdot") | _FOLDED)
    rules = [rule(budget.vacuous_at, "vacuous above this", "dot", upright=False)]
    if target is not None:
        rules.append(rule(target, "target", upright=False))
    return figure(
        traces + _ahead(budget, kind, target) + _turning_point(budget, kind),
        style.count_axis("labelled rows, in all roles"),
        axis("error rate", range=[0, 1.08]),
        shapes=rules,
        height=520,
    )


def _measured(budget: Budget, kind: str) -> Spec:
    quotes, title = budget.quotes[kind], BOUNDS[kind].title
    texts: Spec = {"text": [cell_text(quote) for quote in quotes], "hovertemplate": "%{text}"}
    place = budget.counts, budget.bounds[kind]
    if any(quote.in_doubt for quote in quotes):
        return style.points(*place, f"{title} (in doubt)", TERMS[kind], "circle-open") | texts
    return line(*place, title, TERMS[kind]) | _MARKED | texts


def _ahead(budget: Budget, kind: str, target: float | None) -> list[Spec]:
    curves = budget.curves(kind)
    # A falling line would promise what a probe that only guesses gives no ground for.
    if curves is None or curves.measured.least:
        return []
    more = budget.need(kind, budget.vacuous_at if target is None else target).more or 0
    furthest = max(budget.says_something_from(kind) or 0, more if np.isfinite(more) else 0)
    beyond = np.geomspace(curves.count, max(10 * curves.count, 5 * furthest), 30)
    low, middle, high = curves.bounds_at(beyond)
    guess = line(beyond, middle, "a guess, with its range", TERMS[kind], "dot")
    return [style.band(beyond, low, high, TERMS[kind]), guess]


def _turning_point(budget: Budget, kind: str) -> list[Spec]:
    if (count := budget.says_something_from(kind)) is None:
        return []
    if count > budget.counts[-1]:
        level, symbol, place = budget.vacuous_at, "diamond-open", "top right"
        words = f"may stop being vacuous near {count:,.0f}"
    else:
        level = budget.bounds[kind][budget.counts == count][0]
        symbol, place = "diamond", "middle right"
        since = "even at" if count == budget.counts[0] else "from"  # fewer rows were not tried
        words = f"not vacuous {since} {count:,.0f}"
    point = style.points([count], [level], words, TERMS[kind], symbol, 14, showlegend=False)
    label = {"mode": "markers+text", "text": [words], "textposition": place}
    return [point | label | {"cliponaxis": False}]
