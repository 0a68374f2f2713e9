"""Whether two encoders' rows are of the same inputs, in the same order.

Two inputs of one class that are unusually alike under one encoder tend to be so under another.
Rows of different inputs share only their class. This is Mantel's permutation test (1967).
"""

import numpy as np

from specviz.arrays import Floats, Ints

_SHUFFLES = 30
_CLEAR = 5  # standard deviations


def are_paired(one: Floats, other: Floats, labels: Ints) -> bool:
    """Whether they agree far more than with one side shuffled within each class. Labels ascend."""
    ours, theirs = _likeness(one, labels), _likeness(other, labels)
    generator = np.random.default_rng(0)
    by_chance = []
    for _ in range(_SHUFFLES):
        order = np.lexsort((generator.random(len(labels)), labels))
        by_chance.append(np.sum(ours * theirs[np.ix_(order, order)]))
    return bool(np.sum(ours * theirs) > np.mean(by_chance) + _CLEAR * np.std(by_chance) + 1e-9)


def _likeness(rows: Floats, labels: Ints) -> Floats:
    """The cosine between each two rows, once each has lost its class's mean."""
    residuals = rows.astype(float)
    for label in np.unique(labels):
        residuals[labels == label] -= residuals[labels == label].mean(axis=0)
    residuals /= np.maximum(np.linalg.norm(residuals, axis=1, keepdims=True), 1e-12)
    cosines = residuals @ residuals.T
    np.fill_diagonal(cosines, 0)
    return np.asarray(cosines)
