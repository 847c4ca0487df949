from typing import NamedTuple

import numpy as np

from fastml._runtime.jit import kernel


class Long(NamedTuple):
    values: np.ndarray
    a_second_array: np.ndarray
    a_third_array: np.ndarray
    a_fourth_array: np.ndarray


@kernel
def first_value(arrays):
    return arrays.values[0]


def test_long_tuples_that_differ_in_their_first_field_get_their_own_code():
    for dtype in [np.float64, np.int64, np.float32] * 500:
        assert first_value(Long(np.full(1, 3, dtype), *np.ones((3, 1)))) == 3
