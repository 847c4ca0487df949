"""Confusion matrices, and the figures that take in all the classes at once."""

import math
from typing import Literal

import numpy as np

from fastml._inputs.parameters import BOOLEAN, NONE, Rule, one_of, real
from fastml._inputs.targets import IndicatorPair, Targets, read_chosen, read_targets
from fastml._primitives.counting.confusion import empty_table
from fastml._primitives.counting.factorize import encode
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn, warn_undefined
from fastml.metrics._rates import class_cells, row_cells
from fastml.metrics._registry import register

_NORMALIZE = NONE | one_of("true", "pred", "all")
_PENALTY = NONE | one_of("linear", "quadratic")
_KAPPA = Rule("NaN", lambda value: isinstance(value, float) and math.isnan(value)) | real(-1, 1)


@register("labels", None)
def confusion_matrix(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    sample_weight: Data = None,
    normalize: Literal["true", "pred", "all"] | None = None,
) -> Array:
    """Count the rows of each true class (down) that were given each predicted class (across).

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        True and predicted labels.
    labels : array-like, optional
        The classes to show, in order; rows with any other are left out. By default, all that occur,
        sorted. At most 32,768 classes.
    sample_weight : array-like of shape (n_rows,), optional
        What each row counts for.
    normalize : {"true", "pred", "all"}, optional
        Divide by the sum of each row, of each column, or of the matrix.

    Returns
    -------
    ndarray of shape (n_classes, n_classes)
        Integers, unless the weights are floats or the matrix is normalised.

    Examples
    --------
    >>> from fastml.metrics import confusion_matrix
    >>> confusion_matrix(["cat", "cat", "dog"], ["cat", "dog", "dog"])
    array([[1, 1],
           [0, 1]])
    """
    _NORMALIZE.check(normalize, "normalize", "confusion_matrix")
    table = _table(read_targets(y_true, y_pred, sample_weight), labels, "y_true")
    if len(table) == 1:
        warn("A single label was found, so the confusion matrix is 1 x 1. Pass `labels` to fix its shape.")
    if normalize is None:
        return table
    sums = table.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    shares: Array = np.divide(table, sums, out=np.zeros(table.shape), where=sums != 0)
    return shares


@register("labels", None)
def multilabel_confusion_matrix(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, labels: Data = None, samplewise: bool = False
) -> Array:
    """Give each class against the rest its own matrix, ``[[TN, FP], [FN, TP]]``.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    sample_weight : array-like of shape (n_rows,), optional
        What each row counts for.
    labels : array-like, optional
        The classes, or columns, to show, in order. By default, all that occur, sorted.
    samplewise : bool, default False
        For indicator matrices, give one matrix for each row instead.

    Returns
    -------
    ndarray of shape (n_classes, 2, 2) or (n_rows, 2, 2)

    Examples
    --------
    >>> from fastml.metrics import multilabel_confusion_matrix
    >>> multilabel_confusion_matrix([[1, 0], [1, 1]], [[1, 1], [0, 1]]).tolist()
    [[[0, 0], [1, 1]], [[0, 1], [0, 1]]]
    """
    BOOLEAN.check(samplewise, "samplewise", "multilabel_confusion_matrix")
    targets = read_targets(y_true, y_pred, sample_weight)
    if samplewise:
        cells, weights = row_cells(targets, labels)
        cells = cells if weights is None else cells * weights[:, None]
    else:
        cells = class_cells(targets, targets.per_class(), labels)
    return cells.reshape(-1, 2, 2)


@register("labels", True)
def accuracy_score(
    y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None
) -> float:
    """The share of rows predicted rightly. A multilabel row must match in every column.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    normalize : bool, default True
        If False, give the number, or weight, of those rows.
    sample_weight : array-like of shape (n_rows,), optional
        What each row counts for.

    Returns
    -------
    float

    Examples
    --------
    >>> from fastml.metrics import accuracy_score
    >>> accuracy_score([0, 1, 2, 2], [0, 1, 2, 0])
    0.75
    """
    BOOLEAN.check(normalize, "normalize", "accuracy_score")
    right, wrong = _right_and_wrong(read_targets(y_true, y_pred, sample_weight))
    return _share(right, wrong) if normalize else right


@register("labels", False, aliases=("error_rate",))
def zero_one_loss(y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None) -> float:
    """The share of rows predicted wrongly. One wrong column makes a multilabel row wrong.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,) or (n_rows, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    normalize : bool, default True
        If False, give the number, or weight, of those rows.
    sample_weight : array-like of shape (n_rows,), optional
        What each row counts for.

    Returns
    -------
    float

    Examples
    --------
    >>> from fastml.metrics import zero_one_loss
    >>> zero_one_loss([0, 1, 2, 2], [0, 1, 2, 0])
    0.25
    """
    BOOLEAN.check(normalize, "normalize", "zero_one_loss")
    right, wrong = _right_and_wrong(read_targets(y_true, y_pred, sample_weight))
    return _share(wrong, right) if normalize else wrong


