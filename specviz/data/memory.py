"""Arrays, tensors, lists and pandas objects as entries, like those that the readers list."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from specviz.arrays import Array
from specviz.data.names import INDEX, UNTITLED, Identifies, as_titled, identifies
from specviz.data.readers.columns import as_key, table_entries
from specviz.data.readers.entry import Entries, Entry
from specviz.data.readers.torch_files import as_matrix
from specviz.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def is_pandas(value: Any) -> bool:
    return _is_of_pandas(value, "DataFrame") or _is_of_pandas(value, "Series")


def is_frame(value: Any) -> TypeGuard[pd.DataFrame]:
    return _is_of_pandas(value, "DataFrame")


def _is_of_pandas(value: Any, kind: str) -> bool:
    """pandas is slow to import, and whoever has one of its objects has imported it."""
    return isinstance(value, getattr(sys.modules.get("pandas"), kind, ()))


def frame_entries(frame: pd.DataFrame, name: str) -> Entries:
    titles = [str(title) for title in frame.columns]
    for title, count in Counter(titles).most_common(1):
        if count > 1:
            raise InputError(f"There are two columns titled {title!r} in {name}; rename one.")
    columns = {str(title): _cells(column) for title, column in frame.items()}
    levels = {k: e for k, e in index_entries(frame.index).items() if as_titled(k) not in columns}
    return levels | table_entries(columns, name)


def with_distinct_titles(frame: pd.DataFrame) -> pd.DataFrame:
    """Titles that repeat say nothing, so the columns then go by their places."""
    if frame.columns.is_unique:
        return frame
    return frame.set_axis([UNTITLED.format(at + 1) for at in range(frame.shape[1])], axis=1)


def index_entries(index: pd.Index[Any]) -> Entries:
    """Each level under its name. They are no columns, so that none becomes a feature."""
    import pandas as pd

    if index.name is None and index.equals(pd.RangeIndex(len(index))):
        return {}
    entries = {}
    for level, name in enumerate(index.names):
        untitled = "index" if index.nlevels == 1 else f"index {level}"
        key = untitled if name is None else as_key(str(name))
        if identifies(key) is Identifies.UNSAID:
            key += INDEX
        entries[key] = Entry.of(_cells(pd.Series(index.get_level_values(level))))
    return entries


def matrix_entry(rows: Any, name: str) -> Entry:
    rows = as_matrix(rows)
    if np.ma.is_masked(rows):
        row = np.argwhere(np.atleast_1d(rows.mask))[0, 0]
        raise InputError(f"Row {row} of {name} has masked features. Fill them, or drop such rows.")
    if hasattr(rows, "toarray"):
        rows = rows.toarray()
    elif np.ma.isMaskedArray(rows) or not isinstance(getattr(rows, "dtype", None), np.dtype):
        try:
            rows = np.asarray(rows)
        except ValueError:
            raise InputError(f"The rows of {name} differ in length.") from None
    entry = Entry.of(rows)
    if entry.shape[:1] == (0,):
        raise InputError(f"{name.capitalize()} has no rows.")
    if not entry.is_matrix:
        raise InputError(
            f"{name.capitalize()} has shape {entry.shape} and type {entry.dtype}; features are "
            "numbers of shape (rows, width), with a width of at least 2."
        )
    return entry


def as_values(given: Any) -> Array:
    """Labels or groups as an array, with None or NaN where one is masked or missing."""
    if is_frame(given) and given.shape[1]:
        return np.column_stack([_cells(column) for _, column in given.items()])
    if type(given).__module__.partition(".")[0] == "pandas" or is_pandas(given):
        import pandas as pd

        if isinstance(given, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
            return _cells(pd.Series(given))
    if np.ma.is_masked(given):
        values: Array = np.array(given.data, dtype=object)
        values[given.mask] = None
        return values
    given = list(given) if isinstance(given, Iterator) else as_matrix(given)
    try:
        return np.asarray(given.toarray() if hasattr(given, "toarray") else given)
    except ValueError:
        return np.array(given, dtype=object)


def _cells(column: pd.Series[Any]) -> Array:
    """Nullable, Arrow-backed and categorical columns too, in a type of NumPy's."""
    if column.dtype.kind not in "fiub":
        column = column.astype(object).infer_objects()
    kind = column.dtype.kind
    dtype = getattr(column.dtype, "numpy_dtype", None)
    if kind == "f":
        return column.to_numpy(dtype, na_value=np.nan)
    if kind in "iub" and not column.hasnans:
        return column.to_numpy(dtype)
    if kind in "iu":
        return column.to_numpy(float, na_value=np.nan)
    return np.where(column.isna(), np.array(None), column.to_numpy(object))
