"""Precision, recall, specificity and F-scores."""

from collections.abc import Collection
from typing import Any, Literal

from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn
from fastml.metrics._rates import (
    F1,
    PRECISION,
    RECALL,
    SPECIFICITY,
    Average,
    ZeroDivision,
    f_score,
    select,
    supports,
)
from fastml.metrics._registry import register

_AVERAGES = {name: {"pos_label": None, "average": name} for name in ("macro", "micro", "samples", "weighted")}


@register("labels", None)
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
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    beta : float, default 1
        How many times more recall matters than precision in the F-score.
    labels : array-like, optional
        The classes, or columns, to score, in order. By default, all that occur, sorted.
        Not used when `average` is "binary".
    pos_label : label, default 1
        The class to score when `average` is "binary".
    average : {"binary", "micro", "macro", "weighted", "samples"} or None
        "binary" scores `pos_label` alone; "micro" pools the classes' counts; "macro" is the mean over
        classes, and "weighted" weighs them by their true rows; "samples" is the mean over the rows of
        indicator matrices; None gives each class's figure. Left out, it is None with a
        ``FutureWarning``, since scikit-learn is changing its default.
    warn_for : collection of {"precision", "recall", "f-score"}
        The figures that warn when they are undefined.
    sample_weight : array-like of shape (n_rows,), optional
        What each row counts for.
    zero_division : {"warn", 0, 1, NaN}, default "warn"
        The value of a figure whose denominator is zero. "warn" is 0 with a warning, and NaN is left
        out of averages.

    Returns
    -------
    precision, recall, f_score : float, or ndarray of shape (n_classes,) if `average` is None
    support : None, or ndarray of shape (n_classes,) if `average` is None

    Examples
    --------
    >>> from fastml.metrics import precision_recall_fscore_support
    >>> precision_recall_fscore_support([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0], average="binary")
    (1.0, 0.25, 0.4, None)
    """
    owner = "precision_recall_fscore_support"
    if average == "warn":
        warn(
            "Pass `average`: its default follows scikit-learn's, from None to 'binary' in 1.12.",
            FutureWarning,
        )
        average = None
    rates = PRECISION, RECALL, f_score(beta, owner)
    chosen = select(owner, y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    quietly = 0 if zero_division == "warn" else zero_division
    precision, recall, f = (
        chosen.rate(rate, zero_division if rate.name in warn_for else quietly) for rate in rates
    )
    return precision, recall, f, supports(chosen.cells) if average is None else None


@register("labels", True, variants=_AVERAGES)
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
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    labels, pos_label, average, sample_weight, zero_division
        As in :func:`precision_recall_fscore_support`, but `average` is "binary" by default.

    Returns
    -------
    float, or ndarray of shape (n_classes,) if `average` is None

    Examples
    --------
    >>> from fastml.metrics import precision_score
    >>> precision_score([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0])
    1.0
    """
    chosen = select(
        "precision_score", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
    )
    return chosen.rate(PRECISION, zero_division)


@register("labels", True, variants=_AVERAGES)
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
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    labels, pos_label, average, sample_weight, zero_division
        As in :func:`precision_recall_fscore_support`, but `average` is "binary" by default.

    Returns
    -------
    float, or ndarray of shape (n_classes,) if `average` is None

    Examples
    --------
    >>> from fastml.metrics import recall_score
    >>> recall_score([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0])
    0.25
    """
    chosen = select("recall_score", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    return chosen.rate(RECALL, zero_division)


@register("labels", True, variants=_AVERAGES)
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
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    labels, pos_label, average, sample_weight, zero_division
        As in :func:`precision_recall_fscore_support`, but `average` is "binary" by default.

    Returns
    -------
    float, or ndarray of shape (n_classes,) if `average` is None

    Examples
    --------
    >>> from fastml.metrics import specificity_score
    >>> specificity_score([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0])
    1.0
    """
    chosen = select(
        "specificity_score", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division
    )
    return chosen.rate(SPECIFICITY, zero_division)


@register("labels", True, variants=_AVERAGES)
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
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    labels, pos_label, average, sample_weight, zero_division
        As in :func:`precision_recall_fscore_support`, but `average` is "binary" by default.

    Returns
    -------
    float, or ndarray of shape (n_classes,) if `average` is None

    Examples
    --------
    >>> from fastml.metrics import f1_score
    >>> f1_score([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0])
    0.4
    """
    chosen = select("f1_score", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    return chosen.rate(F1, zero_division)


@register("labels", True, variants=_AVERAGES)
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
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    beta : float
        How many times more recall matters than precision.
    labels, pos_label, average, sample_weight, zero_division
        As in :func:`precision_recall_fscore_support`, but `average` is "binary" by default.

    Returns
    -------
    float, or ndarray of shape (n_classes,) if `average` is None

    Examples
    --------
    >>> from fastml.metrics import fbeta_score
    >>> fbeta_score([0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 0, 0], beta=0.5)
    0.625
    """
    chosen = select("fbeta_score", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)
    return chosen.rate(f_score(beta, "fbeta_score"), zero_division)