@register("labels", True)
def balanced_accuracy_score(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, adjusted: bool = False
) -> float:
    """The mean of the true classes' recalls.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        True and predicted labels.
    sample_weight : array-like of shape (n_rows,), optional
        What each row counts for.
    adjusted : bool, default False
        Rescale so that guessing scores 0.

    Returns
    -------
    float

    Examples
    --------
    >>> from fastml.metrics import balanced_accuracy_score
    >>> balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    BOOLEAN.check(adjusted, "adjusted", "balanced_accuracy_score")
    _, _, fn, tp = _single_label_cells(read_targets(y_true, y_pred, sample_weight)).T
    support = tp + fn
    if not support.all():
        warn("y_pred contains classes not in y_true; balanced accuracy leaves them out.")
        tp, support = tp[support != 0], support[support != 0]
    recalled, n_classes = float((tp / support).sum()), len(support)
    if n_classes <= adjusted:
        warn_undefined("Balanced accuracy is undefined, and set to NaN: y_true has too few classes.")
        return math.nan
    return (recalled - 1) / (n_classes - 1) if adjusted else recalled / n_classes


@register("labels", True, aliases=("mcc",))
def matthews_corrcoef(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The correlation of true and predicted classes, from -1 to 1; 0 if either is constant.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        True and predicted labels.
    sample_weight : array-like of shape (n_rows,), optional
        What each row counts for.

    Returns
    -------
    float

    Examples
    --------
    >>> from fastml.metrics import matthews_corrcoef
    >>> matthews_corrcoef([0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1, 1])
    0.5
    """
    tn, fp, fn, tp = _rescaled(_single_label_cells(read_targets(y_true, y_pred, sample_weight))).T
    spread = _unlike_pairs(tp + fn) * _unlike_pairs(tp + fp)
    if spread <= 0:
        return 0.0
    return min(max(float((tp * tn - fp * fn).sum()) / math.sqrt(spread), -1.0), 1.0)


@register("labels", True)
def cohen_kappa_score(
    y1: Data,
    y2: Data,
    *,
    labels: Data = None,
    weights: Literal["linear", "quadratic"] | None = None,
    sample_weight: Data = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """How far two raters agree beyond chance: 1 is always, 0 is no more than chance.

    Parameters
    ----------
    y1, y2 : array-like of shape (n_rows,)
        The two raters' labels.
    labels : array-like, optional
        The classes to count, in order; rows with any other are left out. By default, all that occur,
        sorted. At most 32,768 classes.
    weights : {"linear", "quadratic"}, optional
        Penalise a disagreement by the distance between the two classes' positions, or by its square.
    sample_weight : array-like of shape (n_rows,), optional
        What each row counts for.
    replace_undefined_by : float, default NaN
        The answer, given with a warning, when chance alone would give no disagreement.

    Returns
    -------
    float

    Examples
    --------
    >>> from fastml.metrics import cohen_kappa_score
    >>> cohen_kappa_score(["no", "no", "yes", "yes"], ["no", "yes", "yes", "yes"])
    0.5
    """
    _PENALTY.check(weights, "weights", "cohen_kappa_score")
    _KAPPA.check(replace_undefined_by, "replace_undefined_by", "cohen_kappa_score")
    table = _rescaled(_table(read_targets(y1, y2, sample_weight, ("y1", "y2")), labels, "y1"))
    # A penalty depends on the distance alone, so each row of penalties is a window on one vector.
    distances = np.abs(np.arange(1.0 - len(table), len(table)))
    line = np.sign(distances) if weights is None else distances if weights == "linear" else distances**2
    penalties = np.lib.stride_tricks.sliding_window_view(line, len(table))[::-1]
    first, second = table.sum(axis=1), table.sum(axis=0)
    by_chance = (first * np.einsum("ij,j->i", penalties, second)).sum()
    if not by_chance:
        warn_undefined(
            f"Cohen's kappa is undefined, and set to {replace_undefined_by}: y1 and y2 use one label "
            "between them, or none of `labels` on the same row."
        )
        return replace_undefined_by
    return float(1 - np.einsum("ij,ij->", penalties, table) * first.sum() / by_chance)


def _multilabel_error() -> ValueError:
    return ValueError("This metric takes one label a row; indicator matrices are not supported.")


def _single_label_cells(targets: Targets) -> Array:
    if isinstance(targets, IndicatorPair):
        raise _multilabel_error()
    return targets.per_class().cells


def _table(targets: Targets, labels: Data, truth_name: str) -> Array:
    """The confusion matrix of all the labels, or of the chosen ones in their order."""
    if isinstance(targets, IndicatorPair):
        raise _multilabel_error()
    if labels is None:
        return targets.confusion().table
    chosen = read_chosen(labels)
    if len(set(chosen.tolist())) < len(chosen):
        raise ValueError(f"labels must be distinct, got {chosen}.")
    confusion = targets.confusion(chosen)
    places = encode(confusion.labels, chosen)
    kept = places >= 0
    table = empty_table(len(chosen), confusion.table.dtype)
    table[np.ix_(places[kept], places[kept])] = confusion.table[np.ix_(kept, kept)]
    if not table.any() and not targets.truth_has_any(chosen):
        raise ValueError(f"None of the labels {chosen} occurs in {truth_name}; at least one must.")
    return table


def _right_and_wrong(targets: Targets) -> tuple[float, float]:
    if not isinstance(targets, IndicatorPair):
        _, _, wrong, right = targets.per_class().cells.sum(axis=0).tolist()
        return float(right), float(wrong)
    _, fp, fn, _ = targets.per_row().T
    missed = (fp | fn) != 0
    if targets.weights is None:
        return float(np.count_nonzero(~missed)), float(np.count_nonzero(missed))
    return float((targets.weights * ~missed).sum()), float((targets.weights * missed).sum())


def _share(part: float, rest: float) -> float:
    if not part + rest:
        raise ValueError("sample_weight sums to zero, so no share of it is defined.")
    return part / (part + rest)


def _rescaled(counts: Array) -> Array:
    """Counts over a power of two near their largest, which is exact and keeps products in range."""
    rescaled: Array = np.ldexp(counts, -math.frexp(counts.max())[1])
    return rescaled


def _unlike_pairs(sizes: Array) -> float:
    """The weight of ordered pairs of rows in different classes, summed without cancellation."""
    return 2 * float((sizes[1:] * sizes[:-1].cumsum()).sum())
