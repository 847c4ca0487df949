"""A user's table, from any library: its shape and names at once, its values when asked for."""

import sys
from collections.abc import Set
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from fastml._inputs.adapters import is_polars_integer
from fastml._inputs.column_type import Column
from fastml._inputs.columns import as_array, column_names, frame_columns, library_of, read_column
from fastml._inputs.objects import is_numeric, read_object_rows
from fastml._inputs.vectors import shown
from fastml._primitives.arrays.table import EXACT_IN_FLOAT64, SparseTable, Table, column_label, float_dtype
from fastml._runtime.limits import memory_limit, refuse_oversize
from fastml._runtime.pool import row_chunks, run, scaled_size
from fastml._runtime.types import Array, Container, Data

# A frame this short is copied whole by its own library, which is faster than visiting each column.
_SHORT_ROWS = 1 << 12
_SMALL_VALUES = 1 << 12
_NAMES_SHOWN = 5
_BLURRED_SHARE = 2.0**-40  # a range that is this share of its size spans a few thousand floats
_PLAIN_NUMBERS = {float, int, bool, type(None), np.float64, np.float32, np.int64, np.int32, np.bool_}


def is_sparse(data: Data) -> bool:
    """Whether `data` is a SciPy sparse matrix or array, found without importing SciPy."""
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def refuse_sparse(data: Data, name: str) -> None:
    if type(data) is not np.ndarray and is_sparse(data):
        raise TypeError(f"{name} is sparse, but dense data is needed here. Convert it with {name}.toarray().")


