"""The list of pages. A page's address is the stem of its file."""

from pathlib import Path

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from specviz.data.home import dashboard_folder

# By use. The first section has no title, so its pages stand in the bar themselves.
SECTIONS = {
    "": {"overview": "Overview", "learn": "Learn", "features": "Features"},
    "Understand": {
        "spectrum": "Spectrum",
        "clusters": "Clusters",
        "water_filling": "Water-filling",
        "complexity": "Complexity",
        "ablations": "Ablations",
    },
    "Decide": {"compare": "Compare", "debugger": "Debugger", "shift": "Shift"},
}
PAGES = {stem: title for pages in SECTIONS.values() for stem, title in pages.items()}


def page(stem: str) -> StreamlitPage:
    return st.Page(_script(stem), title=PAGES[stem], url_path=stem)


def navigation() -> StreamlitPage:
    sections = {title: [page(stem) for stem in stems] for title, stems in SECTIONS.items()}
    # The default page answers only at the root, so a hidden twin keeps /overview working.
    sections[""][0] = st.Page(_script("overview"), title="Overview", url_path="home", default=True)
    sections[""].append(st.Page(_script("overview"), title="Overview", visibility="hidden"))
    return st.navigation(sections, position="top")


def _script(stem: str) -> Path:
    return dashboard_folder() / "pages" / f"{stem}.py"
