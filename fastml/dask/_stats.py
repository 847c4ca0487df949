"""Moments and exact quantiles of the columns of a Dask table."""

import math

import numpy as np

from fastml._inputs.tables import Source
from fastml._primitives.arrays.table import EXACT_IN_FLOAT64, Table
from fastml._primitives.selection.quantiles import UNMIXED_METHODS
from fastml._runtime.types import Array, Container, Data
from fastml.dask._partitions import Partitions, as_collection
from fastml.dask._selection import distributed_quantiles
from fastml.stats import Moments
from fastml.stats._quantiles import read_probabilities


def describe(X: Data, sample_weight: Data = None) -> Moments:
    """:func:`fastml.stats.describe` of Dask data, in one pass.

    Parameters
    ----------
    X : Dask array, series or frame
        Numbers. A vector is one column.
    sample_weight : Dask array or series of shape (n_samples,), optional
        Non-negative weights, which count as repeats.

    Returns
    -------
    Moments
        The statistics as attributes. It prints as a table.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastml.dask
    >>> fastml.dask.describe(da.from_array([[30, 120], [22, 160], [38, 170]], 2)).mean
    array([ 30., 150.])
    """
    partitions = Partitions(X=X, sample_weight=sample_weight)
    return partitions.accumulate(Moments, default=Moments().update(stand_in(X)[:0]))


def quantiles(X: Data, q: Data, *, method: str = "linear", sample_weight: Data = None) -> Array:
    """The exact :func:`fastml.stats.quantiles` of Dask data, in a few passes that move no rows.

    Parameters
    ----------
    X : Dask array, series or frame
        Dense numbers. Missing values are skipped, and infinity is an error.
    q : float or array-like
        The probabilities, from 0 to 1.
    method : str, default="linear"
        Any of the thirteen methods of :func:`numpy.quantile`.
    sample_weight : Dask array or series of shape (n_samples,), optional
        Weights that count as repeats, for the methods "inverted_cdf" and "averaged_inverted_cdf".

    Returns
    -------
    ndarray
        The shape of `q`, then one entry a column unless `X` is a vector.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastml.dask
    >>> fastml.dask.quantiles(da.arange(101, chunks=30), [0.25, 0.995])
    array([25. , 99.5])
    """
    header = stand_in(X)
    n_columns = Source(header, vector_ok=True).shape[1]
    q = read_probabilities(q, method, n_columns)
    partitions = Partitions(X=X, sample_weight=sample_weight)
    job = partitions, sample_weight, read_dense, n_columns, q.ravel(), method
    found = distributed_quantiles(*job)
    if method in UNMIXED_METHODS and (dtype := _integer_dtype(X)) and (np.trunc(found) == found).all():
        rounded = (np.abs(found) >= EXACT_IN_FLOAT64).any()
        found = distributed_quantiles(*job, dtype=dtype) if rounded else found.astype(dtype)
    return found.reshape(q.shape + (n_columns,) * (header.ndim - 1))[()]


def read_dense(X: Data) -> Table:
    """One partition as numbers."""
    return Source(X, vector_ok=True).dense()


def stand_in(data: Data, name: str = "X") -> Container:
    """A row of zeros with the columns of a Dask table, from its metadata alone."""
    X = as_collection(name, data)
    if hasattr(X, "to_frame") or hasattr(X, "columns"):
        import pandas as pd

        if X.ndim == 1:
            return pd.Series([0.0], name=X.name)
        return pd.DataFrame(np.zeros((1, len(X.columns))), columns=X.columns)
    if any(map(math.isnan, X.shape[1:])):
        raise ValueError(f"{name} has an unknown number of columns. Call {name}.compute_chunk_sizes() first.")
    return np.zeros((1, *X.shape[1:]))


def _integer_dtype(X: Container) -> np.dtype[np.integer] | None:
    declared = X.dtypes if hasattr(X, "columns") else [X.dtype]
    plain = [getattr(dtype, "numpy_dtype", dtype) for dtype in declared]
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biu" for dtype in plain):
        return None
    common = np.result_type(*set(plain))
    return common if common.kind in "iu" else None
