"""What few labels give: each encoder's error, and how well each score ranks the encoders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from specviz.analysis.prepare import read_rows
from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.display.sections import Table
from specviz.progress import Progress, silent, step, within
from specviz.studies.alignment import align
from specviz.studies.comparison import Comparison
from specviz.studies.scoring import MOST_ROWS, score_encoder
from specviz.studies.workbench import Workbench
from specviz.theory import probe
from specviz.theory.margins import predict
from specviz.theory.ranking import spearman
from specviz.theory.rows import Rows
from specviz.theory.scores import SCORES

SEEDS = 10
FIXED_C = 10  # so few labels cannot choose one
_SHOTS = (1, 2, 5, 10, 20, 50, 100)
MOST_LABELS = 2000
_SCORE_LABELS = (50, 100, 200, 500)


@dataclass(frozen=True)
class ShotCurve:
    shots: Ints  # labels a class
    errors: Floats  # (shots, seeds) on the test rows


def table_of(curves: dict[str, ShotCurve]) -> Table:
    rows = [
        {
            "encoder": name,
            "labels a class": int(shots),
            "mean error": errors.mean(),
            "standard deviation over seeds": errors.std(ddof=1),
        }
        for name, curve in curves.items()
        for shots, errors in zip(curve.shots, curve.errors, strict=True)
    ]
    return Table("few-labels", rows)


def shot_curves(
    benches: Sequence[Workbench],
    settings: Settings,
    names: Sequence[str],
    progress: Progress = silent,
) -> dict[str, ShotCurve]:
    """Of the named sets, which must have labelled test rows. Equal rows get equal draws."""
    rows = settings.for_tuning().for_rows()
    curves: dict[str, ShotCurve] = {}
    for bench in align(benches, within(progress, 0, 0)):
        if (name := bench.feature_set.name) in names:
            report = step(progress, len(curves), len(names), name)
            curves[name] = bench.cached(("shots", rows), partial(_shots, bench, rows, report))
    return curves


def _shots(bench: Workbench, settings: Settings, progress: Progress) -> ShotCurve:
    read = read_rows(bench.layout(settings, within(progress, 0, 0)), within(progress, 0, 0))
    split = read.layout.split
    classes = len(bench.feature_set.classes)
    labels, test_labels = (bench.feature_set.labels[rows] for rows in (split.train, split.test))
    members = [np.flatnonzero(labels == code) for code in np.unique(labels)]
    most = min(max(1, MOST_LABELS // len(members)), *map(len, members))
    shots = np.array([count for count in _SHOTS if count <= most])
    errors = np.empty((len(shots), SEEDS))
    for seed in range(SEEDS):
        generator = np.random.default_rng([settings.seed, 3, seed])
        report = step(progress, seed, SEEDS)
        orders = [generator.permutation(own) for own in members]
        for index, count in enumerate(shots):
            report("Fitting on few labels", 0)
            picks = np.sort(np.concatenate([order[:count] for order in orders]))
            few = Rows.of(read.train.take(picks))
            weights = probe.fit(few, labels[picks], classes, FIXED_C, tolerance=1e-3).weights
            with read.layout.backend.full_precision():
                errors[index, seed] = predict(read.test, weights, test_labels).error
    return ShotCurve(shots, errors)


def label_counts(comparison: Comparison) -> list[int]:
    """The numbers of labels below all at which the scores are graded. Draws differ up to half."""
    return [count for count in _SCORE_LABELS if count <= labels_at_hand(comparison) // 2]


def labels_at_hand(comparison: Comparison) -> int:
    counts = [each.paper_probe.counted.train for each in comparison.encoders if each.paper_probe]
    return min(MOST_ROWS, *counts)


def scores_on_few(
    benches: Sequence[Workbench],
    settings: Settings,
    d_effs: Sequence[float],
    labels: int,
    progress: Progress = silent,
) -> dict[str, Floats]:
    """Each score that reads labels, as (encoders, draws of so many labels)."""
    aligned = align(benches, within(progress, 0, 0))
    found = [
        score_encoder(
            bench,
            settings.for_s(),
            d_eff,
            labels,
            step(progress, at, len(benches), f"{labels} labels"),
        )
        for at, (bench, d_eff) in enumerate(zip(aligned, d_effs, strict=True))
    ]
    return {key: np.array([scores[key].resamples for scores in found]) for key in found[0]}


def scores_on_all(comparison: Comparison) -> dict[str, Floats]:
    """Shaped like `scores_on_few`, with one draw."""
    keys = [key for key in comparison.score_keys if SCORES[key].reads_labels]
    return {key: comparison.ranking(key).values[:, None] for key in keys}


def agreement(key: str, values: Floats, errors: Floats) -> float:
    """Spearman's correlation of a score with accuracy, averaged over the draws that give one."""
    found = np.array([spearman(SCORES[key].merit(draw), -errors) for draw in values.T])
    return float(np.nanmean(found)) if np.isfinite(found).any() else np.nan
