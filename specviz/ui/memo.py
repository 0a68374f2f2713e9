"""What a visitor's session remembers from one run of a page to the next."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

Value = TypeVar("Value")


def kept(slot: str, key: object, make: Callable[[], Value]) -> Value:
    """The session holds one value a slot, for as long as its key stays the same."""
    slots = st.session_state.setdefault("_memo", {})
    if slot not in slots or slots[slot][0] != key:
        slots[slot] = key, make()
    value: Value = slots[slot][1]
    return value


def forget(slot: str) -> None:
    st.session_state.get("_memo", {}).pop(slot, None)
