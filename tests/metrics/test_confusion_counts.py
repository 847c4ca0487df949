import copy
import pickle
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_equal

from fastml import metrics
from fastml.metrics import ConfusionCounts

METHODS = {
    "confusion_matrix": {"normalize": "true"},
    "multilabel_confusion_matrix": {},
    "accuracy_score": {},
    "zero_one_loss": {"normalize": False},
    "balanced_accuracy_score": {"adjusted": True},
    "matthews_corrcoef": {},
    "cohen_kappa_score": {"weights": "linear"},
    "precision_score": {"average": "weighted"},
    "recall_score": {"average": None},
    "specificity_score": {"average": "micro"},
    "f1_score": {"average": "macro"},
    "fbeta_score": {"average": "macro", "beta": 2},
    "precision_recall_fscore_support": {"average": None},
    "classification_report": {"output_dict": True},
}


@pytest.mark.filterwarnings("ignore::UserWarning")  # of rates that tiny batches leave undefined
@given(
    arrays(int, (3, 40), elements=st.integers(0, 5)),
    st.lists(st.integers(0, 40), max_size=5).map(sorted),
    st.sampled_from([np.arange(6) * 50, np.array(["f", "eeee", "dd", "c", "b", "a"], object)]),
)
def test_any_batches_give_the_figures_of_all_the_rows(either_path, drawn, cuts, names):
    truth, guess, weights = names[drawn[0]], names[drawn[1]], drawn[2] / 2
    weights[-1] = 1
    streamed, parts = ConfusionCounts(), []
    for *batch, part in zip(*(np.split(column, cuts) for column in (truth, guess, weights))):
        streamed.update(*batch, sample_weight=part)
        parts.append(pickle.loads(pickle.dumps(ConfusionCounts().update(*batch, sample_weight=part))))
    merged = reduce(ConfusionCounts.merge, parts[::-1])
    for name, options in METHODS.items():
        expected = getattr(metrics, name)(truth, guess, sample_weight=weights, **options)
        assert_equal(getattr(streamed, name)(**options), expected)
        assert_equal(getattr(merged, name)(**options), expected)


def test_batches_may_differ_in_type():
    counts = ConfusionCounts().update([True], [False]).update(np.int8([2]), [1.0], sample_weight=[0.5])
    counts.update([2**53 + 1], [2**53])
    assert counts.labels.tolist() == [0, 1, 2, 2**53, 2**53 + 1]
    assert counts.matrix.diagonal(-1).tolist() == [1, 0.5, 0, 1]
    words = ConfusionCounts().update(np.array(["b"]), np.array(["b"])).update(["aaa"], ["b"])
    assert words.labels.tolist() == ["aaa", "b"]


@pytest.mark.parametrize("batch", [([0, 5], [0, np.nan]), (["a"], ["a"]), ([7], []), ([[0, 1]], [[0, 1]])])
def test_a_refused_batch_changes_nothing(batch):
    counts = ConfusionCounts().update([0, 1], [0, 0])
    before = pickle.dumps(counts)
    with pytest.raises(ValueError):
        counts.update(*batch)
    assert pickle.dumps(counts) == before


def test_nothing_is_shared_with_buffers_results_or_other_accumulators():
    buffer = np.array([0, 1])
    first = ConfusionCounts().update(buffer, buffer)
    second = ConfusionCounts().merge(first)
    buffer[:] = 9
    first.confusion_matrix()[:] = 9
    second.merge(second)
    assert (first.labels.tolist(), first.matrix.trace(), second.matrix.trace()) == ([0, 1], 2, 4)


def test_a_later_batch_changes_no_earlier_matrix_or_copy():
    counts = ConfusionCounts().update([0, 1, 2], [0, 1, 2])
    matrix, twin = counts.matrix, copy.copy(counts)
    counts.update([2, 0], [2, 0])
    assert (matrix.trace(), twin.matrix.trace(), counts.matrix.diagonal().tolist()) == (3, 3, [2, 1, 2])


def test_pickles_name_only_the_public_class():
    assert b"fastml._" not in (stored := pickle.dumps(ConfusionCounts().update(["a"], ["b"])))
    assert b"metrics._" not in stored


def test_misuse_is_named():
    with pytest.raises(ValueError, match="call `update` first"):
        ConfusionCounts().accuracy_score()
    with pytest.raises(TypeError, match="pass sample_weight to `update`"):
        ConfusionCounts().update([0], [0]).accuracy_score(sample_weight=[1])
    with pytest.raises(TypeError, match="got list"):
        ConfusionCounts().merge([])
