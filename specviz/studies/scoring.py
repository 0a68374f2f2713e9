"""One encoder's transferability scores, with resamples and a shuffled-label control."""

from dataclasses import dataclass, replace

import numpy as np

from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.progress import Progress, silent, step
from specviz.studies.workbench import Workbench
from specviz.theory import probe
from specviz.theory.margins import predict, s_score
from specviz.theory.rows import Rows
from specviz.theory.scores import Scorer

RESAMPLES = 10
MOST_ROWS = 20_000


@dataclass(frozen=True)
class ScoreKind:
    title: str
    better: str  # higher, lower or nearer 1
    reads_labels: bool = True

    def merit(self, values: Floats) -> Floats:
        """The score turned so that more is better."""
        if self.better == "nearer 1":
            return -np.abs(values - 1)
        return values if self.better == "higher" else -values


SCORES = {
    "S": ScoreKind("S", "higher"),
    "logme": ScoreKind("LogME", "higher"),
    "hscore": ScoreKind("H-score", "higher"),
    "nleep": ScoreKind("NLEEP", "higher"),
    "pactran": ScoreKind("PACTran", "lower"),
    "d_eff": ScoreKind("d_eff", "lower", False),
    "rankme": ScoreKind("RankMe", "higher", False),
    "alpha_req": ScoreKind("alpha-ReQ", "nearer 1", False),
}


@dataclass(frozen=True)
class Score:
    value: float
    shuffled: float  # NaN for a score that reads no labels
    resamples: Floats
    resample_rows: int
    rows: int
    pool: int  # rows that the resamples were drawn from


def score_encoder(
    bench: Workbench, settings: Settings, labels: int | None = None, progress: Progress = silent
) -> dict[str, Score]:
    """Scores from `labels` labelled rows (None: all), and those that need none from all rows.

    The resamples depend only on the seed and the row count, so they pair up across encoders.
    """
    # S compares encoders only at equal C, so it never uses a cross-validated one.
    settings = replace(settings.for_rows(), C=settings.C)
    if labels is None:
        return bench.cached(("scores", settings), lambda: _Run(bench, settings, progress).all())
    everything = score_encoder(bench, settings, None, progress)
    if "S" not in everything or labels >= everything["logme"].rows:
        return everything
    label_free = {key: score for key, score in everything.items() if not SCORES[key].reads_labels}
    if labels == 0:
        return label_free
    few = bench.cached(
        ("scores", settings, labels), lambda: _Run(bench, settings, progress).few(labels)
    )
    return few | label_free


def mean_margin(features: Floats, labels: Ints, classes: int, C: float) -> float:
    rows = Rows.of(features)
    weights = probe.fit(rows, labels, classes, C, tolerance=1e-6).weights
    return predict(rows, weights, labels).mean_margin


def labelled_pool(
    bench: Workbench, settings: Settings, most: int = MOST_ROWS
) -> tuple[Floats, Ints]:
    """Train rows in a seeded order, with their labels; all rows if the set has no labels."""
    prepared = bench.pipeline.prepared(settings)
    rows = prepared.split.train if bench.feature_set.is_labelled else prepared.split.prior
    rows = np.random.default_rng(settings.seed).permutation(rows)[:most]
    features = prepared.reader.read(rows)
    return features, bench.feature_set.labels[rows]


class _Run:
    def __init__(self, bench: Workbench, settings: Settings, progress: Progress) -> None:
        self._bench, self._settings, self._progress = bench, settings, progress
        self._features, self._labels = labelled_pool(bench, settings)
        self._classes = len(bench.feature_set.classes)
        self._d_eff = bench.spectrum(settings).d_eff
        self._C = settings.C

    def all(self) -> dict[str, Score]:
        exact = {"d_eff": self._d_eff}
        if self._classes:
            analysis = self._bench.analysis(self._settings)
            exact["S"] = analysis.score
            self._C *= analysis.n_train / len(self._labels)  # if the pool is only a sample
        scores = self._scores(len(self._labels), label_free=True)
        return scores | {key: replace(scores[key], value=value) for key, value in exact.items()}

    def few(self, count: int) -> dict[str, Score]:
        return self._scores(count, label_free=False)

    def _scores(self, count: int, label_free: bool) -> dict[str, Score]:
        pool = len(self._labels)
        size = min(count, pool // 2)
        generator = np.random.default_rng([self._settings.seed, 1])
        subsets = [generator.permutation(pool)[:size] for _ in range(RESAMPLES)]
        measured, shuffled = [], {}
        for index, rows in enumerate([np.arange(count), *subsets]):
            step(self._progress, index, RESAMPLES + 1)("Scoring resamples", 0)
            features, labels = self._features[rows], self._labels[rows]
            scorer = Scorer(features, self._classes, self._settings.seed)
            # A half sample stands in for the whole, so it keeps the whole's penalty per row.
            C = self._C * count / len(rows)
            values = self._labelled(scorer, features, labels, C) if self._classes else {}
            if label_free:
                values |= {key: getattr(scorer, key)() for key in ("d_eff", "rankme", "alpha_req")}
            if index == 0 and self._classes:
                shuffled = self._labelled(scorer, features, generator.permutation(labels), C)
            measured.append(values)
        return {
            key: Score(
                value,
                shuffled.get(key, np.nan),
                np.array([values[key] for values in measured[1:]]),
                size,
                count,
                pool,
            )
            for key, value in measured[0].items()
        }

    def _labelled(
        self, scorer: Scorer, features: Floats, labels: Ints, C: float
    ) -> dict[str, float]:
        keys = ("logme", "hscore", "nleep", "pactran")
        if len(np.unique(labels)) < 2:
            return dict.fromkeys(("S", *keys), np.nan)
        gamma = mean_margin(features, labels, self._classes, C)
        return {"S": s_score(gamma, self._d_eff)} | {k: getattr(scorer, k)(labels) for k in keys}
