"""Choosing C by cross-validation."""

from dataclasses import dataclass

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.progress import Progress, silent, step
from specviz.theory import probe
from specviz.theory.margins import predict
from specviz.theory.rows import Rows

CANDIDATES = np.array([0.01, 0.0316, 0.1, 0.316, 1, 3.16, 10, 31.6, 100, 316, 1000])
FOLDS = 3


@dataclass(frozen=True)
class RegularisationPath:
    candidates: Floats
    fold_errors: Floats  # (folds, candidates)
    train_errors: Floats  # (candidates,)

    @property
    def errors(self) -> Floats:
        return np.asarray(self.fold_errors.mean(axis=0))

    @property
    def standard_errors(self) -> Floats:
        return np.asarray(self.fold_errors.std(axis=0, ddof=1) / np.sqrt(len(self.fold_errors)))

    @property
    def best(self) -> float:
        """The smallest C among those with the least error."""
        return float(self.candidates[self.errors.argmin()])


def cross_validate(
    rows: Rows, labels: Ints, classes: int, seed: int, progress: Progress = silent
) -> RegularisationPath:
    fold_of = np.random.default_rng(seed).permutation(rows.count) % FOLDS
    held_errors, train_errors = np.empty((2, FOLDS, len(CANDIDATES)))
    for fold in range(FOLDS):
        inside, outside = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        train, held = rows.subset(inside), rows.subset(outside)
        weights = None
        for index, C in enumerate(CANDIDATES):
            report = step(progress, fold * len(CANDIDATES) + index, held_errors.size, "Choosing C")
            weights = probe.fit(
                train, labels[inside], classes, C, weights, 1e-4, progress=report
            ).weights
            held_errors[fold, index] = predict(held, weights, labels[outside]).error
            train_errors[fold, index] = predict(train, weights, labels[inside]).error
    return RegularisationPath(CANDIDATES, held_errors, train_errors.mean(axis=0))
