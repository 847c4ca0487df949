"""Log loss and the Brier score."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from fastml._inputs.binary import read_scores
from fastml._inputs.columns import Column
from fastml._inputs.labels import check_labels, factorize_column
from fastml._inputs.matrices import read_dense
from fastml._inputs.parameters import BOOLEAN, one_of
from fastml._inputs.targets import read_chosen, read_indicators
from fastml._inputs.vectors import check_lengths, read_weights, refuse_nonfinite, shown
from fastml._primitives.counting.factorize import encode, factorize, recode
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn
from fastml.metrics._losses.sums import (
    ProbabilitySums,
    merge_sums,
    row_log_losses,
    row_squared_errors,
    sum_class_probabilities,
    sum_probabilities,
)
from fastml.metrics._registry import register

_SCALE_BY_HALF = one_of("auto") | BOOLEAN


@register("probabilities", False)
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
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        True labels, or an indicator matrix.
    y_proba : array-like of shape (n_rows, n_classes) or (n_rows,)
        A column for each class, in sorted order; or, of two classes, the greater one's alone.
    normalize : bool, default True
        If False, give the sum over the rows.
    sample_weight : array-like of shape (n_rows,), optional
        What each row counts for.
    labels : array-like, optional
        All the classes, when `y_true` lacks some.
    y_pred : array-like
        The name that `y_proba` had before scikit-learn 1.9. Using it warns.

    Returns
    -------
    float

    Examples
    --------
    >>> from fastml.metrics import log_loss
    >>> round(log_loss(["ham", "spam", "spam"], [0.1, 0.8, 0.6]), 4)
    0.2798
    """
    BOOLEAN.check(normalize, "normalize", "log_loss")
    if not (isinstance(y_pred, str) and y_pred == "deprecated"):
        if y_proba is not None:
            raise ValueError("y_pred is the former name of y_proba; pass only y_proba.")
        warn(
            "y_pred is the former name of y_proba, and goes when scikit-learn's does, in 1.11.", FutureWarning
        )
        y_proba = y_pred
    truth, scores, weights = _read(y_true, y_proba, sample_weight)
    sums = _sums(_columns_of(truth, scores, labels), scores, weights)
    return sums.log_loss / sums.weight if normalize else sums.log_loss


@register("probabilities", False, aliases=("brier_score",))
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
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        True labels, or an indicator matrix.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_classes)
        The probability of `pos_label`, or a column for each class, in sorted order.
    sample_weight : array-like of shape (n_rows,), optional
        What each row counts for.
    pos_label : label, optional
        The class that a single column of probabilities is about. By default 1 among 0, 1 and -1, or
        else the greater number; strings need it.
    labels : array-like, optional
        All the classes of a matrix of probabilities, when `y_true` lacks some.
    scale_by_half : bool or "auto", default "auto"
        Halve the sum over the classes, so that it runs from 0 to 1. "auto" does so for two classes.

    Returns
    -------
    float

    Examples
    --------
    >>> from fastml.metrics import brier_score_loss
    >>> brier_score_loss([0, 1], [0.25, 0.5])
    0.15625
    """
    _SCALE_BY_HALF.check(scale_by_half, "scale_by_half", "brier_score_loss")
    truth, scores, weights = _read(y_true, y_proba, sample_weight)
    columns = _positives(truth, pos_label) if scores.ndim == 1 else _columns_of(truth, scores, labels)
    sums = _sums(columns, scores, weights)
    return _brier_scale(scores, scale_by_half) * sums.squared_error / sums.weight


def row_losses(
    metric: Callable[..., float],
    y_true: Data,
    y_proba: Data,
    *,
    labels: Data = None,
    pos_label: Any = None,
    scale_by_half: bool | Literal["auto"] = "auto",
) -> Array:
    """Each row's loss, whose mean is `log_loss` or `brier_score_loss`, for input that it has accepted."""
    truth, scores, _ = _read(y_true, y_proba, None)
    if metric is log_loss:
        return row_log_losses(_columns_of(truth, scores, labels), scores)
    columns = _positives(truth, pos_label) if scores.ndim == 1 else _columns_of(truth, scores, labels)
    return _brier_scale(scores, scale_by_half) * row_squared_errors(columns, scores)


