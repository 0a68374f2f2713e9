"""Whether visitors may touch the server."""

import ipaddress
import os

READ_ONLY_VARIABLE = "SPECVIZ_READ_ONLY"


def is_loopback(address: str | None) -> bool:
    try:
        return address == "localhost" or ipaddress.ip_address(address or "").is_loopback
    except ValueError:
        return False


def is_read_only() -> bool:
    """As the environment says; if it is silent, on every address but loopback."""
    import streamlit as st  # here, since the command line imports this module too

    chosen = os.environ.get(READ_ONLY_VARIABLE, "")
    return chosen != "0" if chosen else not is_loopback(st.get_option("server.address"))
