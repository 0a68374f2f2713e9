"""Have the browser ready Plotly's script while the page starts, and not at its first chart."""

from pathlib import Path

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Chromium then compiles the script in the background as it arrives. To others it is a comment.
_COMPILE_HINT = b"//# allFunctionsCalledOnLoad\n"
_FOR_GOOD = {"cache-control": "public, immutable, max-age=31536000"}  # its name holds its hash


class PreloadCharts:
    """ASGI middleware. If Streamlit ever renames that script, it does nothing."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        found = (Path(st.__file__).parent / "static/static/js").glob("PlotlyChart.*.js")
        self._scripts = {f"/static/js/{s.name}": _COMPILE_HINT + s.read_bytes() for s in found}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_links(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    for path in self._scripts:
                        headers.append("link", f"<.{path}>; rel=modulepreload")
            await send(message)

        if scope["type"] == "http" and (script := self._scripts.get(scope["path"])):
            await Response(script, 200, _FOR_GOOD, "text/javascript")(scope, receive, send)
        else:
            await self._app(scope, receive, send_with_links)
