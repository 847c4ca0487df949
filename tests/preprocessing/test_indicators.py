from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

from fastml._inputs.tables import Source
from fastml.preprocessing._encoding.indicators import hot_codes, one_hot


@pytest.mark.parametrize("sparse", [True, False])
@given(widths=st.lists(st.integers(0, 4), min_size=1, max_size=5), n_rows=st.integers(1, 30))
def test_each_code_sets_one_column_and_a_negative_code_none(either_path, sparse, widths, n_rows):
    codes = np.random.default_rng(n_rows).integers(-1, widths, (n_rows, len(widths)))
    expected = np.hstack([codes[:, [j]] == np.arange(width) for j, width in enumerate(widths)])
    out = one_hot(codes.__getitem__, n_rows, widths, np.float32, sparse=sparse)
    assert out.dtype == np.float32
    assert_array_equal(out.toarray() if sparse else out, expected)


def test_oversize_output_is_refused_before_any_code_is_read():
    with pytest.raises(ValueError, match="1,000,000,000 x 1,000,000 would need"):
        one_hot(pytest.fail, 10**9, [10**6], np.float64, sparse=False)


@pytest.mark.parametrize("stores_zeros", [False, True])
def test_a_sparse_zero_is_larger_than_a_negative_entry(stores_zeros):
    entries = np.array(list(product([-2.0, -1.0, 0.0, 1.0], repeat=5)))
    matrix = csr_array(entries + 3 * stores_zeros)
    matrix.data -= 3 * stores_zeros
    features = entries[:, :2], entries[:, 2:]
    expected = np.column_stack([np.where(part.any(axis=1), part.argmax(axis=1), -1) for part in features])
    for X in (entries, matrix):
        assert_array_equal(hot_codes(Source(X).numbers(), [2, 3]), expected)
