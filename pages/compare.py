"""Encoders ranked by S and by its rivals."""

from dataclasses import replace

import streamlit as st

from specviz import figures
from specviz.data import demo
from specviz.figures import report, tables
from specviz.studies.claims import check_claims
from specviz.studies.comparison import Comparison, compare
from specviz.studies.scoring import RESAMPLES
from specviz.ui import escape, shell, show
from specviz.ui.sidebar import linked

LABELS = ("none", "50", "100", "200", "500", "1000", "2000", "5000", "all")

app = shell.open_page("compare", "Which encoder should you use?")
answer, colours = st.container(), app.colours
sources = app.with_others("Compare it with", "with", list(demo.ENCODERS.values()))
quick = app.run_on(sources, compare, app.settings, None, False)
with answer:
    by_s, by_error = quick.leaders()
    if len(sources) == 1:
        show.answer(f"Pick other feature sets of the same images to compare {app.name} with.")
    elif by_s is None or by_error is None:
        show.answer("Without labelled test rows, only the scores themselves can be compared.")
    else:
        lowest = "it also has" if by_s == by_error else f"**{escape.markdown(by_error)}** has"
        show.answer(
            f"S ranks **{escape.markdown(by_s)}** first; {lowest} the lowest held-out error."
        )
    show.warnings(quick.mismatches + quick.doubts)


def warnings_and_report(comparison: Comparison) -> None:
    for warning in comparison.warnings[len(comparison.mismatches + comparison.doubts) :]:
        st.info(escape.markdown(warning))
    show.download(
        "Report",
        lambda: report.comparison_report([s.open() for s in sources], comparison, colours),
        "comparison.html",
    )


def by_s_tab() -> None:
    show.table(tables.ranking_by_s(quick), "ranking")
    st.caption(
        "The paper formula is no guarantee. The columns after it are certificates, "
        "unless marked as in doubt. One that is about another probe gives that probe's error."
    )
    if by_error is not None:
        for column, measure in zip(st.columns(2), ("S", "d_eff"), strict=True):
            with column:
                show.chart(
                    figures.against_error(quick, measure, colours), f"{measure}-against-error"
                )
                rho = tables.cell_text(
                    round(quick.correlation_with_error(quick.measure(measure)), 2)
                )
                sign = "−1" if measure == "S" else "+1"
                st.caption(f"Spearman correlation with error: **{rho}**. The paper expects {sign}.")
    warnings_and_report(quick)


def scores_tab() -> None:
    chosen = st.select_slider("Labels that the scores may read", LABELS, "all", **linked("labels"))
    labels = None if chosen == "all" else 0 if chosen == "none" else int(chosen)
    scored = app.run_on(sources, compare, app.settings, labels)
    show.chart(figures.score_intervals(scored, colours), "scores")
    st.caption(
        f"Encoders run from the most accurate down. Bars are 95% intervals from {RESAMPLES} "
        "resamples that all encoders share; two are tied where their difference is within its own."
    )
    st.subheader("Ranks", anchor=False)
    show.table(tables.ranks(scored), "ranks")
    st.subheader("Which score ranks best?", anchor=False)
    show.table(tables.scoreboard(scored), "scoreboard")
    st.caption(
        "Correlation with held-out accuracy, where +1 is a perfect order. The last two columns "
        "show how far Spearman's moves when the rows are drawn again."
    )
    if section := show.folded("Every value, with its control on shuffled labels", "values"):
        with section:
            show.table(tables.scores(scored), "scores")
    warnings_and_report(scored)


def path_tab() -> None:
    settings = replace(app.settings, cross_validate=True, train_on_bound=False)
    tuned = app.run_on(sources, compare, settings, None, False)
    show.chart(figures.regularisation_paths(tuned, colours), "regularisation-paths")
    st.caption(
        "Solid: error in 3-fold cross-validation inside the train rows, with its standard error. "
        "Dotted: train error. Stars: the C that “Choose C by cross-validation” takes."
    )
    show.table(tables.ranking_by_s(tuned), "ranking-cross-validated")


def claims_tab() -> None:
    show.table(tables.claims(app.run_on(sources, check_claims, app.settings)), "claims")
    st.caption(
        "Each verdict is computed on the encoders above, by a rule of ours. The paper works on "
        "ImageNet with other encoders, so a verdict here is about these features only."
    )


def paper_tab() -> None:
    st.warning(
        "**Reported by the paper, not reproduced.** Its formula cannot give these values, since "
        "about half of all rows lie below the mean margin. All four DINOv2 figures lie below the "
        "ImageNet errors that DINOv2's own authors publish."
    )
    show.table(tables.reported("main"), "reported-by-the-paper")
    show.table(tables.reported("ablation"), "ablations-reported-by-the-paper")


TABS = {
    "By S": by_s_tab,
    "All scores": scores_tab,
    "Choosing C": path_tab,
    "The paper's claims": claims_tab,
    "The paper's table": paper_tab,
}
show.tabs(TABS)
