"""The recommended encoder, and then the ranking by S and by its rivals."""

import streamlit as st

from specviz.data import demo
from specviz.figures import choice, compare_tables
from specviz.studies import s_verdict, verdicts
from specviz.studies.comparison import compare
from specviz.studies.recommendation import hold_contest
from specviz.ui import comparing, escape, shell, show

app = shell.open_page("compare", "Which encoder should you use?")
answer, faults, evidence = st.empty(), st.container(), st.container()
with evidence:
    sources = app.with_others("Compare it with", "with", list(demo.ENCODERS.values()))
    contest = app.run_on(sources, hold_contest, app.settings)
    if costs := choice.known_costs(contest):
        cost = show.pick("Cost", costs, "cost", format_func=lambda key: key.replace("_", " "))
        show.chart(choice.error_against_cost(contest, cost, app.colours), "error-against-cost")
        show.caption(
            "Each encoder gets a tuned probe: centred, with an intercept, and with C chosen by "
            "cross-validation. Bars are 95% intervals. A filled point is the best or is tied with "
            "it, which is tested row by row, since all share their test rows."
        )
    show.table(compare_tables.tuned(contest), "tuned")


def answer_so_far() -> None:
    with answer:
        ranking = verdicts.ranking_alone(contest, escape.bold)
        show.answer(f"{ranking} The assumptions are still being checked.", "answer-so-far")


quick = app.run_on(sources, compare, app.settings, None, 0, meanwhile=answer_so_far)
with answer:
    show.answer(quick.answer(escape.bold))
with faults:
    app.warn(quick.faults, sources)

st.header("Does the paper's score S agree?", anchor=False)
show.prose(s_verdict.on_s(quick, escape.bold))
tabs = comparing.Tabs(app, sources, quick)
show.tabs(
    {
        "By S": tabs.by_s,
        "All scores": tabs.all_scores,
        "Few labels": tabs.few_labels,
        "Two encoders": tabs.two_encoders,
        "In order": tabs.in_order,
        "Choosing C": tabs.choosing_c,
        "The paper's claims": tabs.claims,
        "The paper's table": tabs.paper_table,
    }
)
