"""Parquet files, whose columns have types. Arrow decodes them in half DuckDB's time, and text in a fifth."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fastml._runtime.pool import thread_count
from fastml._sources.engine import reading

_BUFFER_BYTES = 1 << 20  # without one, a column of a whole row group is read at once


class ParquetFile:
    def __init__(self, path: Path) -> None:
        self.path, self._threaded = path, thread_count() > 1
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
        """The length and the columns of each batch. Text keeps the file's dictionary."""
        names = [self.names[j] for j in positions]
        text = [self.names[j] for j in positions if self.contents(j) == "text"]
        with (
            reading(self.path, "Parquet"),
            pq.ParquetFile(
                self.path, read_dictionary=text, buffer_size=_BUFFER_BYTES, pre_buffer=False
            ) as file,
        ):
            for batch in file.iter_batches(n_rows, columns=names, use_threads=self._threaded):
                yield len(batch), [batch.column(name) for name in names]
