"""A warning that a feature set in use was renamed or removed.

Streamlit gives a control its default without a word, once the chosen option is gone.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

import streamlit as st

from specviz.text import listed, named
from specviz.ui import wording

_MEMORY = "_lost_sets"


@dataclass
class _Memory:
    shown: str = ""  # the chosen set in the last run
    offered: set[str] = field(default_factory=set)  # in the last run
    ever_offered: set[str] = field(default_factory=set)
    given_up: str = ""  # by this visitor, just now
    asked_for: set[str] = field(default_factory=set)  # and gone, in the last run
    lost: set[str] = field(default_factory=set)  # what the standing warning names


def _memory() -> _Memory:
    memory: _Memory = st.session_state.setdefault(_MEMORY, _Memory())
    return memory


def give_up(title: str) -> None:
    """Whoever renames or removes a set needs no warning of it."""
    _memory().given_up = title


def find(titles: Collection[str], key: str) -> set[str]:
    """The sets that are asked for and gone. Call it before the control `key` forgets its value."""
    memory = _memory()
    if not memory.shown:  # an opening link has its own warning
        return set()
    lists = [value for value in st.session_state.values() if isinstance(value, list)]
    picked = {title for title in memory.offered if any(title in picks for picks in lists)}
    linked = {text for each in st.query_params for text in st.query_params.get_all(each)}
    wanted = {memory.shown, *picked, *st.query_params.get_all(key), *linked & memory.ever_offered}
    return wanted - {*titles, memory.given_up, ""}


def warn(lost: set[str], shown: str, titles: Collection[str]) -> None:
    """The warning stands until it is dismissed or another set is chosen."""
    memory = _memory()
    slot = st.empty()
    if shown != memory.shown:
        memory.lost = set()
    # The address may go on asking for a set after its warning was dismissed.
    memory.lost = (memory.lost | (lost - memory.asked_for)) - set(titles)
    memory.asked_for = lost
    memory.shown = shown
    memory.offered = set(titles)
    memory.given_up = ""
    memory.ever_offered.update(titles)
    if not memory.lost:
        return
    names = listed([named(title) for title in sorted(memory.lost)])
    verb = "was" if len(memory.lost) == 1 else "were"
    row = slot.container(horizontal=True, vertical_alignment="center")
    warning = names + f" {verb} renamed or removed. The set in use is " + named(shown) + "."
    row.warning(wording.markdown(warning))
    row.button("Dismiss", on_click=_dismiss)


def _dismiss() -> None:
    _memory().lost = set()
