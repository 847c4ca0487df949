"""A piecewise linear map for each column of a table."""

from collections.abc import Callable

import numpy as np

from fastml._primitives.arrays.table import Table, Tile
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array
from fastml.preprocessing._binning.bins import Bins, first_column

_TILE_VALUES = 1 << 16  # a tile and its bins stay in cache through all the steps


def interpolate(
    table: Table,
    xs: Array,
    ys: Array,
    out: Array,
    before: Callable[[Array], Array] | None = None,
    after: Callable[[Array], Array] | None = None,
) -> Array:
    """Fill `out` with `after(np.interp(before(x), xs[j], ys[j]))` for each value x of column j.

    A value at or beyond an end of `xs[j]` gets that end of `ys[j]`. One that equals several inner
    knots gets the middle of their values.
    """
    n_columns, n_knots = xs.shape
    starts_run = np.ones(xs.shape, bool)
    starts_run[:, 1:] = xs[:, 1:] != xs[:, :-1]
    run_starts = np.maximum.accumulate(starts_run * np.arange(n_knots), axis=1)
    knots = np.stack([xs, ys, np.take_along_axis(ys, run_starts, axis=1) / 2 + ys / 2], axis=-1)
    segments = Bins(xs.ravel(), np.arange(n_columns + 1) * n_knots)
    find_bins = segments.coder(table.shape[0], np.zeros(n_columns, np.int32))

    def fill(lines: Array, target: Array, tile: Tile) -> bool:
        first, bins = first_column(table, tile), np.empty(lines.shape, np.int32)
        if before and np.isinf(lines).any():
            return True
        lines = before(lines) if before else lines
        infinite = find_bins(lines, first, bins)
        mapped = np.empty(lines.shape) if after else target
        _interpolate(lines, first, bins, knots, mapped)
        if after:
            target[:] = after(mapped)
        return infinite

    return table.map(fill, out, _TILE_VALUES)


@kernel
def _interpolate(lines: Array, first: int, bins: Array, knots: Array, out: Array) -> None:
    """`knots[j, k]` is x, y, and the y of a value that equals x. NaN stays NaN."""
    last = np.uint64(knots.shape[1] - 1)
    for line in range(len(lines)):
        for i in range(lines.shape[1]):
            j, value = np.uint64(i if first < 0 else first + line), np.float64(lines[line, i])
            k = np.uint64(bins[line, i])
            x, y, following = knots[j, k, 0], knots[j, k, 1], k + np.uint64(1)
            mapped = y + (value - x) / (knots[j, following, 0] - x) * (knots[j, following, 1] - y)
            mapped = knots[j, k, 2] if value == x else mapped
            mapped = knots[j, last, 1] if value >= knots[j, last, 0] else mapped
            out[line, i] = knots[j, 0, 1] if value <= knots[j, 0, 0] else mapped
