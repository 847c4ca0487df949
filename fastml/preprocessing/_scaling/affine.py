"""The map that every scaler applies: subtract a centre, divide by a scale.

Every kernel returns whether it met an infinity.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.arrays.table import SparseTable, Table, Tile, column_label
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import CHUNK_VALUES, run
from fastml._runtime.types import Array

_LANES = 512
# A spread below this fraction of a column's size is only the rounding of its mean or quantiles.
_RESOLUTION = 2 * np.finfo(np.float64).eps
_STORED_VALUES = 1 << 16  # the scale of each stored value is looked up into a buffer that stays in cache
# Threads that first touch the same huge page of the output each clear one, so their tiles span several.
_LONG_TILE_VALUES = 1 << 21
_LEAST_TILES = 64


class Ends(NamedTuple):
    """A column's centre goes to `low`, its centre plus its scale to `high`, and results are clipped."""

    low: float = 0.0
    high: float = 1.0
    floor: float = -np.inf
    ceiling: float = np.inf


_UNIT = Ends()


def rescale(
    table: Table | SparseTable,
    center: Array | None,
    scale: Array | None,
    copy: bool,
    ends: Ends = _UNIT,
    *,
    inverse: bool = False,
) -> Any:
    """`(x - center) / scale` with 0 and 1 moved to the `ends`, or its inverse: in float64, rounded once.

    Without `copy`, the user's array or matrix is overwritten if it can be. Infinity is an error.
    """
    check_centering(table, center is not None)
    centers, scales = _per_column(center, 0.0, table.shape[1]), _per_column(scale, 1.0, table.shape[1])
    if isinstance(table, SparseTable):
        return _rescale_sparse(table, scales, copy, ends, inverse)
    affine = _affine_rows if table.row_major else _affine_columns

    def fill(values: Array, out: Array, tile: Tile) -> bool:
        return affine(values, centers[tile.columns], scales[tile.columns], ends, inverse, out)

    return like_input(table.map(fill, output_for(table, copy), _tile_values(table)), table)


def is_rounding(spread: Array, size: Array) -> Array:
    """Which columns' spread is only the rounding of values of their size. They count as constant."""
    return spread <= _RESOLUTION * np.abs(size)


def divisors(spread: Array, size: Array) -> Array:
    """Each column's spread, or 1 if it is constant."""
    return np.where(is_rounding(spread, size), 1.0, spread)


def checked_range(low: Array, high: Array, names: Sequence[str] | None) -> Array:
    """`high - low` for each column, unless it overflows."""
    with np.errstate(over="ignore"):
        spread = high - low
    if (overflows := np.isinf(spread)).any():
        raise ValueError(f"{column_label(names, int(overflows.argmax()))} has a range too large for float64.")
    return spread


def output_for(table: Table, copy: bool) -> Array:
    """The array for `table.map` to fill: without `copy`, the user's own if it can be overwritten."""
    if copy or (out := table.writable()) is None:
        return table.empty()
    table.check_finite()
    return out


def like_input(out: Array, table: Table) -> Array:
    """Float16 is worked on as float32, and returned as it came."""
    return out.astype(np.float16) if table.matrix is not None and table.matrix.dtype == np.float16 else out


def check_centering(table: Table | SparseTable, centering: bool) -> None:
    """Raise if a sparse table is to be centred."""
    if centering and isinstance(table, SparseTable):
        raise ValueError(
            "Cannot center sparse data, because its zeros would fill in. Turn centering off, or densify it."
        )


def _tile_values(table: Table) -> int:
    """Long tiles, unless they would have to be converted or would leave threads idle."""
    matrix = table.matrix
    if matrix is None or matrix.size <= CHUNK_VALUES or matrix.dtype != table.dtype or not matrix.flags.forc:
        return CHUNK_VALUES
    return min(max(matrix.size // _LEAST_TILES, CHUNK_VALUES), _LONG_TILE_VALUES)


def _per_column(given: Array | None, default: float, n_columns: int) -> Array:
    """One float64 a column, also if a user has assigned something else to a fitted attribute."""
    values = np.empty(n_columns)
    values[:] = default if given is None else given
    return values


def _rescale_sparse(table: SparseTable, scales: Array, copy: bool, ends: Ends, inverse: bool) -> Any:
    matrix = table.matrix
    in_place = not copy and matrix.dtype == table.dtype and matrix.data.flags.carray
    if in_place:
        table.check_finite()
    data = matrix.data if in_place else np.empty(matrix.nnz, table.dtype)
    new_indices = None if in_place else np.empty(matrix.nnz, matrix.indices.dtype)

    def fill(lines: slice) -> bool:
        (values, indices, offsets), stored = table.read(lines), table.stored(lines)
        if new_indices is not None:
            new_indices[stored] = indices
        each = scales.take(indices) if table.row_major else scales[lines].repeat(np.diff(offsets))
        return _scale_stored(values, frozen(each), ends, inverse, data[stored])

    if any(run(fill, table.chunks(_STORED_VALUES))):
        table.check_finite()
    return matrix if in_place else type(matrix)((data, new_indices, matrix.indptr.copy()), shape=table.shape)


@kernel(inline=True)
def _mapped(value: float, center: float, scale: float, ends: Ends, inverse: bool) -> float:
    low, high, floor, ceiling = ends
    if inverse:
        center, scale, low, gain, high = low, high - low, center, scale, center + scale
    else:
        gain = high - low
    # A true division, unlike a product with the reciprocal, takes the end of the range to exactly 1.
    fraction = (value - center) / scale
    result = high if fraction == 1 else fraction * gain + low
    result = floor if result < floor else result
    return ceiling if result > ceiling else result


@kernel
def _affine_rows(values: Array, center: Array, scale: Array, ends: Ends, inverse: bool, out: Array) -> bool:
    """Map a (rows, columns) tile. Narrow rows are taken several abreast, to fill the vector lanes."""
    n_rows, width = values.shape
    n_lanes = width * max(min(_LANES // width, n_rows // 8), 1)
    centers, scales = np.empty(n_lanes), np.empty(n_lanes)
    for start in range(0, n_lanes, width):
        for j in range(width):
            centers[np.uint64(start + j)], scales[np.uint64(start + j)] = center[j], scale[j]
    flat, flat_out, infinite = values.reshape(-1), out.reshape(-1), False
    for start in range(0, len(flat), n_lanes):
        for j in range(min(n_lanes, len(flat) - start)):
            value = np.float64(flat[np.uint64(start + j)])
            infinite |= abs(value) == np.inf
            flat_out[np.uint64(start + j)] = _mapped(value, centers[j], scales[j], ends, inverse)
    return infinite


@kernel
def _affine_columns(
    values: Array, center: Array, scale: Array, ends: Ends, inverse: bool, out: Array
) -> bool:
    """Map a (columns, rows) tile."""
    infinite = False
    for j in range(len(values)):
        column_center, column_scale = center[j], scale[j]
        for i in range(values.shape[1]):
            value = np.float64(values[j, i])
            infinite |= abs(value) == np.inf
            out[j, i] = _mapped(value, column_center, column_scale, ends, inverse)
    return infinite


@kernel
def _scale_stored(values: Array, scales: Array, ends: Ends, inverse: bool, out: Array) -> bool:
    """Map the stored values of a sparse matrix, each with its own scale and no centre."""
    infinite = False
    for i in range(len(values)):
        value = np.float64(values[i])
        infinite |= abs(value) == np.inf
        out[i] = _mapped(value, 0.0, scales[i], ends, inverse)
    return infinite
