"""Integer codes, one a row and feature, spread into indicator columns and gathered again."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastml._primitives.arrays.table import SparseTable, Table
from fastml._runtime.arrays import frozen
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run
from fastml._runtime.types import Array, Data
from fastml.preprocessing._csr import by_rows, csr, index_dtype, ones
from fastml.preprocessing._encoding.indicators_kernels import find_hottest, find_hottest_stored, place_ones

CodeSource = Callable[[slice], Array]

# A chunk's codes are still in the cache when they are spread.
_CHUNK_CODES = CHUNK_VALUES // 2
_DENSE_CHUNK_VALUES = CHUNK_VALUES * 16


def one_hot(
    codes_of: CodeSource, n_rows: int, widths: ArrayLike, dtype: DTypeLike, *, sparse: bool = True
) -> Data:
    """A CSR or dense matrix in which feature j has `widths[j]` columns, with a one at its code.

    `codes_of(rows)` is called once a chunk, on the pool, and gives its (rows, features) integer
    codes, each below its feature's width. A negative code leaves all the feature's columns zero.
    """
    bounds = np.append(0, np.cumsum(widths, dtype=np.int64))
    spread = _spread_sparse if sparse else _spread_dense
    return spread(codes_of, n_rows, bounds[:-1], int(bounds[-1]), np.dtype(dtype))


def hot_codes(table: Table | SparseTable, widths: ArrayLike) -> Array:
    """The inverse of `one_hot`: where each feature's largest entry is, or -1 if all are zero."""
    table.check_finite(nan_ok=False)
    bounds = np.append(0, np.cumsum(widths, dtype=np.int64))
    codes = np.empty((table.shape[0], len(bounds) - 1), np.int64)
    if isinstance(table, Table):
        run(lambda rows: find_hottest(table.by_row(rows), bounds, codes[rows]), row_chunks(*table.shape))
    else:
        stored = by_rows(table)
        run(lambda rows: find_hottest_stored(*stored.read(rows), bounds, codes[rows]), stored.stretches())
    return codes


def _spread_dense(codes_of: CodeSource, n_rows: int, starts: Array, width: int, dtype: np.dtype) -> Array:
    refuse_oversize(n_rows * width * dtype.itemsize, f"A dense one-hot output of {n_rows:,} x {width:,}")
    out = np.zeros((n_rows, width), dtype)

    def spread(rows: slice) -> None:
        codes = frozen(codes_of(rows), np.int32)
        places, ends = np.empty(codes.size, np.int64), np.empty(len(codes), np.int64)
        count = place_ones(codes, starts, width, places, ends)
        out[rows].reshape(-1)[places[:count]] = 1

    row_cost = max(len(starts), width * _CHUNK_CODES // _DENSE_CHUNK_VALUES)
    run(spread, row_chunks(n_rows, row_cost, _CHUNK_CODES))
    return out


def _spread_sparse(codes_of: CodeSource, n_rows: int, starts: Array, width: int, dtype: np.dtype) -> Data:
    n_features = len(starts)
    room = n_rows * n_features
    index = index_dtype(n_rows, width, room)
    refuse_oversize(room * (dtype.itemsize + index.itemsize), f"A one-hot output with {room:,} ones")
    indices, indptr = np.empty(room, index), np.zeros(n_rows + 1, index)
    ends = indptr[1:]

    def spread(rows: slice) -> int:
        codes = frozen(codes_of(rows), np.int32)
        return place_ones(codes, starts, 0, indices[rows.start * n_features :], ends[rows])

    chunks = row_chunks(n_rows, n_features, _CHUNK_CODES)
    total = 0
    for rows, count in zip(chunks, run(spread, chunks)):
        written_at = rows.start * n_features
        if written_at > total:  # negative codes in earlier chunks left a gap
            indices[total : total + count] = indices[written_at : written_at + count]
        ends[rows] += total
        total += count
    return csr(ones(total, dtype), indices[:total], indptr, width)
