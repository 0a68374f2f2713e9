"""The paper's ablations and two of ours, live and combinable."""

from dataclasses import replace

import streamlit as st

from specviz.bounds.base import rounded_up
from specviz.figures import tables
from specviz.figures.totals import before_and_after
from specviz.studies.ablations import FULL_METHOD, TOGGLES, ablated, paper_table
from specviz.studies.remedies import TRUNCATIONS
from specviz.ui import shell, show
from specviz.ui.sidebar import linked

app = shell.open_page("ablations", "What does each ingredient buy?")
answer = st.container()
columns = st.columns(3)
on = [
    name
    for index, (name, toggle) in enumerate(TOGGLES.items())
    if columns[index % 3].toggle(toggle.title, help=toggle.meaning, **linked(f"ablate-{name}"))
]
top_r = 50
if "top-r" in on:
    top_r = show.pick("Directions r", TRUNCATIONS, "r", top_r)
settings = replace(app.settings, top_r=top_r)
before, after = app.analysis(ablated(settings, ())), app.analysis(ablated(settings, on))

with answer:
    old, new = (rounded_up(each.randomized.bound) for each in (before, after))
    old_paper, new_paper = (tables.cell_text(each.paper.bound) for each in (before, after))
    if before.randomized.in_doubt or after.randomized.in_doubt:
        show.answer(
            f"The randomized certificate on {app.name} is **in doubt**, so it proves nothing."
        )
    elif on:
        show.answer(
            f"With {' and '.join(TOGGLES[name].title for name in on)}, the randomized certificate "
            f"goes from {old} to **{new}**, and the paper formula from {old_paper} to "
            f"**{new_paper}**."
        )
    else:
        show.answer(
            f"The full method gives {app.name} a randomized certificate of **{old}** and a paper "
            f"formula of **{old_paper}**. Switch an ingredient to see both move."
        )
    show.warnings(after.warnings)

tab, container = show.tab_of(["Before and after", "The paper's five rows, measured here"])
with container:
    if tab == "Before and after":
        shown = {FULL_METHOD: before, "with your switches": after}
        show.chart(before_and_after(shown if on else {FULL_METHOD: before}), "ablation")
        show.table(tables.ablation_terms(before, after), "ablation-terms")
    else:
        rows = app.run(paper_table, settings)
        show.chart(before_and_after(rows), "ablation-rows")
        show.table(tables.ablation_rows(rows), "ablation-rows")
st.caption(
    "The full method has the paper's prior, β = 1, so its certificate can be looser than the "
    "Overview's. The sidebar's β, centring, truncation and training on the bound do not "
    "apply here."
)
