"""The demo in a real browser, beside a page with one chart. Both share the machine's cores."""

import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measure import Options, report
from benchmarks.server import SPECVIZ, serving
from benchmarks.tab import Tab, new_tab
from specviz.ui.navigation import PAGES, SECTIONS

ROUNDS, TOURS, READING_SECONDS = 6, 2, 30

_HERE = Path(__file__).parent
_BASELINE = (
    *(sys.executable, "-m", "streamlit", "run", str(_HERE / "one_chart.py")),
    *("--server.address=127.0.0.1", "--server.headless=true", "--server.fileWatcherType=none"),
    *("--browser.gatherUsageStats=false", "--server.port"),
)
_TIMED_PAGES = [title for stem, title in PAGES.items() if stem != "features"]  # it has no chart
_LINK = "[data-testid=stTopNavLink], [data-testid=stTopNavDropdownLink]"
_TOGGLE = "[data-testid=stSidebar] [data-testid=stWidgetLabel]"
_SLIDER = ":is([role=slider], input[type=range])"
_TARGETS = {"first chart": 3.0, "refit": 1.5, "redraw": 0.3, "switch": 0.3}


def run(options: Options) -> None:
    """Each round has a new server, an empty cache and a new browser. The two sides take turns."""
    ours: dict[str, list[float]] = defaultdict(list)
    theirs: dict[str, list[float]] = defaultdict(list)
    for index in range(ROUNDS):
        sides = [
            (theirs, _BASELINE, ["Overview", "Spectrum"], False),
            (ours, SPECVIZ, _TIMED_PAGES, index % 2 == 1),
        ]
        for times, command, titles, reads in sides:
            (folder := options.scratch / f"{index}-{len(titles)}").mkdir()
            with serving(folder, command) as server, new_tab() as tab:
                for name, seconds in _visit(tab, server.url, titles, reads):
                    times[name].append(seconds)
    for name in sorted(ours):
        own = statistics.median(ours[name])
        base = statistics.median(theirs.get(name, theirs["switch, to Spectrum"]))
        spread = f"{min(ours[name]):.2f} to {max(ours[name]):.2f}"
        measured = f"{own:.2f} s ({spread}) against {base:.2f} s: {own / base:.1f} times"
        limit = _TARGETS.get(name.split(",")[0])
        report(name, measured, f"within {limit} s", None if limit is None else own <= limit)


def _visit(tab: Tab, url: str, titles: Sequence[str], reads: bool) -> Iterator[tuple[str, float]]:
    tab.run_first((_HERE / "stopwatch.js").read_text())
    yield "first chart, new browser", _open(tab, url)
    yield "first chart, second visit", _open(tab, url)

    for turn in range(4):
        name = "redraw, cached toggle" if turn else "refit, toggle"
        yield name, _click(tab, _TOGGLE, "Centre the features")
    for turn, key in enumerate(("ArrowRight", "ArrowLeft") * 2):
        yield "redraw, cached slider" if turn else "refit, slider", _slide(tab, "stSidebar", key)

    time.sleep(READING_SECONDS * reads)
    first = "first visit after reading" if reads else "first visit at once"
    for tour in range(1 + TOURS):
        for title in [*titles[1:], titles[0]]:
            kind = "switch" if tour or title == titles[0] else first
            yield f"{kind}, to {title}", _switch(tab, title)

    _switch(tab, "Spectrum")
    for _ in range(3):
        yield "redraw, slider to a new value", _slide(tab, "stMain", "ArrowLeft")


def _open(tab: Tab, url: str) -> float:
    tab.open("about:blank")
    time.sleep(2)
    tab.open(url)
    return float(tab.value("stopwatch.took"))


def _rest(tab: Tab) -> None:
    tab.value("stopwatch.whenIdle()")
    time.sleep(0.5)


def _place(tab: Tab, selector: str, text: str) -> list[float]:
    return list(tab.value(f"stopwatch.centreOf(...{json.dumps([selector, text])})"))


def _switch(tab: Tab, title: str) -> float:
    if section := next(name for name, pages in SECTIONS.items() if title in pages.values()):
        x, y = _place(tab, "[data-testid=stTopNavSection]", section)
        tab.mouse(x, y, "Moved", "Pressed", "Released")
        _rest(tab)
    return _click(tab, _LINK, title)


def _click(tab: Tab, selector: str, text: str) -> float:
    x, y = _place(tab, selector, text)
    tab.mouse(x, y, "Moved")
    _rest(tab)
    tab.value("stopwatch.startOn('click')")
    tab.mouse(x, y, "Pressed", "Released")
    return float(tab.value("stopwatch.took"))


def _slide(tab: Tab, region: str, key: str) -> float:
    """Move the first slider of a region of the page by one step."""
    tab.value(f"document.querySelector('[data-testid={region}] {_SLIDER}').focus()")
    _rest(tab)
    tab.value("stopwatch.startOn('keydown')")
    tab.press(key)
    return float(tab.value("stopwatch.took"))
