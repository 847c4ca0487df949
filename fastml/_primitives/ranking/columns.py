"""A matrix of scores as two-class problems: some of its columns, end to end, are runs of one ranking."""

import numpy as np

from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.intrinsics import prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run, scaled_size
from fastml._runtime.types import Array

_BLOCK_VALUES = 1 << 20
_LINE = 16  # values of float32 in a cache line
_TILE_ROWS = 128


@kernel
def _transpose(matrix: Array, out: Array) -> None:
    for start in range(0, matrix.shape[0], _TILE_ROWS):
        for j in range(matrix.shape[1]):
            for i in range(0, _TILE_ROWS, _LINE):
                prefetch(out[j], start + _TILE_ROWS + i)
                prefetch(matrix, (start + i + j % _LINE) * matrix.shape[1] + j + 2 * _LINE)
            for i in range(start, min(start + _TILE_ROWS, matrix.shape[0])):
                out[j, np.uint64(i)] = matrix[np.uint64(i), j]


def transposed(matrix: Array) -> Array:
    """A fresh, native array with a row for each column."""
    out, bits = np.empty(matrix.shape[::-1], matrix.dtype.newbyteorder("=")), f"u{matrix.itemsize}"

    def copy(rows: slice) -> None:
        if matrix.strides[1] == matrix.itemsize and matrix.dtype.isnative and matrix.flags.aligned:
            source = matrix[rows].view(bits)
            source.setflags(write=False)
            _transpose(source, out[:, rows].view(bits))
        else:
            out[:, rows] = matrix[rows].T

    run(copy, row_chunks(len(matrix), matrix.shape[1], _BLOCK_VALUES))
    return out


def class_blocks(n_classes: int, n_rows: int) -> list[slice]:
    """The classes, in blocks that are each worth a task."""
    width = min(scaled_size(_BLOCK_VALUES) // n_rows, max(n_classes // 8, (1 << 16) // n_rows))
    width = width // _LINE * _LINE or max(width, 1)
    return [slice(first, min(first + width, n_classes)) for first in range(0, n_classes, width)]


def end_to_end(truth: Array, classes: slice, rows: Rows, bounds: Array) -> tuple[Rows, Array]:
    """Each of some classes against the rest, and the bounds of every class's runs.

    `rows` has a row of scores for each of them. `truth` is class numbers, or has a row for each likewise.
    """
    width, n_rows = rows.scores.shape
    if truth.ndim == 1:
        truth = truth == np.arange(classes.start, classes.stop, dtype=truth.dtype)[:, None]
    weighting = (a if a is None or width == 1 else np.tile(a, width) for a in (rows.weights, rows.squares))
    weights, squares = weighting
    starts = np.add.outer(np.arange(width) * n_rows, bounds[:-1])
    return Rows(truth.ravel(), True, rows.scores.ravel(), weights, squares), np.append(starts, width * n_rows)
