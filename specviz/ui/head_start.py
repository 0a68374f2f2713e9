"""The first new chart of a run gets a head start on the rest of the page.

A browser paints nothing of what arrives together until it has drawn all of it, and most of a page
lies below its first chart, out of sight.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import streamlit as st

from specviz.figures.style import Figure
from specviz.ui.keeping import serial

SECONDS = 0.06
_CHARTS = "_charts_sent"


@dataclass
class _Charts:
    in_last_run: set[int] = field(default_factory=set)
    in_this_run: set[int] = field(default_factory=set)


def begin_run() -> None:
    st.session_state[_CHARTS] = _Charts(in_last_run=_charts().in_this_run)


def after_sending(figures: Sequence[Figure]) -> None:
    """A chart that the browser shows already gets none, since what has changed lies further on."""
    charts = _charts()
    were_all_old = charts.in_this_run <= charts.in_last_run
    charts.in_this_run.update(map(serial, figures))
    is_first_new = were_all_old and not charts.in_this_run <= charts.in_last_run
    is_in_a_browser = st.context.timezone is not None
    if is_first_new and is_in_a_browser:
        time.sleep(SECONDS)


def _charts() -> _Charts:
    charts: _Charts = st.session_state.setdefault(_CHARTS, _Charts())
    return charts
