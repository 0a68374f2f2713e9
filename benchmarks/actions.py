"""What a user does in a browser. Each action gives the seconds until the first chart is new."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.tab import Tab, new_tab
from specviz.ui.navigation import PAGES, SECTIONS

_HERE = Path(__file__).parent
ONE_CHART = (
    *(sys.executable, "-m", "streamlit", "run", str(_HERE / "one_chart.py")),
    *("--server.address=127.0.0.1", "--server.headless=true", "--server.fileWatcherType=none"),
    *("--browser.gatherUsageStats=false", "--server.port"),
)
TIMED_PAGES = [title for stem, title in PAGES.items() if stem != "features"]  # it has no chart
_LINK = "[data-testid=stTopNavLink], [data-testid=stTopNavDropdownLink]"
_TOGGLE = "[data-testid=stSidebar] [data-testid=stWidgetLabel]"
_SLIDER = ":is([role=slider], input[type=range])"


@contextmanager
def timed_tab() -> Iterator[Tab]:
    with new_tab() as tab:
        tab.run_first((_HERE / "stopwatch.js").read_text())
        yield tab


def open_anew(tab: Tab, url: str) -> float:
    tab.open("about:blank")
    time.sleep(2)
    tab.open(url)
    return float(tab.value("stopwatch.took"))


def _rest(tab: Tab) -> None:
    tab.value("stopwatch.whenIdle()")
    time.sleep(0.5)


def _place(tab: Tab, selector: str, text: str) -> list[float]:
    return list(tab.value(f"stopwatch.centreOf(...{json.dumps([selector, text])})"))


def switch(tab: Tab, title: str) -> float:
    if section := next(name for name, pages in SECTIONS.items() if title in pages.values()):
        x, y = _place(tab, "[data-testid=stTopNavSection]", section)
        tab.mouse(x, y, "Moved", "Pressed", "Released")
        _rest(tab)
    return _click(tab, _LINK, title)


def toggle(tab: Tab) -> float:
    return _click(tab, _TOGGLE, "Centre the features")


def _click(tab: Tab, selector: str, text: str) -> float:
    x, y = _place(tab, selector, text)
    tab.mouse(x, y, "Moved")
    _rest(tab)
    tab.value("stopwatch.startOn('click')")
    tab.mouse(x, y, "Pressed", "Released")
    return float(tab.value("stopwatch.took"))


def slide(tab: Tab, region: str, key: str) -> float:
    """Move the first slider of a region of the page by one step."""
    tab.value(f"document.querySelector('[data-testid={region}] {_SLIDER}').focus()")
    _rest(tab)
    tab.value("stopwatch.startOn('keydown')")
    tab.press(key)
    return float(tab.value("stopwatch.took"))
