"""One column of users' data, from any library, as plain arrays."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from itertools import compress, count, cycle
from numbers import Integral, Real
from operator import getitem
from typing import Any

import numpy as np

from fastml._inputs.arrow_strings import dictionary_encoded
from fastml._inputs.decimals import Decimals
from fastml._primitives.arrays.table import EXACT_IN_FLOAT64
from fastml._primitives.arrays.take import bounds_of
from fastml._primitives.counting.factorize import MISSING, code_dtype, recode
from fastml._runtime.pool import row_chunks, run, scaled_size
from fastml._runtime.types import Array, Container, Data

_TEXT_CHUNK = 1 << 16
_TEXT_SAMPLE = 1 << 11


class NestedValueError(TypeError, ValueError):
    """A cell holds a list or the like. scikit-learn's metrics raise one base, its transformers the other."""


@dataclass(slots=True)
class Column:
    """A column whose arrays may be views of the user's, in any stride or byte order.

    Missing values are NaN in a float column, code -1 in a coded one and `mask` in any other.
    """

    name: str
    values: Array
    mask: Array | None = None
    # For text and categoricals, `values` holds codes into these: distinct, in any order, maybe unused.
    categories: Array | None = None
    ordered: bool = False
    # For long decimals, whose `values` are distinct but rounded: reads the column again, as its categories.
    exact: Callable[[], "Column"] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def missing(self) -> Array | None:
        """Which rows are missing, or None if none is."""
        if self.categories is not None:
            missing = self.values < 0
        elif self.values.dtype.kind in "fmM":
            missing = np.isnan(self.values)
        else:
            return self.mask
        return missing if missing.any() else None

    def decoded(self) -> "Column":
        """The same column with values in place of codes."""
        if self.categories is None:
            return self
        if not len(self.categories):
            return Column(self.name, np.full(len(self), np.nan))
        return _with_missing(self.name, self.categories[self.values], self.missing())


def library_of(data: Data) -> str:
    """The frame library that `data` comes from, found without importing it; "" for any other data."""
    for kind in type(data).__mro__:
        if (library := kind.__module__.partition(".")[0]) in _ADAPTERS:
            return library
    return ""


def frame_columns(frame: Container) -> list[Container]:
    """The columns of a pandas, Polars or Arrow table, each in its library's own type."""
    library = library_of(frame)
    if library == "pandas":
        return [column for _, column in frame.items()]  # by position, since names may repeat
    return list(frame.get_columns() if library == "polars" else frame.columns)


def column_names(frame: Container) -> list[Any]:
    """The names of those columns."""
    return list(frame.column_names if library_of(frame) == "pyarrow" else frame.columns)


