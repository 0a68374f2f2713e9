"""What a probe says about each row."""

from dataclasses import dataclass

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.progress import Progress, silent
from specviz.theory.rows import Rows


@dataclass(frozen=True)
class Predictions:
    top: Ints  # (n,) the class with the highest score
    margins: Floats  # (n,) the true class's score minus the best other

    @property
    def mistakes(self) -> int:
        """A tie counts as a mistake."""
        return int(np.sum(self.margins <= 0))

    @property
    def error(self) -> float:
        return self.mistakes / len(self.margins)

    @property
    def mean_margin(self) -> float:
        return float(np.mean(self.margins, dtype=np.float64))


@dataclass(frozen=True)
class Classifier:
    """A weight matrix and how it does."""

    weights: Floats  # (d, k), for rows after the analysis's transform
    train: Predictions
    test: Predictions
    test_error: float | None  # None if the test rows have no labels
    true_error: float | None  # on fresh rows; known for synthetic data only


def predict(rows: Rows, weights: Floats, labels: Ints, progress: Progress = silent) -> Predictions:
    """The margins of unlabelled rows mean nothing; their top classes do."""
    backend, xp = rows.backend, rows.backend.xp
    on_device = backend.put(weights)
    top, margins = np.empty(rows.count, np.int32), np.empty(rows.count, np.float32)
    for run, block in rows.blocks(weights.shape[1]):
        progress("Scoring the rows", run.start / rows.count)
        scores = block @ on_device
        top[run] = backend.get(xp.argmax(scores, axis=1))
        own = xp.arange(block.shape[0], device=backend.device), backend.put(labels[run], xp.int64)
        true_scores = scores[own]
        scores[own] = -xp.inf
        margins[run] = backend.get(true_scores - xp.max(scores, axis=1))
    return Predictions(top, margins)


def s_score(mean_margin: float, d_eff: float) -> float:
    """S = gamma^2 / d_eff. It is 0 where gamma <= 0, on which the paper is silent."""
    return mean_margin**2 / d_eff if mean_margin > 0 else 0.0


def majority_error(labels: Ints) -> float:
    """The error of always naming the commonest class. A bound no lower than this says nothing."""
    return 1 - float(np.bincount(labels).max()) / len(labels)
