"""Encoders side by side."""

from collections.abc import Mapping

import numpy as np

from specviz.arrays import Floats
from specviz.figures import style
from specviz.figures.panels import Panels
from specviz.figures.style import Colours, Figure, Spec, axis, figure, line, plain, points
from specviz.studies.comparison import Comparison
from specviz.theory.scores import SCORES


def against_error(
    comparison: Comparison,
    measure: str = "S",
    colours: Colours = None,
    errors: Floats | None = None,
) -> Figure:
    """S or d_eff against `errors`; by default, the held-out errors under the settings."""
    names = np.array(comparison.contest.names)
    height = 360
    colours = style.colours_for(names.tolist(), colours)
    values = np.array(comparison.measure(measure))
    errors = comparison.errors if errors is None else errors
    known = np.isfinite(values + errors)
    names = names[known]
    values = values[known]
    errors = errors[known]
    traces = [
        points([value], [error], plain(name), colours[name], size=14, showlegend=False)
        | {"hovertemplate": f"{measure} %{{x:.3g}}, error %{{y:.3f}}"}
        for name, value, error in zip(names, values, errors, strict=True)
    ]
    right = values.max(initial=0) or 1
    top = 1.2 * errors.max(initial=0.01)
    title = "S = γ² / d_eff" if measure == "S" else "effective dimension d_eff"
    return figure(
        traces,
        axis(title, range=[-0.04 * right, 1.5 * right]),
        axis("held-out error", range=[0, top]),
        annotations=style.labels_beside(names.tolist(), values, errors, top, height),
        margin={"t": 24},
        height=height,
    )


def score_intervals(
    comparison: Comparison, colours: Colours = None, errors: Floats | None = None
) -> Figure:
    """One panel a score: each encoder's value and 95% interval, most accurate encoder on top."""
    return score_panels(comparison, colours, errors).joined()


def score_panels(
    comparison: Comparison, colours: Colours = None, errors: Floats | None = None
) -> Panels:
    order = np.argsort(comparison.tuned_errors if errors is None else errors)
    colours = style.colours_for([encoder.name for encoder in comparison.encoders], colours)
    names = [comparison.encoders[at].name for at in order]

    def panel(key: str) -> Figure:
        score = SCORES[key]
        ranking = comparison.ranking(key)
        trace = points(ranking.values[order], np.arange(len(names)), score.title, style.GREY)
        trace |= {
            "marker": {"color": [colours[name] for name in names], "size": 10},
            "error_x": {"array": ranking.half_widths[order], "color": style.GREY, "thickness": 1.5},
            "showlegend": False,
            "hovertemplate": "%{x:.4g}",
        }
        return figure(
            [trace],
            axis(f"<b>{score.title}</b><br>{score.better} is better", nticks=4, showgrid=True),
            style.named_ticks(names, range=[len(names) - 0.5, -0.5], showgrid=True),
            height=135 + 26 * len(names),
            margin={"t": 30, "b": 85},
        )

    return Panels([panel(key) for key in comparison.score_keys], columns=3, same_rows=True)


def agreement_by_labels(agreements: Mapping[str, Mapping[int, float]]) -> Figure:
    """For each score, its correlation with accuracy at each number of labels."""
    titles = [SCORES[key].title for key in agreements]
    height = 400
    colours = style.colours_for(titles, {"S": style.RED})
    traces = [
        line(list(own), list(own.values()), title, colours[title], mode="lines+markers")
        | {"hovertemplate": "%{y:.2f} with %{x:,} labels"}
        for title, own in zip(titles, agreements.values(), strict=True)
    ]
    counts = sorted({count for own in agreements.values() for count in own})
    x = axis("labels that the score reads", type="log", tickvals=counts, tickformat=",")
    return figure(traces, x, axis("rank correlation with accuracy"), height=height, showlegend=True)


def regularisation_paths(comparison: Comparison, colours: Colours = None) -> Figure:
    """Cross-validated error against C, for encoders that were analysed with `cross_validate`."""
    colours = style.colours_for([encoder.name for encoder in comparison.encoders], colours)
    traces: list[Spec] = []
    for encoder in comparison.encoders:
        if encoder.analysis is None or (path := encoder.analysis.path) is None:
            continue
        name = plain(encoder.name)
        colour = colours[encoder.name]
        group = {"legendgroup": encoder.name}
        spread = {"array": path.standard_errors, "thickness": 1, "width": 2, "color": colour}
        traces += [
            line(path.candidates, path.errors, name, colour, error_y=spread, **group),
            line(
                path.candidates, path.train_errors, name, colour, "dot", showlegend=False, **group
            ),
            points([path.best], [path.errors.min()], name, colour, "star", 15, showlegend=False)
            | group,
        ]
    x = axis("C (larger means less penalty)", True, exponentformat="none")
    return figure(traces, x, axis("error rate", rangemode="tozero"), height=420, showlegend=True)
