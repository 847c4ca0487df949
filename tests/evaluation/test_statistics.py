"""Every value against scikit-learn, SciPy or its definition, and influences against finite differences."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import metrics as sk

from benchmarks.coverage_cases import Case, Classes
from fastml import compare, evaluate
from fastml.evaluation._statistics.names import COMPARED

KINDS = {
    "binary": Case(200, 0.3, unevenness=0.5),
    "multiclass": Classes(200, 4, 3, unevenness=0.5),
    "multilabel": Classes(200, 3, 2, multilabel=True, unevenness=0.5),
}


def rows_of(case):
    (trial,) = case.draw(1, seed=0).each()
    return trial.y, case.probabilities(trial.a.round(1)), trial.weights  # rounded, for ties


def calibration_error(right, confidence, weights):
    bins = np.linspace(0, 1, 16)[1:-1].searchsorted(confidence)
    return np.abs(np.bincount(bins, weights * (right - confidence))).sum() / weights.sum()


def two_classes(y, scores, flagged, weights):
    of_scores = {"roc_auc": sk.roc_auc_score, "average_precision": sk.average_precision_score}
    of_scores |= {"log_loss": sk.log_loss, "brier_score": sk.brier_score_loss}
    of_labels = {"accuracy": sk.accuracy_score, "error_rate": sk.zero_one_loss, "mcc": sk.matthews_corrcoef}
    of_labels |= {"precision": sk.precision_score, "recall": sk.recall_score, "f1": sk.f1_score}
    of_labels |= {"npv": partial(sk.precision_score, pos_label=0), "iou": sk.jaccard_score}
    of_labels |= {"specificity": partial(sk.recall_score, pos_label=0)}
    values = {name: metric(y, scores, sample_weight=weights) for name, metric in of_scores.items()}
    values |= {name: metric(y, flagged, sample_weight=weights) for name, metric in of_labels.items()}
    fpr, tpr, _ = sk.roc_curve(y, scores, sample_weight=weights)
    return values | {
        "ks": np.abs(tpr - fpr).max(),
        "lift": values["precision"] / np.average(y, weights=weights),
        "calibration_error": calibration_error(y, scores, weights),
    }


def means(truth, scores, flagged, weights):
    each = [two_classes(*columns, weights) for columns in zip(truth.T, scores.T, flagged.T)]
    return {name: np.mean([values[name] for values in each]) for name in each[0]}


def of_binary(y, scores, weights, threshold, cost_fn):
    flagged = scores >= threshold
    values = two_classes(y, scores, flagged, weights)
    return values | {
        "normalized_entropy": values["log_loss"] / stats.entropy(np.bincount(y, weights)),
        "expected_cost": weights @ (1.0 * (flagged > y) + cost_fn * (flagged < y)),
        "mean_prediction": np.average(scores, weights=weights),
        "observed_rate": np.average(y, weights=weights),
    }


def of_multiclass(y, scores, weights):
    guess, identity = scores.argmax(axis=1), np.eye(scores.shape[1], dtype=bool)
    log_loss = sk.log_loss(y, scores, sample_weight=weights)
    return means(identity[y], scores, identity[guess], weights) | {
        "accuracy": sk.accuracy_score(y, guess, sample_weight=weights),
        "error_rate": sk.zero_one_loss(y, guess, sample_weight=weights),
        "mcc": sk.matthews_corrcoef(y, guess, sample_weight=weights),
        "log_loss": log_loss,
        "brier_score": np.average(((identity[y] - scores) ** 2).sum(axis=1), weights=weights),
        "normalized_entropy": log_loss / stats.entropy(np.bincount(y, weights)),
        "calibration_error": calibration_error(y == guess, scores.max(axis=1), weights),
    }


def of_multilabel(y, scores, weights, threshold):
    values = means(y, scores, scores >= threshold, weights)
    pooled = two_classes(y.ravel(), scores.ravel(), scores.ravel() >= threshold, weights.repeat(y.shape[1]))
    values |= {
        f"micro_{name}": pooled[name]
        for name in ("roc_auc", "average_precision", "precision", "recall", "f1")
    }
    chance = np.mean([stats.entropy(np.bincount(column, weights)) for column in y.T])
    return values | {"normalized_entropy": values["log_loss"] / chance}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("kind", "naive"), list(zip(KINDS, (of_binary, of_multiclass, of_multilabel))))
def test_values_overall_and_in_a_slice(kind, naive, weighted):
    y, scores, weights = rows_of(KINDS[kind])
    options, odd = KINDS[kind].options, np.arange(len(y)) % 2 == 1
    result = evaluate(y, scores, sample_weight=weights if weighted else None, by=odd, **options)
    weights = weights if weighted else np.ones(len(y))
    for name, value in naive(y, scores, weights, **options).items():
        assert_allclose(getattr(result, name), value, rtol=1e-10, err_msg=name)
    for name, value in naive(y[odd], scores[odd], weights[odd], **options).items():
        assert_allclose(result.slices[name][1], value, rtol=1e-10, err_msg=name)


def test_ks_is_scipys_whichever_class_is_higher():
    y, scores, _ = rows_of(KINDS["binary"])
    for each in scores, 1 - scores:
        assert_allclose(evaluate(y, each).ks, stats.ks_2samp(each[y], each[~y]).statistic)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_top_k(k):
    y, scores, weights = rows_of(KINDS["multiclass"])
    expected = sk.top_k_accuracy_score(y, scores.round(1), k=k, sample_weight=weights)
    assert_allclose(evaluate(y, scores.round(1), sample_weight=weights).top_k_accuracy(k), expected)


def test_logits_do_not_saturate():
    assert_allclose(evaluate([0, 1], [900.0, 800.0], score_type="logit").log_loss, 450)
    logits = np.random.default_rng(0).normal(size=(30, 3)) * 500
    y = np.arange(30) % 3
    result = evaluate(y, logits, score_type="logit")
    assert_allclose(result.log_loss, -special.log_softmax(logits, axis=1)[np.arange(30), y].mean())
    assert_allclose(result.brier_score, ((special.softmax(logits, axis=1) - np.eye(3)[y]) ** 2).sum() / 30)


def test_means_leave_out_a_class_without_rows():
    y, scores, weights = rows_of(KINDS["multiclass"])
    y, identity = np.minimum(y, 2), np.eye(4, 3, dtype=bool)
    result = evaluate(y, scores, labels=[0, 1, 2, 3], sample_weight=weights)
    expected = means(identity[y], scores[:, :3], identity[scores.argmax(axis=1)], weights)
    for name in ("roc_auc", "average_precision", "precision", "recall", "npv", "f1", "iou", "lift"):
        low, high = result.interval(name)
        assert_allclose(getattr(result, name), expected[name], err_msg=name)
        assert low < expected[name] < high


@pytest.mark.parametrize("n_rows", [60, 200])
@pytest.mark.parametrize("labels_a_row", [(), (2,)])
def test_equal_weights_leave_the_interval_of_constant_scores_as_it_is(n_rows, labels_a_row):
    for seed in range(10):
        y = np.random.default_rng(seed).integers(2 if labels_a_row else 3, size=(n_rows, *labels_a_row))
        scores = np.full((n_rows, 2 if labels_a_row else 3), 1 / 3)
        low, high = evaluate(y, scores, sample_weight=np.full(n_rows, 0.1)).interval("roc_auc")
        assert low < 0.47 and high > 0.53
        assert_allclose((low, high), evaluate(y, scores).interval("roc_auc"))


def test_undefined_is_nan():
    slices = evaluate([0, 0, 0, 1], [0.1, 0.2, 0.3, 0.9], by=[0, 0, 1, 1]).slices
    undefined = {"roc_auc", "average_precision", "precision", "recall", "f1", "iou", "mcc", "lift"}
    undefined |= {f"{name}_{end}" for name in undefined for end in ("low", "high")}
    found = {name for name, column in slices.items() if np.isnan(column[0])}
    assert found == undefined | {"ks", "normalized_entropy"}


def influences(statistics, name):
    influence, (piece,) = statistics.influence(name), statistics.design.runs.pieces
    k = int(name in ("average_precision", "brier_score"))
    return influence.scales[k] * (np.atleast_2d(influence.terms(piece))[k] - influence.centers[k])


@pytest.mark.parametrize("kind", KINDS)
def test_influences_are_the_derivatives_by_each_weight(kind):
    y, scores, weights = (column[:60] for column in rows_of(KINDS[kind]))
    options, step = KINDS[kind].options, 1e-6
    whole = compare(y, {"a": scores, "b": scores}, sample_weight=weights, **options)["a"]._whole
    moved = [evaluate(y, scores, sample_weight=weights + step * row, **options) for row in np.eye(60)]
    for name in filter(whole.has, COMPARED):
        values = np.array([getattr(each, name) for each in moved])
        if name == "expected_cost":  # of a test set of the same weight
            values *= weights.sum() / (weights.sum() + step)
        assert_allclose(influences(whole, name), (values - whole.value(name)) / step, atol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    "case",
    [
        Case(1000, 0.3),
        Case(50, 0.002),
        Case(1000, 0.01, thinning=100),
        Case(1000, 0.3, visits=5, unevenness=1),
        Classes(200, 5, 10),
        Classes(100, 10, 100, multilabel=True),
    ],
)
def test_calibrated_scores_are_left_in_peace(case):
    y, scores, _, weights, groups = case.draw(500, seed=0).map(lambda part: part.reshape(-1, *part.shape[2:]))
    by = np.arange(500).repeat(case.n_rows)
    result = evaluate(y, case.probabilities(scores), sample_weight=weights, groups=groups, by=by)
    assert result._sliced.miscalibrated().mean() <= 0.006
    assert not result._whole.miscalibrated()


@pytest.mark.parametrize("case", [Case(5000, 0.3), Classes(5000, 5), Classes(5000, 3, multilabel=True)])
def test_distorted_scores_are_called_out(case):
    ((y, scores, *_),) = case.draw(1, seed=0).each()
    good = case.probabilities(scores)
    for bad in (scores - scores.min()) / np.ptp(scores), good**2, special.expit(2.5 * special.logit(good)):
        if y.ndim < bad.ndim:
            bad /= bad.sum(axis=1, keepdims=True)
        assert evaluate(y, bad)._whole.miscalibrated()
