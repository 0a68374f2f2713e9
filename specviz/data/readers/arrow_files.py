"""Parquet and Arrow."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from specviz.arrays import Array
from specviz.data.limits import check_shape, check_unpacked
from specviz.data.readers.entry import Entries, reading
from specviz.data.readers.table import table_entries


def read_parquet(path: Path) -> Entries:
    with reading(path.name, "Parquet"), pq.ParquetFile(path, memory_map=True) as file:
        meta = file.metadata
        check_shape(meta.num_rows, meta.num_columns - 16)  # a few columns are not features
        chunks = [
            meta.row_group(group).column(column)
            for group in range(meta.num_row_groups)
            for column in range(meta.num_columns)
        ]
        sizes = (max(chunk.num_values * 4, chunk.total_uncompressed_size) for chunk in chunks)
        check_unpacked(path.name, [sum(sizes)])
        return _entries(file.read(), path.name)


def read_arrow(path: Path) -> Entries:
    with reading(path.name, "Arrow"):
        source = pa.memory_map(str(path))
        if source.read_at(6, 0) == b"ARROW1":
            reader = pa.ipc.open_file(source)
            batches = (reader.get_batch(index) for index in range(reader.num_record_batches))
        else:
            batches = reader = pa.ipc.open_stream(source)
        kept, size = [], 0
        for batch in batches:  # the format states no total, so count along
            size += batch.nbytes
            check_unpacked(path.name, [size])
            kept.append(batch)
        table = pa.Table.from_batches(kept, reader.schema)
        check_shape(table.num_rows, 0)
        return _entries(table, path.name)


def _entries(table: Any, name: str) -> Entries:
    index = [c for c in (table.schema.pandas_metadata or {}).get("index_columns", []) if c]
    columns = {
        title: _values(column.combine_chunks())
        for title, column in zip(table.column_names, table.columns, strict=True)
        if not pa.types.is_struct(column.type)
    }
    return table_entries(columns, name, index=[c for c in index if isinstance(c, str)])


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
