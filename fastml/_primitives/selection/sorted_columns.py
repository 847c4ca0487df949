"""A table's columns, sorted, in blocks and on threads."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from fastml._primitives.arrays.table import Table
from fastml._primitives.selection.sorted_columns_kernels import (
    count_present,
    pack_rows,
    transpose,
    unpack_rows,
)
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import row_chunks, run, thread_count
from fastml._runtime.types import Array

Result = TypeVar("Result")

_BLOCK_VALUES = 1 << 16
_STRIPE_BYTES = 128  # of each row: two cache lines


class SortedBlock(NamedTuple):
    """Some columns, as (columns, rows), each sorted, with its `counts[j]` values before any NaN."""

    columns: slice
    values: Array
    counts: Array
    cargo: Array  # each value's weight or class; without either, it has no rows


def sort_block(columns: slice, values: Array, cargo: Array | None = None) -> tuple[SortedBlock, bool]:
    """Sort (columns, rows) `values`, which it takes over, and say whether one is infinite.

    `cargo` has an entry for each value, or one row that serves every column. It makes the values float64.
    """
    if cargo is None:
        values.sort()
        carried = np.empty((len(values), 0))
    else:
        values, carried = _sort_carrying(frozen(values, np.float64), frozen(cargo))
    counts = np.empty(len(values), np.int64)
    return SortedBlock(columns, values, counts, carried), count_present(values, counts)


def _sort_carrying(values: Array, cargo: Array) -> tuple[Array, Array]:
    packed, carried = np.empty(values.shape, np.int64), np.empty(values.shape, cargo.dtype)
    ordered, done = packed.view(np.float64), np.empty(len(values), bool)
    row_bits = values.shape[1].bit_length()
    pack_rows(values.view(np.int64), row_bits, packed)
    packed.sort()
    unpack_rows(packed, row_bits, values, cargo, ordered, carried, done)
    for column in np.flatnonzero(~done):
        order = ordered[column].argsort()
        ordered[column], carried[column] = ordered[column, order], carried[column, order]
    return ordered, carried


def walk_sorted(
    table: Table,
    task: Callable[[SortedBlock], Result],
    *,
    weights: Array | None = None,
    classes: Array | None = None,
) -> list[Result]:
    """`task(block)` for consecutive blocks of columns. A weightless row is missing; infinity is an error."""
    n_rows, n_columns = table.shape
    cargo = classes if weights is None else weights
    weightless = None if weights is None or weights.all() else weights == 0
    if weightless is not None:
        table.check_finite()

    def visit(columns: slice, values: Array) -> Result:
        if weightless is not None:
            np.copyto(values, np.nan, where=weightless)
        block, infinite = sort_block(columns, values, None if cargo is None else cargo[None])
        if infinite:
            table.check_finite()
        return task(block)

    def copy_and_visit(columns: slice) -> Result:
        return visit(columns, _copy(table, columns, np.empty((_size(columns), n_rows), table.dtype)))

    blocks = row_chunks(n_columns, n_rows, _BLOCK_VALUES)
    widest = max(_STRIPE_BYTES // table.dtype.itemsize, thread_count())
    stripe_width = -(-n_columns // -(-n_columns // widest))
    if not table.row_major or len(blocks) < n_columns:
        return run(copy_and_visit, blocks)

    # Read on its own, each long column would drag its neighbours through the cache.
    stripe = np.empty((stripe_width, n_rows), table.dtype)
    results: list[Result] = []
    for first in range(0, n_columns, stripe_width):
        own = blocks[first : first + stripe_width]
        _copy(table, slice(first, own[-1].stop), stripe[: len(own)])
        results += run(lambda columns: visit(columns, stripe[columns.start % stripe_width, None]), own)
    return results


def _size(part: slice) -> int:
    return int(part.stop - part.start)


def _copy(table: Table, columns: slice, out: Array) -> Array:
    def copy(rows: slice) -> None:
        matrix = table.matrix
        if table.row_major and matrix is not None and matrix.dtype == out.dtype and matrix.flags.aligned:
            transpose(matrix[rows, columns], out[:, rows])
        else:
            out[:, rows] = table.by_column(rows, columns) if matrix is None else matrix[rows, columns].T

    run(copy, row_chunks(table.shape[0], len(out), _BLOCK_VALUES))
    return out
