"""Phi, direction by direction."""

import numpy as np

from specviz.analysis.breakdown import phi_by_class
from specviz.analysis.results import Analysis
from specviz.arrays import Floats
from specviz.figures import style
from specviz.figures.eigenvalues import direction_axis, with_dots
from specviz.figures.panels import Panels
from specviz.figures.style import TERMS, Figure, Spec, axis, binned, figure, line, rule
from specviz.theory.spectrum import cumulative_share
from specviz.theory.waterfilling import EIGENVALUE_FLOOR

MOST_CLASSES = 40
PHI = TERMS["weights, d_eff · Φ"]
_MOST_SINGLY = 1024
_HEIGHT = 340
_PHI_AXIS = "the direction's part of Φ"


def by_direction(analysis: Analysis) -> Figure:
    """Each direction's part of Phi. It is not filled, since on a log axis an area is no sum."""
    phi = analysis.paper.phi_terms
    return figure(
        [_curve(phi, "Φ", PHI)],
        _direction_axis(phi),
        axis(_PHI_AXIS, rangemode="tozero"),
        shapes=[_d_eff_rule(analysis, is_named=True)],
        showlegend=True,
        height=_HEIGHT,
    )


def by_direction_to_click(analysis: Analysis, chosen: int) -> Figure:
    return with_dots(by_direction(analysis), analysis.paper.phi_terms, PHI, chosen)


def complexity(analysis: Analysis) -> Figure:
    """phi_j and its running share, above the weight and the eigenvalue that make it."""
    return complexity_panels(analysis).joined()


def complexity_panels(analysis: Analysis) -> Panels:
    phi = analysis.paper.phi_terms
    values = analysis.family.values
    energy = analysis.energy
    ranks = style.shown_ranks(len(phi))
    shares = {"Φ": (phi, PHI), "weight": (energy, style.ORANGE), "variance": (values, style.GREY)}
    running = [
        line(ranks, cumulative_share(terms)[ranks - 1], name, shade)
        | {"hovertemplate": "%{y:.1%} in the top %{x}"}
        for name, (terms, shade) in shares.items()
    ]
    share_axis = axis("running share", tickformat=".0%", range=[0, 1.02])
    weight = _curve(energy, "weight", style.ORANGE)
    eigenvalue = _curve(values + EIGENVALUE_FLOOR, "eigenvalue", style.GREY)
    x = _direction_axis(phi)
    layout = {"shapes": [_d_eff_rule(analysis, is_named=False)], "height": _HEIGHT}
    return Panels(
        [
            by_direction(analysis),
            figure(running, style.count_axis("top directions"), share_axis, **layout),
            figure([weight], x, axis("weight (raises Φ)", True), **layout),
            figure([eigenvalue], x, axis("eigenvalue (lowers Φ)", True, dtick=2), **layout),
        ]
    )


def _curve(terms: Floats, name: str, colour: str) -> Spec:
    """Every direction, or where they are too many, the means of runs, which the hover names."""
    ranks = style.shown_ranks(len(terms), _MOST_SINGLY)
    trace = line(ranks, binned(terms, ranks), name, colour, showlegend=False)
    if len(ranks) == len(terms):
        return trace | {"hovertemplate": "Direction %{x}: %{y:.3g}"}
    return trace | {"text": style.run_names(ranks), "hovertemplate": "Mean of %{text}: %{y:.3g}"}


def _direction_axis(terms: Floats) -> Spec:
    return direction_axis(is_averaged=len(terms) > _MOST_SINGLY)


def _d_eff_rule(analysis: Analysis, is_named: bool) -> Spec:
    d_eff = analysis.paper.d_eff
    return rule(d_eff, f"d_eff of the prior rows, {d_eff:.1f}" if is_named else "")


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
        axis("direction (runs averaged)", type="category", nticks=8, autotickangles=[0, -90]),
        style.named_ticks([analysis.classes[code] for code in shown], autorange="reversed"),
        margin={"t": 24, "b": 70},
        height=max(260, 110 + 22 * len(shown)),
    )
