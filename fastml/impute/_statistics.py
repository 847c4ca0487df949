"""The mean, median or mode of each column, with its number of missing values."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastml._inputs.column_type import Column
from fastml._inputs.tables import as_numbers
from fastml._primitives.arrays.table import SparseTable, Table, column_label
from fastml._primitives.counting.factorize import count_codes, factorize
from fastml._primitives.counting.modes import column_modes
from fastml._primitives.moments.moments import ColumnMoments, column_moments
from fastml._primitives.selection.order_statistics import order_statistics
from fastml._primitives.selection.quantiles import interpolate, quantile_ranks
from fastml._runtime.arrays import as_objects
from fastml._runtime.types import Array
from fastml.impute._missing import Incomplete, is_big, observed, table_of

type Strategy = str | Callable[[Array], float]


def column_statistics(table: Table | SparseTable, strategy: Strategy) -> tuple[Array, Array]:
    """Each column's statistic, NaN if it has no values, and how many it lacks. Infinity is an error."""
    if strategy == "most_frequent":
        return column_modes(table)
    if strategy == "median":
        return _medians(table)
    moments = column_moments(table)
    if not callable(strategy):
        return refusing_overflow(moments, table.names).mean, moments.missing
    statistics = np.full(table.shape[1], np.nan)
    matrix: Any = table.matrix.tocsc() if isinstance(table, SparseTable) else None
    for j in moments.count.nonzero()[0].tolist():
        values = table.column(j) if isinstance(table, Table) else matrix[:, [j]].toarray().ravel()
        statistics[j] = strategy(values[values == values])
    return statistics, moments.missing


def refusing_overflow(moments: ColumnMoments, names: Sequence[str] | None) -> ColumnMoments:
    """`moments`, unless a column's sum or range overflows, so that its fills would be NaN."""
    if abs(moments.states).max() < 1e300:
        return moments
    with np.errstate(over="ignore"):
        finite = np.isfinite(moments.mean) & np.isfinite(moments.max - moments.min)
    if (overflows := (moments.weight > 0) & ~finite).any():
        raise ValueError(
            f"{column_label(names, overflows.nonzero()[-1][0])} has values too large to add up in float64. "
            "If they stand for missing values, set missing_values."
        )
    return moments


def count_missing(incomplete: Incomplete, table: Table | SparseTable | None) -> Array:
    """Each column's number of missing values. Infinity is an error."""
    if table is not None:
        return column_moments(table).missing
    incomplete.check_finite()
    masks = (column.missing() for column in incomplete.columns)
    return np.array([0 if mask is None else np.count_nonzero(mask) for mask in masks])


def exact_statistics(incomplete: Incomplete, strategy: Strategy) -> tuple[Array, Array]:
    """`column_statistics` for a table with text or big integers, as Python objects."""
    n_missing = count_missing(incomplete, None)
    statistics = np.full(len(n_missing), np.nan, object)
    for j in (n_missing < incomplete.source.shape[0]).nonzero()[0]:
        column = incomplete.columns[j]
        statistics[j] = _mode(column) if strategy == "most_frequent" else _numeric_statistic(column, strategy)
    return statistics, n_missing


def origin_of(column: Column) -> int:
    """A middle value of a column of big integers. Distances from it fit in a float."""
    values = observed(column.decoded())
    return int(np.partition(values, len(values) // 2)[len(values) // 2])


def offsets_from(origin: int, column: Column) -> Column:
    """A numeric column minus `origin`, as floats. An integer's difference is exact before it is rounded."""
    values = column.values
    if values.dtype.kind == "f":
        return Column(column.name, values - np.float64(origin))
    high, low = np.divmod(values if values.itemsize == 8 else values.astype(np.int64), 2**32)
    offsets = (high - float(origin >> 32)) * 2.0**32 + (low - float(origin % 2**32))
    return Column(column.name, offsets, column.mask)


def _medians(table: Table | SparseTable) -> tuple[Array, Array]:
    """Selection counts the values anyway, which spares a pass for the missing values."""
    n_rows, n_columns = table.shape
    n_missing = np.empty(n_columns, np.int64)

    def middle_ranks(counts: Array, columns: slice) -> Array:
        n_missing[columns] = n_rows - counts
        return quantile_ranks(counts, [0.5], "midpoint")[0]

    middles = order_statistics(table, middle_ranks)
    return interpolate(middles, np.full((n_columns, 1), 0.5))[:, 0], n_missing


def _numeric_statistic(column: Column, strategy: Strategy) -> Any:
    column = as_numbers(column)
    if callable(strategy):
        return strategy(np.array(observed(column)))
    origin = origin_of(column) if is_big(column) else None
    numbers = column if origin is None else offsets_from(origin, column)
    statistic = column_statistics(table_of([numbers], np.dtype(np.float64), None), strategy)[0].item()
    return statistic if origin is None else origin + round(statistic)


def _mode(column: Column) -> Any:
    categories, codes = column.categories, column.values
    if categories is None:
        categories, codes = factorize(column.values, column.mask)
    counts = count_codes(codes, len(categories))
    tied = categories[counts == counts.max()]
    if tied.dtype == object:
        return min(tied, key=lambda category: (isinstance(category, str), category))
    return as_objects(np.sort(tied)[:1])[0]
