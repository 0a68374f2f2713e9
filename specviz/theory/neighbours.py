"""Finding near-copies: rows far closer to one other row than their surroundings explain."""

from collections.abc import Iterable

import numpy as np

from specviz.arrays import Array, Floats

FAR_RANK = 50
CLOSE_RATIO = 0.4
_CHANCE = 0.002  # that an independent row is marked
_RESOLUTION = 2e-3  # of float32 distances that come from products, relative to the rows' lengths


def nearest_distances(queries: Floats, blocks: Iterable[Floats], count: int) -> Floats:
    """Each query's distances to its `count` nearest rows, ascending; infinite if rows run out."""
    centre = queries.mean(axis=0)  # about a large shared mean, rounding would hide the distances
    queries = queries - centre
    least = np.full((len(queries), count), np.inf, np.float32)
    for block in blocks:
        block = block - centre
        partial = np.vecdot(block, block) - (2 * queries) @ block.T
        least = np.partition(np.hstack([least, partial]), count - 1, axis=1)[:, :count]
    squares = np.vecdot(queries, queries)[:, None]
    distances = np.sort(least, axis=1) + squares
    return np.asarray(np.sqrt(np.maximum(distances, _RESOLUTION**2 * squares + 1e-30)))


def are_near_copies(distances: Floats) -> Array:
    """Whether the nearest row is under CLOSE_RATIO as far as the middle one of `distances`.

    Where the rows fill only D dimensions, independent ones reach a ratio r with a chance of about
    rank * r^D. So the limit is lowered there, with D measured from the farther half.
    """
    rank = distances.shape[1] // 2
    nearest, far, farthest = distances[:, [0, rank - 1, -1]].T
    one_over_dimension = np.log2(farthest / far)
    limit = np.minimum(CLOSE_RATIO, (_CHANCE / rank) ** one_over_dimension)
    return np.asarray(nearest / far < limit)
