import numpy as np
import pandas as pd
import pytest

from fastml import Evaluator, compare, evaluate, metrics


@pytest.mark.parametrize("by", [None, [7] * 5])
def test_weightless_padding_does_not_hide_probabilities(by):
    y, scores, weights = [0, 1, 0, 1, 0], [0.1, 0.9, 0.6, 0.4, -100], [1, 1, 1, 1, 0]
    expected = evaluate(y[:4], scores[:4])
    streams = [Evaluator(max_bins=bins).update(y, scores, sample_weight=weights, by=by) for bins in (None, 8)]
    for result in [evaluate(y, scores, sample_weight=weights, by=by), *map(Evaluator.result, streams)]:
        assert (result.threshold, result.accuracy) == (0.5, 0.5)
        assert result.log_loss == pytest.approx(expected.log_loss)


def test_weightless_padding_of_a_matrix():
    scores = np.vstack([np.eye(3) * 0.4 + 0.2, [-1, -1, -1]])
    assert evaluate([0, 1, 2, 0], scores, sample_weight=[1, 1, 1, 0]).log_loss == pytest.approx(-np.log(0.6))


def test_best_thresholds_of_slices_and_classes_keep_big_integers():
    big = 2**60
    sliced = evaluate([0, 1, 0, 0, 1, 0], big + np.arange(6), by=[0, 0, 1, 1, 1, 1])
    assert sliced.slices["best_threshold"].tolist() == [big + 1, np.inf]
    assert sliced.to_dict()["slices"]["best_threshold"] == [big + 1, None]
    assert evaluate([0, 1, 2], big + np.diag([1, 3, 0]), score_type="rank").best_threshold.tolist() == [
        big + 1,
        big + 3,
        np.inf,
    ]


def test_the_means_of_a_slice_cover_the_classes_that_it_has():
    y = np.array([0, 1, 2, 0, 1])
    slices = evaluate(y, np.eye(3)[y], by=[0, 0, 0, 1, 1]).slices
    np.testing.assert_array_equal([slices["roc_auc"], slices["average_precision"]], [[1, 1]] * 2)


def test_slicing_by_a_multiindex():
    index = pd.MultiIndex.from_product([["a", "b"], [1], [0, 1]], names=["site", None, "y"])
    slices = evaluate([0, 1, 0, 1], [1, 2, 4, 3], by=index.droplevel("y")).slices
    assert [slices[name].tolist() for name in ("site", "key_1", "roc_auc")] == [["a", "b"], [1, 1], [1, 0]]


def test_two_columns_of_logits_are_refused_until_named():
    with pytest.raises(ValueError, match="score_type"):
        evaluate([0, 1], [[9.0, 5.0], [-3.0, 1.0]])
    assert evaluate([0, 1], [[9.0, 5.0], [-3.0, 1.0]], score_type="logit").roc_auc == 1


@pytest.mark.parametrize("weight", [None, 0.1])
def test_one_positive_shows_no_difference_between_models(weight):
    y, a, b = np.arange(1000) == 900, np.arange(1000.0), np.roll(np.arange(1000.0), 300)
    weights = weight and np.full(1000, weight)
    result = metrics.delong_test(y, a, b, sample_weight=weights)
    assert (result.pvalue, result.low, result.high) == (1, -1, 1)
    assert compare(y, {"a": a, "b": b}, sample_weight=weights).pairs["delong_pvalue"].tolist() == [1]


def test_costs_whose_totals_would_overflow_are_refused():
    with pytest.raises(ValueError, match="both over"):
        evaluate([0, 1], [0.2, 0.7], cost_fp=1e308, cost_fn=1e308)
    assert metrics.best_threshold([1, 1, 0, 1], [1.0, 2, 3, 4], cost_fn=1e308).threshold == 1
