"""Computations on threads of their own, shared by all who wait for the same one.

A rerun or a reload only stops the watching, so long work survives both.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

from specviz.errors import Cancelled
from specviz.progress import Progress

_AT_ONCE = threading.Semaphore(4)  # bounds the rows held in memory
_UNWATCHED_SECONDS = 4
_WORTH_FINISHING_SECONDS = 15

_running: dict[str, "Task"] = {}
_lock = threading.Lock()
_last_active: float | None = None


class _MustCompute(Exception):
    pass


def _refuse(stage: str, share: float) -> None:
    raise _MustCompute


class Task:
    def __init__(self, key: str, work: Callable[[Progress], Any]) -> None:
        self.stage = "Preparing"
        self.share = 0.0
        self._key = key
        self._work = work
        self._finished = threading.Event()
        self._cancelled = threading.Event()
        self._started = self._watched = time.monotonic()
        self._result: Any = None
        self._error: BaseException | None = None

    def wait(self, seconds: float) -> bool:
        self._watched = time.monotonic()
        return self._finished.wait(seconds)

    def cancel(self) -> None:
        self._cancelled.set()

    def result(self) -> Any:
        if self._error is not None:
            raise self._error
        return self._result

    def _is_abandoned(self) -> bool:
        """Dragging a slider starts work for values that nobody waits for."""
        nobody_watches = time.monotonic() - self._watched > _UNWATCHED_SECONDS
        was_long_awaited = self._watched - self._started >= _WORTH_FINISHING_SECONDS
        return nobody_watches and not was_long_awaited

    def _report(self, stage: str, share: float) -> None:
        if self._cancelled.is_set() or self._is_abandoned():
            raise Cancelled
        self.stage = stage
        self.share = max(self.share, share)

    def _work_in_turn(self) -> Any:
        """A cached result reports no progress, so a first try finds it without queueing.

        Work that does report is unwound before it queues, or it would hold the cache's locks.
        """
        try:
            return self._work(_refuse)
        except _MustCompute:
            self.stage = "Waiting for other work to finish"
        with _AT_ONCE:
            return self._work(self._report)

    def _run(self) -> None:
        try:
            self._result = self._work_in_turn()
        except BaseException as error:
            self._error = error
        finally:
            with _lock:
                del _running[self._key]
                note_activity()
            self._finished.set()


def note_activity() -> None:
    global _last_active
    _last_active = time.monotonic()


def quiet_seconds() -> float:
    """Since a page or task last ran. It is 0 at first, as a browser is about to open."""
    with _lock:
        return 0 if _running or _last_active is None else time.monotonic() - _last_active


def submit(key: str, work: Callable[[Progress], Any]) -> Task:
    """The running task of this key, or a new one."""
    with _lock:
        if key not in _running:
            _running[key] = Task(key, work)
            threading.Thread(target=_running[key]._run, daemon=True).start()
        return _running[key]
