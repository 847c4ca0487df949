"""Scoring columns against class labels."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from fastml._inputs.strata import factorize_labels
from fastml._inputs.tables import Source
from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.moments.moments import ColumnMoments, check_variances, class_moments
from fastml._runtime.pool import row_chunks
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn

_MAX_STATES = 1 << 30
_LEAST_STATES = 1 << 15
_VALUES_PER_STATE = 64  # so that a panel's summaries take less memory than the table


def f_classif(X: Data, y: Data) -> tuple[Array, Array]:
    """The one-way analysis of variance of each column between the classes, for ``SelectKBest``.

    It reads `X` once and loses no accuracy at a large offset. Missing values are skipped, column by
    column. A constant column scores NaN, with a warning.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        The columns to score.
    y : array of shape (n_samples,)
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
    table = source.numbers()
    parts = [_sum_squares(panel, codes, len(classes)) for panel in _panels(table, len(classes))]
    states, within, n_classes = map(np.concatenate, zip(*parts))
    means = ColumnMoments(states)
    between, between_df, within_df = means.m2, n_classes - 1, means.weight - n_classes
    with np.errstate(all="ignore"):
        check_variances((between + within) / means.weight, means, source.names)
        statistic = (between / between_df) / (within / within_df)
    statistic[between_df < 1] = np.nan
    if len(constant := np.flatnonzero(~(means.min < means.max))):
        warn(f"Features {np.array(source.names)[constant] if source.names else constant} are constant.")
    return statistic, fdtrc(between_df, within_df, statistic)


def _panels(table: Table | SparseTable, n_classes: int) -> Iterable[Table | SparseTable]:
    """The table in as many panels of columns as it takes to keep the summaries of their classes small."""
    n_rows, n_columns = table.shape
    n_values = table.matrix.nnz if isinstance(table, SparseTable) else n_rows * n_columns
    if n_classes * n_columns > max(_MAX_STATES, n_values):
        raise ValueError(
            f"{n_classes:,} classes in {n_columns:,} columns pass the limit of {_MAX_STATES:,} class means."
        )
    panels = row_chunks(n_columns, n_classes, max(_LEAST_STATES, n_values // _VALUES_PER_STATE, n_rows))
    if len(panels) == 1:
        return [table]
    table.check_finite()  # a panel couldn't name the column
    if isinstance(table, SparseTable):
        table = replace(table, row_major=False, matrix=table.matrix.tocsc())
    return map(table.panel, panels)


def _sum_squares(table: Table | SparseTable, codes: Array, n_classes: int) -> tuple[Array, Array, Array]:
    """For each column: the moments of the class means, the squares within the classes, and their number."""
    moments = class_moments(table, codes, n_classes)
    seen = moments.weight > 0
    with np.errstate(over="ignore"):
        return moments.between_classes().states, moments.m2.sum(axis=0, where=seen), seen.sum(axis=0)
