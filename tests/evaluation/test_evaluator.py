import pickle
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from fastml import Comparer, Evaluator, evaluate
from tests import naive
from tests.estimator_checks import assert_plain_pickle
from tests.naive import assert_same_json, scored


def streamed(cuts, y, scores, weights=None, by=None, **settings):
    """Batches dealt out to three evaluators, which are pickled and merged."""
    workers = [Evaluator(**settings) for _ in range(3)]
    for i, rows in enumerate(np.split(np.arange(len(y)), sorted(cuts))):
        optional = {"sample_weight": weights, "by": by}
        optional = {name: array[rows] for name, array in optional.items() if array is not None}
        workers[i % 3].update(y[rows], scores[rows], **optional)
    return workers[0].merge(pickle.loads(pickle.dumps(workers[1]))).merge(workers[2])


CUTS = st.lists(st.integers(0, 200), max_size=6)


@given(scored(max_rows=200), CUTS, st.booleans())
def test_any_batching_equals_evaluate(either_path, case, cuts, sliced):
    y, scores, weights = case
    by = np.array(["u", "v", None])[np.arange(len(y)) // 7 % 3] if sliced else None
    expected = evaluate(y, scores, sample_weight=weights, by=by, cost_fn=3)
    assert_same_json(streamed(cuts, y, scores, weights, by, cost_fn=3).result().to_dict(), expected.to_dict())


@given(scored(max_rows=200), CUTS, st.sampled_from([4, 9, 300]), st.booleans())
def test_bins_bound_the_auc_whatever_the_batching(either_path, case, cuts, max_bins, sliced):
    y, scores, weights = case
    by, settings = np.arange(len(y)) % 2 if sliced else None, {"threshold": 0.3, "max_bins": max_bins}
    evaluator = streamed(cuts, y, scores, weights, by, **settings)
    result, exact = evaluator.result(), evaluate(y, scores, threshold=0.3, sample_weight=weights, by=by)
    low, high = result.roc_auc_bounds
    assert low <= exact.roc_auc <= high
    assert result.confusion_matrix.ravel().tolist() == naive.counts(y, scores, 0.3, weights)
    assert result.log_loss == pytest.approx(exact.log_loss)
    assert len(evaluator._bins.entries.scores) <= 2 * max_bins * (1 + sliced)
    assert_same_json(result.to_dict(), streamed([], y, scores, weights, by, **settings).result().to_dict())
    if sliced:
        aucs = exact.slices["roc_auc"]
        assert not (
            (aucs < result.slices["roc_auc_at_least"]) | (aucs > result.slices["roc_auc_at_most"])
        ).any()


@pytest.mark.parametrize(
    ("shift", "spread", "centre"), [(0, 1, 0), (1, 1, 0), (1, 1, -3), (2, 5, 0), (1, 3, 9)]
)
@pytest.mark.parametrize("link", [np.asarray, expit])
def test_bounds_are_tight(link, shift, spread, centre):
    y, logits = naive.binormal(np.random.default_rng(0), 300_000, 300_000, shift)
    scores = link((logits - shift / 2) * spread + centre)
    low, high = Evaluator(max_bins=65_536).update(y, scores).result().roc_auc_bounds
    assert low <= evaluate(y, scores).roc_auc <= high < low + 1e-4


def test_bins_refuse_a_threshold_that_they_cannot_answer():
    result = Evaluator(max_bins=4).update(np.arange(100) % 2, np.arange(100) / 100).result()
    with pytest.raises(ValueError, match="inside a bin"):
        result.at(0.31)
    assert result.at(0.5).recall == 0.5


def test_parquet_batches(tmp_path):
    rng = np.random.default_rng(0)
    table = pa.table(
        {"y": np.repeat(["no", "yes"], 500), "s": rng.random(1000), "k": rng.choice(["a", "b"], 1000)}
    )
    pq.write_table(table, tmp_path / "rows.parquet")
    evaluator = Evaluator(pos_label="yes")
    for batch in pq.ParquetFile(tmp_path / "rows.parquet").iter_batches(128):
        evaluator.update(batch["y"], batch["s"], by=batch.select(["k"]))
    expected = evaluate(table["y"], table["s"], pos_label="yes", by=table.select(["k"]))
    assert_same_json(evaluator.result().to_dict(), expected.to_dict())
    assert_plain_pickle(evaluator)


def test_score_matrices_with_a_late_class():
    rng = np.random.default_rng(0)
    y, scores = np.repeat(["c", "a", "b"], 20), rng.dirichlet([1] * 3, 60)
    assert_same_json(streamed([10, 30], y, scores).result().to_dict(), evaluate(y, scores).to_dict())


def test_memory_is_about_a_score_a_row_and_less_under_ties():
    rng = np.random.default_rng(0)
    y, scores = rng.integers(0, 2, 100_000), rng.random(100_000)
    assert len(pickle.dumps(Evaluator().update(y, scores))) < 1.15 * scores.nbytes
    assert len(pickle.dumps(Evaluator().update(y, scores.round(2)))) < 0.01 * scores.nbytes


@pytest.mark.parametrize("max_bins", [None, 8])
@pytest.mark.parametrize(
    ("y", "scores", "by", "message"),
    [
        ([0, 1], [0.5, np.nan], [1, 1], "NaN"),
        ([0, 2], [0.5, 0.6], [1, 1], "3 classes"),
        (["a"], [0.5], [1], "different types"),
        ([0], [2**60 + 1], [1], "round integers"),
        ([0], [[0.5, 0.5]], [1], "shape"),
        ([0], [0.5], None, "by had the columns"),
        ([0], [0.5], ["x"], "held numeric"),
    ],
)
def test_refused_batch_and_reused_buffers_change_nothing(max_bins, y, scores, by, message):
    first = [np.array([False, True]), np.array([0.2, 0.7]), np.array([1.0, 2.0]), np.array([1, 1])]
    evaluator = Evaluator(max_bins=max_bins).update(*first[:2], sample_weight=first[2], by=first[3])
    for array in first:
        array[:] = 0
    with pytest.raises(ValueError, match=message):
        evaluator.update(y, scores, by=by)
    assert evaluator.result().confusion_matrix.tolist() == [[1, 0], [0, 2]]


def test_different_settings_do_not_merge():
    with pytest.raises(ValueError, match="different cost_fn"):
        Evaluator().merge(Evaluator(cost_fn=2))


def test_a_batch_of_negligible_weights_is_judged_with_the_rest():
    y, scores, weights = np.arange(8) % 2, np.linspace(0, 1, 8), np.repeat([1e-150, 1], 4)
    expected = evaluate(y, scores, sample_weight=weights)
    assert_same_json(streamed([4], y, scores, weights).result().to_dict(), expected.to_dict())
    with pytest.raises(ValueError, match="outside the limits"):
        Evaluator().update(y[:4], scores[:4], sample_weight=weights[:4]).result()
    with pytest.raises(ValueError, match="outside the limits"):
        Evaluator().update(y, scores, sample_weight=1 / weights)


def test_log_loss_of_mixed_dtypes_does_not_depend_on_merging():
    narrow = Evaluator().update([1, 0], np.float32([0, 0.5]))
    merged = Evaluator().update([1, 0], [0.75, 0.25]).merge(narrow)
    assert merged.result().log_loss == pytest.approx(evaluate([1, 0, 1, 0], [0, 0.5, 0.75, 0.25]).log_loss)


def test_tiny_batches_are_joined_as_they_come(monkeypatch):
    monkeypatch.setattr("fastml.evaluation._streaming.held._BUFFER_BATCHES", 8)
    y, scores, by = np.arange(50) % 2, np.linspace(0, 1, 50), -np.arange(50) // 9
    evaluator = Evaluator()
    for row in np.arange(50)[:, None]:
        evaluator.update(y[row], scores[row], by=by[row])
        assert len(evaluator._rows.batches()) < 8
    assert_same_json(evaluator.result().to_dict(), evaluate(y, scores, by=by).to_dict())


ZONED = pd.Series(pd.date_range("2026-10-25 00:30", periods=3, freq="h", tz="UTC")).dt.tz_convert(
    "Europe/Oslo"
)


@pytest.mark.parametrize("max_bins", [None, 8])
@pytest.mark.parametrize(
    "keys",
    [
        ZONED,  # the first two are both 02:30 on the clock
        pl.from_pandas(ZONED),
        pl.Series([date(2026, 1, 2), None, date(2026, 1, 1)]),
        pd.Series([date(2026, 1, 2), None, date(2026, 1, 1)]),
        pd.Series(pd.to_timedelta([2, None, 1], "h")),
        pd.Series([2**60 + 1, None, 2**60], dtype="Int64"),
    ],
)
def test_keys_stay_what_they_are_across_batches(keys, max_bins):
    evaluator, pairs = Evaluator(max_bins=max_bins), np.arange(3).repeat(2)
    for i in range(3):
        evaluator.update([0, 1], [0.2, 0.7], by=keys[[i, i]])
    expected = evaluate([0, 1] * 3, [0.2, 0.7] * 3, by=keys[pairs]).slices["key"]
    assert len(expected) == 3
    assert list(map(str, evaluator.result().slices["key"])) == list(map(str, expected))


@pytest.mark.parametrize("name", ["by", "groups"])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([1, 2], ["a", "b"]),
        ([1, 2], np.array([1, 2], "m8[s]")),
        ([datetime(2026, 1, day) for day in (1, 2)], [datetime(2026, 1, day, tzinfo=UTC) for day in (1, 2)]),
    ],
)
def test_keys_that_could_not_be_sorted_together_are_refused_at_once(name, first, second):
    evaluator = Evaluator().update([0, 1], [0.2, 0.7], **{name: first})
    with pytest.raises(ValueError, match=name):
        evaluator.update([0, 1], [0.2, 0.7], **{name: second})
    assert evaluator.result().n_rows == 2


