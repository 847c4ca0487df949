"""Rows that workers hold, against the same rows in this process."""

import weakref
from contextlib import ExitStack

from ..cluster import generated, two_workers
from ..registry import Contest, case


@case("Exact AUC on two single-thread Dask workers", rows=100_000_000, goal=1 / 6)
def distributed_auc(rows):
    import dask
    from distributed import wait

    import fastml.dask
    from fastml import metrics

    y, scores = dask.compute(*generated(rows), scheduler="synchronous")
    # Starting a cluster sets OMP_NUM_THREADS=1 in this process too, so the thread count is settled first.
    metrics.roc_auc_score(y, scores)
    stack = ExitStack()
    client = stack.enter_context(two_workers())
    spread = client.persist(generated(rows))
    with client.as_current():
        wait(spread)

    def on_the_cluster():
        with client.as_current(), dask.config.set(scheduler="distributed"):
            return fastml.dask.roc_auc_score(*spread)

    weakref.finalize(on_the_cluster, stack.close)
    return Contest(on_the_cluster, {"fastml in memory": lambda: metrics.roc_auc_score(y, scores)})
