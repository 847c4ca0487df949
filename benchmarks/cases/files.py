"""Predictions read from files: `data=`, `describe` and the command."""

import subprocess
import sys
from collections import deque
from functools import cache
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fastml
from benchmarks.prediction_files import write_predictions
from benchmarks.registry import Contest, case

M = 1_000_000
POLARS_SCRIPT = """
import sys, polars as pl
positives, ranks = pl.col("fraud").sum().cast(float), pl.col("risk").rank().filter(pl.col("fraud") == 1).sum()
auc = (ranks - positives * (positives + 1) / 2) / (positives * (pl.len() - positives))
print(pl.scan_parquet(sys.argv[1]).select(auc).collect().item())
"""


@cache
def folder(rows, suffix):
    """Ten files, which are deleted at exit."""
    made = TemporaryDirectory()
    write_predictions(Path(made.name), rows, 10)
    if suffix == "csv":
        import polars as pl

        for path in list(Path(made.name).iterdir()):
            pl.read_parquet(path).write_csv(path.with_suffix(".csv"))
            path.unlink()
    return made


def pattern(rows, suffix):
    return f"{folder(rows, suffix).name}/*.{suffix}"


def scan(files):
    import polars as pl

    return pl.scan_csv(files) if files.endswith("csv") else pl.scan_parquet(files)


def polars_auc():
    import polars as pl

    positives = pl.col("fraud").sum().cast(float)
    ranks = pl.col("risk").rank().filter(pl.col("fraud") == 1).sum()
    return ((ranks - positives * (positives + 1) / 2) / (positives * (pl.len() - positives))).alias("auc")


def decoding(files, *columns):
    """The floor: the engine's own reading of the columns, with none of our checks."""

    def with_duckdb():
        import duckdb

        return duckdb.read_csv(files).select(*columns).fetchnumpy()

    def with_pyarrow():
        import pyarrow.parquet as pq

        for path in glob(files):
            deque(pq.ParquetFile(path, read_dictionary=["country"]).iter_batches(1 << 20), 0)

    return ("DuckDB's parsing", with_duckdb) if columns else ("pyarrow's decoding", with_pyarrow)


def printed(files, **options):
    result = fastml.evaluate("fraud", "risk", data=files, **options)
    str(result)
    return result


@case("evaluate(data=) of ten Parquet files, printed", rows=30 * M, goal=12, suffix="parquet")
@case("evaluate(data=) of ten CSV files, printed", rows=10 * M, goal=1, suffix="csv")
def whole_report(rows, suffix):
    files = pattern(rows, suffix)
    peers = {"Polars, the AUC alone": lambda: scan(files).select(polars_auc()).collect().item()}
    return Contest(
        lambda: printed(files).roc_auc,
        peers,
        floor=decoding(files, "fraud", "risk") if suffix == "csv" else None,
    )


@case("evaluate(data=) of ten Parquet files, 50 text slices, printed", rows=30 * M, goal=4)
def sliced_report(rows):
    files = pattern(rows, "parquet")

    def polars():
        return scan(files).group_by("country").agg(polars_auc()).sort("country").collect()["auc"].to_numpy()

    return Contest(lambda: printed(files, by="country").slices["roc_auc"], {"Polars, AUC by group": polars})


@case("describe of ten Parquet files", rows=30 * M, goal=1)
def describe(rows):
    files = pattern(rows, "parquet")

    def polars():
        import polars as pl

        numbers = pl.col("fraud", "risk", "amount").cast(float)
        statistics = [getattr(numbers, name)().name.suffix(name) for name in ("mean", "std", "min", "max")]
        return np.array(scan(files).select(*statistics, pl.all().null_count()).collect().row(0)[:3])

    return Contest(
        lambda: fastml.stats.describe(files).mean[[0, 1, 3]], {"Polars": polars}, floor=decoding(files)
    )


@case("fastml evaluate of ten Parquet files, as a new process", rows=30 * M)
def command(rows):
    files = pattern(rows, "parquet")

    def python(*arguments):
        return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True).stdout

    def in_report(report, auc):
        assert f"{float(auc):.4f}" in report

    return Contest(
        lambda: python("-m", "fastml", "evaluate", files, "--label", "fraud", "--score", "risk"),
        {"Polars, the AUC alone": lambda: python("-c", POLARS_SCRIPT, files)},
        in_report,
    )
