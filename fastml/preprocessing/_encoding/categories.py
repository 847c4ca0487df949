"""The categories of each column of a table, and the table as numbers that stand for them.

A column's categories are one array. All missing values are one category, which is NaN and comes
last, unless the user lists it as None somewhere else.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any, Literal

import numpy as np

from fastml._inputs.column_type import Column
from fastml._inputs.columns import as_array, library_of, read_column
from fastml._inputs.labels import count_categories, encode_column
from fastml._inputs.objects import is_missing
from fastml._inputs.tables import Source
from fastml._inputs.vectors import shown
from fastml._primitives.arrays.table import EXACT_IN_FLOAT64
from fastml._primitives.arrays.take import bounds_of
from fastml._primitives.counting.column_categories import column_categories, key_dtype
from fastml._primitives.counting.factorize import MISSING, cast_exactly, code_dtype, recode
from fastml._runtime.arrays import as_objects, nonfinite_error
from fastml._runtime.pool import row_chunks, run, scaled_size
from fastml._runtime.types import Array, Data

# Up to these sizes, scanning lists is faster than reading each column.
_SCANNED_ROWS = 16
_SCANNED_CATEGORIES = 1 << 14


def find_categories(source: Source) -> tuple[list[Array], Array]:
    """Each column's categories, and the number of rows of each category, column after column."""
    if (matrix := _keyed_matrix(source)) is not None:
        values, counts, bounds, n_missing = column_categories(matrix)
        if (has_missing := n_missing > 0).any():
            ends = bounds[1:][has_missing]
            values, counts = np.insert(values, ends, np.nan), np.insert(counts, ends, n_missing[has_missing])
            bounds = bounds + bounds_of(has_missing)
        if np.isinf(values).any():
            source.dense().check_finite()
        return [values[start:stop] for start, stop in pairwise(bounds.tolist())], counts

    holds_objects = not source.library and getattr(source.data, "dtype", None) == np.dtype(object)

    def find(column: Column, _: int) -> tuple[Array, Array]:
        categories, counts = count_categories(column)
        if categories.dtype.kind == "f" and np.isinf(categories).any():
            values = column.decoded().values
            raise nonfinite_error(np.where(np.isnan(values), 0, values), column.name)
        categories = as_objects(categories) if holds_objects else categories
        n_missing = len(column) - counts.sum()
        return (with_missing(categories), np.append(counts, n_missing)) if n_missing else (categories, counts)

    categories, counts_by_column = zip(*_for_each_column(find, source))
    return list(categories), np.concatenate(counts_by_column)


def as_keys(source: Source, categories: Sequence[Array]) -> tuple[Array, Array]:
    """The table as a matrix of numbers, and the number that stands for each category in its column."""
    matrix = _keyed_matrix(source)
    if matrix is not None and all(
        _has_keys(dtype) and key_dtype(dtype) == key_dtype(matrix.dtype)
        for dtype in {listed.dtype for listed in categories}
    ):
        return matrix, np.concatenate(categories)

    sizes = list(map(len, categories))
    matrix = np.empty(source.shape, code_dtype(max(sizes)), "F")
    n_rows = source.shape[0]
    short = n_rows <= _SCANNED_ROWS and n_rows * sum(sizes) <= scaled_size(_SCANNED_CATEGORIES)
    if short and all(known.dtype.kind not in "mM" for known in categories):
        # A served row. Any miss is left to the general way, which knows all spellings of a value.
        with suppress(ValueError, TypeError):
            for j, (values, known) in enumerate(zip(source.lists(), categories)):
                matrix[:, j] = list(map(known.tolist().index, values))
            return matrix, np.arange(sum(sizes)) - bounds_of(np.array(sizes))[:-1].repeat(sizes)

    def number(column: Column, j: int) -> Array:
        present, codes = split_missing(categories[j])
        matrix[:, j] = encode_column(column, present)
        return codes

    return matrix, np.concatenate(_for_each_column(number, source))


def read_categories(listed: Data, found: Array, label: str) -> Array:
    """The categories that a user lists for a column, in the type of those `found` in it."""
    given = _exact_array(listed, f"The categories of {label}")
    if given.ndim != 1 or not len(given):
        raise ValueError(f"{label} needs a list of at least one category, got {listed!r}.")
    missing = np.array([is_missing(value) for value in given])
    for position in np.flatnonzero(missing[:-1]):
        if given[position] is not None:
            raise ValueError(f"{label} lists NaN as category {position}, but NaN must come last.")
    if missing.sum() > 1 or len(set(given[~missing])) < (~missing).sum():
        raise ValueError(f"{label} has a category listed twice (None and NaN are the same): {listed!r}.")
    if missing[-1] and given.dtype == object and given[-1] is not None:
        given = with_missing(given[:-1])

    given = _like(given, found.dtype)
    present, observed = given[~missing], split_missing(found)[0]
    if len(present) and len(observed) and _family(observed[0]) not in set(map(_family, present)):
        raise ValueError(
            f"{label} holds values such as {shown(observed[0])}, which can never equal its listed "
            f"categories, such as {shown(present[0])}."
        )
    if given.dtype.kind in "biufmM" and (present[1:] <= present[:-1]).any():
        raise ValueError(f"{label} holds numbers, so its categories must be listed in ascending order.")
    return given