class Source:
    """Any 2-D input. Each way of reading it is done once, and none changes it.

    `data` is a frame (then `library` names its library), a sparse matrix, or else a 2-D array.
    `names` is None unless all the columns are named by strings.
    """

    __slots__ = ("_columns", "_table", "data", "library", "names", "shape", "sparse")

    def __init__(self, X: Container, *, empty_ok: bool = False, vector_ok: bool = False) -> None:
        self.data: Container = X
        self.library = ""
        self.sparse = False
        self.names: list[str] | None = None
        self._columns: list[Column] | None = None
        self._table: Table | SparseTable | None = None
        if type(X) is not np.ndarray:
            self.library = library_of(X) if hasattr(type(X), "shape") else ""
            self.sparse = is_sparse(X)
            if not (self.library or self.sparse or np.ma.is_masked(X)):
                self.data = as_array(X, "X")
        if vector_ok and len(self.data.shape) == 1:
            self.data = self.data.to_frame() if hasattr(X, "to_frame") else self.data.reshape(-1, 1)
        self.shape: tuple[int, int] = self.data.shape
        if len(self.shape) != 2 or not self.shape[1] or not (self.shape[0] or empty_ok):
            raise _shape_error(X, self.shape)
        if self.library:
            self.names = _names(self.data, self.library)
        n_bytes = 8 * self.shape[0] * self.shape[1]
        if self.library == "pandas" and n_bytes > memory_limit() and hasattr(X, "sparse"):
            refuse_oversize(n_bytes, "A frame of sparse columns, unless passed as X.sparse.to_coo(),")

    def label(self, index: int) -> str:
        """What an error message calls a column."""
        return column_label(self.names, index)

    def columns(self) -> list[Column]:
        """Each column in its own type: numbers, text, categories or dates."""
        if self._columns is None:
            self._columns = self._read_columns()
        return self._columns

    def lists(self) -> list[list[Any]]:
        """Each column of a short table as Python objects."""
        refuse_sparse(self.data, "X")
        if self.library == "pandas":
            return self.data.to_numpy(object).T.tolist()
        if self.library == "polars":
            return [column.to_list() for column in self.data.get_columns()]
        if self.library == "pyarrow":
            return [column.to_pylist() for column in self.data.columns]
        return self.data.T.tolist()

    def matrix(self) -> Array | None:
        """The table as one numeric array in its own dtype, if it has one and that is cheap to get."""
        if self.library not in ("pandas", "polars"):
            plain = type(self.data) is np.ndarray and self.data.dtype.kind in "biuf"
            return self.data if plain else None
        dtype, *others = set(self.data.dtypes)
        if others or (self.library == "pandas" and not isinstance(dtype, np.dtype)):
            return None
        matrix = self._frame_matrix()
        # Polars gives integers with a null as floats, which could round them.
        if self.library == "polars" and matrix is not None and dtype.is_float() != (matrix.dtype.kind == "f"):
            return None
        return matrix

    def dense(self) -> Table:
        """The table as numbers. Text is an error, and so is a sparse matrix."""
        refuse_sparse(self.data, "X")
        if not isinstance(self._table, Table):
            matrix = self._frame_matrix() if self.library else _numeric_matrix(self.data)
            self._table = self._from_columns() if matrix is None else Table.of(matrix, self.names)
        return self._table

    def numbers(self) -> Table | SparseTable:
        """The table as numbers, sparse if it came so."""
        return self.compressed() if self.sparse else self.dense()

    def compressed(self) -> SparseTable:
        """The table of a sparse input."""
        if not isinstance(self._table, SparseTable):
            matrix = _compressed(self.data)
            dtype, by_row = float_dtype(matrix.dtype), matrix.format == "csr"
            self._table = SparseTable(self.shape, dtype, None, by_row, matrix)
        return self._table

    def _read_columns(self) -> list[Column]:
        refuse_sparse(self.data, "X")
        data, positions = self.data, range(self.shape[1])
        if type(data) is np.ndarray and data.dtype == object and data.flags.c_contiguous:
            return read_object_rows(data, list(map(self.label, positions)))
        raw = frame_columns(data) if self.library else data.T

        def read(part: slice) -> list[Column]:
            return [read_column(raw[j], self.label(j)) for j in positions[part]]

        # On threads, since the frame libraries hash strings and fill nulls without the GIL.
        return list(chain.from_iterable(run(read, row_chunks(len(positions), self.shape[0]))))

    def _frame_matrix(self) -> Array | None:
        """A numeric frame as one array, if that is a view or the frame is short."""
        frame, (n_rows, n_columns) = self.data, self.shape
        short, viewed = n_rows <= scaled_size(_SHORT_ROWS), False
        if self.library == "polars":
            dtypes = set(frame.dtypes)
            if not short or not all(dtype.is_float() or is_polars_integer(dtype) for dtype in dtypes):
                return None
        elif self.library != "pandas":
            return None
        elif n_rows * n_columns > scaled_size(_SMALL_VALUES):
            head = frame.iloc[:1]
            row = head.to_numpy()
            viewed = np.may_share_memory(row, head.to_numpy())
            if row.dtype.kind not in "biuf" or not (short or viewed):
                return None
        matrix = frame.to_numpy()
        if matrix.dtype.kind not in "biuf":
            return None
        if self.library == "polars" and matrix.dtype == np.float32 and not any(t.is_float() for t in dtypes):
            return None  # small integers with a null, which are float64 by any other way in
        # A copy may have been converted. From version 3, pandas gives a view read-only.
        copied = matrix.flags.writeable and not viewed
        converted = copied if self.library == "pandas" else any(t.is_integer() for t in dtypes)
        return None if converted and _may_be_rounded(matrix) else matrix

    def _from_columns(self) -> Table:
        columns = [as_numbers(column) for column in self.columns()]
        dtype = float_dtype(np.result_type(*{column.values.dtype for column in columns}))
        return Table.of_columns([(column.values, column.mask) for column in columns], dtype, self.names)


def check_names(seen: list[str], given: list[str], heading: str) -> None:
    """Raise unless the names are those seen before. The wording is what scikit-learn's checks require."""
    if seen == given:
        return
    lines = [heading]
    for change, names in [
        ("unseen at fit time", sorted(set(given) - set(seen))),
        ("seen at fit time, yet now missing", sorted(set(seen) - set(given))),
    ]:
        if names:
            listed = names if len(names) <= _NAMES_SHOWN else [*names[:_NAMES_SHOWN], "..."]
            lines += [f"Feature names {change}:", *(f"- {name}" for name in listed)]
    if len(lines) == 1:
        lines.append("Feature names must be in the same order as they were in fit.")
        moved = [(j, *pair) for j, pair in enumerate(zip(given, seen)) if pair[0] != pair[1]]
        lines += [f"Column {j} is {now!r}, but was {then!r}." for j, now, then in moved[:1]]
    raise ValueError("\n".join(lines) + "\n")


