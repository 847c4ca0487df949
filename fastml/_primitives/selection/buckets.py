"""Ordered buckets for several columns at once, found without a search or a table."""

from typing import NamedTuple

import numpy as np

from fastml._primitives.selection.buckets_kernels import fit_grids
from fastml._runtime.arrays import frozen, tiled
from fastml._runtime.pool import scaled_size
from fastml._runtime.types import Array

# Values whose buckets are worked out in one vectorised loop; their grids stay in the first-level cache.
_LANES = 1 << 9


class Buckets(NamedTuple):
    """The arguments that kernels pass on to `fill_buckets`. Column j's buckets start at `j * n_buckets`."""

    centres: Array
    shapes: Array
    n_buckets: int

    @classmethod
    def around(cls, pivots: Array, starts: Array, n_buckets: int) -> "Buckets":
        """Buckets that spread out column j's sorted, finite `pivots[starts[j]:starts[j + 1]]`.

        There may be up to 2^24 buckets in all, since they are numbered in float32.
        """
        n_columns = len(starts) - 1
        centres, shapes = np.empty(n_columns), np.empty((4, n_columns), np.float32)
        fit_grids(frozen(pivots, np.float64), frozen(starts, np.int64), n_buckets, centres, shapes)
        repeats = 8 * max(scaled_size(_LANES) // (8 * n_columns), 1)  # whole vectors
        return cls(tiled(centres, repeats), tiled(shapes, repeats), n_buckets)
