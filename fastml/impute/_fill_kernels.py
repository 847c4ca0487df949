"""Finding missing values, and filling them from a table of values."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel
def strike_incomplete(rows: Array, complete: Array) -> None:
    for i in range(len(rows)):
        any_missing = False
        for j in range(rows.shape[1]):
            any_missing |= np.isnan(rows[i, j])
        complete[i] &= not any_missing


@kernel
def blank(values: Array, marker: float, out: Array) -> None:
    """Copy flat `values`, with NaN for `marker`."""
    for i in range(len(values)):
        out[i] = np.nan if values[i] == marker else values[i]


@kernel
def fill_cyclically(values: Array, fills: Array, out: Array) -> bool:
    """Copy flat `values`, filling NaN from `fills` laid end to end. Returns whether one is infinite."""
    infinite = False
    for start in range(0, len(values), len(fills)):
        piece, target = values[start : start + len(fills)], out[start : start + len(fills)]
        for i in range(len(piece)):
            value, fill = piece[i], fills[i]
            infinite |= abs(value) == np.inf
            target[i] = value if value == value else fill
    return infinite


@kernel
def fill_lines(lines: Array, fills: Array, out: Array) -> bool:
    """Copy `lines`, with one fill for each. Returns whether a value is infinite."""
    infinite = False
    for j in range(len(lines)):
        line, target, fill = lines[j], out[j], fills[j]
        for i in range(len(line)):
            value = line[i]
            infinite |= abs(value) == np.inf
            target[i] = value if value == value else fill
    return infinite


@kernel
def fill_by_class(rows: Array, classes: Array, fills: Array, out: Array) -> None:
    """Copy `rows`, taking each one's missing values from its class's row of `fills`."""
    for i in range(len(rows)):
        code = min(np.uint64(classes[i]), np.uint64(len(fills) - 1))
        for j in range(rows.shape[1]):
            value, fill = rows[i, j], fills[code, j]
            out[i, j] = value if value == value else fill