def is_missing(value: Any) -> bool:
    """Whether one Python object spells a missing value: None, NaN, NaT or `pd.NA`."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def as_array(data: Container, name: str) -> Array:
    """`np.asarray`, except that no value of a list is rounded, turned into text or unmasked."""
    if hasattr(type(data), "requires_grad"):  # a PyTorch tensor
        # NumPy has no bfloat16 or 8-bit floats, and float32 holds them exactly.
        foreign = str(data.dtype).startswith(("torch.bfloat", "torch.float8"))
        return (data.detach().float() if foreign else data).numpy(force=True)
    if type(data) is list and data and type(data[0]) is int:
        with suppress(TypeError, ValueError):  # small labels, which `bytes` reads five times as fast
            return np.frombuffer(bytes(data), np.uint8).astype(np.int64)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if isinstance(data, list | tuple) and array.size:
        kind = array.dtype.kind
        if array.ndim > 1 and np.ma.MaskedArray in set(map(type, data)):
            masked: Any = np.ma.array(data, dtype=None if kind == "f" else object)
            return np.where(masked.mask, np.nan, masked.data)
        if kind in "US" or (kind == "f" and (np.abs(array) >= np.float64(EXACT_IN_FLOAT64)).any()):
            return np.array(data, dtype=object)
    return array


def read_column(data: Container, name: str) -> Column:
    """Read a vector, or a table of one column. `name` is what error messages call it."""
    if type(data) is Column:
        return data
    if type(data) is np.ndarray and data.ndim == 1:
        return _from_numpy(data, name)
    library = library_of(data)
    shape: tuple[int, ...] = getattr(data, "shape", ())
    if library and len(shape) < 2:
        return _ADAPTERS[library](data, name)
    if library and shape[1] == 1:
        return read_column(frame_columns(data)[0], name)
    array = as_array(data, name)
    if array.ndim == 0:
        raise ValueError(f"{name} must be a list, array or column of values, got {type(data).__name__}.")
    if array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one column, got shape {array.shape}.")
    array = array.reshape(-1)
    if np.ma.is_masked(data):
        mask = np.ma.getmaskarray(data).reshape(-1)
        if array.dtype.kind in "biufmM":
            return _with_missing(name, array, mask)
        array = np.where(mask, np.array(None), array.astype(object))
    return _from_numpy(array, name)


def _with_missing(name: str, values: Array, mask: Array | None) -> Column:
    if mask is None:
        return Column(name, values)
    if values.dtype.kind in "fmM":
        marker = np.array("nan" if values.dtype.kind == "f" else "NaT", values.dtype)
        return Column(name, np.where(mask, marker, values))
    return Column(name, values, mask)


def _from_numpy(values: Array, name: str) -> Column:
    kind = values.dtype.kind
    if kind in "OT":
        return _from_objects(values, name)
    if kind in "cV":
        what = "Complex" if kind == "c" else "Structured"
        raise ValueError(f"{what} data not supported: {name} has dtype {values.dtype}.")
    return Column(name, values)


def _from_objects(objects: list[Any] | Array, name: str) -> Column:
    return _decode_numbers(_hashed(objects, name))


def _hashed(objects: list[Any] | Array, name: str) -> Column:
    """Hash the objects, so that only the distinct ones need a closer look."""
    code_of = _numbering()
    try:
        codes = np.fromiter(map(code_of.__getitem__, objects), np.int32, len(objects))
    except TypeError as error:
        raise NestedValueError(
            f"Each argument must be a string or a number, but {name} holds an {error}."
        ) from None
    return _from_numbered(code_of, codes, name)


def read_object_rows(matrix: Array, names: list[str]) -> list[Column]:
    """The columns of a row-major array of objects. They are visited as they lie, which spares the cache."""
    numberings = [_numbering() for _ in names]
    try:
        codes = np.fromiter(map(getitem, cycle(numberings), matrix.flat), np.int32, matrix.size)
    except TypeError:  # to name the column
        return list(map(_from_objects, matrix.T, names))
    by_column = np.ascontiguousarray(codes.reshape(matrix.shape).T)
    return [_decode_numbers(_from_numbered(*each)) for each in zip(numberings, by_column, names)]


def _numbering() -> dict[Any, int]:
    return defaultdict(count().__next__)


def _from_numbered(code_of: dict[Any, int], codes: Array, name: str) -> Column:
    present = np.array([not is_missing(value) for value in code_of], bool)
    if not present.all():
        codes = np.where(present, present.cumsum(dtype=np.int32) - 1, -1)[codes]
    return Column(name, codes, categories=_typed(list(compress(code_of, present))))


def _decode_numbers(column: Column) -> Column:
    """Numbers that came as objects read like any other numbers."""
    categories = column.categories
    if categories is None or categories.dtype != object:
        return column.decoded()
    if is_numeric(categories) and all(-EXACT_IN_FLOAT64 <= value <= EXACT_IN_FLOAT64 for value in categories):
        floats = categories.astype(np.float64)
        if len(np.unique(floats)) == len(floats):
            return replace(replace(column, categories=floats).decoded(), exact=partial(replace, column))
    return column


def is_numeric(objects: Array) -> bool:
    """Whether all the objects are real numbers."""
    return all(map(_is_number_type, set(map(type, objects))))


def _is_number_type(kind: type) -> bool:
    return issubclass(kind, Real | Decimal | np.bool_) and not issubclass(kind, np.timedelta64)


def reads_as_float(number: Any) -> bool:
    """Whether a float stands for this number alone. It does for the decimal that it prints as."""
    if isinstance(number, float | np.floating):
        return True
    if not -EXACT_IN_FLOAT64 <= number <= EXACT_IN_FLOAT64:
        return False
    return bool(number == (Decimal(repr(float(number))) if isinstance(number, Decimal) else float(number)))


def _typed(values: list[Any]) -> Array:
    """Python objects in a numeric dtype if one holds them all exactly, else as objects."""
    kinds: set[Any] = set(map(type, values))
    if all(issubclass(kind, bool | np.bool_) for kind in kinds):
        return np.array(values, bool)
    if all(map(_is_number_type, kinds)):
        integers = all(issubclass(kind, Integral | np.bool_) for kind in kinds)
        if not integers and all(map(reads_as_float, values)):
            return np.array(values, np.float64)
        if integers or all(-np.inf < value < np.inf and value == int(value) for value in values):
            whole = [int(value) for value in values]
            for dtype in (np.int64, np.uint64):
                if np.iinfo(dtype).min <= min(whole) and max(whole) <= np.iinfo(dtype).max:
                    return np.array(whole, dtype)
    return np.fromiter(values, object, len(values))


def _coded(name: str, codes: Array, categories: Column, ordered: bool = False) -> Column:
    """A coded column from a library's codes and categories, which may repeat or be missing themselves."""
    categories = categories.exact() if categories.exact else categories
    if categories.categories is None:
        return Column(name, codes, categories=categories.values, ordered=ordered)
    if not np.array_equal(categories.values, np.arange(len(categories))):
        codes = np.append(categories.values, -1).astype(np.int32)[codes]
    return replace(categories, name=name, values=codes, ordered=ordered)


