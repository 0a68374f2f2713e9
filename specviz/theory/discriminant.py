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
    shrinkage = max(_LEAST_SHRINKAGE, width / count)
    ridge = shrinkage * max(float(np.sum(centred**2)) / width, 1e-12 * count)
    weights = count * _solved(centred, ridge, means.T)
    biases = -np.sum(weights.T * (means / 2 + centre), axis=1)
    return weights, np.where(counts > 0, biases, -np.inf)


def _solved(rows: Floats, ridge: float, targets: Floats) -> Floats:
    """(rows^T rows + ridge I)^-1 targets, from the rows' side if that is the smaller."""
    is_wide = len(rows) < rows.shape[1]
    products = rows @ rows.T if is_wide else rows.T @ rows
    products[np.diag_indices(len(products))] += ridge
    if is_wide:
        return np.asarray(targets - rows.T @ np.linalg.solve(products, rows @ targets)) / ridge
    return np.asarray(np.linalg.solve(products, targets))
