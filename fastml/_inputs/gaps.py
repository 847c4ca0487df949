"""A table whose gaps are to be filled, and whose other values must come through unchanged."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from fastml._core.counting import cast_exactly, recode
from fastml._core.tables import SparseTable, Table, float_dtype
from fastml._inputs.columns import Column, is_missing, read_column
from fastml._inputs.tables import Source
from fastml._runtime.pool import run, spans
from fastml._runtime.types import Array, Data

EXACT_IN_FLOAT64 = 2**53
_OBJECT = np.dtype(object)


class Gapped:
    """A `Source` in which `marker` also spells a gap.

    `table` is None unless every column is numeric and float64 holds every value exactly.
    """

    def __init__(self, source: Source, marker: Any) -> None:
        self.source = source
        self.marker = None if is_missing(marker) else marker
        self._matrix = None if source.sparse else _matrix_of(source)

    @cached_property
    def table(self) -> Table | None:
        matrix = self._matrix
        if matrix is not None and not _has_big_integers(matrix):
            table = Table.of(matrix, self.source.names)
            if not isinstance(self.marker, Real):
                return table
            return Table.of(table.map(self._blank_tile, table.empty()), table.names)
        if any(is_text(column) or is_big(column) for column in self.columns):
            return None
        columns = [column.decoded() for column in self.columns]
        dtype = float_dtype(np.result_type(*{column.values.dtype for column in columns}))
        return table_of(columns, dtype, self.source.names)

    @cached_property
    def sparse(self) -> SparseTable:
        """A sparse input, with NaN for the marker."""
        table = self.source.numbers()
        assert isinstance(table, SparseTable)
        if self.marker == 0:
            raise ValueError("With missing_values=0, a sparse X is nearly all gaps. Provide a dense array.")
        if _has_big_integers(table.matrix.data):
            raise ValueError("X is sparse and has integers above 2**53. Provide a dense array, to keep them.")
        if not isinstance(self.marker, Real):
            return table
        matrix = table.matrix.astype(table.dtype)
        matrix.data[matrix.data == self.marker] = np.nan
        return replace(table, matrix=matrix)

    @cached_property
    def columns(self) -> list[Column]:
        columns = self.source.columns()
        return columns if self.marker is None else [_blanked(column, self.marker) for column in columns]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype in which scikit-learn would hold the input."""
        source = self.source
        if not source.library:
            return _OBJECT if source.data.dtype.kind not in "biuf" else source.data.dtype.newbyteorder("=")
        if self._matrix is not None:
            return self._matrix.dtype
        if any(map(is_text, source.columns())):
            return _OBJECT
        columns = [column.decoded() for column in source.columns()]
        return np.result_type(*{c.values.dtype if c.mask is None else np.float64 for c in columns})

    def categorical(self) -> list[int]:
        """The columns whose type says that they hold categories: anything but plain numbers."""
        if self._matrix is not None:
            return list(range(self._matrix.shape[1])) if self._matrix.dtype == bool else []
        is_coded = (c.categories is not None or c.values.dtype.kind not in "iuf" for c in self.columns)
        return [j for j, coded in enumerate(is_coded) if coded]

    def mask(self, picked: Array) -> Array:
        """Where the gaps are in the `picked` columns."""
        table, n_rows = self.table, self.source.shape[0]
        if table is None or table.matrix is None:
            mask = np.zeros((n_rows, len(picked)), bool, "F")
            for place, j in enumerate(picked):
                if (missing := self.columns[j].missing()) is not None:
                    mask[:, place] = missing
            return mask
        matrix, mask = table.matrix, np.empty((n_rows, len(picked)), bool, "C" if table.row_major else "F")
        run(lambda rows: np.copyto(mask[rows], np.isnan(matrix[rows])[:, picked]), spans(*table.shape))
        return mask

    def check_finite(self) -> None:
        """Raise at an infinity in any numeric column."""
        for column in self.columns:
            if column.values.dtype.kind == "f" and (infinite := np.isinf(column.values)).any():
                raise ValueError(f"{column.name} contains infinity at row {infinite.argmax()}.")

    def _blank_tile(self, values: Array, out: Array, _: object) -> None:
        out[...] = np.where(values == self.marker, np.nan, values)


