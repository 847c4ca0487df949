import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastml._primitives.counting.column_categories import CategoryLookup, column_categories

POOLS = {
    "bool": np.array([True, False]),
    "int8": np.array([0, -1, 127, -128, 5], np.int8),
    "int64": np.array([2**60, 2**60 + 1, 0, -(2**63), 2**63 - 1, *range(1, 20)]),
    "uint64": np.array([2**64 - 1, 0, 2**63, 3], np.uint64),
    "float16": np.array([0.5, np.nan, -3, np.inf], np.float16),
    "big-endian": np.array([np.nan, 0.0, -0.0, -np.nan, 1e-300, *np.linspace(1, 2, 20)], ">f8"),
}


def assert_levels_match_unique(matrix):
    categories = column_categories(matrix)
    assert categories.values.dtype == matrix.dtype.newbyteorder("=")
    for j, column in enumerate(matrix.T):
        values, counts = np.unique(column[column == column], return_counts=True)
        own = slice(categories.bounds[j], categories.bounds[j + 1])
        assert_array_equal(categories.values[own], values)
        assert_array_equal(categories.counts[own], counts)
        assert categories.n_missing[j] == (column != column).sum()


@pytest.mark.parametrize("pool", POOLS)
@given(n_rows=st.integers(1, 70), n_columns=st.integers(1, 4), order=st.sampled_from("CF"))
def test_levels_and_counts_are_those_of_each_column(either_path, pool, n_rows, n_columns, order):
    picks = np.random.default_rng(n_rows).zipf(2, (n_rows, n_columns)) - 1
    assert_levels_match_unique(np.asarray(POOLS[pool].take(picks, mode="wrap"), order=order))


def test_levels_that_the_sample_misses_are_found():
    assert_levels_match_unique(np.random.default_rng(0).zipf(1.3, (40_000, 3)))


def test_levels_whose_hashes_collide_are_told_apart():
    fibonacci_number = 1_134_903_170
    categories, ranks = np.arange(50_000) * fibonacci_number, np.arange(50_000)
    matrix = np.append(categories, 7)[:, None]
    translation = CategoryLookup(matrix, categories, np.array([0, len(categories)]), ranks, np.array([-5]))
    assert_array_equal(translation.whole()[:, 0], np.append(ranks, -5))
    assert translation.first_unseen() == (50_000, 0)
