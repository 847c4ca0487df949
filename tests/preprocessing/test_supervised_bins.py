from fractions import Fraction
from itertools import pairwise
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import entr
from sklearn.datasets import load_iris

from fastml.preprocessing import BottomUpDiscretizer, MDLPDiscretizer
from fastml.preprocessing._binning import edges as edge_finding
from tests.estimator_checks import assert_plain_pickle, check_transformer
from tests.strategies_for_columns import tables

BOTH = [MDLPDiscretizer, BottomUpDiscretizer]


@st.composite
def labelled(draw):
    """Columns and classes that follow the first of them, more or less noisily."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_classes = draw(st.integers(1, 120)), draw(st.sampled_from([1, 2, 3, 12]))
    X = rng.integers(0, draw(st.sampled_from([4, 20, 1000])), (n_rows, 2)).astype(float)
    y = (X[:, 0] / (X.max() + 1) * 5).astype(int) % n_classes
    noisy = rng.random(n_rows) < draw(st.sampled_from([0, 0.1, 0.5]))
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, np.where(noisy, rng.integers(0, n_classes, n_rows), y)


def tally(values, y):
    """The distinct values, and each one's count of each class."""
    values, y = values[~np.isnan(values)], y[~np.isnan(values)]
    distinct = np.unique(values)
    return distinct, (distinct[:, None] == values).astype(int) @ (y[:, None] == np.unique(y))


def naive_mdlp(values, counts):
    def info(part):
        return part.sum() * entr(part.sum(axis=0) / part.sum()).sum() / np.log(2)

    def weighted_entropy(part):
        return np.count_nonzero(part.sum(axis=0)) * info(part) / part.sum()

    if len(values) < 2:
        return []
    infos = np.array([info(counts[:i]) + info(counts[i:]) for i in range(1, len(values))])
    cut = 1 + np.argmax(infos < infos.min() + 1e-9)
    left, right, k = counts[:cut], counts[cut:], int(np.count_nonzero(counts.sum(axis=0)))
    delta = np.log2(3**k - 2) - weighted_entropy(counts) + weighted_entropy(left) + weighted_entropy(right)
    if info(counts) - infos.min() <= np.log2(counts.sum() - 1) + delta:
        return []
    middle = (values[cut - 1] + values[cut]) / 2
    return [*naive_mdlp(values[:cut], left), middle, *naive_mdlp(values[cut:], right)]


def difference(left, right, criterion):
    n_left, n_right = sum(left), sum(right)
    cells = [
        (observed, Fraction((a + b) * n, n_left + n_right))
        for a, b in zip(left, right)
        for observed, n in ((a, n_left), (b, n_right))
        if a + b
    ]
    if criterion == "chi2":
        return float(sum((observed - expected) ** 2 / expected for observed, expected in cells))
    return 2 * sum(observed * np.log(float(observed / expected)) for observed, expected in cells if observed)


def naive_merge(values, counts, criterion, alpha, max_bins):
    if len(values) < 2:
        return []
    cuts, rows = list((values[1:] + values[:-1]) / 2), counts.tolist()
    threshold = stats.chi2.isf(0.05 / len(cuts) if alpha == "auto" else alpha, max(counts.shape[1] - 1, 1))

    def gap(left, right):
        own = difference(left, right, criterion)
        if alpha == "auto" and own > threshold:
            return min(difference(left, right, "chi2"), difference(left, right, "entropy"))
        return own

    gaps = [gap(*pair) for pair in pairwise(rows)]
    while cuts and (min(gaps) <= threshold or len(rows) > (max_bins or np.inf)):
        i = np.argmax(np.array(gaps) < min(gaps) + 1e-11)
        rows[i : i + 2] = [[a + b for a, b in zip(rows[i], rows[i + 1])]]
        del cuts[i], gaps[i]
        for j in {i - 1, i} & set(range(len(gaps))):
            gaps[j] = gap(rows[j], rows[j + 1])
    return cuts


@given(labelled())
def test_mdlp_equals_the_textbook_rule(either_path, data):
    X, y = data
    for values, edges in zip(X.T, MDLPDiscretizer().fit(X, y).bin_edges_):
        assert_array_equal(edges[1:-1], naive_mdlp(*tally(values, y)))


