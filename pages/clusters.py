"""The unlabelled rows that name each class, with their price and their error."""

import streamlit as st

from specviz.analysis import named_classes
from specviz.analysis.statements import doubts
from specviz.display.sections import Answer, Paragraph
from specviz.figures.clusters import errors_by_class
from specviz.ui import class_clusters, shell, show
from specviz.ui.keeping import made

app = shell.open_page("clusters", "Are the classes already clusters?", takes_head=True)
analysis = app.analysis()
if analysis.clusters is None:
    if analysis.settings.head is not None:
        show.answer(
            "The cluster bound is about a probe of its own, so it says nothing about your head. "
            "To see it, switch off “Certify my own head” in the sidebar."
        )
    else:
        show.answer(
            f"The cluster bound is left out for {app.name}, since the search among so many "
            "classes and features would need too much memory. To see it, lower “Directions kept” "
            "under More settings."
        )
    st.stop()

feature_set = app.features()
found = made(named_classes.worst_first, analysis)
show.sections([Answer(made(named_classes.finding, analysis))])
app.warn(doubts(analysis))
picture = st.container()
shown = class_clusters.pager(feature_set, found)


def start_at(place: int) -> None:
    class_clusters.start_at(found[place].name)


with picture:
    is_paged = len(found) > class_clusters.AT_A_TIME
    show.chart("clusters", errors_by_class, found, shown, on_click=start_at if is_paged else None)
show.caption(
    f"The cluster of a naming row is the {analysis.clusters.naming.members.shape[1]:,} prior rows "
    "nearest to it. Each naming row comes first, then a few of its cluster from the middle out. "
    "A class errs much if its cluster is mixed, or if it is spread over many."
)
class_clusters.gallery(feature_set, found, shown, analysis.unit)

if rival := named_classes.beside_drawn(analysis):
    st.subheader("Is pointing better than describing?", anchor=False)
    show.sections([Paragraph(rival)])
if section := show.folded("Every class in a table", "classes"):
    with section:
        show.table(made(named_classes.table, analysis))
show.fine_print(
    "The formula",
    r"""
$$
\text{nats} = \sum_c \Big(\ln\binom{m}{r_c} + r_c\ln 2\Big) \qquad
\mathrm{kl}(\text{train error} \,\|\, \text{bound}) = \frac{\text{nats} + \ln(2/\delta)}{n}
$$

Class $c$ is named by $r_c$ of the $m$ prior rows. Its weights are the mean of their clusters, once
the rows are partly whitened. The labels of the $n$ train rows only choose which rows to point at,
and the nats pay for that choice (Occam's razor). Where prior rows have labels, this page shows
them, but neither the search nor the proof reads them.
""",
)
