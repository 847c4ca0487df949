"""A summary of each column of a table, or of its batches."""

from collections.abc import Iterable

import numpy as np

from fastml._runtime.types import Data
from fastml.stats._moments import Moments


def describe(X: Data, sample_weight: Data = None) -> Moments:
    """Count, missing, mean, standard deviation and extremes of each column, in one read.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_rows, n_columns), or an iterable of them
        A table, or its batches of rows, which are read one at a time. A vector is one column,
        and a list of vectors is one table.
    sample_weight : array of shape (n_rows,), optional
        Non-negative weights, which count as repeats. For batches, an iterable with an array for each.

    Returns
    -------
    Moments
        The figures as attributes. It prints as a table, whose ``std`` has ``ddof=0``.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastml.stats import describe
    >>> describe(pd.DataFrame({"glucose": [30, 22, 40, 22], "age": [32, 63, None, 18]}))
             count  missing     mean      std  min  max
    glucose      4        0     28.5  7.39932   22   40
    age          3        1  37.6667  18.8031   18   63
    """
    moments = Moments()
    if not _is_batches(X):
        return moments.update(X, sample_weight)
    weighted = ((batch, None) for batch in X) if sample_weight is None else zip(X, sample_weight, strict=True)
    for batch, weights in weighted:
        moments.update(batch, weights)
    return moments


def _is_batches(X: Data) -> bool:
    if isinstance(X, list | tuple):
        return bool(X) and len(np.shape(X[0])) == 2
    if hasattr(X, "shape") or hasattr(X, "__array__") or isinstance(X, str | range | dict):
        return False
    return isinstance(X, Iterable)
