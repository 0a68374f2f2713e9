"""How well each class is named by its clusters."""

from collections.abc import Sequence

import numpy as np

from specviz.analysis.named_classes import NamedClass, worst_first
from specviz.analysis.results import Analysis
from specviz.bounds.clusters import Clusters
from specviz.figures import style
from specviz.figures.style import TERMS, Figure, axis, bars, compact, figure, plain, rule

MOST_NAMED = 20
_MOST_APART = 150


def cluster_errors(analysis: Analysis) -> Figure:
    """The cluster probe's error on each class, the worst first. A hover gives its price."""
    return errors_by_class(worst_first(analysis))


def errors_by_class(found: Sequence[NamedClass], marked: range | None = None) -> Figure:
    """A bar's `customdata` is its position in `found`. The positions `marked` are shaded."""
    places = np.arange(1, len(found) + 1)
    width = 0.8 if len(found) <= _MOST_APART else 1
    traces = []
    for rows, colour in (("held-out", TERMS[Clusters.key]), ("train", TERMS["train error"])):
        own = [at for at, each in enumerate(found) if each.judged_on == rows]
        errors = np.array([found[at].judged.error for at in own], float)
        hover = {
            "hovertext": [f"{plain(found[at].name)}, {found[at].nats:.1f} nats" for at in own],
            "hovertemplate": "%{hovertext}: %{y:.3f}<extra></extra>",
            "customdata": own,
        }
        if own:
            name = f"the cluster probe's {rows} error"
            traces.append(bars(places[own], compact(errors), name, colour, width=width, **hover))

    x = axis("classes, the worst first", range=[0.4, len(found) + 0.6])
    if len(found) <= MOST_NAMED:
        names = [plain(each.name, 16) for each in found]
        x |= axis("", tickvals=places, ticktext=names)
    shapes = []
    if marked is not None and len(marked) < len(found):
        look = {"type": "rect", "line": {"width": 0}, "fillcolor": style.faded(style.ORANGE, 0.4)}
        edges = rule(marked.start + 0.5, "shown below", x1=marked.stop + 0.5, layer="below")
        shapes.append(edges | look)
    return figure(
        traces,
        x,
        axis("error on the class", range=[0, 1.08], tickformat=".0%"),
        shapes=shapes,
        barmode="overlay",
        showlegend=True,
        margin={"t": 40},
        height=250,
    )
