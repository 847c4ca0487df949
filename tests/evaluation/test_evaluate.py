import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics as reference
from sklearn.calibration import calibration_curve
from sklearn.exceptions import UndefinedMetricWarning

from fastml import Evaluation, evaluate, metrics
from tests import naive
from tests.naive import LABELS, SCORES, scored


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@given(scored(["probabilities"]), st.sampled_from([1, 3]))
def test_metrics_equal_sklearn(either_path, case, cost_fn):
    y, scores, weights = case
    result = evaluate(y, scores, cost_fn=cost_fn, sample_weight=weights)
    assert result.threshold == 1 / (1 + cost_fn)
    guess, weighted = scores >= result.threshold, {"sample_weight": weights}
    matrix = reference.confusion_matrix(y, guess, **weighted)
    assert_array_equal(result.confusion_matrix, matrix, strict=True)
    expected = {
        "roc_auc": reference.roc_auc_score(y, scores, **weighted),
        "average_precision": reference.average_precision_score(y, scores, **weighted),
        "log_loss": reference.log_loss(y, scores, **weighted),
        "brier_score": reference.brier_score_loss(y, scores, **weighted),
        "accuracy": reference.accuracy_score(y, guess, **weighted),
        "error_rate": reference.zero_one_loss(y, guess, **weighted),
        "recall": reference.recall_score(y, guess, **weighted),
        "specificity": reference.recall_score(y, guess, pos_label=0, **weighted),
        "f1": reference.f1_score(y, guess, **weighted),
        "expected_cost": matrix[0, 1] + cost_fn * matrix[1, 0],
        "mean_prediction": np.average(scores, weights=weights),
        "observed_rate": np.average(y, weights=weights),
        "best_threshold": metrics.best_threshold(y, scores, cost_fn=cost_fn, **weighted).threshold,
    }
    assert {name: getattr(result, name) for name in expected} == pytest.approx(expected, abs=1e-12)


@given(scored())
def test_at_counts_exactly(either_path, case):
    y, scores, weights = case
    result = evaluate(y, scores, sample_weight=weights)
    for threshold in [*scores[:5], 0.3, np.inf, -np.inf]:
        plain = np.asarray(threshold).item()
        assert result.at(threshold).confusion_matrix.ravel().tolist() == naive.counts(
            y, scores, plain, weights
        )


def test_report_does_not_let_accuracy_hide_recall():
    result = evaluate([1] * 100 + [0] * 10_000, np.full(10_100, 0.01))
    assert (round(result.accuracy, 6), result.recall, result.best_threshold) == (0.990099, 0, np.inf)
    report = " ".join(str(result).split())
    for words in (
        "positive class 1",
        "majority: 0.9901",
        "recall 0.0000",
        "precision undefined",
        "these rows",
    ):
        assert words in report
    assert np.isnan(result.precision)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["best_threshold"] is None
    assert round(evaluate([1] * 100 + [0], np.ones(101)).precision, 6) == 0.990099


def test_no_threshold_is_guessed_for_other_scores():
    result = evaluate(LABELS, np.array(SCORES) * 10)
    assert (result.threshold, result.accuracy, result.confusion_matrix, result.log_loss) == (None,) * 4
    assert "threshold=" in str(result)
    assert result.at(6.5).accuracy == 0.8
    with pytest.raises(ValueError, match="need a threshold"):
        result.interval("recall")
    with pytest.raises(ValueError, match="needs probabilities"):
        result.calibration_curve()


def test_positive_class():
    names = ["<b>ill</b>" if label > 0 else "well" for label in LABELS]
    for labels in (names, np.add(LABELS, 3)):
        with pytest.raises(ValueError, match="pos_label"):
            evaluate(labels, SCORES)
    with pytest.raises(ValueError, match="not among"):
        evaluate(names, SCORES, pos_label="sick")
    columns = np.c_[SCORES, np.subtract(1, SCORES)]
    for scores in (SCORES, columns):
        result = evaluate(names, scores, pos_label="<b>ill</b>")
        assert (result.roc_auc, result.labels) == (0.8, ["well", "<b>ill</b>"])
    assert "<b>ill" not in result._repr_html_()
    assert "&lt;b&gt;ill" in result._repr_html_()


def test_one_class_warns_and_still_reports():
    with pytest.warns(UndefinedMetricWarning):
        result = evaluate([0, 0], [0.2, 0.7])
    assert (result.specificity, result.to_dict()["roc_auc"]) == (0.5, None)
    assert "undefined" in str(result)


