"""Only the first chart that a browser has not got yet holds up the rest of its page."""

from types import SimpleNamespace

import pytest
import streamlit as st

from specviz.ui import head_start
from tests.ui.driving import SYNTHETIC, checked, visit

PAUSE = "pause"


@pytest.fixture
def sent(monkeypatch):
    """The keys of the charts and the pauses between them, in order."""
    events = []
    send = st.plotly_chart

    def recorded(figure, key, **more):
        events.append(key)
        return send(figure, key=key, **more)

    monkeypatch.setattr(st, "plotly_chart", recorded)
    monkeypatch.setattr(head_start, "time", SimpleNamespace(sleep=lambda _: events.append(PAUSE)))
    return events


@pytest.fixture
def in_a_browser(monkeypatch):
    monkeypatch.setattr(type(st.context), "timezone", "UTC")


def test_the_pause_follows_the_first_chart_that_changed(sent, in_a_browser):
    phi, direction = "chart_phi_0", "chart_direction-2_0"
    by_class = "chart_complexity-by-class_0"
    app = visit("complexity", **SYNTHETIC)
    assert sent == [phi, PAUSE, direction, by_class]

    sent.clear()
    checked(app.run())
    assert sent == [phi, direction, by_class]

    app.query_params["tab"] = "Table"
    checked(app.run())
    sent.clear()
    app.query_params["tab"] = "By class"
    checked(app.run())
    assert sent == [phi, direction, by_class, PAUSE]

    sent.clear()
    checked(app.toggle("center").set_value(True).run())
    assert sent == [phi, PAUSE, direction, by_class]


def test_nothing_waits_where_nothing_is_painted(sent):
    visit("complexity", **SYNTHETIC)
    assert sent
    assert PAUSE not in sent
