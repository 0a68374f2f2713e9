"""Why a bound is loose, and what to do about it."""

import streamlit as st

from specviz import figures
from specviz.analysis import breakdown
from specviz.bounds.base import rounded_up
from specviz.figures import drilldown, tables, totals
from specviz.studies.budget import label_budget
from specviz.studies.remedies import ranked, remedies
from specviz.ui import debugging, escape, shell, show
from specviz.ui.sidebar import linked

app = shell.open_page("debugger", "Why is the bound this high?")
analysis = app.analysis()
answer = st.container()
kind = show.pick("Certificate", list(analysis.certificates), "certificate", "deployed")
quote = analysis.certificates[kind].quote
bound = quote.bound
with answer:
    largest, size = max(breakdown.steps(analysis, kind), key=lambda step: step[1])
    state = ", which is vacuous" if bound >= analysis.vacuous_at else ""
    own = (
        ""
        if quote.own_error is None
        else f"Its own probe errs on {quote.own_error:.3f} of held-out rows. "
    )
    show.answer(
        f"On {app.name} the {escape.markdown(kind)} certificate is **{rounded_up(bound)}**{state}. "
        f"{own}Its largest part, {size:.2f}, is {largest.meaning}."
    )


def parts_tab() -> None:
    left, right = st.columns(2)
    with left:
        st.markdown("**The certificate** (proved)")
        show.chart(figures.waterfall(analysis, kind), "waterfall")
    with right:
        st.markdown("**The paper formula** (no guarantee)")
        if analysis.paper.bound is None:
            st.info("It does not apply, since the mean margin is not positive.")
        else:
            show.chart(figures.paper_waterfall(analysis), "paper-waterfall")
    st.caption(
        "The parts add up to the last bar. The certificate scales the weights to suit the prior; "
        "the paper formula takes them as they are, and starts from all rows below the mean margin. "
        "Each further nat costs less, so terms on the left look a little dearer."
    )
    st.subheader("Diagnoses", anchor=False)
    for each in analysis.diagnoses:
        st.warning(f"**{each.cause}.** {escape.markdown(f'{each.message} {each.advice}')}")
    if not analysis.diagnoses:
        st.success(
            "None of the eight known faults shows here. See Remedies for what may still help."
        )


def drill_tab() -> None:
    left, right = st.columns(2)
    with left:
        if analysis.certificates[kind].directions():
            st.markdown("**Directions**")
            show.chart(drilldown.kl_by_direction(analysis, kind), "kl-by-direction")
        st.markdown("**Margins, as the certificate sees them**")
        show.chart(figures.margin_histogram(analysis, kind), "margins")
    with right:
        st.markdown("**Classes**")
        show.chart(figures.loss_by_class(analysis, kind), "loss-by-class")
        st.markdown("**Margins, as the paper formula sees them**")
        show.chart(figures.margin_histogram(analysis, analysis.paper.key), "paper-margins")
    st.subheader("The worst train rows", anchor=False)
    name = st.selectbox("Class", analysis.classes, None, placeholder="all", **linked("class"))
    label = None if name is None else analysis.classes.index(name)
    debugging.worst_rows(app.features(), breakdown.worst_rows(analysis, kind, 16, label))


def remedies_tab() -> None:
    debugging.remedy_list(ranked(app.run(remedies, app.settings), kind), kind, bound)


def budget_tab() -> None:
    target = st.slider("Target for the certificate", 0.05, 0.95, 0.5, 0.01, **linked("target"))
    budget = app.run(label_budget, app.settings)
    need = tables.need_text(budget, budget.need(kind, target))
    st.markdown(f"The {escape.markdown(kind)} certificate reaches {target:g} at **{need}**.")
    show.chart(totals.label_budget(budget, kind, target), "label-budget")
    show.table(tables.label_needs(budget, target), "label-budget")
    st.caption(
        "Each point is a refit on fewer train rows, with the same prior and test rows. Beyond the "
        "last, a power law is extrapolated: a guess, not a certificate. The paper's rate is "
        "√(d_eff k / (n γ²))."
    )


TABS = {
    "Where it comes from": parts_tab,
    "Directions, classes, rows": drill_tab,
    "Remedies": remedies_tab,
    "Label budget": budget_tab,
}
show.tabs(TABS)
