"""A table whose missing values are to be filled, and whose other values must come through unchanged."""

from dataclasses import replace
from datetime import UTC
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from fastml._inputs.column_type import Column
from fastml._inputs.columns import read_column
from fastml._inputs.labels import as_times
from fastml._inputs.objects import is_missing
from fastml._inputs.tables import Source, objects_as_floats
from fastml._primitives.arrays.order_keys import has_big_integers
from fastml._primitives.arrays.table import SparseTable, Table, float_dtype
from fastml._primitives.counting.factorize import cast_exactly, recode
from fastml._runtime.arrays import as_objects, nonfinite_at
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Container
from fastml.impute._fill_kernels import blank

_OBJECT = np.dtype(object)
_NUMBERS_AND_NONE = {float, int, np.float64, np.int64, type(None)}


class Incomplete:
    """A `Source` in which `marker` also spells a missing value.

    `table` is None unless every column is numeric and float64 holds every value exactly.
    """

    def __init__(self, source: Source, marker: Any) -> None:
        self.source = source
        self.marker = None if is_missing(marker) else marker
        self._matrix = None if source.sparse else _matrix_of(source)

    @cached_property
    def table(self) -> Table | None:
        matrix = self._matrix
        if matrix is not None and not has_big_integers(matrix):
            table = Table.of(matrix, self.source.names)
            if not isinstance(self.marker, Real):
                return table
            marker = table.dtype.type(_as_stored(self.marker, matrix.dtype))
            blanked = table.empty()
            table.map(lambda tile, out, _: blank(tile.ravel(), marker, out.reshape(-1)), blanked)
            return Table.of(blanked, table.names)
        if any(is_text(column) or is_big(column) for column in self.columns):
            return None
        columns = [column.decoded() for column in self.columns]
        dtype = float_dtype(np.result_type(*{column.values.dtype for column in columns}))
        return table_of(columns, dtype, self.source.names)

    @cached_property
    def sparse(self) -> SparseTable:
        """A sparse input, with NaN for the marker."""
        table = self.source.compressed()
        if self.marker == 0:
            raise ValueError(
                "With missing_values=0, a sparse X is nearly all missing. Provide a dense array."
            )
        if has_big_integers(table.matrix.data):
            raise ValueError("X is sparse and has integers above 2**53. Provide a dense array, to keep them.")
        if not isinstance(self.marker, Real):
            return table
        matrix = table.matrix.astype(table.dtype)
        matrix.data[matrix.data == _as_stored(self.marker, table.matrix.dtype)] = np.nan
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
        # Whatever they hold, pandas' object and string columns make an array of objects.
        declared = set(source.data.dtypes) if source.library == "pandas" else ()
        has_objects = any(dtype.kind == "O" and dtype.name != "category" for dtype in declared)
        if has_objects or any(map(is_text, source.columns())):
            return _OBJECT
        columns = [column.decoded() for column in source.columns()]
        return np.result_type(*{c.values.dtype if c.mask is None else np.float64 for c in columns})

    def categorical(self) -> list[int]:
        """The columns whose type says that they hold categories: anything but plain numbers."""
        if self._matrix is not None:
            return list(range(self._matrix.shape[1])) if self._matrix.dtype == bool else []
        is_coded = (c.categories is not None or c.values.dtype.kind not in "iuf" for c in self.columns)
        return [j for j, coded in enumerate(is_coded) if coded]

    def writable(self) -> Array | None:
        """The user's own array, if `table`'s values can be written over it."""
        return Table.of(self._matrix).writable() if self._matrix is self.source.data else None

    def mask(self, picked: Array) -> Array:
        """Where the missing values are in the `picked` columns."""
        table, n_rows = self.table, self.source.shape[0]
        if table is None or table.matrix is None:
            mask = np.zeros((n_rows, len(picked)), bool, "F")
            for place, j in enumerate(picked):
                if (missing := self.columns[j].missing()) is not None:
                    mask[:, place] = missing
            return mask
        matrix, mask = table.matrix, np.empty((n_rows, len(picked)), bool, "C" if table.row_major else "F")
        run(lambda rows: np.copyto(mask[rows], np.isnan(matrix[rows])[:, picked]), row_chunks(*table.shape))
        return mask

    def check_finite(self) -> None:
        """Raise at an infinity in any numeric column."""
        for column in self.columns:
            if column.values.dtype.kind == "f" and (infinite := np.isinf(column.values)).any():
                raise nonfinite_at(column.name, np.inf, infinite.argmax())


