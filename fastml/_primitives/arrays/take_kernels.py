"""Copying stretches of an array."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel
def copy_runs(values: Array, starts: Array, bounds: Array, run: int, first: int, out: Array) -> None:
    """Fill `out` with the joined runs, from position `first` of the whole, which lies in `run`.

    Run r begins at `values[starts[r]]` and goes to positions `bounds[r]` up to `bounds[r + 1]`.
    """
    done = 0
    while done < len(out):
        stop, shift = min(bounds[run + 1] - first, len(out)), starts[run] + first - bounds[run]
        while done < stop:  # runs are short, and a vectorised loop is slow to start
            out[np.uint64(done)] = values[np.uint64(done + shift)]
            done += 1
        run += 1
