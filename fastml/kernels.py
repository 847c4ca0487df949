"""Kernels that can be called inside your own ``@numba.njit`` function, and from Python.

They take one-dimensional NumPy arrays of integers, float32 or float64, in any stride. They run
on the calling thread without the GIL, so they can be used in a ``prange`` loop. A broken contract
raises ``ValueError``, unless a docstring says that it is not checked.
"""

import numpy as np

from fastml._primitives.counting.factorize_kernels import tally_pairs
from fastml._primitives.moments.moments_kernels import (
    M2,
    MAX,
    MEAN,
    MIN,
    N_FIELDS,
    WEIGHT,
    add_value,
    merge_state,
)
from fastml._primitives.ranking.curves_kernels import misranked_pairs
from fastml._primitives.selection.order_statistics_kernels import count_up_to, count_up_to_each
from fastml._primitives.shuffling.folds_kernels import assign_folds as cut_into_folds
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

__all__ = [
    "assign_folds",
    "counts_at_thresholds",
    "find_bin",
    "merge_moments",
    "new_moments",
    "read_moments",
    "sorted_auc",
    "update_moments",
]


_TILE = 2048


@kernel(inline=True)
def _check_state(state: Array) -> None:
    if len(state) != N_FIELDS or state.itemsize != 8:
        raise ValueError("A state must come from new_moments.")


@kernel
def _ascends(values: Array) -> bool:
    """Whether the values are in order, with no NaN among them."""
    ascends = not len(values) or values[0] == values[0]
    for i in range(1, len(values)):
        ascends &= values[i - 1] <= values[i]
    return bool(ascends)


@kernel
def new_moments() -> Array:
    """The state of a running summary that has seen no value.

    Returns
    -------
    ndarray
        A short float64 vector of zeros, whose layout is private. Any row of
        ``np.zeros((k, len(new_moments())))`` is a state too.

    Examples
    --------
    >>> from fastml.kernels import new_moments, read_moments
    >>> read_moments(new_moments())
    (0.0, nan, nan, nan, nan)
    """
    return np.zeros(N_FIELDS)


@kernel
def update_moments(state: Array, value: float, weight: float = 1.0) -> None:
    """Add one value to a state, in place. A large offset in the values costs no accuracy.

    Parameters
    ----------
    state : ndarray
        From :func:`new_moments`. Two threads must not update one state at once.
    value : float
        Not infinite. NaN is skipped, and an integer is converted to float64.
    weight : float, default=1
        How many times the value counts: finite and not negative.

    Examples
    --------
    >>> from fastml.kernels import new_moments, read_moments, update_moments
    >>> state = new_moments()
    >>> update_moments(state, 2.0, 3.0)
    >>> update_moments(state, 6.0, 1.0)
    >>> read_moments(state)
    (4.0, 3.0, 3.0, 2.0, 6.0)
    """
    _check_state(state)
    if abs(value) == np.inf or not 0 <= weight < np.inf:
        raise ValueError("value must not be infinite, and weight must be finite and not negative.")
    add_value(state, np.float64(value), np.float64(weight))


@kernel
def merge_moments(state: Array, other: Array) -> None:
    """Add to a state, in place, all the values that another has seen.

    Parameters
    ----------
    state, other : ndarray
        From :func:`new_moments`. Either may be empty, and `other` is left as it is.

    Examples
    --------
    >>> from fastml.kernels import merge_moments, new_moments, read_moments, update_moments
    >>> state, other = new_moments(), new_moments()
    >>> update_moments(state, 2.0, 3.0)
    >>> update_moments(other, 6.0, 1.0)
    >>> merge_moments(state, other)
    >>> read_moments(state)
    (4.0, 3.0, 3.0, 2.0, 6.0)
    """
    _check_state(state)
    _check_state(other)
    merge_state(state, other)


@kernel
def read_moments(state: Array, ddof: float = 0) -> tuple[float, float, float, float, float]:
    """The statistics of the values that a state has seen.

    Parameters
    ----------
    state : ndarray
        From :func:`new_moments`.
    ddof : float, default=0
        The squared deviations are divided by ``count - ddof``; unless that is positive, the variance
        is NaN.

    Returns
    -------
    count, mean, variance, min, max : float
        The count is the total weight. While it is zero, the others are NaN.

    Examples
    --------
    >>> from fastml.kernels import new_moments, read_moments, update_moments
    >>> state = new_moments()
    >>> update_moments(state, 2.0, 3.0)
    >>> read_moments(state)
    (3.0, 2.0, 0.0, 2.0, 2.0)
    """
    _check_state(state)
    count = float(state[WEIGHT])
    if count == 0:
        return count, np.nan, np.nan, np.nan, np.nan
    variance = state[M2] / (count - ddof) if count > ddof else np.nan
    return count, float(state[MEAN]), float(variance), float(state[MIN]), float(state[MAX])