def _from_pandas(data: Any, name: str) -> Column:
    import pandas as pd

    dtype = data.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_numpy(np.asarray(data), name)
    array = getattr(data, "array", data)
    if isinstance(dtype, pd.CategoricalDtype):
        return _coded(name, array.codes, _from_pandas(dtype.categories, name), bool(dtype.ordered))
    if isinstance(dtype, pd.ArrowDtype) or getattr(dtype, "storage", "").startswith("pyarrow"):
        return _from_arrow(array.__arrow_array__(), name)
    if isinstance(dtype, pd.SparseDtype):
        return _from_numpy(np.asarray(array), name)
    if dtype.kind in "biuf":
        mask = array.isna()
        if not mask.any():
            return Column(name, array.to_numpy(dtype.numpy_dtype))
        return _with_missing(name, array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0)), mask)
    try:
        codes, categories = array.factorize()
    except TypeError:  # an unhashable value, which our own reader names
        return _from_objects(list(array), name)
    return _decode_numbers(_coded(name, codes, _from_objects(categories.tolist(), name)))


def _from_polars(series: Any, name: str) -> Column:
    import polars as pl

    dtype = series.dtype
    if series.name.startswith("^"):  # Polars would take the name for a pattern
        series = series.alias("")
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        categories, codes = _polars_codes(series)
        return Column(name, codes, None, np.array(categories.to_list(), object), ordered=dtype == pl.Enum)
    if dtype == pl.Decimal:
        mask = series.is_null().to_numpy() if series.has_nulls() else None
        return _from_decimals(Decimals.of_polars(series), mask, series.to_list, name)
    if dtype == pl.Boolean or is_polars_integer(dtype):
        if not series.has_nulls():
            return Column(name, series.to_numpy())
        return Column(name, series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy())
    if dtype.is_float() and series.has_nulls():  # several times as fast as leaving it to `to_numpy`
        series = series.fill_null(np.nan)
    if dtype.is_float() or dtype in (pl.Date, pl.Datetime, pl.Duration):
        return Column(name, series.to_numpy())
    if dtype == pl.Time and (series.dt.nanosecond() % 1000).max():
        raise ValueError(f"{name} holds times of day with nanoseconds. Cast it to a duration or an integer.")
    return _from_objects(series.to_list(), name)


def is_polars_integer(dtype: Any) -> bool:
    """Whether a Polars type is one of NumPy's integers."""
    return bool(dtype.is_integer()) and "128" not in str(dtype)