def as_numbers(column: Column) -> Column:
    """The column with numeric values, or an error that names its first value that is not a number."""
    decoded = column.decoded()
    values = decoded.values
    if values.dtype.kind in "biuf":
        return decoded
    missing = decoded.missing()
    rows = np.arange(len(values)) if missing is None else np.flatnonzero(~missing)
    present, numbers = values[rows], np.full(len(values), np.nan)
    if not len(rows):
        return Column(column.name, numbers)
    if values.dtype != object or not is_numeric(present):
        row = next(row for row in rows if values.dtype != object or not is_numeric(values[row : row + 1]))
        value = str(values[row]) if values.dtype.kind in "mM" else shown(values[row])
        raise ValueError(f"{column.name} must hold numbers, but row {row} is {value}.")
    numbers[rows] = floats = present.astype(np.float64)
    least, most = present.min(), present.max()
    if least < most and floats.max() - floats.min() < _BLURRED_SHARE * np.abs(floats).max():
        raise ValueError(
            f"{column.name} holds numbers from {least} to {most}, which are too close together for "
            "float64. Subtract the least of them first."
        )
    return Column(column.name, numbers)


def _shape_error(X: Data, shape: tuple[int, ...]) -> ValueError:
    # scikit-learn's estimator checks look for some of these words.
    if not shape:
        return ValueError(
            f"Expected 2D array, got scalar array instead: "
            f"X must be a 2-D table of rows and columns, got {type(X).__name__}."
        )
    if len(shape) != 2:
        return ValueError(
            f"X must be a 2-D table, got shape {shape}. Reshape your data: one column is "
            "X.reshape(-1, 1), and one row is X.reshape(1, -1)."
        )
    lacking = "feature" if shape[0] else "sample"
    return ValueError(f"X has 0 {lacking}(s) (shape={shape}) while a minimum of 1 is required.")


def _names(frame: Container, library: str) -> list[str] | None:
    if library != "pandas":
        return column_names(frame)
    names: list[Any] = np.asarray(frame.columns).tolist()
    is_text = {issubclass(kind, str) for kind in set(map(type, names))}
    if len(is_text) > 1:
        odd = next(name for name in names if not isinstance(name, str))
        raise TypeError(
            f"Column names must be all strings or none, but X has {odd!r} among strings. "
            "Convert them with X.columns = X.columns.astype(str)."
        )
    return names if is_text.pop() else None


def _may_be_rounded(converted: Array) -> bool:
    return converted.dtype.kind == "f" and bool((np.abs(converted) >= np.float64(EXACT_IN_FLOAT64)).any())


def _numeric_matrix(array: Array) -> Array | None:
    if type(array) is not np.ndarray:  # masked
        return None
    if array.dtype == object:
        return objects_as_floats(array, _PLAIN_NUMBERS)
    return array if array.dtype.kind in "biuf" else None


def objects_as_floats(objects: Array, kinds: Set[type]) -> Array | None:
    """The objects as float64, with NaN for None, if all are of these types and none is rounded."""
    with suppress(OverflowError):
        if kinds >= set(map(type, objects.ravel("K"))):
            return None if _may_be_rounded(floats := objects.astype(np.float64)) else floats
    return None


def _compressed(matrix: Any) -> Any:
    """The matrix as canonical CSR or CSC. SciPy lets one be built with indices out of range."""
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"Complex data not supported: X has dtype {matrix.dtype}.")
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    starts, indices = matrix.indptr, matrix.indices[: matrix.nnz]
    n_lines, length = matrix.shape if matrix.format == "csr" else matrix.shape[::-1]
    if (
        len(starts) != n_lines + 1
        or starts[0] != 0
        or (starts[1:] < starts[:-1]).any()
        or starts[-1] > min(len(indices), len(matrix.data))
        or (len(indices) and indices.view(f"u{indices.itemsize}").max() >= length)
    ):
        raise ValueError(f"X is a damaged sparse matrix: its indices do not fit its shape {matrix.shape}.")
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
