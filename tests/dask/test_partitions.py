import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastml.dask as fd
from fastml import metrics
from fastml._runtime.pool import thread_count
from fastml.dask._partitions import Partitions
from tests.dask.spread import array, frame, scored

Y, SCORES, _ = scored(600)
AUC = metrics.roc_auc_score(Y, SCORES)
TABLE = pd.DataFrame({"y": Y, "score": SCORES})


@pytest.mark.parametrize(
    ("y", "scores"),
    [
        (da.from_array(Y, 70), da.from_array(SCORES, 250)),
        (da.from_array(Y, ((100, 500),)), da.from_array(SCORES, ((500, 100),))),
        (array(Y), da.from_array(SCORES, 250)),
        (frame(TABLE).y, array(SCORES)),
        (frame(TABLE).y, dd.from_pandas(TABLE, npartitions=1).score),
        (frame(TABLE)[["y"]], da.from_array(SCORES[:, None], 250)),
    ],
)
def test_arguments_may_be_cut_differently(y, scores):
    assert fd.roc_auc_score(y, scores) == AUC


def test_rows_filtered_from_parquet_files(tmp_path):
    dd.from_pandas(TABLE.assign(other=1.5, more="text"), npartitions=12).to_parquet(tmp_path)
    rows = dd.read_parquet(tmp_path)
    rows, kept = rows[rows.score > 0.3], SCORES > 0.3
    assert fd.roc_auc_score(rows.y, rows.score) == metrics.roc_auc_score(Y[kept], SCORES[kept])


def test_columns_of_files_that_dask_would_join_differently(tmp_path):
    wide = TABLE.assign(**dict.fromkeys("abcdefgh", SCORES))
    dd.from_pandas(wide, npartitions=12).to_parquet(tmp_path / "wide")
    dd.from_pandas(wide[["score"]], npartitions=12).to_parquet(tmp_path / "narrow")
    rows = dd.read_parquet(tmp_path / "wide")
    assert fd.roc_auc_score(rows.y, dd.read_parquet(tmp_path / "narrow").score) == AUC
    assert fd.roc_auc_score(rows.y, rows.map_partitions(lambda part: part.a)) == AUC
    assert fd.roc_auc_score(rows.y, rows[list("abcde")].to_dask_array()[:, 0]) == AUC


def test_only_the_columns_in_use_are_read():
    read = set()

    def load(number, columns=None):
        read.update(columns or ["all"])
        return TABLE.assign(other=0)[number::3][columns or slice(None)]

    rows = dd.from_map(load, range(3), meta=TABLE.assign(other=0)[:0])
    assert fd.roc_auc_score(rows.y, rows.score) == AUC
    assert read == {"y", "score"}


def test_rows_that_were_sorted_or_joined():
    rows = dd.from_pandas(TABLE.assign(key=np.arange(600) % 7), npartitions=5)
    names = dd.from_pandas(pd.DataFrame({"key": range(7), "name": list("abcdefg")}), npartitions=2)
    for moved in (rows.sort_values("key"), rows.set_index("key"), rows.merge(names, on="key")):
        assert fd.roc_auc_score(moved.y, moved.score) == AUC


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
def test_each_task_has_one_thread(scheduler):
    with dask.config.set(scheduler=scheduler):
        assert fd.roc_auc_score(array(Y), array(SCORES)) == AUC
        assert Partitions(X=array(Y)).fold(lambda X: thread_count(), max) == 1


def test_partitions_of_different_dtypes():
    def mixed(first):
        blocks = [dask.delayed(np.array(values)) for values in (first, [1.5, 2.5])]
        return da.concatenate([da.from_delayed(block, (2,), float) for block in blocks])

    y = da.from_array([0, 1, 0, 1], 2)
    assert fd.roc_auc_score(y, mixed([1, 2])) == 1
    with pytest.raises(ValueError, match="round integers"):
        fd.roc_auc_score(y, mixed([2**60, 2**60 + 1]))


def test_data_that_changes_between_passes_is_refused():
    rng = np.random.default_rng(0)
    fickle = da.zeros(600, chunks=200).map_blocks(lambda block: rng.random(len(block)), dtype=float)
    with pytest.raises(ValueError, match="persist"):
        fd.quantiles(fickle, np.linspace(0, 1, 11))
    with pytest.raises(ValueError, match="persist"):
        fd.evaluate(da.from_array(Y, 200), da.from_array(SCORES, 200), by=fickle)


def test_mismatched_arguments_are_refused():
    with pytest.raises(ValueError, match="y_true has 599, y_score has 600"):
        fd.roc_auc_score(da.from_array(Y[1:], 100), da.from_array(SCORES, 100))
    with pytest.raises(ValueError, match=r"partition \d: y_true has \d+, y_score has 300"):
        fd.roc_auc_score(array(Y, (200, 400)), array(SCORES, (300, 300)))
    with pytest.raises(ValueError, match="no rows"):
        fd.roc_auc_score(array(Y[:0], (0, 0)), array(SCORES[:0], (0, 0)))
    with pytest.raises(ValueError, match="no rows"):
        fd.confusion_matrix(array(Y[:0], (0, 0)), array(Y[:0], (0, 0, 0)))
    with pytest.raises(TypeError, match="y_true must be a Dask array"):
        fd.roc_auc_score(Y, array(SCORES))
    with pytest.raises(ValueError, match="dimensions"):
        fd.describe(da.zeros((2, 2, 2)))


def test_an_array_cut_along_its_columns():
    X = np.arange(24.0).reshape(6, 4)
    assert_array_equal(fd.describe(da.from_array(X, (4, 3))).mean, X.mean(axis=0))
