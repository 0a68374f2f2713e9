"""Waiting for a task, with a progress bar and a way to cancel."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from specviz.errors import Cancelled, InputError
from specviz.progress import Progress
from specviz.studies.cache import exact_key
from specviz.ui import keeping, tasks, wording

Result = TypeVar("Result")
_QUIET_SECONDS = 0.6


def wait_for(key: object, work: Callable[[Progress], Result]) -> Result:
    """`key` must hold all that the result depends on. Stops the page if cancelled."""
    return _watch(exact_key(key), work, st.empty(), None)


def result_of(
    key: object, work: Callable[[Progress], Result], meanwhile: Callable[[], None] | None = None
) -> Result:
    """The same, but the result is kept, so that later runs get the very same object at once.

    `meanwhile` is called once, if the wait turns out to be long.
    """
    name = exact_key(key)
    slot = st.empty()  # always, so that what follows keeps its place and is not drawn anew
    return keeping.under_name(name, lambda: _watch(name, work, slot, meanwhile))


def _watch(
    name: str, work: Callable[[Progress], Result], slot: Any, meanwhile: Callable[[], None] | None
) -> Result:
    cancelled: set[str] = st.session_state.setdefault("_cancelled", set())
    if name in cancelled:
        with slot.container():
            st.info("This computation was cancelled.")
            st.button("Start it again", on_click=cancelled.discard, args=(name,))
        st.stop()

    def cancel() -> None:
        cancelled.add(name)
        task.cancel()

    bar = None
    while True:
        task = tasks.submit(name, work)
        while not task.wait(_QUIET_SECONDS if bar is None else 0.25):
            if bar is None:
                row = slot.container(horizontal=True, vertical_alignment="bottom")
                bar = row.empty()
                row.button("Cancel", key=f"_cancel_{name}", on_click=cancel)
                if meanwhile is not None:
                    meanwhile()
            bar.progress(min(task.share, 1.0), wording.markdown(task.stage))
        try:
            result: Result = task.result()
        except Cancelled:  # by another visitor, and this one still wants it
            continue
        except InputError:
            slot.empty()
            raise
        if bar is not None:
            slot.empty()
        return result
