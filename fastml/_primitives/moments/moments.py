"""Count, mean, variance and extremes of each column, in each class on request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fastml._primitives.arrays.partition import count_ids, scatter_values
from fastml._primitives.arrays.table import EXACT_IN_FLOAT64, SparseTable, Table, Tile, column_label
from fastml._primitives.arrays.take import bounds_of
from fastml._primitives.moments.moments_kernels import (
    M2,
    MAX,
    MEAN,
    MEAN_LOW,
    MIN,
    MISSING,
    N_FIELDS,
    SCRATCH_SIZE,
    WEIGHT,
    add_zeros,
    merge_states,
    scatter_moments,
    scatter_rows,
    segment_moments,
)
from fastml._runtime.arrays import frozen
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import CHUNK_VALUES, imap_bounded, row_chunks, thread_count
from fastml._runtime.types import Array

_STATE_BYTES = 8 * N_FIELDS
_TILE_VALUES = 1 << 19
_MAX_TILE_VALUES = 1 << 23
_BLURRED_RANGE = 2**32
_LEAST_VARIANCE = np.finfo(np.float64).smallest_normal
_VALUES_PER_STATE = 128  # enough in a tile that merging its states costs little


@dataclass(slots=True)
class ColumnMoments:
    """Mergeable summaries of columns. Weights count as repeats; without a value, a statistic is NaN."""

    states: Array  # (columns, fields), or (classes, columns, fields)
    weighted: bool = False

    @property
    def weight(self) -> Array:
        """The total weight of the values that are present."""
        return self.states[..., WEIGHT]

    @property
    def count(self) -> Array:
        """`weight`, as int64 unless there were weights."""
        return self.weight.astype(np.float64 if self.weighted else np.int64)

    @property
    def missing(self) -> Array:
        return self.states[..., MISSING].astype(np.float64 if self.weighted else np.int64)

    @property
    def n_rows(self) -> int:
        """How many rows were seen, if there were no weights and no classes."""
        return int(self.states[0, WEIGHT] + self.states[0, MISSING])

    @property
    def mean(self) -> Array:
        return self._field(MEAN)

    @property
    def m2(self) -> Array:
        """The sum of squared deviations from the mean."""
        return self._field(M2)

    @property
    def min(self) -> Array:
        return self._field(MIN)

    @property
    def max(self) -> Array:
        return self._field(MAX)

    def mean_from(self, origin: Array) -> Array:
        """`mean - origin`, with the digits that rounding the mean would lose."""
        return (self.mean - origin) + self.states[..., MEAN_LOW]

    def variance(self, ddof: float = 0) -> Array:
        m2 = np.fmin(self.states[..., M2], np.inf)  # an overflow may have left NaN
        return m2 / np.where(self.weight > ddof, self.weight - ddof, np.nan)

    def merged(self, other: "ColumnMoments") -> "ColumnMoments":
        if self.states.shape != other.states.shape:
            raise ValueError(f"Cannot merge moments of shapes {self.weight.shape} and {other.weight.shape}.")
        states = self.states.copy()
        merge_states(states.reshape(-1, N_FIELDS), other.states.reshape(-1, N_FIELDS))
        return ColumnMoments(states, self.weighted or other.weighted)

    def between_classes(self) -> "ColumnMoments":
        """The moments of each column if every value were its class's mean. The extremes stay true."""
        means, pooled = self.states.copy(), np.zeros(self.states.shape[1:])
        means[..., M2] = 0
        merge_states(pooled, means.reshape(-1, N_FIELDS))
        return ColumnMoments(pooled, self.weighted)

    def _field(self, field: int) -> Array:
        return np.where(self.states[..., WEIGHT], self.states[..., field], np.nan)


def column_moments(table: Table | SparseTable, weights: Array | None = None) -> ColumnMoments:
    """The moments of each column, in one read. Infinity is an error."""
    n_columns = table.shape[1]
    states = np.zeros((n_columns, N_FIELDS))
    if isinstance(table, SparseTable):
        _add_sparse(table, None, weights, states[:, None])
    else:
        tiles = table.tiles(_tile_values(n_columns if table.row_major else 1))
        if len(tiles) == 1:
            states = _tile_moments(table, tiles[0], weights)[1]
        else:
            _merge_parts(lambda tile: _tile_moments(table, tile, weights), tiles, states[:, None])
        is_float = table.matrix is not None and table.matrix.dtype.kind == "f"
        if not is_float and np.abs(states[:, MEAN]).max() >= EXACT_IN_FLOAT64:
            _redo_big_integers(table, weights, states)
    return _checked(table, states, weights)


