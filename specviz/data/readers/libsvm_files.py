"""libsvm, whose files state neither their width nor whether features count from 0 or from 1."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from specviz.arrays import Array
from specviz.data.limits import check_shape, check_unpacked
from specviz.data.readers.entry import Entries, Entry, reading

# Files that fill every feature and differ by as many are from different encoders.
_OTHER_ENCODER = 16


def read_libsvm(path: Path) -> Entries:
    from sklearn.datasets import load_svmlight_file

    check_unpacked(path.name, [path.stat().st_size])
    with reading(path.name, "libsvm"):
        rows, labels = load_svmlight_file(str(path), zero_based=True)
    features = Entry(rows.shape, rows.dtype, rows.toarray, sparse=rows)
    return {"features": _over(features, _numbers([rows]), path.name), "labels": Entry.of(labels)}


def with_one_width(sources: Sequence[Entries]) -> list[Entries]:
    """The entries of files that are read together, with all libsvm features numbered alike."""
    found = [entry for own in sources for entry in own.values() if entry.sparse is not None]
    if not found or _are_of_other_encoders(found):
        return list(sources)
    numbers = _numbers([entry.sparse for entry in found])
    note = (
        f"The libsvm files together use the features {numbers[0]} to {numbers[-1]}, and a feature "
        "that one of them never mentions is zero there."
    )

    def widened(entry: Entry) -> Entry:
        if entry.sparse is None or entry.shape[1] == len(numbers):
            return entry
        return replace(_over(entry, numbers, "A libsvm file"), note=note)

    return [{key: widened(entry) for key, entry in own.items()} for own in sources]


def _are_of_other_encoders(entries: list[Entry]) -> bool:
    widths = [entry.shape[1] for entry in entries]
    are_full = all(entry.sparse.nnz == entry.shape[0] * entry.shape[1] for entry in entries)
    return are_full and max(widths) - min(widths) >= _OTHER_ENCODER


def _numbers(matrices: list[Any]) -> range:
    """Features count from 1, unless some row has a feature 0."""
    first = 0 if any(0 in rows.indices for rows in matrices) else 1
    return range(first, max(rows.shape[1] for rows in matrices))


def _over(entry: Entry, numbers: range, name: str) -> Entry:
    shape = (entry.shape[0], len(numbers))
    check_shape(*shape)
    check_unpacked(name, shape, 8)

    def read() -> Array:
        rows = entry.sparse[:, numbers.start :]
        rows.resize(shape)
        return np.asarray(rows.toarray())

    return replace(entry, shape=shape, read=read)
