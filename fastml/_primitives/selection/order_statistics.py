"""Exact order statistics of each column, by sorting only the buckets that hold a wanted rank."""

from collections.abc import Callable
from itertools import pairwise
from math import prod

import numpy as np

from fastml._primitives.arrays.partition import partition
from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.arrays.take import bounds_of, sample_positions
from fastml._primitives.selection.buckets import Buckets
from fastml._primitives.selection.buckets_kernels import fill_buckets
from fastml._primitives.selection.order_statistics_kernels import (
    Rows,
    Runs,
    Wanted,
    accumulate,
    count_buckets,
    keep_wanted,
    read_ranks,
)
from fastml._primitives.selection.sorted_columns import SortedBlock, sort_block, walk_sorted
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import CHUNK_VALUES, imap_bounded, row_chunks, run, scaled_size
from fastml._runtime.types import Array

# Given some columns' counts (or total weights) and which columns they are: (columns, m) ranks.
RanksOf = Callable[[Array, slice], Array]

_BUCKETS = 1 << 12  # a column; with `_STRIPE_COLUMNS`, the counts stay in the second-level cache
_STRIPE_COLUMNS = 24
_SAMPLE = 513
_PIVOT_EVERY = 8
_SKIP_TIES_FROM = 0.15  # of the values
# Below either size, setting up the buckets costs more than a sort.
_COUNT_FROM_ROWS = 1 << 13
_COUNT_FROM_VALUES = 1 << 16
_TASK_VALUES = 1 << 21
_TABLES_BYTES = 1 << 25  # each chunk of a wave counts in a table of its own
_VALUES_PER_BUCKET = 6  # in a chunk, at least, so that it pays for that table
_PARTITION_VALUES = 1 << 15
_SORT_VALUES = 1 << 14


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
        return np.concatenate(walk_sorted(table, lambda block: _read_block(block, ranks_of), weights=weights))

    def select(first: int) -> Array:
        return _Stripe(table, slice(first, min(first + width, n_columns)), weights).select(ranks_of)

    firsts = range(0, n_columns, width)
    short = n_rows * width <= scaled_size(_TASK_VALUES)  # longer stripes take turns, each on all threads
    return np.concatenate(run(select, firsts) if short else [select(first) for first in firsts])


def _read_runs(runs: Runs, run_of: Array, ranks: Array) -> Array:
    out = np.empty(ranks.shape)
    read_ranks(runs, frozen(run_of, np.int64).ravel(), frozen(ranks, np.float64).ravel(), out.ravel())
    return out


def _read_block(block: SortedBlock, ranks_of: RanksOf, n_zeros: Array | None = None) -> Array:
    """Select from whole sorted columns, each of which may have some more zeros."""
    n_columns, n_rows = block.values.shape
    columns, zeros = np.arange(n_columns), np.zeros(n_columns)
    starts, running = columns * n_rows, block.payload.ravel()
    stops, tie_masses = starts + block.counts, zeros if n_zeros is None else n_zeros
    totals = block.counts + tie_masses
    if len(running):
        accumulate(running, starts, stops)
        totals = np.where(block.counts, running[stops - 1], 0)
    ranks = ranks_of(totals, block.columns)
    runs = Runs(block.values.ravel(), running, starts, stops, zeros, tie_masses)
    return _read_runs(runs, columns.repeat(ranks.shape[1]), ranks)


def _select_sparse(table: SparseTable, ranks_of: RanksOf) -> Array:
    """Sort the stored values alone, in padded blocks of columns that have about equally many."""
    table.check_finite()
    matrix = table.matrix.tocsc()
    n_rows, n_columns = table.shape
    lengths = np.diff(matrix.indptr)
    n_missing = np.diff(np.flatnonzero(np.isnan(matrix.data[: matrix.nnz])).searchsorted(matrix.indptr))
    ranks = ranks_of((n_rows - n_missing).astype(np.float64), slice(0, n_columns))
    out = np.empty(ranks.shape)

    def select(columns: Array) -> None:
        stored = lengths[columns]
        padded = np.full((len(columns), stored.max()), np.nan, table.dtype)
        padded[np.arange(padded.shape[1]) < stored[:, None]] = matrix[:, columns].data
        block, _ = sort_block(slice(0, len(columns)), padded)
        out[columns] = _read_block(block, lambda *_: ranks[columns], n_rows - stored.astype(np.float64))

    sizes = np.frexp(lengths)[1]
    groups = {1 << int(size): np.flatnonzero(sizes == size) for size in np.unique(sizes)}
    run(select, [group[part] for size, group in groups.items() for part in row_chunks(len(group), size)])
    return out


