"""Twenty visitors at once, and then one alone, on this release and on the first."""

import random
import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from benchmarks import first_release
from benchmarks.measure import Options, report
from benchmarks.server import Server, serving
from benchmarks.visitor import new_visitor
from specviz import cli
from specviz.analysis import pipeline
from specviz.ui.navigation import PAGES

VISITORS, INTERACTIONS, CACHED_INTERACTIONS = 20, 50, 20
TOURS, RELOADS = 4, 6
_MOST_WAIT, _MOST_TIME = 1.2, 1.5
_MARK = "analysed"
_TRACEBACK = r"Traceback.*\n(?: .*\n)*.*"


@dataclass(frozen=True)
class Crowd:
    waits: list[float]
    errors: list[str]
    megabytes: list[float]  # that the server held, four times a second


def run(options: Options) -> None:
    """Both servers start with an empty cache, and get the same visits to the pages of both."""
    release = first_release.unpacked(options.scratch)
    if release is None:
        return
    # That release did not install these, but Streamlit would find them among today's packages.
    for package in ("uvloop", "httptools"):
        (release / f"{package}.py").write_text("raise ImportError")
    pages = [stem for stem in PAGES if (release / "pages" / f"{stem}.py").exists()]
    with (
        _serving(options, "specviz", release) as first,
        _serving(options, "benchmarks.visitors", first_release.REPOSITORY) as own,
    ):
        before, now = (_crowd(server, pages, INTERACTIONS) for server in (first, own))
        _report_crowd(now, before, own.log.read_text())
        before, now = (_crowd(server, pages, CACHED_INTERACTIONS) for server in (first, own))
        _report_waits("once all is cached", now, before)
        _report_cached_pages(own, first, pages)


def _serving(options: Options, module: str, code: Path) -> AbstractContextManager[Server]:
    folder = options.scratch / f"served-{module}"
    folder.mkdir()
    command = sys.executable, "-m", module, "--read-only", "--port"
    return serving(folder, command, {"PYTHONPATH": str(code)})


def _crowd(server: Server, pages: Sequence[str], count: int) -> Crowd:
    with ThreadPoolExecutor(VISITORS) as pool:
        visits = [pool.submit(_visit, server.url, pages, count, seed) for seed in range(VISITORS)]
        megabytes = []
        while wait(visits, timeout=0.25).not_done:
            used = psutil.Process(server.pid).memory_info()
            megabytes.append((used.rss - getattr(used, "shared", 0)) / 1e6)
    results = [visit.result() for visit in visits]
    errors = [error for _, own in results for error in own]
    errors += re.findall(_TRACEBACK, server.log.read_text())
    return Crowd([seconds for own, _ in results for seconds in own], errors, megabytes)


def _visit(url: str, pages: Sequence[str], count: int, seed: int) -> tuple[list[float], list[str]]:
    generator, waits = random.Random(seed), []
    with new_visitor(url) as visitor:
        for _ in range(count):
            if visitor.toggles and generator.random() < 0.4:
                waits.append(visitor.switch(generator.choice(visitor.toggles)))
            else:
                waits.append(visitor.open(generator.choice(pages)))
    return waits, visitor.errors


def _report_crowd(now: Crowd, before: Crowd, log: str) -> None:
    errors = now.errors + before.errors
    report(f"{len(now.waits):,} interactions", f"{len(errors)} errors", "no error", not errors)
    for error in dict.fromkeys(errors):
        print(error)
    _report_waits("from an empty cache", now, before)
    half = len(now.megabytes) // 2
    early, late = max(now.megabytes[:half]), max(now.megabytes[half:])
    measured = f"peak {early:.0f} MB in the first half and {late:.0f} MB in the second"
    report("memory", measured, "no growth beyond a quarter", late <= 1.25 * early)
    analyses = [line for line in log.splitlines() if line.startswith(_MARK)]
    measured = f"{len(analyses)} run, {len(set(analyses))} distinct"
    report("analyses", measured, "each once", 0 < len(analyses) == len(set(analyses)))


def _report_waits(when: str, now: Crowd, before: Crowd) -> None:
    own, base = statistics.median(now.waits), statistics.median(before.waits)
    measured = (
        f"{own:.2f} s against {base:.2f} s at {first_release.COMMIT}: {own / base:.2f} times "
        f"(means of {statistics.mean(now.waits):.2f} s and {statistics.mean(before.waits):.2f} s)"
    )
    met = own <= _MOST_WAIT * base
    report(f"median wait, {when}", measured, f"at most {_MOST_WAIT} times", met)


def _report_cached_pages(own: Server, first: Server, pages: list[str]) -> None:
    """Judged by processor time, since TCP can hold back either server's last packet for 40 ms."""
    used: dict[tuple[Server, str], float] = defaultdict(float)
    waits: dict[tuple[Server, str], list[float]] = defaultdict(list)
    with new_visitor(own.url) as ours, new_visitor(first.url) as theirs:
        for page in pages * TOURS:
            for server, visitor in ((own, ours), (first, theirs)):
                visitor.open(page)  # in case the crowd has left it out
                start = _processor_seconds(server)
                waits[server, page] += [visitor.open(page) for _ in range(RELOADS)]
                used[server, page] += _processor_seconds(server) - start
    for page in pages:
        now, before = (1000 * used[server, page] / (TOURS * RELOADS) for server in (own, first))
        waited = [1000 * statistics.median(waits[server, page]) for server in (own, first)]
        measured = (
            f"{now:.0f} ms of processor time against {before:.0f} ms: {now / before:.2f} times "
            f"(a wait of {waited[0]:.0f} ms against {waited[1]:.0f} ms)"
        )
        met = now <= _MOST_TIME * before
        report(f"cached {PAGES[page]}", measured, f"at most {_MOST_TIME} times", met)


def _processor_seconds(server: Server) -> float:
    times = psutil.Process(server.pid).cpu_times()
    return times.user + times.system


def _serve_and_log_analyses() -> None:
    analyse = pipeline.run

    def logged(prepared: Any, settings: Any, *more: Any) -> Any:
        result = analyse(prepared, settings, *more)
        sys.stderr.write(f"{_MARK} {result.digest} {settings}\n")
        return result

    pipeline.run = logged  # type: ignore[assignment]
    cli.main()


if __name__ == "__main__":
    _serve_and_log_analyses()