def _polars_codes(text: Any) -> tuple[Any, Array]:
    """The categories of a series of strings, and each row's code. A sample often shows them all."""
    import polars as pl

    def distinct(strings: Any) -> Any:
        return strings.unique().drop_nulls().cast(pl.String)

    def encode(categories: Any) -> Array:
        enum, codes = pl.Enum(categories), np.empty(len(text), code_dtype(len(categories)))

        def fill(rows: slice) -> None:
            found = text[rows].cast(enum, strict=False).to_physical()
            codes[rows] = (found.cast(pl.Int32).fill_null(MISSING) if found.has_nulls() else found).to_numpy()

        run(fill, row_chunks(len(text), values=max(_TEXT_CHUNK, 16 * len(categories))))
        return codes

    if text.dtype == pl.Enum:
        return text.dtype.categories, encode(text.dtype.categories)
    step = len(text) // scaled_size(_TEXT_SAMPLE)
    if text.dtype == pl.String and step > 4:
        categories = distinct(text.gather_every(step))
        if len(categories) < _TEXT_SAMPLE // 8:
            unseen = (codes := encode(categories)) < 0
            if np.count_nonzero(unseen) == text.null_count():
                return categories, codes
            categories = pl.concat([categories, distinct(text.filter(unseen))])
            return categories, encode(categories)
    return (categories := distinct(text)), encode(categories)


def _from_arrow(array: Any, name: str) -> Column:
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = array.type
    if pa.types.is_run_end_encoded(kind):
        return _from_arrow(pc.run_end_decode(array), name)
    if not len(array):
        return _from_numpy(
            np.asarray(pa.array([], kind.value_type if pa.types.is_dictionary(kind) else kind)), name
        )
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        even = len(array) // (len(array) // _TEXT_CHUNK + 1) + 1  # a batch is only a few chunks
        pieces = run(lambda rows: dictionary_encoded(array[rows]), row_chunks(len(array), values=even))
        return _from_dictionaries(pieces, name)
    if pa.types.is_dictionary(kind):
        if getattr(kind.value_type, "tz", None):  # Python takes the two sides of a clock change for one time
            return _from_arrow(array.cast(kind.value_type), name)
        return _from_dictionaries([array], name)
    mask = np.asarray(array.is_null()) if array.null_count else None
    if pa.types.is_decimal(kind) and kind.precision <= 38:
        wide = array.cast(pa.decimal128(kind.precision, kind.scale))
        wide = wide if mask is None else wide.fill_null(pa.scalar(Decimal(0), wide.type))
        return _from_decimals(Decimals.of_arrow(pa.concat_arrays(_chunks(wide))), mask, array.to_pylist, name)
    if mask is not None and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        return Column(name, np.asarray(array.fill_null(pa.scalar(0).cast(kind))), mask)
    return _from_numpy(np.asarray(array), name)


def _chunks(array: Any) -> list[Any]:
    return list(getattr(array, "chunks", [array]))


def _from_dictionaries(pieces: list[Any], name: str) -> Column:
    """One coded column from Arrow's dictionary arrays, each with a dictionary of its own."""
    import pyarrow as pa

    chunks = [chunk for piece in pieces for chunk in _chunks(piece)]
    entries = pa.concat_arrays([chunk.dictionary for chunk in chunks]).dictionary_encode(
        null_encoding="encode"
    )
    distinct = _hashed(entries.dictionary.to_pylist(), name)
    tables = distinct.values.astype(code_dtype(len(distinct)))[entries.indices.to_numpy()]
    starts, rows = (
        bounds_of(np.array(sizes)) for sizes in zip(*((len(c.dictionary), len(c)) for c in chunks))
    )
    codes = np.empty(rows[-1], tables.dtype)

    def fill(k: int) -> None:
        indices = chunks[k].indices
        indices = indices.cast(pa.int64()).fill_null(MISSING) if indices.null_count else indices
        codes[rows[k] : rows[k + 1]] = recode(indices.to_numpy(), tables[starts[k] : starts[k + 1]])

    run(fill, range(len(chunks)))
    return replace(distinct, values=codes, ordered=chunks[0].type.ordered)


def _from_decimals(
    decimals: Decimals, mask: Array | None, objects: Callable[[], list[Any]], name: str
) -> Column:
    def exact() -> Column:
        return _hashed(objects(), name)

    values, rounded = decimals.floats()
    if values is not None:
        return replace(_with_missing(name, values, mask), exact=exact if rounded else None)
    if not decimals.scale and np.array_equal(decimals.high, decimals.low >> 63):
        return Column(name, decimals.low, mask)
    return _decode_numbers(exact())


_ADAPTERS = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
