import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from fastml._primitives.counting.factorize import (
    MISSING,
    UNKNOWN,
    count_codes,
    count_pairs,
    encode,
    factorize,
    factorize_pairs,
)

DTYPES = ["?", "i1", ">i8", "u8", "f2", ">f8", "g", "M8[s]", "U3", ">U2", "S3"]


@pytest.mark.parametrize("dtype", DTYPES)
@given(data=st.data())
def test_factorize_is_unique_with_inverse(either_path, dtype, data):
    stored = "f8" if dtype == "g" else dtype
    values = data.draw(arrays(stored, st.integers(0, 50))).astype(dtype)[::-1]
    mask = data.draw(st.none() | arrays(bool, len(values)))
    present = (values == values) & (True if mask is None else ~mask)
    categories, codes = factorize(values, mask)
    assert_array_equal(categories, np.unique(values[present]))
    assert_array_equal(categories[codes[present]], values[present])
    assert (codes[~present] == MISSING).all()
    assert_array_equal(encode(values[present], categories[::-1]), len(categories) - 1 - codes[present])


@pytest.mark.parametrize("step", [1, 3, 10**12])
def test_codes_widen_with_the_levels(step):
    values = np.random.default_rng(0).integers(-20_000, 20_000, 300_000) * step
    for ours, theirs in zip(factorize(values), np.unique(values, return_inverse=True)):
        assert_array_equal(ours, theirs)


def test_signed_zeros_are_one_level():
    assert factorize(np.array([-0.0, 0.0, np.nan]))[1].tolist() == [0, 0, MISSING]


@pytest.mark.parametrize(
    ("values", "categories", "codes"),
    [
        (np.array([2**53, 2**53 + 1]), np.array([2.0**53]), [0, UNKNOWN]),
        (np.array([2.0**53, np.nan, 1]), np.array([2**53 + 1, 1]), [UNKNOWN, MISSING, 1]),
        (np.array([2**64 - 1, 1], np.uint64), np.array([-1, 1]), [UNKNOWN, 1]),
        (np.array([2.0**63]), np.array([2**63 - 1]), [UNKNOWN]),
        (np.array([True, False]), np.array([2, 0]), [UNKNOWN, 1]),
        (np.array([44, 1], np.int8), np.array([300, 1.5]), [UNKNOWN, UNKNOWN]),
        (np.array(["ab", "c"]), np.array(["abc", "c"]), [UNKNOWN, 1]),
        (np.array(["1", "c"]), np.array([1, "c"], object), [UNKNOWN, 1]),
        (np.array(["1"]), np.array([1]), [UNKNOWN]),
        (np.array([1.0]), np.array([]), [UNKNOWN]),
    ],
)
def test_encoding_across_dtypes_is_exact(either_path, values, categories, codes):
    assert encode(values, categories).tolist() == codes


@given(arrays(np.int8, (2, 70), elements=st.integers(-2, 4)), st.booleans())
def test_counts_leave_out_negative_codes(either_path, codes, weighted):
    weights = np.arange(70.0) if weighted else None
    table = np.zeros((7, 7))
    np.add.at(table, tuple(codes), weights if weighted else 1)
    assert_array_equal(count_pairs(*codes, (5, 5), weights), table[:5, :5])
    assert_array_equal(count_codes(codes[0], 5, weights), table.sum(axis=1)[:5])


@given(arrays(np.int8, (2, 70), elements=st.integers(-2, 127)))
def test_pairs_are_numbered_in_ascending_order(either_path, codes):
    present = (codes >= 0).all(axis=0)
    *halves, pair_of_row = factorize_pairs(*codes, 128)
    assert_array_equal(halves, np.unique(codes[:, present], axis=1))
    assert_array_equal(np.array(halves)[:, pair_of_row[present]], codes[:, present])
    assert (pair_of_row[~present] == MISSING).all()


@pytest.mark.parametrize("dtype", ["i8", ">u8", "f8", "f4", "M8[ns]"])
def test_many_distinct_values(dtype):
    rng = np.random.default_rng(0)
    values = rng.choice(rng.integers(-(2**62), 2**62, 100_000), 300_000).astype(dtype)
    if values.dtype.kind in "fM":
        values[::7], values[1::11], values[2::11] = np.array([np.nan, 0.0, -0.0]).astype(dtype)
    present = values == values
    categories, codes = factorize(values)
    assert_array_equal(categories, np.unique(values[present]))
    assert_array_equal(categories[codes[present]], values[present])
    assert (codes[~present] == MISSING).all()


def test_integers_that_change_after_their_range_is_found_stay_inside_the_table(monkeypatch):
    monkeypatch.setattr("fastml._primitives.counting.factorize.integer_range", lambda values: (0, 5))
    categories, codes = factorize(np.array([0, 10**12, -(10**12), 3]))
    assert 0 <= codes.min() <= codes.max() < len(categories)