@kernel
def sorted_auc(negatives: Array, positives: Array) -> float:
    """The area under the ROC curve, from each class's sorted scores, in linear time and memory.

    Parameters
    ----------
    negatives, positives : ndarray
        The scores of the two classes: ascending, without NaN, and of one dtype (not checked).

    Returns
    -------
    float
        The chance that a positive outranks a negative, a tie counting half. NaN if a class is empty.

    Examples
    --------
    >>> import numpy as np
    >>> from fastml.kernels import sorted_auc
    >>> sorted_auc(np.array([0.1, 0.4]), np.array([0.4, 0.8]))
    0.875
    """
    if not (_ascends(negatives) and _ascends(positives)):
        raise ValueError("The scores of each class must be in ascending order, without NaN.")
    i, j, steps = len(negatives), len(positives), 1
    fps, tps = np.zeros(i + j + 1), np.zeros(i + j + 1)
    while (i or j) and steps < len(fps):  # a NaN that arrives meanwhile would stall both
        top = negatives[i - 1] if not j or (i and negatives[i - 1] > positives[j - 1]) else positives[j - 1]
        while i and negatives[i - 1] >= top:
            i -= 1
        while j and positives[j - 1] >= top:
            j -= 1
        fps[steps], tps[steps] = len(negatives) - i, len(positives) - j
        steps += 1
    pairs = float(len(negatives)) * len(positives)
    return (pairs - misranked_pairs(fps[:steps], tps[:steps])) / pairs if pairs else np.nan


@kernel
def counts_at_thresholds(
    positive: Array, scores: Array, thresholds: Array, weights: Array | None = None
) -> Array:
    """The confusion matrix at each threshold, with no sort. A row is flagged if ``score >= threshold``.

    Parameters
    ----------
    positive : ndarray of shape (n_samples,)
        True, or not zero, for the rows of the positive class. Give labels of -1 and +1 as ``y > 0``.
    scores : ndarray of shape (n_samples,)
        Without NaN. Integers above 2^53 need thresholds of their own dtype (not checked).
    thresholds : ndarray of shape (n_thresholds,)
        Ascending, without NaN.
    weights : ndarray of shape (n_samples,), optional
        What each row counts for.

    Returns
    -------
    ndarray of shape (4, n_thresholds)
        In float64, the true negatives, false positives, false negatives and true positives.

    Examples
    --------
    >>> import numpy as np
    >>> from fastml.kernels import counts_at_thresholds
    >>> positive, scores = np.array([False, True, True]), np.array([0.2, 0.4, 0.9])
    >>> tns, fps, fns, tps = counts_at_thresholds(positive, scores, np.array([0.1, 0.4, 0.5]))
    >>> fps, tps
    (array([1., 0., 0.]), array([2., 2., 1.]))
    """
    n_rows, n_thresholds = len(scores), len(thresholds)
    if len(positive) != n_rows or n_rows != (n_rows if weights is None else len(weights)):
        raise ValueError("positive, scores and weights must have the same length.")
    if not _ascends(thresholds):
        raise ValueError("thresholds must be in ascending order, without NaN.")
    table, counts = np.zeros((n_thresholds + 1, 2)), np.empty((4, n_thresholds))
    for start in range(0, n_rows, _TILE):
        rows = slice(start, start + _TILE)
        if (scores[rows] != scores[rows]).any():
            raise ValueError("scores contains NaN.")
        ranges = count_up_to_each(thresholds, scores[rows])
        tally_pairs(ranges, positive[rows] != 0, None if weights is None else weights[rows], table)
    for label in range(2):
        below = reaching = 0.0
        for i in range(n_thresholds):
            below += table[i, label]
            reaching += table[n_thresholds - i, label]
            counts[2 * label, i], counts[2 * label + 1, n_thresholds - 1 - i] = below, reaching
    return counts


@kernel
def find_bin(edges: Array, value: float) -> int:
    """The bin of one value, as a discretizer's ``transform`` finds it, in logarithmic time.

    Parameters
    ----------
    edges : ndarray
        At least two edges, both ends included and ascending (not checked): one entry of ``bin_edges_``.
    value : float
        A value on an edge is in the upper bin, and one beyond the ends is in the nearest.

    Returns
    -------
    int
        From 0 to ``len(edges) - 2``, or -1 for NaN.

    Examples
    --------
    >>> import numpy as np
    >>> from fastml.kernels import find_bin
    >>> [find_bin(np.array([18.0, 33.0, 48.0, 63.0]), age) for age in (5.0, 33.0, 63.0)]
    [0, 1, 2]
    """
    if len(edges) < 2:
        raise ValueError("edges must have both ends, so at least two values.")
    return count_up_to(edges, 1, len(edges) - 1, value) if value == value else -1


@kernel
def assign_folds(order: Array, n_splits: int) -> Array:
    """Each row's fold, when an order of the rows is cut into stretches as `KFold` cuts it.

    Parameters
    ----------
    order : ndarray of shape (n_samples,)
        A permutation of ``range(n_samples)``. With ``RandomState(seed).permutation(n_samples)``, the folds
        are those of ``KFold(n_splits, shuffle=True, random_state=seed)``.
    n_splits : int
        From 1 to the number of rows. The first ``n_samples % n_splits`` folds have one row more.

    Returns
    -------
    ndarray of shape (n_samples,)
        The folds, as int64.

    Examples
    --------
    >>> import numpy as np
    >>> from fastml.kernels import assign_folds
    >>> assign_folds(np.array([4, 0, 2, 1, 3]), 2)
    array([0, 1, 0, 1, 0])
    """
    if not 1 <= n_splits <= len(order):
        raise ValueError("n_splits must be from 1 to the number of rows.")
    rows, folds = np.empty(len(order), np.int64), np.empty(len(order), np.int64)
    for i in range(len(order)):
        row = rows[i] = order[i]  # a copy, which stays as it was checked
        if not 0 <= row < len(order):
            raise ValueError("order must be a permutation of the rows, but it has a number out of range.")
        folds[i] = -1
    cut_into_folds(rows, n_splits, folds, 0)
    for fold in folds:
        if fold < 0:
            raise ValueError("order must be a permutation of the rows, but it repeats one.")
    return folds