def table_of(columns: list[Column], dtype: np.dtype[Any], names: list[str] | None) -> Table:
    """Numeric columns, side by side."""
    return Table.of_columns([(column.values, column.mask) for column in columns], dtype, names)


def _domain(column: Column) -> Array:
    """The array that has a column's values in their own type: its categories, if it is coded."""
    return column.values if column.categories is None else column.categories


def is_text(column: Column) -> bool:
    """Whether a column holds something other than numbers, such as strings or dates."""
    values = _domain(column)
    return values.dtype.kind in "mM" or (values.dtype.kind not in "biuf" and len(values) > 0)


def is_big(column: Column) -> bool:
    """Whether a column has an observed integer that float64 might round."""
    if column.categories is not None:
        return has_big_integers(column.categories)
    return has_big_integers(column.values) and has_big_integers(observed(column))


def observed(column: Column) -> Array:
    """A column's values or codes, without its missing values."""
    missing = column.missing()
    return column.values if missing is None else column.values[~missing]


def filled_column(column: Column, fills: Array) -> Array:
    """The column with one fill, or one for each missing value, in a dtype that changes no value."""
    missing = column.missing()
    if column.categories is not None and is_text(column):
        column = replace(column, categories=as_objects(column.categories))
    values = column.decoded().values
    if missing is None:
        return values
    fills = _zoned_like(fills, column)
    if values.dtype.kind == fills.dtype.kind and values.dtype.kind in "mM":
        values = values.astype(np.result_type(values, fills))
    elif values.dtype.kind not in "biuf" or fills.dtype.kind not in "biuf":
        values, fills = as_objects(values), as_objects(fills)
    elif (values.dtype.kind == fills.dtype.kind == "f") or cast_exactly(fills, values.dtype)[1].all():
        values = values.copy()
    else:
        values = values.astype(object if is_big(column) or has_big_integers(fills) else np.float64)
    values[missing] = fills
    return values


def _zoned_like(fills: Array, column: Column) -> Array:
    """Times in the column's own form, which differs with its library and zone; other fills as they are."""
    known = _domain(column)
    if known.dtype.kind == "M":
        return as_times(fills)
    zone = getattr(known[0], "tzinfo", None) if known.dtype == object and len(known) else None
    if zone is None or (times := as_times(fills)).dtype.kind != "M":
        return fills
    if hasattr(known[0], "asm8"):  # a pandas Timestamp, which keeps nanoseconds
        return np.array([type(known[0])(time, tz=UTC).astimezone(zone) for time in times], object)
    return np.array([time.replace(tzinfo=UTC).astimezone(zone) for time in times.astype("M8[us]").tolist()])


def shared_dtype(vectors: list[Array], preferred: np.dtype[Any]) -> np.dtype[Any]:
    """The `preferred` dtype if it changes no value of these columns, else one that doesn't."""
    dtypes = {vector.dtype for vector in vectors} or {preferred}
    if preferred == _OBJECT or any(dtype.kind not in "biuf" for dtype in dtypes):
        return _OBJECT
    if any(map(has_big_integers, vectors)):
        return _OBJECT if (common := np.result_type(*dtypes)).kind == "f" else common
    return np.result_type(preferred, *dtypes)


