"""Figures in the form that a browser draws only once.

Streamlit hands each new chart to `Plotly.react` twice, the second time as a copy. Plotly draws
that anew unless it can tell that nothing changed. It can where `datarevision` stays the same, the
arrays are plain lists and there is no template. A figure that does change is a new element.
"""

import base64
from collections.abc import Callable
from typing import Any

import numpy as np

from specviz.figures.panels import Panels
from specviz.figures.style import Figure, Spec

# What Streamlit would set after the first drawing.
_CLICKABLE = {"clickmode": "event+select", "hovermode": "closest", "dragmode": "pan"}


def ready_to_send(
    draw: Callable[..., Figure | Panels], arguments: Any, is_clickable: bool
) -> list[Figure]:
    drawn = draw(*arguments)
    panels = drawn.figures if isinstance(drawn, Panels) else [drawn]
    return [_settled(panel, is_clickable) for panel in panels]


def _settled(panel: Figure, is_clickable: bool) -> Figure:
    spec = _with_lists(panel.to_dict())
    layout = _with_template_applied(spec["layout"]) | {"datarevision": 1}
    if is_clickable:
        layout = _CLICKABLE | layout
    settled = Figure(spec | {"layout": layout})
    settled.layout.template = None  # a new Figure takes Plotly's default
    return settled


def _with_template_applied(layout: Spec) -> Spec:
    own = dict(layout)
    defaults = own.pop("template")["layout"]
    for name in own:
        if name.startswith(("xaxis", "yaxis")):
            defaults[name] = defaults[name[:5]]
    return _merged(defaults, own)


def _merged(defaults: Spec, own: Spec) -> Spec:
    merged = defaults | own
    for name in defaults.keys() & own.keys():
        if isinstance(defaults[name], dict):
            merged[name] = _merged(defaults[name], own[name])
    return merged


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict) and "bdata" in value:
        return _decoded(value)
    if isinstance(value, dict):
        return {name: _with_lists(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_with_lists(each) for each in value]
    return value


def _decoded(array: Spec) -> Any:
    """The numbers of one of Plotly's typed arrays, each with no more digits than its type holds."""
    values = np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"])
    if values.dtype == np.float32:
        values = values.astype(str).astype(float)
    if "shape" in array:
        values = values.reshape([int(size) for size in array["shape"].split(",")])
    return values.tolist()
