"""The sparse matrices that transformers return."""

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn import get_config

from fastml._runtime.pool import run, spans
from fastml._runtime.types import Array, Data


def index_dtype(*sizes: int) -> np.dtype[np.signedinteger]:
    """The narrowest index type for a matrix with these numbers of rows, columns and entries."""
    return np.dtype(np.int32 if max(sizes) < 2**31 else np.int64)


def ones(count: int, dtype: DTypeLike) -> Array:
    """`np.ones`, with its pages first touched on all threads."""
    values = np.empty(count, dtype)
    run(lambda part: values[part].fill(1), spans(count))
    return values


def csr(values: Array, indices: Array, indptr: Array, n_columns: int) -> Data:
    """A CSR matrix or array, as scikit-learn's `sparse_interface` asks. Each row's indices ascend."""
    kind = sparse.csr_array if get_config()["sparse_interface"] == "sparray" else sparse.csr_matrix
    matrix = kind((values, indices, indptr), shape=(len(indptr) - 1, n_columns))
    matrix.has_canonical_format = True
    return matrix
