import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import MT19937, PCG64, SFC64, Philox, RandomState
from numpy.testing import assert_array_equal, assert_equal

from fastml._primitives.shuffling.shuffle import permutation, shuffle_runs


@pytest.mark.usefixtures("tiny_chunks")
@pytest.mark.parametrize("bits", [MT19937, PCG64, Philox, SFC64])
@given(sizes=st.lists(st.integers(0, 70), max_size=6), seed=st.integers(0, 99))
def test_runs_are_shuffled_as_numpy_would_with_any_bit_generator(bits, sizes, seed):
    ours, theirs = RandomState(bits(seed)), RandomState(bits(seed))
    ours.standard_normal(), theirs.standard_normal()  # leaves a second value in the state
    sizes = np.array(sizes, int)
    starts = np.cumsum(sizes + 1) - sizes
    values = np.arange(sum(sizes + 1), dtype=np.uint32)
    expected = values.copy()
    shuffle_runs(values, starts, sizes, ours)
    for start, size in zip(starts, sizes):
        theirs.shuffle(expected[start : start + size])
    assert_array_equal(values, expected)
    assert_equal(ours.get_state(legacy=False), theirs.get_state(legacy=False))


@pytest.mark.parametrize("n_rows", [1, 2**14, 2**16 + 1, 700_000])
def test_permutation_at_full_block_size(n_rows):
    ours, theirs = RandomState(3), RandomState(3)
    assert_array_equal(permutation(n_rows, ours), theirs.permutation(n_rows))
    assert_equal(ours.get_state(), theirs.get_state())
