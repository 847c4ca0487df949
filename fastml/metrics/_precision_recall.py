"""Precision, recall, specificity, F-scores and Jaccard's index."""

from collections.abc import Collection
from functools import partial
from typing import Any, Literal

from fastml._inputs.targets import Targets, read_targets
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn
from fastml.metrics._rates import (
    F1,
    JACCARD,
    PRECISION,
    RECALL,
    SPECIFICITY,
    Average,
    Rate,
    ZeroDivision,
    f_score,
    select,
    supports,
)
from fastml.metrics._registry import register

_AVERAGES = {name: {"pos_label": None, "average": name} for name in ("macro", "micro", "samples", "weighted")}


def _three_rates(
    targets: Targets,
    beta: float,
    labels: Data,
    pos_label: Any,
    average: Average | Literal["warn"],
    warn_for: Collection[str],
    zero_division: ZeroDivision,
) -> tuple[Any, Any, Any, Array | None]:
    owner = "precision_recall_fscore_support"
    if average == "warn":
        warn(
            "Pass `average`: its default follows scikit-learn's, from None to 'binary' in 1.12.",
            FutureWarning,
        )
        average = None
    rates = PRECISION, RECALL, f_score(beta, owner)
    chosen = select(owner, targets, labels, pos_label, average, zero_division)
    quietly = 0 if zero_division == "warn" else zero_division
    precision, recall, f = (
        chosen.rate(rate, zero_division if rate.name in warn_for else quietly) for rate in rates
    )
    return precision, recall, f, supports(chosen.cells) if average is None else None


@register("labels", None, of_counts=_three_rates)
def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float = 1.0,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average | Literal["warn"] = "warn",
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[Any, Any, Any, Array | None]:
    """Precision, recall, F-score and the number of true rows, from one count.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    beta : float, default=1
        How many times more recall matters than precision in the F-score.
    labels : array-like, optional
        The classes, or columns, to score, in order. By default, all that occur, sorted.
        Not used when `average` is "binary".
    pos_label : label, default=1
        The class to score when `average` is "binary".
    average : {"binary", "micro", "macro", "weighted", "samples"} or None
        "binary" scores `pos_label` alone; "micro" pools the classes' counts; "macro" is the mean over
        classes, and "weighted" weighs them by their true rows; "samples" is the mean over the rows of
        indicator matrices; None gives each class's value. Left out, it is None with a
        ``FutureWarning``, since scikit-learn is changing its default.
    warn_for : collection of {"precision", "recall", "f-score"}
        The rates that warn when they are undefined.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    zero_division : {"warn", 0, 1, NaN}, default="warn"
        The value of a rate whose denominator is zero. "warn" is 0 with a warning, and NaN is left
        out of averages.

    Returns
    -------
    precision, recall, f_score : float or ndarray of shape (n_classes,)
        Each class's value if `average` is None.
    support : None or ndarray of shape (n_classes,)
        The true rows of each class if `average` is None.

    Examples
    --------
    >>> from fastml.metrics import precision_recall_fscore_support
    >>> precision_recall_fscore_support([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0], average="binary")
    (1.0, 0.25, 0.4, None)
    """
    targets = read_targets(y_true, y_pred, sample_weight)
    return _three_rates(targets, beta, labels, pos_label, average, warn_for, zero_division)


def _rate(
    rate: Rate,
    owner: str,
    targets: Targets,
    labels: Data,
    pos_label: Any,
    average: Average,
    zero_division: ZeroDivision,
) -> Any:
    return select(owner, targets, labels, pos_label, average, zero_division).rate(rate, zero_division)


_precision = partial(_rate, PRECISION, "precision_score")
_recall = partial(_rate, RECALL, "recall_score")
_specificity = partial(_rate, SPECIFICITY, "specificity_score")
_f1 = partial(_rate, F1, "f1_score")
_jaccard = partial(_rate, JACCARD, "jaccard_score")


def _fbeta(targets: Targets, beta: float, zero_division: ZeroDivision, **options: Any) -> Any:
    return _rate(f_score(beta, "fbeta_score"), "fbeta_score", targets, zero_division=zero_division, **options)


