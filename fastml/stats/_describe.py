"""A summary of each column of a table, wherever it lies."""

from collections.abc import Iterable
from contextlib import suppress
from functools import reduce
from itertools import repeat
from typing import Any

import numpy as np

from fastml._inputs.columns import column_names, frame_columns, is_frame, library_of, read_column
from fastml._inputs.tables import as_numbers
from fastml._inputs.vectors import read_weights
from fastml._primitives.arrays.table import Table
from fastml._primitives.moments.moments import ColumnMoments, column_moments
from fastml._primitives.moments.moments_kernels import N_FIELDS
from fastml._runtime.types import Array, Container, Data
from fastml._sources.batches import Batch, consume, sliced, take
from fastml._sources.names import column_positions
from fastml._sources.opening import is_dask_frame, is_lazy, open_source
from fastml.stats._moments import Moments

# This many rows show that a column is text, without hashing all of it.
_PROBE_ROWS = 1 << 12


def describe(X: Data, sample_weight: Data = None, *, progress: bool = False) -> Moments:
    """Count, missing, mean, standard deviation and extremes of each column, in one read.

    A frame's or file's columns of text, dates or lists get only their count and missing values.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features), an iterable of them, or a source
        A table, or its batches of rows, which are read one at a time. A vector is one column,
        and a list of vectors is one table. A source is whatever :func:`fastml.evaluate` takes as
        `data`: paths, a query, an Arrow stream or a Dask frame.
    sample_weight : array of shape (n_samples,) or str, optional
        Non-negative weights, which count as repeats, or the name of the column that has them.
        For batches, an iterable with an array for each. For a source, only a name.
    progress : bool, default=False
        Show a bar on standard error while a source is read.

    Returns
    -------
    Moments
        The statistics as attributes, NaN where a column is not numeric. It prints as a table,
        whose ``std`` has ``ddof=0``.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastml.stats import describe
    >>> describe(pd.DataFrame({"age": [32, 63, None, 18], "ward": ["A", None, "B", "A"]}))
          count  missing     mean      std  min  max
    age       3        1  37.6667  18.8031   18   63
    ward      3        1
    """
    if type(X) is np.ndarray:
        return _update(Moments(), X, sample_weight)
    weight_name = sample_weight if isinstance(sample_weight, str) else None
    if is_dask_frame(X) or is_lazy(X) or (weight_name is not None and is_frame(X)):
        if sample_weight is None or weight_name is not None:
            if is_dask_frame(X):
                return _describe_dask(X, weight_name)
            return _describe_source(X, weight_name, progress)
        if not (library_of(X) == "pyarrow" and _is_batches(X)):
            raise TypeError("For files, queries and Dask frames, sample_weight must be a column's name.")
    return _describe_batches(X, sample_weight) if _is_batches(X) else _update(Moments(), X, sample_weight)


def _is_batches(X: Data) -> bool:
    if isinstance(X, list | tuple):
        return bool(X) and len(np.shape(X[0])) == 2
    if hasattr(X, "shape") or hasattr(X, "__array__") or isinstance(X, str | range | dict):
        return False
    return isinstance(X, Iterable)


def _describe_batches(batches: Container, weights: Container) -> Moments:
    moments = Moments()
    weighted = zip(batches, repeat(None)) if weights is None else zip(batches, weights, strict=True)
    for batch, sample_weight in weighted:
        _update(moments, batch, sample_weight)
    return moments


def _describe_dask(frame: Any, weight_name: str | None) -> Moments:
    import dask

    parts = dask.compute(*(dask.delayed(describe)(part, weight_name) for part in frame.to_delayed()))
    return reduce(Moments.merge, parts, Moments())


def _describe_source(data: Data, weight_name: str | None, progress: bool) -> Moments:
    reader = open_source(data, None)
    weight = None if weight_name is None else column_positions(reader.names, [weight_name])[0]
    moments = Moments()._add(ColumnMoments(np.zeros((len(reader.names), N_FIELDS))), _names(reader.names))

    def add(batch: Batch) -> None:
        _add_batch(moments, batch, None if weight is None else batch.columns[weight])

    consume(reader, lambda batch: batch, add, progress)
    return moments


def _update(moments: Moments, X: Container, sample_weight: Container) -> Moments:
    if not is_frame(X) or 0 in X.shape:
        return moments.update(X, sample_weight)
    with suppress(ValueError, TypeError):  # any cause other than a non-numeric column is met again below
        if len(X) > _PROBE_ROWS:
            Moments().update(take(X, slice(_PROBE_ROWS >> 4)))
        return moments.update(X, sample_weight)
    weights = read_weights(sample_weight, len(X))
    for batch in sliced([frame_columns(X)], column_names(X), "X", 0):
        _add_batch(moments, batch, None if weights is None else weights[batch.start :][: batch.n_rows])
    return moments


def _add_batch(moments: Moments, batch: Batch, sample_weight: Data) -> None:
    vectors, non_numeric = [], []
    for j, column in enumerate(batch.columns):
        try:
            as_numbers(read_column(take(column, slice(_PROBE_ROWS)), ""))
            numbers = as_numbers(read_column(column, ""))
            vectors.append((numbers.values, numbers.mask))
        except (ValueError, TypeError):
            vectors.append((np.broadcast_to(0.0, batch.n_rows), _nulls(column)))
            non_numeric.append(j)
    names, weights = _names(batch.names), read_weights(sample_weight, batch.n_rows)
    moments._add(column_moments(Table.of_columns(vectors, names=names), weights), names, non_numeric)


def _nulls(column: Container) -> Array | None:
    if type(column).__name__ == "DictionaryArray" and not (column.null_count or column.dictionary.null_count):
        return None  # as text from Parquet usually is
    missing = np.asarray(column.isna() if library_of(column) == "pandas" else column.is_null())
    return missing if missing.any() else None


def _names(names: list[Any]) -> list[str] | None:
    return list(map(str, names)) if any(isinstance(name, str) for name in names) else None
