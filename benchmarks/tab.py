"""One tab of a new Chromium, driven with no debugger listening.

Playwright has Chromium keep a stack trace of every error and rejected promise. For that, Chromium
parses Plotly's script four more times, which no user has to wait for.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from websockets.sync.client import ClientConnection, connect

from benchmarks.server import QUIET_FLAGS, find_chromium

_KEY_CODES = {"ArrowLeft": 37, "ArrowRight": 39}


class Tab:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._session: dict[str, str] = {}
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", **target, flatten=True)
        size = {"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self._call("Emulation.setDeviceMetricsOverride", **size)
        self._call("Page.enable")

    def run_first(self, script: str) -> None:
        """Run `script` at the start of each page that is opened from now on."""
        self._call("Page.addScriptToEvaluateOnNewDocument", source=script)

    def open(self, url: str) -> None:
        self._call("Page.navigate", url=url)

    def value(self, expression: str) -> Any:
        """Of a JavaScript expression, or of the promise that it gives."""
        answer = self._call(
            "Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{expression}: {answer['result'].get('description')}")
        return answer["result"].get("value")

    def mouse(self, x: float, y: float, *steps: str) -> None:
        for step in steps:
            button = {} if step == "Moved" else {"button": "left", "clickCount": 1}
            self._call("Input.dispatchMouseEvent", type=f"mouse{step}", x=x, y=y, **button)

    def press(self, key: str) -> None:
        for kind in ("rawKeyDown", "keyUp"):
            self._call(
                "Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=_KEY_CODES[key]
            )

    def _call(self, method: str, **parameters: Any) -> Any:
        request = {"id": 1, "method": method, "params": parameters}
        self._socket.send(json.dumps(request | self._session))
        while "id" not in (reply := json.loads(self._socket.recv(120))):
            pass  # an event
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]


@contextmanager
def new_tab() -> Iterator[Tab]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [
            *(find_chromium() or "chromium", "--headless", "--no-sandbox", *QUIET_FLAGS),
            *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
            *("--disable-extensions", "--remote-debugging-port=0", f"--user-data-dir={profile}"),
        ]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            with connect(_address(Path(profile)), proxy=None, ping_interval=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
            process.wait()


def _address(profile: Path) -> str:
    note = profile / "DevToolsActivePort"
    for _ in range(600):
        if note.exists() and len(parts := note.read_text().split()) == 2:
            return f"ws://127.0.0.1:{''.join(parts)}"
        time.sleep(0.1)
    raise RuntimeError("Chromium did not start.")
