"""A mixture of full Gaussians, by expectation-maximisation from a k-means start.

It takes the steps of scikit-learn's GaussianMixture. That one treats the components in turn; here
a step is two matrix products for all of them, which is about four times as fast.
"""

import threading
import warnings
from collections.abc import Iterable

import numpy as np
from threadpoolctl import threadpool_limits

from specviz.arrays import Floats, row_slices

_RIDGE = 1e-6
_TOLERANCE = 1e-3
_MOST_STEPS = 100
_HELD_PRODUCTS = 1 << 24
_LIMITING_THREADS = threading.Lock()  # the limit is global, so two must not overlap


def refine(rows: Floats, shares: Floats) -> Floats:
    """(components, n): the chance that each row came from each component, from such a start."""
    count, width = rows.shape
    # With a 1 appended to x, one matrix, the mean of x x^T, holds a mean and a covariance.
    columns = np.vstack([rows.T, np.ones(count)])
    first, second = np.triu_indices(width + 1)
    runs = list(row_slices(count, len(first), _HELD_PRODUCTS))
    held = [_products(columns)] if len(runs) == 1 else []

    def products() -> Iterable[Floats]:
        return held or (_products(columns[:, run]) for run in runs)

    moments = np.empty((len(shares), width + 1, width + 1))
    likelihoods = [-np.inf, np.inf]
    for _ in range(_MOST_STEPS + 1):
        sizes = shares.sum(axis=1) + 1e-15
        sums = sum(shares[:, run] @ block.T for run, block in zip(runs, products(), strict=True))
        moments[:, first, second] = moments[:, second, first] = sums / sizes[:, None]
        moments[:, range(width), range(width)] += _RIDGE
        moments[:, width, width] = 1  # also for a component that has lost all its rows

        factors = np.linalg.inv(moments)[:, first, second] * np.where(first == second, -0.5, -1)
        logs = np.hstack([factors @ block for block in products()])
        logs += (np.log(sizes) - np.linalg.slogdet(moments)[1] / 2)[:, None]
        top = logs.max(axis=0)
        shares = np.exp(np.maximum(logs - top, -100))  # denormal numbers would be slow
        totals = shares.sum(axis=0)
        shares /= totals
        if abs(likelihoods[-1] - likelihoods[-2]) < _TOLERANCE:
            break
        likelihoods.append(np.mean(top + np.log(totals)))
    return shares


def _products(columns: Floats) -> Floats:
    """x_i x_j of each row for i <= j, in the order of `triu_indices`."""
    return np.vstack([columns[i] * columns[i:] for i in range(len(columns))])


def clusters(rows: Floats, count: int, seed: int) -> Floats:
    """(count, n): 1 where k-means puts a row in a cluster."""
    from sklearn.cluster import KMeans  # slow to import, and only needed here
    from sklearn.exceptions import ConvergenceWarning

    # Its small products take turns between two thread pools, which stall one another.
    with _LIMITING_THREADS, threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct rows than clusters
        found = KMeans(count, n_init=1, random_state=seed).fit(rows).labels_
    return np.asarray(np.equal.outer(np.arange(count), found), dtype=np.float64)
