import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastml._primitives.selection.buckets import Buckets
from fastml._primitives.selection.buckets_kernels import fill_buckets
from fastml._runtime.arrays import frozen

N_CELLS = 64
MARKS = st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=8).map(sorted)


@given(marks=MARKS, values=st.lists(st.floats(allow_nan=False), max_size=20))
def test_cells_follow_the_order_of_values_and_stay_in_their_column(marks, values):
    grid = Buckets.around(np.array(marks), np.array([0, 0, len(marks)]), N_CELLS)
    ordered = np.array([*sorted([*values, *marks]), np.nan])
    cells = np.empty(len(ordered), np.uint32)
    infinite = fill_buckets(frozen(ordered), *grid, 1, cells)
    assert infinite == np.isinf(ordered).any()
    assert cells.tolist() == sorted(cells.tolist())
    assert cells[0] >= N_CELLS
    assert (cells[:-1] < cells[-1]).all() and cells[-1] == 2 * N_CELLS - 1
