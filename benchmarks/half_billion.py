"""Evaluate half a billion rows from Parquet files, exactly and in fixed memory.

    python -m benchmarks.half_billion [--rows N] [--folder FOLDER]

The files take about 8 bytes of disk a row. Each evaluation runs in a new process, whose peak memory
includes Python, the libraries and the reader.
"""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import fastml
from benchmarks.billion import peak_memory
from benchmarks.prediction_files import write_predictions

ROWS_PER_FILE = 5_000_000


def evaluate(data, max_bins):
    start = time.perf_counter()
    result = fastml.evaluate("fraud", "risk", data=data, max_bins=max_bins)
    str(result)
    bounds = result.roc_auc_bounds if max_bins else (result.roc_auc, result.roc_auc)
    return result.n_rows, bounds, time.perf_counter() - start, peak_memory()


def in_new_process(job, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(job, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=500_000_000)
    parser.add_argument("--folder", help="on disk, for the files; the default is the temporary one")
    options = parser.parse_args()
    rows = options.rows

    with TemporaryDirectory(dir=options.folder) as folder:
        # Not here, since a new process starts with its parent's peak.
        in_new_process(write_predictions, Path(folder), rows, -(-rows // ROWS_PER_FILE))
        runs = []
        for max_bins in (None, 1 << 16):
            in_new_process(evaluate, min(Path(folder).iterdir()), max_bins)  # compiles
            runs.append(in_new_process(evaluate, folder, max_bins))

    (n_rows, (auc, _), seconds, peak), (n_binned, (low, high), binned_seconds, binned_peak) = runs
    if not (n_rows == n_binned == rows and low <= auc <= high):
        sys.exit(f"The AUC of {n_rows:,} rows, {auc}, is not between {low} and {high}, of {n_binned:,} rows.")
    print(f"rows           {rows:,}")
    print(f"exact AUC      {auc:.12f}, in {seconds:.1f} s")
    print(f"  peak memory  {peak / 1e9:.2f} GB, or {peak / rows:.2f} bytes a row")
    print(f"with max_bins  {low:.12f} to {high:.12f}, in {binned_seconds:.1f} s")
    print(f"  peak memory  {binned_peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
