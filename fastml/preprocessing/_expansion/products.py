"""Polynomial expansion of dense and sparse tables."""

from itertools import pairwise
from math import comb
from typing import Literal, NamedTuple

import numpy as np

from fastml._primitives.arrays.table import SparseTable, Table, line_chunks
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run
from fastml._runtime.types import Array, Container
from fastml.preprocessing._csr import by_rows, csr, index_dtype
from fastml.preprocessing._expansion.products_kernels import expand_columns, expand_rows, expand_stored

# Threads that share one of the output's huge pages wait for each other while it is cleared.
_OUTPUT_CHUNK = 4 * CHUNK_VALUES


class Expansion(NamedTuple):
    """The products of `lowest` to `highest` features, where `lowest` is at least 1."""

    lowest: int
    highest: int
    repeats: bool  # whether a product may use a feature twice
    bias: bool  # whether a column of ones comes first

    def up_to(self, degree: int, n_features: int) -> int:
        """How many products there are of all degrees from 0 to `degree`."""
        if self.repeats:
            return comb(n_features + degree, degree)
        return sum(comb(n_features, k) for k in range(min(degree, n_features) + 1))

    def width(self, n_features: int) -> int:
        """How many columns this many features give."""
        return self.bias + self.up_to(self.highest, n_features) - self.up_to(self.lowest - 1, n_features)


def expand_dense(table: Table, expansion: Expansion, order: Literal["C", "F"]) -> Array:
    """The products of each row's values, for an expansion in which every degree has some."""
    n_rows, n_features = table.shape
    width, bias = expansion.width(n_features), int(expansion.bias)
    if width == bias:
        return np.ones((n_rows, width), table.dtype, order)
    n_lower = expansion.up_to(expansion.highest - 1, n_features)
    first_kept = expansion.up_to(expansion.lowest - 1, n_features)
    n_bytes = (n_rows * width + n_lower) * table.dtype.itemsize
    refuse_oversize(n_bytes, f"A polynomial expansion of {n_rows:,} x {width:,}")
    out = np.empty((n_rows, width), table.dtype, order)

    lengths = np.ones((expansion.highest, n_features), np.int64)
    for below, current in pairwise(lengths):
        current[:] = below[::-1].cumsum()[::-1] - (0 if expansion.repeats else below)

    def by_row(rows: slice) -> None:
        expand_rows(table.by_row(rows), lengths, bias, first_kept, np.ones(n_lower, table.dtype), out[rows])

    def by_column(rows: slice) -> None:
        lower = np.ones((n_lower, rows.stop - rows.start), table.dtype)
        expand_columns(table.by_column(rows), lengths, bias, first_kept, lower, out.T, rows.start)

    chunks = row_chunks(n_rows, max(width, n_lower), _OUTPUT_CHUNK)
    run(by_row if out.flags.c_contiguous else by_column, chunks)
    return out


def expand_sparse(table: SparseTable, expansion: Expansion) -> Container:
    """The products of each row's stored values, as CSR."""
    table, (n_rows, n_features) = by_rows(table), map(int, table.shape)
    width = expansion.width(n_features)
    n_stored = np.diff(table.matrix.indptr)
    rows_with = np.bincount(n_stored)
    sizes = {size: expansion.width(size) for size in np.flatnonzero(rows_with).tolist()}
    total = sum(count * int(rows_with[size]) for size, count in sizes.items())
    longest, index = max(sizes, default=0), index_dtype(n_rows, width, total)
    n_terms = expansion.up_to(expansion.highest, longest)
    n_bytes = total * (table.dtype.itemsize + index.itemsize) + n_terms * (table.dtype.itemsize + 8)
    refuse_oversize(n_bytes, f"A polynomial expansion with {total:,} stored values")

    n_products, indptr = np.zeros(longest + 1, index), np.zeros(n_rows + 1, index)
    n_products[list(sizes)] = list(sizes.values())
    n_products[n_stored].cumsum(out=indptr[1:])
    values, indices = np.empty(total, table.dtype), np.empty(total, index)
    skipped = expansion.up_to(expansion.lowest - 1, n_features) - expansion.bias
    degree_ends = np.full(expansion.highest + 1, -1)
    degree_ends[0] = 1 if expansion.bias else -1
    for degree in range(expansion.lowest, expansion.highest + 1):
        degree_ends[degree] = expansion.up_to(degree, n_features) - skipped

    def expand(rows: slice) -> None:
        terms, out = np.empty(n_terms, table.dtype), slice(indptr[rows.start], indptr[rows.stop])
        work = np.empty(n_terms, np.int64), np.empty(longest, np.int64), np.empty(longest, np.int64)
        targets = values[out], indices[out]
        expand_stored(table.read(rows), n_features, expansion.repeats, degree_ends, terms, work, targets)

    run(expand, line_chunks(indptr))
    return csr(values, indices, indptr, width)
