"""Answers, charts, tables and downloads, the same way on every page."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape as html
from typing import Any

import streamlit as st

from specviz.analysis.display import to_html
from specviz.figures import tables
from specviz.figures.style import Figure, Spec
from specviz.ui import escape, tooltips
from specviz.ui.links import linked
from specviz.ui.sidebar import FORMAT_KEY
from specviz.ui.wire import wired

SUBJECT_KEY = "_subject"  # what downloads are named after
_LONG_TABLE = 45
# Streamlit would set these itself after the first drawing, and so draw again.
_CLICKABLE = {"clickmode": "event+select", "hovermode": "closest", "dragmode": "pan"}


def answer(sentence: str, key: str = "answer") -> None:
    """The one sentence that answers the page's question."""
    with st.container(key=key):
        prose(sentence)


def prose(text: str) -> None:
    """Markdown whose words explain themselves. Names in it must be escaped."""
    st.markdown(tooltips.marked(text), unsafe_allow_html=True)


def caption(text: str) -> None:
    st.caption(tooltips.marked(text), unsafe_allow_html=True)


def abreast(name: str, **more: Any) -> Any:
    """A container whose children stand in two columns, where there is room for that."""
    return st.container(horizontal=True, key=f"abreast_{name}", **more)


def halves(name: str) -> tuple[Any, Any]:
    both = abreast(name, gap="medium")
    return both.container(), both.container()


def warnings(texts: Iterable[str]) -> None:
    for text in texts:
        st.warning(escape.message(text))


def chart(
    figure: Figure,
    name: str,
    on_click: Callable[[int], None] | None = None,
    frames: Sequence[Spec] = (),
) -> None:
    """`on_click` gets the `customdata` of the point that is clicked."""
    kind = st.session_state.get(FORMAT_KEY, "SVG").lower()
    saved = {"format": kind, "filename": _file_name(name), "scale": 1 + (kind == "png")}
    config = {
        "displaylogo": False,
        "showAxisDragHandles": False,
        "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
        "toImageButtonOptions": saved,
    }
    panels = wired(figure, frames, **_CLICKABLE if on_click else {})
    place = abreast(name) if len(panels) > 1 else st
    for index, panel in enumerate(panels):
        key = f"chart_{name}_{index}"
        clicks = _clicks(key, on_click) if on_click else {}
        place.plotly_chart(panel, key=key, config=config, theme=None, **clicks)


def _clicks(key: str, on_click: Callable[[int], None]) -> dict[str, Any]:
    def clicked() -> None:
        points = st.session_state[key].selection.points
        if marks := [point["customdata"] for point in points if "customdata" in point]:
            on_click(marks[-1])

    return {"on_select": clicked, "selection_mode": "points"}


def _file_name(name: str) -> str:
    subject = re.sub(r"\W+", "-", st.session_state.get(SUBJECT_KEY, "")).strip("-")
    return f"{subject[:60] or 'specviz'}-{name}"


def table(rows: tables.Table, name: str) -> None:
    if len(rows) > _LONG_TABLE:
        st.dataframe(tables.sortable(rows), hide_index=True)
    else:
        # Not st.table: it renders each cell as Markdown, which is slow and would follow links.
        st.html(f'<div style="overflow-x:auto">{to_html(rows)}</div>')
    csv_button(rows, name)


def pictures(addresses: Mapping[int, str], captions: Mapping[int, Sequence[str]]) -> None:
    """A card for each row: its image, if there is one, a bold title, any lines, and its name."""

    def card(row: int, title: str, *lines: str) -> str:
        image, (*said, name) = "", lines
        if row in addresses:
            image = f'<img src="{addresses[row]}" alt="" title="{html(name)}">'
            name = re.sub(r".*/", "…/", name)
        caption = "<br>".join([f"<b>{html(title)}</b>", *map(html, [*said, name])])
        return f"<div>{image}{caption}</div>"

    st.html(f'<div class="cards">{"".join(card(row, *own) for row, own in captions.items())}</div>')


def csv_button(rows: tables.Table, name: str) -> None:
    download("CSV", lambda: tables.to_csv(rows), f"{name}.csv", type="tertiary")


def download(label: str, content: Callable[[], bytes | str], file_name: str, **more: Any) -> None:
    """`content` is called on the click, and the page does not run again."""
    more |= {"on_click": "ignore", "icon": ":material/download:", "key": f"download_{file_name}"}
    st.download_button(label, content, _file_name(file_name), **more)


def tab_of(labels: Sequence[str]) -> tuple[str, Any]:
    """The open tab and its container. The others are not computed."""
    containers = st.tabs(labels, key="tab", on_change="rerun", bind="query-params")
    at = next((index for index, container in enumerate(containers) if container.open), 0)
    return labels[at], containers[at]


def tabs(drawers: Mapping[str, Callable[[], None]]) -> None:
    label, container = tab_of(list(drawers))
    with container:
        drawers[label]()


def folded(title: str, key: str) -> Any:
    """A section that is drawn only while open, since formulas are slow to set. None if shut."""
    section = st.expander(title, key=key, on_change="rerun", bind="query-params")
    return section if section.open else None


def fine_print(title: str, text: str, key: str = "formulas") -> None:
    if section := folded(title, key):
        section.markdown(text)


def pick(label: str, options: Sequence[Any], key: str, default: Any = None, **more: Any) -> Any:
    first = options[0] if default is None else default
    return st.segmented_control(label, options, default=first, required=True, **linked(key), **more)
