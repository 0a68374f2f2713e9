"""Encoders side by side."""

import numpy as np

from specviz.figures import spacing, style
from specviz.figures.style import Colours, Figure, Spec, axis, figure, line, plain, points
from specviz.studies.comparison import Comparison
from specviz.theory.scores import SCORES


def against_error(comparison: Comparison, measure: str = "S", colours: Colours = None) -> Figure:
    """S or d_eff against the held-out error."""
    encoders = comparison.encoders
    colours = style.colours_for([encoder.name for encoder in encoders], colours)
    traces = [
        points([value], [encoder.test_error], plain(encoder.name), colours[encoder.name], size=15)
        | {"hovertemplate": f"{measure} %{{x:.3g}}, error %{{y:.3f}}"}
        for encoder, value in zip(encoders, comparison.measure(measure), strict=True)
    ]
    title = "S = γ² / d_eff" if measure == "S" else "effective dimension d_eff"
    top = spacing.under_legend([trace["name"] for trace in traces], spacing.HALF_WIDTH)
    return figure(traces, title, "held-out error", margin={"t": top}, showlegend=True, height=360)


def score_intervals(comparison: Comparison, colours: Colours = None) -> Figure:
    """One panel a score: each encoder's value and 95% interval, most accurate encoder on top."""
    names = [encoder.name for encoder in comparison.encoders]
    colours = style.colours_for(names, colours)
    order = np.argsort(comparison.errors)
    keys, columns = comparison.score_keys, 4
    rows = -(-len(keys) // columns)
    panel_height, gap = 20 + 26 * len(names), 75
    total = rows * (panel_height + gap) - gap
    traces, axes = [], {}
    for index, key in enumerate(keys):
        ranking, number = comparison.ranking(key), str(index + 1) if index else ""
        row, column = divmod(index, columns)
        top = 1 - row * (panel_height + gap) / total
        marker = {"color": [colours[names[at]] for at in order], "size": 10}
        spread = {"array": ranking.half_widths[order], "color": style.GREY, "thickness": 1.5}
        traces.append(
            points(ranking.values[order], np.arange(len(names)), SCORES[key].title, style.GREY)
            | {"marker": marker, "error_x": spread, "xaxis": f"x{number}", "yaxis": f"y{number}"}
            | {"showlegend": False, "hovertemplate": "%{x:.4g}"}
        )
        axes[f"xaxis{number}"] = axis(
            f"<b>{SCORES[key].title}</b> ({SCORES[key].better} is better)",
            domain=[column / columns + 0.02, (column + 1) / columns - 0.02],
            anchor=f"y{number}",
            nticks=4,
            showgrid=True,
        )
        axes[f"yaxis{number}"] = style.named_ticks(
            [names[at] for at in order],
            domain=[max(0, top - panel_height / total), top],
            anchor=f"x{number}",
            range=[len(names) - 0.5, -0.5],
            showticklabels=column == 0,
            showgrid=True,
        )
    x, y = axes.pop("xaxis"), axes.pop("yaxis")
    return figure(traces, x, y, height=total + 100, **axes)


def regularisation_paths(comparison: Comparison, colours: Colours = None) -> Figure:
    """Cross-validated error against C, for encoders that were analysed with `cross_validate`."""
    colours = style.colours_for([encoder.name for encoder in comparison.encoders], colours)
    traces: list[Spec] = []
    for encoder in comparison.encoders:
        if encoder.analysis is None or (path := encoder.analysis.path) is None:
            continue
        name, colour = plain(encoder.name), colours[encoder.name]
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
