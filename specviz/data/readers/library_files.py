"""Formats that one call of another library reads whole."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from specviz.arrays import Array
from specviz.data.limits import check_unpacked
from specviz.data.readers.columns import column_entry
from specviz.data.readers.conversions import json_advice
from specviz.data.readers.entry import Entries, Entry, reading
from specviz.errors import InputError


def read_matlab(path: Path) -> Entries:
    from scipy import io

    with reading(path.name, "MATLAB"):
        for name, shape, _ in io.whosmat(path):
            check_unpacked(f"{name} in {path.name}", shape, 8)
        return _from_matlab(io.loadmat(path, simplify_cells=True), path.name)


def _from_matlab(variables: dict[str, Any], source: str, lead: str = "") -> Entries:
    entries: Entries = {}
    for name, value in variables.items():
        if isinstance(value, dict):
            entries |= _from_matlab(value, source, f"{lead}{name}/")
        elif _is_struct_array(value):
            for title in value[0]:
                cells = _as_column([record[title] for record in value])
                entries[f"{lead}{name}/{title}"] = column_entry(title, cells, source)
        elif not name.startswith("__"):
            dense = value.toarray() if hasattr(value, "toarray") else np.asarray(value)
            entries[lead + name] = Entry.of(dense)
    return entries


def _is_struct_array(value: Any) -> bool:
    """It is a table, with one record for each row."""
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(record, dict) and record.keys() == value[0].keys() for record in value)


def _as_column(cells: list[Any]) -> Array:
    """MATLAB's empty array is a missing value."""
    cells = [None if isinstance(cell, np.ndarray) and not cell.size else cell for cell in cells]
    return pd.Series(cells).to_numpy()


def read_json_lines(path: Path) -> Entries:
    from pyarrow import json

    from specviz.data.readers.arrow_files import entries_of_table

    check_unpacked(path.name, [path.stat().st_size])
    with reading(path.name, "JSON lines"):
        try:
            table = json.read_json(path, json.ReadOptions(block_size=1 << 26))
        except ValueError:
            if len(path.read_bytes().strip().splitlines()) > 1:
                raise
            raise _refuse_json(path) from None
    entries = entries_of_table(table, path.name)
    if table.num_rows > 1:
        return entries
    # One object, whose fields must be whole arrays.
    entries = {key: Entry.of(np.asarray(entry.read()[0])) for key, entry in entries.items()}
    if not any(entry.shape for entry in entries.values()):
        raise _refuse_json(path)
    return entries


def _refuse_json(path: Path) -> InputError:
    return InputError(f"{path.name} is JSON. " + json_advice(path))
