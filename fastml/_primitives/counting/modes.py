"""The most frequent value of each column or group. Among equals it is the smallest."""

from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.counting.column_categories import column_categories
from fastml._primitives.counting.factorize import count_codes, factorize, factorize_pairs
from fastml._runtime.pool import run
from fastml._runtime.types import Array


class Pairs(NamedTuple):
    """The pairs of a group and a code that occur, in ascending order, and how often."""

    groups: Array
    codes: Array
    counts: Array

    @classmethod
    def of(cls, groups: Array, codes: Array, n_codes: int) -> "Pairs":
        """Count the pairs without a table of all that could occur. Negative codes are left out."""
        groups, codes, pair_of_row = factorize_pairs(groups, codes, n_codes)
        return cls(groups, codes, count_codes(pair_of_row, len(groups)))

    def modes(self, categories: Array, n_groups: int) -> tuple[Array, Array]:
        """Each group's most frequent category, or NaN, and its count."""
        return modes(categories[self.codes], self.counts, self.groups.searchsorted(np.arange(n_groups + 1)))


def modes(values: Array, counts: Array, bounds: Array) -> tuple[Array, Array]:
    """In each stretch between `bounds`, the first value with the highest count, or NaN; and that count."""
    sizes = bounds[1:] - bounds[:-1]
    occupied = sizes > 0
    best, highest = np.full(len(sizes), np.nan), np.zeros(len(sizes), counts.dtype)
    starts = bounds[:-1][occupied]
    highest[occupied] = np.maximum.reduceat(counts, starts)
    peaks = (counts == highest.repeat(sizes)).nonzero()[0]
    best[occupied] = values[peaks[peaks.searchsorted(starts)]]
    return best, highest


def column_modes(table: Table | SparseTable) -> tuple[Array, Array]:
    """Each column's mode, or NaN, and its number of missing values. Infinity is an error."""
    if isinstance(table, SparseTable):
        return _sparse_modes(table)

    def summarize(matrix: Array) -> tuple[Array, Array]:
        categories = column_categories(matrix)
        if np.isinf(categories.values).any():
            table.check_finite()
        return modes(categories.values, categories.counts, categories.bounds)[0], categories.n_missing

    if table.matrix is not None:
        return summarize(table.matrix)
    best, n_missing = zip(*run(lambda j: summarize(table.column(j)[:, None]), range(table.shape[1])))
    return np.concatenate(best), np.concatenate(n_missing)


def _sparse_modes(table: SparseTable) -> tuple[Array, Array]:
    table.check_finite()
    (n_rows, n_columns), matrix = table.shape, table.matrix
    values, columns = matrix.data[: matrix.nnz], matrix.indices[: matrix.nnz]
    if not table.row_major:
        columns = np.arange(n_columns).repeat(np.diff(matrix.indptr))
    n_missing = np.bincount(columns[np.isnan(values)], minlength=n_columns)
    categories, codes = factorize(values, values == 0)
    pairs = Pairs.of(columns, codes, len(categories))
    best, count = pairs.modes(categories, n_columns)
    n_zeros = n_rows - n_missing - np.bincount(pairs.groups, pairs.counts, n_columns)
    return np.where((n_zeros > count) | ((n_zeros == count) & (best > 0)), 0, best), n_missing
