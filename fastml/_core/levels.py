"""The distinct values of every column of a numeric matrix, and looking values up among them."""

from typing import NamedTuple

import numpy as np

from fastml._core.arrays import frozen
from fastml._kernels.levels import insert_levels, sorted_runs, tally_levels, translate_levels, unify_floats
from fastml._runtime.pool import CHUNK_VALUES, grain, run, spans
from fastml._runtime.types import Array

_SAMPLE_ROWS = 1 << 13
_TILE_VALUES = 1 << 15
# Small tables are kept a quarter full, for few collisions, and large ones half full, for memory.
_SPARE_SLOTS = 1 << 12


class Levels(NamedTuple):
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


def bounds_of(sizes: Array) -> Array:
    """Where consecutive groups of these sizes begin, and where the last one ends."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=bounds[1:])
    return bounds


class LevelIndex:
    """Finds a matrix's values among `levels[bounds[j]:bounds[j + 1]]`, for each column j.

    The levels of a column are distinct, in any order, and may include NaN. Tiles must have the
    levels' `key_dtype`.
    """

    def __init__(self, levels: Array, bounds: Array) -> None:
        sizes = bounds[1:] - bounds[:-1]
        bits = np.frexp(np.minimum(4 * sizes, 2 * sizes + _SPARE_SLOTS) + 1)[1].astype(np.int64)
        starts = bounds_of(1 << bits)
        keys, positions = np.zeros(starts[-1], np.uint64), np.full(starts[-1], -1)
        self._slots = starts[:-1].view(np.uint64), (64 - bits).view(np.uint64), keys, positions
        self._dtype = key_dtype(levels.dtype)
        insert_levels(_keys(levels), bounds, self._slots)

    def tally(self, tile: Array, counts: Array) -> tuple[Array, Array]:
        """Add the tile to the levels' `counts`. Returns the values that are no level, and their columns."""
        strays, columns = np.empty(tile.size, np.uint64), np.empty(tile.size, np.int64)
        found = tally_levels(_keys(tile), self._slots, counts, strays, columns)
        return strays[:found].view(self._dtype).copy(), columns[:found].copy()

    def translate(self, tile: Array, answers: Array, out: Array, unseen: Array) -> None:
        """Fill `out` from `answers`: one a level, then one a column, in reverse, for all other values.

        `unseen[j]` is set if column j holds such a value.
        """
        bits = f"u{out.itemsize}"
        translate_levels(_keys(tile), self._slots, answers.view(bits), out.view(bits), unseen)


def column_levels(matrix: Array) -> Levels:
    """The levels of each column of a matrix of numbers in any layout, and how often each occurs.

    A sample of the rows gives the common levels, one pass counts them, and only what is left is sorted.
    """
    step = len(matrix) // max(grain(_SAMPLE_ROWS), 8)
    if step >= 2:
        sample = matrix[::step]
        common = _by_sorting(sample)
        if len(common.values) <= sample.size // 2:
            return _by_counting(matrix, common)
    return _by_sorting(matrix)


def _keys(values: Array) -> Array:
    """Read-only uint64 that are equal where the values are, NaN included, in the values' own layout."""
    wide = values.astype(key_dtype(values.dtype), copy=not values.flags.aligned)
    if wide.dtype.kind == "f":
        order = "F" if wide.strides[0] < wide.strides[-1] else "C"
        unified = np.empty(wide.size)
        unify_floats(frozen(wide.ravel(order)), unified)
        wide = unified.reshape(wide.shape, order=order)
    keys = wide.view(np.uint64)
    keys.setflags(write=False)
    return keys


def _by_sorting(matrix: Array) -> Levels:
    n_rows, n_columns = matrix.shape
    dtype = key_dtype(matrix.dtype)

    def runs(band: slice) -> tuple[Array, Array, Array]:
        columns = np.array(matrix[:, band].T, dtype, order="C")
        columns.sort()
        values, counts = np.empty(columns.size, dtype), np.empty(columns.size, np.int64)
        sizes = np.empty(len(columns), np.int64)
        found = sorted_runs(columns, values, counts, sizes)
        return values[:found].astype(matrix.dtype.newbyteorder("=")), counts[:found].copy(), sizes

    values, counts, sizes = map(np.concatenate, zip(*run(runs, spans(n_columns, n_rows, _TILE_VALUES * 2))))
    return _levels(values, counts, sizes, n_rows)


def _levels(values: Array, counts: Array, sizes: Array, n_rows: int) -> Levels:
    bounds = bounds_of(sizes)
    rows_before = bounds_of(counts)[bounds]
    return Levels(values, counts, bounds, n_rows - (rows_before[1:] - rows_before[:-1]))


def _by_counting(matrix: Array, common: Levels) -> Levels:
    n_rows, n_columns = matrix.shape
    values, bounds = common.values, common.bounds
    if matrix.dtype.kind == "f":  # gaps are counted like a level, so that they cost no branch
        values, bounds = np.insert(values, bounds[1:], np.nan), bounds + np.arange(n_columns + 1)
    index = LevelIndex(values, bounds)

    def tally(rows: slice) -> tuple[Array, list[tuple[Array, Array]]]:
        part, counts = matrix[rows], np.zeros(len(values), np.int64)
        return counts, [index.tally(part[tile], counts) for tile in spans(len(part), n_columns, _TILE_VALUES)]

    tallies = run(tally, spans(n_rows, n_columns, max(4 * CHUNK_VALUES, 16 * len(values))))
    counts = np.sum([counts for counts, _ in tallies], axis=0)[values == values]
    strays, columns = map(np.concatenate, zip(*(tile for _, tiles in tallies for tile in tiles)))
    counted = _levels(common.values, counts, np.diff(common.bounds), n_rows)
    return _with_strays(counted, strays, columns, n_rows) if len(strays) else counted


def _with_strays(levels: Levels, strays: Array, columns: Array, n_rows: int) -> Levels:
    """Add values that are none of their column's levels."""
    n_columns = len(levels.n_missing)
    # NumPy sorts types of one or two bytes by radix.
    strays = strays[columns.astype(np.min_scalar_type(n_columns)).argsort(kind="stable")]
    stray_bounds = bounds_of(np.bincount(columns, minlength=n_columns))

    def merge(j: int) -> tuple[Array, Array]:
        rare, rare_counts = np.unique(strays[stray_bounds[j] : stray_bounds[j + 1]], return_counts=True)
        own = slice(levels.bounds[j], levels.bounds[j + 1])
        values = np.concatenate([levels.values[own], rare.astype(levels.values.dtype)])
        order = values.argsort(kind="stable")
        return values[order], np.concatenate([levels.counts[own], rare_counts])[order]

    values, counts = zip(*run(merge, range(n_columns)))
    return _levels(np.concatenate(values), np.concatenate(counts), np.array([len(v) for v in values]), n_rows)
