"""Phi, direction by direction."""

import numpy as np

from specviz.analysis.breakdown import phi_by_class
from specviz.analysis.results import Analysis
from specviz.arrays import Floats
from specviz.figures import style
from specviz.figures.eigenvalues import DIRECTION
from specviz.figures.style import TERMS, Figure, Spec, axis, binned, figure, line, rule
from specviz.theory.spectrum import cumulative_share
from specviz.theory.waterfilling import EIGENVALUE_FLOOR

MOST_CLASSES = 40
PHI = TERMS["weights, d_eff · Φ"]
_MOST_SINGLY = 1024
_PHI_AXIS = "the direction's part of Φ"


def by_direction(analysis: Analysis) -> Figure:
    """Each direction's part of Phi."""
    phi = analysis.paper.phi_terms
    return figure(
        [_phi_curve(phi)],
        _direction_axis(phi),
        axis(_PHI_AXIS, rangemode="tozero"),
        shapes=[_d_eff_rule(analysis, "")],
        showlegend=True,
        height=340,
    )


def complexity(analysis: Analysis) -> Figure:
    """phi_j and its running share, above the weight and the eigenvalue that make it."""
    phi, values, energy = analysis.paper.phi_terms, analysis.family.values, analysis.energy
    ranks = style.shown_ranks(len(phi))
    shares = {"Φ": (phi, PHI), "weight": (energy, style.ORANGE), "variance": (values, style.GREY)}
    traces = [_phi_curve(phi)]
    traces += [
        line(ranks, cumulative_share(terms)[ranks - 1], name, shade, xaxis="x2", yaxis="y2")
        | {"hovertemplate": "%{y:.1%} in the top %{x}"}
        for name, (terms, shade) in shares.items()
    ]
    traces += [
        _curve(energy, "weight", style.ORANGE) | {"xaxis": "x3", "yaxis": "y3"},
        _curve(values + EIGENVALUE_FLOOR, "eigenvalue", style.GREY)
        | {"xaxis": "x4", "yaxis": "y4"},
    ]
    left, right, top, bottom = [0, 0.45], [0.55, 1], [0.6, 1], [0, 0.4]
    return figure(
        traces,
        _direction_axis(phi, domain=left),
        axis(_PHI_AXIS, domain=top, rangemode="tozero"),
        xaxis2=style.count_axis("top directions", domain=right, anchor="y2"),
        yaxis2=axis("running share", domain=top, anchor="x2", tickformat=".0%", range=[0, 1.02]),
        xaxis3=_direction_axis(phi, domain=left, anchor="y3"),
        yaxis3=axis("weight (raises Φ)", True, domain=bottom, anchor="x3"),
        xaxis4=_direction_axis(phi, domain=right, anchor="y4"),
        yaxis4=axis("eigenvalue (lowers Φ)", True, domain=bottom, anchor="x4", dtick=2),
        shapes=[_d_eff_rule(analysis, panel) for panel in ("", "2", "3", "4")],
        height=600,
    )


def _curve(terms: Floats, name: str, colour: str) -> Spec:
    """Every direction, or where they are too many, the means of runs, which the hover names."""
    ranks = style.shown_ranks(len(terms), _MOST_SINGLY)
    trace = line(ranks, binned(terms, ranks), name, colour, showlegend=False)
    if len(ranks) == len(terms):
        return trace | {"hovertemplate": "Direction %{x}: %{y:.3g}"}
    return trace | {"text": style.run_names(ranks), "hovertemplate": "Mean of %{text}: %{y:.3g}"}


def _phi_curve(phi: Floats) -> Spec:
    return _curve(phi, "Φ", PHI) | {"fill": "tozeroy", "fillcolor": style.faded(PHI)}


def _direction_axis(terms: Floats, **more: object) -> Spec:
    return style.count_axis(DIRECTION + " (runs averaged)" * (len(terms) > _MOST_SINGLY), **more)


def _d_eff_rule(analysis: Analysis, panel: str) -> Spec:
    d_eff = analysis.paper.d_eff
    mark = rule(d_eff, "" if panel else f"d_eff of the prior rows, {d_eff:.1f}")
    return mark | {"xref": f"x{panel}", "yref": f"y{panel} domain"}


def class_heat_map(analysis: Analysis) -> Figure:
    """Each class's part of phi_j. With many classes, those that add most."""
    terms = phi_by_class(analysis)
    shown = np.sort(np.argsort(-terms.sum(axis=1))[:MOST_CLASSES])
    ranks = style.shown_ranks(terms.shape[1], 64)
    heat = {
        "type": "heatmap",
        "x": style.run_names(ranks),
        "z": style.compact(binned(terms[shown], ranks)),
        "colorscale": style.SEQUENTIAL,
        "showscale": False,
        "hovertemplate": "%{y}, direction %{x}: %{z:.3g}<extra></extra>",
    }
    return figure(
        [heat],
        axis("direction (runs averaged)", type="category", nticks=8, tickangle=0),
        style.named_ticks([analysis.classes[code] for code in shown], autorange="reversed"),
        margin={"t": 24, "b": 70},
        height=max(260, 110 + 22 * len(shown)),
    )
