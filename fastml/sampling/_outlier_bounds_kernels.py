"""Finding the rows that have a value outside its column's fences. NaN is never outside."""

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel
def flag_rows(values: Array, lower: Array, upper: Array, flags: Array) -> None:
    """`values` is (rows, columns)."""
    for i in range(values.shape[0]):
        outside = False
        for j in range(values.shape[1]):
            outside |= (values[i, j] < lower[j]) | (values[i, j] > upper[j])
        flags[i] = outside


@kernel
def flag_rows_by_column(values: Array, lower: Array, upper: Array, flags: Array) -> None:
    """`values` is (columns, rows). Flags already set stay set."""
    for j in range(values.shape[0]):
        column, low, high = values[j], lower[j], upper[j]
        for i in range(len(column)):
            flags[i] |= (column[i] < low) | (column[i] > high)