class _Stripe:
    """A few neighbouring columns of a row-major table, or one of any other, and their buckets."""

    def __init__(self, table: Table, columns: slice, weights: Array | None) -> None:
        self.table, self.columns, self.weights = table, columns, weights
        self.width = columns.stop - columns.start
        chunk_values = max(CHUNK_VALUES, _VALUES_PER_BUCKET * self.width * _BUCKETS)
        self.chunks, self.sample = row_chunks(table.shape[0], self.width, chunk_values), self._sample()
        pivots = self.sample[:, ::_PIVOT_EVERY]
        finite = np.isfinite(pivots)
        starts = bounds_of(finite.sum(axis=1))
        self.grid = Buckets.around(pivots[finite], starts, max(scaled_size(_BUCKETS), 8))

    def select(self, ranks_of: RanksOf) -> Array:
        counted = self._count()
        masses = counted[:, :-1]
        ends = masses.cumsum(axis=1)
        ranks = ranks_of(ends[:, -1], self.columns)
        # Past the end lies the last bucket that holds anything, even if its weight is lost in the sum.
        last = masses.shape[1] - 1 - (masses[:, ::-1] > 0).argmax(axis=1)
        found = np.array([end.searchsorted(rank, "right") for end, rank in zip(ends, ranks)])
        found, each = np.minimum(found, last[:, None]), np.arange(self.width)[:, None]
        before = np.where(found, ends[each, found - 1], 0)
        wanted, slots = np.unique(found + each * self.grid.n_buckets, return_inverse=True)
        return _read_runs(self._gather(wanted, counted.take(wanted)), slots, ranks - before)

    def _sample(self) -> Array:
        rows, matrix = sample_positions(self.table.shape[0], _SAMPLE), self.table.matrix
        if matrix is None:
            values, mask = self.table.vectors[self.columns.start]
            picked = np.where(False if mask is None else mask[rows], np.nan, values[rows])[None]
        else:
            picked = matrix[rows, self.columns].T
        return np.sort(frozen(picked, self.table.dtype))

    def _read(self, chunk: slice) -> Rows:
        weights = frozen(np.empty(0) if self.weights is None else self.weights[chunk])
        return Rows(self.table.by_row(chunk, self.columns).ravel(), self.width, weights)

    def _count(self) -> Array:
        """The count or weight of each bucket, as (columns, buckets)."""
        shape = self.width, self.grid.n_buckets
        dtype = np.dtype(np.uint32 if self.weights is None and self.table.shape[0] < 2**32 else np.float64)
        n_tables = min(len(self.chunks), scaled_size(_TABLES_BYTES // (prod(shape) * dtype.itemsize)))
        tables, total = np.zeros((n_tables, *shape), dtype), np.empty(shape)

        def count(i: int) -> bool:
            return count_buckets(self._read(self.chunks[i]), self.grid, tables[i % n_tables].ravel())

        def add(columns: slice) -> None:
            total[columns] = tables[:, columns].sum(axis=0, dtype=dtype)

        for first in range(0, len(self.chunks), n_tables):
            if any(run(count, range(len(self.chunks))[first : first + n_tables])):
                self.table.check_finite()
        run(add, row_chunks(self.width, tables[:, 0].size))
        return total

    def _ties(self, slot_of: Array, wanted: Array) -> Array:
        """For each wanted bucket, a value of it that the sample holds more than once, or else NaN."""
        later = self.sample[:, 1:]
        repeats = np.where(later == self.sample[:, :-1], later, np.nan)
        ties = np.full(len(wanted), np.nan)
        for column in np.flatnonzero(~np.isnan(repeats).all(axis=1)).tolist():
            buckets = np.empty(repeats.shape[1], np.uint32)
            fill_buckets(frozen(repeats[column]), *self.grid, column, buckets)
            hits = wanted[slot_of[buckets]] == buckets
            ties[slot_of[buckets[hits]]] = repeats[column, hits]
        return ties

    def _gather(self, buckets: Array, masses: Array) -> Runs:
        """The sorted contents of some buckets, one run each."""
        n_slots, n_buckets = len(buckets), self.grid.n_buckets
        flags, slot_of = (np.zeros(self.width * n_buckets + 1, dtype) for dtype in (np.uint8, np.uint32))
        flags[buckets], slot_of[buckets] = 1, np.arange(n_slots)
        ties, weighted = self._ties(slot_of, buckets), self.weights is not None
        tied_share = masses[~np.isnan(ties)].sum() / (self.width * self.table.shape[0])
        wanted = Wanted(flags, slot_of, ties, not weighted and bool(tied_share > _SKIP_TIES_FROM))

        def keep(chunk: slice) -> tuple[Array, ...]:
            return keep_wanted(self._read(chunk), self.grid, wanted)

        pieces, tie_masses = [], np.zeros(n_slots)
        for *piece, tied in imap_bounded(keep, self.chunks, tie_masses.nbytes):
            pieces.append(piece)
            tie_masses += tied
        kept, slots, kept_weights = run(np.concatenate, list(zip(*pieces)))
        del pieces
        payloads = [kept.__getitem__, kept_weights.__getitem__][: 1 + weighted]
        chunks = row_chunks(len(slots), values=max(_PARTITION_VALUES, 8 * n_slots))
        bounds, (values, *weights) = partition(chunks, slots.__getitem__, n_slots, payloads)
        totals = weights[0] if weighted else np.empty(0)

        def sort(part: slice) -> None:
            if weighted:
                block, _ = sort_block(self.columns, values[None, part], totals[None, part])
                values[part], totals[part] = block.values[0], block.payload[0]
            else:
                values[part].sort()

        # A column's buckets are in order, so small neighbours can share a sort.
        columns, batches = buckets // n_buckets, bounds[:-1] // scaled_size(_SORT_VALUES)
        opens = np.diff(columns, prepend=-1) | np.diff(batches, prepend=-1)
        run(sort, [slice(*ends) for ends in pairwise([*bounds[:-1][opens > 0].tolist(), len(values)])])
        if weighted:
            accumulate(totals, bounds[:-1], bounds[1:])
        else:
            tie_masses = np.where(np.isnan(ties), 0, np.maximum(masses - np.diff(bounds), 0))
        return Runs(values, totals, bounds[:-1], bounds[1:], ties, tie_masses)
