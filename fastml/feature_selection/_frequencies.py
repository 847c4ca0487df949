"""How often each column is non-zero, and a table without the columns that go."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.table import SparseTable, Table, Tile
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import CHUNK_VALUES, imap_bounded, row_chunks, run
from fastml._runtime.types import Array
from fastml.feature_selection._frequencies_kernels import (
    GAPS,
    INFINITIES,
    ONES,
    ZEROS,
    copy_columns,
    tally_columns,
    tally_rows,
    tally_stored,
)

_N_TALLIES = INFINITIES + 1


class Frequencies(NamedTuple):
    """Counts for each column."""

    present: Array
    nonzero: Array
    ones: Array


def column_frequencies(table: Table | SparseTable) -> Frequencies:
    """Count each column's values in one read. Infinity is an error."""
    n_rows, n_columns = table.shape
    tallies = np.zeros((_N_TALLIES, n_columns), np.int64)
    if isinstance(table, SparseTable):
        tallies[ZEROS] = n_rows
    for columns, part in _partial_tallies(table, tallies.nbytes):
        tallies[:, columns] += part
    if tallies[INFINITIES].any():
        table.check_finite()
    present = n_rows - tallies[GAPS]
    return Frequencies(present, present - tallies[ZEROS], tallies[ONES])


def _partial_tallies(table: Table | SparseTable, n_bytes: int) -> Iterator[tuple[slice, Array]]:
    size = max(CHUNK_VALUES, 16 * table.shape[1])
    if isinstance(table, SparseTable):
        return imap_bounded(lambda lines: _tally_stretch(table, lines), table.stretches(size), n_bytes)
    return imap_bounded(lambda tile: _tally_tile(table, tile), table.tiles(size), n_bytes)


def _no_tallies(columns: slice) -> Array:
    return np.zeros((_N_TALLIES, columns.stop - columns.start), np.int64)


def _tally_tile(table: Table, tile: Tile) -> tuple[slice, Array]:
    tallies = _no_tallies(tile.columns)
    (tally_rows if table.row_major else tally_columns)(table.read(tile), tallies)
    return tile.columns, tallies


def _tally_stretch(table: SparseTable, lines: slice) -> tuple[slice, Array]:
    values, indices, offsets = table.read(lines)
    columns = slice(0, table.shape[1]) if table.row_major else lines
    if not table.row_major:
        indices = frozen(np.arange(len(offsets) - 1, dtype=indices.dtype).repeat(np.diff(offsets)))
    tallies = _no_tallies(columns)
    tally_stored(values, indices, tallies)
    return columns, tallies


def take_columns(matrix: Array, columns: Array) -> Array:
    """`matrix[:, columns]` on threads, in the matrix's own dtype and layout. `columns` are in range."""
    n_rows, n_columns = matrix.shape
    if matrix.dtype.kind not in "biuf" or matrix.itemsize > 8:
        return matrix[:, columns]
    row_major = Table.of(matrix).row_major
    out = np.empty((n_rows, len(columns)), matrix.dtype, "C" if row_major else "F")
    if row_major:
        bits, positions = f"u{matrix.itemsize}", columns.astype(np.uint64)
        source, target = matrix.view(bits), out.view(bits)
        run(
            lambda rows: copy_columns(frozen(source[rows]), positions, target[rows]),
            row_chunks(n_rows, n_columns),
        )
    else:

        def copy(tile: Tile) -> None:
            wanted = columns[tile.columns]
            # A slice is copied once, and a list of positions twice.
            adjacent = (np.diff(wanted) == 1).all()
            out[tile] = matrix[tile.rows, slice(wanted[0], wanted[-1] + 1) if adjacent else wanted]

        run(copy, Table.of(out).tiles())
    return out
