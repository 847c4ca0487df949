import numpy as np

from fastml._runtime.scratch import scratch


def test_memory_is_lent_again_only_when_no_view_of_it_is_left():
    first = scratch(20_000, np.int64)
    address, view = first.ctypes.data, first.reshape(2, -1)[1].view(np.uint8)[::2]
    del first
    others = [scratch(20_000, np.int64) for _ in range(20)]
    assert len({address, *(array.ctypes.data for array in others)}) == 21
    del view
    assert scratch(10_000, np.float32).ctypes.data == address
