"""Numeric tables, read where they lie: in tiles, on threads, in either layout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastml._primitives.arrays.partition import changed_input_error
from fastml._runtime.arrays import frozen, nonfinite_at
from fastml._runtime.jit import kernel
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run, scaled_size
from fastml._runtime.types import Array

ALL = slice(None)
EXACT_IN_FLOAT64 = 2**53

# A range of integers that is a smaller share of their size spans only a few thousand float64 values.
_BLURRED_SHARE = 2.0**-40
# Separate columns that take no more than this share of a tile are cheaper to copy than to visit singly.
_SHORT_SHARE = 16


def column_label(names: Sequence[str] | None, index: int) -> str:
    """What an error message calls a column."""
    return f"Column {names[index]!r}" if names else f"Column {index}"


def _is_bad(values: Array, nan_ok: bool) -> Array:
    return np.isinf(values) if nan_ok else ~np.isfinite(values)


class Tile(NamedTuple):
    """A rectangle of a table that is contiguous in the table's layout."""

    rows: slice
    columns: slice


@dataclass(slots=True)
class Table:
    """Dense numbers, as one matrix or as separate columns, in the user's own memory and dtypes.

    Whatever is read from it comes as `dtype`, with NaN for a missing value, converted a piece at a
    time. Infinities are still there: a kernel that meets one says so, and `check_finite` names it.
    """

    shape: tuple[int, int]
    dtype: np.dtype[Any]  # float32 or float64
    names: Sequence[str] | None
    row_major: bool
    matrix: Array | None
    vectors: Sequence[tuple[Array, Array | None]] = ()  # without a matrix: each column's values and mask

    @classmethod
    def of(cls, matrix: Array, names: Sequence[str] | None = None) -> "Table":
        """The table of a numeric 2-D array."""
        n_rows, n_columns = matrix.shape
        down, across = matrix.strides
        row_major = n_rows == 1 or (n_columns > 1 and abs(across) <= abs(down))
        return cls((n_rows, n_columns), float_dtype(matrix.dtype), names, row_major, matrix)

    @classmethod
    def of_columns(
        cls,
        vectors: Sequence[tuple[Array, Array | None]],
        dtype: DTypeLike = np.float64,
        names: Sequence[str] | None = None,
    ) -> "Table":
        """The table of separate numeric columns, each with the mask of its missing values or None."""
        return cls((len(vectors[0][0]), len(vectors)), np.dtype(dtype), names, False, None, vectors)

    def panel(self, columns: slice) -> "Table":
        """Some neighbouring columns, without a copy and without their names."""
        if self.matrix is None:
            return Table.of_columns(self.vectors[columns], self.dtype)
        return Table.of(self.matrix[:, columns])

    def tiles(self, values: int = CHUNK_VALUES) -> list[Tile]:
        """Tiles of about `values` values: whole rows, or whole columns, or a chunk of one column."""
        n_rows, n_columns = self.shape
        if self.row_major:
            return [Tile(rows, slice(0, n_columns)) for rows in row_chunks(n_rows, n_columns, values)]
        if n_rows <= scaled_size(
            min(values, CHUNK_VALUES) // _SHORT_SHARE if self.matrix is None else values
        ):
            return [Tile(slice(0, n_rows), columns) for columns in row_chunks(n_columns, n_rows, values)]
        chunks = row_chunks(n_rows, 1, values)
        return [Tile(rows, slice(j, j + 1)) for j in range(n_columns) for rows in chunks]

    def read(self, tile: Tile) -> Array:
        """A tile for a kernel, as it lies: (rows, columns) if `row_major`, else (columns, rows)."""
        return self.by_row(*tile) if self.row_major else self.by_column(*tile)

    def as_it_lies(self, rows: slice = ALL, columns: slice = ALL) -> Array:
        """Any rectangle as (rows, columns), untransposed, for a kernel that takes either order."""
        return self.by_row(rows, columns) if self.row_major else self.by_column(rows, columns).T

    def by_row(self, rows: slice = ALL, columns: slice = ALL) -> Array:
        """Any rectangle for a kernel, as (rows, columns). Keep it cache-sized: it may be transposed."""
        if self.matrix is None:
            return frozen(self.by_column(rows, columns).T)
        return frozen(self.matrix[rows, columns], self.dtype)

    def by_column(self, rows: slice = ALL, columns: slice = ALL) -> Array:
        """Any rectangle for a kernel, as (columns, rows). Keep it cache-sized: it may be transposed."""
        if self.matrix is not None:
            return frozen(self.matrix[rows, columns].T, self.dtype)
        pieces = [
            values[rows] if mask is None else np.where(mask[rows], np.nan, values[rows])
            for values, mask in self.vectors[columns]
        ]
        return frozen(pieces[0][None] if len(pieces) == 1 else np.array(pieces, self.dtype), self.dtype)

    def column(self, index: int, rows: slice = ALL) -> Array:
        """One column for a kernel."""
        return self.by_column(rows, slice(index, index + 1))[0]

    def unconverted(self, index: int) -> tuple[Array, Array | None]:
        """One column in the user's own dtype, and the mask of its missing values if they are not NaN."""
        return self.vectors[index] if self.matrix is None else (self.matrix[:, index], None)

    def walk[Result](self, task: Callable[[Array, Tile], Result], values: int = CHUNK_VALUES) -> list[Result]:
        """`task(self.read(tile), tile)` for each tile, on threads."""
        return run(lambda tile: task(self.read(tile), tile), self.tiles(values))

    def empty(self, dtype: DTypeLike | None = None) -> Array:
        """An array of the table's shape and layout."""
        return np.empty(self.shape, self.dtype if dtype is None else dtype, "C" if self.row_major else "F")

    def map(
        self, task: Callable[[Array, Array, Tile], bool | None], out: Array, values: int = CHUNK_VALUES
    ) -> Array:
        """Fill `out`, from `empty` or `writable`, by `task(tile's values, same tile of out, tile)`.

        A task returns True if it met an infinity, which is then raised with its column and row.
        """

        def fill(tile: Tile) -> bool | None:
            return task(self.read(tile), out[tile] if self.row_major else out[tile].T, tile)

        if any(run(fill, self.tiles(values))):
            self.check_finite()
        return out

    def writable(self) -> Array | None:
        """The user's own array, if `map` can overwrite it. Call `check_finite` before doing so."""
        matrix = self.matrix
        if matrix is None or matrix.dtype != self.dtype:
            return None
        return matrix if matrix.flags.behaved and matrix.flags.forc else None

    def check_finite(self, *, nan_ok: bool = True) -> None:
        """Raise at an infinity or, unless `nan_ok`, a missing value. Costs one read of the table."""

        def check(values: Array, tile: Tile) -> None:
            if has_nonfinite(values.reshape(-1), nan_ok):
                values = values if self.row_major else values.T
                row, column = np.argwhere(_is_bad(values, nan_ok))[0]
                label = column_label(self.names, tile.columns.start + column)
                raise nonfinite_at(label, values[row, column], tile.rows.start + row)

        self.walk(check)

    def check_resolved(self, low: Array, high: Array) -> None:
        """Raise at integers so large and close together that float64 blurs them.

        Only columns whose `low` and `high`, two values in their range, are that close get read.
        """
        if self.matrix is not None and self.matrix.dtype.kind == "f":
            return
        sizes = np.fmax(-low, high)
        for j in ((sizes >= EXACT_IN_FLOAT64) & (sizes < np.inf)).nonzero()[0].tolist():
            values, mask = self.unconverted(j)
            blurred = sizes[j] * _BLURRED_SHARE
            if values.dtype.kind not in "iu" or low[j] < high[j] - blurred:
                continue
            present = values if mask is None else values[~mask]
            least, most = (int(present.min()), int(present.max())) if len(present) else (0, 0)
            if 0 < most - least < blurred and (present % int(np.spacing(sizes[j]))).any():
                raise ValueError(
                    f"{column_label(self.names, j)} holds integers from {least} to {most}, which are too "
                    "large and too close together for float64. Subtract the least of them first."
                )


