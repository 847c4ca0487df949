"""Scoring columns against class labels."""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from fastml._inputs.strata import factorize_labels
from fastml._inputs.tables import Source
from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.moments import moments_kernels as kernels
from fastml._primitives.moments.moments import ColumnMoments, check_variances, class_moments
from fastml._primitives.moments.moments_kernels import M2, MISSING, N_FIELDS, WEIGHT
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run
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
    panels = _panels(table, len(classes))
    if isinstance(table, SparseTable) and len(panels) > 1:
        by_column = replace(table, row_major=False, matrix=table.matrix.tocsc())
        parts = _sum_sparse_squares(by_column, codes, len(classes))
    else:
        pieces = [table.panel(columns) for columns in panels] if len(panels) > 1 else [table]
        parts = [_sum_squares(piece, codes, len(classes)) for piece in pieces]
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


def _panels(table: Table | SparseTable, n_classes: int) -> list[slice]:
    """As many panels of columns as it takes to keep the summaries of their classes small."""
    n_rows, n_columns = table.shape
    n_values = table.matrix.nnz if isinstance(table, SparseTable) else n_rows * n_columns
    if n_classes * n_columns > max(_MAX_STATES, n_values):
        raise ValueError(
            f"{n_classes:,} classes in {n_columns:,} columns pass the limit of {_MAX_STATES:,} class means."
        )
    panels = row_chunks(n_columns, n_classes, max(_LEAST_STATES, n_values // _VALUES_PER_STATE, n_rows))
    if len(panels) > 1:
        table.check_finite()  # a panel couldn't name the column
    return panels


def _sum_squares(table: Table | SparseTable, codes: Array, n_classes: int) -> tuple[Array, Array, Array]:
    """For each column: the moments of the class means, the squares within the classes, and their number."""
    moments = class_moments(table, codes, n_classes)
    seen = moments.weight > 0
    with np.errstate(over="ignore"):
        return moments.between_classes().states, moments.m2.sum(axis=0, where=seen), seen.sum(axis=0)


def _sum_sparse_squares(table: SparseTable, codes: Array, n_classes: int) -> list[tuple[Array, Array, Array]]:
    """The same for chunks of a CSC matrix, whose columns take turns in one set of states."""
    sizes = np.bincount(codes, minlength=n_classes).astype(np.float64)

    def summarise(columns: slice) -> tuple[Array, Array, Array]:
        (values, rows, offsets), width = table.read(columns), columns.stop - columns.start
        sums = np.zeros((width, N_FIELDS)), np.zeros(width), np.zeros(width, np.int64)
        classes = frozen(codes.take(rows, mode="clip"), np.int64)
        _add_columns(values, classes, offsets, sizes, np.empty((n_classes, N_FIELDS)), sums)
        return sums

    return run(summarise, table.chunks(1 << 16))


@kernel
def _add_columns(
    values: Array,
    classes: Array,
    offsets: Array,
    sizes: Array,
    states: Array,
    sums: tuple[Array, Array, Array],
) -> None:
    pooled, within, n_seen = sums
    for j in range(len(pooled)):
        for c in range(len(sizes)):
            for field in range(N_FIELDS):
                states[c, field] = 0
        kernels.scatter_moments(values[offsets[j] : offsets[j + 1]], None, classes[offsets[j] :], states)
        only_zeros = 0.0  # the rows of the classes without a stored value, which all have one mean
        for c in range(len(sizes)):
            state, present = states[c], sizes[c] - states[c, MISSING]
            n_seen[j] += present > 0
            if state[WEIGHT]:
                kernels.add_value(state, 0.0, present - state[WEIGHT])
                within[j], state[M2] = within[j] + state[M2], 0
                kernels.merge_state(pooled[j], state)
            else:
                only_zeros += present
        kernels.add_value(pooled[j], 0.0, only_zeros)
