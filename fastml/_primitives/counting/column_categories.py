"""The distinct values of every column of a numeric matrix, and looking values up among them."""

from typing import Literal, NamedTuple

import numpy as np

from fastml._primitives.arrays.partition import count_ids
from fastml._primitives.arrays.take import bounds_of
from fastml._primitives.counting.column_categories_kernels import (
    Slots,
    insert_categories,
    look_up_keys,
    sorted_runs,
    unify_floats,
)
from fastml._runtime.arrays import frozen
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run, scaled_size
from fastml._runtime.types import Array

_SAMPLE_ROWS = 1 << 13
_TILE_VALUES = 1 << 17
_BAND_COLUMNS = 64  # whose hash tables stay in cache together
# Small tables are kept a quarter full, for few collisions, and large ones half full, for memory.
_SPARE_SLOTS = 1 << 12


class Categories(NamedTuple):
    """Column j's distinct values, ascending and without NaN, are `values[bounds[j]:bounds[j + 1]]`."""

    values: Array
    counts: Array
    bounds: Array
    n_missing: Array


def key_dtype(dtype: np.dtype) -> np.dtype:
    """The 64-bit type in which numbers of this type are compared."""
    if dtype.kind == "f":
        return np.dtype(np.float64)
    return np.dtype(np.uint64 if dtype.kind == "u" and dtype.itemsize == 8 else np.int64)


class CategoryLookup:
    """A matrix of numbers with each replaced by an output, computed when asked for.

    Column j's categories are `categories[bounds[j]:bounds[j + 1]]`, in any order and of the matrix's
    `key_dtype`; NaN may be one. Each category has an output, and of equal categories the last one counts.
    Any other value gives `fallbacks[j]` and sets `unseen[j]`.
    """

    def __init__(
        self, matrix: Array, categories: Array, bounds: Array, outputs: Array, fallbacks: Array
    ) -> None:
        self.matrix = matrix
        self.unseen = np.zeros(matrix.shape[1], bool)
        self._categories, self._bounds = categories, bounds
        self._slots = _hash_tables(categories, bounds)
        self._dtype, self._bits = outputs.dtype, f"u{outputs.itemsize}"
        self._outputs = np.concatenate((outputs, fallbacks[:1])).view(self._bits)[self._slots[-1]]
        self._fallbacks = fallbacks.view(self._bits)

    def of_rows(self, rows: slice, order: Literal["C", "K"] = "C") -> Array:
        """Some rows of the result: row-major, or in the layout of the matrix."""
        out = np.empty_like(self.matrix[rows], self._dtype, order)
        self._write(rows, slice(None), out)
        return out

    def whole(self) -> Array:
        """The result, in the layout of the matrix."""
        n_rows, n_columns = self.matrix.shape
        refuse_oversize(self.matrix.size * self._dtype.itemsize, f"Codes of {n_rows:,} x {n_columns:,}")
        out = np.empty_like(self.matrix, self._dtype)
        tiles = [
            (rows, band)
            for band in row_chunks(n_columns, values=_BAND_COLUMNS)
            for rows in row_chunks(n_rows, band.stop - band.start)
        ]
        if out.size <= scaled_size(_TILE_VALUES):
            tiles = [(slice(None), slice(None))]
        run(lambda tile: self._write(*tile, out[tile]), tiles)
        return out

    def first_unseen(self) -> tuple[int, int]:
        """The row and column of a value that is no category, once `unseen` has flagged one."""
        j = int(self.unseen.argmax())
        categories = self._categories[self._bounds[j] : self._bounds[j + 1]]
        return int(np.isin(_keys(self.matrix[:, j]), _keys(categories)).argmin()), j

    def _write(self, rows: slice, band: slice, out: Array) -> None:
        starts, shifts, keys, positions = self._slots
        tile, slots = _keys(self.matrix[rows, band]), (starts[band], shifts[band], keys, positions)
        fallbacks, unseen = self._fallbacks[band], self.unseen[band]
        lines, by_row = _lines(tile)
        target = out.view(self._bits) if by_row else out.view(self._bits).T
        look_up_keys(lines, by_row, slots, self._outputs, fallbacks, target, unseen)


def column_categories(matrix: Array) -> Categories:
    """The categories of each column of a matrix of numbers in any layout, and how often each occurs.

    A sample of the rows gives the common categories, one pass counts them, and only what is left is sorted.
    """
    step = len(matrix) // max(scaled_size(_SAMPLE_ROWS), 8)
    if step >= 2:
        sample = matrix[::step]
        common = _by_sorting(sample)
        if len(common.values) <= sample.size // 2:
            return _by_counting(matrix, common)
    return _by_sorting(matrix)


def _keys(values: Array) -> Array:
    """Read-only uint64 that are equal where the values are, NaN included, in the values' layout."""
    wide = values.astype(key_dtype(values.dtype), copy=not values.flags.aligned)
    if wide.dtype.kind == "f":
        order: Literal["C", "F"] = "F" if wide.strides[0] < wide.strides[-1] else "C"
        unified = np.empty(wide.size)
        unify_floats(frozen(wide.ravel(order)), unified)
        wide = unified.reshape(wide.shape, order=order)
    keys = wide.view(np.uint64)
    keys.setflags(write=False)
    return keys


