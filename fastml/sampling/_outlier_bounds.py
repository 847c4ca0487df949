"""Fences around the bulk of each column, and the rows that lie outside them. NaN is never outside."""

import numpy as np

from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.moments.moments import column_moments
from fastml._primitives.selection.quantiles import column_quantiles
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array

_CHUNK_ROWS = 1 << 15


def quartile_fences(table: Table | SparseTable, threshold: float) -> tuple[Array, Array]:
    """`threshold` interquartile ranges beyond the quartiles. Where those are equal there is no scale."""
    first, third = column_quantiles(table, [0.25, 0.75])
    return _fences(first, third, threshold * (third - first), third > first)


def z_score_fences(table: Table | SparseTable, threshold: float) -> tuple[Array, Array]:
    """`threshold` standard deviations from the mean, except in an indicator: its rare value is sound."""
    moments = column_moments(table)
    mean, variance = moments.mean, moments.variance()
    # Between 0 and 1, only a column of zeros and ones has this much variance.
    indicator = (moments.min == 0) & (moments.max == 1) & (variance >= mean * (1 - mean) * (1 - 1e-12))
    return _fences(mean, mean, threshold * np.sqrt(variance), (variance > 0) & ~indicator)


def _fences(low: Array, high: Array, margin: Array, judged: Array) -> tuple[Array, Array]:
    return np.where(judged, low - margin, -np.inf), np.where(judged, high + margin, np.inf)


def rows_outside(table: Table | SparseTable, lower: Array, upper: Array) -> Array:
    """Whether each row has a value below `lower` or above `upper`."""
    if isinstance(table, SparseTable):
        return _sparse_rows_outside(table, lower, upper)
    n_rows, n_columns = table.shape
    flags = np.zeros(n_rows, bool)

    def across(rows: slice) -> None:
        _flag_rows(table.by_row(rows), lower, upper, flags[rows])

    def down(rows: slice) -> None:
        # Whole columns of a matrix can be read together; any other block would be a copy.
        whole = table.matrix is not None and rows == slice(0, n_rows)
        for block in row_chunks(n_columns, n_rows) if whole else (slice(j, j + 1) for j in range(n_columns)):
            _flag_rows_by_column(table.by_column(rows, block), lower[block], upper[block], flags[rows])

    if table.row_major:
        run(across, row_chunks(n_rows, n_columns))
    else:
        run(down, row_chunks(n_rows, values=_CHUNK_ROWS))
    return flags


def _sparse_rows_outside(table: SparseTable, lower: Array, upper: Array) -> Array:
    """Count as if every value were zero, then correct for those that are stored."""
    matrix = table.matrix.tocsr()
    zero_outside = ((lower > 0) | (upper < 0)).astype(np.int8)

    def flag(rows: slice) -> Array:
        starts = matrix.indptr[rows.start : rows.stop + 1]
        values, columns = matrix.data[starts[0] : starts[-1]], matrix.indices[starts[0] : starts[-1]]
        outside = (values < lower.take(columns)) | (values > upper.take(columns))
        corrections = np.concatenate(([0], (outside - zero_outside.take(columns)).cumsum()))
        return np.diff(corrections[starts - starts[0]]) + zero_outside.sum() > 0

    return np.concatenate(run(flag, row_chunks(table.shape[0], matrix.nnz // table.shape[0])))


@kernel
def _flag_rows(values: Array, lower: Array, upper: Array, flags: Array) -> None:
    """`values` is (rows, columns)."""
    for i in range(values.shape[0]):
        outside = False
        for j in range(values.shape[1]):
            outside |= (values[i, j] < lower[j]) | (values[i, j] > upper[j])
        flags[i] = outside


@kernel
def _flag_rows_by_column(values: Array, lower: Array, upper: Array, flags: Array) -> None:
    """`values` is (columns, rows). Flags already set stay set."""
    for j in range(values.shape[0]):
        column, low, high = values[j], lower[j], upper[j]
        for i in range(len(column)):
            flags[i] |= (column[i] < low) | (column[i] > high)
