"""The library of feature sets, and the ways to add to it."""

import streamlit as st

from specviz.ui import add_features, extraction, library_tab, shell, show, wording
from specviz.ui.access import is_read_only

app = shell.open_page("features", "Which features do you want to look at?")
read_only = is_read_only()
show.answer(
    f"There are {len(app.sources)} feature sets to choose from in the sidebar, and **{app.name}** "
    "is in use. To make up data of your own, choose Synthetic there."
)
added = st.empty()
if (title := st.session_state.pop("_added", None)) is not None:
    added.success(f"{wording.markdown(title)} is added and in use. Open Overview to see it.")

ways = ["Library", "Upload"] + ([] if read_only else ["Open a path", "Extract from images"])
tab, container = show.tab_of(ways)
with container:
    if tab == "Library":
        library_tab.details(app)
        library_tab.listing(app)
    elif tab == "Upload":
        if read_only:
            st.caption("Only you see your uploads. They last until you reload or close this tab.")
        add_features.upload_form()
    elif tab == "Open a path":
        add_features.path_form()
    else:
        extraction.form()
        extraction.job_list()
