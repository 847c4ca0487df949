"""Evaluate a billion generated rows exactly, on two workers with 3 GB each.

    python -m benchmarks.billion [--rows N] [--spill FOLDER]

The rows take 9 bytes each, and what doesn't fit in the workers is spilled: allow 20 bytes of disk a
row. They are generated afresh in each of the two passes, and that is included in the time.
"""

import argparse
import resource
import sys
import time

import dask

import fastml.dask
from benchmarks.cluster import generated, two_workers


def peak_memory():
    """The most bytes that this process has had resident."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def usage(dask_worker):
    spilled = dask_worker.data.cumulative_metrics.get(("disk-write", "bytes"), 0)
    return peak_memory(), dask_worker.transfer_outgoing_bytes_total, spilled


def timed(job, *args, **options):
    start = time.perf_counter()
    answer = job(*args, **options)
    return answer, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=10**9)
    parser.add_argument("--memory-limit", default="3GB", help="of each worker")
    parser.add_argument("--spill", help="a folder on disk; the default is the temporary one")
    options = parser.parse_args()
    rows = options.rows

    with (
        two_workers(memory_limit=options.memory_limit, local_directory=options.spill) as client,
        client.as_current(),
        dask.config.set(scheduler="distributed"),
    ):
        fastml.dask.evaluate(*generated(min(rows, 10**6)))  # compiles
        before = client.run(usage)
        result, seconds = timed(fastml.dask.evaluate, *generated(rows))
        after = client.run(usage)
        fastml.dask.evaluate(*generated(min(rows, 10**6)), max_bins=1 << 16)
        binned, binned_seconds = timed(fastml.dask.evaluate, *generated(rows), max_bins=1 << 16)

    if before.keys() != after.keys():
        sys.exit("A worker was restarted, so its memory and traffic are unknown.")
    low, high = binned.roc_auc_bounds
    if result.n_rows != rows or not low <= result.roc_auc <= high:
        sys.exit(f"The AUC of {result.n_rows:,} rows, {result.roc_auc}, is not between {low} and {high}.")
    moved, spilled = (sum(after[worker][j] - before[worker][j] for worker in after) for j in (1, 2))
    peaks = " and ".join(f"{used[0] / 1e9:.2f}" for used in after.values())
    print(f"rows             {rows:,}")
    print(f"exact AUC        {result.roc_auc:.12f}")
    print(f"time             {seconds:.1f} s, or {seconds / rows * 1e9:.1f} ns a row")
    print(f"peak memory      {peaks} GB in the workers, {peak_memory() / 1e9:.2f} GB in the client")
    print(f"between workers  {moved / rows:.2f} bytes a row")
    print(f"spilled to disk  {spilled / rows:.2f} bytes a row")
    print(f"with max_bins    {low:.12f} to {high:.12f}, in {binned_seconds:.1f} s")


if __name__ == "__main__":
    main()
