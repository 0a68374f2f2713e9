"""The dashboard's renderer of sections, and the pieces that pages put around them."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from typing import Any

import streamlit as st

from specviz.display import frames, html
from specviz.display.result import Result
from specviz.display.sections import (
    Answer,
    Caution,
    Chart,
    Code,
    Heading,
    Items,
    Paragraph,
    Section,
    Table,
)
from specviz.figures.panels import Panels
from specviz.figures.report import drawn_by
from specviz.figures.style import Colours, Figure
from specviz.quote import rounded_up
from specviz.ui import head_start, tooltips, wording
from specviz.ui.keeping import Arguments, made
from specviz.ui.links import linked
from specviz.ui.sidebar import FORMAT_KEY

SUBJECT_KEY = "_subject"  # what downloads are named after
_LONG_TABLE = 45


def sections(described: Iterable[Section], colours: Colours = None) -> None:
    """Details are left to the page, which decides what it folds away."""
    for section in described:
        match section:
            case Answer(text):
                with st.container(key="answer"):
                    st.markdown(made(wording.with_tooltips, text), unsafe_allow_html=True)
            case Caution(text):
                st.warning(wording.markdown(text))
            case Paragraph(text):
                st.markdown(made(wording.with_tooltips, text), unsafe_allow_html=True)
            case Heading(text):
                st.subheader(wording.markdown(text), anchor=False)
            case Items(texts):
                st.markdown("\n".join(f"- {wording.markdown(text)}" for text in texts))
            case Code(text):
                st.code(text, None, wrap_lines=True)
            case Table():
                table(section)
            case Chart():
                chart_of(section, colours)
                _caption_of(section)


def kept(
    describe: Callable[[*Arguments], Iterable[Section]], *arguments: *Arguments
) -> list[Section]:
    """`made` for a function that yields sections."""
    return made(_listed, describe, arguments)


def _listed(describe: Callable[..., Iterable[Section]], arguments: Any) -> list[Section]:
    return list(describe(*arguments))


def _caption_of(section: Table | Chart) -> None:
    if section.caption:
        st.caption(made(wording.with_tooltips, section.caption), unsafe_allow_html=True)


def answer(sentence: str, key: str = "answer") -> None:
    """A page's own answer to its question, in Markdown."""
    with st.container(key=key):
        prose(sentence)


def prose(text: str) -> None:
    """Markdown whose words explain themselves. Names in it must be escaped."""
    st.markdown(made(tooltips.marked, text), unsafe_allow_html=True)


def caption(text: str) -> None:
    st.caption(made(tooltips.marked, text), unsafe_allow_html=True)


def abreast(name: str, **more: Any) -> Any:
    """A container whose children stand in two columns, where there is room for that."""
    return st.container(horizontal=True, key=f"abreast_{name}", **more)


def halves(name: str) -> tuple[Any, Any]:
    both = abreast(name, gap="medium")
    return both.container(), both.container()


def warnings(texts: Iterable[str]) -> None:
    sections(map(Caution, texts))


def chart(
    name: str,
    draw: Callable[[*Arguments], Figure | Panels],
    *arguments: *Arguments,
    on_click: Callable[[int], None] | None = None,
) -> None:
    """`draw(*arguments)`, which is kept. `on_click` gets the `customdata` of a clicked point."""
    kind = st.session_state.get(FORMAT_KEY, "SVG").lower()
    saved = {"format": kind, "filename": _file_name(name), "scale": 2 if kind == "png" else 1}
    config = {
        "displaylogo": False,
        "showAxisDragHandles": False,
        "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
        "toImageButtonOptions": saved,
    }
    panels = made(_ready_to_send, draw, arguments)
    place = abreast(name) if len(panels) > 1 else st
    for index, panel in enumerate(panels):
        key = f"chart_{name}_{index}"
        clicks = _clicks(key, on_click) if on_click else {}
        # A Figure is the cheapest to send, since Streamlit would validate a dictionary again.
        place.plotly_chart(panel, key=key, config=config, theme=None, **clicks)
    head_start.after_sending(panels)


