"""One pass over the rows that checks them and finds the repeated ones."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from specviz.arrays import Array, Floats, Ints, row_slices
from specviz.data.featureset import FeatureSet
from specviz.data.repeats import first_equal
from specviz.errors import InputError
from specviz.progress import Progress, silent


@dataclass(frozen=True)
class Scan:
    lengths: Floats  # (n,)
    twins: Ints  # (n,) for each row, the first row with exactly its values


def scan(feature_set: FeatureSet, progress: Progress = silent) -> Scan:
    count, width = feature_set.features.shape
    lengths = np.empty(count)
    hashes = np.empty(count, np.uint64)
    with np.errstate(all="ignore"):
        for rows in row_slices(count, width, 1 << 17):
            progress("Checking the rows", rows.start / count)
            block = np.add(as_float(feature_set.features[rows]), 0, order="C")  # -0 becomes 0
            hashes[rows] = np.frombuffer(b"".join(sha256(r).digest()[:8] for r in block), np.uint64)
            wide = block.astype(np.float64, copy=False)
            lengths[rows] = np.sqrt(np.einsum("ij,ij->i", wide, wide))
    _check_lengths(feature_set, lengths)
    return Scan(lengths, first_equal(hashes))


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
            "A zero row cannot be scaled to unit length; remove such rows, and note that the "
            "certificates then cover only the others."
        )
