"""Eigenspectra."""

from collections.abc import Mapping

import numpy as np

from specviz.analysis.results import Spectrum
from specviz.arrays import Floats
from specviz.figures import style
from specviz.figures.style import Colours, Figure, Spec, axis, figure, line, plain, points
from specviz.studies.workbench import Growth
from specviz.theory.powerlaw import fit_power_law
from specviz.theory.spectrum import cumulative_share, effective_dimension, numerical_rank

DIRECTION = "direction, by rank"
_DOTS = 70
_PEAKS = 20  # the highest values, which have a dot wherever they lie


def direction_axis(is_averaged: bool = False) -> Spec:
    return style.count_axis(f"{DIRECTION} (runs averaged)" if is_averaged else DIRECTION)


def spectra(
    named: Mapping[str, Spectrum],
    centered: bool = False,
    ranks: tuple[int, int] | None = None,
    colours: Colours = None,
) -> Figure:
    """Log-log eigenvalues, with the power law fitted over `ranks` and d_eff marked."""
    colours = style.colours_for(named, colours)
    traces = []
    for name, spectrum in named.items():
        values = spectrum.shares(centered)
        traces += spectrum_traces(name, values, colours[name])
        if (fit := fit_power_law(values, ranks)) is not None:
            span = np.array([max(1, fit.first // 3), min(3 * fit.last, len(values))])
            text = f"α = {fit.alpha:.2f}, R² = {fit.r_squared:.3f}<extra></extra>"
            traces.append(
                line(span, fit.at(span), plain(name), colours[name], "dash", hovertemplate=text)
                | {"showlegend": False, "legendgroup": name}
            )
    first = next(iter(named.values()))
    fit = fit_power_law(first.shares(centered), ranks)
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "line": {"width": 0}}
    band |= {"fillcolor": style.faded(style.GREY, 0.13), "layer": "below"}
    shapes = [band | {"x0": fit.first, "x1": fit.last}] if fit else []
    return spectrum_figure(traces, shapes=shapes)


def spectra_to_click(
    named: Mapping[str, Spectrum],
    centered: bool,
    ranks: tuple[int, int] | None,
    colours: Mapping[str, str],
    chosen: int | None,
) -> Figure:
    """With dots on the first spectrum, if it has a direction to choose."""
    drawn = spectra(named, centered, ranks, colours)
    if chosen is None:
        return drawn
    name, first = next(iter(named.items()))
    shares = first.shares(centered)
    return with_dots(drawn, shares[: numerical_rank(shares)], colours[name], chosen)


def with_dots(figure: Figure, values: Floats, colour: str, chosen: int) -> Figure:
    """Add a dot to click on for directions of a curve, and a ring around the chosen one."""
    peaks = np.argsort(-values, kind="stable")[:_PEAKS] + 1
    ranks = np.union1d(style.shown_ranks(len(values), _DOTS), peaks)
    hover = "Direction %{x}: %{y:.3g}<extra>click to see it</extra>"
    ring = {"symbol": "circle-open", "size": 17, "color": style.RED, "line": {"width": 2.5}}
    figure.add_traces(
        [
            points(ranks, values[ranks - 1], "", colour, size=6, hovertemplate=hover)
            | {"showlegend": False, "customdata": ranks.tolist()},
            points([chosen], values[[chosen - 1]], "", colour, marker=ring, showlegend=False)
            | {"hoverinfo": "skip", "hovertemplate": None},
        ]
    )
    return figure


def spectrum_figure(traces: list[Spec], **layout: object) -> Figure:
    key = points([np.nan], [np.nan], "d_eff", style.GREY, "diamond")
    # A cliff of near-zero eigenvalues would squash all the rest.
    shown = np.concatenate([[1e-3], *(trace["y"] for trace in traces)])
    lowest = max(np.log10(shown[shown > 0].min()) - 0.2, -7.5)
    y = axis("eigenvalue (share of the variance)", log=True, range=[lowest, 0.2])
    return figure([*traces, key], direction_axis(), y, height=400, **layout)


def spectrum_traces(name: str, values: Floats, colour: str) -> list[Spec]:
    rank = numerical_rank(values)
    if rank == 0:
        return []
    shown = style.shown_ranks(rank)
    d_eff = effective_dimension(values)
    height = np.exp(np.interp(np.log(d_eff), np.log(shown), np.log(values[shown - 1])))
    mark = points([d_eff], [height], plain(name), colour, "diamond", 13, showlegend=False)
    return [
        line(shown, values[shown - 1], plain(name), colour, legendgroup=name),
        mark | {"legendgroup": name, "hovertemplate": "d_eff = %{x:.2f}"},
    ]


def cumulative_variance(
    named: Mapping[str, Spectrum], centered: bool = False, colours: Colours = None
) -> Figure:
    colours = style.colours_for(named, colours)
    traces = []
    for name, spectrum in named.items():
        shares = cumulative_share(spectrum.shares(centered))
        shown = style.shown_ranks(len(shares))
        hover = "%{y:.1%} in the top %{x}"
        traces.append(
            line(shown, shares[shown - 1], plain(name), colours[name], hovertemplate=hover)
        )
    y = axis("variance held", tickformat=".0%", range=[0, 1.02])
    return figure(traces, style.count_axis("top directions kept"), y)


def centring(named: Mapping[str, Spectrum], colours: Colours = None) -> Figure:
    """Each encoder's d_eff with and without its mean, and its d."""
    colours = style.colours_for(named, colours)
    kinds = {"uncentred d_eff": "diamond", "centred d_eff": "circle", "features d": "square-open"}
    traces = [points([np.nan], [np.nan], key, style.GREY, symbol) for key, symbol in kinds.items()]
    for row, (name, spectrum) in enumerate(named.items()):
        sizes = [spectrum.d_eff, spectrum.d_eff_centered, spectrum.d]
        marker = {"symbol": list(kinds.values()), "size": 12, "color": colours[name]}
        traces.append(
            line(sizes, [row] * 3, plain(name), colours[name], "dot", mode="lines+markers")
            | {"marker": marker, "showlegend": False, "text": list(kinds)}
            | {"hovertemplate": "%{text} %{x:.4~g}"}
        )
    y = style.named_ticks(list(named), range=[len(named) - 0.5, -0.5])
    return figure(traces, style.count_axis("dimensions"), y)


def growth(named: Mapping[str, Growth], colours: Colours = None) -> Figure:
    colours = style.colours_for(named, colours)
    traces = [line(g.counts, g.d_eff, plain(name), colours[name]) for name, g in named.items()]
    return figure(traces, style.count_axis("rows used"), axis("d_eff", rangemode="tozero"))
