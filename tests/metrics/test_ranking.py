import math
import tracemalloc
import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics as reference
from sklearn.exceptions import UndefinedMetricWarning

import fastml
from fastml import metrics
from tests import naive
from tests.naive import LABELS, PLAIN_KINDS, SCORES, scored


def test_worked_roc():
    fpr, tpr, _ = metrics.roc_curve(LABELS, SCORES)
    corners = [(0, 0), (0, 1), (0, 2), (1, 2), (1, 4), (3, 4), (3, 5), (5, 5)]
    assert_allclose(np.c_[fpr, tpr] * 5, corners)
    assert metrics.roc_auc_score(LABELS, SCORES) == 0.8


@pytest.mark.parametrize(
    ("costs", "threshold", "cost"), [({}, 0.65, 2), ({"cost_fn": 5}, 0.24, 3), ({"cost_fp": 5}, 0.98, 3)]
)
def test_worked_cost(costs, threshold, cost):
    assert metrics.best_threshold(LABELS, SCORES, **costs)[:2] == (threshold, cost)


@given(scored())
def test_auc_is_the_correctly_rounded_fraction(either_path, case):
    y, scores, weights = case
    assert metrics.roc_auc_score(y, scores, sample_weight=weights) == float(naive.auc(*case))


@given(scored(PLAIN_KINDS), st.booleans(), st.sampled_from([0.05, 0.5, 0.77]))
def test_curves_and_areas_equal_sklearn(either_path, case, drop, max_fpr):
    y, scores, weights = case
    for name, options in [
        ("roc_curve", {"drop_intermediate": drop}),
        ("precision_recall_curve", {"drop_intermediate": drop}),
        ("confusion_matrix_at_thresholds", {}),
        ("average_precision_score", {}),
        ("roc_auc_score", {"max_fpr": max_fpr}),
    ]:
        if not hasattr(reference, name):  # one of them came with scikit-learn 1.8
            continue
        ours = getattr(metrics, name)(y, scores, sample_weight=weights, **options)
        theirs = getattr(reference, name)(y, scores.astype(float), sample_weight=weights, **options)
        for mine, other in zip(ours, theirs, strict=True) if isinstance(ours, tuple) else [(ours, theirs)]:
            assert_allclose(mine, other, rtol=1e-12, err_msg=name)


@given(scored(), st.booleans())
def test_given_thresholds_compare_exactly(either_path, case, own_dtype):
    y, scores, weights = case
    with np.errstate(over="ignore"):
        near = np.r_[scores, np.nextafter(scores.astype(float), np.inf), -np.inf, np.inf, 0.1, -0.0]
    thresholds = scores if own_dtype else near
    *cells, back = metrics.confusion_matrix_at_thresholds(
        y, scores, sample_weight=weights, thresholds=thresholds
    )
    assert_array_equal(back, thresholds)
    assert np.transpose(cells).tolist() == [naive.counts(y, scores, t, weights) for t in thresholds.tolist()]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int64, np.uint64])
@pytest.mark.parametrize("thresholds", [[-1, 2, 2049], [0.5, 2.0, -0.5], [2**53 + 1, 2], [2.0**63, 1.5]])
def test_thresholds_of_another_kind_of_number_compare_exactly(dtype, thresholds):
    y, scores = [0, 1, 0, 1], np.array([0, 1, 2, 2048 if dtype is np.float16 else 2**53], dtype)
    cells = metrics.confusion_matrix_at_thresholds(y, scores, thresholds=np.array(thresholds))[:4]
    assert np.transpose(cells).tolist() == [naive.counts(np.array(y), scores, t, None) for t in thresholds]


RULES = [
    ({"cost_fp": 3, "cost_fn": 2}, lambda tn, fp, fn, tp: 3 * fp + 2 * fn),
    ({"beta": 2}, lambda tn, fp, fn, tp: -Fraction(5 * tp) / (5 * tp + 4 * fn + fp)),
    ({"min_precision": 0.75}, lambda tn, fp, fn, tp: -tp if tp >= 3 * fp else math.inf),
    ({"max_fpr": 0.25}, lambda tn, fp, fn, tp: -tp if 3 * fp <= tn else math.inf),
]


