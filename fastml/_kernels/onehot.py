"""Where the ones of a one-hot matrix go."""

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel
def place_ones(codes: Array, starts: Array, row_stride: int, places: Array, ends: Array) -> int:
    """List `row * row_stride + starts[column] + code` for each code that isn't negative, and count them.

    `ends[row]` is the count up to and including that row. `places` has room for every code.
    """
    n_rows, n_columns = codes.shape
    count = 0
    for i in range(n_rows):
        row, out = codes[i], places[count:]
        signs = 0
        for j in range(n_columns):
            out[j] = i * row_stride + starts[j] + row[j]
            signs |= row[j]
        kept = n_columns
        if signs < 0:
            kept = 0
            for j in range(n_columns):
                out[kept] = out[j]
                kept += row[j] >= 0
        count += kept
        ends[i] = count
    return count
