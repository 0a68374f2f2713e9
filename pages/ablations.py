"""The paper's ablations and two of ours, live and combinable."""

from dataclasses import replace

import streamlit as st

from specviz.analysis.settings import TRUNCATIONS
from specviz.display.sections import Answer
from specviz.figures.ablations import ablation_panels
from specviz.studies.ablations import (
    FULL_METHOD,
    TOGGLES,
    Ablations,
    ablated,
    before_and_after,
    paper_table,
)
from specviz.text import listed
from specviz.ui import shell, show
from specviz.ui.keeping import made
from specviz.ui.links import linked

YOURS = "your switches"
MOST_NAMED = 3

app = shell.open_page("ablations", "What does each ingredient buy?")
answer = st.container()
figure = st.container()
st.subheader("Combine them yourself", anchor=False)
switches = st.container(horizontal=True, gap="medium")
on = [
    name
    for name, toggle in TOGGLES.items()
    if switches.toggle(toggle.title, help=toggle.meaning, **linked(f"ablate-{name}"))
]
top_r = show.pick("Directions r", TRUNCATIONS, "r", 50) if "top-r" in on else 50
settings = replace(app.settings, top_r=top_r)
five = app.run(paper_table, settings)
before = five.analyses[FULL_METHOD]
after = app.analysis(ablated(settings, on))
rows = made(Ablations, five.analyses | ({YOURS: after} if on else {}))

with answer:
    if on and not (before.randomized.in_doubt or after.randomized.in_doubt):
        switched = f"these {len(on)} switches on"
        if len(on) <= MOST_NAMED:
            switched = listed([TOGGLES[name].title for name in on])
        change = f"With {switched}, the {before.randomized.title} goes from "
        change += f"{before.randomized.quote.text()} to " + after.randomized.quote.in_sentence()
        show.sections([Answer(change + ".")])
    else:
        show.sections([Answer(made(rows.finding))])
    show.caption(
        f"These rows are measured on {app.name} with the paper's own probe (C = {settings.C:g}) "
        "and prior (β = 1), whatever the sidebar says about tuning, centring, weighting the "
        "classes or β. The Overview searches for the best β, so its certificates can be lower."
    )
    if app.settings.balanced:
        st.info("The sidebar weights the classes equally, but the probes on this page do not.")
    app.warn(after.warnings)
with figure:
    show.chart("ablation-rows", ablation_panels, rows)

tab, container = show.tab_of(["The paper's five rows, measured here", "Before and after"])
with container:
    if tab == "Before and after":
        show.table(made(before_and_after, before, after))
    else:
        show.table(made(rows.every_bound), of=rows)

st.subheader("The same figures from a terminal", anchor=False)
commands = (
    f"{app.command} {each.settings.flags}  # {title}" for title, each in rows.analyses.items()
)
st.code("\n".join(commands), "bash", wrap_lines=True)
