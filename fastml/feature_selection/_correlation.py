"""Pearson correlations between columns, and the columns that duplicate earlier ones."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.moments.moments import ColumnMoments, check_variances, column_moments
from fastml._runtime.jit import kernel
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import CHUNK_VALUES, imap_bounded, row_chunks, scaled_size, thread_count
from fastml._runtime.types import Array

_PANEL_PAIRS = 1 << 21  # correlations held at a time
_BLOCK_VALUES = 1 << 16  # a block is centred and multiplied while it is in cache
_MIN_BLOCK_ROWS = 256
_SCREEN_FROM_COLUMNS = 256
_TALL_BLOCK_ROWS = 1 << 10
_ROUNDING = 1e-12  # so that an exact copy reaches a threshold of 1
_MIN_SHARED_ROWS = 3  # any two points lie on a line


def find_duplicates(table: Table | SparseTable, groups: Array, threshold: float) -> Array:
    """For each column, the earliest kept column that it duplicates, or -1 if it is kept itself.

    `groups` numbers the columns in order of first appearance. A group goes only if each of its
    columns duplicates a kept column of an earlier group.
    """
    n_columns = table.shape[1]
    moments = column_moments(table)
    check_variances(moments.variance(), moments, table.names)
    if isinstance(table, Table) and not moments.missing.any():
        reaching = _CompleteCorrelations(table, moments).reaching
    else:
        reaching = _PairwiseCorrelations(table, moments).reaching
    originals = np.full(n_columns, -1)
    order = groups.argsort(kind="stable")
    in_order, kept = groups[order], order[:0]
    panel_starts = in_order.searchsorted(in_order[:: scaled_size(_PANEL_PAIRS // n_columns)])
    for start, stop in pairwise(sorted({*panel_starts.tolist(), n_columns})):
        panel = order[start:stop]
        rivals = np.concatenate([kept, panel])
        near = reaching(threshold - _ROUNDING, len(panel), rivals)
        near &= groups[rivals] < groups[panel, None]
        alive = np.ones(len(rivals), bool)
        for group in sorted(set(groups[panel[near.any(axis=1)]].tolist())):
            members = (groups[panel] == group).nonzero()[0]
            matches = near[members] & alive
            if matches.any(axis=1).all():
                originals[panel[members]] = rivals[matches.argmax(axis=1)]
                alive[len(kept) + members] = False
        kept = rivals[alive]
    return originals


class _Scaling(NamedTuple):
    """`((value - mean) - mean_low) * factor` centres a column and gives it a norm of one."""

    mean: Array
    mean_low: Array
    factor: Array


class _CompleteCorrelations:
    """Correlations of a dense table without missing values: products of its standardised columns."""

    def __init__(self, table: Table, moments: ColumnMoments) -> None:
        mean, m2 = moments.mean, moments.m2
        self._table = table
        self._scaling = _Scaling(mean, moments.mean_from(mean), np.where(m2 > 0, m2, np.nan) ** -0.5)

    def reaching(self, threshold: float, n_last: int, columns: Array) -> Array:
        """Whether each of the last `n_last` of `columns` is that correlated with each one before it."""
        if len(columns) < scaled_size(_SCREEN_FROM_COLUMNS):
            return self._magnitudes(n_last, columns, np.float64) >= threshold
        # Float32 takes half the time, and only pairs within its rounding of the threshold are redone.
        error = (min(self._table.shape[0], _TALL_BLOCK_ROWS) + 8) * 2.0**-23
        rough = self._magnitudes(n_last, columns, np.float32)
        near = rough >= threshold - error
        near[:, -n_last:] &= np.tri(n_last, k=-1, dtype=bool)
        found = np.flatnonzero(near.any(axis=1))
        unsure = near[found] & (rough[found] < threshold + error)
        later, earlier = found[unsure.any(axis=1)], np.flatnonzero(unsure.any(axis=0))
        if len(later):
            again = np.concatenate([columns[earlier], columns[-n_last:][later]])
            exact = self._magnitudes(len(later), again, np.float64)[:, : len(earlier)]
            near[np.ix_(later, earlier)] &= exact >= threshold
        return near

    def _magnitudes(self, n_last: int, columns: Array, dtype: type[np.floating]) -> Array:
        table, width = self._table, len(columns)
        scaling = _Scaling(*(part[columns] for part in self._scaling))

        def multiply(rows: slice) -> list[Array]:
            values = table.as_it_lies(rows, slice(0, columns.max() + 1))
            y = np.empty((len(values), width), dtype)
            _standardize(values, columns.view(np.uint64), scaling, y)
            product = y[:, -n_last:].T @ y
            return [product if len(blocks) == 1 else product.astype(np.float64, copy=False)]

        tall = dtype is np.float32 or width * _TALL_BLOCK_ROWS > _BLOCK_VALUES
        blocks = row_chunks(table.shape[0], 1, _TALL_BLOCK_ROWS if tall else _BLOCK_VALUES // width)
        (products,) = _summed(multiply, blocks, (1, n_last, width))
        return np.abs(products, out=products)


@kernel
def _standardize(values: Array, columns: Array, scaling: _Scaling, out: Array) -> None:
    mean, mean_low, factor = scaling
    for i in range(len(out)):
        for j in range(len(columns)):
            out[i, j] = ((values[i, columns[j]] - mean[j]) - mean_low[j]) * factor[j]


def _summed(
    multiply: Callable[[slice], list[Array]], blocks: list[slice], shape: tuple[int, int, int]
) -> list[Array]:
    """The sums over blocks of rows of `shape[0]` products."""
    n_bytes = 8 * shape[0] * shape[1] * shape[2]
    n_copies = 3 + 2 * thread_count()
    refuse_oversize(n_copies * n_bytes, f"Correlations of {shape[1]:,} by {shape[2]:,} columns")
    parts = imap_bounded(multiply, blocks, n_bytes)
    totals = next(parts)
    for part in parts:
        for total, addend in zip(totals, part):
            total += addend
    return totals


class _PairwiseCorrelations:
    """Correlations over the rows that each pair of columns shares."""

    def __init__(self, table: Table | SparseTable, moments: ColumnMoments) -> None:
        self._table, self._count = table, moments.weight
        self._has_missing = bool(moments.missing.any())
        self._center = np.nan_to_num(moments.mean)
        if isinstance(table, SparseTable):
            # Only a column that is mostly non-zero can have a mean that swamps its deviations.
            self._center[~(np.abs(self._center) > np.sqrt(moments.variance()))] = 0
            self._rows = sparse.csr_array(table.matrix.tocsr(), dtype=np.float64)
        offset = moments.mean_from(self._center)
        self._sum, self._squares = self._count * offset, moments.m2 + self._count * offset**2

    def reaching(self, threshold: float, n_last: int, columns: Array) -> Array:
        """Whether each of the last `n_last` of `columns` is shown to be that correlated with each."""
        products, *unshared = self._products(n_last, columns)
        last = columns[-n_last:, None]
        shared, sum_x, sum_y = self._count[last], self._sum[last], self._sum[columns]
        squares_x, squares_y = self._squares[last], self._squares[columns]
        if self._has_missing:
            both_missing, lone_x, lone_y, lone_squares_x, lone_squares_y = unshared
            shared = shared + self._count[columns] - self._table.shape[0] + both_missing
            sum_x, sum_y = sum_x - lone_x, sum_y - lone_y
            squares_x, squares_y = squares_x - lone_squares_x, squares_y - lone_squares_y
        else:
            shared = self._count[0]
        with np.errstate(all="ignore"):
            products -= sum_x / shared * sum_y
            products /= _spread(squares_x - sum_x**2 / shared, self._squares[last])
            products /= _spread(squares_y - sum_y**2 / shared, self._squares[columns])
        if self._has_missing:
            # A column that is mostly present where the other is missing holds data of its own.
            products[shared < np.maximum(self._count[last] / 2, _MIN_SHARED_ROWS)] = np.nan
        return np.abs(products) >= threshold

    def _products(self, n_last: int, columns: Array) -> list[Array]:
        """Sums of x * y, for x in the last columns and y in all; then five over the other's missing rows."""
        n_rows, width = self._table.shape[0], len(columns)
        if isinstance(self._table, SparseTable):
            read: Callable[[slice, Array], tuple[Any, Any]] = self._read_sparse
            height = max(CHUNK_VALUES, n_last * width) * n_rows // max(self._rows.nnz, 1)
        else:
            read, height = partial(self._read_dense, self._table), _BLOCK_VALUES // width

        def multiply(rows: slice) -> list[Array]:
            y, y_missing = read(rows, columns)
            x = y if n_last == width else y[:, -n_last:]
            pairs = [(x, y)]
            if self._has_missing:
                x_missing = y_missing[:, -n_last:]
                pairs.append((x_missing, y_missing))
                for x_power, y_power in ((x, y), (x * x, y * y)):
                    pairs += [(x_power, y_missing), (x_missing, y_power)]
            products = (left.T @ right for left, right in pairs)
            return [product.toarray() if sparse.issparse(product) else product for product in products]

        blocks = row_chunks(n_rows, 1, max(height, _MIN_BLOCK_ROWS))
        return _summed(multiply, blocks, (6 if self._has_missing else 1, n_last, width))

    def _read_dense(self, table: Table, rows: slice, columns: Array) -> tuple[Array, Array]:
        """Centred values with zero for a missing one, and 1.0 where those are."""
        values = table.as_it_lies(rows, slice(0, columns.max() + 1))
        if not np.array_equal(columns, np.arange(values.shape[1])):
            values = values[:, columns]
        values = values - self._center[columns]
        missing = np.isnan(values)
        return np.where(missing, 0, values), missing.astype(np.float64)

    def _read_sparse(self, rows: slice, columns: Array) -> tuple[Any, Any]:
        values, missing = self._rows[rows][:, columns], None
        if self._center[columns].any():
            ones = sparse.csr_array(np.ones((values.shape[0], 1)))
            values = values - ones @ sparse.csr_array(self._center[None, columns])
        if self._has_missing:
            missing = values.copy()
            missing.data = np.isnan(values.data).astype(np.float64)
            missing.eliminate_zeros()
            values.data[np.isnan(values.data)] = 0
        return values, missing


def _spread(m2: Array, whole: Array) -> Array:
    """The root of `m2`, or NaN where it is only what rounding left of the `whole` column's squares."""
    return np.sqrt(np.where(m2 > 1e-9 * whole, m2, np.nan))
