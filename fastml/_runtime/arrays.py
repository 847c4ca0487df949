"""The forms in which arrays reach kernels, and Python."""

import numpy as np
from numpy.typing import DTypeLike

from fastml._runtime.types import Array


def frozen(array: Array, dtype: DTypeLike | None = None) -> Array:
    """`array` as a kernel's input: C-contiguous, aligned, native and read-only; a view if possible.

    Numba compiles once for each layout and write flag, and this leaves one of each. Call it on a
    chunk, inside the task, and converting costs no memory that grows with the rows.
    """
    if dtype is None and not array.dtype.isnative:
        dtype = array.dtype.newbyteorder("=")
    array = np.ascontiguousarray(array, dtype)
    view = array.view() if array.flags.aligned else array.copy()
    view.setflags(write=False)
    return view


def tiled(values: Array, times: int) -> Array:
    """`np.tile` along the last axis, in a fifth of its time on a few values."""
    return values[..., None, :].repeat(times, -2).reshape(*values.shape[:-1], -1)


def as_objects(values: Array) -> Array:
    """`astype(object)`, except that it would turn nanosecond times into integers."""
    return np.fromiter(values, object, len(values)) if values.dtype.kind in "mM" else values.astype(object)


def nonfinite_error(values: Array, name: str) -> ValueError:
    """The error for the first NaN or infinity in `values`. Finding it is slow."""
    place = np.unravel_index(np.isfinite(values).argmin(), values.shape)
    return nonfinite_at(name, values[place], place[0])


def nonfinite_at(name: str, value: float, row: int | np.integer) -> ValueError:
    cause = "NaN (a missing value)" if np.isnan(value) else "infinity"
    return ValueError(f"{name} contains {cause} at row {row}.")