def class_moments(
    table: Table | SparseTable, codes: Array, n_classes: int, weights: Array | None = None
) -> ColumnMoments:
    """The moments of each column in each class. Codes are below `n_classes`; a negative one skips its row."""
    n_rows, n_columns = table.shape
    refuse_oversize(
        (2 + thread_count()) * n_classes * n_columns * _STATE_BYTES,
        f"Summaries of {n_columns:,} columns in {n_classes:,} classes",
    )
    states = np.zeros((n_columns, n_classes, N_FIELDS))
    if isinstance(table, SparseTable):
        _add_sparse(table, codes, weights, states)
    else:
        # Rows are sorted by class in a tile that is tall enough to give each class a few of them.
        height = min(max(CHUNK_VALUES // min(n_columns, 32), 16 * n_classes), max(n_rows, 1))
        panels = row_chunks(n_columns, height, max(CHUNK_VALUES, 32 * height))
        tiles = [Tile(rows, columns) for rows in row_chunks(n_rows, 1, height) for columns in panels]
        _merge_parts(lambda tile: _class_tile_moments(table, tile, codes, n_classes, weights), tiles, states)
    return _checked(table, np.ascontiguousarray(states.swapaxes(0, 1)), weights)


def check_variances(variances: Array, moments: ColumnMoments, names: Sequence[str] | None) -> None:
    """Raise at a column that varies, over all classes, by so much or little that squaring lost its spread."""
    if variances.min() >= _LEAST_VARIANCE and variances.max() < np.inf:
        return
    lowest, highest = np.fmin.reduce(np.atleast_2d(moments.min)), np.fmax.reduce(np.atleast_2d(moments.max))
    lost = (lowest < highest) & ~((variances >= _LEAST_VARIANCE) & (variances < np.inf))
    if lost.any():
        j = int(lost.argmax())
        size = "small" if variances[j] < 1 else "large"
        raise ValueError(
            f"{column_label(names, j)} has a variance too {size} for float64: its values go from "
            f"{lowest[j]:.3g} to {highest[j]:.3g}. Change its unit first."
        )


def _checked(table: Table | SparseTable, states: Array, weights: Array | None) -> ColumnMoments:
    # Rows without weight leave no trace in the extremes.
    if np.count_nonzero(np.isinf(states[..., MIN : MAX + 1])) or (weights is not None and not weights.all()):
        table.check_finite()
    return ColumnMoments(states, weights is not None)


def _tile_values(n_states: int) -> int:
    return min(max(_TILE_VALUES, _VALUES_PER_STATE * n_states), _MAX_TILE_VALUES)


def _merge_parts[Piece](
    task: Callable[[Piece], tuple[slice, Array]], pieces: Sequence[Piece], states: Array
) -> None:
    """Merge into `states` the columns and states that each task returns, in order."""
    for columns, part in imap_bounded(task, pieces, states.nbytes):
        merge_states(states[columns].reshape(-1, N_FIELDS), part.reshape(-1, N_FIELDS))


def _segments(values: Array, weights: Array | None, width: int, bounds: Array) -> Array:
    states = np.empty(((len(bounds) - 1) * width, N_FIELDS))  # `np.zeros` would hand over the GIL
    weights = None if weights is None else frozen(weights)
    segment_moments(values.reshape(-1), weights, width, bounds, np.empty(SCRATCH_SIZE), states)
    return states


def _tile_moments(table: Table, tile: Tile, weights: Array | None) -> tuple[slice, Array]:
    values = table.read(tile)
    weights = None if weights is None else weights[tile.rows]
    if table.row_major:
        return tile.columns, _segments(values, weights, values.shape[1], np.array([0, len(values)]))
    if weights is not None and len(values) > 1:
        weights = np.tile(weights, len(values))
    return tile.columns, _segments(values, weights, 1, np.arange(len(values) + 1) * values.shape[1])


def _redo_big_integers(table: Table, weights: Array | None, states: Array) -> None:
    """Summarise again, about an exact origin, the integer columns whose spread float64 would blur."""
    large = np.abs(states[:, MEAN]) >= EXACT_IN_FLOAT64
    for j in np.flatnonzero(large & (states[:, MIN] > states[:, MAX] - _BLURRED_RANGE)).tolist():
        values, mask = table.unconverted(j)
        if values.dtype.kind in "iu":
            origin = np.nextafter(states[j, MEAN], 0)  # within the dtype, even if its largest value rounds up
            deviations = (values - values.dtype.type(origin)).view(np.int64)
            shifted = Table.of_columns([(deviations, mask)])
            exact = column_moments(shifted, weights).states[0]
            mean = origin + exact[MEAN]
            states[j, [MEAN, MEAN_LOW, M2]] = mean, (origin - mean) + exact[MEAN] + exact[MEAN_LOW], exact[M2]


def _class_tile_moments(
    table: Table, tile: Tile, codes: Array, n_classes: int, weights: Array | None
) -> tuple[slice, Array]:
    values = table.as_it_lies(*tile)
    # A negative code wraps to the top, and so its row goes after all the classes.
    slots = codes[tile.rows].astype(np.uint32)
    np.minimum(slots, n_classes, out=slots)
    counts, grouped = np.zeros(n_classes + 1, np.int64), np.empty(values.shape, values.dtype)
    count_ids(slots, counts)
    bounds = bounds_of(counts)[:-1]
    scatter_rows(values, slots, bounds.copy(), grouped)
    if weights is not None:
        weights, tile_weights = np.empty(len(slots)), frozen(weights[tile.rows], np.float64)
        scatter_values(tile_weights, slots, bounds.copy(), weights)
    states = _segments(frozen(grouped), weights, values.shape[1], bounds)
    return tile.columns, np.ascontiguousarray(states.reshape(n_classes, -1, N_FIELDS).swapaxes(0, 1))


def _add_sparse(table: SparseTable, codes: Array | None, weights: Array | None, states: Array) -> None:
    """Fill (columns, classes) states from the stored values, then add the zeros that are not stored."""
    n_rows, n_classes = table.shape[0], states.shape[1]
    if codes is not None and codes.min() < 0:
        weights, codes = np.where(codes < 0, 0.0, 1.0 if weights is None else weights), np.maximum(codes, 0)

    def unstored(weights: Array | None, states: Array) -> tuple[Array, Array]:
        chunks = table.chunks(_tile_values(states.size // N_FIELDS // 8 if table.row_major else 1))
        _merge_parts(lambda lines: _chunk_moments(table, lines, codes, n_classes, weights), chunks, states)
        if codes is None:
            total = np.array(n_rows if weights is None else weights.sum())
        else:
            total = np.bincount(codes, weights, n_classes)
        return total - states[..., WEIGHT] - states[..., MISSING], total

    zeros, total = unstored(weights, states)
    if weights is not None and (zeros <= 1e-6 * total).any():
        # A full column's weights cancel only up to rounding, whereas counts cancel exactly.
        n_zeros, _ = unstored(np.sign(weights), np.zeros_like(states))
        zeros = np.where(n_zeros, np.maximum(zeros, 0), 0)
    add_zeros(states.reshape(-1, N_FIELDS), zeros.reshape(-1))


def _chunk_moments(
    table: SparseTable, lines: slice, codes: Array | None, n_classes: int, weights: Array | None
) -> tuple[slice, Array]:
    values, indices, offsets = table.read(lines)

    def of_each_value(of_rows: Array) -> Array:
        return of_rows[lines].repeat(np.diff(offsets)) if table.row_major else of_rows.take(indices)

    weights = None if weights is None else frozen(of_each_value(weights))
    if table.row_major:
        columns, targets = slice(0, table.shape[1]), indices
    elif codes is None:
        return lines, _segments(values, weights, 1, offsets)
    else:
        columns, targets = lines, np.arange(len(offsets) - 1).repeat(np.diff(offsets))
    if codes is not None:
        targets = frozen(targets * np.int64(n_classes) + of_each_value(codes))
    states = np.zeros(((columns.stop - columns.start) * n_classes, N_FIELDS))
    scatter_moments(values, weights, targets, states)
    return columns, states
