"""Log loss, the Brier score, and the share of each that a model explains."""

import math
from typing import Any, Literal

import numpy as np

from fastml._inputs.parameters import BOOLEAN, one_of
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn, warn_undefined
from fastml.metrics._losses.forecasts import Forecasts
from fastml.metrics._losses.sums import row_log_losses, row_squared_errors
from fastml.metrics._registry import register

_SCALE_BY_HALF = one_of("auto") | BOOLEAN


def _log_losses(y_true: Data, y_proba: Data, labels: Data, **_: Any) -> Array:
    rows = Forecasts.read(y_true, y_proba, None, labels)
    return row_log_losses(rows.truth, rows.scores)


@register("probabilities", False, of_rows=_log_losses)
def log_loss(
    y_true: Data,
    y_proba: Data = None,
    *,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: Data = None,
    y_pred: Data = "deprecated",
) -> float:
    """The mean negative natural logarithm of the probability given to each row's true class.

    Probabilities are held one machine epsilon of their dtype away from 0 and 1.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_classes)
        True labels, or an indicator matrix.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        A column for each class, sorted or, in a frame, named for it; or, of two classes, the greater
        one's alone.
    normalize : bool, default=True
        If False, give the sum over the rows.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    labels : array-like, optional
        The classes of the columns, in order, when `y_true` lacks some.
    y_pred : array-like
        The name that `y_proba` had before scikit-learn 1.9. Using it warns.

    Returns
    -------
    float
        The loss, which is 0 at best.

    Examples
    --------
    >>> from fastml.metrics import log_loss
    >>> round(log_loss(["ham", "spam", "spam"], [0.1, 0.8, 0.6]), 4)
    0.2798
    """
    BOOLEAN.check(normalize, "normalize", "log_loss")
    sums = Forecasts.read(y_true, _either_name(y_proba, y_pred), sample_weight, labels).sums()
    return sums.log_loss / sums.weight if normalize else sums.log_loss


def _brier_losses(
    y_true: Data, y_proba: Data, pos_label: Any, labels: Data, scale_by_half: bool | Literal["auto"]
) -> Array:
    rows = Forecasts.read(y_true, y_proba, None, labels, pos_label)
    return _brier_scale(rows.scores, scale_by_half) * row_squared_errors(rows.truth, rows.scores)


@register("probabilities", False, aliases=("brier_score",), of_rows=_brier_losses)
def brier_score_loss(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    labels: Data = None,
    scale_by_half: bool | Literal["auto"] = "auto",
) -> float:
    """The mean squared distance between the predicted probabilities and what happened.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_classes)
        True labels, or an indicator matrix.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
        The probability of `pos_label`, or a column for each class, sorted or, in a frame, named for it.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    pos_label : label, optional
        The class that a single column of probabilities is about. By default 1 among 0, 1 and -1, or
        else the greater number; strings need it.
    labels : array-like, optional
        The classes of the columns, in order, when `y_true` lacks some.
    scale_by_half : bool or "auto", default="auto"
        Halve the sum over the classes, so that it runs from 0 to 1. "auto" does so for two classes.

    Returns
    -------
    float
        The loss, which is 0 at best.

    Examples
    --------
    >>> from fastml.metrics import brier_score_loss
    >>> brier_score_loss([0, 1], [0.25, 0.5])
    0.15625
    """
    _SCALE_BY_HALF.check(scale_by_half, "scale_by_half", "brier_score_loss")
    rows = Forecasts.read(y_true, y_proba, sample_weight, labels, pos_label)
    sums = rows.sums()
    return _brier_scale(rows.scores, scale_by_half) * sums.squared_error / sums.weight


@register("probabilities", True)
def d2_log_loss_score(
    y_true: Data,
    y_proba: Data = None,
    *,
    sample_weight: Data = None,
    labels: Data = None,
    y_pred: Data = "deprecated",
) -> float:
    """The share of log loss that is saved over always predicting the classes' observed rates.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_classes)
        True labels, or an indicator matrix.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        A column for each class, sorted or, in a frame, named for it; or, of two classes, the greater
        one's alone.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    labels : array-like, optional
        The classes of the columns, in order, when `y_true` lacks some.
    y_pred : array-like
        The name that `y_proba` had before scikit-learn 1.9. Using it warns.

    Returns
    -------
    float
        1 at best, 0 if no better than that, and negative if worse. NaN for one row, or one class.

    Examples
    --------
    >>> from fastml.metrics import d2_log_loss_score
    >>> round(d2_log_loss_score(["ham", "spam", "spam"], [0.1, 0.8, 0.6]), 4)
    0.5605
    """
    rows = Forecasts.read(y_true, _either_name(y_proba, y_pred), sample_weight, labels, lone_row_ok=True)
    sums, totals = rows.sums(), rows.class_totals()
    totals = totals[totals > 0]
    whole = sums.weight if rows.truth.ndim == 2 else totals.sum()
    return _explained(sums.log_loss, -(totals * np.log(totals / whole)).sum())


@register("probabilities", True)
def d2_brier_score(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    labels: Data = None,
) -> float:
    """The share of the Brier score that is saved over always predicting the classes' observed rates.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_classes)
        True labels, or an indicator matrix.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
        The probability of `pos_label`, or a column for each class, sorted or, in a frame, named for it.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    pos_label : label, optional
        The class that a single column of probabilities is about. By default 1 among 0, 1 and -1, or
        else the greater number; strings need it.
    labels : array-like, optional
        The classes of the columns, in order, when `y_true` lacks some.

    Returns
    -------
    float
        1 at best, 0 if no better than that, and negative if worse. NaN for one row, or one class.

    Examples
    --------
    >>> from fastml.metrics import d2_brier_score
    >>> d2_brier_score([0, 1], [0.25, 0.5])
    0.375
    """
    rows = Forecasts.read(y_true, y_proba, sample_weight, labels, pos_label, lone_row_ok=True)
    sums, totals = rows.sums(), rows.class_totals()
    whole = sums.weight if rows.truth.ndim == 2 else totals.sum()
    baseline = (totals * ((whole - totals) / whole)).sum()
    return _explained(_brier_scale(rows.scores, False) * sums.squared_error, baseline)


def _explained(loss: float, baseline: float) -> float:
    if not baseline:
        warn_undefined(
            "The D^2 score is undefined, and set to NaN: it needs two samples of different classes."
        )
        return math.nan
    # The two are summed in different ways, so the baseline itself may differ from it by rounding.
    return 0.0 if math.isclose(loss, baseline, rel_tol=1e-14) else float(1 - loss / baseline)


def _either_name(y_proba: Data, y_pred: Data) -> Data:
    if isinstance(y_pred, str) and y_pred == "deprecated":
        return y_proba
    if y_proba is not None:
        raise ValueError("y_pred is the former name of y_proba; pass only y_proba.")
    warn("y_pred is the former name of y_proba, and goes when scikit-learn's does, in 1.11.", FutureWarning)
    return y_pred


def _brier_scale(scores: Array, scale_by_half: bool | Literal["auto"]) -> float:
    """What turns the squared error of the given columns into the Brier score."""
    halve = scores.shape[1:] <= (2,) if scale_by_half == "auto" else scale_by_half
    whole = 2.0 if scores.ndim == 1 else 1.0  # the class without a column misses by as much
    return whole / 2 if halve else whole
