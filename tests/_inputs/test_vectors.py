import numpy as np
import pandas as pd
import pytest

from fastml._inputs.vectors import check_lengths, read_numbers, read_weights, refuse_zero_weight


def test_lengths_must_agree_and_not_be_zero():
    assert check_lengths(a=[1, 2], b=None, c="xy") == 2
    with pytest.raises(ValueError, match="a has 2, b has 1"):
        check_lengths(a=[1, 2], b=[1])
    with pytest.raises(ValueError, match="no rows in a and b"):
        check_lengths(a=[], b=[])


@pytest.mark.parametrize("dtype", ["?", "u1", ">i8", "f2"])
def test_numbers_keep_their_dtype(dtype):
    assert read_numbers(np.ones(2, dtype), "x").dtype == dtype


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([1, "2"], "x must hold numbers, but row 1 is '2'"),
        (np.array(["1"]), "row 0 is '1'"),
        (pd.array([1, None]), "missing value.*row 1"),
        ([2**70, 1], "no one 64-bit type"),
    ],
)
def test_what_is_no_number_is_refused(data, message):
    with pytest.raises(ValueError, match=message):
        read_numbers(data, "x")


@pytest.mark.parametrize("weights", [1, [1, 1], np.ones(4, bool)[::2], pd.Categorical([1, 1])])
def test_weights_are_frozen_float64(weights):
    read = read_weights(weights, 2)
    assert (read.tolist(), read.dtype, read.flags.writeable) == ([1, 1], np.float64, False)


@pytest.mark.parametrize(
    ("bad", "message"), [(np.nan, "NaN.*row 39"), (np.inf, "infinity at row 39"), (-1, "row 39 is -1")]
)
def test_a_bad_weight_is_named(either_path, bad, message):
    with pytest.raises(ValueError, match=message):
        read_weights([1.0] * 39 + [bad], 40)


def test_one_weight_is_enough(either_path):
    refuse_zero_weight(read_weights([0] * 39 + [-1], 40, negative_ok=True))
    with pytest.raises(ValueError, match="zero on every row"):
        refuse_zero_weight(np.zeros(40))
