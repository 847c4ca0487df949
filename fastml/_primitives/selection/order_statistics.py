"""Exact order statistics of each column, by sorting only the cells that hold a wanted rank."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.partition import count_ids, scatter_values
from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.arrays.take import sample_positions
from fastml._primitives.selection.buckets import Cells
from fastml._primitives.selection.buckets_kernels import fill_cells
from fastml._primitives.selection.order_statistics_kernels import (
    accumulate,
    count_cells,
    keep_wanted,
    read_ranks,
)
from fastml._primitives.selection.sorted_columns import SortedBlock, sort_block, walk_sorted
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import CHUNK_VALUES, imap_bounded, row_chunks, run, scaled_size
from fastml._runtime.types import Array

# Given some columns' counts (or total weights) and which columns they are: (columns, m) ranks.
RanksOf = Callable[[Array, slice], Array]

_CELLS = 1 << 12  # a column; with `_STRIPE_COLUMNS`, the counts stay in the second-level cache
_STRIPE_COLUMNS = 24
_SAMPLE = 513
_MARK_EVERY = 8
# Below either size, setting up the cells costs more than a sort.
_COUNT_FROM_ROWS = 1 << 13
_COUNT_FROM_VALUES = 1 << 16
_TASK_VALUES = 1 << 21
_LEAST_TASKS = 4
_SORT_VALUES = 1 << 14
_ONES = frozen(np.empty(0))


def order_statistics(table: Table | SparseTable, ranks_of: RanksOf, weights: Array | None = None) -> Array:
    """The float64 values at some ranks of each column, as (columns, m). Infinity is an error.

    Ranks count from 0 among the values that are present; a rank past the last gives the largest, and
    an empty column NaN. With `weights`, for dense tables only, a row fills as many ranks as it weighs.
    """
    if isinstance(table, SparseTable):
        return _select_sparse(table, ranks_of)
    n_rows, n_columns = table.shape
    width = -(-n_columns // -(-n_columns // _STRIPE_COLUMNS)) if table.row_major else 1
    if n_rows < scaled_size(_COUNT_FROM_ROWS) or n_rows * width < scaled_size(_COUNT_FROM_VALUES):

        def read(block: SortedBlock) -> Array:
            return _read_block(block, lambda totals: ranks_of(totals, block.columns))

        return np.concatenate(walk_sorted(table, read, weights=weights))

    def select(first: int) -> Array:
        return _Stripe(table, slice(first, min(first + width, n_columns)), weights).select(ranks_of)

    firsts = range(0, n_columns, width)
    short = n_rows * width <= scaled_size(_TASK_VALUES)  # longer stripes take turns, each on all threads
    return np.concatenate(run(select, firsts) if short else [select(first) for first in firsts])


class _Runs(NamedTuple):
    """Sorted slices of `values`, as `read_ranks` describes them."""

    values: Array
    totals: Array
    starts: Array
    stops: Array
    ties: Array
    tie_masses: Array

    def read(self, runs: Array, ranks: Array) -> Array:
        out = np.empty(ranks.shape)
        read_ranks(*self, frozen(runs, np.int64).ravel(), frozen(ranks, np.float64).ravel(), out.ravel())
        return out


def _read_block(
    block: SortedBlock, ranks_of: Callable[[Array], Array], n_zeros: Array | None = None
) -> Array:
    """Select from whole sorted columns, each of which may have some more zeros."""
    n_columns, n_rows = block.values.shape
    columns, zeros = np.arange(n_columns), np.zeros(n_columns)
    starts, running = columns * n_rows, block.cargo.ravel()
    stops, tie_masses = starts + block.counts, zeros if n_zeros is None else n_zeros
    totals = block.counts + tie_masses
    if len(running):
        accumulate(running, starts, stops)
        totals = np.where(block.counts, running[stops - 1], 0)
    ranks = ranks_of(totals)
    runs = _Runs(block.values.ravel(), running, starts, stops, zeros, tie_masses)
    return runs.read(columns.repeat(ranks.shape[1]), ranks)


def _select_sparse(table: SparseTable, ranks_of: RanksOf) -> Array:
    """Sort the stored values alone, in padded blocks of columns that have about equally many."""
    table.check_finite()
    matrix = table.matrix.tocsc()
    n_rows, n_columns = table.shape
    lengths = np.diff(matrix.indptr)
    gaps = np.diff(np.flatnonzero(np.isnan(matrix.data[: matrix.nnz])).searchsorted(matrix.indptr))
    ranks = ranks_of((n_rows - gaps).astype(np.float64), slice(0, n_columns))
    out = np.empty(ranks.shape)

    def select(columns: Array) -> None:
        own = lengths[columns]
        padded = np.full((len(columns), own.max()), np.nan, table.dtype)
        padded[np.arange(padded.shape[1]) < own[:, None]] = matrix[:, columns].data
        block, _ = sort_block(slice(0, len(columns)), padded)
        out[columns] = _read_block(block, lambda _: ranks[columns], n_rows - own.astype(np.float64))

    sizes = np.frexp(lengths)[1]
    groups = {1 << int(size): np.flatnonzero(sizes == size) for size in np.unique(sizes)}
    run(select, [group[part] for size, group in groups.items() for part in row_chunks(len(group), size)])
    return out


class _Kept(NamedTuple):
    """What one chunk of rows adds to the wanted cells."""

    values: Array
    slots: Array
    weights: Array
    counts: Array
    tie_masses: Array


class _Stripe:
    """A few neighbouring columns of a row-major table, or one of any other, and their cells."""

    def __init__(self, table: Table, columns: slice, weights: Array | None) -> None:
        self.table, self.columns, self.weights = table, columns, weights
        self.width = columns.stop - columns.start
        self.sample = self._sample()
        marks = self.sample[:, ::_MARK_EVERY]
        finite = np.isfinite(marks)
        starts = np.append(0, finite.sum(axis=1).cumsum())
        self.cells = Cells.around(marks[finite], starts, max(scaled_size(_CELLS), 8))

    def select(self, ranks_of: RanksOf) -> Array:
        masses = self._count()[:, :-1]
        ends = masses.cumsum(axis=1)
        ranks = ranks_of(ends[:, -1], self.columns)
        # Past the end lies the last cell that holds anything, even if its weight is lost in the sum.
        last = masses.shape[1] - 1 - (masses[:, ::-1] > 0).argmax(axis=1)
        found = np.array([own.searchsorted(wanted, "right") for own, wanted in zip(ends, ranks)])
        found, each = np.minimum(found, last[:, None]), np.arange(self.width)[:, None]
        before = np.where(found, ends[each, found - 1], 0)
        wanted, slots = np.unique(found + each * self.cells.n_cells, return_inverse=True)
        return self._gather(wanted).read(slots, ranks - before)

    def _sample(self) -> Array:
        rows, matrix = sample_positions(self.table.shape[0], _SAMPLE), self.table.matrix
        if matrix is None:
            values, mask = self.table.vectors[self.columns.start]
            picked = np.where(False if mask is None else mask[rows], np.nan, values[rows])[None]
        else:
            picked = matrix[rows, self.columns].T
        return np.sort(frozen(picked, self.table.dtype))

    def _read(self, rows: slice) -> tuple[Array, int, Array]:
        values = self.table.by_row(rows, self.columns).ravel()
        return values, self.width, _ONES if self.weights is None else frozen(self.weights[rows])

    def _tasks(self) -> list[list[slice]]:
        """Chunks of rows that fit the cache, in batches long enough to pay for a table of counts each."""
        chunks = row_chunks(self.table.shape[0], self.width)
        step = min(_TASK_VALUES // CHUNK_VALUES, -(-len(chunks) // _LEAST_TASKS))
        return [chunks[first : first + step] for first in range(0, len(chunks), step)]

    def _count(self) -> Array:
        """The count or weight of each cell, as (columns, cells)."""
        shape = self.width, self.cells.n_cells

        def count(chunks: list[slice]) -> Array:
            masses = np.zeros(shape, np.uint32 if self.weights is None else np.float64)
            for rows in chunks:
                if count_cells(*self._read(rows), *self.cells, masses.ravel()):
                    self.table.check_finite()
            return masses

        total = np.zeros(shape)
        for masses in imap_bounded(count, self._tasks(), total.nbytes):
            total += masses
        return total

    def _ties(self, slot_of: Array, wanted: Array) -> Array:
        """For each wanted cell, a value of it that the sample holds more than once, or else NaN."""
        later = self.sample[:, 1:]
        repeats = np.where(later == self.sample[:, :-1], later, np.nan)
        ties = np.full(len(wanted), np.nan)
        for column in np.flatnonzero(~np.isnan(repeats).all(axis=1)).tolist():
            cells = np.empty(repeats.shape[1], np.uint32)
            fill_cells(frozen(repeats[column]), *self.cells, column, cells)
            hits = wanted[slot_of[cells]] == cells
            ties[slot_of[cells[hits]]] = repeats[column, hits]
        return ties

    def _gather(self, wanted: Array) -> _Runs:
        """The sorted contents of some cells, one run each."""
        n_slots, n_cells = len(wanted), self.cells.n_cells
        is_wanted = np.zeros(self.width * n_cells, np.uint8)
        slot_of = np.zeros(self.width * n_cells, np.uint32)
        is_wanted[wanted], slot_of[wanted] = 1, np.arange(n_slots)
        ties, weighted = self._ties(slot_of, wanted), self.weights is not None

        def keep(chunks: list[slice]) -> _Kept:
            room = (chunks[-1].stop - chunks[0].start) * self.width  # untouched memory costs nothing
            kept = np.empty(room, self.table.dtype), np.empty(room, np.uint32), np.empty(room * weighted)
            counts, tie_masses, n_kept = np.zeros(n_slots, np.int64), np.zeros(n_slots), 0
            for rows in chunks:
                free = (array[n_kept:] for array in kept)
                n_kept += keep_wanted(
                    *self._read(rows), *self.cells, is_wanted, slot_of, ties, tie_masses, *free
                )
            values, slots, weights = (array[:n_kept].copy() for array in kept)
            count_ids(slots, counts)
            return _Kept(values, slots, weights, counts, tie_masses)

        parts = run(keep, self._tasks())
        counts = np.array([part.counts for part in parts])
        bounds = np.append(0, counts.sum(axis=0).cumsum())
        cursors = counts.cumsum(axis=0) - counts + bounds[:-1]
        values, weights = np.empty(bounds[-1], self.table.dtype), np.empty(bounds[-1] * weighted)

        def place(i: int) -> None:
            scatter_values(frozen(parts[i].weights), parts[i].slots, cursors[i].copy(), weights)
            scatter_values(frozen(parts[i].values), parts[i].slots, cursors[i], values)

        def sort(part: slice) -> None:
            if weighted:
                block, _ = sort_block(self.columns, values[None, part], weights[None, part])
                values[part], weights[part] = block.values[0], block.cargo[0]
            else:
                values[part].sort()

        run(place, range(len(parts)))
        # A column's cells are in order, so small neighbours can share a sort.
        columns, batches = wanted // n_cells, bounds[:-1] // scaled_size(_SORT_VALUES)
        opens = np.diff(columns, prepend=-1) | np.diff(batches, prepend=-1)
        run(sort, [slice(*ends) for ends in pairwise([*bounds[:-1][opens > 0].tolist(), len(values)])])
        if weighted:
            accumulate(weights, bounds[:-1], bounds[1:])
        tie_masses = np.sum([part.tie_masses for part in parts], axis=0)
        return _Runs(values, weights, bounds[:-1], bounds[1:], ties, tie_masses)
