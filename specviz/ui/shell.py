"""What every page starts with."""

import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from specviz.analysis.results import Analysis
from specviz.analysis.settings import Settings
from specviz.data import demo
from specviz.data.featureset import FeatureSet
from specviz.data.home import dashboard_folder
from specviz.display.result import Result
from specviz.errors import InputError
from specviz.figures.report import report
from specviz.progress import Progress
from specviz.studies.workbench import Workbench
from specviz.ui import (
    catalog,
    grouping,
    head_start,
    links,
    navigation,
    own_head,
    show,
    sidebar,
    tasks,
    wording,
)
from specviz.ui.waiting import result_of, wait_for

Value = TypeVar("Value")

_FRAMED = "_framed"
_RESTARTED = "_restarted"
_STYLE = Path(__file__).with_name("page.css").read_text("utf-8")
_SCRIPT = Path(__file__).with_name("page.js").read_text("utf-8")
# The lesson has data of its own. On a phone the sidebar stays, since it holds the navigation.
_NO_SIDEBAR = "@media (min-width: 769px) { .stSidebar { display: none } }"


@dataclass(frozen=True)
class App:
    source: catalog.Source
    sources: dict[str, catalog.Source]
    settings: Settings

    @property
    def name(self) -> str:
        """The chosen feature set's name, safe in Markdown."""
        return wording.markdown(self.source.title)

    @property
    def colours(self) -> dict[str, str]:
        return catalog.colours(list(self.sources))

    @property
    def command(self) -> str:
        """How `specviz analyze` is called on the chosen set."""
        words = ["specviz", "analyze", self.source.address or "YOUR_FILE"]
        if self.source.groups:
            words += ["--groups", self.source.groups]
        return shlex.join(words)

    def features(self, source: catalog.Source | None = None) -> FeatureSet:
        chosen = source or self.source
        if chosen.is_open:
            return chosen.open()
        with explained():
            return wait_for(("open", chosen.key), lambda progress: chosen.open())

    def run(self, work: Callable[..., Value], *arguments: Any) -> Value:
        """`work(bench, *arguments, progress=...)` on the chosen feature set."""
        bench = partial(self.source.bench, is_private=self.settings.head is not None)
        return _wait(work, [self.source], bench, arguments)

    def run_on(
        self,
        sources: Sequence[catalog.Source],
        work: Callable[..., Value],
        *arguments: Any,
        meanwhile: Callable[[], None] | None = None,
    ) -> Value:
        """`work(benches, *arguments, progress=...)` on several."""
        return _wait(
            work, sources, lambda: [source.bench() for source in sources], arguments, meanwhile
        )

    def analysis(self, settings: Settings | None = None) -> Analysis:
        return self.run(Workbench.analysis, settings or self.settings)

    def warn(self, texts: Iterable[str], sources: Sequence[catalog.Source] = ()) -> None:
        """The warnings of a result, with the buttons that settle its sets' groups."""
        show.warnings(texts)
        grouping.ask([self.features(source) for source in sources or [self.source]])

    def report_button(self, result: Result, sources: Sequence[catalog.Source] = ()) -> None:
        def page() -> str:
            sets = [source.open() for source in sources or [self.source]]
            return report(result, sets, self.settings, colours=self.colours)

        show.download("Report", page, "report.html")

    def with_others(
        self, label: str, key: str, suggested: Sequence[str], suits: Collection[str] = demo.ENCODERS
    ) -> list[catalog.Source]:
        """The chosen set, then those picked here: at first `suggested`, if it is in `suits`."""
        is_demo = self.source.address in suits
        # Two keys, so that the demo's picks do not follow the user to their own data.
        options = links.linked(key if is_demo else f"{key}_own")
        picked = st.multiselect(label, list(self.sources), suggested if is_demo else [], **options)
        return [self.source, *(self.sources[t] for t in picked if t != self.source.title)]


