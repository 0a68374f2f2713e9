"""The demo in a real browser, beside a page with one chart. Both share the machine's cores."""

import statistics
import sys
import time
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page

from benchmarks.measure import Options, report
from benchmarks.server import chromium, serving
from specviz.ui.navigation import PAGES

_BASELINE = (
    *(sys.executable, "-m", "streamlit", "run", str(Path(__file__).with_name("one_chart.py"))),
    *("--server.address=127.0.0.1", "--server.headless=true", "--server.fileWatcherType=none"),
    *("--browser.gatherUsageStats=false", "--server.port"),
)
_DRAWING = """() => {
    const chart = document.querySelector('[data-stale=false] .js-plotly-plot .cartesianlayer');
    return chart?.checkVisibility({visibilityProperty: true})
        ? [...chart.querySelectorAll('.trace path, .trace text')].slice(0, 40)
        .map(mark => mark.getAttribute('d') || mark.textContent).join() : '';
}"""
# From the user's event to the first frame in which the page's first chart shows something new.
_WATCH = f"""() => {{
    const drawing = {_DRAWING}, before = drawing();
    window.took = new Promise(done => {{
        const start = event => {{
            const look = () => drawing() && drawing() !== before
                ? done((performance.now() - event.timeStamp) / 1000) : requestAnimationFrame(look);
            look();
        }};
        for (const kind of ['click', 'keydown'])
            addEventListener(kind, start, {{once: true, capture: true}});
    }});
}}"""
_IDLE = '[data-testid=stApp][data-test-script-state="notRunning"]'
_TIMED_PAGES = [title for stem, title in PAGES.items() if stem != "features"]  # it has no chart


def run(options: Options) -> None:
    with chromium() as browser:
        with serving(options.scratch, _BASELINE) as server:
            base = _timings(browser, server.url, ["Overview", "Complexity"])
        with serving(options.scratch) as server:
            ours = _timings(browser, server.url, _TIMED_PAGES)
    targets = {"first chart": 3.0, "first chart, scripts cached": 3.0, "toggle that refits": 1.5}
    for name, seconds in ours.items():
        theirs = base.get(name, base["switch to Complexity"])
        limit = targets.get(name, 0.3)
        measured = f"{seconds:.2f} s against {theirs:.2f} s: {seconds / theirs:.1f} times"
        met = None if name.startswith("first visit") else seconds <= limit
        report(name, measured, f"within {limit} s", met)


def _timings(browser: Browser, url: str, titles: list[str]) -> dict[str, float]:
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(120_000)
    found = {"first chart": _opened(page, url)}
    found["first chart, scripts cached"] = statistics.median(_opened(page, url) for _ in range(3))

    toggle = page.get_by_text("Centre the features")
    found["toggle that refits"] = _timed(page, toggle)
    found["cached toggle"] = statistics.median(_timed(page, toggle) for _ in range(7))
    slider = page.get_by_test_id("stSidebar").get_by_role("slider")
    moves = [_timed(page, slider, key) for key in ("ArrowRight", "ArrowLeft") * 4]
    found["cached slider"] = statistics.median(moves[1:])

    order = [*titles[1:], titles[0]]
    tours = [
        {title: _timed(page, page.get_by_role("link", name=title)) for title in order}
        for _ in range(6)
    ]
    found |= {f"switch to {t}": statistics.median(tour[t] for tour in tours[1:]) for t in titles}
    found |= {f"first visit to {title}": tours[0][title] for title in titles[1:]}
    page.close()
    return found


def _opened(page: Page, url: str) -> float:
    page.goto("about:blank")
    page.wait_for_timeout(1500)
    start = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function(_DRAWING, polling=50)
    return time.perf_counter() - start


def _timed(page: Page, control: Locator, key: str | None = None) -> float:
    page.wait_for_selector(_IDLE)
    page.wait_for_timeout(700)
    page.evaluate(_WATCH)
    if key is None:
        control.click()
    else:
        control.press(key)
    return float(page.evaluate("window.took"))