@pytest.mark.parametrize("max_bins", [None, 8])
def test_a_failure_while_flushing_changes_nothing(tiny_chunks, monkeypatch, max_bins):
    def fail(*_):
        raise MemoryError

    rng = np.random.default_rng(0)
    y, scores = rng.integers(0, 2, 5000), rng.random(5000)
    evaluator, other = (Evaluator(max_bins=max_bins).update(y[:n], scores[:n]) for n in (5, 5000))
    with monkeypatch.context() as patch:
        patch.setattr("fastml.evaluation._streaming.held.concatenate", fail)
        with pytest.raises(MemoryError):
            evaluator.update(y, scores)
    assert evaluator.merge(other).result().n_rows == 5005


@pytest.mark.parametrize("make", [Evaluator, lambda: Evaluator(max_bins=8), Comparer])
def test_threads_lose_and_double_nothing(tiny_chunks, make):
    y, scores = np.arange(40) % 2, np.linspace(0, 1, 40)
    batch = y, {"a": scores, "b": scores} if make is Comparer else scores

    def n_rows(accumulator):
        return (accumulator.result()["a"] if make is Comparer else accumulator.result()).n_rows

    shared, source = make().update(*batch), make().update(*batch)
    jobs = [
        lambda: shared.update(*batch),
        lambda: shared.merge(source),
        lambda: make().merge(shared),
        lambda: pickle.dumps(shared),
        shared.result,
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: job(), jobs * 20))
        assert (n_rows(shared), n_rows(source)) == (40 * 41, 40)
        list(pool.map(lambda a, b: a.merge(b), (shared, source), (source, shared), timeout=60))
    assert (n_rows(shared) // 40, n_rows(source) // 40) in {(42, 42), (42, 43), (83, 42)}


def test_bins_of_many_classes_wait_for_enough_rows_to_pay_for_a_confusion_matrix(tiny_chunks):
    evaluator = Evaluator(max_bins=4, labels=range(500))
    for _ in range(20):
        evaluator.update(np.arange(4), np.full((4, 500), 1 / 500))
    assert evaluator._bins is None
    assert evaluator.result().n_rows == 80


@pytest.mark.parametrize("max_bins", [None, 8])
def test_many_classes_in_many_slices_are_refused(monkeypatch, max_bins):
    monkeypatch.setattr("fastml._runtime.limits.memory_limit", lambda: 1 << 27)
    y, scores = np.arange(2000) % 200, np.zeros((2000, 200), np.int8)
    with pytest.raises(ValueError, match="200 classes in 2,000 slices"):
        Evaluator(max_bins=max_bins).update(y, scores, by=np.arange(2000))
    with pytest.raises(ValueError, match="200 classes in 2,000 slices"):
        evaluate(y, scores, by=np.arange(2000))
