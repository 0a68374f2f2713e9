"""The tabs of the Compare page."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

# These tabs draw while a worker runs, and Plotly fails on a pandas that the worker is importing.
import pandas  # noqa: F401
import streamlit as st

from specviz import figures
from specviz.arrays import Floats
from specviz.data.labels import natural_key
from specviz.display.sections import cell_text
from specviz.figures import recommendation
from specviz.figures.compare import agreement_by_labels, score_panels
from specviz.studies import comparison_description as tables
from specviz.studies import few_labels
from specviz.studies.claims import check_claims, reported
from specviz.studies.comparison import Comparison, compare
from specviz.studies.scoring import RESAMPLES
from specviz.text import named
from specviz.theory.ranking import spearman
from specviz.ui import row_images, show, wording
from specviz.ui.catalog import Source
from specviz.ui.keeping import made
from specviz.ui.links import choice_or, clear_on_change, linked
from specviz.ui.shell import App, in_stages

_LABELS = {
    "none": 0,
    **{str(count): count for count in (50, 100, 200, 500, 1000, 2000, 5000)},
    "all": None,
}
_PICTURES = 8
_JUDGE = "judge"


@dataclass(frozen=True)
class Tabs:
    app: App
    sources: list[Source]
    quick: Comparison

    def by_s(self) -> None:
        show.table(made(tables.s_beside_tuned, self.quick))
        if np.isfinite(self.quick.errors).any() and not self.quick.mismatches:
            errors = self._errors_to_grade_by()
            both = show.abreast("measures")
            for measure, sign in (("S", "−1"), ("d_eff", "+1")):
                with both.container():
                    drawn = self.quick, measure, self.app.colours, errors
                    show.chart(f"{measure}-against-error", figures.against_error, *drawn)
                    rho = cell_text(round(made(spearman, self.quick.measure(measure), errors), 2))
                    show.caption(
                        f"Rank correlation with error: **{rho}**. The paper expects {sign}."
                    )
        if section := show.folded("Every bound, for the probe of the sidebar's settings", "bounds"):
            with section:
                show.table(tables.bounds(self.quick))
        self._remarks_and_report(self.quick)

    def all_scores(self) -> None:
        errors = self._errors_to_grade_by()
        chosen = st.select_slider(
            "Labels that the scores may read", list(_LABELS), "all", **linked("labels")
        )
        labels = _LABELS[chosen]

        def draw(scored: Comparison, suffix: str) -> None:
            show.chart(f"scores{suffix}", score_panels, scored, self.app.colours, errors)

        stages = [self._scored(labels, count) for count in range(len(self.sources) + 1)]
        scored = in_stages(stages, draw)
        show.caption(
            f"Encoders run from the most accurate down. Bars are 95% intervals from {RESAMPLES} "
            "resamples that all encoders share. Two are tied where their difference lies within "
            "its own interval."
        )
        st.subheader("Ranks", anchor=False)
        show.table(made(tables.ranks, scored, errors))
        st.subheader("Which score ranks best?", anchor=False)
        show.sections([made(tables.scoreboard, scored, errors, st.session_state[_JUDGE])])
        if section := show.folded("Every value, with its control on shuffled labels", "values"):
            with section:
                show.table(made(tables.scores, scored))
        self._remarks_and_report(scored)

    def few_labels(self) -> None:
        names = [each.name for each in self.quick.contest.candidates if each.tuned]
        if not names:
            st.info("These curves need labelled test rows.")
            return
        work = partial(self.app.run_on, self.sources, few_labels.shot_curves, self.app.settings)
        curves = in_stages(
            [partial(work, names[:count]) for count in range(1, len(names) + 1)],
            lambda found, suffix: show.chart(
                f"few-labels{suffix}", recommendation.few_labels, found, self.app.colours
            ),
        )
        show.caption(
            f"Each line is the mean of {few_labels.SEEDS} draws with equally many labels in each "
            "class, and its band is one standard deviation. The probe is centred and has an "
            f"intercept, with C = {few_labels.FIXED_C}. The lines end where the rarest class runs "
            f"out, or at {few_labels.MOST_LABELS:,} labels in all. This is a measurement, and "
            "no certificate."
        )
        show.csv_button(few_labels.table_of(curves))
        st.subheader("Which score ranks best with few labels?", anchor=False)
        if len(self.quick.contest.paired) < 3:
            st.info("Grading a score takes three or more encoders of the same rows.")
        else:
            self._scores_by_labels()

    def _scores_by_labels(self) -> None:
        errors = self._errors_to_grade_by()
        d_effs = self.quick.measure("d_eff")
        agreements: dict[str, dict[int, float]] = {}

        def add(count: int, values: dict[str, Floats]) -> None:
            for key, own in values.items():
                agreements.setdefault(key, {})[count] = few_labels.agreement(key, own, errors)

        def on_few(count: int, **more: Any) -> None:
            work = few_labels.scores_on_few, self.app.settings, d_effs, count
            add(count, self.app.run_on(self.sources, *work, **more))

        def on_all(**more: Any) -> None:
            scored = self._scored(None, len(self.sources))(**more)
            add(few_labels.labels_at_hand(scored), few_labels.scores_on_all(scored))

        counts = few_labels.label_counts(self.quick)
        stages: list[Callable[..., None]] = [partial(on_few, count) for count in counts]
        in_stages(
            [*stages, on_all],
            lambda _, suffix: show.chart(
                f"scores-by-labels{suffix}", agreement_by_labels, agreements
            ),
        )
        show.caption(
            "At +1 a score puts the encoders in the order of their accuracy. Each point is the "
            f"mean of {RESAMPLES} draws of so many labels, and the last is from all of them."
        )

    def two_encoders(self) -> None:
        if (found := self.quick.recommendation) is None:
            st.info("This takes two or more sets with the same labelled test rows.")
            return
        names = self.quick.contest.names
        clear_on_change(set(names), "one", "other")
        left, right = st.columns(2)
        first = choice_or(found.best, left, "One encoder", names, "one")
        rival = found.runner_up if first == found.best else found.best
        second = choice_or(rival, right, "Another", names, "other")
        if first == second:
            st.info("Pick two different encoders.")
            return
        differences = made(self.quick.differences, first, second)
        show.chart("differences", figures.differences, differences, self.app.colours)
        if len(differences.classes) > recommendation.MOST_CLASSES:
            show.caption(
                f"These are the {recommendation.MOST_CLASSES} of {len(differences.classes):,} "
                "classes on which the two differ most."
            )
        for side, name in enumerate(differences.names):
            rows = differences.rows[side].tolist()
            st.markdown(
                f"Test rows that only {wording.markdown(named(name))} gets right: {len(rows):,}."
            )
            feature_set = self.app.features(self.sources[names.index(name)])
            classes = differences.classes
            captions = {
                row: (
                    classes[differences.labels[side][at]],
                    f"the other says {classes[differences.mistaken_for[side][at]]}",
                    row_images.row_name(feature_set, row),
                )
                for at, row in enumerate(rows[:_PICTURES])
            }
            show.pictures(row_images.trusted_thumbnails(feature_set, captions), captions)
        show.caption(
            "Both probes are tuned. The rows on which they disagree most firmly are shown."
        )
        show.csv_button(differences.table(feature_set.ids))

    def in_order(self) -> None:
        names = self.quick.contest.names
        by_name = show.pick("Order", ("as picked", "by name"), "order") == "by name"
        order = sorted(names, key=natural_key) if by_name else names
        show.chart("in-order", figures.in_order, self.quick, order)
        show.caption(
            "For sets that have an order, such as a network's layers or a run's checkpoints."
        )

    def choosing_c(self) -> None:
        settings = replace(self.app.settings, cross_validate=True, train_on_bound=False)
        found = self.app.run_on(self.sources, compare, settings, None, 0)
        show.chart("regularisation-paths", figures.regularisation_paths, found, self.app.colours)
        show.caption(
            "Solid: error in 3-fold cross-validation inside the train rows, with its standard "
            "error. Dotted: train error. Stars: the C that “Choose C by cross-validation” takes."
        )
        if not settings.is_tuned:
            show.caption(
                "These probes follow the sidebar, while the tuned ones above are centred and have "
                "an intercept. That changes the rows, so the best C can be quite another."
            )
        show.table(tables.bounds(found))

    def claims(self) -> None:
        found = self.app.run_on(self.sources, check_claims, self.app.settings)
        show.table(found.table(), of=found)

    def paper_table(self) -> None:
        st.warning(
            "**Reported by the paper, not reproduced.** Its formula cannot give these values, "
            "since about half of all rows lie below the mean margin. All four DINOv2 figures lie "
            "below the ImageNet errors that DINOv2's own authors publish."
        )
        for which in ("main", "ablation"):
            show.table(reported(which), "paper")

    def _scored(self, labels: int | None, count: int) -> Callable[..., Comparison]:
        return partial(self.app.run_on, self.sources, compare, self.app.settings, labels, count)

    def _errors_to_grade_by(self) -> Floats:
        probes = {"tuned probe": self.quick.tuned_errors, "paper's probe": self.quick.paper_errors}
        return probes[show.pick("Grade against the error of the", list(probes), _JUDGE)]

    def _remarks_and_report(self, comparison: Comparison) -> None:
        for remark in comparison.remarks:
            st.info(wording.markdown(remark))
        self.app.report_button(comparison, self.sources)
