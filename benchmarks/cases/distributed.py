"""Rows that Dask holds, against the same rows in this process."""

import weakref
from contextlib import ExitStack

import numpy as np

from ..cluster import generated, two_workers
from ..registry import Contest, case


def _on_two_workers(rows, job):
    """`job(module, y, scores)`, with `fastml.dask` on rows that the workers hold and `fastml` in memory."""
    import dask
    from distributed import wait

    import fastml.dask

    y, scores = dask.compute(*generated(rows), scheduler="synchronous")
    # Starting a cluster sets OMP_NUM_THREADS=1 in this process too, so the thread count is settled first.
    job(fastml, y, scores)
    stack = ExitStack()
    client = stack.enter_context(two_workers())
    spread = client.persist(generated(rows))
    with client.as_current():
        wait(spread)

    def on_the_cluster():
        with client.as_current(), dask.config.set(scheduler="distributed"):
            return job(fastml.dask, *spread)

    weakref.finalize(on_the_cluster, stack.close)
    return Contest(
        on_the_cluster, {"fastml in memory": lambda: job(fastml, y, scores)}, yardsticks=("fastml in memory",)
    )


def _metrics(result):
    return result.roc_auc, result.average_precision, result.log_loss, result.f1, result.interval("roc_auc")


@case("Exact AUC on two single-thread Dask workers", rows=100_000_000, goal=1 / 6)
def distributed_auc(rows):
    return _on_two_workers(
        rows, lambda module, *data: getattr(module, "metrics", module).roc_auc_score(*data)
    )


@case("Exact evaluation on two single-thread Dask workers", rows=100_000_000, goal=1 / 6)
def distributed_evaluation(rows):
    return _on_two_workers(rows, lambda module, *data: _metrics(module.evaluate(*data)))


@case("Evaluation of 5 classes by slice on Dask's threads", rows=10_000, goal=1)
@case("Evaluation of 5 classes by slice on Dask's threads", rows=2_000_000, goal=2)
def classes_by_slice(rows):
    import dask
    import dask.array as da

    import fastml.dask

    rng = np.random.default_rng(0)
    columns = rng.integers(0, 5, rows), rng.dirichlet(np.ones(5), rows), rng.integers(0, 4, rows)
    y, scores, by = (da.from_array(each, (-(-rows // 4), *each.shape[1:])) for each in columns)

    def ours():
        result = fastml.dask.evaluate(y, scores, by=by)
        return [result.roc_auc, *result.slices["roc_auc"]]

    def gathered():
        from sklearn.metrics import roc_auc_score

        truth, probabilities, keys = dask.compute(y, scores, by)
        parts = [slice(None), *(keys == key for key in range(4))]
        return [roc_auc_score(truth[part], probabilities[part], multi_class="ovr") for part in parts]

    return Contest(ours, {"compute, then scikit-learn's AUCs": gathered})
