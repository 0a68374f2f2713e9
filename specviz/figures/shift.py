"""A source and its targets."""

import numpy as np

from specviz.figures import style
from specviz.figures.eigenvalues import spectrum_figure, spectrum_traces
from specviz.figures.style import Colours, Figure, axis, figure, line, plain, points
from specviz.studies.shift import ShiftStudy
from specviz.theory.shift import ceiling


def _colours(study: ShiftStudy, given: Colours) -> dict[str, str]:
    return style.colours_for([each.name for each in (study.source, *study.targets)], given)


def overlaid_spectra(study: ShiftStudy, colours: Colours = None) -> Figure:
    shades = _colours(study, colours)
    every = study.source, *study.targets
    traces = [
        t for each in every for t in spectrum_traces(each.name, each.values, shades[each.name])
    ]
    traces[0]["line"]["width"] = 5
    return spectrum_figure(traces)


def principal_angles(study: ShiftStudy, colours: Colours = None) -> Figure:
    shades, traces = _colours(study, colours), []
    for target in study.targets:
        angles = target.shift.angles
        shown = np.unique(np.linspace(1, len(angles), 200).round().astype(int))
        mode = "lines+markers" if len(angles) < 30 else "lines"
        traces.append(
            line(shown, angles[shown - 1], plain(target.name), shades[target.name], mode=mode)
        )
    x = axis(
        "principal angle, smallest first", tickformat="d", nticks=len(study.source.shift.angles) + 1
    )
    return figure(traces, x, axis("degrees", range=[0, 92], dtick=15), height=440, showlegend=True)


def beside_noise(study: ShiftStudy, colours: Colours = None) -> Figure:
    """Each target's two measures of shift, over the range that sampling noise explains."""
    shades, names = _colours(study, colours), [target.name for target in study.targets]
    titles = {
        "delta_shift": "misalignment",
        "outside_mass": "variance outside",
    }
    places, traces, axes = np.arange(len(names)), [], []
    for index, (measure, title) in enumerate(titles.items()):
        on, values = (
            {"xaxis": "x2" if index else "x"},
            [getattr(t.shift, measure) for t in study.targets],
        )
        limits = [min(1, ceiling(getattr(target.noise, measure))) for target in study.targets]
        traces += [
            style.bars(limits, places, "sampling noise", style.faded(style.GREY, 0.35))
            | {
                "orientation": "h",
                "width": 0.6,
                "showlegend": not index,
                "hovertemplate": "up to %{x:.1%}",
            }
            | on,
            points(values, places, title, style.GREY, showlegend=False, hovertemplate="%{x:.1%}")
            | {"marker": {"color": [shades[name] for name in names], "size": 13}}
            | on,
        ]
        domain = [0.55 * index, 0.55 * index + 0.45]
        axes.append(
            axis(title, domain=domain, range=[-0.03, 1.03], tickformat=".0%", showgrid=True)
        )
    y = style.named_ticks(names, range=[len(names) - 0.5, -0.5])
    return figure(traces, axes[0], y, xaxis2=axes[1], height=130 + 32 * len(names), showlegend=True)


def against_shift(study: ShiftStudy, colours: Colours = None) -> Figure:
    """The target's d_eff, its certificate and the source probe's error, each against the shift."""
    shades, measures = _colours(study, colours), study.measures()
    shifts = measures.pop("Δ_shift")
    traces, axes = [], {}
    for index, (title, values) in enumerate(measures.items()):
        number = str(index + 1) if index else ""
        traces += [
            points([x], [y], plain(target.name), shades[target.name], size=13, showlegend=not index)
            | {"xaxis": f"x{number}", "yaxis": f"y{number}", "legendgroup": target.name}
            for target, x, y in zip(study.targets, shifts, values, strict=True)
        ]
        domain = [0.7 - 0.35 * index, 1 - 0.35 * index]
        is_last = index == len(measures) - 1
        axes[f"xaxis{number}"] = axis("misalignment" * is_last, anchor=f"y{number}")
        axes[f"yaxis{number}"] = axis(title, anchor=f"x{number}", rangemode="tozero", domain=domain)
    return figure(traces, axes.pop("xaxis"), axes.pop("yaxis"), showlegend=True, height=720, **axes)
