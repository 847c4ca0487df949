"""A table's columns, sorted, in blocks and on threads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.order_keys_kernels import order_key
from fastml._primitives.arrays.table import Table
from fastml._primitives.selection.order_statistics_kernels import count_up_to
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run, thread_count
from fastml._runtime.types import Array

_BLOCK_VALUES = 1 << 16
_STRIPE_BYTES = 128  # of each row: two cache lines
_SIGN_BIT = -(1 << 63)
_INFINITY = 0x7FF << 52
_KEY_BITS = 62
_MOVES_PER_ROW = 16


class SortedBlock(NamedTuple):
    """Some columns, as (columns, rows), each sorted, with its `counts[j]` values before any NaN."""

    columns: slice
    values: Array
    counts: Array
    payload: Array  # each value's weight or class; without either, it has no rows


def sort_block(columns: slice, values: Array, payload: Array | None = None) -> tuple[SortedBlock, bool]:
    """Sort (columns, rows) `values`, which it takes over, and say whether one is infinite.

    `payload` has an entry for each value, or one row that serves every column. It makes the values float64.
    """
    if payload is None:
        values.sort()
        carried = np.empty((len(values), 0))
    else:
        values, carried = _sort_carrying(frozen(values, np.float64), frozen(payload))
    counts = np.empty(len(values), np.int64)
    return SortedBlock(columns, values, counts, carried), _count_present(values, counts)


def _sort_carrying(values: Array, payload: Array) -> tuple[Array, Array]:
    packed, carried = np.empty(values.shape, np.int64), np.empty(values.shape, payload.dtype)
    ordered, done = packed.view(np.float64), np.empty(len(values), bool)
    row_bits = values.shape[1].bit_length()
    _pack_rows(values.view(np.int64), row_bits, packed)
    packed.sort()
    _unpack_rows(packed, row_bits, values, payload, ordered, carried, done)
    for column in np.flatnonzero(~done):
        order = ordered[column].argsort()
        ordered[column], carried[column] = ordered[column, order], carried[column, order]
    return ordered, carried


def walk_sorted[Result](
    table: Table,
    task: Callable[[SortedBlock], Result],
    *,
    weights: Array | None = None,
    classes: Array | None = None,
) -> list[Result]:
    """`task(block)` for consecutive blocks of columns. A weightless row is missing; infinity is an error."""
    n_rows, n_columns = table.shape
    payload = classes if weights is None else weights
    weightless = None if weights is None or weights.all() else weights == 0
    if weightless is not None:
        table.check_finite()

    def visit(columns: slice, values: Array) -> Result:
        if weightless is not None:
            np.copyto(values, np.nan, where=weightless)
        block, infinite = sort_block(columns, values, None if payload is None else payload[None])
        if infinite:
            table.check_finite()
        return task(block)

    def copy_and_visit(columns: slice) -> Result:
        values = np.empty((columns.stop - columns.start, n_rows), table.dtype)
        return visit(columns, _copy(table, columns, values))

    blocks = row_chunks(n_columns, n_rows, _BLOCK_VALUES)
    widest = max(_STRIPE_BYTES // table.dtype.itemsize, thread_count())
    stripe_width = -(-n_columns // -(-n_columns // widest))
    if not table.row_major or len(blocks) < n_columns:
        return run(copy_and_visit, blocks)

    # Read on its own, each long column would drag its neighbours through the cache.
    stripe = np.empty((stripe_width, n_rows), table.dtype)
    results: list[Result] = []
    for first in range(0, n_columns, stripe_width):
        group = blocks[first : first + stripe_width]
        _copy(table, slice(first, group[-1].stop), stripe[: len(group)])
        results += run(lambda columns: visit(columns, stripe[columns.start % stripe_width, None]), group)
    return results


def _copy(table: Table, columns: slice, out: Array) -> Array:
    def copy(rows: slice) -> None:
        matrix = table.matrix
        if table.row_major and matrix is not None and matrix.dtype == out.dtype and matrix.flags.aligned:
            _transpose(matrix[rows, columns], out[:, rows])
        else:
            out[:, rows] = table.by_column(rows, columns) if matrix is None else matrix[rows, columns].T

    run(copy, row_chunks(table.shape[0], len(out), _BLOCK_VALUES))
    return out


@kernel
def _pack_rows(bits: Array, row_bits: int, packed: Array) -> None:
    """Integers that begin with as many leading bits of a float64 as fit, NaN last, and end in its row."""
    for column in range(len(bits)):
        column_bits, out = bits[column], packed[column]
        lowest, highest = _INFINITY, -_INFINITY
        for row in range(len(column_bits)):
            key = order_key(column_bits[row], _SIGN_BIT)
            lowest = min(lowest, key if abs(key) <= _INFINITY else _INFINITY)
            highest = max(highest, key if abs(key) <= _INFINITY else -_INFINITY)
        shift = np.uint64(0)
        while (np.uint64(highest - lowest) >> shift) >> np.uint64(_KEY_BITS - row_bits):
            shift += np.uint64(1)
        for row in range(len(column_bits)):
            key = order_key(column_bits[row], _SIGN_BIT)
            leading = np.int64(np.uint64(key - lowest) >> shift) << row_bits
            out[row] = (leading if abs(key) <= _INFINITY else (1 << _KEY_BITS)) | row


@kernel
def _unpack_rows(
    packed: Array, row_bits: int, columns: Array, payload: Array, ordered: Array, carried: Array, done: Array
) -> None:
    """Read sorted `packed` out, with `payload[column]` or else `payload[0]`; `ordered` may overwrite it.

    Values that share their leading bits are put in order by insertion, unless they are too many.
    """
    for column in range(len(columns)):
        keys, values, items = packed[column], columns[column], payload[min(column, len(payload) - 1)]
        out, out_items = ordered[column], carried[column]
        for i in range(len(keys)):
            row = np.uint64(keys[i] & ((1 << row_bits) - 1))
            out[i], out_items[i] = values[row], items[row]
        moves_left = _MOVES_PER_ROW * len(out)
        for i in range(1, len(out)):
            if out[i - 1] > out[i] and moves_left >= 0:
                value, item, place = out[i], out_items[i], i
                while place and out[place - 1] > value:
                    out[place], out_items[place] = out[place - 1], out_items[place - 1]
                    place -= 1
                out[place], out_items[place] = value, item
                moves_left -= i - place
        done[column] = moves_left >= 0


@kernel
def _count_present(columns: Array, counts: Array) -> bool:
    """Write how many values come before the NaNs of each sorted column. True at an infinity."""
    infinite = False
    for column in range(len(columns)):
        values = columns[column]
        count = counts[column] = count_up_to(values, 0, len(values), np.inf)
        infinite |= count > 0 and (values[0] == -np.inf or values[count - 1] == np.inf)
    return infinite


@kernel
def _transpose(rows: Array, columns: Array) -> None:
    """Copy a tile of any strides. Eight rows at a time fill a cache line of each column."""
    for top in range(0, len(rows), 8):
        for j in range(rows.shape[1]):
            for i in range(top, min(top + 8, len(rows))):
                columns[j, np.uint64(i)] = rows[np.uint64(i), j]
