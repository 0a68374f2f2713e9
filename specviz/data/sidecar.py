"""A table at the top of a folder may hold features, or only facts about the files below it."""

from collections import Counter

import numpy as np

from specviz.data.id_matching import as_ids, match
from specviz.data.names import Kind, kind_of, parent_of, title_of, widest_series
from specviz.data.readers.entry import Entries

_FEWEST_COLUMNS = 4


def has_feature_arrays(entries: Entries) -> bool:
    fractions = sum(
        entry.dtype.kind == "f" and len(entry.shape) == 1 and not entry.is_column
        for entry in entries.values()
    )
    return fractions > 2 or any(entry.is_matrix for entry in entries.values())


def may_be_facts(entries: Entries) -> bool:
    """Whether there are no features but for loose columns, such as age and weight."""
    numeric = [key for key, entry in entries.items() if entry.is_column and entry.is_numeric]
    is_series = widest_series(map(title_of, numeric)) >= _FEWEST_COLUMNS
    is_named = any(kind_of(parent_of(key)) is Kind.FEATURES for key in numeric)
    return not (has_feature_arrays(entries) or is_series or is_named)


def describes(table: Entries, wider: Entries) -> bool:
    """Whether `wider` adds arrays that the table names one by one, or that have as many rows."""
    arrays = {key: entry for key, entry in wider.items() if "/" in entry.file}
    if not has_feature_arrays(arrays):
        return False
    columns = [entry for entry in table.values() if entry.is_column]
    files = sorted({entry.file for entry in arrays.values()})
    rows_by_width: Counter[tuple[int, ...]] = Counter()
    counts = {len(files)}
    for entry in arrays.values():
        if entry.is_matrix:
            counts.add(entry.length)
            rows_by_width[entry.shape[1:]] += entry.length
    if any(column.length in {*counts, *rows_by_width.values()} for column in columns):
        return True
    names = [as_ids(column.values) for column in columns if column.is_readable]
    return len(files) > 2 and any(np.mean(match(files, own) >= 0) > 0.5 for own in names)
