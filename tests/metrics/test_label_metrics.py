"""The metrics of predicted labels, against scikit-learn and against exact arithmetic."""

import tracemalloc
import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from packaging.version import Version
from scipy import sparse
from sklearn import metrics as theirs
from sklearn.exceptions import UndefinedMetricWarning

import fastml
from fastml import metrics

NAMES = [
    np.arange(6),
    np.array([-1, 1, 7, 10**12, -(10**15), 3]),
    np.array([2.0, 1.0, -3.0, 0.0, 1e9, 5.0]),
    np.array(["dog", "cat", "a", "owl", "emu", "yak"]),
    np.array(["dog", "cat", "a", "owl", "emu", "yak"], object),
]

WARNS_OF_KAPPA = Version(sklearn.__version__) >= Version("1.9")


def weights_for(n_rows):
    weights = arrays(int, n_rows, elements=st.integers(0, 4)).filter(np.any)
    return st.none() | weights | weights.map(lambda whole: whole / 4)


@st.composite
def single_label(draw, most=5):
    names, n_rows = draw(st.sampled_from(NAMES)), draw(st.integers(1, 50))
    codes = draw(arrays(int, (2, n_rows), elements=st.integers(0, draw(st.integers(1, most - 1)))))
    order = draw(st.permutations(range(6)))[: draw(st.integers(1, 6))]
    return *names[codes], draw(weights_for(n_rows)), draw(st.sampled_from([None, names[order]]))


@st.composite
def multilabel(draw):
    n_rows, n_columns = draw(st.integers(1, 25)), draw(st.integers(2, 5))
    ways = st.sampled_from(
        [np.asarray, lambda y: np.asfortranarray(y, float), sparse.csr_array, sparse.coo_matrix]
    )
    truth, guess = (draw(ways)(y) for y in draw(arrays(bool, (2, n_rows, n_columns))))
    return truth, guess, draw(weights_for(n_rows)), draw(st.sampled_from([None, [1, 0], [1]]))


