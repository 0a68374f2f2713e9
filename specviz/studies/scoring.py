"""One encoder's transferability scores, with resamples and a shuffled-label control."""

from dataclasses import dataclass, replace

import numpy as np

from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.progress import Progress, silent, step
from specviz.studies.workbench import Workbench
from specviz.theory.scores import SCORES, Scorer

RESAMPLES = 10
MOST_ROWS = 20_000


@dataclass(frozen=True)
class Score:
    value: float
    shuffled: float  # NaN for a score that reads no labels
    resamples: Floats
    sizes: tuple[int, int, int]  # rows of a resample, of the value, and of the pool behind both


def score_encoder(
    bench: Workbench, settings: Settings, labels: int | None = None, progress: Progress = silent
) -> dict[str, Score]:
    """Scores from `labels` labelled rows (None: all), and those that need none from all rows.

    The resamples depend only on the seed and the row count, so they pair up across encoders.
    """
    # S compares encoders only at equal C, so it never uses a cross-validated one.
    settings = replace(settings.for_rows(), C=settings.C)
    everything = bench.cached(("scores", settings), lambda: _on_all(bench, settings, progress))
    if labels is None or "S" not in everything or labels >= everything["S"].sizes[2]:
        return everything
    label_free = {key: score for key, score in everything.items() if not SCORES[key].reads_labels}
    if labels == 0:
        return label_free
    key = "scores", settings, labels
    return bench.cached(key, lambda: _resampled(bench, settings, progress, labels)) | label_free


def labelled_pool(
    bench: Workbench, settings: Settings, most: int = MOST_ROWS
) -> tuple[Floats, Ints]:
    """Train rows in a seeded order, with their labels; all rows if the set has no labels."""
    layout = bench.layout(settings)
    rows = layout.split.train if bench.feature_set.is_labelled else layout.split.prior
    rows = np.random.default_rng(settings.seed).permutation(rows)[:most]
    features = layout.reader.read(rows)
    return features, bench.feature_set.labels[rows]


def _on_all(bench: Workbench, settings: Settings, progress: Progress) -> dict[str, Score]:
    """S and d_eff are those of the analysis, even where the pool is only a sample of its rows."""
    exact = {"d_eff": bench.spectrum(settings).d_eff}
    if bench.feature_set.is_labelled:
        analysis = bench.analysis(settings)
        exact["S"] = analysis.score
        pooled = min(analysis.counted.train, MOST_ROWS)
        settings = replace(settings, C=settings.C * (analysis.n_train / pooled))
    scores = _resampled(bench, settings, progress)
    return scores | {key: replace(scores[key], value=value) for key, value in exact.items()}


def _resampled(
    bench: Workbench, settings: Settings, progress: Progress, few: int | None = None
) -> dict[str, Score]:
    features, labels = labelled_pool(bench, settings)
    classes, d_eff = len(bench.feature_set.classes), bench.spectrum(settings).d_eff
    pool, count = len(labels), few or len(labels)
    size, generator = min(count, pool // 2), np.random.default_rng([settings.seed, 1])
    subsets = [generator.permutation(pool)[:size] for _ in range(RESAMPLES)]
    measured, shuffled = [], {}
    for index, rows in enumerate([np.arange(count), *subsets]):
        step(progress, index, RESAMPLES + 1)("Scoring resamples", 0)
        # A half sample stands in for the whole, so it keeps the whole's penalty per row.
        scorer = Scorer(
            features[rows], classes, settings.seed, settings.C * count / len(rows), d_eff
        )
        values = scorer.with_labels(labels[rows]) if classes else {}
        measured.append(values if few else values | scorer.without_labels())
        if index == 0 and classes:
            shuffled = scorer.with_labels(generator.permutation(labels[rows]))
    resamples = {key: np.array([values[key] for values in measured[1:]]) for key in measured[0]}
    return {
        key: Score(value, shuffled.get(key, np.nan), resamples[key], (size, count, pool))
        for key, value in measured[0].items()
    }
