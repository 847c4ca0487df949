"""The curves of a two-class score."""

import math
from bisect import bisect_left, bisect_right
from operator import neg
from typing import Any

import numpy as np

from fastml._inputs.binary import positive_label, read_classes, read_thresholds, read_vector, weights_for
from fastml._inputs.parameters import BOOLEAN
from fastml._inputs.vectors import shown
from fastml._primitives.ranking.curves import trace
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sorted_rows import SortedRows
from fastml._primitives.ranking.thresholds import count_at_thresholds
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn, warn_undefined


def _read_rows(y_true: Data, y_score: Data, pos_label: Any, sample_weight: Data) -> Rows:
    """As in scikit-learn, any `pos_label` stands against the rest, at any weights."""
    classes, scores = read_classes(y_true, only_two=pos_label is None), read_vector(y_score)
    weights = weights_for(classes, scores, sample_weight, negative_ok=True)
    if pos_label is None:
        pos_label = positive_label(classes.labels, pos_label)
    return classes.rows(pos_label, scores, weights)


def roc_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Any = None,
    sample_weight: Data = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """The false- and true-positive rates at each threshold.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        True labels.
    y_score : array-like of shape (n_samples,)
        Scores; higher means more likely positive.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0/1, -1/+1 or booleans.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights.
    drop_intermediate : bool, default=True
        Drop points that lie midway between their neighbours.

    Returns
    -------
    fpr, tpr, thresholds : ndarray
        The rates of predicting positive at or above each threshold. Thresholds fall from infinity.

    Examples
    --------
    >>> from fastml.metrics import roc_curve
    >>> fpr, tpr, thresholds = roc_curve([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9])
    >>> tpr, thresholds
    (array([0. , 0.5, 0.5, 1. , 1. ]), array([inf, 0.9, 0.6, 0.3, 0.1]))
    """
    BOOLEAN.check(drop_intermediate, "drop_intermediate", "roc_curve")
    return roc_curve_of(SortedRows(_read_rows(y_true, y_score, pos_label, sample_weight)), drop_intermediate)


def roc_curve_of(ordered: SortedRows, drop_intermediate: bool) -> tuple[Array, Array, Array]:
    negatives = ordered.negatives if ordered.negatives > 0 else math.nan
    positives = ordered.positives if ordered.positives > 0 else math.nan
    for total, rate, lacking in ((negatives, "false", "negative"), (positives, "true", "positive")):
        if math.isnan(total):
            warn_undefined(f"No {lacking} samples in y_true, so the {rate}-positive rate is undefined.")
    fpr, tpr, thresholds = trace(
        ordered,
        lambda fps, tps, scores: (fps / negatives, tps / positives, scores),
        (0 / negatives, 0 / positives, math.inf),
        [np.float64] * 3,
        thin="roc" if drop_intermediate else None,
    )
    return fpr, tpr, thresholds


