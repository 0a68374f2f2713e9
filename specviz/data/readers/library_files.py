"""Formats that one call of another library reads whole."""

from pathlib import Path
from typing import Any

import numpy as np

from specviz.data.limits import check_unpacked
from specviz.data.readers.entry import Entries, Entry, reading


def read_matlab(path: Path) -> Entries:
    from scipy import io

    with reading(path.name, "MATLAB"):
        for name, shape, _ in io.whosmat(path):
            check_unpacked(f"{name} in {path.name}", shape, 8)
        return _from_matlab(io.loadmat(path, simplify_cells=True))


def _from_matlab(variables: dict[str, Any], lead: str = "") -> Entries:
    entries: Entries = {}
    for name, value in variables.items():
        if isinstance(value, dict):
            entries |= _from_matlab(value, f"{lead}{name}/")
        elif not name.startswith("__"):
            dense = value.toarray() if hasattr(value, "toarray") else np.asarray(value)
            entries[lead + name] = Entry.of(dense)
    return entries


def read_json_lines(path: Path) -> Entries:
    from pyarrow import json

    from specviz.data.readers.arrow_files import entries_of_table

    check_unpacked(path.name, [path.stat().st_size])
    with reading(path.name, "JSON lines"):
        table = json.read_json(path, json.ReadOptions(block_size=1 << 26))
    entries = entries_of_table(table, path.name)
    if table.num_rows == 1:  # one object, whose fields are whole arrays
        return {key: Entry.of(np.asarray(entry.read()[0])) for key, entry in entries.items()}
    return entries
