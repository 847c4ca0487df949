"""Exact quantiles of each column."""

from typing import Any

import numpy as np

from fastml._inputs.columns import as_array
from fastml._inputs.parameters import one_of
from fastml._inputs.tables import Source
from fastml._inputs.vectors import read_weights, shown
from fastml._primitives.arrays.table import EXACT_IN_FLOAT64
from fastml._primitives.selection.quantiles import METHODS, UNMIXED_METHODS, check_room, column_quantiles
from fastml._runtime.types import Array, Container, Data

_METHOD = one_of(*METHODS)


def quantiles(X: Data, q: Data, *, method: str = "linear", sample_weight: Data = None) -> Array:
    """Exact quantiles of each column, skipping missing values: ``np.nanquantile(X, q, axis=0)``.

    Long columns are read twice, and only the values near a wanted rank are sorted.

    Parameters
    ----------
    X : table or vector
        Numbers, in an array, frame, list or sparse matrix. Infinity is an error.
    q : float or array-like
        The probabilities, from 0 to 1.
    method : str, default="linear"
        Any of the thirteen methods of :func:`numpy.quantile`.
    sample_weight : array-like of shape (n_samples,), optional
        Weights that count as repeats, for dense data and the methods "inverted_cdf" and
        "averaged_inverted_cdf".

    Returns
    -------
    ndarray
        The shape of `q`, then one entry a column unless `X` is a vector. NaN for a column without
        values. Float64, except that a method that only picks values gives integers for integers.

    References
    ----------
    R. J. Hyndman and Y. Fan, "Sample quantiles in statistical packages", The American Statistician 50(4),
    1996.

    Examples
    --------
    >>> from fastml.stats import quantiles
    >>> quantiles([[1, 10], [2, None], [4, 30]], [0.5, 1])
    array([[ 2., 20.],
           [ 4., 30.]])
    """
    data: Container = X if hasattr(X, "shape") else as_array(X, "X")
    source = Source(data, vector_ok=True)
    n_rows, n_columns = source.shape
    q = read_probabilities(q, method, n_columns)
    weights = read_weights(sample_weight, n_rows, zero_ok=False)
    table = source.numbers() if weights is None else source.dense()
    found = column_quantiles(table, q.ravel(), method, weights)
    if method in UNMIXED_METHODS and not source.sparse:
        found = _as_integers(source, found, q.ravel(), method, weights)
    return found.reshape(q.shape + tuple(data.shape[1:]))[()]


def read_probabilities(q: Data, method: str, n_columns: int) -> Array:
    """`q` as an array, once it and `method` are found to be valid for a table this wide."""
    _METHOD.check(method, "method", "quantiles")
    given, q = q, np.asarray(q)
    if q.dtype.kind not in "biuf":
        raise ValueError(f"q must be a number or an array of numbers, got {given!r}.")
    outside = q[~((q >= 0) & (q <= 1))]
    if len(outside):
        raise ValueError(f"q must be from 0 to 1, got {shown(outside[0])}.")
    check_room(q.size, n_columns)
    return q


def _as_integers(source: Source, found: Array, q: Array, method: Any, weights: Array | None) -> Array:
    """The picked values in the table's own dtype, if it holds only integers."""
    if not (np.trunc(found) == found).all():
        return found
    matrix = source.matrix()
    arrays = [column.decoded().values for column in source.columns()] if matrix is None else [matrix]
    dtype = np.result_type(*{array.dtype for array in arrays})
    if dtype.kind not in "iu":
        return found
    rounded = np.abs(found) >= EXACT_IN_FLOAT64
    exact = np.where(rounded, 0, found).astype(dtype)
    for j in np.flatnonzero(rounded.any(axis=0)):  # float64 cannot tell these from their neighbours
        column = source.columns()[j].decoded()
        present = slice(None) if column.mask is None else ~column.mask
        present_weights = None if weights is None else weights[present]
        exact[:, j] = np.quantile(column.values[present], q, method=method, weights=present_weights)
    return exact
