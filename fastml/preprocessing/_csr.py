"""The sparse matrices that transformers return."""

from copy import copy
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn import get_config

from fastml._primitives.arrays.table import SparseTable
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Container

_ONES_CHUNK = 1 << 21  # many huge pages, so that two threads seldom wait for the same one


def index_dtype(*sizes: int) -> np.dtype[np.signedinteger]:
    """The narrowest index type for a matrix with these numbers of rows, columns and entries."""
    return np.dtype(np.int32 if max(sizes) < 2**31 else np.int64)


def ones(count: int, dtype: DTypeLike) -> Array:
    """`np.ones`, with its pages first touched on all threads."""
    values = np.empty(count, dtype)
    run(lambda part: values[part].fill(1), row_chunks(count, values=_ONES_CHUNK))
    return values


def csr(values: Array, indices: Array, indptr: Array, n_columns: int) -> Container:
    """A CSR matrix or array, as scikit-learn's `sparse_interface` asks. Each row's indices ascend."""
    kind = sparse.csr_array if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix
    matrix = kind((values, indices, indptr), shape=(len(indptr) - 1, n_columns))
    matrix.has_canonical_format = True
    return matrix


def by_rows(table: SparseTable) -> SparseTable:
    """The table as CSR, with row bounds that no other thread can change between two passes."""
    matrix = copy(table.matrix.tocsr())
    matrix.indptr = matrix.indptr.copy()
    return replace(table, row_major=True, matrix=matrix)