@dataclass(slots=True)
class SparseTable:
    """A CSR or CSC matrix whose indices are sorted, distinct and in range. It may be the user's own."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]  # float32 or float64; `matrix.data` keeps its own
    names: Sequence[str] | None
    row_major: bool  # CSR
    matrix: Any

    def chunks(self, values: int = CHUNK_VALUES) -> list[slice]:
        """Runs of whole rows (CSR) or columns (CSC), each with about `values` stored values."""
        return line_chunks(self.matrix.indptr, values)

    def stored(self, lines: slice) -> slice:
        """Where a chunk lies in `matrix.data` and `matrix.indices`."""
        return slice(self.matrix.indptr[lines.start], self.matrix.indptr[lines.stop])

    def read(self, lines: slice) -> tuple[Array, Array, Array]:
        """A chunk for a kernel: its values as `dtype`, their indices, and int64 offsets from zero.

        The offsets are checked. The indices are still the user's memory, so a kernel must clamp them.
        """
        stored, starts = self.stored(lines), self.matrix.indptr[lines.start : lines.stop + 1]
        values, indices = self.matrix.data[stored], self.matrix.indices[stored]
        offsets = np.subtract(starts, stored.start, dtype=np.int64)
        if offsets[0] or not offsets[-1] == len(values) == len(indices) or (offsets[1:] < offsets[:-1]).any():
            raise changed_input_error()
        return frozen(values, self.dtype), frozen(indices), offsets

    def check_resolved(self, low: Array, high: Array) -> None:
        """Zeros keep a sparse column's range as wide as its values are large."""

    def panel(self, columns: slice) -> "SparseTable":
        """Some neighbouring columns, without their names. It is quick for CSC."""
        matrix = self.matrix[:, columns]
        return SparseTable(matrix.shape, self.dtype, None, self.row_major, matrix)

    def check_finite(self, *, nan_ok: bool = True) -> None:
        """Raise at an infinity or, unless `nan_ok`, a missing value. Costs one read of the values."""

        def check(stored: slice) -> None:
            values = frozen(self.matrix.data[stored], self.dtype)
            if has_nonfinite(values, nan_ok):
                at = stored.start + _is_bad(values, nan_ok).argmax()
                place = int(np.searchsorted(self.matrix.indptr, at, "right")) - 1, self.matrix.indices[at]
                row, column = place if self.row_major else place[::-1]
                raise nonfinite_at(column_label(self.names, column), self.matrix.data[at], row)

        run(check, row_chunks(self.matrix.nnz))


def line_chunks(indptr: Array, values: int = CHUNK_VALUES) -> list[slice]:
    """Runs of whole lines of a compressed sparse matrix, each with about `values` entries."""
    n_lines, step = len(indptr) - 1, scaled_size(values)
    if indptr[-1] <= step:
        return [slice(0, n_lines)]
    cuts = indptr.searchsorted(np.arange(step, indptr[-1], step, dtype=indptr.dtype))
    return [slice(start, stop) for start, stop in pairwise(sorted({0, *cuts.tolist(), n_lines}))]


def float_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype in which kernels read numbers of `dtype`."""
    return np.dtype(np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64)


@kernel
def has_nonfinite(values: Array, nan_ok: bool) -> bool:
    """Whether a vector holds an infinity or, unless `nan_ok`, a NaN."""
    infinite = missing = False
    for i in range(len(values)):
        infinite |= abs(values[i]) == np.inf
        missing |= values[i] != values[i]
    return infinite or (missing and not nan_ok)
