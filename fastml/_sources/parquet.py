"""Parquet files, whose columns have types."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fastml._sources.engine import query, reading


class ParquetFile:
    def __init__(self, connection: Any, path: Path) -> None:
        self.connection, self.path = connection, path
        # DuckDB would rename one of two columns whose names differ only in case.
        with reading(path, "Parquet"), pq.ParquetFile(path) as file:
            self.types, self.names = file.schema_arrow.types, file.schema_arrow.names
            self.n_rows: int = file.metadata.num_rows

    def contents(self, position: int) -> str | None:
        """What a column holds, in terms on which the files of one table must agree."""
        dtype = self.types[position]
        dtype = dtype.value_type if pa.types.is_dictionary(dtype) else dtype
        if pa.types.is_null(dtype) or not self.n_rows:
            return None
        if pa.types.is_string(dtype) or pa.types.is_large_string(dtype) or pa.types.is_string_view(dtype):
            return "text"
        numeric = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
        return "numbers" if any(test(dtype) for test in numeric) else "dates or other values"

    def read(self, positions: list[int], n_rows: int) -> Iterator[tuple[int, list[pa.Array]]]:
        """The length and the columns of each batch."""
        columns = ", ".join(f"#{j + 1} AS c{k}" for k, j in enumerate(positions)) or "NULL"
        sql = f"SELECT {columns} FROM read_parquet(getvariable('path'), hive_partitioning = false)"
        with reading(self.path, "Parquet"):
            for batch in query(self.connection, sql, self.path, n_rows):
                yield len(batch), batch.columns