def table_of(columns: list[Column], dtype: np.dtype[Any], names: list[str] | None) -> Table:
    """Numeric columns, side by side."""
    vectors = [(column.values, column.mask) for column in columns]
    return Table((len(columns[0]), len(columns)), dtype, names, False, None, vectors)


def is_text(column: Column) -> bool:
    """Whether a column holds something other than numbers, such as strings or dates."""
    values = column.values if column.categories is None else column.categories
    return values.dtype.kind not in "biuf" and len(values) > 0


def is_big(column: Column) -> bool:
    """Whether a column has an observed integer that float64 might round."""
    if column.categories is not None:
        return _has_big_integers(column.categories)
    return _has_big_integers(column.values) and _has_big_integers(observed(column))


def observed(column: Column) -> Array:
    """A column's values or codes, without its gaps."""
    missing = column.missing()
    return column.values if missing is None else column.values[~missing]


def as_objects(values: Array) -> Array:
    """`astype(object)`, except that it would turn nanosecond times into integers."""
    return np.fromiter(values, object, len(values)) if values.dtype.kind in "mM" else values.astype(object)


def filled_column(column: Column, fills: Array) -> Array:
    """The column with one value, or one for each gap, put in; in a dtype that changes none of them."""
    missing = column.missing()
    if column.categories is not None and is_text(column):
        column = replace(column, categories=as_objects(column.categories))
    values = column.decoded().values
    if missing is None:
        return values
    if values.dtype.kind not in "biuf" or fills.dtype.kind not in "biuf":
        values, fills = as_objects(values), as_objects(fills)
    elif (values.dtype.kind == fills.dtype.kind == "f") or cast_exactly(fills, values.dtype)[1].all():
        values = values.copy()
    else:
        values = values.astype(object if is_big(column) or _has_big_integers(fills) else np.float64)
    values[missing] = fills
    return values


def side_by_side(vectors: list[Array], n_rows: int, preferred: np.dtype[Any]) -> Array:
    """Columns as one array: of the `preferred` dtype if that changes no value, else of one that doesn't."""
    dtypes = {vector.dtype for vector in vectors} or {preferred}
    if preferred == _OBJECT or any(dtype.kind not in "biuf" for dtype in dtypes):
        dtype = _OBJECT
    elif any(map(_has_big_integers, vectors)):
        dtype = _OBJECT if (common := np.result_type(*dtypes)).kind == "f" else common
    else:
        dtype = np.result_type(preferred, *dtypes)
    out = np.empty((n_rows, len(vectors)), dtype, "F")
    for target, vector in zip(out.T, vectors):
        target[:] = as_objects(vector) if vector.dtype.kind in "mM" else vector
    return out


def _matrix_of(source: Source) -> Array | None:
    """The input as one numeric array, if it is one; or a list of plain numbers and None."""
    data: Data = source.data
    if (
        type(data) is np.ndarray
        and data.dtype == object
        and set(map(type, data[0])) <= {float, int, type(None)}
    ):
        with suppress(ValueError, OverflowError):  # text further down
            matrix = source.dense().matrix
            if matrix is not None and not (np.abs(matrix) >= EXACT_IN_FLOAT64).any():
                return matrix
    return source.matrix()


def _has_big_integers(values: Array) -> bool:
    if values.dtype.kind not in "iu" or values.itemsize < 8 or not values.size:
        return False
    chunks = spans(len(values), values.size // len(values))
    return any(run(lambda rows: max(-int(values[rows].min()), values[rows].max()) > EXACT_IN_FLOAT64, chunks))


def _blanked(column: Column, marker: Any) -> Column:
    """The column with a gap wherever it equals `marker`."""
    if column.categories is None:
        if is_text(column) == isinstance(marker, Real) or not (hits := column.values == marker).any():
            return column
        if column.values.dtype.kind in "fmM":
            return Column(column.name, np.where(hits, np.array(None, column.values.dtype), column.values))
        return Column(column.name, column.values, hits if column.mask is None else hits | column.mask)
    kept = np.array([level != marker for level in column.categories], bool)
    if kept.all():
        return column
    codes = recode(column.values, np.where(kept, kept.cumsum() - 1, -1))
    column = replace(column, values=codes, categories=column.categories[kept])
    # Numbers among which "?" marked the gaps were read as text.
    levels = read_column(column.categories, column.name)
    was_text = column.categories is not None and column.categories.dtype == object
    return replace(column, categories=levels.values).decoded() if was_text and not is_text(levels) else column
