"""Answers, charts, tables and downloads, the same way on every page."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape as html
from typing import Any

import streamlit as st

from specviz.figures import tables
from specviz.figures.style import Figure
from specviz.ui import escape
from specviz.ui.sidebar import FORMAT_KEY, linked
from specviz.ui.wire import Wired

_LONG_TABLE = 45


def answer(sentence: str, key: str = "answer") -> None:
    """The one sentence that answers the page's question. Names in it must be escaped."""
    st.container(key=key).markdown(sentence)


def warnings(texts: Iterable[str]) -> None:
    for text in texts:
        st.warning(escape.message(text))


def chart(figure: Figure, name: str) -> None:
    kind = st.session_state.get(FORMAT_KEY, "SVG").lower()
    config = {
        "displaylogo": False,
        "showAxisDragHandles": False,
        "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
        "toImageButtonOptions": {"format": kind, "filename": name, "scale": 1 + (kind == "png")},
    }
    st.plotly_chart(Wired(figure), key=f"chart_{name}", config=config, theme=None)


def table(rows: tables.Table, name: str) -> None:
    if len(rows) > _LONG_TABLE:
        st.dataframe(tables.sortable(rows), hide_index=True)
    else:
        # Not st.table: it renders each cell as Markdown, which is slow and would follow links.
        st.html(f'<div style="overflow-x:auto">{tables.to_html(rows)}</div>')
    csv_button(rows, name)


def pictures(addresses: Mapping[int, str], captions: Mapping[int, Sequence[str]]) -> None:
    """A card for each row: its image, if there is one, over a bold title and further lines."""

    def card(row: int, title: str, *lines: str) -> str:
        image = f'<img src="{addresses[row]}" alt="">' if row in addresses else ""
        return f"<div>{image}{'<br>'.join([f'<b>{html(title)}</b>', *map(html, lines)])}</div>"

    st.html(f'<div class="cards">{"".join(card(row, *own) for row, own in captions.items())}</div>')


def csv_button(rows: tables.Table, name: str) -> None:
    download("CSV", lambda: tables.to_csv(rows), f"{name}.csv", type="tertiary")


def download(label: str, content: Callable[[], bytes | str], file_name: str, **more: Any) -> None:
    """`content` is called on the click, and the page does not run again."""
    more |= {"on_click": "ignore", "icon": ":material/download:", "key": f"download_{file_name}"}
    st.download_button(label, content, file_name, **more)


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