def with_warnings(function, *data, **options):
    """The answer, and the kinds of warning that came with it, NumPy's aside."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        answer = function(*data, **options)
    return answer, {warning.category for warning in caught} - {RuntimeWarning}


def agree(name, *data, **options):
    try:
        expected, their_warnings = with_warnings(getattr(theirs, name), *data, **options)
    except ValueError:
        with pytest.raises(ValueError):
            with_warnings(getattr(metrics, name), *data, **options)
        return
    found, our_warnings = with_warnings(getattr(metrics, name), *data, **options)
    if name == "cohen_kappa_score" and not WARNS_OF_KAPPA:
        our_warnings.discard(UndefinedMetricWarning)
    assert our_warnings == their_warnings
    assert isinstance(expected, type(found))  # scikit-learn 1.9 gives some floats as np.float64
    for ours, other in zip(found, expected) if isinstance(found, tuple) else [(found, expected)]:
        assert np.shape(ours) == np.shape(other)
        assert ours is other or np.allclose(ours, other, rtol=1e-12, atol=1e-14, equal_nan=True)
    assert name != "confusion_matrix" or found.dtype == expected.dtype


@given(single_label(), st.sampled_from([None, "true", "pred", "all"]))
def test_matrices(either_path, case, normalize):
    *data, weights, labels = case
    agree("confusion_matrix", *data, sample_weight=weights, labels=labels, normalize=normalize)
    agree("multilabel_confusion_matrix", *data, sample_weight=weights, labels=labels)


@given(single_label(), st.sampled_from([None, "linear", "quadratic"]), st.booleans())
def test_metrics_of_all_classes(either_path, case, penalty, normalize):
    *data, weights, labels = case
    agree("accuracy_score", *data, sample_weight=weights, normalize=normalize)
    agree("zero_one_loss", *data, sample_weight=weights, normalize=normalize)
    agree("hamming_loss", *data, sample_weight=weights)
    agree("balanced_accuracy_score", *data, sample_weight=weights)
    agree("matthews_corrcoef", *data, sample_weight=weights)
    agree("cohen_kappa_score", *data, sample_weight=weights, labels=labels, weights=penalty)


@given(
    single_label() | multilabel(),
    st.sampled_from([None, "micro", "macro", "weighted", "samples"]),
    st.sampled_from(["warn", 0, 1, np.nan]),
    st.sampled_from([0, 0.5, 1, 3, np.inf]),
)
def test_averages(either_path, case, average, zero_division, beta):
    *data, weights, labels = case
    if average == "samples" and weights is not None:
        weights = weights + 1  # scikit-learn takes a row of no weight to be undefined
    options = {"sample_weight": weights, "labels": labels, "average": average, "zero_division": zero_division}
    agree("precision_recall_fscore_support", *data, beta=beta, **options)
    if zero_division in ("warn", 0, 1):
        agree("jaccard_score", *data, **options)


@pytest.mark.parametrize("name", ["precision_score", "recall_score", "f1_score", "jaccard_score"])
@given(single_label(most=2))
def test_two_classes(either_path, name, case):
    truth, guess, weights, _ = case
    agree(name, truth, guess, sample_weight=weights, pos_label=guess.tolist()[0])


@given(multilabel(), st.booleans())
def test_indicator_matrices(either_path, case, samplewise):
    *data, weights, labels = case
    agree("multilabel_confusion_matrix", *data, sample_weight=weights, labels=labels, samplewise=samplewise)
    agree("accuracy_score", *data, sample_weight=weights)
    agree("zero_one_loss", *data, sample_weight=weights, normalize=False)


@given(single_label() | multilabel())
def test_report(case):
    *data, weights, labels = case
    options = {"sample_weight": weights, "labels": labels, "output_dict": True}
    if weights is not None:
        options["sample_weight"] = weights + 1
    (ours, our_warnings), (expected, their_warnings) = (
        with_warnings(module.classification_report, *data, **options) for module in (metrics, theirs)
    )
    assert our_warnings == their_warnings
    assert list(ours) == list(expected)
    assert all(ours[name] == pytest.approx(expected[name]) for name in ours)


@pytest.mark.parametrize("options", [{}, {"digits": 15}, {"labels": [2, 0], "target_names": ["x" * 20, "y"]}])
@pytest.mark.parametrize("weights", [None, [1, 0.5, 2, 1]])
def test_report_text(options, weights):
    data, options = ([0, 1, 2, 2], [0, 2, 2, 1]), {**options, "sample_weight": weights}
    assert metrics.classification_report(*data, **options) == theirs.classification_report(*data, **options)


@pytest.mark.parametrize(
    ("truth", "guess"),
    [([True, False], [1, 1]), ([True, False], [1, 2]), ([1, 0], [1.0, 0.0]), ([1.0, 0.0], [1, 0])],
)
def test_the_report_spells_classes_as_the_truth_does(truth, guess):
    ours, expected = (
        with_warnings(module.classification_report, truth, guess) for module in (metrics, theirs)
    )
    assert ours == expected


@given(single_label())
def test_specificity_is_the_share_of_negatives_left_alone(either_path, case):
    truth, guess, weights, _ = case
    each = np.ones(len(truth)) if weights is None else weights
    found = metrics.specificity_score(truth, guess, sample_weight=weights, average=None, zero_division=1)
    for label, value in zip(np.union1d(truth, guess), found, strict=True):
        negatives = each[truth != label].sum()
        assert value == (each[(truth != label) & (guess != label)].sum() / negatives if negatives else 1)


@pytest.mark.parametrize("names", [np.arange(1000), np.arange(1000) * 10**9, np.arange(1000).astype(str)])
def test_many_classes_over_many_chunks(names):
    codes = np.random.default_rng(0).integers(0, 1000, (2, 300_000))
    codes[:, :270_000] %= 2
    truth, guess = np.sort(names)[codes]
    table = np.bincount(codes[0] * 1000 + codes[1], minlength=10**6).reshape(1000, 1000)
    assert_array_equal(metrics.confusion_matrix(truth, guess), table)
    assert_array_equal(metrics.multilabel_confusion_matrix(truth, guess)[:, 1].sum(axis=1), table.sum(axis=1))


def test_only_the_confusion_matrix_limits_the_classes():
    y = np.arange(100_000)
    assert metrics.f1_score(y, y, average="macro") == metrics.matthews_corrcoef(y, y) == 1
    assert metrics.confusion_matrix(y, y, labels=[7, 5]).tolist() == [[1, 0], [0, 1]]
    with pytest.raises(ValueError, match="limited to 32,768 classes, but there are 100,000"):
        metrics.confusion_matrix(y, y)


@pytest.mark.parametrize("n_classes", [2, 50])
def test_memory_does_not_grow_with_the_rows(n_classes):
    y = np.arange(2_000_000) % n_classes
    metrics.confusion_matrix(y, y)
    tracemalloc.start()
    metrics.confusion_matrix(y, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(y) / 4


def test_the_thread_count_changes_no_bit(tiny_chunks):
    rng = np.random.default_rng(0)
    data, weights = rng.integers(0, 3, (2, 2000)), rng.random(2000)
    with fastml.threads(1):
        alone = metrics.multilabel_confusion_matrix(*data, sample_weight=weights)
    assert_array_equal(metrics.multilabel_confusion_matrix(*data, sample_weight=weights), alone)


def test_accuracy_does_not_hide_a_missed_rare_class():
    truth = np.repeat([1, 0], [100, 10_000])
    assert metrics.accuracy_score(truth, 0 * truth) == pytest.approx(0.990099)
    assert metrics.recall_score(truth, 0 * truth) == 0
    assert metrics.precision_score(truth, np.arange(len(truth)) < 101) == pytest.approx(0.990099)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float16])
def test_narrow_types_do_not_wrap(dtype):
    y = np.arange(256, dtype=np.uint8).repeat(20)
    assert metrics.confusion_matrix(y, y, sample_weight=np.ones(len(y), dtype)).trace() == len(y)


def test_integer_weights_are_summed_exactly():
    assert metrics.confusion_matrix([0, 0, 1], [0, 0, 1], sample_weight=[2**60, 1, 1])[0, 0] == 2**60 + 1
    assert metrics.confusion_matrix([0, 0, 1], [0, 0, 1], sample_weight=[2**62] * 3)[0, 0] == 2.0**63


@pytest.mark.parametrize("unit", [10**10, 1e-200, 1e200])
def test_products_of_counts_stay_in_range(unit):
    for metric in (metrics.matthews_corrcoef, metrics.cohen_kappa_score):
        assert_allclose(metric([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=np.array([3, 1, 1, 3]) * unit), 0.5)


def test_a_heavy_class_costs_the_light_ones_no_accuracy():
    truth, guess, weights = [0, 1, 2, 2], [0, 0, 2, 1], [1e17, 0.1, 0.1, 0.2]
    assert_allclose(metrics.specificity_score(truth, guess, sample_weight=weights, average=None)[0], 0.75)
    tn, fp, fn, tp = map(Fraction, weights)
    squared = (tp * tn - fp * fn) ** 2 / ((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    assert_allclose(
        metrics.matthews_corrcoef([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=weights) ** 2, float(squared)
    )


@pytest.mark.parametrize(
    ("truth", "guess", "accuracy"),
    [
        (pd.Series([2**60, 2**60 + 1], dtype="Int64"), [2**60 + 1, 2**60], 0),
        (np.array([2**53, 2**53 + 1]), np.array([2.0**53, 2.0**53]), 0.5),
        (np.array([-1, 5]), np.array([2**64 - 1, 5], np.uint64), 0.5),
        (np.array([2**64 - 1, 2**64 - 3], np.uint64), np.array([2**64 - 1, 2**64 - 2], np.uint64), 0.5),
        (np.array([-(2**63), 2**63 - 1]), np.array([0, 2**63 - 1]), 0.5),
        ([2**70, 1], [2**70 + 1, 1], 0.5),
        ([0.0, 1.0], [-0.0, 1.0], 1),
        (pd.Categorical(["b", "a"], ["z", "b", "a"]), np.array(["b", "c"]), 0.5),
        (pd.Categorical([3, 4]), np.array([3.0, 5.0]), 0.5),
        (np.array([1, 2], "M8[D]"), np.array([24, 25], "M8[h]"), 0.5),
    ],
)
def test_labels_of_different_types_match_exactly(truth, guess, accuracy):
    assert metrics.accuracy_score(truth, guess) == accuracy
    assert metrics.confusion_matrix(truth, guess).trace() == 2 * accuracy


def test_an_undefined_figure_warns_at_the_callers_line():
    with pytest.warns(UndefinedMetricWarning, match="no predicted samples") as caught:
        assert metrics.precision_score([0, 1], [0, 0]) == 0
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        assert metrics.precision_score([0, 1], [0, 0], zero_division=1) == 1
        assert metrics.f1_score([0, 1], [0, 0]) == 0


@pytest.mark.parametrize(
    ("truth", "guess", "options", "message"),
    [
        ([0, 1, 1], [0, 0.7, 0.2], {}, "y_pred must hold class labels.*scores: row 1 is 0.7"),
        ([0, 1], [0.3, 0.3], {}, "y_pred must hold class labels.*row 0"),
        ([0, np.inf], [0, 1], {}, "y_true .*infinity: row 1"),
        ([0] * 40 + [np.nan], [0] * 41, {}, "y_true has a missing value.*row 40"),
        (["a", "b"], ["a", None], {}, "y_pred has a missing value.*row 1"),
        (["a", "b"], pd.Categorical([None, None]), {}, "y_pred has a missing value.*row 0"),
        (pd.array([1, None]), [1, 1], {}, "y_true has a missing value.*row 1"),
        (["0", "1"], [0, 1], {}, "y_true holds strings.*y_pred holds numbers"),
        ([0, 1], [0], {}, "y_true has 2, y_pred has 1"),
        ([], [], {}, "no rows"),
        (None, [0], {}, "y_true must be a list"),
        ([0, 1], [[0.2, 0.8], [0.6, 0.4]], {}, "y_pred is a matrix"),
        ([[0, 1]], [[0.2, 0.8]], {}, "y_pred .*row 0, column 0 is 0.2"),
        ([[0, 1]], sparse.csr_array([[0, 2]]), {}, "y_pred .*row 0, column 1 is 2"),
        ([[0, 1]], [[0, 1, 1]], {}, "2 columns but y_pred has 3"),
        ([[0, 1]], [[0, 1]], {"labels": [2]}, "column numbers from 0 to 1"),
        ([0, 1], [0, 1], {"labels": ["0"]}, "labels holds strings"),
        ([0, 1], [0, 1], {"sample_weight": [0, 0]}, "zero on every row"),
        ([0, 1], [0, 1], {"sample_weight": [1]}, "sample_weight has 1 rows"),
        ([0, 1], [0, 1], {"average": "mean"}, "'average' parameter"),
        ([0, 1], [0, 2], {"average": "binary"}, "have 3 classes"),
        (["a", "b"], ["a", "b"], {"average": "binary"}, "pos_label=1 is not among"),
    ],
)
def test_errors_name_the_argument_and_the_cause(either_path, truth, guess, options, message):
    with pytest.raises(ValueError, match=message):
        metrics.f1_score(truth, guess, **{"average": "macro", **options})