def precision_recall_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Any = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Precision and recall at each threshold.

    Parameters
    ----------
    y_true, y_score : array-like of shape (n_samples,)
        True labels, and scores; higher means more likely positive.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0/1, -1/+1 or booleans.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights.
    drop_intermediate : bool, default=False
        Drop points that have the same recall as both neighbours.

    Returns
    -------
    precision, recall, thresholds : ndarray
        Thresholds rise. Precision and recall end with one more point, (1, 0), that has none.

    Examples
    --------
    >>> from fastml.metrics import precision_recall_curve
    >>> precision, recall, thresholds = precision_recall_curve([0, 1, 1], [0.5, 0.2, 0.9])
    >>> recall, thresholds
    (array([1. , 0.5, 0.5, 0. ]), array([0.2, 0.5, 0.9]))
    """
    BOOLEAN.check(drop_intermediate, "drop_intermediate", "precision_recall_curve")
    ordered = SortedRows(_read_rows(y_true, y_score, pos_label, sample_weight))
    return precision_recall_curve_of(ordered, drop_intermediate)


def precision_recall_curve_of(ordered: SortedRows, drop_intermediate: bool) -> tuple[Array, Array, Array]:
    positives = ordered.positives
    if not positives:
        warn("No positive class found in y_true, so recall is taken to be 1 at every threshold.")

    def columns(fps: Array, tps: Array, scores: Array) -> tuple[Array, Array, Array]:
        flagged = fps + tps
        flagged[flagged == 0] = np.inf  # weights of opposite signs can cancel
        return tps / flagged, tps / positives if positives else np.ones_like(tps), scores

    precision, recall, thresholds = trace(
        ordered,
        columns,
        (1, 0, 0),
        [np.float64, np.float64, ordered.keying.source],
        thin="precision_recall" if drop_intermediate else None,
        ascending=True,
    )
    return precision, recall, thresholds[:-1]


def det_curve(
    y_true: Data,
    y_score: Data,
    pos_label: Any = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """The detection error trade-off: the false-positive and false-negative rates at each threshold.

    Parameters
    ----------
    y_true, y_score : array-like of shape (n_samples,)
        True labels, and scores; higher means more likely positive.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0/1, -1/+1 or booleans.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights.
    drop_intermediate : bool, default=False
        Drop points that have the same false-negative rate as both neighbours.

    Returns
    -------
    fpr, fnr, thresholds : ndarray
        Thresholds rise, from the highest that misses no positive to the lowest that flags no negative.

    Examples
    --------
    >>> from fastml.metrics import det_curve
    >>> det_curve([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9])
    (array([0.5, 0.5, 0. ]), array([0. , 0.5, 0.5]), array([0.3, 0.6, 0.9]))
    """
    BOOLEAN.check(drop_intermediate, "drop_intermediate", "det_curve")
    ordered = SortedRows(_read_rows(y_true, y_score, pos_label, sample_weight))
    negatives, positives = ordered.negatives, ordered.positives
    if not (negatives and positives):
        raise ValueError(
            "Only one class is present in y_true, so the detection error trade-off is undefined."
        )
    fpr, fnr, thresholds = trace(
        ordered,
        lambda fps, tps, scores: (fps / negatives, (positives - tps) / positives, scores),
        (0, 1, math.inf),
        [np.float64] * 3,
        thin="precision_recall" if drop_intermediate else None,
        ascending=True,
    )
    if drop_intermediate and len(fnr) > 2 and fnr[-3] == 1:  # the highest score is no end here: infinity is
        fpr, fnr, thresholds = (np.delete(column, -2) for column in (fpr, fnr, thresholds))
    kept = slice(bisect_right(fnr, 0) - 1, bisect_left(fpr, 0, key=neg) + 1)
    return fpr[kept], fnr[kept], thresholds[kept]


def confusion_matrix_at_thresholds(
    y_true: Data, y_score: Data, pos_label: Any = None, sample_weight: Data = None, *, thresholds: Data = None
) -> tuple[Array, Array, Array, Array, Array]:
    """The four counts of the confusion matrix at many thresholds.

    A row is predicted positive when ``score >= threshold``, compared exactly whatever the dtypes.

    Parameters
    ----------
    y_true, y_score : array-like of shape (n_samples,)
        True labels, and scores; higher means more likely positive.
    pos_label : label, optional
        The positive class. Needed unless the labels are 0/1, -1/+1 or booleans.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights.
    thresholds : array-like, optional
        Up to 10^7 values in any order, answered in that order and in one pass with no sort of the
        scores. The default is every distinct score, from the highest.

    Returns
    -------
    tns, fps, fns, tps, thresholds : ndarray
        The counts are float64.

    Examples
    --------
    >>> from fastml.metrics import confusion_matrix_at_thresholds
    >>> tns, fps, fns, tps, _ = confusion_matrix_at_thresholds(
    ...     [0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9], thresholds=[0.7, 0.3]
    ... )
    >>> fps, tps
    (array([0., 1.]), array([1., 2.]))
    """
    rows = _read_rows(y_true, y_score, pos_label, sample_weight)
    if thresholds is None:
        ordered = SortedRows(rows)
        tns, fps, fns, tps, thresholds = trace(
            ordered,
            lambda fps, tps, scores: (ordered.negatives - fps, fps, ordered.positives - tps, tps, scores),
            None,
            [*[np.float64] * 4, ordered.keying.source],
        )
    else:
        thresholds = read_thresholds(thresholds).copy()
        tns, fps, fns, tps = count_at_thresholds(rows, thresholds)
    warn_if_unmatched(pos_label, fns, tps)
    return tns, fps, fns, tps, thresholds


def warn_if_unmatched(pos_label: Any, fns: Array, tps: Array) -> None:
    """A class may be absent from some rows, but more often its label is mistyped."""
    if pos_label is not None and len(fns) and not (fns[0] or tps[0]):
        warn(f"No row of y_true has pos_label={shown(pos_label)}, so all the rows count as negative.")
