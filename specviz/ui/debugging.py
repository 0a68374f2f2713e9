"""The Debugger's two lists: the worst rows, and the remedies."""

from dataclasses import asdict

import streamlit as st

from specviz.analysis.breakdown import WorstRow
from specviz.data.featureset import FeatureSet
from specviz.figures import tables
from specviz.studies.remedies import Remedies
from specviz.ui import escape, looking, show, sidebar


def worst_rows(feature_set: FeatureSet, rows: list[WorstRow]) -> None:
    if not rows:
        st.info("This class has no train rows.")
        return
    table = tables.Table(map(asdict, rows))
    if feature_set.ids is not None:
        table["id"] = feature_set.ids[table["row"]]
    pictures = looking.trusted_thumbnails(feature_set, [row.row for row in rows])
    if not pictures:
        show.table(table, "worst-rows")
        return
    captions = {
        row.row: (
            row.label,
            f"taken for {row.predicted}",
            f"margin {row.margin:.1f}",
            looking.row_name(feature_set, row.row),
        )
        for row in rows
    }
    show.pictures(pictures, captions)
    show.csv_button(table, "worst-rows")


def remedy_list(remedies: Remedies, kind: str) -> None:
    show.prose(escape.markdown(remedies.verdict(kind)))
    if not (helping := remedies.helping(kind)):
        return
    rows = []
    for remedy in helping:
        quote, error = remedy.quotes[kind], remedy.covered_error(kind)
        change, covered = quote.bound - remedies.now.quotes[kind].bound, remedy.is_covered(kind)
        rows.append((remedy.title, quote.bound, change, error, covered))
        held_out = "" if error is None else f", at a held-out error of {error:.3f}"
        picking = "Picking it is covered" if covered else "Picking it is not covered"
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            key = f"_apply_{remedy.title}"
            st.button("Apply", key=key, on_click=sidebar.apply, args=(remedy.settings,))
            st.markdown(
                f"{escape.bold(remedy.title)} lowers it by {-change:.3f} to **{quote.text()}**"
                f"{held_out}. {picking}.",
                width="stretch",
            )
    titles = "Remedy", "Certificate", "Change", "Held-out error", "Picking it is covered"
    show.csv_button(tables.Table(rows, columns=titles), "remedies")
    show.caption(
        "Each line is a whole new analysis. Where picking is not covered, the figure is a "
        "certificate only if you had chosen that change beforehand. To pick the best of five such "
        "lines, say, divide δ by five, or confirm your pick on new rows."
    )
