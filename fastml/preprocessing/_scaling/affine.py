"""The map that every scaler applies: subtract a centre, divide by a scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastml._primitives.arrays.table import SparseTable, Table, Tile, column_label
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import CHUNK_VALUES, run
from fastml._runtime.types import Array
from fastml.preprocessing._scaling.affine_kernels import Ends, affine_columns, affine_rows, scale_stored

# A spread below this fraction of a column's size is only the rounding of its mean or quantiles.
_RESOLUTION = 2 * np.finfo(np.float64).eps
_UNBOUNDED = (-np.inf, np.inf)
_STRETCH_VALUES = 1 << 16  # the scale of each stored value is looked up into a buffer that stays in cache
# Threads that first touch the same huge page of the output each clear one, so their tiles span several.
_LONG_TILE_VALUES = 1 << 21
_LEAST_TILES = 64


def standardize(
    table: Table | SparseTable,
    center: Array | None,
    scale: Array | None,
    copy: bool = True,
    *,
    onto: tuple[float, float] = (0.0, 1.0),
    clip: tuple[float, float] | None = None,
) -> Any:
    """`(x - center) / scale` in float64, with 0 and 1 then moved `onto` a range, in the table's dtype.

    Without `copy`, the user's array or matrix is overwritten if it can be. Infinity is an error.
    """
    return _apply(table, center, scale, copy, (*onto, *(clip or _UNBOUNDED)), inverse=False)


def unstandardize(
    table: Table | SparseTable,
    center: Array | None,
    scale: Array | None,
    copy: bool = True,
    *,
    onto: tuple[float, float] = (0.0, 1.0),
) -> Any:
    """The inverse of `standardize`."""
    return _apply(table, center, scale, copy, (*onto, *_UNBOUNDED), inverse=True)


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


def refuse_centering(table: Table | SparseTable) -> None:
    """Raise if the table is sparse."""
    if isinstance(table, SparseTable):
        raise ValueError(
            "Cannot center sparse data, because its zeros would fill in. Turn centering off, or densify it."
        )


def _apply(
    table: Table | SparseTable,
    center: Array | None,
    scale: Array | None,
    copy: bool,
    ends: Ends,
    inverse: bool,
) -> Any:
    if center is not None:
        refuse_centering(table)
    centers, scales = _per_column(center, 0.0, table.shape[1]), _per_column(scale, 1.0, table.shape[1])
    if isinstance(table, SparseTable):
        return _apply_sparse(table, scales, copy, ends, inverse)
    affine = affine_rows if table.row_major else affine_columns

    def fill(values: Array, out: Array, tile: Tile) -> bool:
        return affine(values, centers[tile.columns], scales[tile.columns], ends, inverse, out)

    return like_input(table.map(fill, output_for(table, copy), _tile_values(table)), table)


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


def _apply_sparse(table: SparseTable, scales: Array, copy: bool, ends: Ends, inverse: bool) -> Any:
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
        return scale_stored(values, frozen(each), ends, inverse, data[stored])

    if any(run(fill, table.stretches(_STRETCH_VALUES))):
        table.check_finite()
    return matrix if in_place else type(matrix)((data, new_indices, matrix.indptr.copy()), shape=table.shape)
