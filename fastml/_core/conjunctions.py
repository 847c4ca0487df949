"""Conjunctions of binary features: finding those with enough rows, and evaluating them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fastml._core.arrays import frozen
from fastml._core.csr import by_rows, index_dtype, ones, stretches
from fastml._core.levels import bounds_of
from fastml._core.onehot import one_hot
from fastml._core.tables import SparseTable, Table, column_label
from fastml._kernels.conjunctions import true_terms
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import CHUNK_VALUES, run, spans
from fastml._runtime.types import Array, Data

MOST_CONJUNCTIONS = 1 << 24


class Terms(NamedTuple):
    """Each term is an earlier one, its parent, AND a later feature. The first are the features alone."""

    parents: Array  # ascending, and -1 for a feature alone
    factors: Array


def binary_rows(table: Table | SparseTable) -> Data:
    """A CSR matrix that stores just the table's ones. Any value but 0 and 1 is an error."""

    def refusal(row: int, column: int, value: float) -> ValueError:
        what = "NaN (a missing value)" if np.isnan(value) else value
        return ValueError(f"{column_label(table.names, column)} must be 0 or 1, but row {row} is {what}.")

    if isinstance(table, SparseTable):
        matrix = by_rows(table).matrix
        values = matrix.data[: matrix.nnz]
        if (values == 1).all():
            return matrix
        if (bad := (values != 0) & (values != 1)).any():
            at = bad.argmax()
            raise refusal(
                int(np.searchsorted(matrix.indptr, at, "right")) - 1, matrix.indices[at], values[at]
            )
        return matrix != 0

    def codes_of(rows: slice) -> Array:
        values = table.by_row(rows)
        is_one = values == 1
        if (bad := values != is_one).any():
            row, column = np.argwhere(bad)[0]
            raise refusal(rows.start + row, column, values[row, column])
        codes: Array = is_one.view(np.int8) - np.int8(1)
        return codes

    return one_hot(codes_of, table.shape[0], np.ones(table.shape[1], np.int64), bool)


def find_terms(matrix: Data, order: int, least: int) -> tuple[Terms, Array]:
    """The features and their conjunctions of up to `order` that hold in `least` rows, with their rows.

    As in Apriori (Agrawal and Srikant, 1994), only a term that has enough rows is extended.
    """
    n_features = matrix.shape[1]
    matrix = _counting_matrix(matrix.indices[: matrix.nnz], matrix.indptr, n_features)
    terms = Terms(np.full(n_features, -1), np.arange(n_features))
    support = np.bincount(matrix.indices, minlength=n_features)
    newest = 0
    for _ in range(1, order):
        _refuse_entries(int(support.sum()))
        truth = _counting_matrix(*evaluate(matrix, terms), len(support))[:, newest:] if newest else matrix
        room = MOST_CONJUNCTIONS + n_features - len(support)
        parents, factors, counts = _extend(truth.T.tocsr(), matrix, terms.factors[newest:], least, room)
        if not len(parents):
            break
        terms = Terms(np.append(terms.parents, parents + newest), np.append(terms.factors, factors))
        newest, support = len(support), np.append(support, counts)
    return terms, support


def evaluate(matrix: Data, terms: Terms) -> tuple[Array, Array]:
    """The CSR indices and row bounds of the terms that hold in each row."""
    (n_rows, n_features), n_terms = matrix.shape, len(terms.factors)
    children = n_features + bounds_of(np.bincount(terms.parents[n_features:], minlength=n_terms))
    factors, sizes = frozen(terms.factors), np.empty(n_rows, np.int64)

    def walk(rows: slice, out: Array) -> None:
        offsets = frozen(matrix.indptr[rows.start : rows.stop + 1], np.int64)
        present, queue = np.zeros(n_features, np.uint8), np.empty(n_terms + 1, np.int64)
        true_terms(frozen(matrix.indices), offsets, children, factors, present, queue, sizes[rows], out)

    row_cost = min(n_terms, max(matrix.nnz // n_rows, 1) ** 2)
    run(lambda rows: walk(rows, np.empty(0, np.int32)), spans(n_rows, row_cost))
    total = int(sizes.sum())
    index = index_dtype(n_rows, n_terms, total)
    _refuse_entries(total)
    indices, indptr = np.empty(total, index), bounds_of(sizes).astype(index)
    run(lambda rows: walk(rows, indices[indptr[rows.start] : indptr[rows.stop]]), stretches(indptr))
    return indices, indptr


def dense_truth(matrix: Data, terms: Terms, dtype: np.dtype) -> Array:
    """A matrix of ones where the terms hold."""
    n_rows, width = matrix.shape[0], len(terms.factors)
    refuse_oversize(n_rows * width * dtype.itemsize, f"Dense conjunctions of {n_rows:,} x {width:,}")
    indices, indptr = evaluate(matrix, terms)
    out = np.zeros((n_rows, width), dtype)

    def spread(rows: slice) -> None:
        bounds = indptr[rows.start : rows.stop + 1]
        row_starts = np.arange(0, out[rows].size, width).repeat(np.diff(bounds))
        out[rows].reshape(-1)[row_starts + indices[bounds[0] : bounds[-1]]] = 1

    run(spread, spans(n_rows, width, 4 * CHUNK_VALUES))
    return out


def _refuse_entries(count: int) -> None:
    refuse_oversize(count * (index_dtype(count).itemsize + 8), f"A table with {count:,} true conjunctions")


def _counting_matrix(indices: Array, indptr: Array, width: int) -> Data:
    """A matrix of ones in a type that can count its rows."""
    shape = len(indptr) - 1, width
    return sparse.csr_array((ones(len(indices), index_dtype(shape[0])), indices, indptr), shape=shape)


def _extend(rows_of: Data, matrix: Data, last_factors: Array, least: int, room: int) -> list[Array]:
    """The terms and later features that share `least` rows or more, and how many they share."""
    n_found: list[int] = []

    def extend(band: slice) -> tuple[Array, Array, Array]:
        shared = rows_of[band] @ matrix
        parents = np.arange(band.start, band.stop).repeat(np.diff(shared.indptr))
        kept = np.flatnonzero((shared.data >= least) & (shared.indices > last_factors[parents]))
        n_found.append(len(kept))
        if sum(n_found) > room:
            raise ValueError(
                f"More conjunctions have enough rows than the limit of {MOST_CONJUNCTIONS:,}. "
                "Raise min_support or lower the order."
            )
        kept = kept[np.argsort(parents[kept] * matrix.shape[1] + shared.indices[kept])]
        return parents[kept], shared.indices[kept], shared.data[kept]

    # A term costs about its rows times the features in a row.
    work = rows_of.indptr.astype(np.int64) * max(matrix.nnz // matrix.shape[0], 1)
    return [np.concatenate(parts) for parts in zip(*run(extend, stretches(work)))]
