"""Shifting and scaling columns. Every kernel returns whether it met an infinity.

`ends` is (low, high, floor, ceiling): a column's centre goes to `low`, its centre plus its scale
goes to `high`, and results are clipped to the last two. `inverse` maps the other way.
"""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

Ends = tuple[float, float, float, float]

_LANES = 512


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
def affine_rows(values: Array, center: Array, scale: Array, ends: Ends, inverse: bool, out: Array) -> bool:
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
def affine_columns(values: Array, center: Array, scale: Array, ends: Ends, inverse: bool, out: Array) -> bool:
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
def scale_stored(values: Array, scales: Array, ends: Ends, inverse: bool, out: Array) -> bool:
    """Map the stored values of a sparse matrix, each with its own scale and no centre."""
    infinite = False
    for i in range(len(values)):
        value = np.float64(values[i])
        infinite |= abs(value) == np.inf
        out[i] = _mapped(value, 0.0, scales[i], ends, inverse)
    return infinite
