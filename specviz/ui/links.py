"""Controls that live in the page's address, and a warning where a link asks for the impossible."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from specviz.text import listed
from specviz.ui import wording

Link = dict[str, list[str]]
_OPENING = "_opening_link"
_RESPELLED = "_respelled_link"


def linked(key: str) -> dict[str, Any]:
    """Arguments that keep a widget's value in the address, and so through switches and reloads."""
    return {"key": key, "bind": "query-params", "persist_state": "session"}


def titled(
    key: str,
    options: Sequence[str],
    title_of: Callable[[str], str],
    former: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """The same for options with titles. A link may give an option, its title or a former name."""
    asked = st.query_params.get(key, "")
    option = (former or {}).get(asked, asked)
    if key not in st.session_state and option in options:
        # A control keeps only its titles in the address, and reads that when a run starts.
        st.session_state[key] = option
        st.query_params[key] = title_of(option)
        link = st.session_state.get(_OPENING, {})
        st.session_state[_RESPELLED] = {name: link[name] for name in link if name != key}
        st.rerun()
    return linked(key) | {"format_func": title_of}


def clear_on_change(subject: object, *keys: str) -> None:
    """Empty these controls, in the address too, once what they were chosen for is another."""
    memory = f"_subject_of_{keys[0]}"
    if st.session_state.get(memory, subject) != subject:
        st.session_state.update(dict.fromkeys(keys))
    st.session_state[memory] = subject


def choice_or(suggested: str, place: Any, label: str, options: Sequence[str], key: str) -> str:
    """A control that follows a computed suggestion until the visitor chooses.

    As its default, the suggestion would go stale, and choosing it would not reach the address.
    """
    chosen: str | None = place.selectbox(label, options, None, placeholder=suggested, **linked(key))
    return suggested if chosen is None else chosen


def opening_link() -> Link:
    """Empty once the visitor's first page is drawn, from when the address follows the controls."""
    link: Link = st.session_state.pop(_RESPELLED, {})
    if _OPENING not in st.session_state:
        link = {key: st.query_params.get_all(key) for key in st.query_params}
    st.session_state[_OPENING] = link
    return link


def warn_of_refusals(link: Link, slot: Any) -> None:
    """Streamlit drops from the address both a default and a value that a control cannot take."""
    refused = [
        f"{key} = {text}"
        for key, texts in link.items()
        for text in texts
        if text and key in st.session_state and text not in st.query_params.get_all(key)
        if not _spells(text, st.session_state[key])
    ]
    if refused:
        slot.warning(
            wording.markdown(
                f"The link asks for what is not here to choose: {listed(refused)}. The page "
                "follows its controls instead."
            )
        )


def _spells(text: str, value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(_spells(text, each) for each in value)
    try:
        return f"{float(text):g}" == f"{float(value):g}"
    except (TypeError, ValueError):
        return text.casefold() == str(value).casefold()
