"""The list of pages. A page's address is the stem of its file."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from specviz.data.home import dashboard_folder

PAGES = {
    "overview": "Overview",
    "features": "Features",
    "spectrum": "Spectrum",
    "water_filling": "Water-filling",
    "complexity": "Complexity",
    "compare": "Compare",
    "ablations": "Ablations",
    "debugger": "Debugger",
    "shift": "Shift",
    "learn": "Learn",
}


def page(stem: str) -> StreamlitPage:
    path = dashboard_folder() / "pages" / f"{stem}.py"
    return st.Page(path, title=PAGES[stem], url_path=stem, default=stem == "overview")


def navigation() -> StreamlitPage:
    return st.navigation([page(stem) for stem in PAGES], position="top")
