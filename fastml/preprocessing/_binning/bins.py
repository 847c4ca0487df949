"""The edges of a table's bins, and the transform that all discretizers share."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastml._primitives.arrays.table import Table, Tile, column_label
from fastml._primitives.selection.buckets import Buckets
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import scaled_size
from fastml._runtime.types import Array, Container
from fastml.preprocessing._binning.bins_kernels import decode_bins, index_buckets, look_up_bins, search_bins
from fastml.preprocessing._encoding.indicators import one_hot

# Fills `out` with the codes of a tile's `lines`, given `first` as the kernels take it. True at an infinity.
Coder = Callable[[Array, int, Array], bool]

_BUCKETS_PER_BIN = 16
_MAX_BUCKETS = 1 << 18
# A lookup table pays for itself from these sizes on.
_LOOK_UP_FROM_VALUES = 1 << 12
_LOOK_UP_FROM_ROWS_PER_BIN = 1 << 3


def midpoints(lower: Array, upper: Array) -> Array:
    """Edges halfway between pairs of values. Between neighbouring floats, the upper, which it then holds."""
    middle = lower / 2 + upper / 2
    return np.where((lower < middle) & (middle < upper), middle, upper)


class Bins(NamedTuple):
    """Column j's ascending edges, both ends included, are `edges[starts[j]:starts[j + 1]]`."""

    edges: Array
    starts: Array

    @classmethod
    def of(cls, columns: Sequence[Array] | Array) -> "Bins":
        """The bins with these edges, at least two for each column."""
        lengths = [0, *map(len, columns)]
        if min(lengths[1:]) < 2:
            raise ValueError("Each column needs at least two bin edges.")
        edges, starts = np.concatenate(list(columns), dtype=np.float64), np.add.accumulate(lengths)
        ascends = edges[1:] >= edges[:-1]
        ascends[starts[1:-1] - 1] = True
        if not ascends[ascends.argmin()]:
            raise ValueError("Each column's bin edges must be numbers in ascending order.")
        return cls(edges, starts)

    @property
    def n_bins(self) -> Array:
        return self.starts[1:] - self.starts[:-1] - 1

    @property
    def ends(self) -> tuple[Array, Array]:
        """Each column's first edge, and its last."""
        return self.edges[self.starts[:-1]], self.edges[self.starts[1:] - 1]

    def closed(self, values: Array | float) -> "Bins":
        """The bins, with a column's value for both edges where its only bin is unbounded."""
        edges, (low, high) = self.edges.copy(), self.ends
        unbounded = (self.n_bins == 1) & (low == -np.inf) & (high == np.inf)
        firsts = self.starts[:-1][unbounded]
        edges[firsts] = edges[firsts + 1] = np.broadcast_to(values, len(unbounded))[unbounded]
        return Bins(edges, self.starts)

    def by_column(self) -> Array:
        """An object array of each column's edges."""
        columns = (self.edges[start:stop] for start, stop in pairwise(self.starts.tolist()))
        return np.fromiter(columns, object, len(self.starts) - 1)

    def ordinal(self, table: Table, dtype: DTypeLike, missing_bin: bool) -> Array:
        """Each value's bin. A missing one stays NaN, or is in a bin after the last."""
        missing = self.n_bins.astype(dtype) if missing_bin else np.full(table.shape[1], np.nan, dtype)
        code = self.coder(table.shape[0], missing)
        codes = table.empty(dtype)
        return table.map(lambda lines, out, tile: code(lines, first_column(table, tile), out), codes)

    def one_hot(self, table: Table, dtype: DTypeLike, missing_bin: bool, sparse: bool) -> Container:
        """A column for each bin. A missing value is in none, or in a bin after the last."""
        n_bins = self.n_bins
        code = self.coder(table.shape[0], np.where(missing_bin, n_bins, -1).astype(np.int32))

        def codes_of(rows: slice) -> Array:
            values = table.by_row(rows)
            codes = np.empty(values.shape, np.int32)
            if code(values, -1, codes):
                table.check_finite()
            return codes

        return one_hot(codes_of, table.shape[0], n_bins + missing_bin, dtype, sparse=sparse)

    def decode(self, codes: Table, dtype: DTypeLike, missing_bin: bool) -> Array:
        """The middle of each code's bin, or the finite edge of an open one; NaN for a missing value."""
        lower, upper = self.edges, np.append(self.edges[1:], np.nan)
        upper[self.starts[1:] - 1] = np.nan  # the slot of the missing bin
        lower, upper = np.where(np.isinf(lower), upper, lower), np.where(np.isinf(upper), lower, upper)
        with np.errstate(invalid="ignore"):
            middles = lower / 2 + upper / 2
        starts, n_codes = self.starts, self.n_bins + missing_bin
        if not missing_bin:
            middles, starts = np.delete(middles, starts[1:] - 1), starts - np.arange(len(starts))

        def fill(lines: Array, out: Array, tile: Tile) -> None:
            if not decode_bins(lines, first_column(codes, tile), middles, starts, out):
                rows = lines if codes.row_major else lines.T
                row, column = np.argwhere((rows < 0) | (rows >= n_codes[tile.columns]))[0]
                index = tile.columns.start + column
                raise ValueError(
                    f"{column_label(codes.names, index)} has bins 0 to {n_codes[index] - 1}, "
                    f"but row {tile.rows.start + row} is {rows[row, column]}."
                )

        return codes.map(fill, codes.empty(dtype))

    def coder(self, n_rows: int, missing: Array) -> Coder:
        """The faster way to code `n_rows` rows, in the dtype of `missing`: each column's code for NaN."""
        n_columns = len(missing)
        if n_rows * n_columns >= scaled_size(_LOOK_UP_FROM_VALUES):
            most = int(self.n_bins.max())
            n_buckets = min(_BUCKETS_PER_BIN * most, _MAX_BUCKETS // n_columns)
            if n_rows >= scaled_size(_LOOK_UP_FROM_ROWS_PER_BIN * most) and n_buckets >= _BUCKETS_PER_BIN:
                return self._look_up(n_buckets, missing)
        return lambda lines, first, out: search_bins(lines, first, *self, missing, out)

    def _look_up(self, n_buckets: int, missing: Array) -> Coder:
        firsts, lasts = self.starts[:-1], self.starts[1:] - 1
        uppers = np.concatenate((self.edges[1:], self.edges[:1]))
        uppers[lasts - 1] = uppers[lasts] = np.nan
        cuts, cut_starts = frozen(uppers[uppers == uppers]), self.starts - 2 * np.arange(len(self.starts))
        buckets = Buckets.around(cuts, cut_starts, n_buckets)
        slots = np.zeros(len(missing) * n_buckets, np.uint32)
        index_buckets(cuts, cut_starts, *buckets, np.empty(len(cuts), np.uint32), slots)
        codes = (np.arange(len(uppers)) - firsts.repeat(self.n_bins + 1)).astype(missing.dtype)
        codes[lasts] = missing

        def code(lines: Array, first: int, out: Any) -> bool:
            if first < 0:
                lines, out = lines.reshape(1, -1), out.reshape(1, -1)
            return look_up_bins(lines, first, *buckets, slots, uppers, codes, out)

        return code


def first_column(table: Table, tile: Tile) -> int:
    """A tile's `first`, as the kernels take it."""
    return -1 if table.row_major else int(tile.columns.start)
