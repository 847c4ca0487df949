"""Two local workers, and scored rows that they generate."""

from contextlib import contextmanager

import numpy as np

PARTITION_ROWS = 1 << 23


@contextmanager
def two_workers(**options):
    """The client of two single-thread worker processes on loopback. All else is as Dask sets it."""
    from distributed import Client, LocalCluster

    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options |= {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def _partition(number, n_rows):
    rng = np.random.default_rng([0, number])
    scores = rng.random(n_rows)
    return rng.random(n_rows) < scores, scores


def generated(rows):
    """Lazy labels and calibrated, uniform float64 probabilities, whose expected AUC is 5/6."""
    import dask
    import dask.array as da

    step = min(PARTITION_ROWS, -(-rows // 8))
    sizes = [min(step, rows - start) for start in range(0, rows, step)]
    pairs = [dask.delayed(_partition, nout=2)(number, size) for number, size in enumerate(sizes)]
    return [
        da.concatenate([da.from_delayed(pair[j], (size,), dtype) for pair, size in zip(pairs, sizes)])
        for j, dtype in enumerate([bool, float])
    ]
