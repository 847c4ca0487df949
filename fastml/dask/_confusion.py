"""Confusion matrices, in one pass."""

from functools import reduce
from itertools import chain
from typing import Any, Literal

import numpy as np

from fastml._inputs.binary import positive_label, read_classes, read_thresholds, read_vector
from fastml._inputs.vectors import read_weights, refuse_zero_weight
from fastml._primitives.ranking.thresholds import count_at_thresholds
from fastml._runtime.types import Array, Data
from fastml.dask._partitions import Partitions
from fastml.metrics import ConfusionCounts
from fastml.metrics._curves import warn_if_unmatched


def confusion_matrix(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    sample_weight: Data = None,
    normalize: Literal["true", "pred", "all"] | None = None,
) -> Array:
    """:func:`fastml.metrics.confusion_matrix` of Dask data, in one pass.

    Parameters
    ----------
    y_true, y_pred : Dask array or series of shape (n_samples,)
        True and predicted labels, of at most 32,768 classes.
    labels : array-like, optional
        The classes to show, in order. By default, all that occur, sorted.
    sample_weight : Dask array or series of shape (n_samples,), optional
        What each row counts for.
    normalize : {"true", "pred", "all"}, optional
        Divide by the sum of each row, of each column, or of the matrix.

    Returns
    -------
    ndarray of shape (n_classes, n_classes)

    Examples
    --------
    >>> import dask.array as da
    >>> import fastml.dask
    >>> y_true, y_pred = da.from_array([0, 0, 1, 1], 2), da.from_array([0, 1, 1, 1], 2)
    >>> fastml.dask.confusion_matrix(y_true, y_pred)
    array([[1, 1],
           [0, 2]])
    """
    partitions = Partitions(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    return partitions.accumulate(ConfusionCounts).confusion_matrix(labels=labels, normalize=normalize)


def confusion_matrix_at_thresholds(
    y_true: Data, y_score: Data, *, thresholds: Data, pos_label: Any = None, sample_weight: Data = None
) -> tuple[Array, Array, Array, Array, Array]:
    """:func:`fastml.metrics.confusion_matrix_at_thresholds` of Dask data, in one pass.

    Parameters
    ----------
    y_true, y_score : Dask array or series of shape (n_samples,)
        True labels, and scores. A row is predicted positive when ``score >= threshold``.
    thresholds : array-like
        Up to 10^7 values, answered in their own order. They must be given, since a threshold at
        every distinct score would bring all the rows to the client.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0/1, -1/+1 or booleans.
    sample_weight : Dask array or series of shape (n_samples,), optional
        What each row counts for.

    Returns
    -------
    tns, fps, fns, tps, thresholds : ndarray
        The counts are float64.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastml.dask
    >>> y_true, y_score = da.from_array([0, 1, 0, 1], 2), da.from_array([0.1, 0.3, 0.6, 0.9], 2)
    >>> tns, fps, fns, tps, _ = fastml.dask.confusion_matrix_at_thresholds(
    ...     y_true, y_score, thresholds=[0.7, 0.3]
    ... )
    >>> fps, tps
    (array([0., 1.]), array([1., 2.]))
    """
    if thresholds is None:
        raise ValueError("thresholds must be given: one for each score would bring every row to the client.")
    thresholds = read_thresholds(thresholds)
    partitions = Partitions(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    (tns, fps, fns, tps), labels, has_weight = partitions.fold(_count_at, _merge_at, thresholds, pos_label)
    positive_label(labels, None)
    refuse_zero_weight(np.array([has_weight]))
    warn_if_unmatched(pos_label, fns, tps)
    return tns, fps, fns, tps, thresholds.copy()


# The four counts; the labels, if the positive one is guessed from them; whether any row has weight.
_Counted = tuple[Array, list[Any], bool]


def _count_at(
    thresholds: Array, pos_label: Any, y_true: Data, y_score: Data, sample_weight: Data
) -> _Counted:
    classes, scores = read_classes(y_true), read_vector(y_score)
    weights = read_weights(sample_weight, len(scores), negative_ok=True)
    positive = positive_label(classes.labels, None) if pos_label is None else pos_label
    counts = count_at_thresholds(classes.rows(positive, scores, weights), thresholds)
    return counts, classes.labels if pos_label is None else [], weights is None or bool(weights.any())


def _merge_at(parts: list[_Counted]) -> _Counted:
    counts, labels, has_weight = zip(*parts)
    united = list(dict.fromkeys(chain.from_iterable(labels)))
    return reduce(np.add, counts), read_classes(united).labels if united else [], any(has_weight)
