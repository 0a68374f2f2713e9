"""A visitor without a browser, who speaks the protocol that a browser speaks."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import ClientConnection, connect

TOGGLES = ("Centre the features", "isotropic prior", "hard PCA")


class Visitor:
    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._page = ""
        self._switched: dict[str, bool] = {}
        self.toggles: list[str] = []  # the ids of those of TOGGLES that the page shows
        self.errors: list[str] = []

    def open(self, page: str) -> float:
        """The seconds until the whole page has arrived."""
        self._page = page
        request = BackMsg()
        request.rerun_script.page_name = page
        request.rerun_script.context_info.timezone = "UTC"  # so that pages treat it as a browser
        for toggle, on in self._switched.items():
            request.rerun_script.widget_states.widgets.add(id=toggle, bool_value=on)
        start = time.perf_counter()
        self._socket.send(request.SerializeToString())
        elements = self._elements()
        seconds = time.perf_counter() - start
        self.toggles = [each.checkbox.id for each in elements if each.checkbox.label in TOGGLES]
        self.errors += [f"On /{page}: {each}" for each in elements if _is_error(each)]
        if not self.toggles:
            self.errors.append(f"On /{page}: the sidebar is missing")
        return seconds

    def switch(self, toggle: str) -> float:
        self._switched[toggle] = not self._switched.get(toggle, False)
        return self.open(self._page)

    def _elements(self) -> list[Any]:
        """Like a browser, wait on when the script starts itself again."""
        elements: list[Any] = []
        while True:
            message = ForwardMsg.FromString(self._socket.recv(600, decode=False))
            if not message.HasField("script_finished"):
                elements.append(message.delta.new_element)
            elif message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                return elements


@contextmanager
def new_visitor(url: str) -> Iterator[Visitor]:
    stream = url.replace("http", "ws") + "/_stcore/stream"
    with connect(stream, max_size=None, proxy=None, ping_interval=None) as socket:
        yield Visitor(socket)


def _is_error(element: Any) -> bool:
    return bool(element.HasField("exception") or element.alert.format == element.alert.ERROR)
