"""The list of feature sets, and the details of the chosen one."""

import numpy as np
import streamlit as st

from specviz.data import demo, library
from specviz.display.sections import Table
from specviz.errors import InputError
from specviz.extract import jobs
from specviz.ui import add_features, catalog, lost_sets, row_images, show, sidebar, wording
from specviz.ui.access import is_read_only
from specviz.ui.shell import App, explained
from specviz.ui.waiting import wait_for


def listing(app: App) -> None:
    st.subheader("All feature sets", anchor=False)
    listed = list(app.sources.values())
    key = "listing", [source.key for source in listed]
    show.table(wait_for(key, lambda progress: Table("library", list(map(_row, listed)))), "specviz")


def details(app: App) -> None:
    source = app.source
    st.subheader(f"About {app.name}", anchor=False)
    pictures = st.container()
    if source.private is not None or (source.library_name and not is_read_only()):
        row = st.container(horizontal=True)
        if source.library_name:
            with row.popover("Rename it"), st.form("rename", border=False):
                key = f"_rename_{source.title}"
                st.text_input("New name", source.library_name, max_chars=80, key=key)
                st.form_submit_button("Rename", on_click=_rename, args=(source, key))
        with row.popover("Remove it"):
            st.write("Stored features are deleted for good. Files that were linked are left alone.")
            st.button("Remove", type="primary", on_click=_remove, args=(source,))
    if source.title == catalog.SYNTHETIC and not is_read_only():
        kept = app.features().provenance["synthetic"]
        name = "Synthetic " + ", ".join(f"{key} {value:g}" for key, value in kept.items())
        st.button(
            "Keep it in the library",
            help="So that several synthetic sets can be compared.",
            on_click=add_features.add_link,
            args=(name, {"path": source.address}),
        )
    feature_set = app.features()
    with pictures:
        row_images.classes(feature_set)
    provenance = dict(feature_set.public_provenance if is_read_only() else feature_set.provenance)
    for note in feature_set.notes:
        st.caption(wording.markdown(note))
    if skipped := provenance.pop("skipped", None):
        st.warning(f"{len(skipped):,} images could not be read and were skipped.")
        show.table(Table("skipped", skipped))
    if section := show.folded("How these features were made", "provenance"):
        section.json(provenance | {"classes": feature_set.classes}, expanded=1)


def _row(source: catalog.Source) -> dict[str, object]:
    kind = "demo" if source.address.startswith(demo.PREFIX) else "library"
    row: dict[str, object] = {"name": source.title, "kind": "yours" if source.private else kind}
    try:
        feature_set = source.open()
    except InputError:
        return row | {"kind": "cannot be opened"}
    return row | {
        "kind": "synthetic" if feature_set.is_synthetic else row["kind"],
        "rows": feature_set.n,
        "features": feature_set.d,
        "classes": len(feature_set.classes),
        "groups": None if feature_set.groups is None else len(np.unique(feature_set.group_codes)),
        "checkpoint": feature_set.provenance.get("checkpoint"),
        "pooling": feature_set.provenance.get("pooling"),
    }


def _rename(source: catalog.Source, key: str) -> None:
    with explained(stop=False):
        catalog.close(source)
        name = library.rename(str(source.library_name), st.session_state[key])
        _forget(source, instead=catalog.library_title(name))


def _remove(source: catalog.Source) -> None:
    with explained(stop=False):
        if source.library_name in library.names():
            catalog.close(source)
            library.remove(str(source.library_name))
        catalog.private_uploads().pop(source.title, None)
        _forget(source, instead=demo.ENCODERS[demo.DEFAULT])


def _forget(source: catalog.Source, instead: str) -> None:
    lost_sets.give_up(source.title)
    for job in jobs.all_jobs():
        if job.status().state == "done" and not job.sets():
            job.discard()
    st.session_state[sidebar.SET_KEY] = instead
