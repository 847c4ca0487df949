"""Picking rows out of arrays, on threads. The row numbers are ours, never the user's."""

import numpy as np

from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run, scaled_size
from fastml._runtime.types import Array

GOLDEN_RATIO = 0.6180339887498949


def take(array: Array, rows: Array) -> Array:
    """`array[rows]`, for any dtype and shape. A column-major table stays column-major."""
    width = array[:1].size
    if len(rows) * width <= scaled_size(CHUNK_VALUES):
        return array.take(rows, axis=0) if _is_plain(array) else array[rows]
    shape = (len(rows), *array.shape[1:])
    refuse_oversize(len(rows) * width * array.itemsize, f"An array of shape {shape}")
    if array.dtype.hasobject:  # copied under the GIL, so threads would only wait
        return array[rows]
    if array.ndim == 2 and not _is_plain(array) and _is_plain(array.T):
        return _take_within_columns(array.T, rows).T
    out = np.empty(shape, array.dtype)

    def fill(chunk: slice) -> None:
        if _is_plain(array):
            array.take(rows[chunk], axis=0, out=out[chunk], mode="clip")  # "raise" would buffer `out`
        else:
            out[chunk] = array[rows[chunk]]

    run(fill, row_chunks(len(rows), width))
    return out


def _is_plain(array: Array) -> bool:
    """Whether `ndarray.take` reads the array in place. It would first copy any other whole."""
    return array.flags.c_contiguous and array.flags.aligned


def _take_within_columns(columns: Array, rows: Array) -> Array:
    out = np.empty((len(columns), len(rows)), columns.dtype)
    rows = as_positions(rows)

    def fill(tile: tuple[slice, slice]) -> None:
        columns[tile[0]].take(rows[tile[1]], axis=1, out=out[tile], mode="clip")

    run(
        fill,
        [(block, chunk) for block in row_chunks(len(columns), len(rows)) for chunk in row_chunks(len(rows))],
    )
    return out


def as_positions(rows: Array) -> Array:
    """Row numbers in NumPy's index type, which is how users get them."""
    if rows.dtype == np.intp:
        return rows
    out = np.empty(len(rows), np.intp)
    run(lambda chunk: np.copyto(out[chunk], rows[chunk]), row_chunks(len(rows)))
    return out


def bounds_of(sizes: Array) -> Array:
    """Where consecutive runs of these sizes begin, and where the last one ends."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=bounds[1:])
    return bounds


def join_runs(values: Array, starts: Array, bounds: Array) -> Array:
    """Runs of `values`, which begin at `starts`, laid end to end at `bounds`. Items have 1 to 8 bytes."""
    bits = f"u{values.itemsize}"
    source, out = frozen(values.view(bits)), np.empty(bounds[-1], bits)
    starts, bounds = frozen(starts, np.int64), frozen(bounds, np.int64)

    def fill(chunk: slice) -> None:
        first_run = int(bounds.searchsorted(chunk.start, "right")) - 1
        _copy_runs(source, starts, bounds, first_run, chunk.start, out[chunk])

    run(fill, row_chunks(len(out)))
    return out.view(values.dtype)


def sample_positions(n_rows: int, count: int) -> Array:
    """Fixed positions that cover the rows evenly, in step with no period that the data may have."""
    turns = np.arange(count) * GOLDEN_RATIO
    return ((turns - np.floor(turns)) * n_rows).astype(np.intp)


@kernel
def _copy_runs(values: Array, starts: Array, bounds: Array, run: int, first: int, out: Array) -> None:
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