def _brier_scale(scores: Array, scale_by_half: bool | Literal["auto"]) -> float:
    """What turns the squared error of the given columns into the Brier score."""
    halve = _n_classes(scores) == 2 if scale_by_half == "auto" else scale_by_half
    whole = 2.0 if scores.ndim == 1 else 1.0  # the class without a column misses by as much
    return whole / 2 if halve else whole


def _read(y_true: Data, y_proba: Data, sample_weight: Data) -> tuple[Column | Array, Array, Array | None]:
    truth, scores = read_dense(y_true, "y_true"), read_scores(y_proba, "y_proba")
    n_rows = check_lengths(y_true=truth, y_proba=scores)
    return truth, scores, read_weights(sample_weight, n_rows, negative_ok=True)


def _n_classes(scores: Array) -> int:
    return 2 if scores.ndim == 1 else int(scores.shape[1])


def _positives(truth: Column | Array, pos_label: Any) -> Array:
    if not isinstance(truth, Column):
        raise ValueError(f"y_proba is one column, so y_true must be too, but it has shape {truth.shape}.")
    classes, codes = factorize_column(check_labels(truth))
    present = classes.tolist()
    if len(present) > 2:
        raise ValueError(
            f"y_proba is one column, so y_true must be binary, but it has {len(present)} classes."
        )
    if pos_label is None:
        if classes.dtype.kind not in "biuf":
            raise ValueError(f"y_true holds {present}; pass pos_label to say which one y_proba is about.")
        pos_label = 1 if present in ([0], [-1]) else present[-1]
    if pos_label not in present:
        if len(present) == 2:
            raise ValueError(f"pos_label={shown(pos_label)} is not one of the labels, which are {present}.")
        return codes
    is_positive: Array = codes if present.index(pos_label) else codes ^ 1
    return is_positive


def _columns_of(truth: Column | Array, scores: Array, labels: Data) -> Array:
    """Each row's column of the scores, or the indicator matrix that was given."""
    if isinstance(truth, Column):
        classes, codes = factorize_column(check_labels(truth))
    else:
        classes, codes = np.arange(truth.shape[1]), truth
    source = "y_true"
    if labels is not None:
        source, given, found = "labels", read_chosen(labels), classes
        classes = factorize(given)[0]
        if not np.array_equal(classes, given):
            warn(f"The columns of y_proba are taken in sorted order, {classes}, but labels is {given}.")
        if isinstance(truth, Column):
            places = encode(found, classes)
            if places.min() < 0:
                raise ValueError(f"y_true holds {found[places < 0].tolist()}, which labels does not list.")
            codes = recode(codes, places)
        elif len(classes) != len(found):
            raise ValueError(f"y_true has {len(found)} columns, but labels has {len(classes)} classes.")
    if len(classes) != _n_classes(scores) or (scores.ndim == 1 and codes.ndim == 2):
        raise ValueError(
            f"y_proba, of shape {scores.shape}, is about {_n_classes(scores)} classes, but {source} has "
            f"{len(classes)}: {classes}. `labels` must list all the classes when y_true lacks some."
        )
    return codes


def _sums(truth: Array, scores: Array, weights: Array | None) -> ProbabilitySums:
    """`truth` is codes of the scores' columns (int8 for a single column), or an indicator matrix."""
    add_up: Callable[..., ProbabilitySums] = sum_class_probabilities
    if scores.ndim == 1:
        add_up, truth = sum_probabilities, truth.view(bool)

    def chunk(rows: slice) -> ProbabilitySums:
        actual = truth[rows] if truth.ndim == 1 else read_indicators(truth, "y_true", rows)
        return add_up(actual, scores[rows], None if weights is None else weights[rows])

    sums = merge_sums(run(chunk, row_chunks(len(scores), scores[:1].size)))
    if sums.n_outside:
        refuse_nonfinite(scores, "y_proba")
        place = tuple(np.argwhere((scores < 0) | (scores > 1))[0])
        raise ValueError(f"y_proba must hold probabilities, but row {place[0]} has {shown(scores[place])}.")
    if not sums.weight:
        raise ValueError("sample_weight sums to zero; at least one weight must be non-zero.")
    if sums.unnormalized:
        warn("Some rows of y_proba do not sum to one, as the probabilities of all the classes would.")
    return sums