@register("labels", True, variants=_AVERAGES, of_counts=_precision)
def precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The share of predicted positives that are positive: TP / (TP + FP).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    labels : array-like, optional
        The classes, or columns, to score, in order. Not used when `average` is "binary".
    pos_label : label, default=1
        The class to score when `average` is "binary".
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        How to combine the classes, as in :func:`precision_recall_fscore_support`.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    zero_division : {"warn", 0, 1, NaN}, default="warn"
        The value where the denominator is zero. "warn" is 0 with a warning.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        Each class's value if `average` is None.

    Examples
    --------
    >>> from fastml.metrics import precision_score
    >>> precision_score([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0])
    1.0
    """
    return _precision(read_targets(y_true, y_pred, sample_weight), labels, pos_label, average, zero_division)


@register("labels", True, variants=_AVERAGES, of_counts=_recall)
def recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The share of positives that are found, or sensitivity: TP / (TP + FN).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    labels : array-like, optional
        The classes, or columns, to score, in order. Not used when `average` is "binary".
    pos_label : label, default=1
        The class to score when `average` is "binary".
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        How to combine the classes, as in :func:`precision_recall_fscore_support`.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    zero_division : {"warn", 0, 1, NaN}, default="warn"
        The value where the denominator is zero. "warn" is 0 with a warning.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        Each class's value if `average` is None.

    Examples
    --------
    >>> from fastml.metrics import recall_score
    >>> recall_score([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0])
    0.25
    """
    return _recall(read_targets(y_true, y_pred, sample_weight), labels, pos_label, average, zero_division)


@register("labels", True, variants=_AVERAGES, of_counts=_specificity)
def specificity_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The share of negatives that are predicted negative: TN / (TN + FP).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    labels : array-like, optional
        The classes, or columns, to score, in order. Not used when `average` is "binary".
    pos_label : label, default=1
        The class to score when `average` is "binary".
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        How to combine the classes, as in :func:`precision_recall_fscore_support`.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    zero_division : {"warn", 0, 1, NaN}, default="warn"
        The value where the denominator is zero. "warn" is 0 with a warning.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        Each class's value if `average` is None.

    Examples
    --------
    >>> from fastml.metrics import specificity_score
    >>> specificity_score([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0])
    1.0
    """
    targets = read_targets(y_true, y_pred, sample_weight)
    return _specificity(targets, labels, pos_label, average, zero_division)


@register("labels", True, variants=_AVERAGES, of_counts=_f1)
def f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The harmonic mean of precision and recall.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    labels : array-like, optional
        The classes, or columns, to score, in order. Not used when `average` is "binary".
    pos_label : label, default=1
        The class to score when `average` is "binary".
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        How to combine the classes, as in :func:`precision_recall_fscore_support`.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    zero_division : {"warn", 0, 1, NaN}, default="warn"
        The value where the denominator is zero. "warn" is 0 with a warning.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        Each class's value if `average` is None.

    Examples
    --------
    >>> from fastml.metrics import f1_score
    >>> f1_score([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0])
    0.4
    """
    return _f1(read_targets(y_true, y_pred, sample_weight), labels, pos_label, average, zero_division)


@register("labels", True, variants=_AVERAGES, of_counts=_fbeta)
def fbeta_score(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The weighted harmonic mean of precision and recall.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    beta : float
        How many times more recall matters than precision.
    labels : array-like, optional
        The classes, or columns, to score, in order. Not used when `average` is "binary".
    pos_label : label, default=1
        The class to score when `average` is "binary".
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        How to combine the classes, as in :func:`precision_recall_fscore_support`.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    zero_division : {"warn", 0, 1, NaN}, default="warn"
        The value where the denominator is zero. "warn" is 0 with a warning.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        Each class's value if `average` is None.

    Examples
    --------
    >>> from fastml.metrics import fbeta_score
    >>> fbeta_score([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0], beta=0.5)
    0.625
    """
    targets = read_targets(y_true, y_pred, sample_weight)
    return _fbeta(targets, beta, zero_division, labels=labels, pos_label=pos_label, average=average)


@register("labels", True, aliases=("iou",), variants=_AVERAGES, of_counts=_jaccard)
def jaccard_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: Average = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The intersection over the union of true and predicted positives: TP / (TP + FP + FN).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    labels : array-like, optional
        The classes, or columns, to score, in order. Not used when `average` is "binary".
    pos_label : label, default=1
        The class to score when `average` is "binary".
    average : {"binary", "micro", "macro", "weighted", "samples"} or None, default="binary"
        How to combine the classes, as in :func:`precision_recall_fscore_support`.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    zero_division : {"warn", 0, 1, NaN}, default="warn"
        The value where the denominator is zero. "warn" is 0 with a warning.

    Returns
    -------
    float or ndarray of shape (n_classes,)
        Each class's value if `average` is None.

    Examples
    --------
    >>> from fastml.metrics import jaccard_score
    >>> jaccard_score([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0])
    0.25
    """
    return _jaccard(read_targets(y_true, y_pred, sample_weight), labels, pos_label, average, zero_division)
