"""Grids that give each value of a table a bucket, in order within its column, by arithmetic alone.

A column's grid is even within `unit` of its centre and logarithmic beyond, so neither an offset nor
a heavy tail crowds it. A crowded bucket costs time and never changes an answer. `shapes` holds the
float32 rows below; like `centres` it has one entry a lane, which is a column, repeated for short rows.
"""

import numpy as np

from fastml._primitives.arrays.table import has_nonfinite
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

UNIT, SLOPE, INTERCEPT, FIRST_BUCKET = range(4)
_UNITS_TRIED = 4


@kernel(inline=True)
def _warp(distance: np.float32, unit: np.float32) -> np.float32:
    """A signed logarithm of the distance from the centre, read off the bits of a float."""
    steps = np.float32(abs(distance) + unit).view(np.int32) - np.float32(unit).view(np.int32)
    return np.float32(np.copysign(np.float32(np.int32(steps)), distance))


@kernel(inline=True)
def _bucket(distance: np.float32, shape: tuple[np.float32, ...], n_buckets: np.float32) -> np.uint32:
    """The last of a column's buckets is for NaN."""
    place = _warp(distance, shape[UNIT]) * shape[SLOPE] + shape[INTERCEPT]
    place = place if place > np.float32(0) else np.float32(0)
    place = place if place < n_buckets - np.float32(2) else n_buckets - np.float32(2)
    place = place if distance == distance else n_buckets - np.float32(1)
    return np.uint32(np.int32(place + shape[FIRST_BUCKET]))


@kernel
def fill_buckets(
    values: Array, centres: Array, shapes: Array, n_buckets: int, column: int, buckets: Array
) -> bool:
    """The buckets of values from one column or, if that is -1, from whole rows. True at an infinity.

    The distances pass through `buckets`, so that the long loop has no float64 to halve its vectors.
    """
    units, slopes, intercepts, firsts = shapes[UNIT], shapes[SLOPE], shapes[INTERCEPT], shapes[FIRST_BUCKET]
    size, infinity = np.float32(n_buckets), np.float32(np.inf)
    far = False
    if column < 0:
        for i in range(len(values)):
            buckets[i] = np.float32(values[i] - centres[i]).view(np.uint32)
        for i in range(len(values)):
            distance = np.uint32(buckets[i]).view(np.float32)
            buckets[i] = _bucket(distance, (units[i], slopes[i], intercepts[i], firsts[i]), size)
            far |= abs(distance) == infinity
    else:
        centre, shape = centres[column], (units[column], slopes[column], intercepts[column], firsts[column])
        for i in range(len(values)):
            buckets[i] = np.float32(values[i] - centre).view(np.uint32)
        for i in range(len(values)):
            distance = np.uint32(buckets[i]).view(np.float32)
            buckets[i] = _bucket(distance, shape, size)
            far |= abs(distance) == infinity
    return far and has_nonfinite(values, True)


@kernel
def _crowding(pivots: Array, centre: float, unit: np.float32, slope: float) -> float:
    """Low when each step between distinct pivots spans many buckets."""
    crowding, before = 0.0, _warp(np.float32(pivots[0] - centre), unit)
    for i in range(1, len(pivots)):
        place = _warp(np.float32(pivots[i] - centre), unit)
        crowding += (pivots[i] > pivots[i - 1]) / (0.25 + (place - before) * slope)
        before = place
    return crowding


@kernel
def fit_grids(pivots: Array, starts: Array, n_buckets: int, centres: Array, shapes: Array) -> None:
    """Choose, of a few shapes, the one that best spreads each column's sorted, finite pivots."""
    for column in range(len(starts) - 1):
        column_pivots = pivots[starts[column] : starts[column + 1]]
        best, least = (0.0, 1.0, 0.0, 0.0), np.inf
        for choice in range(4 if len(column_pivots) else 0):
            centre = column_pivots[(len(column_pivots) - 1) * choice // 2] if choice < 3 else 0.0
            near = far = min(max(centre - column_pivots[0], column_pivots[-1] - centre, 1e-30), 1e30)
            for pivot in column_pivots:
                near = min(near, max(abs(pivot - centre), 1e-30)) if pivot != centre else near
            for step in range(_UNITS_TRIED):
                unit = np.float32(near * (far / near) ** (step / (_UNITS_TRIED - 1)))
                low = _warp(np.float32(column_pivots[0] - centre), unit)
                high = _warp(np.float32(column_pivots[-1] - centre), unit)
                slope = (n_buckets - 4) / max(float(high - low), 1.0)
                crowding = _crowding(column_pivots, centre, unit, slope)
                if crowding < least:
                    best, least = (centre, float(unit), slope, 1.5 - float(low) * slope), crowding
        centres[column], shapes[UNIT, column], shapes[SLOPE, column], shapes[INTERCEPT, column] = best
        shapes[FIRST_BUCKET, column] = column * n_buckets