def positions_among(values: Array, categories: Array) -> Array:
    """Where each of one set of categories lies in another; negative if it isn't there."""
    (present, codes), (sought, sought_codes) = split_missing(categories), split_missing(values)
    # The codes UNKNOWN and MISSING index the last two.
    positions = np.append(np.flatnonzero(codes != MISSING), [-1, missing_position(categories)])
    return positions[np.append(encode_column(Column("", sought), present), MISSING)[sought_codes]]


def missing_position(categories: Array) -> int:
    """Where the category for missing values is, or -1."""
    if len(categories) and is_missing(categories[-1]):
        return len(categories) - 1
    if categories.dtype == object and None in (listed := categories.tolist()):
        return int(listed.index(None))
    return -1


def split_missing(categories: Array) -> tuple[Array, Array]:
    """The categories that are values, and each category's position among them or else `MISSING`."""
    codes = np.arange(len(categories))
    if (at := missing_position(categories)) < 0:
        return categories, codes
    codes[at:] -= 1
    codes[at] = MISSING
    return categories[codes != MISSING], codes


def with_missing(categories: Array) -> Array:
    """The categories and then NaN. Small integers become floats; booleans and large ids don't."""
    if categories.dtype.kind in "iu" and (np.abs(categories.astype(np.float64)) < EXACT_IN_FLOAT64).all():
        categories = categories.astype(np.float64)
    if categories.dtype.kind not in "fmM":
        categories = as_objects(categories)
    marker = "NaT" if categories.dtype.kind in "mM" else np.nan
    return np.concatenate([categories, np.array([marker], categories.dtype)])


def concatenate_exactly(categories: Sequence[Array]) -> Array:
    """All columns' categories in one array, of a type that holds each exactly."""
    dtypes = {listed.dtype for listed in categories}
    kinds = {dtype.kind for dtype in dtypes}
    # A finer unit of time has a shorter range.
    if len(dtypes) == 1 or (len(kinds) == 1 and kinds.isdisjoint("mM")):
        return np.concatenate(categories)
    if kinds <= set("biuf"):
        values = np.concatenate(categories)
        integers = (listed for listed in categories if listed.dtype.kind in "iu")
        if all(cast_exactly(listed, values.dtype)[1].all() for listed in integers):
            return values
    return np.concatenate([as_objects(listed) for listed in categories])


def take_categories(categories: Array, positions: Array) -> Array:
    """`categories[positions]` for a contiguous array of positions, on threads if they are numbers."""
    if not _has_keys(categories.dtype):
        return categories.take(positions)
    order: Literal["C", "F"] = "C" if positions.flags.c_contiguous else "F"
    bits = recode(positions.ravel(order), categories.view(f"u{categories.itemsize}"), 0)
    return bits.view(categories.dtype).reshape(positions.shape, order=order)


def value_at(column: Column, row: int) -> Any:
    """One value of a column, for a message."""
    column = column.exact() if column.exact else column
    missing = column.missing()
    if missing is not None and missing[row]:
        return np.nan
    return column.values[row] if column.categories is None else column.categories[column.values[row]]


def _has_keys(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize <= 8


def _keyed_matrix(source: Source) -> Array | None:
    matrix = source.matrix()
    return matrix if matrix is not None and _has_keys(matrix.dtype) else None


def _for_each_column[Result](task: Callable[[Column, int], Result], source: Source) -> list[Result]:
    columns, (n_rows, n_columns) = source.columns(), source.shape
    bands = [range(n_columns)[band] for band in row_chunks(n_columns, n_rows)]
    return list(chain.from_iterable(run(lambda band: [task(columns[j], j) for j in band], bands)))


def _exact_array(listed: Data, name: str) -> Array:
    """A frame library would give nullable integers as floats, which could round them."""
    if library_of(listed) and (column := read_column(listed, name).decoded()).mask is not None:
        return np.where(column.mask, np.nan, column.values.astype(object))
    return as_array(listed, name)


def _like(given: Array, dtype: np.dtype[Any]) -> Array:
    """Listed categories in a column's own type, unless that would make them other values."""
    if dtype.kind in "mM":
        return given.astype(dtype if given.dtype.kind not in "mM" else np.result_type(given, dtype))
    if dtype.kind == "S" and all(isinstance(value, str | bytes) for value in given):
        return given.astype("S")
    if dtype.kind not in "biuf" or given.dtype.kind not in "biuf":
        return as_objects(given).copy()
    cast, exact = cast_exactly(given, dtype)
    # 0.1 in a list means the float32 nearest to it, if that is what the column holds.
    return cast if exact.all() or given.dtype.kind == dtype.kind == "f" else given.copy()


def _family(value: Any) -> tuple[bool, bool]:
    return isinstance(value, str), isinstance(value, bytes)
