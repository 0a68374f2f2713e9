"""A comparison as sections. The Compare page shows the same parts among its controls."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from specviz.analysis import description, statements
from specviz.arrays import Floats
from specviz.bounds.drawn import Drawn
from specviz.bounds.holdout import Holdout
from specviz.display.sections import (
    Answer,
    Caution,
    Chart,
    Details,
    Heading,
    Items,
    Paragraph,
    Rate,
    Section,
    Signpost,
    Table,
    rate,
)
from specviz.studies import verdicts
from specviz.studies.s_verdict import on_s
from specviz.text import option
from specviz.theory.scores import SCORES

if TYPE_CHECKING:
    from specviz.studies.comparison import Comparison, Encoder, Ranking
    from specviz.studies.recommendation import Contest


def of_comparison(comparison: Comparison) -> Iterator[Section]:
    contest = comparison.contest
    yield Answer(verdicts.answer(contest, comparison.recommendation))
    yield from map(Caution, comparison.faults)
    for cost in contest.known_costs():
        yield cost_chart(contest, cost)
    yield tuned(contest, comparison.encoders)
    if comparison.is_ordered:
        yield Chart("in-order", "recommendation:in_order", (comparison,))
    if advice := on_few_labels(comparison):
        yield Paragraph(advice)
    yield Signpost(
        "Next: the scores and each encoder's bounds are in the details (" + option("details") + ")."
    )
    yield Details("Does the paper's score S agree?", partial(_by_s, comparison))
    if set(comparison.score_keys) - {"S", "d_eff"}:
        yield Details("All scores", partial(_all_scores, comparison))
    yield Details("Bounds", partial(_all_bounds, comparison))
    yield Details("Spectra", partial(_spectra, comparison))
    yield Details("Assumptions", statements.assumptions)


def on_few_labels(comparison: Comparison) -> str:
    found, contest = comparison.recommendation, comparison.contest
    if found is None or found.in_doubt:
        return ""
    error, delta = contest.probe(found.best).test_error, contest.delta / len(contest.names)
    use = comparison.analyses[found.best].label_use
    return use.advice(comparison.settings, error, delta, found.quote.vacuous_at, contest.unit)


def cost_chart(contest: Contest, cost: str) -> Chart:
    caption = "Bars are 95% intervals."
    if contest.paired:
        caption += (
            " A filled point is the pick, or cannot be told from it. That is tested row by row, "
            "since all share their test rows."
        )
    return Chart(
        "error-against-cost", "recommendation:error_against_cost", (contest, cost), caption
    )


def tuned(contest: Contest, encoders: Sequence[Encoder] = ()) -> Table:
    """In the order given. `encoders` add the columns that only a DataFrame has room for."""
    found = contest.recommendation()
    rows = []
    for each in contest.candidates:
        probe = each.tuned
        low, high = probe.interval if probe else (np.nan, np.nan)
        row = {
            "name": each.name,
            "tuned_error": Rate(probe.test_error if probe else np.nan),
            "tuned_low": low,
            "tuned_high": high,
            "interval": probe and f"{low:.3f} to {high:.3f}",
            "error_with_folds": Rate(probe.error_with_folds if probe else np.nan),
            "tuned_C": probe.C if probe else np.nan,
            "best": found and each.name == found.best,
            "tied_with_best": found and each.name in found.tied_with,
            **vars(each.cost),
        }
        if found:
            standing = "cannot tell" if row["tied_with_best"] else "worse"
            leader = "fewest mistakes" if found.in_doubt else "the pick"
            row["standing"] = leader if row["best"] else standing
        rows.append(row)
    for row, encoder in zip(rows, encoders, strict=False):
        row["test_error"] = encoder.test_error
        row |= {key: score.value for key, score in encoder.scores.items()}
    titles = {
        "name": "encoder",
        "tuned_error": "tuned error",
        "interval": "95% interval",
        "error_with_folds": "with folds",
        "standing": "standing",
        "tuned_C": "C",
        "width": "width",
        "parameters": "parameters",
        "images_per_second": "images a second",
        "device": "timed on",
    }
    caption = (
        "A tuned probe is centred, has an intercept, and has its C chosen by cross-validation. "
        "“With folds” also counts each train row, under a fit that did not see it."
    )
    if not any(each.tuned for each in contest.candidates):
        caption = ""
    asides = "images_per_second", "device"
    return Table("tuned", rows, titles, caption, asides).without_empty_columns()


def as_in_the_paper(comparison: Comparison) -> Table:
    """The columns of the paper's main table, measured here, and then what is proved."""
    rows = []
    for encoder, tuned_error in zip(comparison.encoders, comparison.tuned_errors, strict=True):
        probe = encoder.paper_probe
        row: dict[str, Any] = {
            "encoder": encoder.name,
            "paradigm": encoder.paradigm,
            "d": encoder.spectrum.d,
            "d_eff": encoder.spectrum.d_eff,
            "margin": encoder.margin,
            "paper formula": probe and rate(probe.paper.bound),
            "paper formula, kl form": probe and rate(probe.paper.kl_bound),
            "error": probe and rate(probe.test_error),
        }
        for kind in (Drawn, Holdout):
            certificate = probe.certificates.get(kind.key) if probe else None
            row[kind.title] = certificate and certificate.quote
        rows.append(row | {"tuned error": Rate(tuned_error)})
    caption = (
        f"All but the tuned error are of the paper's probe, with C = {comparison.settings.C:g}. "
        "The errors are held out. The paper formula is no guarantee. Each of the two bounds is "
        f"proved with probability {1 - comparison.settings.delta:.10g} by itself, unless it is "
        "marked as in doubt."
    )
    return Table("encoders", rows, caption=caption)


