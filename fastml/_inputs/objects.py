"""Columns from NumPy arrays and Python objects, in a numeric dtype wherever one holds them exactly."""

from collections import defaultdict
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import compress, count, cycle
from numbers import Integral, Real
from operator import getitem
from typing import Any

import numpy as np

from fastml._inputs.column_type import Column
from fastml._primitives.arrays.table import EXACT_IN_FLOAT64
from fastml._runtime.types import Array


class NestedValueError(TypeError, ValueError):
    """A cell holds a list or the like. scikit-learn's metrics raise one base, its transformers the other."""


def is_missing(value: Any) -> bool:
    """Whether one Python object spells a missing value: None, NaN, NaT or `pd.NA`."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def from_numpy(values: Array, name: str) -> Column:
    kind = values.dtype.kind
    if kind in "OT":
        return from_objects(values, name)
    if kind in "cV":
        what = "Complex" if kind == "c" else "Structured"
        raise ValueError(f"{what} data not supported: {name} has dtype {values.dtype}.")
    return Column(name, values)


def from_objects(objects: list[Any] | Array, name: str) -> Column:
    return decode_numbers(hash_objects(objects, name))


def hash_objects(objects: list[Any] | Array, name: str) -> Column:
    """Hash the objects, so that only the distinct ones need a closer look."""
    code_of = _numbering()
    try:
        codes = np.fromiter(map(code_of.__getitem__, objects), np.int32, len(objects))
    except TypeError as error:
        cause = str(error).rstrip(")").rpartition("(")[2]  # from Python 3.14, a sentence comes first
        raise NestedValueError(
            f"Each argument must be a string or a number, but {name} holds an {cause}."
        ) from None
    return _from_numbered(code_of, codes, name)


def read_object_rows(matrix: Array, names: list[str]) -> list[Column]:
    """The columns of a row-major array of objects. They are visited as they lie, which spares the cache."""
    numberings = [_numbering() for _ in names]
    try:
        codes = np.fromiter(map(getitem, cycle(numberings), matrix.flat), np.int32, matrix.size)
    except TypeError:  # to name the column
        return list(map(from_objects, matrix.T, names))
    by_column = np.ascontiguousarray(codes.reshape(matrix.shape).T)
    return [decode_numbers(_from_numbered(*each)) for each in zip(numberings, by_column, names)]


def _numbering() -> dict[Any, int]:
    return defaultdict(count().__next__)


def _from_numbered(code_of: dict[Any, int], codes: Array, name: str) -> Column:
    present = np.array([not is_missing(value) for value in code_of], bool)
    if not present.all():
        codes = np.where(present, present.cumsum(dtype=np.int32) - 1, -1)[codes]
    return Column(name, codes, categories=_typed(list(compress(code_of, present))))


def decode_numbers(column: Column) -> Column:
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
    return all(map(is_number_type, set(map(type, objects))))


def is_number_type(kind: type) -> bool:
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
    if all(map(is_number_type, kinds)):
        integers = all(issubclass(kind, Integral | np.bool_) for kind in kinds)
        if not integers and all(map(reads_as_float, values)):
            return np.array(values, np.float64)
        if integers or all(-np.inf < value < np.inf and value == int(value) for value in values):
            whole = [int(value) for value in values]
            for dtype in (np.int64, np.uint64):
                if np.iinfo(dtype).min <= min(whole) and max(whole) <= np.iinfo(dtype).max:
                    return np.array(whole, dtype)
    return np.fromiter(values, object, len(values))
