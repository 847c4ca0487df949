"""Counting the non-zero values of columns, and copying the columns that stay."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

ZEROS, ONES, GAPS, INFINITIES = range(4)


@kernel
def tally_rows(values: Array, tallies: Array) -> None:
    """Count the zeros, ones, NaNs and infinities in each column of a (rows, columns) tile."""
    for i in range(len(values)):
        for j in range(values.shape[1]):
            value = values[i, j]
            tallies[ZEROS, j] += value == 0
            tallies[ONES, j] += value == 1
            tallies[GAPS, j] += value != value
            tallies[INFINITIES, j] += abs(value) == np.inf


@kernel
def tally_columns(values: Array, tallies: Array) -> None:
    """The same for a (columns, rows) tile."""
    for j in range(len(values)):
        zeros = ones = gaps = infinities = 0
        for i in range(values.shape[1]):
            value = values[j, i]
            zeros += value == 0
            ones += value == 1
            gaps += value != value
            infinities += abs(value) == np.inf
        tallies[ZEROS, j], tallies[ONES, j], tallies[GAPS, j] = zeros, ones, gaps
        tallies[INFINITIES, j] = infinities


@kernel
def tally_stored(values: Array, columns: Array, tallies: Array) -> None:
    """The same for the stored values of a sparse matrix, but with minus the non-zeros for the zeros."""
    for i in range(len(values)):
        value, j = values[i], np.uint64(columns[i])
        tallies[ZEROS, j] -= value != 0
        tallies[ONES, j] += value == 1
        if not abs(value) < np.inf:
            tallies[GAPS if value != value else INFINITIES, j] += 1


@kernel
def copy_columns(values: Array, columns: Array, out: Array) -> None:
    """`out[:] = values[:, columns]`, for unsigned `columns` that are in range."""
    for i in range(len(values)):
        for j in range(len(columns)):
            out[i, j] = values[i, columns[j]]
