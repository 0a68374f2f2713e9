"""`specviz` with no command: the dashboard."""

import argparse
import contextlib
import os
import signal
import socket
import sys
import threading
import webbrowser

from specviz.data.home import dashboard_folder
from specviz.errors import InputError
from specviz.ui.access import READ_ONLY_VARIABLE, is_loopback


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=int, default=8501, metavar="N")
    add("--address", default="127.0.0.1", help="any but loopback makes it read-only")
    add("--host-name", action="append", metavar="NAME", help="a name that visitors reach it by")
    add(
        "--read-only",
        action=argparse.BooleanOptionalAction,
        help="for a class: no server paths, no extraction, uploads private to each visitor",
    )


def run(arguments: argparse.Namespace) -> None:
    import streamlit as st

    from specviz.ui.warmup import warm_up

    address, port = arguments.address, arguments.port
    _check_free(address, port)
    if arguments.read_only is not None:
        os.environ[READ_ONLY_VARIABLE] = str(int(arguments.read_only))
    # Else the warm-up would ask Streamlit for the address, before Streamlit has been told it.
    os.environ.setdefault(READ_ONLY_VARIABLE, str(int(not is_loopback(address))))
    names = arguments.host_name or []
    own = ["localhost", "127.0.0.1", "[::1]", address]
    hosts = [*own, *names] if names or is_loopback(address) else ["*"]
    shown = names[0] if names else "localhost" if address in ("0.0.0.0", "::") else address
    options = {
        "server.address": address,
        "server.port": port,
        "server.headless": True,
        "server.fileWatcherType": "none",
        "server.allowedHosts": hosts,
        "browser.gatherUsageStats": False,
        "browser.serverAddress": shown,  # else Streamlit asks outside services for one
        # No page that embeds ours may steer it. Checking the default list also slows each switch.
        "client.allowedOrigins": [],
    }
    warm_up()
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
    if has_screen and sys.stdout.isatty():
        threading.Timer(1.5, webbrowser.open, [f"http://{shown}:{port}"]).start()
    script = dashboard_folder() / "app.py"
    sys.argv = [str(script)]  # Streamlit looks for .streamlit/config.toml beside the launcher
    # Stopping is how a server ends well. Uvicorn raises the signal again once it has shut down.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        st.App(script).run(config=options)


def _check_free(address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except (OSError, OverflowError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot serve on {address}:{port}: {reason}. Try --port.") from None
