"""Naming a set's groups, or saying that it has none, with one click."""

from collections.abc import Iterable

import streamlit as st

from specviz.data.decision import NONE
from specviz.data.featureset import FeatureSet
from specviz.ui import escape
from specviz.ui.links import linked

KEY = "groups"


def control() -> str | None:
    """What has been said, in a control that takes it back. It is absent until then."""
    said = st.session_state.get(KEY) or st.query_params.get(KEY)
    if not said:
        return None
    return st.selectbox(
        "Groups",
        [said],
        None,
        placeholder="not said",
        help="The column whose rows belong together, or none. Clear it to choose again.",
        **linked(KEY),
    )


def forget() -> None:
    """What was said of one set must not silence the check of the next."""
    st.session_state[KEY] = None
    st.query_params.pop(KEY, None)


def ask(feature_sets: Iterable[FeatureSet]) -> None:
    """A button for each column that could be the groups, and one for none of them."""
    titles = dict.fromkeys(title for each in feature_sets for title in each.possible_groups)
    if not titles:
        return
    answers = {title: f"Group the rows by {escape.bold(title)}" for title in titles}
    answers[NONE] = "The rows are independent"
    with st.container(horizontal=True):
        for answer, label in answers.items():
            st.button(label, f"_groups_{answer}", on_click=_say, args=(answer,))


def _say(answer: str) -> None:
    st.session_state[KEY] = answer
