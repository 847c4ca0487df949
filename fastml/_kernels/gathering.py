"""Copying stretches of an array."""

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel
def copy_runs(values: Array, starts: Array, bounds: Array, run: int, first: int, out: Array) -> None:
    """Fill `out` with the joined runs, from position `first` of the whole, which lies in `run`.

    Run r begins at `values[starts[r]]` and goes to positions `bounds[r]` up to `bounds[r + 1]`.
    """
    done = 0
    while done < len(out):
        target = out[done : bounds[run + 1] - first]
        source = values[starts[run] + first + done - bounds[run] :]
        for i in range(len(target)):
            target[i] = source[i]
        done += len(target)
        run += 1
