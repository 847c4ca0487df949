"""Parquet files, whose columns have types. Arrow decodes them in half DuckDB's time, and text in a fifth."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fastml._runtime.pool import thread_count
from fastml._sources.engine import reading

_BUFFER_BYTES = 1 << 20  # without one, a column of a whole row group is read at once
_DICTIONARY_BYTES, _CODE_BYTES = 1 << 21, 2  # a column chunk that is larger has values spelled out
_HEX = np.frombuffer(bytes(range(256)).hex().encode(), np.uint16)
_UUID_DIGITS = np.delete(np.arange(36), [8, 13, 18, 23])


class ParquetFile:
    def __init__(self, path: Path) -> None:
        self.path, self._threaded = path, thread_count() > 1
        with reading(path, "Parquet"), pq.ParquetFile(path) as file:
            self.types, self.names = file.schema_arrow.types, file.schema_arrow.names
            self.n_rows: int = file.metadata.num_rows
            # Arrow gives these kinds of text as bytes, or as types that depend on its version.
            leaves = [
                leaf for leaf in file.schema if leaf.path == leaf.name and not leaf.max_repetition_level
            ]
            kinds = {leaf.name: leaf.logical_type.type for leaf in leaves}
            self._as_text = {name: _AS_TEXT[kind] for name, kind in kinds.items() if kind in _AS_TEXT}

    def contents(self, position: int) -> str | None:
        """What a column holds, in terms on which the files of one table must agree."""
        dtype = self.types[position]
        dtype = dtype.value_type if pa.types.is_dictionary(dtype) else dtype
        if pa.types.is_null(dtype) or not self.n_rows:
            return None
        textual = pa.types.is_string, pa.types.is_large_string, pa.types.is_string_view
        if self.names[position] in self._as_text or any(test(dtype) for test in textual):
            return "text"
        numeric = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
        return "numbers" if any(test(dtype) for test in numeric) else "dates or other values"

    def read(self, positions: list[int], n_rows: int) -> Iterator[tuple[int, list[pa.Array]]]:
        """The length and the columns of each batch. Text keeps the file's dictionary, if that has it all."""
        names = [self.names[j] for j in positions]
        text = {self.names[j] for j in positions if self.contents(j) == "text"} - set(self._as_text)
        with reading(self.path, "Parquet"):
            metadata = pq.read_metadata(self.path)
            parts: list[list[int] | None] = [None]
            if any(pa.types.is_nested(self.types[j]) for j in positions):
                # Arrow 17 can't join the dictionaries within a nested column across row groups.
                parts = [[group] for group in range(metadata.num_row_groups)]
            with pq.ParquetFile(
                self.path,
                metadata=metadata,
                read_dictionary=list(text - _spelled_out(metadata, text)),
                buffer_size=_BUFFER_BYTES,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # nanoseconds would wrap around after the year 2262
            ) as file:
                for groups in parts:
                    for batch in file.iter_batches(n_rows, groups, names, use_threads=self._threaded):
                        yield len(batch), [self._column(batch, name) for name in names]

    def _column(self, batch: pa.RecordBatch, name: str) -> pa.Array:
        column = batch.column(name)
        if pa.types.is_dictionary(column.type):  # Arrow copies a damaged file's codes unchecked
            column.validate(full=True)
        return self._as_text[name](getattr(column, "storage", column)) if name in self._as_text else column


def _spelled_out(metadata: Any, names: set[str]) -> set[str]:
    """The columns that some row group doesn't store as codes of a small dictionary.

    Asked for a dictionary, Arrow refuses delta encodings, and repeats all earlier plain values in each batch.
    """

    def is_coded(chunk: Any) -> bool:
        return (
            any("DICTIONARY" in encoding for encoding in chunk.encodings)
            and not any("DELTA" in encoding for encoding in chunk.encodings)
            and chunk.total_uncompressed_size <= _DICTIONARY_BYTES + _CODE_BYTES * chunk.num_values
        )

    groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
    return {
        leaf.path
        for j, leaf in enumerate(metadata.schema)
        if leaf.path in names and not all(is_coded(group.column(j)) for group in groups)
    }


def _bytes_as_text(column: pa.Array) -> pa.Array:
    return column.cast(pa.large_string())


def _uuids_as_text(uuids: pa.Array) -> pa.Array:
    filled = uuids.fill_null(pa.scalar(bytes(16), uuids.type))
    octets = np.frombuffer(filled.buffers()[1], np.uint8, 16 * len(filled), 16 * filled.offset)
    text = np.full((len(filled), 36), ord("-"), np.uint8)
    text[:, _UUID_DIGITS] = _HEX[octets].view(np.uint8).reshape(-1, 32)
    return pa.array(text.view("S36").ravel(), pa.string(), mask=np.asarray(uuids.is_null()))


_AS_TEXT = {"UUID": _uuids_as_text, "JSON": _bytes_as_text, "ENUM": _bytes_as_text}