@given(scored(), st.sampled_from(RULES))
def test_best_threshold_is_the_highest_of_the_best(either_path, case, rule):
    y, scores, weights = case
    options, loss = rule
    candidates = [math.inf, *sorted(set(scores.tolist()), reverse=True)]
    expected = min(candidates, key=lambda t: loss(*naive.counts(y, scores, t, weights)))
    best = metrics.best_threshold(y, scores, sample_weight=weights, **options)
    assert best.threshold == expected
    assert list(best[2:]) == naive.counts(y, scores, expected, weights)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("average", ["macro", "micro", "weighted", "samples", None])
def test_score_matrices_equal_sklearn(either_path, average, weighted):
    rng = np.random.default_rng(0)
    scores = rng.integers(1, 6, (40, 4)).astype(float)
    scores /= scores.sum(axis=1, keepdims=True)
    several = rng.permuted(np.c_[np.ones(40), np.zeros(40), rng.integers(0, 2, (40, 2))], axis=1)
    one = rng.choice(list("abcd"), 40)
    weights = rng.random(40) if weighted else None
    calls = [
        ("roc_auc_score", several, {}),
        ("roc_auc_score", several, {"max_fpr": 0.3}),
        ("average_precision_score", several, {}),
        ("average_precision_score", one, {}),
    ]
    if average != "samples":
        calls.append(("roc_auc_score", one, {"multi_class": "ovr"}))
    if average in ("macro", "weighted") and not weighted:
        calls.append(("roc_auc_score", one, {"multi_class": "ovo"}))
    for name, y, options in calls:
        options = {"average": average, "sample_weight": weights, **options}
        assert_allclose(
            getattr(metrics, name)(y, scores, **options), getattr(reference, name)(y, scores, **options)
        )


class Tensor:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.values)


@pytest.mark.parametrize(
    "wrap",
    [
        tuple,
        Tensor,
        pd.Series,
        pd.array,
        pd.Categorical,
        pd.DataFrame,
        pl.Series,
        pa.array,
        lambda values: pa.chunked_array([values[:3], values[3:]]),
        lambda values: np.array(values, object),
        lambda values: np.array(values, ">f4").repeat(2)[::2],
        lambda values: np.array(values, np.float16)[:, None],
    ],
)
def test_any_container(wrap):
    assert metrics.roc_auc_score(wrap(LABELS), wrap(SCORES), sample_weight=wrap([2] * 10)) == 0.8


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
def test_text_labels(wrap):
    labels = wrap(["spam" if label > 0 else "ham" for label in LABELS])
    assert metrics.roc_auc_score(labels, SCORES) == 0.8
    assert metrics.best_threshold(labels, SCORES, pos_label="spam").threshold == 0.65
    with pytest.raises(ValueError, match="pos_label"):
        metrics.roc_curve(labels, SCORES)


def test_inputs_that_other_libraries_get_wrong():
    y = np.repeat([0, 1], 70_000)
    assert metrics.roc_auc_score(y, y.astype(np.float16)) == 1
    assert metrics.average_precision_score(y, y.astype(np.float16)) == 1
    assert metrics.roc_auc_score([1, 0], [0.0, -0.0]) == 0.5
    assert metrics.roc_auc_score([0, 1], [1e-14, 2e-14]) == 1
    assert metrics.roc_auc_score([0, 1], pd.Series([2**60, 2**60 + 1], dtype="Int64")) == 1
    assert metrics.average_precision_score([0, 1, 0], [9, 5, 1], sample_weight=[0, 0.5, 0.25]) == 1
    softmax = np.float16([[0.8, 0.1, 0.1], [0.01, 0.9, 0.09], [0.33, 0.33, 0.34]]).astype(np.float32)
    assert metrics.roc_auc_score([0, 1, 2], softmax, multi_class="ovr") == 1
    for scale in (1e-300, 1e300):
        assert metrics.roc_auc_score(LABELS, SCORES, sample_weight=[scale] * 10) == 0.8


def test_weighted_cluster_beside_outliers_is_sorted_exactly():
    rng = np.random.default_rng(0)
    y, ranks = rng.integers(0, 2, 3000), rng.permutation(3000)
    scores = np.where(ranks, 1 + ranks * 2.0**-52, 1e-300)
    assert metrics.roc_auc_score(y, scores, sample_weight=np.ones(3000)) == metrics.roc_auc_score(y, ranks)


