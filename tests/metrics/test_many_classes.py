"""Top-k accuracy, D^2 scores, masks, and one metric of many columns."""

import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics as theirs
from sklearn.exceptions import UndefinedMetricWarning

from fastml import metrics
from fastml._primitives.counting import confusion
from fastml.metrics import ConfusionCounts
from fastml.metrics._rates import OF_CELLS, RATES

RNG = np.random.default_rng(0)
Y, WEIGHTS = RNG.integers(0, 5, 200), RNG.random(200)
PROBABILITIES = RNG.dirichlet(np.ones(5), 200)
MASKS, LOGITS = RNG.choice([0, 1, 2, 255], (3, 6, 7)), RNG.normal(size=(3, 4, 6, 7))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int64])
@pytest.mark.parametrize("options", [{"k": 1}, {"k": 3, "sample_weight": WEIGHTS}, {"normalize": False}])
def test_top_k_breaks_ties_as_scikit_learn_does(either_path, dtype, options):
    scores = (PROBABILITIES * 6).round().astype(dtype)
    assert_allclose(*(module.top_k_accuracy_score(Y, scores, **options) for module in (metrics, theirs)))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_top_k_refuses_a_score_that_is_not_finite(bad):
    with pytest.raises(ValueError, match="row 1"):
        metrics.top_k_accuracy_score([0, 1, 2], np.float32([[1, 2, 3], [bad, 2, 3], [1, 2, 3]]))


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    "rows", [(Y, PROBABILITIES), (np.eye(5)[Y], PROBABILITIES), (Y > 2, PROBABILITIES[:, 0])]
)
def test_d2_compares_a_loss_with_that_of_the_observed_rates(either_path, rows, weights):
    y, probabilities = rows
    rates = np.average(y if probabilities.ndim == 1 else np.eye(5)[Y], axis=0, weights=weights)
    for score, loss in (
        (metrics.d2_log_loss_score, metrics.log_loss),
        (metrics.d2_brier_score, metrics.brier_score_loss),
    ):
        ours, null = (loss(y, p, sample_weight=weights) for p in (probabilities, 0 * probabilities + rates))
        assert_allclose(score(y, probabilities, sample_weight=weights), 1 - ours / null)


@pytest.mark.parametrize("score", [metrics.d2_log_loss_score, metrics.d2_brier_score])
def test_d2_of_one_class_is_undefined(score):
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(score([1, 1], [0.5, 0.9], labels=[0, 1]))


def test_likelihood_ratios_and_multilabel_hamming_loss():
    for name, data in (
        ("class_likelihood_ratios", (Y > 1, Y % 2 > 0)),
        ("hamming_loss", (np.eye(5)[Y], PROBABILITIES > 0.3)),
    ):
        assert_allclose(
            *(getattr(module, name)(*data, sample_weight=WEIGHTS) for module in (metrics, theirs))
        )
    with pytest.warns(UndefinedMetricWarning, match="no false positive"):
        assert metrics.class_likelihood_ratios([0, 1, 1], [0, 1, 0], replace_undefined_by=1) == (1, 0.5)


@pytest.mark.filterwarnings("error")
def test_rates_of_cells_are_nan_where_undefined():
    cells = np.array([[5, 1, 2, 4], [3, 0, 1, 0]]).T
    expected = {
        "npv": [5 / 7, 0.75],
        "f1": [8 / 11, 0],
        "iou": [4 / 7, 0],
        "lift": [1.6, np.nan],
        "mcc": [18 / 1260**0.5, np.nan],
    }
    for name, values in expected.items():
        with np.errstate(invalid="ignore"):
            assert_allclose(OF_CELLS[name](*cells), values)
    assert_allclose(RATES["f1"].from_share(4 / 7), 8 / 11)


@pytest.mark.parametrize("weights", [None, RNG.random(MASKS.shape)])
@pytest.mark.parametrize(
    ("predictions", "class_axis"),
    [(LOGITS.argmax(axis=1), None), (LOGITS, 1), (np.moveaxis(LOGITS, 1, -1), -1)],
)
def test_masks_count_as_their_kept_pixels(either_path, predictions, class_axis, weights):
    counts, kept = ConfusionCounts(ignore_label=255, class_axis=class_axis), MASKS != 255
    counts.update(MASKS.astype(np.uint8), predictions, sample_weight=weights)
    counts.update(np.full_like(MASKS, 255), predictions, sample_weight=weights)
    pixels = {
        "y_true": MASKS[kept],
        "y_pred": LOGITS.argmax(axis=1)[kept],
        "sample_weight": None if weights is None else weights[kept],
    }
    assert_allclose(counts.matrix, theirs.confusion_matrix(**pixels))
    assert_allclose(counts.jaccard_score(average="macro"), theirs.jaccard_score(**pixels, average="macro"))


