"""The recommended encoder, and then the ranking by S and by its rivals."""

import streamlit as st

from specviz.data import demo
from specviz.display.sections import Answer, Paragraph
from specviz.studies import comparison_description, s_verdict, verdicts
from specviz.studies.comparison import compare
from specviz.studies.pick import weights_of_the_pick
from specviz.studies.recommendation import hold_contest
from specviz.ui import compare_tabs, shell, show, wording
from specviz.ui.keeping import made

app = shell.open_page("compare", "Which encoder should you use?")
answer = st.empty()
faults = st.container()
evidence = st.container()
with evidence:
    sources = app.with_others("Compare it with", "with", list(demo.ENCODERS.values()))
    contest = app.run_on(sources, hold_contest, app.settings)
    if costs := contest.known_costs():
        cost = show.pick("Cost", costs, "cost", format_func=lambda key: key.replace("_", " "))
        show.sections([made(comparison_description.cost_chart, contest, cost)], app.colours)


def answer_so_far() -> None:
    with answer:
        ranking = wording.markdown(verdicts.ranking_alone(contest))
        show.answer(f"{ranking} The assumptions are still being checked.", "answer-so-far")


quick = app.run_on(sources, compare, app.settings, None, 0, meanwhile=answer_so_far)
with answer:
    show.sections([Answer(made(quick.finding))])
with faults:
    app.warn(quick.faults, sources)
with evidence:
    show.table(made(quick.table), of=quick)
    if advice := made(comparison_description.on_few_labels, quick):
        show.sections([Paragraph(advice)])
    if quick.recommendation and not quick.recommendation.in_doubt:
        show.download(
            "The pick's probe, with its bound",
            lambda: weights_of_the_pick([source.bench() for source in sources], quick),
            "probe.npz",
            quick.recommendation.best,
        )

st.header("Does the paper's score S agree?", anchor=False)
show.sections([Paragraph(made(s_verdict.on_s, quick))])
tabs = compare_tabs.Tabs(app, sources, quick)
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
