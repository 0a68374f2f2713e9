"""Choosing C by cross-validation."""

from dataclasses import dataclass

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.progress import Progress, silent, step
from specviz.theory import probe
from specviz.theory.margins import balanced_error, predict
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
    rows: Rows,
    labels: Ints,
    classes: int,
    seed: int,
    groups: Ints | None = None,
    balanced: bool = False,
    progress: Progress = silent,
) -> RegularisationPath:
    """Each group stays in one fold. `balanced` weights the classes equally throughout."""

    def error(part: Rows, weights: Floats, own: Ints) -> float:
        found = predict(part, weights, own)
        return balanced_error(found.wrong, own) if balanced else found.error

    codes = np.arange(rows.count) if groups is None else np.unique(groups, return_inverse=True)[1]
    fold_of = np.random.default_rng(seed).permutation(codes.max() + 1)[codes] % FOLDS
    held_errors, train_errors = np.empty((2, FOLDS, len(CANDIDATES)))
    for fold in range(FOLDS):
        inside, outside = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        train, held = rows.subset(inside), rows.subset(outside)
        weights = None
        for index, C in enumerate(CANDIDATES):
            report = step(progress, fold * len(CANDIDATES) + index, held_errors.size, "Choosing C")
            weights = probe.fit(
                train, labels[inside], classes, C, weights, 1e-4, balanced=balanced, progress=report
            ).weights
            held_errors[fold, index] = error(held, weights, labels[outside])
            train_errors[fold, index] = error(train, weights, labels[inside])
    return RegularisationPath(CANDIDATES, held_errors, train_errors.mean(axis=0))
