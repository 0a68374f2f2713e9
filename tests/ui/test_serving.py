"""What the `specviz` command adds to Streamlit's server."""

import socket
import threading
import time
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from benchmarks.server import serving
from specviz.data import demo
from specviz.progress import silent
from specviz.ui import catalog, tasks, warmup
from specviz.ui.navigation import PAGES
from tests.ui.driving import IDLE, answer, visit


def test_only_the_servers_own_names_get_a_session(server):
    address = urlsplit(server.url)

    def open_session(name):
        with (
            socket.create_connection((address.hostname, address.port)) as own_server,
            connect(f"ws://{name}:{address.port}/_stcore/stream", sock=own_server, proxy=None) as s,
        ):
            return s.response.status_code

    assert open_session("localhost") == 101
    with pytest.raises(InvalidStatus, match="403"):
        open_session("other.invalid")


def test_a_fresh_server_does_not_ask_to_be_restarted(server):
    assert "restart" not in server.log.read_text()


def test_the_first_click_counts_after_a_link_into_a_fresh_server(visitor, tmp_path):
    with serving(tmp_path) as fresh:
        page = visitor(f"{fresh.url}/complexity?set=ResNet-18")
        expect(answer(page)).to_contain_text("On ResNet-18")
        page.wait_for_selector(IDLE)
        plain = answer(page).inner_text()
        page.get_by_text("Centre the features").click()
        expect(answer(page)).not_to_have_text(plain)
        centred = visitor(f"{fresh.url}/complexity?set=ResNet-18&center=true")
        expect(answer(centred)).to_have_text(answer(page).inner_text())
        expect(page.locator("h1")).to_have_css("font-size", "28.5px")  # from config.toml


def test_a_server_that_is_told_to_stop_ends_well_with_a_visitor_still_on_it(visitor, tmp_path):
    with serving(tmp_path) as running:
        expect(answer(visitor(running.url))).to_be_visible()
        process = psutil.Process(running.pid)
        process.terminate()
        assert process.wait(60) == 0
        assert "Traceback" not in running.log.read_text()


def test_once_the_demo_is_prepared_no_page_opens_with_a_computation():
    warmup.prepare_pages(silent)
    results = catalog.Source("", demo.DEFAULT).bench()._cache
    prepared = results.computed
    for stem in PAGES:
        visit(stem)
        assert results.computed == prepared > 0, stem


def test_work_ahead_gives_way_to_a_visitor_and_then_goes_on(monkeypatch):
    monkeypatch.setattr(warmup, "_QUIET_SECONDS", 0.05)
    started, stopped, leaves = threading.Event(), threading.Event(), threading.Event()
    attempts = []

    def work(progress):
        attempts.append(leaves.is_set())
        started.set()
        try:
            while not leaves.is_set():
                progress("working ahead", 0)
                time.sleep(0.01)
        finally:
            stopped.set()

    tasks.submit("an earlier visitor", lambda progress: None).wait(60)
    ahead = threading.Thread(target=warmup.when_quiet, args=(work,), daemon=True)
    ahead.start()
    assert started.wait(60)
    tasks.submit("a visitor", lambda progress: leaves.wait(60))
    assert stopped.wait(60)
    leaves.set()
    ahead.join(60)
    assert attempts == [False, True]
