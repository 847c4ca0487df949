"""Columns from pandas, Polars and Arrow. Each library is imported only when its data arrives."""

from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from itertools import accumulate
from typing import Any

import numpy as np

from fastml._inputs.arrow_strings import dictionary_encoded
from fastml._inputs.column_type import Column, with_missing
from fastml._inputs.decimals import Decimals
from fastml._inputs.objects import decode_numbers, from_numpy, from_objects, hash_objects
from fastml._primitives.counting.factorize import MISSING, code_dtype, recode
from fastml._runtime.pool import row_chunks, run, scaled_size
from fastml._runtime.types import Array

_TEXT_CHUNK = 1 << 16
_TEXT_SAMPLE = 1 << 11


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
        return from_numpy(np.asarray(data), name)
    array = getattr(data, "array", data)
    if isinstance(dtype, pd.CategoricalDtype):
        return _coded(name, array.codes, _from_pandas(dtype.categories, name), bool(dtype.ordered))
    if isinstance(dtype, pd.ArrowDtype) or getattr(dtype, "storage", "").startswith("pyarrow"):
        return _from_arrow(array.__arrow_array__(), name)
    if isinstance(dtype, pd.SparseDtype):
        return from_numpy(np.asarray(array), name)
    if dtype.kind in "biuf":
        mask = array.isna()
        if not mask.any():
            return Column(name, array.to_numpy(dtype.numpy_dtype))
        return with_missing(name, array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0)), mask)
    try:
        codes, categories = array.factorize()
    except TypeError:  # an unhashable value, which our own reader names
        return from_objects(list(array), name)
    return decode_numbers(_coded(name, codes, from_objects(categories.tolist(), name)))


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
    return from_objects(series.to_list(), name)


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
        empty = pa.array([], kind.value_type if pa.types.is_dictionary(kind) else kind)
        return from_numpy(np.asarray(empty), name)
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind):
        even = len(array) // (len(array) // _TEXT_CHUNK + 1) + 1  # a batch is only a few chunks
        parts = row_chunks(len(array), values=even)
        pieces = [array[rows] for rows in parts] if len(parts) > 1 else [array]
        return _from_dictionaries(run(dictionary_encoded, pieces), name)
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
    return from_numpy(np.asarray(array), name)


def _chunks(array: Any) -> list[Any]:
    return list(getattr(array, "chunks", [array]))


def _from_dictionaries(pieces: list[Any], name: str) -> Column:
    """One coded column from Arrow's dictionary arrays, each with a dictionary of its own."""
    import pyarrow as pa

    chunks = [chunk for piece in pieces for chunk in _chunks(piece)]
    entries, places = chunks[0].dictionary, slice(None)
    if len(chunks) > 1:  # they repeat each other, and Arrow hashes sooner than Python
        joined = pa.concat_arrays([chunk.dictionary for chunk in chunks])
        joined = joined.dictionary_encode(null_encoding="encode")
        entries, places = joined.dictionary, joined.indices.to_numpy()
    distinct = hash_objects(entries.to_pylist(), name)
    tables = distinct.values.astype(code_dtype(len(distinct)))[places]
    starts = [0, *accumulate(len(chunk.dictionary) for chunk in chunks)]
    rows = [0, *accumulate(map(len, chunks))]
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
        return hash_objects(objects(), name)

    values, rounded = decimals.floats()
    if values is not None:
        return replace(with_missing(name, values, mask), exact=exact if rounded else None)
    if not decimals.scale and np.array_equal(decimals.high, decimals.low >> 63):
        return Column(name, decimals.low, mask)
    return decode_numbers(exact())


ADAPTERS = {"pandas": _from_pandas, "polars": _from_polars, "pyarrow": _from_arrow}
