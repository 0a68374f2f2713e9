"""Target rows that are no independent test of the source's probe.

`seen` are the source's rows that shaped the probe. `counted` are target rows, in a random order.
"""

from hashlib import sha256

import numpy as np

from specviz.analysis.checks import MANY_NEAR_COPIES
from specviz.analysis.layout import Layout
from specviz.analysis.reader import Reader
from specviz.arrays import Array, Floats, Ints
from specviz.data.featureset import FeatureSet
from specviz.theory.neighbours import FAR_RANK, are_near_copies, nearest_distances
from specviz.theory.same_inputs import are_paired

_QUERIES = 128
_FEWEST_ROWS = 20
_MOST_PAIRS = 300


def digest_of_names(rows: FeatureSet) -> str:
    """Of the ids and group names, which the set's own digest leaves out."""
    names = [None if each is None else each.tolist() for each in (rows.ids, rows.groups)]
    return sha256(repr(names).encode()).hexdigest()


def in_seen_group(source: Reader, seen: Ints, target: Reader) -> Array:
    ours, theirs = source.feature_set.groups, target.feature_set.groups
    if ours is None or theirs is None:
        return np.zeros(target.feature_set.n, dtype=bool)
    return np.asarray(np.isin(theirs, ours[seen]) & (theirs != ""))


def with_seen_copy(source: Reader, seen: Ints, target: Reader) -> Array:
    """Whether each row, or another of its group, equals a seen row."""
    rows = target.feature_set
    is_copy = np.isin(_hashes(rows, np.arange(rows.n)), _hashes(source.feature_set, seen))
    return np.isin(rows.group_codes, rows.group_codes[is_copy])


def has_near_copies(target: Layout, counted: Ints) -> bool:
    distinct = _distinct(target, counted)
    if len(distinct) < _FEWEST_ROWS:
        return False
    queries, depth = target.reader.read(distinct[:_QUERIES]), _depth(distinct)
    distances = nearest_distances(queries, target.reader.blocks(np.sort(distinct)), depth + 1)
    return _are_many(distances[:, 1:])  # the nearest is the row itself


def has_altered_copies(source: Layout, seen: Ints, target: Layout, counted: Ints) -> bool:
    """Whether the rows lie unusually close to seen rows, or follow those that have their ids."""
    ours, theirs = source.reader.feature_set, target.reader.feature_set
    # Exact copies that are still here have been declared independent.
    counted = counted[~np.isin(_hashes(theirs, counted), _hashes(ours, seen))]
    untransformed = Reader(ours, source.reader.lengths)
    distinct = _distinct(source, seen)
    if len(counted) and len(distinct) >= _FEWEST_ROWS:
        queries = target.reader.read(counted[:_QUERIES])
        blocks = untransformed.blocks(distinct)
        if _are_many(nearest_distances(queries, blocks, _depth(distinct))):
            return True
    return _follow_namesakes(untransformed, seen, target.reader, counted)


def _follow_namesakes(source: Reader, seen: Ints, target: Reader, counted: Ints) -> bool:
    """Whether the rows are of the same inputs as the seen rows with their ids, or their places."""
    ours, theirs = source.feature_set, target.feature_set
    seen = seen[ours.labels[seen] >= 0]
    keys: tuple[Array, Array] = seen, counted
    if ours.ids is not None and theirs.ids is not None:
        keys = ours.ids[seen], theirs.ids[counted]
    _, in_seen, in_counted = np.intersect1d(*keys, return_indices=True)
    if len(in_seen) < _FEWEST_ROWS:
        return False
    pairs = np.argsort(in_counted)[:_MOST_PAIRS]
    pairs = pairs[np.argsort(ours.labels[seen[in_seen[pairs]]], kind="stable")]
    originals, copies = seen[in_seen[pairs]], counted[in_counted[pairs]]
    return are_paired(source.read(originals), target.read(copies), ours.labels[originals])


def _hashes(feature_set: FeatureSet, rows: Ints) -> Array:
    """Of the values as float32, so that the type that a file stores them in plays no part."""
    order = np.argsort(rows)
    hashes = np.empty(len(rows), dtype=np.uint64)
    unscaled = Reader(feature_set, np.ones(feature_set.n))
    digests = []
    for block in unscaled.blocks(rows[order]):
        digests += [sha256(row + 0).digest()[:8] for row in block]  # the sum turns -0 into 0
    hashes[order] = np.frombuffer(b"".join(digests), np.uint64)
    return hashes


def _distinct(layout: Layout, rows: Ints) -> Ints:
    """The first of equal rows, and then the first of each group, in the order given."""
    for keys in (layout.twins, layout.reader.feature_set.group_codes):
        rows = rows[np.sort(np.unique(keys[rows], return_index=True)[1])]
    return rows


def _depth(rows: Ints) -> int:
    return 2 * min(FAR_RANK, len(rows) // 4)


def _are_many(distances: Floats) -> bool:
    marks = are_near_copies(distances)
    return bool(marks.sum() >= max(4, MANY_NEAR_COPIES * len(marks)))
