"""Fences around the bulk of each column, and the rows that lie outside them."""

import numpy as np

from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.moments.moments import column_moments
from fastml._primitives.selection.quantiles import column_quantiles
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.sampling._outlier_bounds_kernels import flag_rows, flag_rows_by_column

_ROWS_PER_STRETCH = 1 << 15


def quartile_fences(table: Table | SparseTable, reach: float) -> tuple[Array, Array]:
    """`reach` interquartile ranges beyond the quartiles. Where those are equal there is no scale."""
    first, third = column_quantiles(table, [0.25, 0.75])
    return _fences(first, third, reach * (third - first), third > first)


def z_score_fences(table: Table | SparseTable, reach: float) -> tuple[Array, Array]:
    """`reach` standard deviations from the mean, except in an indicator, whose rare value is no outlier."""
    moments = column_moments(table)
    mean, variance = moments.mean, moments.variance()
    # Between 0 and 1, only a column of zeros and ones has this much variance.
    indicator = (moments.min == 0) & (moments.max == 1) & (variance >= mean * (1 - mean) * (1 - 1e-12))
    return _fences(mean, mean, reach * np.sqrt(variance), (variance > 0) & ~indicator)


def _fences(low: Array, high: Array, margin: Array, judged: Array) -> tuple[Array, Array]:
    return np.where(judged, low - margin, -np.inf), np.where(judged, high + margin, np.inf)


def rows_outside(table: Table | SparseTable, lower: Array, upper: Array) -> Array:
    """Whether each row has a value below `lower` or above `upper`."""
    if isinstance(table, SparseTable):
        return _sparse_rows_outside(table, lower, upper)
    n_rows, n_columns = table.shape
    flags = np.zeros(n_rows, bool)

    def across(rows: slice) -> None:
        flag_rows(table.by_row(rows), lower, upper, flags[rows])

    def down(rows: slice) -> None:
        # Whole columns of a matrix can be read together; any other block would be a copy.
        whole = table.matrix is not None and rows == slice(0, n_rows)
        for block in row_chunks(n_columns, n_rows) if whole else (slice(j, j + 1) for j in range(n_columns)):
            flag_rows_by_column(table.by_column(rows, block), lower[block], upper[block], flags[rows])

    if table.row_major:
        run(across, row_chunks(n_rows, n_columns))
    else:
        run(down, row_chunks(n_rows, values=_ROWS_PER_STRETCH))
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
        flags: Array = np.diff(corrections[starts - starts[0]]) + zero_outside.sum() > 0
        return flags

    return np.concatenate(run(flag, row_chunks(table.shape[0], matrix.nnz // table.shape[0])))
