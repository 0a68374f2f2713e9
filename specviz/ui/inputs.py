"""All that a run of a page has read so far, and so all that its next chart can depend on."""

import streamlit as st

_CONTROLS, _FACTS = "_controls_read", "_facts_read"


def forget() -> None:
    st.session_state.update({_CONTROLS: [], _FACTS: []})


def note_control(key: str) -> None:
    st.session_state[_CONTROLS].append(key)


def note(fact: object) -> None:
    """`repr(fact)` must change whenever what it stands for does."""
    st.session_state[_FACTS].append(fact)


def so_far() -> str:
    state = st.session_state
    return repr((state[_FACTS], [(key, state.get(key)) for key in state[_CONTROLS]]))
