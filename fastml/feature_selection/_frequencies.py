"""How often each column is non-zero."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.table import SparseTable, Table, Tile
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import CHUNK_VALUES, imap_bounded
from fastml._runtime.types import Array

_ZEROS, _ONES, _MISSING, _INFINITE = range(4)
_N_COUNTS = 4
_LANES = 256
_LANE_BITS = 16  # for each count; no lane meets that many values of one tile


class Frequencies(NamedTuple):
    """Counts for each column."""

    present: Array
    nonzero: Array
    ones: Array


def column_frequencies(table: Table | SparseTable) -> Frequencies:
    """Count each column's values in one read. Infinity is an error."""
    n_rows, n_columns = table.shape
    counts = np.zeros((_N_COUNTS, n_columns), np.int64)
    size = max(CHUNK_VALUES, 16 * n_columns)
    if isinstance(table, SparseTable):
        counts[_ZEROS] = n_rows
        parts = imap_bounded(partial(_count_chunk, table), table.chunks(size), counts.nbytes)
    else:
        parts = imap_bounded(partial(_count_tile, table), table.tiles(size), counts.nbytes)
    for columns, part in parts:
        counts[:, columns] += part
    if counts[_INFINITE].any():
        table.check_finite()
    present = n_rows - counts[_MISSING]
    return Frequencies(present, present - counts[_ZEROS], counts[_ONES])


def _no_counts(columns: slice) -> Array:
    return np.zeros((_N_COUNTS, columns.stop - columns.start), np.int64)


def _count_tile(table: Table, tile: Tile) -> tuple[slice, Array]:
    counts = _no_counts(tile.columns)
    if table.row_major:
        width = table.shape[1]
        _count_in_rows(table.read(tile).ravel(), np.zeros(-(-_LANES // width) * width, np.int64), counts)
    else:
        _count_in_columns(table.read(tile), counts)
    return tile.columns, counts


def _count_chunk(table: SparseTable, lines: slice) -> tuple[slice, Array]:
    values, indices, offsets = table.read(lines)
    columns = slice(0, table.shape[1]) if table.row_major else lines
    if not table.row_major:
        indices = frozen(np.arange(len(offsets) - 1, dtype=indices.dtype).repeat(np.diff(offsets)))
    counts = _no_counts(columns)
    _count_stored(values, indices, counts)
    return columns, counts


@kernel
def _count_in_rows(values: Array, lanes: Array, counts: Array) -> None:
    """Count the zeros, ones, NaNs and infinities in each column of flattened rows.

    The zeroed `lanes` span whole rows, so that short rows vectorise too, and each packs its four counts.
    """
    for start in range(0, len(values), len(lanes)):
        piece = values[start : start + len(lanes)]
        for i in range(len(piece)):
            value = piece[i]
            lanes[i] += (
                (np.int64(value == 0) << (_ZEROS * _LANE_BITS))
                | (np.int64(value == 1) << (_ONES * _LANE_BITS))
                | (np.int64(value != value) << (_MISSING * _LANE_BITS))
                | (np.int64(abs(value) == np.inf) << (_INFINITE * _LANE_BITS))
            )
    for kind in range(_N_COUNTS):
        for first in range(0, len(lanes), counts.shape[1]):
            for j in range(counts.shape[1]):
                counts[kind, j] += (lanes[first + j] >> (kind * _LANE_BITS)) & ((1 << _LANE_BITS) - 1)


@kernel
def _count_in_columns(values: Array, counts: Array) -> None:
    """The same for a (columns, rows) tile."""
    for j in range(len(values)):
        zeros = ones = missing = infinite = 0
        for i in range(values.shape[1]):
            value = values[j, i]
            zeros += value == 0
            ones += value == 1
            missing += value != value
            infinite += abs(value) == np.inf
        counts[_ZEROS, j], counts[_ONES, j] = zeros, ones
        counts[_MISSING, j], counts[_INFINITE, j] = missing, infinite


@kernel
def _count_stored(values: Array, columns: Array, counts: Array) -> None:
    """The same for the stored values of a sparse matrix, but with minus the non-zeros for the zeros."""
    last = np.uint64(counts.shape[1] - 1)  # the user's indices may have changed since they were checked
    for i in range(len(values)):
        value, j = values[i], min(np.uint64(columns[i]), last)
        counts[_ZEROS, j] -= value != 0
        counts[_ONES, j] += value == 1
        if not abs(value) < np.inf:
            counts[_MISSING if value != value else _INFINITE, j] += 1