def side_by_side(vectors: list[Array], n_rows: int, dtype: np.dtype[Any]) -> Array:
    """Columns as one array."""
    out = np.empty((n_rows, len(vectors)), dtype, "F")
    for target, vector in zip(out.T, vectors):
        target[:] = as_objects(vector) if vector.dtype.kind in "mM" else vector
    return out


def as_frame(vectors: dict[int, Array], source: Source) -> Container:
    """A frame like `source`, a pandas or Polars one, in which each column has a type of its own.

    A key is the position in `source` of the column that the vector fills, or lies past its end.
    """
    originals = dict(enumerate(source.data.dtypes))
    if source.library == "pandas":
        import pandas as pd

        columns = {j: _for_pandas(vector, originals.get(j)) for j, vector in vectors.items()}
        return pd.DataFrame(columns, index=source.data.index)
    import polars as pl

    return pl.DataFrame({str(j): _for_polars(vector, originals.get(j)) for j, vector in vectors.items()})


def _for_pandas(vector: Array, original: Any) -> Container:
    """The column with what NumPy can't hold: a time zone, or an order that has a place for its fills."""
    import pandas as pd

    if not len(vector) and original is not None and original.kind not in "biuf":
        return pd.array([], original)
    zoned = getattr(original, "pyarrow_dtype", original)
    if getattr(zoned, "tz", None) and pd.api.types.infer_dtype(vector) in ("datetime", "datetime64"):
        times = pd.to_datetime(vector, utc=True).tz_convert(zoned.tz)
        coarse = times.as_unit(zoned.unit)
        return (coarse if (coarse == times).all() else times).array
    if getattr(original, "ordered", False) and (codes := original.categories.get_indexer(vector)).min() >= 0:
        return pd.Categorical.from_codes(codes, dtype=original)
    return vector


def _for_polars(vector: Array, original: Any) -> Container:
    """The same for Polars."""
    import polars as pl

    if not len(vector) and original is not None and not original.is_numeric():
        return pl.Series([], dtype=original)
    if vector.dtype != object:
        return pl.Series(vector).cast(original) if vector.dtype.kind in "mM" else pl.Series(vector)
    values = vector.tolist()
    series = pl.Series(values, dtype=None if len(set(map(type, values))) == 1 else pl.Object)
    if isinstance(original, pl.Enum) and series.dtype == pl.String:
        ordered = series.cast(original, strict=False)
        return series if ordered.has_nulls() else ordered
    return series


def _matrix_of(source: Source) -> Array | None:
    """The input as one numeric array, if it is one; or a list of plain numbers and None."""
    holds_objects = type(source.data) is np.ndarray and source.data.dtype == object
    return objects_as_floats(source.data, _NUMBERS_AND_NONE) if holds_objects else source.matrix()


def _as_stored(marker: Any, dtype: np.dtype[Any]) -> Any:
    """What became of a number in an array of `dtype`: float16 holds -9999 as -10000."""
    with np.errstate(over="ignore"):
        return dtype.type(marker) if dtype.kind == "f" and isinstance(marker, Real) else marker


def _blanked(column: Column, marker: Any) -> Column:
    """The column with a missing value wherever it equals `marker`."""
    marker = _as_stored(marker, _domain(column).dtype)
    if column.categories is None:
        if is_text(column) == isinstance(marker, Real) or not (hits := column.values == marker).any():
            return column
        if column.values.dtype.kind in "fmM":
            return Column(column.name, np.where(hits, np.array(None, column.values.dtype), column.values))
        return Column(column.name, column.values, hits if column.mask is None else hits | column.mask)
    kept = np.array([category != marker for category in column.categories], bool)
    if kept.all():
        return column
    categories = column.categories[kept]
    codes = recode(column.values, np.where(kept, kept.cumsum() - 1, -1))
    column = replace(column, values=codes, categories=categories)
    # Numbers among which "?" marked the missing values were read as text.
    if categories.dtype == object and not is_text(numbers := read_column(categories, column.name)):
        return replace(column, categories=numbers.values).decoded()
    return column
