"""First visits and refits in a real browser, beside a page with one chart."""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from benchmarks import actions
from benchmarks.measure import Options, report
from benchmarks.server import SPECVIZ, serving
from benchmarks.tab import Tab

ROUNDS, READING_SECONDS = 4, 30
_TARGETS = {"first chart": 3.0, "refit": 1.5}


def run(options: Options) -> None:
    """Each round has a new server, an empty cache and a new browser. The two sides take turns."""
    ours: dict[str, list[float]] = defaultdict(list)
    theirs: dict[str, list[float]] = defaultdict(list)
    for index in range(ROUNDS):
        sides = [
            (theirs, actions.ONE_CHART, ["Spectrum"], False),
            (ours, SPECVIZ, actions.TIMED_PAGES[1:], index % 2 == 1),
        ]
        for times, command, titles, reads in sides:
            (folder := options.scratch / f"{index}-{len(titles)}").mkdir()
            with serving(folder, command) as server, actions.timed_tab() as tab:
                for name, seconds in _visit(tab, server.url, titles, reads):
                    times[name].append(seconds)
    for name in sorted(ours):
        own = statistics.median(ours[name])
        base = statistics.median(theirs.get(name, theirs["first visit at once, to Spectrum"]))
        spread = f"{min(ours[name]):.2f} to {max(ours[name]):.2f}"
        measured = f"{own:.2f} s ({spread}) against {base:.2f} s: {own / base:.1f} times"
        limit = _TARGETS.get(name.split(",")[0])
        report(name, measured, f"within {limit} s", None if limit is None else own <= limit)


def _visit(tab: Tab, url: str, titles: Sequence[str], reads: bool) -> Iterator[tuple[str, float]]:
    yield "first chart, new browser", actions.open_anew(tab, url)
    yield "first chart, second visit", actions.open_anew(tab, url)
    yield "refit, toggle", actions.toggle(tab)
    actions.toggle(tab)
    yield "refit, slider", actions.slide(tab, "stSidebar", "ArrowRight")
    actions.slide(tab, "stSidebar", "ArrowLeft")

    if reads:
        time.sleep(READING_SECONDS)
    first = "first visit after reading" if reads else "first visit at once"
    for title in titles:
        yield f"{first}, to {title}", actions.switch(tab, title)
