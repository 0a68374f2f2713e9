"""Have the browser fetch the charts' script at once, and not only when the first chart arrives."""

from pathlib import Path

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class PreloadCharts:
    """ASGI middleware. If Streamlit ever renames that script, it adds nothing."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        scripts = (Path(st.__file__).parent / "static/static/js").glob("PlotlyChart.*.js")
        self._links = [f"<./static/js/{script.name}>; rel=modulepreload" for script in scripts]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_links(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    for link in self._links:
                        headers.append("link", link)
            await send(message)

        await self._app(scope, receive, send_with_links)