def test_an_ignored_class_that_is_predicted_is_not_in_the_mean():
    counts = ConfusionCounts(ignore_label=0).update([0, 1, 1, 2], [1, 0, 1, 2])
    assert counts.jaccard_score(average="macro") == counts.recall_score(average="macro") == 0.75


def test_ignored_rows_are_left_out_of_everything():
    assert ConfusionCounts(ignore_label=-1).update([0, -1, 1], [0, 7, 1]).labels.tolist() == [0, 1]
    assert ConfusionCounts(ignore_label="?").update(["a", "?"], ["a", None]).labels.tolist() == ["a"]
    scores = [[1, 0], [np.nan, 0]]
    assert ConfusionCounts(ignore_label=9, class_axis=1).update([0, 9], scores).matrix.tolist() == [[1]]


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({}, (MASKS, LOGITS), "class_axis"),
        ({}, (MASKS, MASKS.transpose(0, 2, 1)), "has shape"),
        ({"class_axis": 1}, (MASKS, LOGITS), "label 255"),
        ({"class_axis": 2}, (MASKS, LOGITS), "as axis 2"),
        ({"class_axis": 1}, ([0, 1], [[1, 0], [np.nan, 0]]), "missing"),
        ({"ignore_label": "255"}, (MASKS, MASKS), "mix of types"),
    ],
)
def test_a_bad_batch_of_masks_is_refused(options, data, message):
    counts = ConfusionCounts(**options)
    with pytest.raises(ValueError, match=message):
        counts.update(*data)
    assert not counts.matrix.size


def test_masks_are_not_copied():
    masks = np.resize(np.uint8([0, 1, 2, 30]), (8, 1024, 1024))
    ConfusionCounts(ignore_label=30).update(masks[:1], masks[:1])
    tracemalloc.start()
    ConfusionCounts(ignore_label=30).update(masks, masks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < masks.nbytes / 4


def test_threads_that_share_counts_lose_nothing_and_crossed_merges_end():
    shared, a, b = ConfusionCounts(), *(ConfusionCounts().update([0], [0], sample_weight=[0.0]) for _ in "ab")

    def work(label):
        for step in range(100):
            shared.update([label, step], [label, step])
            copy = pickle.loads(pickle.dumps(shared))
            assert copy.matrix.shape == (len(copy.labels),) * 2
            a.merge(b) if label % 2 else b.merge(a)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert shared.matrix.trace() == 800


@pytest.mark.parametrize("count", [confusion.count_classes, confusion.count_confusion])
def test_labels_that_change_after_their_range_was_found_stay_in_the_table(monkeypatch, count):
    monkeypatch.setattr(confusion.kernels, "joint_range", lambda truth, guess: (0, 2))
    labels = np.array([0, 1, 2, 10**15, -(10**15)])
    assert count(lambda rows: (labels[rows], labels[rows]), 5, None).labels.tolist() == [0, 1, 2]


def test_edited_sparse_indicators_stay_in_the_table():
    matrix = sparse.csr_array(np.eye(3))
    matrix.indices[:], matrix.indptr[1] = [0, 2**30, -5], 2**30
    assert confusion.count_sparse_indicators(matrix, matrix, None).shape == (3, 4)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize(
    ("name", "function", "options"),
    [
        ("roc_auc", theirs.roc_auc_score, {}),
        ("roc_auc", theirs.roc_auc_score, {"max_fpr": 0.5}),
        ("average_precision", theirs.average_precision_score, {"pos_label": 0}),
        ("neg_log_loss", lambda *data, **options: -theirs.log_loss(*data, **options), {}),
        ("f1_macro", lambda *data, **options: theirs.f1_score(*data, **options, average="macro"), {}),
    ],
)
def test_score_columns_equals_a_loop(either_path, name, function, options, container, weights):
    y, scores = Y % 2, np.hstack([PROBABILITIES, PROBABILITIES**2])
    scores = scores > 0.1 if name == "f1_macro" else scores
    expected = [function(y, column, sample_weight=weights, **options) for column in scores.T]
    assert_allclose(
        metrics.score_columns(name, y, container(scores), sample_weight=weights, **options), expected
    )


def test_score_columns_names_a_bad_column_and_gives_nan_for_the_undefined():
    with pytest.raises(ValueError, match="Column 1 of scores"):
        metrics.score_columns("roc_auc", [0, 1], [[0, 1], [1, np.nan]])
    assert_array_equal(metrics.score_columns("precision", [0, 1], [[0, 0], [1, 0]]), [1, np.nan])
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(metrics.score_columns("average_precision", [0, 0], [[0, 1], [1, 0]])).all()
