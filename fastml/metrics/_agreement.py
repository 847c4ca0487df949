"""The metrics that take in all the classes at once."""

import math
from typing import Any, Literal

import numpy as np

from fastml._inputs.parameters import BOOLEAN, NONE, Rule, one_of, real
from fastml._inputs.targets import IndicatorPair, Targets, check_counted_coding, read_targets
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn, warn_undefined
from fastml.metrics._matrices import chosen_table, multilabel_error, warn_if_one_label
from fastml.metrics._registry import register

_PENALTY = NONE | one_of("linear", "quadratic")
_KAPPA = Rule("NaN", lambda value: isinstance(value, float) and math.isnan(value)) | real(-1, 1)


def _accuracy(targets: Targets, normalize: bool) -> float:
    BOOLEAN.check(normalize, "normalize", "accuracy_score")
    right, wrong = _right_and_wrong(targets)
    return share_of(right, wrong) if normalize else right


@register("labels", True, of_counts=_accuracy)
def accuracy_score(
    y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None
) -> float:
    """The share of rows predicted rightly. A multilabel row must match in every column.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    normalize : bool, default=True
        If False, give the number, or weight, of those rows.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.

    Returns
    -------
    float
        The share, or the total, of right rows.

    Examples
    --------
    >>> from fastml.metrics import accuracy_score
    >>> accuracy_score([0, 1, 2, 2], [0, 1, 2, 0])
    0.75
    """
    return _accuracy(read_targets(y_true, y_pred, sample_weight), normalize)


def _zero_one(targets: Targets, normalize: bool) -> float:
    BOOLEAN.check(normalize, "normalize", "zero_one_loss")
    right, wrong = _right_and_wrong(targets)
    return share_of(wrong, right) if normalize else wrong


@register("labels", False, aliases=("error_rate",), of_counts=_zero_one)
def zero_one_loss(y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None) -> float:
    """The share of rows predicted wrongly. One wrong column makes a multilabel row wrong.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    normalize : bool, default=True
        If False, give the number, or weight, of those rows.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.

    Returns
    -------
    float
        The share, or the total, of wrong rows.

    Examples
    --------
    >>> from fastml.metrics import zero_one_loss
    >>> zero_one_loss([0, 1, 2, 2], [0, 1, 2, 0])
    0.25
    """
    return _zero_one(read_targets(y_true, y_pred, sample_weight), normalize)


def _hamming(targets: Targets) -> float:
    if not isinstance(targets, IndicatorPair):
        return _zero_one(targets, normalize=True)
    tn, fp, fn, tp = targets.per_class().cells.sum(axis=0).tolist()
    return share_of(fp + fn, tn + tp)


