"""Integer codes, one a row and feature, spread into indicator columns and gathered again."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.arrays.take import bounds_of
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run
from fastml._runtime.types import Array, Container
from fastml.preprocessing._csr import by_rows, csr, index_dtype, ones

CodeSource = Callable[[slice], Array]

# A chunk's codes are still in the cache when they are spread.
_CHUNK_CODES = CHUNK_VALUES // 2
_DENSE_CHUNK_VALUES = CHUNK_VALUES * 16


def one_hot(
    codes_of: CodeSource, n_rows: int, widths: ArrayLike, dtype: DTypeLike, *, sparse: bool = True
) -> Container:
    """A CSR or dense matrix in which feature j has `widths[j]` columns, with a one at its code.

    `codes_of(rows)` is called once a chunk, on the pool, and gives its (rows, features) integer
    codes, each below its feature's width. A negative code leaves all the feature's columns zero.
    """
    bounds = bounds_of(np.asarray(widths, np.int64))
    spread = _spread_sparse if sparse else _spread_dense
    return spread(codes_of, n_rows, bounds[:-1], int(bounds[-1]), np.dtype(dtype))


def hot_codes(table: Table | SparseTable, widths: ArrayLike) -> Array:
    """The inverse of `one_hot`: where each feature's largest entry is, or -1 if all are zero."""
    table.check_finite(nan_ok=False)
    bounds = bounds_of(np.asarray(widths, np.int64))
    codes = np.empty((table.shape[0], len(bounds) - 1), np.int64)
    if isinstance(table, Table):
        run(lambda rows: _find_hottest(table.by_row(rows), bounds, codes[rows]), row_chunks(*table.shape))
    else:
        stored = by_rows(table)
        run(lambda rows: _find_hottest_stored(*stored.read(rows), bounds, codes[rows]), stored.chunks())
    return codes


def _spread_dense(codes_of: CodeSource, n_rows: int, starts: Array, width: int, dtype: np.dtype) -> Array:
    refuse_oversize(n_rows * width * dtype.itemsize, f"A dense one-hot output of {n_rows:,} x {width:,}")
    out = np.zeros((n_rows, width), dtype)

    def spread(rows: slice) -> None:
        codes = frozen(codes_of(rows), np.int32)
        places, ends = np.empty(codes.size, np.int64), np.empty(len(codes), np.int64)
        count = _place_ones(codes, starts, width, places, ends)
        out[rows].reshape(-1)[places[:count]] = 1

    row_cost = max(len(starts), width * _CHUNK_CODES // _DENSE_CHUNK_VALUES)
    run(spread, row_chunks(n_rows, row_cost, _CHUNK_CODES))
    return out


def _spread_sparse(
    codes_of: CodeSource, n_rows: int, starts: Array, width: int, dtype: np.dtype
) -> Container:
    n_features = len(starts)
    room = n_rows * n_features
    index = index_dtype(n_rows, width, room)
    refuse_oversize(room * (dtype.itemsize + index.itemsize), f"A one-hot output with {room:,} ones")
    indices, indptr = np.empty(room, index), np.zeros(n_rows + 1, index)
    ends = indptr[1:]

    def spread(rows: slice) -> int:
        codes = frozen(codes_of(rows), np.int32)
        return _place_ones(codes, starts, 0, indices[rows.start * n_features :], ends[rows])

    chunks = row_chunks(n_rows, n_features, _CHUNK_CODES)
    total = 0
    for rows, count in zip(chunks, run(spread, chunks)):
        written_at = rows.start * n_features
        if written_at > total:  # negative codes in earlier chunks left a hole
            indices[total : total + count] = indices[written_at : written_at + count]
        ends[rows] += total
        total += count
    return csr(ones(total, dtype), indices[:total], indptr, width)


@kernel
def _place_ones(codes: Array, starts: Array, row_stride: int, places: Array, ends: Array) -> int:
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
def _find_hottest(values: Array, bounds: Array, codes: Array) -> None:
    """The first largest of each feature's columns, `bounds[j]` to `bounds[j + 1]`; -1 if all are zero."""
    for i in range(len(values)):
        for j in range(len(bounds) - 1):
            feature = values[i, bounds[j] : bounds[j + 1]]
            code, largest, any_set = 0, -np.inf, False
            for k in range(len(feature)):
                code = k if feature[k] > largest else code
                largest = max(largest, feature[k])
                any_set |= feature[k] != 0
            codes[i, j] = code if any_set else -1


@kernel
def _find_hottest_stored(values: Array, indices: Array, offsets: Array, bounds: Array, codes: Array) -> None:
    """The same for CSR rows."""
    for i in range(len(codes)):
        at = offsets[i]
        for j in range(len(bounds) - 1):
            code, largest, first = -1, -np.inf, at
            while at < offsets[i + 1] and indices[at] < bounds[j + 1]:
                if values[at] > largest and values[at] != 0:
                    code, largest = indices[at] - bounds[j], values[at]
                at += 1
            if code >= 0 and largest < 0:  # then the first zero is larger, if there is one
                zero = bounds[j]
                for k in range(first, at):
                    zero += indices[k] == zero and values[k] != 0
                code = zero - bounds[j] if zero < bounds[j + 1] else code
            codes[i, j] = code
