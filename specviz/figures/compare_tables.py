"""The tables of a comparison."""

import math
from typing import Any

import pandas as pd

from specviz.arrays import Floats
from specviz.figures.tables import Table, bound_columns
from specviz.studies.comparison import Comparison, Ranking
from specviz.studies.few_labels import ShotCurve
from specviz.studies.recommendation import Contest, Differences
from specviz.theory.scores import SCORES


def tuned(contest: Contest) -> Table:
    found, rows = contest.recommendation(), []
    for each in contest.candidates:
        probe, cost, standing = each.tuned, each.cost, None
        if found:
            standing = "tied with the lowest" if each.name in found.tied_with else "worse"
            standing = "lowest error" if each.name == found.best else standing
        rows.append(
            {
                "encoder": each.name,
                "tuned error": probe and round(probe.test_error, 3),
                "95% interval": probe and "{:.3f} to {:.3f}".format(*probe.interval),
                "standing": standing,
                "C": probe and probe.C,
                "width": cost.width,
                "parameters": cost.parameters,
                "images a second": cost.images_per_second,
                "timed on": cost.device,
            }
        )
    table = Table(rows).sort_values("tuned error", kind="stable", ignore_index=True)
    return table.dropna(axis="columns", how="all")


def s_beside_tuned(comparison: Comparison) -> Table:
    scores, contest = pd.Series(comparison.measure("S")), comparison.contest
    columns = {
        "encoder": contest.names,
        "rank by S": scores.rank(method="min", ascending=False),
        "rank when tuned": 1 + contest.beats.sum(axis=0) if contest.paired else None,
        "S": scores,
        "mean margin": [encoder.margin for encoder in comparison.encoders],
        "d_eff": comparison.measure("d_eff"),
        "error of the paper's probe": comparison.paper_errors.round(3),
        "tuned error": comparison.tuned_errors.round(3),
    }
    return Table(columns).sort_values("S", ascending=False, kind="stable", ignore_index=True)


def bounds(comparison: Comparison) -> Table:
    """Of the probes that the settings ask for."""
    return Table(
        {
            "encoder": encoder.name,
            "C": analysis.probe.C,
            "held-out error": analysis.test_error,
            **bound_columns(analysis),
        }
        if (analysis := encoder.analysis)
        else {"encoder": encoder.name}
        for encoder in comparison.encoders
    )


def ranks(comparison: Comparison, errors: Floats) -> Table:
    """Each encoder's rank under each score."""
    columns: dict[str, Any] = {"encoder": [encoder.name for encoder in comparison.encoders]}
    columns["held-out error"] = errors
    for key in comparison.score_keys:
        ranking = comparison.ranking(key)
        columns[SCORES[key].title] = [_rank(ranking, at) for at in range(len(ranking.ranks))]
    return Table(columns).sort_values("held-out error", ignore_index=True)


def scores(comparison: Comparison) -> Table:
    names, rows = [encoder.name for encoder in comparison.encoders], []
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
    return Table(rows)


def scoreboard(comparison: Comparison, errors: Floats) -> Table:
    rankings = {key: comparison.ranking(key, errors) for key in comparison.score_keys}
    return Table(
        {
            "score": SCORES[key].title,
            "better": SCORES[key].better,
            "reads labels": SCORES[key].reads_labels,
            "Spearman": round(ranking.spearman, 3),
            "weighted Kendall": round(ranking.kendall, 3),
            "worst resample": round(pd.Series(ranking.resampled_spearman).min(), 3),
            "best resample": round(pd.Series(ranking.resampled_spearman).max(), 3),
        }
        for key, ranking in rankings.items()
    ).sort_values("Spearman", ascending=False, kind="stable", ignore_index=True)


def few_labels(curves: dict[str, ShotCurve]) -> Table:
    return Table(
        {
            "encoder": name,
            "labels a class": int(shots),
            "mean error": errors.mean(),
            "standard deviation over seeds": errors.std(ddof=1),
        }
        for name, curve in curves.items()
        for shots, errors in zip(curve.shots, curve.errors, strict=True)
    )


def differences(found: Differences) -> Table:
    return Table(
        {
            "row": int(row),
            "class": found.classes[label],
            "right under": name,
            "the other takes it for": found.classes[other],
        }
        for name, *columns in zip(
            found.names, found.rows, found.labels, found.mistaken_for, strict=True
        )
        for row, label, other in zip(*columns, strict=True)
    )


def _rank(ranking: Ranking, at: int) -> str | None:
    if math.isnan(ranking.values[at]):
        return None
    return f"{ranking.ranks[at]}{' (tied)' if ranking.tied_with[at] else ''}"