ALL = [
    metrics.roc_auc_score,
    metrics.average_precision_score,
    metrics.roc_curve,
    metrics.best_threshold,
    lambda y, s, **kw: metrics.confusion_matrix_at_thresholds(y, s, thresholds=[0.5], **kw),
    lambda *args, **kw: fastml.evaluate(*args, **kw),
]


@pytest.mark.parametrize("function", ALL)
@pytest.mark.parametrize(
    ("y", "scores", "weights", "message"),
    [
        ([0, 1, 0, 1, 1], [0, 1, 2, np.nan, np.nan], None, "y_score contains NaN.* row 3"),
        ([0, 1, 0, 1, 1], [0, -np.inf, 2, 3, 4], [1, 0, 1, 1, 1], "y_score contains infinity at row 1"),
        ([0, 1, None], [0, 1, 2], None, "y_true has a missing value.* row 2"),
        ([0, 1], [0, 1, 2], None, "y_true has 2, y_score has 3"),
        ([], [], None, "no rows"),
        ([0.0, 0.7], [0, 1], None, "y_true must hold class labels.* row 1"),
        ([0, 1], ["a", "b"], None, "y_score must hold numbers, but row 0"),
        ([0, 1], [0, 1], [1, np.nan], "sample_weight contains NaN.* row 1"),
        ([0, 1], [0, 1], [0, 0], "sample_weight is zero"),
    ],
)
def test_errors_name_the_argument_and_row(either_path, function, y, scores, weights, message):
    with pytest.raises(ValueError, match=message):
        function(y, scores, sample_weight=weights)


def test_one_class_warns_at_the_callers_line():
    with pytest.warns(UndefinedMetricWarning) as caught:
        assert math.isnan(metrics.roc_auc_score([1, 1], [0.2, 0.3]))
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="No positive class"):
        assert metrics.average_precision_score([0, 0], [0.2, 0.3]) == 0


def test_real_sizes_agree_with_sklearn_at_any_thread_count():
    rng = np.random.default_rng(1)
    y, scores = naive.binormal(rng, 200_000, 100_000)
    for weights in (None, rng.random(len(y))):
        results = []
        for count in (1, 4):
            with fastml.threads(count), warnings.catch_warnings(action="error"):
                results.append([area(y, scores, sample_weight=weights) for area in ALL[:2]])
        assert results[0] == results[1]
        assert_allclose(results[0][0], reference.roc_auc_score(y, scores, sample_weight=weights), rtol=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_memory(dtype):
    rng = np.random.default_rng(0)
    y, scores = rng.integers(0, 2, 6_000_000), rng.random((6_000_000, 2), dtype)[:, 1]

    def peak(function):
        function(y[:300_000], scores[:300_000])
        tracemalloc.start()
        with fastml.threads(1):
            function(y, scores)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(metrics.roc_auc_score) < 1.25 * scores.nbytes
    assert peak(ALL[4]) < 5e6


@pytest.mark.parametrize("thresholds", [None, [0.5]])
def test_a_mistyped_positive_label_is_pointed_out(thresholds):
    with pytest.warns(UserWarning, match="No row of y_true has pos_label='Yes'"):
        metrics.confusion_matrix_at_thresholds(["no", "yes"], [0.2, 0.7], "Yes", thresholds=thresholds)


@pytest.mark.parametrize("seed", range(20))
def test_det_curve_is_the_roc_curve_between_its_two_ends(either_path, seed):
    rng = np.random.default_rng(seed)
    y, scores = rng.permutation(np.arange(60) < 12), rng.normal(size=60).round(1)
    weights = rng.random(60) if seed % 2 else None
    fpr, tpr, thresholds = reference.roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)
    corners = np.r_[True, (tpr[2:] > tpr[:-2]), True]
    between = (np.r_[fpr[1:], 1] > 0) & (np.r_[0, tpr[:-1]] < 1)
    for drop, kept in ((False, between), (True, between & corners)):
        found = metrics.det_curve(y, scores, sample_weight=weights, drop_intermediate=drop)
        assert_allclose(found, np.array([fpr, 1 - tpr, thresholds])[:, kept][:, ::-1], atol=1e-12)
