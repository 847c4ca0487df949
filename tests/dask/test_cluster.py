"""The same answers from separate processes, also when one of them dies."""

import os
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import WorkerPlugin
from numpy.testing import assert_allclose, assert_array_equal

import fastml
import fastml.dask as fd
from fastml import metrics
from fastml.preprocessing import StandardScaler
from tests.dask.spread import array, assert_same, frame, scored

pytestmark = pytest.mark.usefixtures("cluster")

Y, SCORES, WEIGHTS = scored(40_000)
SCORES[::2] = 0.5
SLICES = np.minimum(np.arange(len(Y)) % 50, 20)
TABLE = pd.DataFrame({"y": Y, "score": SCORES, "weight": WEIGHTS, "slice": SLICES})


def test_the_workers_are_separate_processes(cluster):
    assert len({os.getpid(), *cluster.run(os.getpid).values()}) == 3


@pytest.mark.parametrize("max_bins", [None, 256])
def test_evaluate(max_bins):
    rows = frame(TABLE)
    ours = fd.evaluate(rows.y, rows.score, sample_weight=rows.weight, by=rows["slice"], max_bins=max_bins)
    expected = fastml.Evaluator(max_bins=max_bins).update(Y, SCORES, sample_weight=WEIGHTS, by=TABLE["slice"])
    assert_same(ours, expected.result())


def test_metrics_of_persisted_arrays(cluster):
    y, scores = cluster.persist([array(Y), array(SCORES)])
    assert fd.roc_auc_score(y, scores) == metrics.roc_auc_score(Y, SCORES)
    assert fd.average_precision_score(y, scores) == pytest.approx(metrics.average_precision_score(Y, SCORES))
    assert_array_equal(fd.confusion_matrix(y, scores > 0.5), metrics.confusion_matrix(Y, SCORES > 0.5))
    assert_array_equal(
        fd.confusion_matrix_at_thresholds(y, scores, thresholds=[0.5, 0.7]),
        metrics.confusion_matrix_at_thresholds(Y, SCORES, thresholds=[0.5, 0.7]),
    )


def test_columns_of_a_shuffled_frame_stay_together():
    rows = dd.from_pandas(TABLE, npartitions=6).shuffle("slice")
    assert fd.roc_auc_score(rows.y, rows.score) == metrics.roc_auc_score(Y, SCORES)


def test_statistics_and_fitting():
    X = TABLE.to_numpy()
    assert_allclose(fd.describe(frame(TABLE)).var(), X.var(axis=0), rtol=1e-10)
    assert_allclose(fd.quantiles(frame(TABLE), [0.1, 0.5]), np.quantile(X, [0.1, 0.5], axis=0), rtol=1e-15)
    scaler = fd.fit(StandardScaler(), array(X))
    scaled = da.from_array(X, (15_000, -1)).map_blocks(scaler.transform, dtype=float)
    assert_allclose(scaled.compute(), (X - X.mean(axis=0)) / X.std(axis=0), atol=1e-10)


def test_an_error_on_a_worker_reaches_the_caller():
    with pytest.raises(ValueError, match=r"infinity at row 1\.\n.* partition 1"):
        fd.roc_auc_score(da.from_array([0, 1, 0, 1], 2), da.from_array([0, 1, 2, np.inf], 2))


@pytest.mark.parametrize("task", ["split_by_range", "rank_range"])
def test_a_worker_that_dies_midway_changes_nothing(cluster, tmp_path, task):
    class DieOnce(WorkerPlugin):
        """Ends the first worker that finishes such a task, with all the rows that it holds."""

        def transition(self, key, start, finish, **details):
            if finish == "memory" and isinstance(key, tuple) and key[0].startswith(task):
                try:
                    Path(tmp_path, "died").touch(exist_ok=False)
                except FileExistsError:
                    return
                os._exit(1)

    cluster.wait_for_workers(2, timeout=60)
    cluster.register_plugin(DieOnce(), name="die-once")
    try:
        ours = fd.evaluate(da.from_array(Y, 4000), da.from_array(SCORES, 4000))
    finally:
        cluster.wait_for_workers(2, timeout=60)
        cluster.unregister_worker_plugin("die-once")
    assert (tmp_path / "died").exists()
    assert_same(ours, fastml.evaluate(Y, SCORES))
