"""Rows stay paired after Dask has moved them, or the call is refused."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastml
import fastml.dask as fd
from fastml import metrics
from fastml.dask._partitions import Partitions
from fastml.preprocessing import StandardScaler
from tests.dask.spread import assert_same, scored

Y, SCORES, WEIGHTS = scored(400)
TABLE = pd.DataFrame({"id": range(400), "y": Y, "s": SCORES, "w": WEIGHTS, "k": np.arange(400) % 3})
AUC = metrics.roc_auc_score(Y, SCORES)


def joined(**options):
    left = dd.from_pandas(TABLE[["id", "y", "k"]], npartitions=4)
    right = TABLE[["id", "s", "w"]].sample(frac=1, random_state=0, ignore_index=True)
    return left.merge(dd.from_pandas(right, npartitions=3), on="id", **options)


MOVES = {
    "merge": joined,
    "broadcast": lambda: joined(broadcast=True, shuffle_method="tasks"),
    "shuffle": lambda: dd.from_pandas(TABLE, npartitions=4).shuffle("id"),
    "tasks": lambda: dd.from_pandas(TABLE, npartitions=4).shuffle("id", shuffle_method="tasks"),
    "set_index": lambda: dd.from_pandas(TABLE, npartitions=4).set_index("k"),
    "groupby": lambda: dd.from_pandas(TABLE, npartitions=4).groupby("id").max(split_out=3),
}


def check_pairing(rows):
    assert fd.roc_auc_score(rows.y, rows.s) == AUC
    assert fd.roc_auc_score(rows.y, rows.s.repartition(npartitions=2)) == AUC
    matrix = rows[["y", "s"]].to_dask_array()
    assert fd.roc_auc_score(matrix[:, 0], matrix[:, 1]) == AUC
    for apart in ((rows.y, rows.s.values), (rows.y.values, rows.s.values)):
        with pytest.raises(ValueError, match=r"y_true and y_score can't be paired.*persist"):
            fd.roc_auc_score(*apart)
    kept = rows.persist()
    assert fd.roc_auc_score(kept.y, kept.s.values) == AUC


@pytest.mark.parametrize("move", MOVES)
def test_moved_rows_on_threads(move):
    with dask.config.set(scheduler="threads"):
        check_pairing(MOVES[move]())


@pytest.mark.parametrize("move", ["merge", "shuffle"])
def test_moved_rows_on_a_cluster(cluster, move):
    with dask.config.set({"dataframe.shuffle.method": "p2p"}):
        check_pairing(MOVES[move]())
        check_pinning(MOVES[move]())


def test_weights_and_slices_stay_with_their_rows():
    rows = joined()
    weights, by = rows.w.repartition(npartitions=2), {"k": rows.k}
    with dask.config.set(scheduler="threads"):
        expected = fastml.evaluate(Y, SCORES, sample_weight=WEIGHTS, by={"k": TABLE.k})
        assert_same(fd.evaluate(rows.y, rows.s, sample_weight=weights, by=by), expected)
        found = fd.quantiles(rows[["s"]], [0.3], method="inverted_cdf", sample_weight=weights)
    assert_allclose(
        found, fastml.stats.quantiles(TABLE[["s"]], [0.3], method="inverted_cdf", sample_weight=WEIGHTS)
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda rows, apart: fd.evaluate(rows.y, rows.s, by=[rows.k, apart]),
        lambda rows, apart: fd.average_precision_score(rows.y, rows.s, sample_weight=apart),
        lambda rows, apart: fd.confusion_matrix(rows.y, rows.s > 0.5, sample_weight=apart),
        lambda rows, apart: fd.confusion_matrix_at_thresholds(rows.y, apart, thresholds=[0.5]),
        lambda rows, apart: fd.describe(rows[["s"]], sample_weight=apart),
        lambda rows, apart: fd.quantiles(rows[["s"]], [0.5], method="inverted_cdf", sample_weight=apart),
        lambda rows, apart: fd.fit(StandardScaler(), rows[["s"]], sample_weight=apart),
    ],
)
def test_every_function_refuses_an_argument_from_another_run(call):
    rows = joined()
    with pytest.raises(ValueError, match="can't be paired"):
        call(rows, rows.w.values)


def test_a_shuffled_column_is_not_paired_with_an_unshuffled_one():
    rows = dd.from_pandas(TABLE, npartitions=4)
    with pytest.raises(ValueError, match="can't be paired"):
        fd.roc_auc_score(rows.y, rows.shuffle("id").s)


def test_arrays_in_a_chosen_order_are_not_taken_for_shuffled_frames():
    order = np.random.default_rng(0).permutation(400)
    assert fd.roc_auc_score(da.from_array(Y, 100)[order], da.from_array(SCORES, 100)[order]) == AUC


def listed(X, groups):
    return X.tolist(), groups is None


def check_pinning(rows):
    def draw(part):
        return part.sample(frac=0.5)

    rows = rows.map_partitions(draw, meta=rows._meta)
    partitions = Partitions(X=rows.s, groups=rows.k)
    partitions.pin()
    first, second = partitions.fold(listed, list), partitions.without("groups").fold(listed, list)
    for (values, had_no_groups), (again, has_no_groups) in zip(first, second, strict=True):
        assert_array_equal(values, again)
        assert has_no_groups and not had_no_groups


def test_pinned_rows_are_the_same_in_every_pass():
    check_pinning(joined())
