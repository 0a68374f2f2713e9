"""A figure in the form that Streamlit's chart draws only once.

That chart copies its figure after the first drawing, and Plotly draws the copy anew unless it can
tell that nothing changed. It can tell only for plain lists under one `datarevision`, and only
without a template. Streamlit's theme is a template, so page.css does its work instead.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from specviz.figures.panels import apart
from specviz.figures.style import Figure, Spec


class Wired(go.Figure):  # type: ignore[misc]
    """Only for sending. It is a Figure because Streamlit would validate a dictionary again."""

    def __init__(self, spec: Spec) -> None:
        super().__init__(layout={"template": {}})
        self._spec = spec

    def to_dict(self) -> Spec:
        return self._spec


def wired(figure: Figure, frames: Sequence[Spec] = (), **layout: Any) -> list[Wired]:
    """One for each of the figure's side-by-side plots."""
    own = _without_template(figure.layout.to_plotly_json()) | {"datarevision": 0} | layout
    spec = {"data": [trace.to_plotly_json() for trace in figure.data], "layout": own}
    if frames:
        spec["frames"] = list(frames)
    return [Wired(panel) for panel in apart(_with_lists(spec))]


def _without_template(layout: Spec) -> Spec:
    """The same look, with the template's values written in. Its xaxis stands for xaxis2 too."""
    defaults = layout["template"]["layout"]
    own = {key: value for key, value in layout.items() if key != "template"}
    numbered = {
        key: defaults[kind] for key in own if (kind := key.rstrip("0123456789")) in defaults
    }
    return _merged(defaults | numbered, own)


def _merged(under: Spec, over: Spec) -> Spec:
    nested = (key for key, value in over.items() if key in under and isinstance(value, dict))
    return under | over | {key: _merged(under[key], over[key]) for key in nested}


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_lists(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_with_lists(each) for each in value]
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype == np.float32:  # or 0.1 would be sent as 0.10000000149011612
        value = np.strings.mod("%.6g", value).astype(float)
    return value.tolist()
