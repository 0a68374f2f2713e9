import threading

import pytest

from specviz.errors import Cancelled
from specviz.ui import tasks


def until(released):
    def work(progress):
        while not released.wait(0.01):
            progress("working", 0.5)
        return "result"

    return work


def test_those_who_ask_for_the_same_work_share_one_task():
    released = threading.Event()
    first = tasks.submit("shared", until(released))
    assert tasks.submit("shared", lambda progress: "other") is first
    released.set()
    assert first.wait(60) and first.result() == "result"


@pytest.mark.parametrize("how", ["cancelled", "abandoned"])
def test_work_stops_at_its_next_report(how, monkeypatch):
    task = tasks.submit(how, until(threading.Event()))
    if how == "cancelled":
        task.cancel()
    else:
        monkeypatch.setattr(tasks, "_UNWATCHED_SECONDS", 0)
    assert task.wait(60)
    with pytest.raises(Cancelled):
        task.result()


def test_a_cached_result_does_not_queue_behind_long_work():
    released = threading.Event()
    long_ones = [tasks.submit(f"long {index}", until(released)) for index in range(6)]
    cached = tasks.submit("cached", lambda progress: "at hand")
    assert cached.wait(3) and not any(task.wait(0) for task in long_ones)
    released.set()
    assert all(task.wait(60) for task in long_ones)
