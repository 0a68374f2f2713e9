"""The Debugger's two lists: the worst rows, and the remedies."""

from dataclasses import asdict

import streamlit as st

from specviz.analysis.breakdown import WorstRow
from specviz.data.featureset import FeatureSet
from specviz.data.images.thumbnails import thumbnails
from specviz.figures import tables
from specviz.studies.remedies import Remedies
from specviz.ui import escape, show, sidebar

_WIDTHS = (3.2, 1.5, 1.3, 1.5, 2, 1.2)


def worst_rows(feature_set: FeatureSet, rows: list[WorstRow]) -> None:
    if not rows:
        st.info("This class has no train rows.")
        return
    table = tables.Table(map(asdict, rows))
    if feature_set.ids is not None:
        table["id"] = feature_set.ids[table["row"]]
    pictures = thumbnails(feature_set, [row.row for row in rows])
    if not pictures:
        show.table(table, "worst-rows")
        return
    captions = {
        row.row: (
            row.label,
            f"taken for {row.predicted}",
            f"margin {row.margin:.1f}",
            f"row {row.row}",
        )
        for row in rows
    }
    show.pictures(pictures, captions)
    show.csv_button(table, "worst-rows")


def remedy_list(remedies: Remedies, kind: str) -> None:
    st.markdown(escape.markdown(remedies.verdict(kind)))
    if not (helping := remedies.helping(kind)):
        return
    titles = "Remedy", "Certificate", "Change", "Held-out error", "Picking it is covered"
    for column, title in zip(st.columns(_WIDTHS), titles, strict=False):
        column.markdown(f"**{title}**")
    rows = []
    for remedy in helping:
        quote, error = remedy.quotes[kind], remedy.test_errors[kind]
        change, covered = quote.bound - remedies.now.quotes[kind].bound, remedy.is_covered(kind)
        rows.append((remedy.title, quote.bound, change, error, covered))
        texts = escape.markdown(remedy.title), quote.text(), f"{change:+.3f}", error, covered
        *cells, last = st.columns(_WIDTHS, vertical_alignment="center")
        for cell, text in zip(cells, texts, strict=True):
            cell.markdown(tables.cell_text(text))
        key = f"_apply_{remedy.title}"
        last.button("Apply", key=key, on_click=sidebar.apply, args=(remedy.settings,))
    show.csv_button(tables.Table(rows, columns=titles), "remedies")
    st.caption(
        "Each line is a whole new analysis. Where picking is not covered, the figure is a "
        "certificate only if you had chosen that change beforehand; to pick the best of m such "
        "lines, divide δ by m, or confirm on new rows."
    )
