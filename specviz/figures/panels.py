"""A figure's side-by-side plots as figures of their own, which a narrow page can stack."""

from specviz.figures import spacing
from specviz.figures.style import Spec

_LEAST_HEIGHT = 110


def apart(spec: Spec) -> list[Spec]:
    """In the order of their first traces. A figure whose plots span its width stays whole."""
    layout = spec["layout"]
    if layout.get("xaxis", {}).get("domain", [0, 1]) in ([0, 1], (0, 1)):
        return [spec]
    pairs = dict.fromkeys(map(_axes_of, spec["data"]))
    panels = [_panel(spec, *pair) for pair in pairs]
    top = max(panel["layout"]["margin"]["t"] for panel in panels)
    for own in (panel["layout"] for panel in panels):  # so that their plots are level
        own["height"] += top - own["margin"]["t"]
        own["margin"]["t"] = top
    return panels


def _axes_of(trace: Spec) -> tuple[str, str]:
    return trace.get("xaxis", "x"), trace.get("yaxis", "y")


def _panel(spec: Spec, x: str, y: str) -> Spec:
    layout, margin = spec["layout"], spec["layout"]["margin"]
    x_axis, y_axis = layout[f"xaxis{x[1:]}"], layout[f"yaxis{y[1:]}"]
    low, high = y_axis.get("domain", (0, 1))
    plots = layout["height"] - margin["t"] - margin["b"]
    traces = [t | {"xaxis": "x", "yaxis": "y"} for t in spec["data"] if _axes_of(t) == (x, y)]
    keys = [t["name"] for t in traces if t.get("showlegend", "name" in t)]
    shapes = [
        shape | {"xref": "x", "yref": "paper"}
        for shape in layout.get("shapes", ())
        if shape.get("xref") == x
    ]
    keys += [shape["name"] for shape in shapes if shape.get("showlegend")]
    top = spacing.under_legend(keys, spacing.PANEL_WIDTH) if keys else margin["t"]
    whole = {"domain": [0, 1], "showticklabels": True}
    own = {
        "xaxis": x_axis | whole | {"anchor": "y"},
        "yaxis": y_axis | whole | {"anchor": "x"},
        "shapes": shapes,
        "showlegend": bool(keys),
        "margin": margin | {"t": top},
        "height": top + max(plots * (high - low), _LEAST_HEIGHT) + margin["b"],
    }
    shared = {key: value for key, value in layout.items() if key[1:5] != "axis"}
    return {"data": traces, "layout": shared | own}