def s_beside_tuned(comparison: Comparison) -> Table:
    scores = np.array(comparison.measure("S"))
    contest = comparison.contest
    rows = []
    for at in np.argsort(-scores, kind="stable"):
        encoder = comparison.encoders[at]
        is_scored = not math.isnan(scores[at])
        rows.append(
            {
                "encoder": encoder.name,
                "rank by S": 1 + int(np.sum(scores > scores[at])) if is_scored else None,
                "tuned rank": 1 + int(contest.beats[:, at].sum()) if contest.paired else None,
                "S": encoder.s_score,
                "mean margin": encoder.margin,
                "d_eff": encoder.spectrum.d_eff,
                "error of the paper's probe": Rate(comparison.paper_errors[at]),
                "tuned error": Rate(comparison.tuned_errors[at]),
            }
        )
    caption = (
        "S is the squared mean margin of the paper's probe, divided by d_eff. Encoders share a "
        "tuned rank where they are tied."
    )
    return Table("ranking", rows, caption=caption).without_empty_columns()


def bounds(comparison: Comparison) -> Table:
    """Of the probes that the settings ask for."""
    rows = []
    for encoder in comparison.encoders:
        row: dict[str, Any] = {"encoder": encoder.name}
        if (analysis := encoder.analysis) is not None:
            row |= {"C": analysis.probe.C, "this probe's held-out error": rate(analysis.test_error)}
            row |= description.bound_cells(analysis)
        rows.append(row)
    caption = (
        "The paper formula is no guarantee. The columns after it are certificates, unless they are "
        "marked as in doubt. One that is about another probe gives that probe's error."
    )
    if not comparison.settings.is_tuned:
        caption = (
            "These are not the tuned probes by which the encoders were judged, so their errors "
            "differ. To bound those, tune the probe (" + option("tune", True) + "). " + caption
        )
    return Table("bounds", rows, caption=caption)


def ranks(comparison: Comparison, errors: Floats) -> Table:
    """Each encoder's rank under each score."""
    rankings = {SCORES[key].title: comparison.ranking(key) for key in comparison.score_keys}
    rows = []
    for at in np.argsort(errors, kind="stable"):
        row = {"encoder": comparison.encoders[at].name, "held-out error": Rate(errors[at])}
        rows.append(row | {title: _rank(ranking, at) for title, ranking in rankings.items()})
    return Table("ranks", rows)