def _lines(tile: Array) -> tuple[Array, bool]:
    """The tile as it lies in memory, and whether that is by rows."""
    by_row = tile.shape[1] > 1 and abs(tile.strides[1]) <= abs(tile.strides[0])
    return tile if by_row else tile.T, by_row


def _hash_tables(categories: Array, bounds: Array) -> Slots:
    sizes = bounds[1:] - bounds[:-1]
    bits = np.frexp(np.minimum(4 * sizes, 2 * sizes + _SPARE_SLOTS) + 1)[1].astype(np.int64)
    starts = bounds_of(1 << bits)
    keys, positions = np.zeros(starts[-1], np.uint64), np.full(starts[-1], -1)
    keys[starts[:-1]] = 1  # an empty slot must not match a key that hashes to it
    slots = starts[:-1].view(np.uint64), (64 - bits).view(np.uint64), keys, positions
    insert_categories(_keys(categories), bounds, slots)
    return slots


def _by_sorting(matrix: Array) -> Categories:
    n_rows, n_columns = matrix.shape
    dtype = key_dtype(matrix.dtype)

    def runs(band: slice) -> tuple[Array, Array, Array]:
        columns = np.array(matrix[:, band].T, dtype, order="C")
        columns.sort()
        values, counts = np.empty(columns.size, dtype), np.empty(columns.size, np.int64)
        sizes = np.empty(len(columns), np.int64)
        found = sorted_runs(columns, values, counts, sizes)
        return values[:found].astype(matrix.dtype.newbyteorder("=")), counts[:found].copy(), sizes

    values, counts, sizes = map(np.concatenate, zip(*run(runs, row_chunks(n_columns, n_rows, _TILE_VALUES))))
    return _categories(values, counts, sizes, n_rows)


def _categories(values: Array, counts: Array, sizes: Array, n_rows: int) -> Categories:
    bounds = bounds_of(sizes)
    rows_before = bounds_of(counts)[bounds]
    return Categories(values, counts, bounds, n_rows - (rows_before[1:] - rows_before[:-1]))


def _by_counting(matrix: Array, common: Categories) -> Categories:
    n_rows, n_columns = matrix.shape
    values, bounds = common.values, common.bounds
    if matrix.dtype.kind == "f":  # missing values are counted like a category, so that they cost no branch
        values, bounds = np.insert(values, bounds[1:], np.nan), bounds + np.arange(n_columns + 1)
    stray = len(values)
    positions = np.arange(stray, dtype=np.min_scalar_type(max(stray, 1 << 16)))
    lookup = CategoryLookup(matrix, values, bounds, positions, np.full(n_columns, stray, positions.dtype))

    def count_chunk(rows: slice) -> tuple[Array, list[tuple[Array, Array]]]:
        counts, left_over = np.zeros(stray + 1, np.int64), []
        for tile in row_chunks(rows.stop - rows.start, n_columns, _TILE_VALUES):
            tile_rows = slice(rows.start + tile.start, rows.start + tile.stop)
            found = lookup.of_rows(tile_rows, "K")
            count_ids(found.ravel("K"), counts)
            if counts[stray]:
                places = (found == stray).nonzero()
                left_over.append((matrix[tile_rows][places].astype(key_dtype(matrix.dtype)), places[1]))
                counts[stray] = 0
        return counts[:stray], left_over

    counted_chunks = run(count_chunk, row_chunks(n_rows, n_columns, max(4 * CHUNK_VALUES, 16 * stray)))
    counts = np.sum([counts for counts, _ in counted_chunks], axis=0)[values == values]
    counted = _categories(common.values, counts, np.diff(common.bounds), n_rows)
    if not (left_over := [tile for _, tiles in counted_chunks for tile in tiles]):
        return counted
    strays, columns = map(np.concatenate, zip(*left_over))
    return _with_strays(counted, strays, columns, n_rows)


def _with_strays(categories: Categories, strays: Array, columns: Array, n_rows: int) -> Categories:
    """Add values that are none of their column's categories."""
    n_columns = len(categories.n_missing)
    # NumPy sorts types of one or two bytes by radix.
    strays = strays[columns.astype(np.min_scalar_type(n_columns)).argsort(kind="stable")]
    stray_bounds = bounds_of(np.bincount(columns, minlength=n_columns))

    def merge(j: int) -> tuple[Array, Array]:
        rare, rare_counts = np.unique(strays[stray_bounds[j] : stray_bounds[j + 1]], return_counts=True)
        column = slice(categories.bounds[j], categories.bounds[j + 1])
        values = np.concatenate([categories.values[column], rare.astype(categories.values.dtype)])
        order = values.argsort(kind="stable")
        return values[order], np.concatenate([categories.counts[column], rare_counts])[order]

    values, counts = zip(*run(merge, range(n_columns)))
    return _categories(
        np.concatenate(values), np.concatenate(counts), np.array([len(v) for v in values]), n_rows
    )
