"""Where the ones of a one-hot matrix go, and where they are."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel
def place_ones(codes: Array, starts: Array, row_stride: int, places: Array, ends: Array) -> int:
    """List `row * row_stride + starts[column] + code` for each code that isn't negative, and count them.

    `ends[row]` is the count up to and including that row. `places` has room for every code.
    """
    n_rows, n_columns = codes.shape
    signs = 0
    for i in range(n_rows):
        for j in range(n_columns):
            places[np.uint64(i * n_columns + j)] = i * row_stride + starts[j] + codes[i, j]
            signs |= codes[i, j]
        ends[i] = (i + 1) * n_columns
    if signs >= 0:  # the usual case, and unlike the next loop, that one vectorises
        return int(codes.size)
    count = 0
    for i in range(n_rows):
        for j in range(n_columns):
            places[np.uint64(count)] = i * row_stride + starts[j] + codes[i, j]
            count += codes[i, j] >= 0
        ends[i] = count
    return count


@kernel
def find_hottest(values: Array, bounds: Array, codes: Array) -> None:
    """The first largest of each feature's columns, `bounds[j]` to `bounds[j + 1]`; -1 if all are zero."""
    for i in range(len(values)):
        for j in range(len(bounds) - 1):
            own = values[i, bounds[j] : bounds[j + 1]]
            code, largest, any_set = 0, -np.inf, False
            for k in range(len(own)):
                code = k if own[k] > largest else code
                largest = max(largest, own[k])
                any_set |= own[k] != 0
            codes[i, j] = code if any_set else -1


@kernel
def find_hottest_stored(values: Array, indices: Array, offsets: Array, bounds: Array, codes: Array) -> None:
    """The same among the non-zero values of CSR rows."""
    for i in range(len(codes)):
        at = offsets[i]
        for j in range(len(bounds) - 1):
            code, largest = -1, -np.inf
            while at < offsets[i + 1] and indices[at] < bounds[j + 1]:
                if values[at] > largest and values[at] != 0:
                    code, largest = indices[at] - bounds[j], values[at]
                at += 1
            codes[i, j] = code
