"""One encoder's transferability scores, with resamples and a shuffled-label control."""

from dataclasses import dataclass

import numpy as np

from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.progress import Progress, silent, step, within
from specviz.studies.workbench import Workbench
from specviz.theory.scores import SCORES, Measurement, Scorer

RESAMPLES = 10
MOST_ROWS = 20_000
# From so many rows, and so many a column, resamples share the decomposition of all the rows.
_SHARE_FROM_ROWS = 1000
_SHARE_FROM_ROWS_A_COLUMN = 4


@dataclass(frozen=True)
class Score:
    value: float
    shuffled: float  # NaN for a score that reads no labels
    resamples: Floats
    sizes: tuple[int, int, int]  # rows of a resample, of the value, and of the pool behind both

    @classmethod
    def bare(cls, value: float) -> "Score":
        """With no interval and no control."""
        return cls(value, np.nan, np.full(RESAMPLES, np.nan), (1, 2, 2))


def score_encoder(
    bench: Workbench,
    settings: Settings,
    d_eff: float,
    labels: int | None = None,
    progress: Progress = silent,
) -> dict[str, Score]:
    """Scores from `labels` labelled rows, or all scores from all rows. `d_eff` is for S.

    The resamples depend only on the seed and the row count, so they pair up across encoders.
    """
    return bench.cached(
        ("scores", settings, labels), lambda: _resampled(bench, settings, d_eff, labels, progress)
    )


def labelled_pool(
    bench: Workbench, settings: Settings, most: int = MOST_ROWS, progress: Progress = silent
) -> tuple[Floats, Ints, float]:
    """Train rows in a seeded order, their labels, and their share of all that are fitted on.

    If the set has no labels, they are drawn from all its rows.
    """
    layout = bench.layout(settings, progress)
    split = layout.split
    is_labelled = bench.feature_set.is_labelled
    rows = split.train if is_labelled else split.prior
    rows = np.random.default_rng(settings.seed).permutation(rows)[:most]
    share = len(rows) / len(split.fit) if is_labelled else 1
    return layout.reader.read(rows), bench.feature_set.labels[rows], share


def _resampled(
    bench: Workbench, settings: Settings, d_eff: float, few: int | None, progress: Progress
) -> dict[str, Score]:
    features, labels, share = labelled_pool(bench, settings, progress=within(progress, 0, 0))
    classes = len(bench.feature_set.classes)
    pool = len(labels)
    count = few or pool
    size = min(count, pool // 2)
    generator = np.random.default_rng([settings.seed, 1])
    subsets = [generator.permutation(pool)[:size] for _ in range(RESAMPLES)]

    def scored(rows: Ints) -> tuple[Scorer, dict[str, Measurement]]:
        # Rows that stand in for more keep the penalty per row that those would have.
        C = settings.C * count / len(rows) / (1 if few else share)
        scorer = Scorer(features[rows], classes, settings.seed, C, d_eff)
        readings = scorer.with_labels(labels[rows]) if classes else {}
        return scorer, readings if few else readings | scorer.without_labels()

    progress("Scoring", 0)
    scorer, whole = scored(np.arange(count))
    progress("Scoring shuffled labels", 0.3)
    shuffled = scorer.with_labels(generator.permutation(labels[:count])) if classes else {}
    enough = max(_SHARE_FROM_ROWS, _SHARE_FROM_ROWS_A_COLUMN * features.shape[1])
    resamples = []
    for index, rows in enumerate(subsets):
        step(within(progress, 0.4, 1), index, RESAMPLES)("Scoring resamples", 0)
        if count == pool >= enough:
            resamples.append({key: reading.on(rows) for key, reading in whole.items()})
        else:
            resamples.append({key: reading.value for key, reading in scored(rows)[1].items()})
    return {
        key: Score(
            reading.value,
            shuffled[key].value if SCORES[key].reads_labels else np.nan,
            np.array([values[key] for values in resamples]),
            (size, count, pool),
        )
        for key, reading in whole.items()
    }