def scores(comparison: Comparison) -> Table:
    names = [encoder.name for encoder in comparison.encoders]
    rows = []
    for key in comparison.score_keys:
        ranking = comparison.ranking(key)
        rows += [
            {
                "score": SCORES[key].title,
                "better": SCORES[key].better,
                "encoder": name,
                "value": ranking.values[at],
                "± (95%)": ranking.half_widths[at],
                "on shuffled labels": ranking.shuffled[at],
                "tied with": ", ".join(names[other] for other in ranking.tied_with[at]),
            }
            for at, name in enumerate(names)
        ]
    return Table("scores", rows)


def scoreboard(comparison: Comparison, errors: Floats, probe: str) -> Section:
    """How well each score orders the `errors` of that `probe`."""
    if comparison.mismatches:
        return Paragraph(verdicts.NOTHING_TO_GRADE_BY)
    rankings = {key: comparison.ranking(key, errors) for key in comparison.score_keys}
    rows = []
    for key in sorted(rankings, key=lambda key: -np.nan_to_num(rankings[key].spearman, nan=-2)):
        ranking = rankings[key]
        rows.append(
            {
                "score": SCORES[key].title,
                "better": SCORES[key].better,
                "reads labels": SCORES[key].reads_labels,
                "Spearman": Rate(ranking.spearman),
                "weighted Kendall": Rate(ranking.kendall),
                "worst resample": Rate(np.fmin.reduce(ranking.resampled_spearman)),
                "best resample": Rate(np.fmax.reduce(ranking.resampled_spearman)),
            }
        )
    caption = (
        f"Correlation with the held-out accuracy of the {probe}, where +1 is a perfect order. The "
        "last two columns show how far Spearman's moves when the rows are drawn again."
    )
    return Table("scoreboard", rows, caption=caption)


def _rank(ranking: Ranking, at: int) -> str | None:
    if math.isnan(ranking.values[at]):
        return None
    return f"{ranking.ranks[at]} (tied)" if ranking.tied_with[at] else str(ranking.ranks[at])


def _by_s(comparison: Comparison) -> Iterator[Section]:
    yield Paragraph(on_s(comparison))
    yield s_beside_tuned(comparison)
    if found := comparison.recommendation:
        for measure in ("S", "d_eff"):
            arguments = comparison, measure, None, comparison.tuned_errors
            yield Chart(f"{measure}-against-error", "compare:against_error", arguments)
        differences = comparison.differences(found.best, found.runner_up)
        caption = "The test rows that only one of the first two encoders gets right."
        yield Chart("differences", "recommendation:differences", (differences,), caption)
    if comparison.remarks:
        yield Items(comparison.remarks)


def _all_scores(comparison: Comparison) -> Iterator[Section]:
    yield Chart("scores", "compare:score_intervals", (comparison,))
    yield ranks(comparison, comparison.tuned_errors)
    yield scoreboard(comparison, comparison.tuned_errors, "tuned probe")
    if not comparison.mismatches:
        yield scoreboard(comparison, comparison.paper_errors, "paper's probe")
    yield scores(comparison)


def _all_bounds(comparison: Comparison) -> Iterator[Section]:
    yield bounds(comparison)
    if comparison.settings.cross_validate:
        yield Chart("regularisation-paths", "compare:regularisation_paths", (comparison,))
    for name, analysis in comparison.analyses.items():
        yield Heading(f"Bounds on {name}")
        yield from map(Caution, analysis.warnings)
        yield description.bounds_chart(analysis)
        yield description.statement_items(analysis)
        yield description.checks(analysis)


def _spectra(comparison: Comparison) -> Iterator[Section]:
    by_name = {encoder.name: encoder.spectrum for encoder in comparison.encoders}
    yield Chart("spectra", "eigenvalues:spectra", (by_name,))
    yield description.spectra(by_name)
