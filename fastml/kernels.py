"""Kernels that can be called inside your own ``@numba.njit`` function, and from Python.

They take one-dimensional NumPy arrays of integers, float32 or float64, in any stride. They run
on the calling thread without the GIL, so they can be used in a ``prange`` loop. A broken contract
raises ``ValueError``, unless a docstring says that it is not checked.
"""

from fastml._kernels.public import (
    assign_folds,
    counts_at_thresholds,
    find_bin,
    merge_moments,
    new_moments,
    read_moments,
    sorted_auc,
    update_moments,
)

__all__ = [
    "assign_folds",
    "counts_at_thresholds",
    "find_bin",
    "merge_moments",
    "new_moments",
    "read_moments",
    "sorted_auc",
    "update_moments",
]