@register("labels", False, of_counts=_hamming)
def hamming_loss(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The share of labels predicted wrongly. Each column of a multilabel row counts by itself.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from fastml.metrics import hamming_loss
    >>> hamming_loss([[0, 1], [1, 1]], [[0, 1], [0, 1]])
    0.25
    """
    return _hamming(read_targets(y_true, y_pred, sample_weight))


def _balanced_accuracy(targets: Targets, adjusted: bool) -> float:
    BOOLEAN.check(adjusted, "adjusted", "balanced_accuracy_score")
    _, _, fn, tp = _single_label_cells(targets).T
    support = tp + fn
    if not support.all():
        warn("y_pred contains classes not in y_true; balanced accuracy leaves them out.")
        tp, support = tp[support != 0], support[support != 0]
    recalled, n_classes = float((tp / support).sum()), len(support)
    if n_classes <= adjusted:
        warn_undefined("Balanced accuracy is undefined, and set to NaN: y_true has too few classes.")
        return math.nan
    return (recalled - 1) / (n_classes - 1) if adjusted else recalled / n_classes


@register("labels", True, of_counts=_balanced_accuracy)
def balanced_accuracy_score(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, adjusted: bool = False
) -> float:
    """The mean of the true classes' recalls.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        True and predicted labels.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    adjusted : bool, default=False
        Rescale so that guessing scores 0.

    Returns
    -------
    float
        At most 1; NaN if `y_true` has too few classes.

    Examples
    --------
    >>> from fastml.metrics import balanced_accuracy_score
    >>> balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    return _balanced_accuracy(read_targets(y_true, y_pred, sample_weight), adjusted)


def _matthews(targets: Targets, zero_division: float = 0.0) -> float:
    tn, fp, fn, tp = _rescaled(_single_label_cells(targets)).T
    spread = _unlike_pairs(tp + fn) * _unlike_pairs(tp + fp)
    if spread <= 0:
        return zero_division
    return min(max(float((tp * tn - fp * fn).sum()) / math.sqrt(spread), -1.0), 1.0)


@register("labels", True, aliases=("mcc",), of_counts=_matthews)
def matthews_corrcoef(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The correlation of true and predicted classes, from -1 to 1; 0 if either is constant.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        True and predicted labels.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.

    Returns
    -------
    float
        The coefficient.

    References
    ----------
    Gorodkin (2004). Comparing two K-category assignments by a K-category correlation coefficient.
    Computational Biology and Chemistry 28.

    Examples
    --------
    >>> from fastml.metrics import matthews_corrcoef
    >>> matthews_corrcoef([0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 0, 1, 1, 1])
    0.5
    """
    return _matthews(read_targets(y_true, y_pred, sample_weight))


def _kappa(targets: Targets, labels: Data, weights: str | None, replace_undefined_by: float) -> float:
    _PENALTY.check(weights, "weights", "cohen_kappa_score")
    _KAPPA.check(replace_undefined_by, "replace_undefined_by", "cohen_kappa_score")
    if weights is not None and labels is None:
        labels = _declared_scale(targets)
    table = _rescaled(chosen_table(targets, labels, "y1"))
    warn_if_one_label(len(table))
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


@register("labels", True, of_counts=_kappa)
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
    y1, y2 : array-like of shape (n_samples,)
        The two raters' labels.
    labels : array-like, optional
        The classes to count, in order; rows with any other are left out. By default, all that occur,
        sorted, or the whole scale of an ordered categorical. At most 32,768 classes.
    weights : {"linear", "quadratic"}, optional
        Penalise a disagreement by the distance between the two classes' positions, or by its square.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    replace_undefined_by : float, default=NaN
        The answer, given with a warning, when chance alone would give no disagreement.

    Returns
    -------
    float
        Kappa.

    References
    ----------
    Cohen (1968). Weighted kappa. Psychological Bulletin 70.

    Examples
    --------
    >>> from fastml.metrics import cohen_kappa_score
    >>> cohen_kappa_score(["no", "no", "yes", "yes"], ["no", "yes", "yes", "yes"])
    0.5
    """
    return _kappa(read_targets(y1, y2, sample_weight, ("y1", "y2")), labels, weights, replace_undefined_by)


def _declared_scale(targets: Targets) -> list[Any] | None:
    """The order of the classes that the raters' ordered categoricals declare, if there is one."""
    if isinstance(targets, IndicatorPair) or not (scales := targets.scales):
        return None
    longest = max(scales, key=len)
    agree = all(scale == tuple(filter(set(scale).__contains__, longest)) for scale in scales)
    if not (agree and set(targets.per_class().labels.tolist()) <= set(longest)):
        raise ValueError(
            "A weighted kappa needs one order of all the classes, but the categories declare "
            f"{' and '.join(sorted(map(str, scales)))}. Pass the order as `labels`."
        )
    return list(longest)


def _single_label_cells(targets: Targets) -> Array:
    if isinstance(targets, IndicatorPair):
        raise multilabel_error()
    check_counted_coding(counts := targets.per_class())
    warn_if_one_label(len(counts.labels))
    return counts.cells


def _right_and_wrong(targets: Targets) -> tuple[float, float]:
    if not isinstance(targets, IndicatorPair):
        check_counted_coding(counts := targets.per_class())
        _, _, wrong, right = counts.cells.sum(axis=0).tolist()
        return float(right), float(wrong)
    _, fp, fn, _ = targets.per_row().T
    missed = (fp | fn) != 0
    if targets.weights is None:
        return float(np.count_nonzero(~missed)), float(np.count_nonzero(missed))
    return float((targets.weights * ~missed).sum()), float((targets.weights * missed).sum())


def share_of(part: float, rest: float) -> float:
    """The share of one of two sums of weights."""
    if not part + rest:
        raise ValueError("sample_weight sums to zero, so no share of it is defined.")
    return part / (part + rest)


def _rescaled(counts: Array) -> Array:
    """Counts over a power of two near their largest, which is exact and keeps products in range."""
    return np.ldexp(counts, -math.frexp(counts.max())[1])


def _unlike_pairs(sizes: Array) -> float:
    """The weight of ordered pairs of rows in different classes, summed without cancellation."""
    return 2 * float((sizes[1:] * sizes[:-1].cumsum()).sum())
