"""One pass over the rows that checks them and finds the repeated ones."""

from dataclasses import dataclass

import numpy as np

from specviz.arrays import Array, Floats, Ints, row_slices
from specviz.data.featureset import FeatureSet, Role
from specviz.errors import InputError
from specviz.progress import Progress, silent

_FINGERPRINT_WIDTH = 4


@dataclass(frozen=True)
class Repeats:
    dropped: Ints  # rows to leave out, ascending
    conflicting: int = 0  # how many of them were labelled otherwise than the copy that stays
    across_roles: int = 0  # how many had another role than that copy


@dataclass(frozen=True)
class Scan:
    lengths: Floats  # (n,)
    repeats: Repeats


def scan(feature_set: FeatureSet, progress: Progress = silent) -> Scan:
    features = feature_set.features
    count, width = features.shape
    directions = np.random.default_rng(0).standard_normal((width, _FINGERPRINT_WIDTH))
    lengths = np.empty(count)
    fingerprints = np.empty((count, _FINGERPRINT_WIDTH))
    with np.errstate(all="ignore"):
        for rows in row_slices(count, width, 1 << 17):
            progress("Checking the rows", rows.start / count)
            block = as_float(features[rows]).astype(np.float64, copy=False)
            lengths[rows] = np.sqrt(np.einsum("ij,ij->i", block, block))
            fingerprints[rows] = block @ directions
    _check_lengths(feature_set, lengths)
    fingerprints /= lengths[:, None]
    # A rescaled copy is the same unit row, but for the rounding of the stored type.
    tolerance = 1e-12 if features.dtype == np.float64 else 3e-7
    return Scan(lengths, _repeats(feature_set, _groups(fingerprints, tolerance)))


def row_lengths(feature_set: FeatureSet) -> Floats:
    """The checked lengths alone, which is quicker than a whole scan."""
    lengths = np.empty(feature_set.n)
    with np.errstate(all="ignore"):
        for rows in row_slices(feature_set.n, feature_set.d):
            block = as_float(feature_set.features[rows])
            lengths[rows] = np.sqrt(np.vecdot(block, block))
    # Beyond these, squares leave float32's range, or there is a fault that a scan will name.
    return lengths if np.all((lengths > 1e-15) & (lengths < 1e15)) else scan(feature_set).lengths


_HALF_TO_SINGLE = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def as_float(block: Array) -> Floats:
    """At least float32. A look-up table is quicker than NumPy's own cast from float16."""
    if block.dtype == np.float16:
        return _HALF_TO_SINGLE.take(np.asarray(block).view(np.uint16), mode="wrap")
    return np.asarray(block, dtype=np.result_type(block.dtype, np.float32))


def _check_lengths(feature_set: FeatureSet, lengths: Floats) -> None:
    def where(rows: Ints) -> str:
        verb = "row holds" if len(rows) == 1 else "rows hold"
        return f"{len(rows):,} {verb} {{}} (the first is row {rows[0]}, counting from 0)"

    if len(broken := np.flatnonzero(~np.isfinite(lengths))):
        first = as_float(feature_set.features[broken[:1]])
        fault = "NaN" if np.isnan(first).any() else "an infinite or overflowing value"
        raise InputError(
            f"In {feature_set.name}, {where(broken).format(fault)}. "
            "Remove such rows, or extract them again in float32."
        )
    if len(empty := np.flatnonzero(lengths == 0)):
        raise InputError(
            f"In {feature_set.name}, {where(empty).format('only zeros')}. "
            "A zero row cannot be scaled to unit length; remove such rows."
        )


def _groups(fingerprints: Floats, tolerance: float) -> list[Ints]:
    """The sets of rows whose fingerprints agree, narrowed down one coordinate at a time."""
    rows = np.arange(len(fingerprints))
    group = np.zeros(len(rows), dtype=np.int64)
    for coordinate in fingerprints.T:
        order = np.lexsort((coordinate[rows], group))
        rows, group = rows[order], group[order]
        starts = (np.diff(coordinate[rows]) > tolerance) | (np.diff(group) != 0)
        group = np.concatenate([[0], np.cumsum(starts)])
        shared = np.bincount(group)[group] > 1
        rows, group = rows[shared], group[shared]
        if not len(rows):
            return []
    return [np.sort(members) for members in np.split(rows, np.flatnonzero(np.diff(group)) + 1)]


def _repeats(feature_set: FeatureSet, groups: list[Ints]) -> Repeats:
    labels, roles = feature_set.labels, feature_set.roles
    dropped, conflicting, across_roles = [np.empty(0, np.int64)], 0, 0
    for members in groups:
        # Keep the first copy that has a usable label; which label it is plays no part.
        usable = (labels[members] >= 0) & (roles[members] != Role.PRIOR)
        kept = members[usable.argmax()]
        others = members[members != kept]
        dropped.append(others)
        conflicting += int(np.sum((labels[others] != labels[kept]) & (labels[others] >= 0)))
        across_roles += int(np.sum(roles[others] != roles[kept]))
    return Repeats(np.sort(np.concatenate(dropped)), conflicting, across_roles)
