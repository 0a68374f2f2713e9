"""Phi, direction by direction."""

import numpy as np

from specviz.analysis.breakdown import phi_by_class
from specviz.analysis.results import Analysis
from specviz.figures import style
from specviz.figures.eigenvalues import DIRECTION
from specviz.figures.style import TERMS, Figure, axis, binned, figure, line, rule
from specviz.theory.spectrum import cumulative_share
from specviz.theory.waterfilling import EIGENVALUE_FLOOR

MOST_CLASSES = 40


def complexity(analysis: Analysis) -> Figure:
    """phi_j and its running share, above the weight energy and the eigenvalue that make it."""
    phi, values, energy = analysis.paper.phi_terms, analysis.family.values, analysis.energy
    ranks = style.shown_ranks(len(phi))
    colour = TERMS["d_eff · Φ"]
    shares = {"Φ": (phi, colour), "weight energy": (energy, style.ORANGE)}
    shares["eigenvalue"] = values, TERMS["prior"]
    traces = [
        line(ranks, binned(phi, ranks), "Φ", colour, fill="tozeroy", showlegend=False)
        | {"fillcolor": style.faded(colour)},
        line(ranks, binned(energy, ranks), "weight energy", style.ORANGE, xaxis="x3", yaxis="y3")
        | {"showlegend": False},
        line(ranks, values[ranks - 1] + EIGENVALUE_FLOOR, "eigenvalue", TERMS["prior"])
        | {"xaxis": "x4", "yaxis": "y4", "showlegend": False},
    ]
    traces += [
        line(ranks, cumulative_share(terms)[ranks - 1], name, shade, xaxis="x2", yaxis="y2")
        | {"hovertemplate": "%{y:.1%} in the top %{x}"}
        for name, (terms, shade) in shares.items()
    ]
    d_eff = analysis.paper.d_eff
    marks = [
        rule(d_eff, "" if panel else f"d_eff of the prior rows, {d_eff:.1f}")
        | {"xref": f"x{panel}", "yref": f"y{panel} domain"}
        for panel in ("", "2", "3", "4")
    ]
    left, right, top, bottom = [0, 0.45], [0.55, 1], [0.54, 1], [0, 0.38]
    return figure(
        traces,
        style.count_axis(DIRECTION, domain=left),
        axis("contribution φⱼ to Φ", domain=top, rangemode="tozero"),
        xaxis2=style.count_axis("top directions", domain=right, anchor="y2"),
        yaxis2=axis("running share", domain=top, anchor="x2", tickformat=".0%", range=[0, 1.02]),
        xaxis3=style.count_axis(DIRECTION, domain=left, anchor="y3"),
        yaxis3=axis("weight energy (raises φⱼ)", True, domain=bottom, anchor="x3"),
        xaxis4=style.count_axis(DIRECTION, domain=right, anchor="y4"),
        yaxis4=axis("eigenvalue (lowers φⱼ)", True, domain=bottom, anchor="x4", dtick=2),
        shapes=marks,
        height=560,
    )


def class_heat_map(analysis: Analysis) -> Figure:
    """Each class's part of phi_j. With many classes, those that add most."""
    terms = phi_by_class(analysis)
    shown = np.sort(np.argsort(-terms.sum(axis=1))[:MOST_CLASSES])
    ranks = style.shown_ranks(terms.shape[1], 64)
    starts = np.concatenate([[1], ranks[:-1] + 1])
    spans = [str(b) if a == b else f"{a}–{b}" for a, b in zip(starts, ranks, strict=True)]
    heat = {
        "type": "heatmap",
        "x": spans,
        "z": style.compact(binned(terms[shown], ranks)),
        "colorscale": style.SEQUENTIAL,
        "colorbar": {"title": {"text": "part of φⱼ"}, "thickness": 12},
        "hovertemplate": "%{y}, direction %{x}: %{z:.3g}<extra></extra>",
    }
    return figure(
        [heat],
        axis(f"{DIRECTION} (runs are averaged)", type="category", nticks=14, tickangle=0),
        style.named_ticks([analysis.classes[code] for code in shown], autorange="reversed"),
        margin={"t": 24, "b": 70},
        height=max(260, 110 + 22 * len(shown)),
    )
