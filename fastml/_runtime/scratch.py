"""Short-lived arrays whose memory a thread uses again.

Dask's workers set the allocator to return freed memory at once. Each chunk's temporaries would
then be faulted in afresh, which takes longer than the work on them.
"""

import threading
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastml._runtime.types import Array

_BUFFER_BYTES = 3 << 20
_LEAST_VALUES = 1 << 13
_BUFFERS = 6


class _Lent(threading.local):
    def __init__(self) -> None:
        self.buffers: list[tuple[Any, weakref.ref[Array]]] = []


_lent = _Lent()


def scratch(size: int, dtype: DTypeLike) -> Array:
    """`np.empty`. A buffer is lent again only when its last array, with every view of it, is gone."""
    if size < _LEAST_VALUES or size * np.dtype(dtype).itemsize > _BUFFER_BYTES:
        return np.empty(size, dtype)
    buffers = _lent.buffers
    free = next((i for i, (_, user) in enumerate(buffers) if user() is None), None)
    if free is None and len(buffers) == _BUFFERS:
        return np.empty(size, dtype)
    memory = np.empty(_BUFFER_BYTES, np.uint8).data if free is None else buffers.pop(free)[0]
    array = np.frombuffer(memory, dtype, size)
    buffers.insert(0, (memory, weakref.ref(array)))
    return array
