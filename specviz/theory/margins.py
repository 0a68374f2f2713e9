"""What a probe says about each row."""

from dataclasses import dataclass, field

import numpy as np

from specviz.arrays import Array, Floats, Ints
from specviz.progress import Progress, silent
from specviz.theory.rows import Rows


@dataclass(frozen=True)
class Predictions:
    top: Ints  # (n,) the class with the highest score
    margins: Floats  # (n,) the true class's score minus the best other

    @property
    def wrong(self) -> Array:
        """A tie counts as a mistake."""
        return self.margins <= 0

    @property
    def mistakes(self) -> int:
        return int(np.sum(self.wrong))

    @property
    def error(self) -> float:
        return self.mistakes / len(self.margins)

    @property
    def mean_margin(self) -> float:
        return float(np.mean(self.margins, dtype=np.float64))


@dataclass(frozen=True)
class Classifier:
    """A weight matrix and how it does."""

    weights: Floats = field(repr=False)  # (d, k), for rows after the analysis's transform
    train: Predictions = field(repr=False)
    test: Predictions = field(repr=False)
    test_error: float | None  # None if the test rows have no labels
    true_error: float | None  # on fresh rows; known for synthetic data only


def predict(rows: Rows, weights: Floats, labels: Ints, progress: Progress = silent) -> Predictions:
    """The margins of unlabelled rows mean nothing; their top classes do."""
    backend = rows.backend
    xp = rows.backend.xp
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


def class_errors(wrong: Array, labels: Ints, classes: int) -> tuple[Ints, Ints]:
    """Each class's mistakes and rows."""
    return np.bincount(labels[wrong], minlength=classes), np.bincount(labels, minlength=classes)


def balanced_error(wrong: Array, labels: Ints) -> float:
    """The mean of the errors of the classes that are present."""
    return float(np.average(wrong, weights=equal_class_weights(labels)))


def equal_class_weights(labels: Ints) -> Floats:
    """A weight for each row, 1 on average, that gives every class present the same total."""
    counts = np.bincount(labels)
    return np.asarray(len(labels) / (np.count_nonzero(counts) * counts[labels]))


def majority_error(labels: Ints) -> float:
    """The error of always naming the commonest class. A bound no lower than this says nothing."""
    return 1 - float(np.bincount(labels).max()) / len(labels)