def test_result_is_independent_of_its_inputs(rng):
    y, scores, weights, keys = (
        rng.integers(0, 2, 99),
        rng.random(99),
        rng.random(99),
        rng.integers(0, 3, 99),
    )
    inputs = [array.copy() for array in (y, scores, weights, keys)]
    result = evaluate(*inputs[:2], sample_weight=inputs[2], by=inputs[3], groups=inputs[3])
    for array in inputs:
        array[:] = 1
    expected = evaluate(y, scores, sample_weight=weights, by=keys, groups=keys)
    assert pickle.loads(pickle.dumps(result)).at(0.3).to_dict() == expected.at(0.3).to_dict()
    assert_array_equal(result.roc_curve(), metrics.roc_curve(y, scores, sample_weight=weights))


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_calibration_equals_sklearn(either_path, rng, strategy):
    scores = rng.random(200).round(2)
    y = rng.random(200) < scores
    expected = calibration_curve(y, scores, n_bins=7, strategy=strategy)
    assert_allclose(evaluate(y, scores).calibration_curve(7, strategy), expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_score_matrix(rng, weighted):
    scores = rng.dirichlet([1] * 3, 300)
    y = np.array(list("abc"))[(scores + rng.random((300, 3))).argmax(axis=1)]
    guess, weights = np.array(list("abc"))[scores.argmax(axis=1)], rng.random(300) if weighted else None
    keys, options = rng.integers(0, 2, 300), {"sample_weight": weights}
    result = evaluate(y, scores, by=keys, **options)
    assert isinstance(result, Evaluation)
    assert_allclose(result.confusion_matrix, reference.confusion_matrix(y, guess, **options))
    expected = {
        "roc_auc": reference.roc_auc_score(y, scores, multi_class="ovr", **options),
        "average_precision": reference.average_precision_score(y, scores, **options),
        "log_loss": reference.log_loss(y, scores, **options),
        "brier_score": np.average(((scores - (y[:, None] == list("abc"))) ** 2).sum(1), weights=weights),
        "accuracy": reference.accuracy_score(y, guess, **options),
        "precision": reference.precision_score(y, guess, average="macro", **options),
        "f1": reference.f1_score(y, guess, average="macro", **options),
    }
    assert {name: getattr(result, name) for name in expected} == pytest.approx(expected)
    assert evaluate(y, scores[:, ::-1], labels=list("cba"), **options).roc_auc == pytest.approx(
        result.roc_auc
    )
    first = evaluate(y[keys == 0], scores[keys == 0], sample_weight=weights[keys == 0] if weighted else None)
    assert_same_slice(result.slices, 0, first)
    assert "3 classes" in str(result)
    assert len(json.loads(json.dumps(result.to_dict(), allow_nan=False))["per_class"]) == 3


def assert_same_slice(slices, index, alone):
    values = alone.to_dict()
    for name in slices.keys() & values.keys():
        value = slices[name][index]
        assert (value if np.isfinite(value) else None) == pytest.approx(values[name]), name
    for name in values["intervals"]:
        ours = [slices[f"{name}_{end}"][index] for end in ("low", "high")]
        assert_allclose(ours, alone.interval(name), atol=1e-9, err_msg=name)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@given(scored(["probabilities", "logits", "float32", "ties", "cluster", "small integers"]), st.booleans())
def test_each_slice_equals_its_own_evaluation(either_path, case, grouped):
    y, scores, weights = case
    keys, groups = np.arange(len(y)) ** 2 % 5, np.arange(len(y)) // 3 % 7 if grouped and len(y) > 20 else None
    whole = evaluate(y, scores, threshold=0.1, sample_weight=weights, by=keys, groups=groups).at(0.5)
    for index, key in enumerate(whole.slices["key"]):
        rows = keys == key
        if weights is None or weights[rows].any():
            options = {"sample_weight": weights, "groups": groups}
            options = {name: array[rows] for name, array in options.items() if array is not None}
            alone = evaluate(y[rows], scores[rows], threshold=0.5, score_type=whole.score_type, **options)
            assert_same_slice(whole.slices, index, alone)


@pytest.mark.parametrize("wrap", [dict, pd.DataFrame, pl.DataFrame])
def test_several_keys_with_missing_values(wrap):
    by = wrap({"site": ["b", "b", "a", "a", None, None, "a", "a", "a", "a"], "recall": [2**60] * 9 + [1]})
    result = evaluate(LABELS, SCORES, by=by)
    frame = pd.DataFrame(result.slices)
    assert result.slices["site"].tolist() == ["a", "a", "b", None]
    assert frame["key_recall"].tolist() == [1, 2**60, 2**60, 2**60]
    assert_allclose(frame["roc_auc"], [np.nan, 0.5, np.nan, 1])
    assert result.mean_slice_auc == pytest.approx((5 * 0.5 + 2) / 7)
    assert "without an AUC 2" in " ".join(str(result).split())
    assert pl.DataFrame(result.slices).height == 4
