"""Choosing C by cross-validation."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from specviz.arrays import Array, Floats, Ints
from specviz.progress import Progress, silent, step
from specviz.theory import probe
from specviz.theory.curvature import Curvature
from specviz.theory.margins import equal_class_weights, predict
from specviz.theory.rows import Rows

CANDIDATES = np.array([0.01, 0.0316, 0.1, 0.316, 1, 3.16, 10, 31.6, 100, 316, 1000])
FOLDS = 3
_TOLERANCE_TO_PLOT = 2e-4
_TOLERANCE_TO_CHOOSE = 3e-3


@dataclass(frozen=True)
class RegularisationPath:
    candidates: Floats
    fold_errors: Floats  # (folds, candidates)
    train_errors: Floats  # (candidates,)
    start: Floats  # the folds' mean weights at the best C, which are close to any fit there
    overall_error: float  # out of fold at the best C, with no class weighted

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


class _Fold:
    """One fold's fits, as C rises."""

    def __init__(self, rows: Rows, labels: Ints, is_held: Array, classes: int) -> None:
        inside, outside = np.flatnonzero(~is_held), np.flatnonzero(is_held)
        self.train = rows.subset(inside)
        self.train_labels = labels[inside]
        self.held = rows.subset(outside)
        self.held_labels = labels[outside]
        self.weights: Floats = np.zeros((rows.width, classes))
        self._before: Floats = self.weights

    def next_weights(self) -> Floats:
        """A guess: the candidates are evenly spaced in ln C, and W moves smoothly with that."""
        return 2 * self.weights - self._before

    def move_to(self, weights: Floats) -> None:
        self._before = self.weights
        self.weights = weights

    def measure(self, balanced: bool) -> tuple[float, float, float, int]:
        """The train error, the held-out error, a smooth stand-in for it, and the plain mistakes."""

        def mean(values: Array, labels: Ints) -> float:
            importance = equal_class_weights(labels) if balanced else None
            return float(np.average(values, weights=importance))

        on_train = predict(self.train, self.weights, self.train_labels)
        on_held = predict(self.held, self.weights, self.held_labels)
        return (
            mean(on_train.wrong, self.train_labels),
            mean(on_held.wrong, self.held_labels),
            mean(-special.log_expit(on_held.margins), self.held_labels),
            on_held.mistakes,
        )


def cross_validate(
    rows: Rows,
    labels: Ints,
    classes: int,
    seed: int,
    groups: Ints | None = None,
    balanced: bool = False,
    progress: Progress = silent,
    curvature: Curvature | None = None,
    whole_path: bool = True,
) -> RegularisationPath:
    """Each group stays in one fold. `balanced` weights the classes equally throughout.

    Unless the `whole_path` is wanted, it ends once it has clearly turned.
    """
    codes = np.arange(rows.count) if groups is None else np.unique(groups, return_inverse=True)[1]
    fold_of = np.random.default_rng(seed).permutation(codes.max() + 1)[codes] % FOLDS
    folds = [_Fold(rows, labels, fold_of == index, classes) for index in range(FOLDS)]
    tolerance = _TOLERANCE_TO_PLOT if whole_path else _TOLERANCE_TO_CHOOSE
    fit = partial(probe.fit, tolerance=tolerance, balanced=balanced)
    curvature = curvature or Curvature(rows, classes)
    measured, starts = [], []
    for index, C in enumerate(CANDIDATES):
        report = step(progress, index, len(CANDIDATES), "Choosing C")
        shared = curvature.fixed_at(folds[0].next_weights(), 1 / (C * folds[0].train.count))
        for fold in folds:
            problem = fold.train, fold.train_labels, classes, C, fold.next_weights()
            fold.move_to(fit(*problem, progress=report, curvature=shared).weights)
        measured.append([fold.measure(balanced) for fold in folds])
        starts.append(np.mean([fold.weights for fold in folds], axis=0))
        # Each is (folds, candidates so far).
        train_errors, errors, losses, mistakes = np.array(measured).T
        if not whole_path and _has_turned(errors.mean(axis=0), losses.mean(axis=0)):
            break
    best = errors.mean(axis=0).argmin()
    return RegularisationPath(
        CANDIDATES[: len(starts)],
        errors,
        train_errors.mean(axis=0),
        starts[best],
        float(mistakes[:, best].sum() / rows.count),
    )


def _has_turned(errors: Floats, losses: Floats) -> bool:
    """The error alone is too rough: with a rare class it stays level long before it falls."""
    return bool(len(errors) > 1 and errors[-1] > errors.min() and losses[-1] > losses[-2])
