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
    return st.Page(dashboard_folder() / "pages" / f"{stem}.py", title=PAGES[stem], url_path=stem)


def navigation() -> StreamlitPage:
    folder, pages = dashboard_folder() / "pages", [page(stem) for stem in PAGES]
    # The default page answers only at the root, so a hidden twin keeps /overview working.
    pages[0] = st.Page(folder / "overview.py", title="Overview", url_path="home", default=True)
    twin = st.Page(folder / "overview.py", title="Overview", visibility="hidden")
    return st.navigation([*pages, twin], position="top")
