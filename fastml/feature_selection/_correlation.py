"""Pearson correlations between columns, and the columns that duplicate earlier ones."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.moments.moments import check_variances, column_moments
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import CHUNK_VALUES, imap_bounded, row_chunks, scaled_size, thread_count
from fastml._runtime.types import Array

_PANEL_PAIRS = 1 << 22  # correlations held at a time
_BLOCK_VALUES = 1 << 16  # a block is centred and multiplied while it is in cache
_MIN_BLOCK_ROWS = 256
_ROUNDING = 1e-12  # so that an exact copy reaches a threshold of 1
_MIN_SHARED_ROWS = 3  # any two points lie on a line


def find_duplicates(table: Table | SparseTable, groups: Array, threshold: float) -> Array:
    """For each column, the earliest kept column that it duplicates, or -1 if it is kept itself.

    `groups` numbers the columns in order of first appearance. A group goes only if each of its
    columns duplicates a kept column of an earlier group.
    """
    n_columns = table.shape[1]
    correlations = _Correlations(table)
    originals = np.full(n_columns, -1)
    order = groups.argsort(kind="stable")
    panel_starts = groups[order].searchsorted(groups[order][:: scaled_size(_PANEL_PAIRS // n_columns)])
    kept = order[:0]
    for start, stop in pairwise([*np.unique(panel_starts), n_columns]):
        panel = order[start:stop]
        rivals = np.concatenate([kept, panel])
        near = np.abs(correlations.of_last(len(panel), rivals)) >= threshold - _ROUNDING
        near &= groups[rivals] < groups[panel, None]
        alive = np.ones(len(rivals), bool)
        for group in np.unique(groups[panel[near.any(axis=1)]]):
            members = np.flatnonzero(groups[panel] == group)
            matches = near[members] & alive
            if matches.any(axis=1).all():
                originals[panel[members]] = rivals[matches.argmax(axis=1)]
                alive[len(kept) + members] = False
        kept = rivals[alive]
    return originals


class _Correlations:
    """Correlations over the rows that each pair of columns shares."""

    def __init__(self, table: Table | SparseTable) -> None:
        moments = column_moments(table)
        check_variances(moments.variance(), moments, table.names)
        self._table, self._count = table, moments.weight
        self._has_gaps = bool(moments.missing.any())
        self._center = np.nan_to_num(moments.mean)
        if isinstance(table, SparseTable):
            # Only a column that is mostly non-zero can have a mean that swamps its deviations.
            self._center[~(np.abs(self._center) > np.sqrt(moments.variance()))] = 0
            self._rows = sparse.csr_array(table.matrix.tocsr(), dtype=np.float64)
        offset = moments.mean_from(self._center)
        self._sum, self._squares = self._count * offset, moments.m2 + self._count * offset**2

    def of_last(self, n_last: int, columns: Array) -> Array:
        """The correlation of each of the last `n_last` of `columns` with each; NaN without evidence."""
        products, *over_gaps = self._products(n_last, columns)
        last = columns[-n_last:, None]
        shared, sum_x, sum_y = self._count[last], self._sum[last], self._sum[columns]
        squares_x, squares_y = self._squares[last], self._squares[columns]
        if self._has_gaps:
            shared = shared + self._count[columns] - self._table.shape[0] + over_gaps[0]
            sum_x, sum_y = sum_x - over_gaps[1], sum_y - over_gaps[2]
            squares_x, squares_y = squares_x - over_gaps[3], squares_y - over_gaps[4]
        else:
            shared = self._count[0]
        with np.errstate(all="ignore"):
            products -= sum_x / shared * sum_y
            products /= _spread(squares_x - sum_x**2 / shared, self._squares[last])
            products /= _spread(squares_y - sum_y**2 / shared, self._squares[columns])
        if self._has_gaps:
            # A column that is mostly present where the other is missing holds data of its own.
            products[shared < np.maximum(self._count[last] / 2, _MIN_SHARED_ROWS)] = np.nan
        return products

    def _products(self, n_last: int, columns: Array) -> list[Array]:
        """Sums of x * y, for x in the last columns and y in all; with gaps, the sums over each other's."""
        n_rows, width = self._table.shape[0], len(columns)
        shape = (6 if self._has_gaps else 1, n_last, width)
        n_bytes = 8 * shape[0] * n_last * width
        refuse_oversize(
            (3 + 2 * thread_count()) * n_bytes, f"Correlations of {n_last:,} by {width:,} columns"
        )
        if isinstance(self._table, SparseTable):
            read: Callable[[slice, Array], tuple[Any, Any]] = self._read_sparse
            height = max(CHUNK_VALUES, n_last * width) * n_rows // max(self._rows.nnz, 1)
        else:
            read, height = partial(self._read_dense, self._table), _BLOCK_VALUES // width

        def multiply(rows: slice) -> list[Array]:
            y, y_gaps = read(rows, columns)
            x = y if n_last == width else y[:, -n_last:]
            pairs = [(x, y)]
            if self._has_gaps:
                x_gaps = y_gaps[:, -n_last:]
                pairs += [(x_gaps, y_gaps), (x, y_gaps), (x_gaps, y), (x * x, y_gaps), (x_gaps, y * y)]
            products = (left.T @ right for left, right in pairs)
            return [product.toarray() if sparse.issparse(product) else product for product in products]

        parts = imap_bounded(multiply, row_chunks(n_rows, 1, max(height, _MIN_BLOCK_ROWS)), n_bytes)
        totals = next(parts)
        for part in parts:
            for total, addend in zip(totals, part):
                total += addend
        return totals

    def _read_dense(self, table: Table, rows: slice, columns: Array) -> tuple[Array, Array | None]:
        """Centred values with zero for a gap, and 1.0 where the gaps are."""
        reach = slice(0, columns.max() + 1)
        values = table.by_row(rows, reach) if table.row_major else table.by_column(rows, reach).T
        if not np.array_equal(columns, np.arange(reach.stop)):
            values = values[:, columns]
        values = values - self._center[columns]
        if not self._has_gaps:
            return values, None
        gaps = np.isnan(values)
        return np.where(gaps, 0, values), gaps.astype(np.float64)

    def _read_sparse(self, rows: slice, columns: Array) -> tuple[Any, Any]:
        values, gaps = self._rows[rows][:, columns], None
        if self._center[columns].any():
            ones = sparse.csr_array(np.ones((values.shape[0], 1)))
            values = values - ones @ sparse.csr_array(self._center[None, columns])
        if self._has_gaps:
            gaps = values.copy()
            gaps.data = np.isnan(values.data).astype(np.float64)
            gaps.eliminate_zeros()
            values.data[np.isnan(values.data)] = 0
        return values, gaps


def _spread(m2: Array, whole: Array) -> Array:
    """The root of `m2`, or NaN where it is only what rounding left of the `whole` column's squares."""
    root: Array = np.sqrt(np.where(m2 > 1e-9 * whole, m2, np.nan))
    return root
