"""Conjunctions of binary features: finding those with enough rows, and evaluating them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastml._inputs.tables import Source
from fastml._primitives.arrays.table import SparseTable, Table, column_label, line_chunks
from fastml._primitives.arrays.take import bounds_of
from fastml._primitives.counting.factorize import count_codes, tabulate
from fastml._runtime.arrays import frozen
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import CHUNK_VALUES, imap_bounded, row_chunks, run, scaled_size
from fastml._runtime.types import Array, Container
from fastml.preprocessing._csr import by_rows, index_dtype, ones
from fastml.preprocessing._encoding.indicators import one_hot
from fastml.preprocessing._expansion.apriori_kernels import count_shared, fill_truth, true_terms
from fastml.preprocessing._expansion.products import Expansion

MOST_CONJUNCTIONS = 1 << 24
_DENSE_PAIRS = 1 << 16  # a table of this many counts stays in cache
_COPIES_WHILE_COUNTING = 3  # the true terms by row, the newest of them, and those by term


class Terms(NamedTuple):
    """Each term is an earlier one, its parent, AND a later feature. The first are the features alone."""

    parents: Array  # ascending, and -1 for a feature alone
    factors: Array


def binary_rows(table: Table | SparseTable) -> Container:
    """A CSR matrix that stores just the table's ones. Any value but 0 and 1 is an error."""
    if isinstance(table, Table):
        widths = np.ones(table.shape[1], np.int64)
        return one_hot(lambda rows: _truth(table, rows).view(np.int8) - 1, table.shape[0], widths, bool)
    matrix = by_rows(table).matrix
    # Kernels index by these in several passes, so they get a checked copy.
    matrix = type(matrix)((matrix.data, matrix.indices.copy(), matrix.indptr), shape=matrix.shape)
    matrix = Source(matrix, empty_ok=True).compressed().matrix
    values = matrix.data[: matrix.nnz]
    if (values == 1).all():
        return matrix
    if (bad := (values != 0) & (values != 1)).any():
        at = bad.argmax()
        row = int(np.searchsorted(matrix.indptr, at, "right")) - 1
        raise _not_binary(table, row, matrix.indices[at], values[at])
    return matrix != 0


def find_terms(matrix: Container, order: int, least: int) -> tuple[Terms, Array]:
    """The features and their conjunctions of up to `order` that hold in `least` rows, with their rows.

    As in Apriori (Agrawal and Srikant, 1994), only a term that has enough rows is extended.
    """
    if least == 1:
        _refuse_all_subsets(np.diff(matrix.indptr), order)
    n_features = matrix.shape[1]
    matrix = _counting_matrix(matrix.indices[: matrix.nnz], matrix.indptr, n_features)
    terms = Terms(np.full(n_features, -1), np.arange(n_features))
    support = count_codes(matrix.indices, n_features)
    newest = 0
    for _ in range(1, order):
        _refuse_entries(int(support.sum()), _COPIES_WHILE_COUNTING)
        truth = _counting_matrix(*sparse_truth(matrix, terms), len(support))[:, newest:] if newest else matrix
        room = MOST_CONJUNCTIONS + n_features - len(support)
        parents, factors, counts = _extend(truth, matrix, terms.factors[newest:], least, room)
        if not len(parents):
            break
        terms = Terms(np.append(terms.parents, parents + newest), np.append(terms.factors, factors))
        newest, support = len(support), np.append(support, counts)
    return terms, support


