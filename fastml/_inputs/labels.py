"""Columns of labels or categories, as sorted distinct values and a code for each row."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from fastml._inputs.column_type import Column
from fastml._inputs.columns import read_column
from fastml._inputs.objects import reads_as_float
from fastml._inputs.vectors import refuse_missing, shown
from fastml._primitives.arrays.order_keys import has_big_integers
from fastml._primitives.counting.factorize import code_dtype, count_codes, encode, factorize, recode
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Data


def read_labels(data: Data, name: str) -> Column:
    """A column of class labels: none is missing, and none is a fraction or infinite."""
    return check_labels(read_column(data, name))


def check_labels(column: Column) -> Column:
    """The column itself, unless a label is missing, a fraction or infinite."""
    values = column.values
    if column.categories is not None and column.categories.dtype.kind == "f":
        check_labels(column.decoded())
    elif values.dtype.kind != "f":
        refuse_missing(column)
    elif not all(run(lambda rows: is_whole(values[rows]).all(), row_chunks(len(values), values=1 << 16))):
        row = is_whole(values).argmin()
        if np.isnan(values[row]):
            refuse_missing(column)
        cause = "infinity" if np.isinf(values[row]) else "continuous values, such as scores"
        raise ValueError(
            f"{column.name} must hold class labels, but it has {cause}: row {row} is {shown(values[row])}."
        )
    return column


def is_whole(values: Array) -> Array:
    """Which floats are finite and have no fraction."""
    return (np.trunc(values) == values) & np.isfinite(values)


def factorize_column(column: Column) -> tuple[Array, Array]:
    """The sorted categories that occur, and a fresh array of each row's code, or `MISSING`."""
    column = column.exact() if column.exact else column
    if column.categories is None:
        return factorize(column.values, column.mask)
    used, _ = _used_categories(column, column.categories, keep_order=False)
    code_of = np.zeros(len(column.categories), code_dtype(len(used)))
    code_of[used] = np.arange(len(used))
    return column.categories[used], recode(column.values, code_of)


def factorize_complete(column: Column) -> tuple[Array, Array]:
    """The sorted values of a column in which none may be missing, such as groups, and each row's code."""
    refuse_missing(column)
    return factorize_column(column)


def count_categories(column: Column) -> tuple[Array, Array]:
    """The categories that occur, sorted or in a declared order, and the number of rows of each."""
    if column.categories is None:
        categories, codes = factorize_column(column)
        return categories, count_codes(codes, len(categories))
    used, counts = _used_categories(column, column.categories, keep_order=column.ordered)
    return column.categories[used], counts[used]


def _used_categories(column: Column, categories: Array, keep_order: bool) -> tuple[Array, Array]:
    counts = count_codes(column.values, len(categories))
    used = counts.nonzero()[0]
    return used if keep_order else used[sort_order(categories[used], column.name)], counts


def encode_column(column: Column, categories: Array) -> Array:
    """Each row's position among distinct `categories`, in any order; else `MISSING` or `UNKNOWN`."""
    column = column.exact() if column.exact else column
    values = column.values if column.categories is None else column.categories
    kinds = {values.dtype.kind, categories.dtype.kind}
    if kinds == {"M", "O"}:
        values, categories = as_times(values), as_times(categories)
    elif kinds == {"f", "O"}:
        values, categories = _decimals_as_floats(values), _decimals_as_floats(categories)
    if column.categories is None:
        return encode(values, categories, column.mask)
    return recode(column.values, encode(values, categories))


def _decimals_as_floats(values: Array) -> Array:
    """Short decimals are floats in a column of their own, and stay decimals beside long ones."""
    if values.dtype != object:
        return values
    floats = (float(x) if isinstance(x, Decimal) and reads_as_float(x) else x for x in values)
    return np.fromiter(floats, object, len(values))


def as_times(values: Array) -> Array:
    """pandas gives dates and zoned times as objects, and the other libraries as datetime64 in UTC."""
    if values.dtype != object or not len(values) or not all(isinstance(value, date) for value in values):
        return values

    def converted(time: Any) -> Any:
        if isinstance(time, datetime) and time.tzinfo:
            time = time.astimezone(UTC).replace(tzinfo=None)
        return np.datetime64(getattr(time, "asm8", time))  # a Timestamp may have nanoseconds

    return np.array(list(map(converted, values)))


def sort_order(categories: Array, name: str) -> Array:
    """The order that sorts the categories of the column `name`, or a TypeError if they have none."""
    if categories.dtype != object:
        return categories.argsort()
    objects = categories.tolist()
    try:
        return np.array(sorted(range(len(objects)), key=objects.__getitem__), np.intp)
    except TypeError:
        examples = {type(value).__name__: value for value in reversed(objects)}
        found = " and ".join(f"{kind} ({shown(value)})" for kind, value in sorted(examples.items()))
        raise TypeError(f"{name} must be uniformly strings or numbers, but it holds {found}.") from None


def common_dtype(**named: Array) -> np.dtype[Any]:
    """A dtype that holds two non-empty arrays of labels exactly. Text does not mix with numbers."""
    (first_name, first), (second_name, second) = named.items()
    if _family(first) != _family(second):
        raise ValueError(
            f"The labels are a mix of types: {first_name} holds {_family(first)}, such as "
            f"{shown(first[0])}, but {second_name} holds {_family(second)}, such as {shown(second[0])}."
        )
    dtype = np.result_type(first, second)
    for labels in (first, second):
        if dtype.kind == "f" and has_big_integers(labels):
            return np.dtype(object)
    return dtype


def _family(labels: Array) -> str:
    example = labels[0]
    if isinstance(example, str | bytes):
        return "strings" if isinstance(example, str) else "bytes"
    if isinstance(example, date | timedelta | np.datetime64 | np.timedelta64):
        return "times"
    return "numbers"
