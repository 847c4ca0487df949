import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from fastml import Evaluator, evaluate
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
