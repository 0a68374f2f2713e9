"""A source and its targets."""

from collections.abc import Sequence

import numpy as np

from specviz.figures import style
from specviz.figures.eigenvalues import spectrum_figure, spectrum_traces
from specviz.figures.panels import Panels
from specviz.figures.style import Colours, Figure, axis, figure, line, plain, points
from specviz.studies.shift import ShiftStudy, Target
from specviz.studies.shift_description import MOST_CLASSES
from specviz.theory.shift import ceiling


def _colours(study: ShiftStudy, given: Colours) -> dict[str, str]:
    return style.colours_for([each.name for each in (study.source, *study.targets)], given)


def predicted_mix(study: ShiftStudy, targets: Sequence[Target], colours: Colours = None) -> Figure:
    """The classes whose predicted share changes most: a bar for the source, a dot for a target."""
    assert study.source_mix is not None
    shades = _colours(study, colours)
    shown = study.most_changed(targets)[:MOST_CLASSES]
    places = np.arange(len(shown))
    hover = {"hovertemplate": "%{x:.1%}"}
    source = f"{plain(study.source.name)} (source)"
    usual = style.bars(study.source_mix[shown], places, source, style.faded(style.GREY, 0.45))
    traces = [usual | hover | {"orientation": "h", "width": 0.6}]
    for target, mix in zip(targets, study.mixes(targets), strict=True):
        dots = points(mix[shown], places, plain(target.name), shades[target.name], cliponaxis=False)
        traces.append(dots | hover)
    title = "share of the predictions"
    if len(shown) < len(study.classes):
        title += f", for the {len(shown)} of {len(study.classes):,} classes that change most"
    return figure(
        traces,
        axis(title, rangemode="tozero", tickformat=".1~%", showgrid=True),
        style.named_ticks([study.classes[code] for code in shown], range=[len(shown) - 0.5, -0.5]),
        height=140 + 26 * len(shown),
    )


def overlaid_spectra(study: ShiftStudy, colours: Colours = None) -> Figure:
    shades = _colours(study, colours)
    traces = []
    for each in (study.source, *study.targets):
        traces += spectrum_traces(each.name, each.values, shades[each.name])
    traces[0]["line"]["width"] = 5
    return spectrum_figure(traces)


def principal_angles(study: ShiftStudy, colours: Colours = None) -> Figure:
    shades = _colours(study, colours)
    traces = []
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


def beside_noise(study: ShiftStudy, colours: Colours = None) -> Panels:
    """Each target's two measures of shift, over the range that sampling noise explains."""
    shades = _colours(study, colours)
    names = [target.name for target in study.targets]
    places = np.arange(len(names))

    def panel(measure: str, title: str, has_legend: bool) -> Figure:
        values = [getattr(target.shift, measure) for target in study.targets]
        limits = [min(1, ceiling(getattr(target.noise, measure))) for target in study.targets]
        noise = style.bars(limits, places, "sampling noise", style.faded(style.GREY, 0.35))
        noise |= {"orientation": "h", "width": 0.6, "hovertemplate": "up to %{x:.1%}"}
        dots = points(values, places, title, style.GREY, showlegend=False, hovertemplate="%{x:.1%}")
        dots["marker"] = {"color": [shades[name] for name in names], "size": 13}
        return figure(
            [noise | {"showlegend": has_legend}, dots],
            axis(title, range=[-0.03, 1.03], tickformat=".0%", showgrid=True),
            style.named_ticks(names, range=[len(names) - 0.5, -0.5]),
            height=130 + 32 * len(names),
        )

    misalignment = panel("delta_shift", "misalignment", has_legend=True)
    outside = panel("outside_mass", "variance outside", has_legend=False)
    return Panels([misalignment, outside], same_rows=True)


def against_shift(study: ShiftStudy, colours: Colours = None) -> Figure:
    """The target's d_eff, its certificate and the source probe's error, each against the shift."""
    shades = _colours(study, colours)
    measures = study.measures()
    shifts = measures.pop("Δ_shift")
    traces = []
    axes = {}
    for index, (title, values) in enumerate(measures.items()):
        number = str(index + 1) if index else ""
        traces += [
            points([x], [y], plain(target.name), shades[target.name], size=13, showlegend=not index)
            | {"xaxis": f"x{number}", "yaxis": f"y{number}", "legendgroup": target.name}
            for target, x, y in zip(study.targets, shifts, values, strict=True)
        ]
        domain = [0.7 - 0.35 * index, 1 - 0.35 * index]
        is_last = index == len(measures) - 1
        axes[f"xaxis{number}"] = axis("misalignment" if is_last else "", anchor=f"y{number}")
        axes[f"yaxis{number}"] = axis(title, anchor=f"x{number}", rangemode="tozero", domain=domain)
    return figure(traces, axes.pop("xaxis"), axes.pop("yaxis"), showlegend=True, height=720, **axes)
