"""Naming a set's groups, or saying that it has none, with one click."""

from collections.abc import Sequence

import streamlit as st

from specviz.data.decision import NONE
from specviz.data.featureset import FeatureSet
from specviz.text import named
from specviz.ui import wording
from specviz.ui.links import clear_on_change, linked

KEY = "groups"


def control(title: str) -> str | None:
    """What has been said of the chosen set, in a control that takes it back; hidden until then."""
    said = st.session_state.get(KEY) or st.query_params.get(KEY)
    clear_on_change(title, KEY)  # or it would silence the next set's check
    # Hidden and not left out, since a control that is new on the page does not reach the address.
    if said:
        st.html(f"<style>.stSidebar .st-key-{KEY} {{ display: block }}</style>")
    return st.selectbox(
        "Groups",
        [said or NONE],
        None,
        placeholder="not said",
        help="The column whose rows belong together, or none. Clear it to choose again.",
        **linked(KEY),
    )


def ask(feature_sets: Sequence[FeatureSet]) -> None:
    """A button for each column that could be the groups, and one for none of them."""
    said = st.session_state.get(KEY)
    chosen = feature_sets[0]
    if said not in (None, NONE) and chosen.groups is None:
        st.warning(wording.markdown(f"{chosen.name} has no column {said} to group its rows by."))
    titles = dict.fromkeys(title for each in feature_sets for title in each.possible_groups)
    if not titles:
        return
    answers = {title: f"Group the rows by {wording.markdown(named(title))}" for title in titles}
    answers[NONE] = "The rows are independent"
    with st.container(horizontal=True):
        for answer, label in answers.items():
            st.button(label, f"_groups_{answer}", on_click=_say, args=(answer,))


def _say(answer: str) -> None:
    st.session_state[KEY] = answer
