"""A dashboard on a free loopback port, and a browser to drive it. The tests use these too."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

SPECVIZ = (sys.executable, "-m", "specviz", "--port")
_DISABLED = ("gpu", "quic", "background-networking", "component-update", "sync")
QUIET_FLAGS = ("--no-first-run", *(f"--disable-{name}" for name in _DISABLED))


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    log: Path


@contextmanager
def serving(
    folder: Path, command: Sequence[str] = SPECVIZ, environment: Mapping[str, str] | None = None
) -> Iterator[Server]:
    """`command` gets the port as its last argument, and `folder` for its home and its log."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", folder / f"server-{port}.log"
    variables = {**os.environ, "SPECVIZ_HOME": str(folder / "home"), **(environment or {})}
    with log.open("w") as file:
        process = subprocess.Popen(
            [*command, str(port)], cwd=folder, env=variables, stdout=file, stderr=file
        )
    try:
        for _ in range(1800):
            if process.poll() is not None or _answers(url):
                break
            time.sleep(0.1)
        if not _answers(url):
            raise RuntimeError(f"The server did not start:\n{log.read_text()}")
        yield Server(url, process.pid, log)
    finally:
        process.kill()
        process.wait()


def _answers(url: str) -> bool:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"{url}/_stcore/health", timeout=5):
            return True
    except OSError:
        return False


def find_chromium() -> str | None:
    names = os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome"
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=QUIET_FLAGS)
        yield browser
        browser.close()
