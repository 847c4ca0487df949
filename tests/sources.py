"""One Arrow table as each kind of source. Files go into the given folder."""

import json

import duckdb
import polars as pl
import pyarrow.csv
import pyarrow.parquet

CONNECTION = duckdb.connect()


def _files(suffix, write):
    def save(table, folder):
        middle = len(table) // 3
        write(table[:middle], folder / f"a{suffix}")
        write(table[middle:], folder / f"b{suffix}")
        return folder

    return save


def _write_json_lines(table, path):
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in table.to_pylist()))


SOURCES = {
    "Arrow": lambda table, _: table,
    "pandas": lambda table, _: table.to_pandas().set_axis(range(len(table), 0, -1)),
    "Polars": lambda table, _: pl.from_arrow(table),
    "LazyFrame": lambda table, _: pl.from_arrow(table).lazy(),
    "relation": lambda table, _: CONNECTION.from_arrow(table),
    "stream": lambda table, _: table.to_reader(max_chunksize=70),
    "Parquet": _files(".parquet", pyarrow.parquet.write_table),
    "CSV": _files(".csv", pyarrow.csv.write_csv),
    "JSON Lines": _files(".jsonl", _write_json_lines),
}
