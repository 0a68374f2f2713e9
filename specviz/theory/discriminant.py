"""Fisher's linear discriminant: a centred classifier with an intercept that needs no iterations.

It tells cheaply what a linear classifier could do on the rows. No certificate rests on it.
"""

import numpy as np
from scipy import sparse

from specviz.arrays import Floats, Ints

_LEAST_SHRINKAGE = 0.05  # in units of the mean variance within a class


def discriminant(rows: Floats, labels: Ints, classes: int) -> tuple[Floats, Floats]:
    """Weights (d, k) and biases (k,) for classes that are equally likely."""
    count, width = rows.shape
    counts = np.bincount(labels, minlength=classes)
    centre = rows.mean(axis=0)
    centred = rows - centre
    members = np.ones(count, rows.dtype), labels, np.arange(count + 1)
    sums = sparse.csc_array(members, shape=(classes, count)) @ centred
    means = (sums / np.maximum(counts, 1)[:, None]).astype(rows.dtype)
    centred -= means[labels]
    within = centred.T @ centred / count
    shrinkage = max(_LEAST_SHRINKAGE, width / count)
    within[np.diag_indices(width)] += shrinkage * max(np.trace(within) / width, 1e-12)
    weights = np.linalg.solve(within, means.T)
    biases = -np.sum(weights.T * (means / 2 + centre), axis=1)
    return weights, np.where(counts > 0, biases, -np.inf)
