"""The public kernels, called as users call them: from their own compiled functions."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold

from fastml import kernels
from fastml.preprocessing import KBinsDiscretizer

TIED = st.sampled_from([-np.inf, -2.0, -0.0, 0.0, 1e-14, 2e-14, 0.5, 7.0])


@numba.njit
def moments_by_halves(values, weights):
    states = np.zeros((2, len(kernels.new_moments())))
    for i in range(len(values)):
        kernels.update_moments(states[i % 2], values[i], weights[i])
    kernels.merge_moments(states[0], states[1])
    return kernels.read_moments(states[0], 1)


@numba.njit
def auc(negatives, positives):
    return kernels.sorted_auc(negatives, positives)


@numba.njit
def counts(positive, scores, thresholds, weights):
    unweighted = kernels.counts_at_thresholds(positive, scores, thresholds)
    return unweighted, kernels.counts_at_thresholds(positive, scores, thresholds, weights)


@numba.njit
def bins(edges, values):
    return [kernels.find_bin(edges, value) for value in values]


@numba.njit
def folds(order, n_splits):
    return kernels.assign_folds(order, n_splits)


@pytest.mark.parametrize("offset", [0, 1e12])
def test_moments_keep_their_accuracy_and_skip_gaps(offset):
    glucose = np.array([30, 22, 40, np.nan, 45, 21, 26, 46, 999]) + offset
    count, mean, variance, lowest, highest = moments_by_halves(glucose, np.array([1.0, 2, *[1] * 6, 0]))
    assert (count, mean - offset, lowest - offset, highest - offset) == (8, 31.5, 21, 46)
    assert_allclose(variance, 98.5 * 8 / 7, rtol=1e-13)


def test_too_few_values_give_nan():
    assert_array_equal(moments_by_halves(np.empty(0), np.empty(0)), [0, *[np.nan] * 4])
    assert_array_equal(moments_by_halves(np.array([5.0]), np.ones(1)), [1, 5, np.nan, 5, 5])


@given(*[arrays(float, st.integers(1, 20), elements=TIED)] * 2)
def test_auc_is_the_share_of_pairs_in_order(negatives, positives):
    wins = (positives[:, None] > negatives).sum() + (positives[:, None] == negatives).sum() / 2
    assert auc(np.sort(negatives), np.sort(positives)) == wins / (len(negatives) * len(positives))


def test_auc_of_big_integers_and_of_one_class():
    big = np.array([2**60, 2**60 + 1, 2**60 + 2])
    assert auc(big[:2], big[1:]) == roc_auc_score([0, 0, 1, 1], [0, 1, 1, 2])
    assert np.isnan(auc(big, big[:0]))


@given(arrays(int, (3, 30), elements=st.integers(0, 9)), st.lists(st.integers(-1, 10), max_size=6))
def test_counts_compare_float32_scores_exactly(drawn, tenths):
    positive, scores, weights = drawn[0] > 5, (drawn[1] / 10).astype(np.float32), drawn[2] / 4
    thresholds = np.sort(tenths) / 10
    flagged = scores >= thresholds[:, None]
    cells = np.array([~flagged & ~positive, flagged & ~positive, ~flagged & positive, flagged & positive])
    assert_array_equal(counts(positive, scores, thresholds, weights), [cells.sum(axis=2), cells @ weights])


def test_bins_are_the_discretizers():
    fitted = KBinsDiscretizer(3, strategy="uniform", encode="ordinal").fit([[18.0], [63.0]])
    ages = np.arange(0.0, 80.0)
    assert_array_equal(bins(fitted.bin_edges_[0], ages), fitted.transform(ages[:, None]).ravel())
    assert bins(fitted.bin_edges_[0], np.array([np.nan, np.inf])) == [-1, 2]


def test_folds_are_those_of_kfold():
    found = folds(np.random.RandomState(3).permutation(23), 5)
    for fold, (_, test) in enumerate(KFold(5, shuffle=True, random_state=3).split(found)):
        assert_array_equal(np.flatnonzero(found == fold), test)


ONE, TWO, GAP = np.ones(1), np.array([2.0, 1.0]), np.array([np.nan])


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (kernels.update_moments, (TWO, 1.0, 1.0), "new_moments"),
        (moments_by_halves, (ONE * np.inf, ONE), "infinite"),
        (moments_by_halves, (ONE, -ONE), "negative"),
        (auc, (TWO, ONE), "ascending"),
        (auc, (ONE, GAP), "NaN"),
        (counts, (ONE > 0, np.float32(ONE), TWO, ONE), "ascending"),
        (counts, (ONE > 0, np.float32(GAP), ONE, ONE), "scores contains NaN"),
        (counts, (TWO > 0, np.float32(ONE), ONE, ONE), "same length"),
        (counts, (ONE > 0, np.float32(ONE), ONE, TWO), "same length"),
        (bins, (ONE, ONE), "at least two"),
        (folds, (np.array([0, 1]), 3), "n_splits"),
        (folds, (np.array([0, 2]), 2), "out of range"),
        (folds, (np.array([1, 1]), 2), "repeats"),
    ],
)
def test_a_broken_contract_is_refused(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
