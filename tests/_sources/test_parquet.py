"""Parquet files give the same values however their writer encoded them."""

import uuid
from datetime import datetime

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastml._sources.parquet import ParquetFile

WORDS = ["b", None, "", "é", "a"] * 60


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows.parquet"


def read(path, position=0):
    return [value for _, (column,) in ParquetFile(path).read([position], 70) for value in column.to_pylist()]


@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
@pytest.mark.parametrize("dtype", [pa.string(), pa.large_string()])
def test_text_in_every_encoding(path, encoding, dtype):
    options = {"use_dictionary": False, "column_encoding": {"c": encoding}} if encoding else {}
    pq.write_table(pa.table({"c": pa.array(WORDS, dtype)}), path, row_group_size=101, **options)
    assert read(path) == WORDS
    _, (first,) = next(ParquetFile(path).read([0], 70))
    assert pa.types.is_dictionary(first.type) == (encoding is None)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["é", "unused", "b", "a", ""])])
def test_text_from_polars(path, dtype):
    pl.DataFrame({"c": pl.Series(WORDS, dtype=dtype)}).write_parquet(path, row_group_size=101)
    assert read(path) == WORDS


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_a_batch_of_distinct_text_does_not_carry_the_earlier_ones(path, use_dictionary):
    text = pa.array(np.arange(10**14, 10**14 + 200_000)).cast(pa.string())
    pq.write_table(pa.table({"c": text}), path, use_dictionary=use_dictionary)
    sizes = [column.nbytes for _, (column,) in ParquetFile(path).read([0], 20_000)]
    assert max(sizes) < text.nbytes / 5


def test_uuids_and_json_are_text(path):
    ids = [None if i % 7 == 3 else str(uuid.UUID(int=i * 3**75)) for i in range(300)]
    with duckdb.connect() as connection:
        rows = connection.from_arrow(pa.table({"id": ids, "n": range(300)}))
        rows.select("id::UUID AS id, n::JSON AS n").write_parquet(str(path))
    assert [ParquetFile(path).contents(j) for j in range(2)] == ["text", "text"]
    assert read(path) == ids
    assert read(path, 1) == list(map(str, range(300)))


def test_far_timestamps_as_spark_writes_them(path):
    times = [datetime(1, 1, 1), datetime(2020, 5, 6, 7, 8, 9, 10), datetime(9999, 12, 31)]
    pq.write_table(pa.table({"c": times}), path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(path) == times


def test_lists_of_categories_across_row_groups(path):
    lists = pa.ListArray.from_arrays(np.arange(301), pa.array(WORDS).dictionary_encode())
    pq.write_table(pa.table({"c": lists}), path, row_group_size=101)
    assert read(path) == [[word] for word in WORDS]


def test_names_with_dots_or_in_another_case(path):
    columns = {"c": [{"a": 1, "b": 2}] * 300, "c.a": WORDS, "C.A": WORDS[::-1], "": list(range(300))}
    pq.write_table(pa.table(columns), path)
    assert [read(path, j) for j in range(4)] == list(columns.values())


def test_rows_are_counted_when_no_column_is_wanted(path):
    pq.write_table(pa.table({"c": WORDS}), path, row_group_size=101)
    assert sum(n_rows for n_rows, _ in ParquetFile(path).read([], 70)) == 300


def test_codes_beyond_the_dictionary_are_damage(path):
    pq.write_table(pa.table({"c": list("abcde") * 600}), path, compression="none")
    content = bytearray(path.read_bytes())
    content[500:510] = b"\xff" * 10
    path.write_bytes(content)
    with pytest.raises(ValueError, match="damaged or not Parquet"):
        read(path)