def sparse_truth(matrix: Container, terms: Terms) -> tuple[Array, Array]:
    """The CSR indices and row bounds of the terms that hold in each row."""
    (n_rows, n_features), n_terms = matrix.shape, len(terms.factors)
    children = n_features + bounds_of(np.bincount(terms.parents[n_features:], minlength=n_terms))
    factors, sizes = frozen(terms.factors), np.empty(n_rows, np.int64)

    def walk(rows: slice, out: Array) -> None:
        offsets = frozen(matrix.indptr[rows.start : rows.stop + 1], np.int64)
        present, queue = np.zeros(n_features, np.uint8), np.empty(n_terms + 1, np.int64)
        true_terms(frozen(matrix.indices), offsets, children, factors, present, queue, sizes[rows], out)

    def count(rows: slice) -> int:
        walk(rows, np.empty(0, np.int32))
        return int(sizes[rows].sum())

    # Counted in waves, so that a result far too large is refused before all of it has been walked.
    row_cost = min(n_terms, max(matrix.nnz // max(n_rows, 1), 1) ** 2)
    total = 0
    for found in imap_bounded(count, row_chunks(n_rows, row_cost), n_terms * 8):
        total += found
        _refuse_entries(total)
    index = index_dtype(n_rows, n_terms, total)
    indices, indptr = np.empty(total, index), bounds_of(sizes).astype(index)
    run(lambda rows: walk(rows, indices[indptr[rows.start] : indptr[rows.stop]]), line_chunks(indptr))
    return indices, indptr


def dense_truth(table: Table, terms: Terms) -> Array:
    """A matrix of ones where the terms hold. Any value but 0 and 1 is an error."""
    n_rows, width = table.shape[0], len(terms.factors)
    refuse_oversize(n_rows * width * table.dtype.itemsize, f"Dense conjunctions of {n_rows:,} x {width:,}")
    out = np.empty((n_rows, width), table.dtype)
    parents, factors = frozen(terms.parents), frozen(terms.factors)

    def fill(rows: slice) -> None:
        fill_truth(_truth(table, rows), parents, factors, out[rows])

    run(fill, row_chunks(n_rows, width, 4 * CHUNK_VALUES))
    return out


def _truth(table: Table, rows: slice) -> Array:
    values = table.by_row(rows)
    is_one = values == 1
    if (bad := ~is_one & (values != 0)).any():
        row, column = np.argwhere(bad)[0]
        raise _not_binary(table, rows.start + row, column, values[row, column])
    return is_one


def _not_binary(table: Table | SparseTable, row: int, column: int, value: float) -> ValueError:
    what = "NaN (a missing value)" if np.isnan(value) else value
    return ValueError(f"{column_label(table.names, column)} must be 0 or 1, but row {row} is {what}.")


def _too_many() -> ValueError:
    return ValueError(
        f"More conjunctions have enough rows than the limit of {MOST_CONJUNCTIONS:,}. "
        "Raise min_support or lower the order."
    )


def _refuse_all_subsets(n_ones: Array, order: int) -> None:
    """When one row is enough, every subset of a row's ones is a term, so sizes are known without a search."""
    # A row with a subset longer than this has too many shorter ones already.
    subsets = Expansion(1, min(order, MOST_CONJUNCTIONS.bit_length()), repeats=False, bias=False)
    rows_with, longest = np.bincount(n_ones), int(n_ones.max())
    if subsets.width(longest) - longest > MOST_CONJUNCTIONS:
        raise _too_many()
    _refuse_entries(sum(subsets.width(n) * int(rows_with[n]) for n in np.flatnonzero(rows_with).tolist()))


def _refuse_entries(count: int, copies: int = 1) -> None:
    n_bytes = count * copies * (index_dtype(count).itemsize + 8)
    refuse_oversize(n_bytes, f"A table with {count:,} or more true conjunctions")


def _counting_matrix(indices: Array, indptr: Array, width: int) -> Container:
    """A matrix of ones in a type that can count its rows."""
    shape = len(indptr) - 1, width
    return sparse.csr_array((ones(len(indices), index_dtype(shape[0])), indices, indptr), shape=shape)


def _extend(truth: Container, matrix: Container, last_factors: Array, least: int, room: int) -> list[Array]:
    """The terms and later features that share `least` rows or more, and how many they share."""
    shape = truth.shape[1], matrix.shape[1]
    if shape[0] * shape[1] <= min(scaled_size(_DENSE_PAIRS), room):

        def fill(rows: slice, _: Array | None, table: Array) -> None:
            ends = slice(rows.start, rows.stop + 1)
            count_shared(truth.indices, truth.indptr[ends], matrix.indices, matrix.indptr[ends], table)

        counts = tabulate(fill, matrix.shape[0], shape, None, max(matrix.nnz // matrix.shape[0], 1))
        parents, factors = np.nonzero((counts >= least) & (np.arange(shape[1]) > last_factors[:, None]))
        return [parents, factors, counts[parents, factors]]

    rows_of = truth.T.tocsr()
    n_found: list[int] = []

    def extend(band: slice) -> tuple[Array, Array, Array]:
        shared = rows_of[band] @ matrix
        parents = np.arange(band.start, band.stop).repeat(np.diff(shared.indptr))
        kept = np.flatnonzero((shared.data >= least) & (shared.indices > last_factors[parents]))
        n_found.append(len(kept))
        if sum(n_found) > room:
            raise _too_many()
        kept = kept[np.argsort(parents[kept] * matrix.shape[1] + shared.indices[kept])]
        return parents[kept], shared.indices[kept], shared.data[kept]

    # A term costs about its rows times the features in a row.
    work = rows_of.indptr.astype(np.int64) * max(matrix.nnz // matrix.shape[0], 1)
    return [np.concatenate(parts) for parts in zip(*run(extend, line_chunks(work)))]