def chart_of(
    section: Chart, colours: Colours = None, on_click: Callable[[int], None] | None = None
) -> None:
    chart(section.name, drawn_by, section.draw, section.arguments, colours, on_click=on_click)


def _ready_to_send(draw: Callable[..., Figure | Panels], arguments: Any) -> list[Figure]:
    """With their arrays encoded, which Plotly would otherwise do for every visitor."""
    drawn = draw(*arguments)
    panels = drawn.figures if isinstance(drawn, Panels) else [drawn]
    return [Figure(panel.to_dict()) for panel in panels]


def _clicks(key: str, on_click: Callable[[int], None]) -> dict[str, Any]:
    def clicked() -> None:
        points = st.session_state[key].selection.points
        if marks := [point["customdata"] for point in points if "customdata" in point]:
            on_click(marks[-1])

    return {"on_select": clicked, "selection_mode": "points"}


def _file_name(name: str, subject: str | None = None) -> str:
    subject = re.sub(r"\W+", "-", subject or st.session_state.get(SUBJECT_KEY, "")).strip("-")
    return f"{subject[:60] or 'specviz'}-{name}"


def table(shown: Table, subject: str | None = None, of: Result | None = None) -> None:
    """`subject` names its download, if that is not about the chosen set. `of` adds its LaTeX."""
    if len(shown.rows) > _LONG_TABLE:
        sortable = frames.frame(shown, shown.columns, lambda bound: float(rounded_up(bound)))
        st.dataframe(sortable, hide_index=True)
    else:
        # Not st.table: it renders each cell as Markdown, which is slow and would follow links.
        st.html(f'<div style="overflow-x:auto">{made(html.table, shown)}</div>')
    _caption_of(shown)
    with st.container(horizontal=True):
        csv_button(shown, subject)
        if of is not None:
            download("LaTeX", of.to_latex, f"{shown.name}.tex", type="tertiary")


def pictures(addresses: Mapping[int, str], captions: Mapping[int, Sequence[str]]) -> None:
    """A card for each row: its image, if there is one, a bold title, any lines, and its name."""

    def card(row: int, title: str, *lines: str) -> str:
        *said, name = lines
        image = ""
        if row in addresses:
            image = f'<img src="{addresses[row]}" alt="" title="{escape(name)}">'
            name = re.sub(r".*/", "…/", name)
        caption = "<br>".join([f"<b>{escape(title)}</b>", *map(escape, [*said, name])])
        return f"<div>{image}{caption}</div>"

    st.html(f'<div class="cards">{"".join(card(row, *own) for row, own in captions.items())}</div>')


def csv_button(shown: Table, subject: str | None = None) -> None:
    download("CSV", lambda: frames.to_csv(shown), f"{shown.name}.csv", subject, type="tertiary")


def download(
    label: str,
    content: Callable[[], bytes | str],
    file_name: str,
    subject: str | None = None,
    **more: Any,
) -> None:
    """`content` is called on the click, and the page does not run again."""
    more |= {"on_click": "ignore", "icon": ":material/download:", "key": f"download_{file_name}"}
    st.download_button(label, content, _file_name(file_name, subject), **more)


def tab_of(labels: Sequence[str]) -> tuple[str, Any]:
    """The open tab and its container. The others are not computed."""

    def to_address() -> None:
        st.query_params["tab"] = st.session_state["tab"]

    # Not bound by Streamlit, which on Back drops a parameter that the page just left also has.
    if st.query_params.get("tab") not in labels:
        st.query_params.pop("tab", None)
    st.session_state["tab"] = st.query_params.get("tab", labels[0])
    containers = st.tabs(labels, key="tab", on_change=to_address)
    at = labels.index(st.session_state["tab"])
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