@pytest.mark.parametrize("criterion", ["chi2", "entropy"])
@given(labelled(), st.sampled_from(["auto", 0.1, 0.9]), st.sampled_from([None, 1, 4]))
def test_merging_equals_the_textbook_rule(either_path, criterion, data, alpha, max_bins):
    X, y = data
    bins = BottomUpDiscretizer(criterion, alpha=alpha, max_bins=max_bins).fit(X, y)
    for values, edges in zip(X.T, bins.bin_edges_):
        assert_array_equal(edges[1:-1], naive_merge(*tally(values, y), criterion, alpha, max_bins))


@pytest.mark.parametrize("kind", BOTH)
@given(tables())
def test_row_order_and_label_type_change_nothing(either_path, kind, X):
    y = X[:, 0] > np.sort(X[:, 0])[len(X) // 2]
    first, second = kind().fit(X, y), kind().fit(X[::-1], np.where(y, "yes", "no")[::-1])
    for values, edges, other in zip(X.T, first.bin_edges_, second.bin_edges_):
        assert_array_equal(edges, other)
        ends = [-np.inf, np.inf] if np.isnan(values).all() else [np.nanmin(values), np.nanmax(values)]
        assert_array_equal(edges[[0, -1]], ends)


@pytest.mark.parametrize("kind", BOTH)
def test_a_long_column_can_be_interrupted_midway(kind, tiny_chunks, monkeypatch):
    monkeypatch.setattr(edge_finding, "checkpoint", Mock(side_effect=[None, None, KeyboardInterrupt]))
    rows, bins = np.arange(2000), kind()
    with pytest.raises(KeyboardInterrupt):
        bins.fit(rows[:, None], rows // 500 * 2 + rows % 2)
    assert vars(bins) == vars(kind())


def test_mdlp_cuts_of_iris():
    found = MDLPDiscretizer().fit(*load_iris(return_X_y=True)).bin_edges_
    assert_allclose([edges[1:-1] for edges in found], [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]])


@pytest.mark.parametrize("kind", BOTH)
def test_a_tie_is_never_cut_and_the_only_cut_is_kept(kind):
    bins = kind(encode="ordinal").fit([[4, 3]] * 10 + [[4, 9]] * 10, [0] * 10 + [1] * 10)
    assert [list(edges) for edges in bins.bin_edges_] == [[4, 4], [3, 6, 9]]
    assert_array_equal(bins.transform([[0, -1], [5, 50]]), [[0, 0], [0, 1]])


@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_neighbouring_floats_are_told_apart(kind, dtype):
    X, y = np.array([[1], [np.nextafter(dtype(1), dtype(2))]] * 10, dtype), [0, 1] * 10
    assert_array_equal(kind(encode="ordinal").fit_transform(X, y).ravel(), y)


@pytest.mark.parametrize(
    "bins", [MDLPDiscretizer(), BottomUpDiscretizer(), BottomUpDiscretizer("entropy")], ids=repr
)
def test_defaults_find_a_step_in_many_noisy_rows(bins):
    rng = np.random.default_rng(0)
    X = rng.random((200_000, 2))
    bins.fit(X, rng.random(len(X)) < np.where(X[:, 0] < 0.4, 0.3, 0.6))
    assert np.abs(bins.bin_edges_[0] - 0.4).min() < 0.002
    assert_array_equal(bins.n_bins_, [2, 1])


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.97, 0.03], [0.1] * 10])
def test_merging_leaves_noise_in_one_bin(shares):
    rng = np.random.default_rng(0)
    X, y = rng.random((3000, 50)), rng.choice(len(shares), 3000, p=shares)
    assert (BottomUpDiscretizer().fit(X, y).n_bins_ == 1).mean() >= 0.9


@pytest.mark.parametrize("kind", BOTH)
@pytest.mark.parametrize(
    ("y", "message"),
    [(None, "requires y"), ([0, 1], "unequal"), ([0, None, 1], "missing"), ([0.5, 1, 2], "continuous")],
)
def test_bad_labels(kind, y, message):
    with pytest.raises(ValueError, match=message):
        kind().fit([[1], [2], [3]], y)


@pytest.mark.parametrize("kind", BOTH)
def test_estimator_checks(kind):
    check_transformer(kind())
    assert_plain_pickle(kind().fit([[1], [2]], [0, 1]))
