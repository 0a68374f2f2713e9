"""Why a bound is loose, and what to do about it."""

import streamlit as st

from specviz import figures
from specviz.analysis import breakdown
from specviz.analysis.diagnosis import fair_quote, why_vacuous
from specviz.bounds import BOUNDS, by_need
from specviz.bounds.clusters import Clusters
from specviz.display.sections import Answer, Paragraph
from specviz.figures import drilldown
from specviz.quote import rounded_up
from specviz.studies.budget import label_budget
from specviz.studies.remedies import remedies
from specviz.text import bold, named
from specviz.ui import debugger_lists, shell, show
from specviz.ui.links import linked, titled
from specviz.words import capital

app = shell.open_page("debugger", "Why is the bound this high?", takes_head=True)
analysis = app.analysis()
answer = st.container()
kinds = by_need(analysis.certificates)
titles = titled("certificate", kinds, lambda kind: capital(BOUNDS[kind].title))
best = analysis.best_from_train_rows
lead = analysis.kind_to_debug
# As the control's default, the lead would go stale when the settings change.
suggested = capital(BOUNDS[lead].title)
kind = st.selectbox("Certificate", kinds, None, placeholder=suggested, width=320, **titles) or lead
certificate, quote = analysis.certificates[kind], fair_quote(analysis, kind)
title = certificate.title
among = best.among if best and best.kind == kind else 1
with answer:
    largest, size = max(breakdown.steps(analysis, kind), key=lambda step: step[1])
    verdict = "On " + named(analysis.name) + f" the {title} is "
    if quote.in_doubt:
        verdict += bold("in doubt") + ", so its figure proves nothing."
    else:
        verdict += quote.in_sentence() + f". Its largest part, {size:.2f}, is {largest.meaning}."
    show.sections([Answer(verdict)])
    if among > 1:
        show.caption(
            f"It is picked as the lowest of {among} certificates from train rows alone, so "
            "this figure divides δ, the chance of being wrong, among them. The tabs show it "
            f"undivided, at {rounded_up(certificate.bound)}."
        )
    app.warn(analysis.warnings)


def parts_tab() -> None:
    left, right = show.halves("parts")
    with left:
        proved = "proved if chosen beforehand" if among > 1 else "proved"
        st.markdown(f"**The certificate** ({'in doubt' if quote.in_doubt else proved})")
        show.chart("waterfall", figures.waterfall, analysis, kind)
    with right:
        st.markdown("**The paper formula** (no guarantee)")
        if analysis.paper.bound is None:
            st.info("It does not apply, since the mean margin is not positive.")
        else:
            show.chart("paper-waterfall", figures.paper_waterfall, analysis)
    show.caption(
        "The parts add up to the last bar. Each further nat costs less, so the earlier parts look "
        "a little larger. The paper formula takes the fitted probe's weights as they are, and "
        "starts from all rows below the mean margin."
    )
    st.subheader("Diagnoses", anchor=False)
    found = [each for each in analysis.other_diagnoses if each.cause != "vacuous"]
    if quote.is_vacuous:
        found.append(why_vacuous(analysis, kind))
    show.warnings(each.in_full() for each in found)
    if not found:
        further = "further " if analysis.failed_checks else ""
        st.markdown(f"No {further}known fault shows here. See Remedies for what may still help.")


def drill_tab() -> None:
    left, right = show.halves("drill")
    with left:
        if certificate.directions():
            st.markdown("**Directions**")
            show.chart("kl-by-direction", drilldown.kl_by_direction, analysis, kind)
        if isinstance(certificate, Clusters):
            st.markdown("**The price of each class's name**")
            show.chart("nats-by-class", drilldown.nats_by_class, analysis)
        st.markdown("**Margins, as the certificate sees them**")
        show.chart("margins", figures.margin_histogram, analysis, kind)
    with right:
        st.markdown(
            "**The worst classes**" if analysis.k > drilldown.MOST_CLASSES else "**Classes**"
        )
        show.chart("loss-by-class", figures.loss_by_class, analysis, kind)
        st.markdown("**Margins, as the paper formula sees them**")
        show.chart("paper-margins", figures.margin_histogram, analysis, analysis.paper.key)
    st.subheader("The worst train rows", anchor=False)
    name = st.selectbox("Class", analysis.classes, None, placeholder="all", **linked("class"))
    label = None if name is None else analysis.classes.index(name)
    debugger_lists.worst_rows(app.features(), breakdown.worst_rows(analysis, kind, 16, label))


def remedies_tab() -> None:
    debugger_lists.remedy_list(app.run(remedies, app.settings), kind)


def budget_tab() -> None:
    target = st.slider("Target for the certificate", 0.05, 0.95, 0.5, 0.01, **linked("target"))
    budget = app.run(label_budget, app.settings)
    show.sections([Paragraph(budget.verdict(kind, target))])
    show.chart("label-budget", figures.label_budget, budget, kind, target)
    show.table(budget.needs(target), of=budget)
    show.caption(
        "Each point is a whole analysis of fewer labelled rows, shared out among train, prior and "
        "test as usual. Beyond the last point is a guess, not a certificate. Click a name in the "
        "legend to show its line. The paper expects "
        "a gap of √(d_eff k / (n γ²)), for k classes, n train rows and a mean margin γ."
    )


TABS = {
    "Where it comes from": parts_tab,
    "Directions, classes, rows": drill_tab,
    "Remedies": remedies_tab,
    "Label budget": budget_tab,
}
show.tabs(TABS)
