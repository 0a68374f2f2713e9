"""One HTML file that opens offline, made from results that already exist."""

import json
import platform
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from importlib import metadata
from typing import Any

from plotly.offline import get_plotlyjs

from specviz import __version__
from specviz.analysis import statements
from specviz.analysis.display import to_html
from specviz.analysis.results import Analysis, Spectrum, strict
from specviz.analysis.settings import Settings
from specviz.data.featureset import FeatureSet
from specviz.figures import choice, compare, compare_tables, drilldown, shift, tables
from specviz.figures.eigenvalues import spectra
from specviz.figures.phi import complexity
from specviz.figures.style import Colours, Figure
from specviz.figures.totals import bounds, paper_waterfall, waterfall
from specviz.studies.comparison import Comparison
from specviz.studies.s_verdict import on_s
from specviz.studies.shift import ShiftStudy
from specviz.words import capital

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem }
h2 { margin-top: 2.5rem } table { border-collapse: collapse; font-size: 14px; width: 100% }
table { margin: 1rem 0 }
th, td { border-bottom: 1px solid #ddd; padding: .3rem .6rem; text-align: left }
.answer { font-size: 1.15rem }
.warning { background: #fff6dc; border-left: 4px solid #E69F00; padding: .6rem 1rem }
pre { background: #f5f6f8; padding: 1rem; white-space: pre-wrap; overflow-wrap: anywhere }
"""
# Nothing may be fetched: the file is complete, and a name in it can call no one.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)
_PACKAGES = ("numpy", "scipy", "scikit-learn", "plotly")
_PAPER_NOTE = (
    "<p>The paper formula (hatched) is an estimate and can lie below the true error. "
    "Only the certificates are guarantees, and not those that are marked as in doubt.</p>"
)
_ASSUMPTIONS = "<h3>Assumptions</h3><ul><li>" + "<li>".join(statements.ASSUMPTIONS) + "</ul>"


def analysis_report(
    feature_set: FeatureSet, result: Analysis | Spectrum, settings: Settings
) -> str:
    name = feature_set.name
    spectrum = result.spectrum if isinstance(result, Analysis) else result
    parts = []
    if isinstance(result, Analysis):
        parts += [
            _warnings(result.warnings),
            f'<p class="answer">{escape(statements.headline(result, name))}</p>',
            f"<p>The score S is {result.score:.4g}, from a mean margin of {result.mean_margin:.4g} "
            f"and a d_eff of {spectrum.d_eff:.4g}.</p>",
            "<h2>Bounds</h2>",
            _PAPER_NOTE,
            _figure(bounds(result)),
            to_html(tables.certificates(result)),
            _statements(result),
            _ASSUMPTIONS,
            to_html(tables.checks(result)),
            *_by_class(result),
            "<h2>Where the margin bound comes from</h2>",
            _figure(waterfall(result, "deployed")),
            _items(f"{d.heading}. {d.message} {d.advice}" for d in result.other_diagnoses),
            _figure(drilldown.margin_histogram(result, "deployed")),
            _figure(drilldown.loss_by_class(result, "deployed")),
            "<h2>Where the paper formula comes from</h2>",
            "" if result.paper.bound is None else _figure(paper_waterfall(result)),
            _figure(complexity(result)),
        ]
    parts += [
        "<h2>Spectrum</h2>",
        _figure(spectra({name: spectrum})),
        to_html(tables.spectra({name: spectrum})),
        _reproduction([feature_set], settings),
    ]
    return _page(name, parts)


def comparison_report(
    feature_sets: Iterable[FeatureSet],
    comparison: Comparison,
    colours: Colours = None,
    ordered: bool = False,
) -> str:
    contest, errors = comparison.contest, comparison.tuned_errors
    parts = [
        f'<p class="answer">{escape(comparison.answer())}</p>',
        _warnings(comparison.warnings),
        *(
            _figure(choice.error_against_cost(contest, cost, colours))
            for cost in choice.known_costs(contest)
        ),
        to_html(compare_tables.tuned(contest)),
        _figure(choice.in_order(comparison)) if ordered else "",
        f"<h2>Encoders by S</h2><p>{escape(on_s(comparison))}</p>",
        to_html(compare_tables.s_beside_tuned(comparison)),
        _figure(compare.against_error(comparison, "S", colours, errors)),
        _figure(compare.against_error(comparison, "d_eff", colours, errors)),
    ]
    if found := comparison.recommendation:
        differences = contest.differences(found.best, found.runner_up)
        parts += [
            "<h2>Where the first two differ</h2>",
            _figure(choice.differences(differences, colours)),
        ]
    if set(comparison.score_keys) - {"S", "d_eff"}:
        parts += [
            "<h2>All scores, graded by the tuned probe</h2>",
            _figure(compare.score_intervals(comparison, colours)),
            to_html(compare_tables.ranks(comparison, errors)),
            to_html(compare_tables.scoreboard(comparison, errors)),
            to_html(compare_tables.scores(comparison)),
        ]
    if comparison.settings.cross_validate:
        parts += ["<h2>Choosing C</h2>", _figure(compare.regularisation_paths(comparison, colours))]
    named = {encoder.name: encoder.spectrum for encoder in comparison.encoders}
    parts += ["<h2>Spectra</h2>", _figure(spectra(named, colours=colours))]
    parts += ["<h2>Bounds</h2>", _PAPER_NOTE, to_html(compare_tables.bounds(comparison))]
    for encoder in comparison.encoders:
        if (analysis := encoder.analysis) is not None:
            parts += [f"<h3>{escape(encoder.name)}</h3>", _warnings(analysis.warnings)]
            parts += [_figure(bounds(analysis)), _statements(analysis)]
            parts.append(to_html(tables.checks(analysis)))
    parts += [_ASSUMPTIONS, _reproduction(feature_sets, comparison.settings)]
    return _page("a comparison of encoders", parts)


def shift_report(feature_sets: Iterable[FeatureSet], study: ShiftStudy, settings: Settings) -> str:
    parts = [
        f'<p class="answer">{escape(study.answer())}</p>',
        _warnings(study.warnings),
        _figure(shift.beside_noise(study)),
        to_html(tables.shift(study)),
        "<h2>Probes</h2>",
        _PAPER_NOTE.replace(" (hatched)", ""),
        to_html(tables.shift_probes(study)),
        "<h2>Spectra</h2>",
        _figure(shift.overlaid_spectra(study)),
        _ASSUMPTIONS,
        _reproduction(feature_sets, settings),
    ]
    return _page(f"shift from {study.source.name}", parts)


def _page(subject: str, parts: Iterable[str]) -> str:
    title = f"specviz report: {escape(subject)}"
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<style>{_STYLE}</style><script>{get_plotlyjs()}</script></head>"
        f"<body><h1>{title}</h1>{''.join(parts)}</body></html>"
    )


def _figure(figure: Figure) -> str:
    config = {"displaylogo": False, "toImageButtonOptions": {"format": "svg"}}
    return str(figure.to_html(full_html=False, include_plotlyjs=False, config=config))


def _items(texts: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(text)}</li>' for text in texts)}</ul>"


def _warnings(texts: Iterable[str]) -> str:
    return "".join(f'<p class="warning">{escape(text)}</p>' for text in texts)


def _by_class(analysis: Analysis) -> Iterator[str]:
    if (found := analysis.per_class) is not None:
        yield f"<h2>By class</h2><p>{escape(statements.by_class(analysis))}</p>"
        yield to_html(tables.classes(found))
        if found.confusion is not None:
            yield _figure(drilldown.confusion_matrix(analysis))


def _statements(analysis: Analysis) -> str:
    return _items(
        f"{capital(each.title)} ({kind}). {analysis.statement(kind)}"
        for kind, each in analysis.certificates.items()
    )


def _reproduction(feature_sets: Iterable[FeatureSet], settings: Settings) -> str:
    record: Mapping[str, Any] = {
        "feature sets": [
            {"name": each.name, "sha256": each.digest, "provenance": each.public_provenance}
            for each in feature_sets
        ],
        "settings": settings.to_dict(),
        "versions": {"python": platform.python_version(), "specviz": __version__}
        | {package: metadata.version(package) for package in _PACKAGES},
    }
    text = json.dumps(strict(record), indent=1, ensure_ascii=False)
    return f"<h2>To reproduce this</h2><pre>{escape(text)}</pre>"
