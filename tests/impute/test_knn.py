import tracemalloc

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import impute

from fastml.impute import KNNImputer
from tests.impute.data import correlated, punched


def naive_knn(donors, rows, k, aggregate=np.mean):
    filled = rows.copy()
    for i, j in np.argwhere(np.isnan(rows)):
        able = donors[~np.isnan(donors[:, j])]
        squares = (able - rows[i]) ** 2
        n_shared = (squares == squares).sum(axis=1)
        order = (np.nansum(squares, axis=1)[n_shared > 0] / n_shared[n_shared > 0]).argsort()
        filled[i, j] = aggregate(able[n_shared > 0][order[:k], j] if len(order) else able[:, j])
    return filled


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: np.exp(-distances)])
@pytest.mark.parametrize(("width", "share"), [(3, 0.5), (7, 0.1), (70, 0.3)])
def test_matches_scikit_learn(weights, width, share, either_path):
    donors, rows = np.split(punched(correlated(640, width), share), [600])
    expected = impute.KNNImputer(weights=weights).fit(donors).transform(rows)
    assert_allclose(KNNImputer(weights=weights).fit(donors).transform(rows), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "distort",
    [
        lambda X: X + 1e9,
        lambda X: X * [1e-6, 1, 1e3, 1e6],
        lambda X: X + 1e9 * (np.arange(len(X)) % 3)[:, None],
        lambda X: np.sort(X, axis=0),
        lambda X: X**9,
        lambda X: np.r_[np.full((1, 4), 1e100), X],
    ],
    ids=["offset", "unlike units", "far clusters", "sorted", "heavy tails", "outlier"],
)
def test_the_float32_sketch_never_decides(distort):
    X = punched(distort(correlated(700, 4)))
    assert_array_equal(KNNImputer(n_neighbors=1).fit_transform(X), naive_knn(X, X, 1))


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_extreme_units(unit):
    X = punched(correlated(100, 4))
    imputer = KNNImputer(weights="distance")
    assert_allclose(imputer.fit_transform(X * unit) / unit, imputer.fit_transform(X))


@pytest.mark.parametrize("start", [1.8e9, 1_800_000_000_000_000_000])
def test_neighbours_in_time(start):
    imputer = KNNImputer(n_neighbors=1).fit([[start, 1], [start + 3, 2], [start + 8, 3]])
    assert imputer.transform([[start + step, None] for step in (1, 2, 6)])[:, 1].tolist() == [1, 2, 3]


def test_a_mean_of_the_largest_floats():
    assert KNNImputer().fit_transform([[1, 1.5e308], [2, 1.5e308], [3, nan]])[2, 1] == 1.5e308


def test_only_donors_with_a_shared_column_count():
    imputer = KNNImputer(n_neighbors=3).fit([[1, 5], [nan, 9], [nan, 13]])
    assert imputer.transform([[2, nan], [nan, nan]]).tolist() == [[2, 5], [1, 9]]


@pytest.mark.parametrize("k", [1, 4, 5, 1000])
def test_median(k):
    X = punched(correlated(80, 4), 0.3)
    filled = KNNImputer(n_neighbors=k, aggregate="median").fit_transform(X)
    assert_allclose(filled, naive_knn(X, X, k, np.median))


def test_most_frequent():
    donors, rows = [[0, 9], [3, 7], [4, 7], [5, 2], [6, 2], [99, 9], [98, 9]], [[0.1, nan], [nan, nan]]
    imputer = KNNImputer(aggregate="most_frequent")
    assert imputer.set_params(n_neighbors=3).fit(donors).transform(rows)[:, 1].tolist() == [7, 9]
    assert imputer.set_params(n_neighbors=5).transform(rows)[0, 1] == 2
    assert imputer.set_params(weights="distance").transform(rows)[0, 1] == 9


def test_unequal_strings_differ_by_one():
    imputer = KNNImputer(n_neighbors=1).fit([["a", 0.0, 10], ["b", 5.0, 20], ["e", 1.5, 30]])
    rows = [["e", 0.5, None], ["e", 0.2, None], [None, 4.0, 20]]
    assert imputer.transform(rows).tolist() == [["e", 0.5, 30], ["e", 0.2, 10], ["b", 4, 20]]


def test_a_metric_of_the_users():
    def manhattan(row, donor, missing_values):
        return np.nansum(np.abs(row - donor))

    X = punched(correlated(30, 5), 0.05)
    expected = impute.KNNImputer(metric=manhattan).fit_transform(X)
    assert_allclose(KNNImputer(metric=manhattan).fit_transform(X), expected)


def test_donors_are_a_copy():
    X = np.array([[1, 5], [2, 6], [1.1, nan]])
    imputer = KNNImputer(n_neighbors=1, copy=False)
    assert imputer.fit_transform(X) is X and X[2, 1] == 5
    X[:] = 0
    assert imputer.transform([[1.9, nan]])[0, 1] == 6


def test_no_table_of_all_distances_is_held():
    X = punched(correlated(4000, 4))
    imputer = KNNImputer().fit(X)
    imputer.transform(X[:50])
    tracemalloc.start()
    imputer.transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * X.nbytes
