"""Parquet and Arrow."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from specviz.arrays import Array
from specviz.data.limits import check_shape, check_unpacked
from specviz.data.names import Kind, kind_of, widest_series
from specviz.data.readers.columns import named_codes, table_entries
from specviz.data.readers.entry import Entries, Entry, reading
from specviz.errors import InputError

_LONGEST_NAME = 256


def read_parquet(path: Path) -> Entries:
    with reading(path.name, "Parquet"), pq.ParquetFile(path, memory_map=True) as file:
        meta = file.metadata
        check_shape(meta.num_rows, widest_series(file.schema_arrow.names))
        chunks = [
            meta.row_group(group).column(column)
            for group in range(meta.num_row_groups)
            for column in range(meta.num_columns)
        ]
        sizes = (max(chunk.num_values * 4, chunk.total_uncompressed_size) for chunk in chunks)
        check_unpacked(path.name, [sum(sizes)])
        return entries_of_table(file.read(), path.name)


def read_arrow(path: Path) -> Entries:
    with reading(path.name, "Arrow"), pa.memory_map(str(path)) as source:
        if source.read_at(6, 0) == b"ARROW1":
            reader = pa.ipc.open_file(source)
            batches = (reader.get_batch(index) for index in range(reader.num_record_batches))
        else:
            batches = reader = pa.ipc.open_stream(source)
        kept = []
        size = 0
        for batch in batches:  # the format states no total, so count along
            size += batch.nbytes
            check_unpacked(path.name, [size])
            kept.append(batch)
        table = pa.Table.from_batches(kept, reader.schema)
        check_shape(table.num_rows, 0)
        return entries_of_table(table, path.name)


def entries_of_table(table: Any, name: str) -> Entries:
    about = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    kinds = about.get("info", {}).get("features", {})
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    table = table.flatten()
    columns = {}
    files = {}
    for title, column in zip(table.column_names, table.columns, strict=True):
        if "binary" in str(column.type) and column.nbytes > _LONGEST_NAME * len(column):
            error = InputError(f"The column {title!r} of {name} holds whole files, such as images.")
            files[title] = Entry.refused((len(column),), "V1", error)
            continue
        values = _values(column.combine_chunks())
        if isinstance(kind := kinds.get(title), dict) and kind.get("_type") == "ClassLabel":
            values = named_codes(values, kind.get("names", ()))
        is_unnamed_index = (
            title in index and kind_of(title) is Kind.UNKNOWN and values.dtype != object
        )
        columns[f"{title} (index)" if is_unnamed_index else title] = values
    return table_entries(columns, name) | files


def _values(column: Any) -> Array:
    if isinstance(column, pa.FixedShapeTensorArray):
        return np.asarray(column.to_numpy_ndarray())
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if hasattr(column.type, "value_type") and len(column) and not column.null_count:
        lengths = pc.list_value_length(column).to_numpy()
        if np.ptp(lengths) == 0:
            cells = _values(column.flatten())
            return cells.reshape(len(column), lengths[0], *cells.shape[1:])
    return np.asarray(column.to_numpy(zero_copy_only=False))
