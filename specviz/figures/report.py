"""A result as one file: HTML that opens offline, Markdown, or a LaTeX document."""

import inspect
import json
import platform
from collections.abc import Callable, Iterable, Sequence
from html import escape
from importlib import metadata
from pkgutil import resolve_name

from plotly.offline import get_plotlyjs

from specviz import __version__
from specviz.analysis.settings import Settings
from specviz.data.featureset import FeatureSet
from specviz.display import html, latex, markdown
from specviz.display.documents import strict
from specviz.display.result import Result
from specviz.display.sections import Chart, Code, Heading, Shown, unfolded
from specviz.figures.panels import Panels, as_one
from specviz.figures.style import Colours, Figure
from specviz.text import as_flag

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem }
h2 { margin-top: 2.5rem } table { border-collapse: collapse; font-size: 14px; width: 100% }
table { margin: 1rem 0 }
th, td { border-bottom: 1px solid #ddd; padding: .3rem .6rem; text-align: left }
.answer { font-size: 1.15rem } .caption { font-size: 14px; color: #555 }
.warning { background: #fff6dc; border-left: 4px solid #E69F00; padding: .6rem 1rem }
pre { background: #f5f6f8; padding: 1rem; white-space: pre-wrap; overflow-wrap: anywhere }
"""
# Nothing may be fetched: the file is complete, and a name in it can call no one.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)
_PACKAGES = ("numpy", "scipy", "scikit-learn", "plotly")


def report(
    result: Result,
    feature_sets: Iterable[FeatureSet],
    settings: Settings,
    ending: str = ".html",
    colours: Colours = None,
) -> str:
    """`ending` is that of the file. Any but .md and .tex gives HTML."""
    if ending.lower() == ".tex":
        return latex.document(result.to_latex())
    sections = [*unfolded(result.sections(), True), *_reproduction(feature_sets, settings)]
    if ending.lower() == ".md":
        return f"# {markdown.escaped(result.title)}\n\n{markdown.render(sections, as_flag)}"
    return _page(result.title, sections, colours)


def drawn_by(
    draw: str | Callable[..., Figure | Panels], arguments: Sequence[object], colours: Colours = None
) -> Figure | Panels:
    """The figure of a `Chart`. `colours` are given to a function that takes them."""
    if isinstance(draw, str):
        draw = resolve_name(f"specviz.figures.{draw}")
    call = inspect.signature(draw).bind(*arguments)
    if "colours" in call.signature.parameters:
        call.arguments["colours"] = colours
    return draw(**call.arguments)


def _page(title: str, sections: Sequence[Shown], colours: Colours) -> str:
    def draw(chart: Chart) -> str:
        config = {"displaylogo": False, "toImageButtonOptions": {"format": "svg"}}
        figure = as_one(drawn_by(chart.draw, chart.arguments, colours))
        return str(figure.to_html(full_html=False, include_plotlyjs=False, config=config))

    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<style>{_STYLE}</style><script>{get_plotlyjs()}</script></head>"
        f"<body><h1>{escape(title)}</h1>{html.render(sections, as_flag, draw)}</body></html>"
    )


def _reproduction(feature_sets: Iterable[FeatureSet], settings: Settings) -> list[Shown]:
    versions = {"python": platform.python_version(), "specviz": __version__}
    versions |= {package: metadata.version(package) for package in _PACKAGES}
    record = {
        "feature sets": [
            {"name": each.name, "sha256": each.digest, "provenance": each.public_provenance}
            for each in feature_sets
        ],
        "settings": settings.to_dict(),
        "versions": versions,
    }
    text = json.dumps(strict(record), indent=1, ensure_ascii=False)
    return [Heading("To reproduce this"), Code(text)]
