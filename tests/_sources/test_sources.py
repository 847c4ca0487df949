"""Every kind of source gives the same rows; paths, partitions and the reading loop."""

import threading
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastml
from fastml._sources.batches import Role, consume
from fastml._sources.engine import connect
from fastml._sources.names import column_positions
from fastml._sources.opening import open_source
from tests.sources import CONNECTION, SOURCES

TABLE = pa.table({"n": np.arange(200), "other": ["x"] * 200, "half": np.arange(200) / 2})


def read(data, *names):
    reader = open_source(data, dict.fromkeys(names, Role.KEY) or None)
    values = {name: [] for name in reader.names}

    def add(batch):
        for name, column in zip(batch.names, batch.columns):
            values[name] += column.to_list() if hasattr(column, "to_list") else column.to_pylist()

    consume(reader, lambda batch: batch, add, progress=False)
    return values


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


@pytest.mark.parametrize("kind", SOURCES)
def test_only_the_named_columns_arrive_in_order(kind, tmp_path, either_path):
    found = read(SOURCES[kind](TABLE, tmp_path), " Half", "n")
    assert found == {" Half": TABLE["half"].to_pylist(), "n": list(range(200))}


@pytest.mark.parametrize("kind", SOURCES)
def test_names_and_paths_stay_text(kind, tmp_path):
    name = "^a\"; SELECT 'b' -- .*$"
    folder = tmp_path / "it's [a] $path"
    folder.mkdir()
    assert read(SOURCES[kind](TABLE.rename_columns([name, "b", "c"]), folder), name) == {
        name: list(range(200))
    }


def test_other_columns_of_a_query_are_never_computed():
    relation = CONNECTION.sql("SELECT range AS n, error('computed') AS bad FROM range(3)")
    lazy = pl.LazyFrame({"n": [0, 1, 2], "bad": "x"}).with_columns(pl.col("bad").cast(int))
    assert read(relation, "n") == read(lazy, "n") == {"n": [0, 1, 2]}


def test_nothing_can_be_downloaded():
    settings = "current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions')"
    assert connect().execute(f"SELECT {settings}").fetchone() == (False, False)


def test_names_match_exactly_before_loosely():
    assert column_positions(["Score", "score", " Y", 3], ["score", "y", 3]) == [1, 2, 3]
    with pytest.raises(ValueError, match=r"no column 'frauds'\. Did you mean 'Fraud'"):
        column_positions(["id", "Fraud"], ["frauds"])


def test_parquet_columns_that_differ_only_in_case(tmp_path):
    assert read(write(tmp_path / "a.parquet", S=[1], s=[2]), "s") == {"s": [2]}


def test_folders_globs_and_lists(tmp_path):
    first = write(tmp_path / "day=2026-03-01/shard=10/a.parquet", n=[1])
    second = write(tmp_path / "day=a%2Fb/shard=__HIVE_DEFAULT_PARTITION__/a.parquet", n=[2])
    write(tmp_path / "_temporary/a.parquet", n=[3])
    (tmp_path / "_SUCCESS").touch()
    for data in (tmp_path, f"{tmp_path}/day=*", f"{tmp_path}/day*/**/*.parquet", [first, str(second)]):
        assert read(data) == {"n": [1, 2], "day": ["2026-03-01", "a/b"], "shard": [10, None]}
    assert read(tmp_path, "day") == {"day": ["2026-03-01", "a/b"]}


def test_a_file_named_like_a_glob_is_that_file(tmp_path):
    write(tmp_path / "a1.parquet", n=[1])
    assert read(write(tmp_path / "a[1].parquet", n=[2])) == {"n": [2]}


def test_skipped_files_are_mentioned(tmp_path):
    write(tmp_path / "a.parquet", n=[1])
    (tmp_path / "b.csv.bz2").touch()
    with pytest.warns(UserWarning, match=r"Skipped 1 file .*b\.csv\.bz2"):
        assert read(tmp_path) == {"n": [1]}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (partial(write, m=[1]), r"b\.parquet has no column 'n'"),
        (partial(write, n=[1], m=[1]), r"b\.parquet has a column 'm', but .*a\.parquet does not"),
        (partial(write, n=["1"]), r"'n' holds numbers in .*a\.parquet, but text in .*b\.parquet"),
        (lambda path: path.write_bytes(write(path, n=[1]).read_bytes()[:-9]), r"b\.parquet is cut short"),
        (lambda path: path.with_suffix(".csv").write_text("n\n1\n"), "mix Parquet"),
        (lambda path: path.symlink_to("a.parquet"), "named twice"),
        (lambda path: path.with_name("_delta_log").mkdir(), "deleted rows"),
    ],
)
def test_files_that_disagree_are_refused_before_reading(tmp_path, spoil, message):
    write(tmp_path / "a.parquet", n=[1])
    spoil(tmp_path / "b.parquet")
    with pytest.raises(ValueError, match=message):
        open_source(tmp_path, None)


def test_what_is_not_a_source(tmp_path):
    (tmp_path / "book.xlsx").touch()
    for data, error, message in [
        (tmp_path / "none.csv", FileNotFoundError, "No file or folder"),
        ("", FileNotFoundError, "No file or folder"),
        (tmp_path, FileNotFoundError, "no data files"),
        (tmp_path / "book.xlsx", ValueError, "unknown format"),
        (f"file://{tmp_path}/a.csv", ValueError, "not a local path"),
        (np.zeros((2, 2)), TypeError, "got ndarray"),
        (pd.Series([1]), TypeError, "got Series"),
    ]:
        with pytest.raises(error, match=message):
            open_source(data, None)


def test_reading_runs_ahead_on_a_thread_but_only_so_far(tiny_chunks):
    readers, leads = [], []
    table = pa.table({"n": np.arange(2000)})

    def prepare(batch):
        readers.append(threading.current_thread())
        return len(readers)

    consume(open_source(table, None), prepare, lambda number: leads.append(len(readers) - number), False)
    assert len(leads) > 20
    assert max(leads) <= 2
    assert threading.current_thread() not in readers
    assert not readers[0].is_alive()


def test_a_user_s_stream_is_read_on_the_user_s_thread():
    def batches():
        yield pa.record_batch({"thread": [threading.get_ident()]})

    stream = pa.RecordBatchReader.from_batches(pa.schema({"thread": pa.int64()}), batches())
    with fastml.threads(2):
        assert read(stream) == {"thread": [threading.get_ident()]}
