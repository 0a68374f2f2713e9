"""Controls and page switches whose results are cached, in a browser, beside a one-chart page."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence

from benchmarks import actions
from benchmarks.measure import Options, report
from benchmarks.server import serving
from benchmarks.tab import Tab

ROUNDS = 6
_MOST = 1.4
_SWITCH = "switch"


def run(options: Options) -> None:
    """The two sides take turns. A round that is not timed fills the caches of each."""
    ours: dict[str, list[float]] = defaultdict(list)
    theirs: dict[str, list[float]] = defaultdict(list)
    with (
        serving(options.scratch) as own,
        serving(options.scratch, actions.ONE_CHART) as plain,
        actions.timed_tab() as own_tab,
        actions.timed_tab() as plain_tab,
    ):
        actions.open_anew(own_tab, own.url)
        actions.open_anew(plain_tab, plain.url)
        sides = [
            (ours, own_tab, actions.TIMED_PAGES),
            (theirs, plain_tab, ["Overview", "Spectrum"]),
        ]
        for index in range(1 + ROUNDS):
            for times, tab, titles in sides:
                for name, seconds in _round(tab, titles):
                    if index > 0:
                        times[name].append(seconds)
    switches = theirs[f"{_SWITCH} to Overview"] + theirs[f"{_SWITCH} to Spectrum"]
    for name in sorted(ours):
        took = statistics.median(ours[name])
        base = statistics.median(switches if name.startswith(_SWITCH) else theirs[name])
        spread = f"{min(ours[name]):.2f} to {max(ours[name]):.2f}"
        measured = f"{took:.2f} s ({spread}) against {base:.2f} s: {took / base:.2f} times"
        report(name, measured, f"at most {_MOST} times", took <= _MOST * base)


def _round(tab: Tab, titles: Sequence[str]) -> Iterator[tuple[str, float]]:
    """It ends as it starts: on the first page, with every control at its default."""
    for key in ("ArrowRight", "ArrowLeft"):
        yield "the sidebar's slider", actions.slide(tab, "stSidebar", key)
    for _ in range(2):
        yield "the sidebar's toggle", actions.toggle(tab)
    for title in [*titles[1:], titles[0]]:
        yield f"{_SWITCH} to {title}", actions.switch(tab, title)
        if title == "Spectrum":
            for key in ("ArrowLeft", "ArrowRight"):
                yield "a slider on Spectrum", actions.slide(tab, "stMain", key)