def unless_refused(work: Callable[..., Value]) -> Callable[..., Value | None]:
    """The same work, but None in place of a refusal, for a part that a page can do without."""

    def attempt(*arguments: Any, progress: Progress) -> Value | None:
        try:
            return work(*arguments, progress=progress)
        except InputError:
            return None

    attempt.__qualname__ += work.__qualname__  # running work is told apart by its name
    return attempt


def _wait(
    work: Callable[..., Value],
    sources: Sequence[catalog.Source],
    benches: Any,
    arguments: Any,
    meanwhile: Callable[[], None] | None = None,
) -> Value:
    with explained():
        key = work.__module__, work.__qualname__, [source.key for source in sources], arguments
        return result_of(
            key, lambda progress: work(benches(), *arguments, progress=progress), meanwhile
        )


def in_stages(stages: Sequence[Callable[..., Value]], draw: Callable[[Value, str], None]) -> Value:
    """Draw the last stage's result, and each earlier one while the next takes long.

    A stage takes the keyword `meanwhile`. `draw` also gets a suffix that keeps charts' names apart.
    """
    waits = st.container()
    slot = st.empty()

    def redraw(result: Value, suffix: str) -> None:
        with slot.container():
            draw(result, suffix)

    meanwhile = None
    for index, stage in enumerate(stages):
        with waits:
            result = stage(meanwhile=meanwhile)
        meanwhile = partial(redraw, result, f"-so-far-{index}")
    redraw(result, "")
    return result


def run_chosen_page() -> None:
    """The frame is drawn here, outside the page, so that the browser keeps it through a switch."""
    tasks.note_activity()
    head_start.begin_run()
    page = navigation.navigation()
    link = links.opening_link()
    st.session_state[_FRAMED] = _frame(page.title)
    refusals = st.empty()
    links.warn_of_refusals(link, refusals)  # of the sidebar, in case the page stops early
    page.run()
    links.warn_of_refusals(link, refusals)


def open_page(stem: str, question: str, takes_head: bool = False) -> App:
    app: App | None = st.session_state.pop(_FRAMED, None)
    is_second_try = st.session_state.pop(_RESTARTED, False)
    if app is None:
        # A link to a page of a fresh server skips app.py, until the navigation has been set up.
        # Start again, or the frame's controls change identity later and the first input is lost.
        navigation.navigation()
        if not is_second_try:
            st.session_state[_RESTARTED] = True
            st.rerun()
        app = _frame(navigation.PAGES[stem])  # the page is itself the main script
    st.title(question, anchor=False)
    if takes_head and own_head.is_uploaded():
        with explained():
            app = replace(app, settings=own_head.settings_for(app.source, app.settings))
    return app


def _frame(title: str) -> App:
    assets = dashboard_folder() / "assets"
    st.set_page_config(f"{title} · specviz", str(assets / "icon.svg"), "wide")
    st.logo(str(assets / "logo.svg"), size="large")
    is_lesson = title == navigation.PAGES["learn"]
    style = _STYLE + _NO_SIDEBAR if is_lesson else _STYLE
    st.html(f"<style>{style}</style>")
    st.html(f"<script>{_SCRIPT}</script>", unsafe_allow_javascript=True)
    if is_lesson:
        app = _lesson_app()
    else:
        with explained():
            app = App(*sidebar.draw())
    st.session_state[show.SUBJECT_KEY] = "lesson" if is_lesson else app.source.title
    return app


def _lesson_app() -> App:
    """The hidden sidebar only keeps its values for other pages, which say what is wrong in it."""
    with suppress(InputError):
        sidebar.draw()
    source = catalog.Source(demo.ENCODERS[demo.DEFAULT], demo.DEFAULT)
    return App(source, {source.title: source}, Settings())


@contextmanager
def explained(stop: bool = True) -> Iterator[None]:
    """Show bad input as a message."""
    try:
        yield
    except InputError as error:
        st.error(wording.markdown(error.message))
        if stop:
            st.stop()
