import pytest
from playwright.sync_api import expect

from benchmarks.server import chromium, find_chromium, serving
from tests.helpers import unavailable

expect.set_options(timeout=90_000)


@pytest.fixture(autouse=True)
def trusted(home, monkeypatch):
    """Without a server, the pages would take their address for a public one."""
    monkeypatch.setenv("SPECVIZ_READ_ONLY", "0")


@pytest.fixture(scope="module")
def browser():
    if find_chromium() is None:
        unavailable("Chromium is not installed")
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running
        assert "Traceback" not in running.log.read_text()


@pytest.fixture
def visitor(browser):
    contexts = []

    def open_page(url, first_script="", size=(1280, 900), **options):
        viewport = {"width": size[0], "height": size[1]}
        contexts.append(browser.new_context(viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(90_000)
        page.add_init_script(first_script)
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
