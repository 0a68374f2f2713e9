"""The Debugger's two lists: the worst rows, and the remedies."""

from dataclasses import asdict

import streamlit as st

from specviz.analysis.breakdown import WorstRow
from specviz.analysis.settings import Settings
from specviz.data.featureset import FeatureSet
from specviz.display.sections import Paragraph, Table
from specviz.studies.remedies import Remedies
from specviz.text import bold
from specviz.ui import row_images, show, sidebar, wording


def worst_rows(feature_set: FeatureSet, rows: list[WorstRow]) -> None:
    if not rows:
        st.info("This class has no train rows.")
        return
    records = [asdict(row) for row in rows]
    if feature_set.ids is not None:
        records = [each | {"id": str(feature_set.ids[each["row"]])} for each in records]
    table = Table("worst-rows", records)
    pictures = row_images.trusted_thumbnails(feature_set, [row.row for row in rows])
    if not pictures:
        show.table(table)
        return
    captions = {
        row.row: (
            row.label,
            f"taken for {row.predicted}",
            f"margin {row.margin:.2g}",
            row_images.row_name(feature_set, row.row),
        )
        for row in rows
    }
    show.pictures(pictures, captions)
    show.csv_button(table)


def _apply(settings: Settings, kind: str) -> None:
    """The page stays on the certificate that was promised, even if another is now the lowest."""
    sidebar.apply(settings)
    st.session_state["certificate"] = kind


def remedy_list(remedies: Remedies, kind: str) -> None:
    show.sections([Paragraph(remedies.verdict(kind))])
    if not (helping := remedies.helping(kind)):
        return
    for remedy in helping:
        quote = remedy.quotes[kind]
        gain = remedies.now.quotes[kind].bound - quote.bound
        line = bold(remedy.title) + f" lowers it by {gain:.3f} to " + quote.in_sentence()
        if quote.own_error is None and remedy.test_error is not None:
            line += f", at a held-out error of {remedy.test_error:.3f}"
        line += (
            ". Picking it is covered."
            if remedy.is_covered(kind)
            else ". Picking it is not covered."
        )
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            key = f"_apply_{remedy.title}"
            st.button("Apply", key=key, on_click=_apply, args=(remedy.settings, kind))
            st.markdown(wording.markdown(line), width="stretch")
    table = remedies.helping_table([kind])
    show.caption(f"Each line is a whole new analysis. {table.caption}")
    show.csv_button(table)
