import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import fastml
from benchmarks.tables import KINDS, WAYS, table
from fastml._primitives.selection import order_statistics as selection
from fastml._primitives.selection.quantiles import METHODS, WEIGHTED_METHODS
from fastml.stats import quantiles
from tests.strategies_for_columns import tables

# NumPy 2.0.0 breaks a tie towards the odd observation, against the definition.
NUMPY_METHODS = [m for m in METHODS if m != "closest_observation" or np.__version__ != "2.0.0"]
LEVELS = st.lists(st.sampled_from([0, 0.1, 0.25, 0.5, 0.75, 1]) | st.floats(0, 1), min_size=1, max_size=5)


def by_numpy(X, q, method="linear"):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about empty columns
        return np.nanquantile(np.asarray(X, np.float64), q, axis=0, method=method)


@pytest.mark.parametrize("method", NUMPY_METHODS)
def test_every_method_equals_numpy(method, either_path):
    q = np.r_[np.arange(41) / 40, 1 / 3, 1e-300]
    for n_rows in (1, 2, 3, 10, 20):
        X = table(n_rows, 2, "normal")
        assert_array_equal(quantiles(X, q, method=method), by_numpy(X, q, method))


@given(tables(), LEVELS, st.sampled_from(NUMPY_METHODS))
def test_messy_tables_equal_numpy(either_path, X, q, method):
    assert_array_equal(quantiles(X, q, method=method), by_numpy(X, q, method))


@given(tables(), LEVELS, st.sampled_from(WEIGHTED_METHODS), st.randoms(use_true_random=False))
def test_weights_count_as_repeats(either_path, X, q, method, random):
    weights = [1] + [random.randrange(4) for _ in X[1:]]
    found = quantiles(X, q, method=method, sample_weight=weights)
    assert_array_equal(found, by_numpy(X.repeat(weights, axis=0), q, method))


@pytest.mark.parametrize("weight", [0.1, 1 / 3, 1e-200, 1e200])
@pytest.mark.parametrize("method", WEIGHTED_METHODS)
def test_equal_weights_are_no_weights(method, weight, either_path):
    X, q = table(40, 2), np.arange(9) / 8
    assert_array_equal(quantiles(X, q, method=method, sample_weight=weight), quantiles(X, q, method=method))


def test_a_tiny_weight_still_sets_the_ends(either_path):
    found = quantiles([1.5, 2, 3, 4], [0, 1], method="inverted_cdf", sample_weight=[1e-30, 1, 1e-30, 0])
    assert_array_equal(found, [1.5, 3])


@pytest.mark.parametrize("way", WAYS)
def test_every_way_in(way, either_path):
    X = table(60, 27, "mostly zero", missing=0.1).astype(np.float32).astype(float) * ([1, -1, 1] * 9)
    q = [0, 0.02, 0.5, 0.97, 1]
    assert_array_equal(quantiles(WAYS[way](X), q), by_numpy(X, q))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("offset", [0, -1e9])
def test_long_columns_are_exact_and_mostly_left_unsorted(kind, offset, monkeypatch):
    X, q, gathered = table(40_000, 2, kind) + offset, np.arange(9) / 8, []
    gather = selection._Stripe._gather
    monkeypatch.setattr(
        selection._Stripe, "_gather", lambda *args: gathered.append(gather(*args)) or gathered[-1]
    )
    assert_array_equal(quantiles(X, q), by_numpy(X, q))
    assert len(gathered[0].values) < X.size / 20


def test_thread_count_changes_nothing(tiny_chunks):
    X, weights = table(300, 3, "ties"), np.linspace(0, 1, 300)
    found = quantiles(X, [0.3, 0.5], method="inverted_cdf", sample_weight=weights)
    with fastml.threads(1):
        assert_array_equal(quantiles(X, [0.3, 0.5], method="inverted_cdf", sample_weight=weights), found)


def test_close_values_beside_an_outlier_are_ordered_with_their_weights():
    values = np.r_[1 + np.random.default_rng(0).permutation(300) * 2.0**-52, -1e300]
    weights = np.arange(301) % 3
    found = quantiles(values, [0.2, 0.7], method="inverted_cdf", sample_weight=weights + 1)
    assert_array_equal(found, by_numpy(values.repeat(weights + 1), [0.2, 0.7], "inverted_cdf"))


def test_shapes_follow_numpy():
    X = table(9, 3)
    for data in (X, X[:, 0], X[:, 0].tolist(), pd.Series(X[:, 0]), pl.Series(X[:, 0])):
        for q in (0.5, [0.5], [[0.1, 0.2]]):
            assert quantiles(data, q).shape == np.quantile(data, q, axis=0).shape
    assert quantiles(X, []).shape == (0, 3)


def test_extreme_magnitudes(either_path):
    assert_allclose(quantiles([-1.7e308, 1.7e308], [0, 0.25, 0.5, 1]), [-1.7e308, -0.85e308, 0, 1.7e308])
    assert quantiles([-1e200, 1, 2, 3, 1e200] * 4, 0.5) == 2  # beyond float32, but no infinity
    assert quantiles([5e-324, 1e-323, 1.5e-323], 0.5) == 1e-323


def test_big_integers_are_picked_exactly():
    values = [2**60 + 2, 2**60, 2**60 + 1]
    assert quantiles(values, 0.5, method="lower") == 2**60 + 1
    frame = pd.DataFrame({"id": pd.array([*values, None], "Int64"), "small": [1, 2, 3, 4]})
    assert quantiles(frame, 0.5, method="higher").tolist() == [2**60 + 1, 3]


@pytest.mark.parametrize("way", [np.array, np.asfortranarray, sparse.csr_array])
def test_infinity_names_its_column(way, either_path):
    with pytest.raises(ValueError, match="Column 1 contains infinity at row 2"):
        quantiles(way([[1, 2], [3, 4], [5, -np.inf]]), 0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"q": 1.5}, "from 0 to 1, got 1.5"),
        ({"q": [0.5, np.nan]}, "from 0 to 1, got nan"),
        ({"q": "half"}, "must be a number"),
        ({"q": 0.5, "method": "mean"}, "'method' parameter"),
        ({"q": 0.5, "sample_weight": [1, 2]}, "got 'linear'"),
        ({"q": 0.5, "method": "inverted_cdf", "sample_weight": [0, 0]}, "zero on every row"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        quantiles([[1], [2]], **arguments)
