"""Scoring columns against class labels."""

import numpy as np
from scipy.special import fdtrc

from fastml._inputs.strata import factorize_labels
from fastml._inputs.tables import Source
from fastml._primitives.moments.moments import check_variances, class_moments
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn


def f_classif(X: Data, y: Data) -> tuple[Array, Array]:
    """The one-way analysis of variance of each column between the classes, for ``SelectKBest``.

    It reads `X` once and loses no accuracy at a large offset. Missing values are skipped, column by
    column. A constant column scores NaN, with a warning.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_rows, n_features)
        The columns to score.
    y : array of shape (n_rows,)
        Class labels.

    Returns
    -------
    f_statistic : ndarray of shape (n_features,)
        The variance between the classes over the variance within them.
    p_values : ndarray of shape (n_features,)
        The chance of so large a statistic if the classes' means were equal.

    Examples
    --------
    >>> from fastml.feature_selection import f_classif
    >>> f_classif([[1, 5], [3, 7], [7, 7], [9, 5]], ["no", "no", "yes", "yes"])
    (array([18.,  0.]), array([0.0513167, 1.       ]))
    """
    source = Source(X)
    classes, codes = factorize_labels(y, source.shape[0])
    moments = class_moments(source.numbers(), codes, len(classes))
    counts = moments.weight
    seen, n_values = counts > 0, counts.sum(axis=0)
    between_df = seen.sum(axis=0) - 1
    within_df = n_values - 1 - between_df
    # Measured from the largest class's mean, the others' keep their digits at any offset.
    origin = moments.mean[counts.argmax(axis=0), np.arange(source.shape[1])]
    with np.errstate(all="ignore"):
        means = moments.mean_from(origin)
        means -= (counts * means).sum(axis=0, where=seen) / n_values
        between = (counts * means**2).sum(axis=0, where=seen)
        within = moments.m2.sum(axis=0, where=seen)
        check_variances((between + within) / n_values, moments, source.names)
        statistic = (between / between_df) / (within / within_df)
    statistic[between_df < 1] = np.nan
    if len(constant := np.flatnonzero((between == 0) & (within == 0))):
        warn(f"Features {np.array(source.names)[constant] if source.names else constant} are constant.")
    return statistic, fdtrc(between_df, within_df, statistic)
