"""Confusion matrices, and the likelihood ratios that are read off one."""

from numbers import Real
from typing import Any, Literal

import numpy as np

from fastml._inputs.parameters import BOOLEAN, NONE, Rule, one_of
from fastml._inputs.targets import IndicatorPair, Targets, check_counted_coding, read_chosen, read_targets
from fastml._primitives.counting.confusion import count_zeros_and_ones, empty_table
from fastml._primitives.counting.factorize import encode
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn, warn_undefined
from fastml.metrics._rates import class_cells, row_cells
from fastml.metrics._registry import register

_NORMALIZE = NONE | one_of("true", "pred", "all")


def _is_replacement(value: Any) -> bool:
    ratios: Any = (value.get("LR+"), value.get("LR-")) if isinstance(value, dict) else (value, value)
    plus, minus = ratios
    are_numbers = all(isinstance(ratio, Real) for ratio in ratios)
    return are_numbers and not (plus < 1 or minus < 0 or minus > 1)


_REPLACEMENT = Rule("NaN, 1 or a dict with an 'LR+' of at least 1 and an 'LR-' from 0 to 1", _is_replacement)


def _confusion_matrix(
    targets: Targets, labels: Data, normalize: str | None, zero_division: float = 0
) -> Array:
    _NORMALIZE.check(normalize, "normalize", "confusion_matrix")
    table = chosen_table(targets, labels, "y_true")
    warn_if_one_label(len(table))
    if normalize is None:
        return table
    sums = table.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    return np.divide(table, sums, out=np.full(table.shape, float(zero_division)), where=sums != 0)


@register("labels", None, of_counts=_confusion_matrix)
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
    y_true, y_pred : array-like of shape (n_samples,)
        True and predicted labels.
    labels : array-like, optional
        The classes to show, in order; rows with any other are left out. By default, all that occur,
        sorted. At most 32,768 classes.
    sample_weight : array-like of shape (n_samples,), optional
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
    plain = labels is None and sample_weight is None and normalize is None
    if plain and (table := count_zeros_and_ones(y_true, y_pred)) is not None:
        return table
    return _confusion_matrix(read_targets(y_true, y_pred, sample_weight), labels, normalize)


def _class_matrices(targets: Targets, labels: Data, samplewise: bool) -> Array:
    BOOLEAN.check(samplewise, "samplewise", "multilabel_confusion_matrix")
    if samplewise:
        cells, weights = row_cells(targets, labels)
        cells = cells if weights is None else cells * weights[:, None]
    else:
        check_counted_coding(counts := targets.per_class(), labels)
        cells = class_cells(targets, counts, labels)
    return cells.reshape(-1, 2, 2)


@register("labels", None, of_counts=_class_matrices)
def multilabel_confusion_matrix(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, labels: Data = None, samplewise: bool = False
) -> Array:
    """Give each class against the rest its own matrix, ``[[TN, FP], [FN, TP]]``.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        True and predicted labels, or indicator matrices, dense or sparse.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    labels : array-like, optional
        The classes, or columns, to show, in order. By default, all that occur, sorted.
    samplewise : bool, default=False
        For indicator matrices, give one matrix for each row instead.

    Returns
    -------
    ndarray of shape (n_classes, 2, 2) or (n_samples, 2, 2)
        The matrices.

    Examples
    --------
    >>> from fastml.metrics import multilabel_confusion_matrix
    >>> multilabel_confusion_matrix([[1, 0], [1, 1]], [[1, 1], [0, 1]]).tolist()
    [[[0, 0], [1, 1]], [[0, 1], [0, 1]]]
    """
    return _class_matrices(read_targets(y_true, y_pred, sample_weight), labels, samplewise)


def _likelihood_ratios(targets: Targets, labels: Data, replace_undefined_by: Any) -> tuple[float, float]:
    _REPLACEMENT.check(replace_undefined_by, "replace_undefined_by", "class_likelihood_ratios")
    table = chosen_table(targets, labels, "y_true")
    if len(table) != 2 or (labels is not None and len(targets.per_class().labels) > 2):
        raise ValueError("Likelihood ratios need exactly two classes; pass `labels` if only one occurs.")
    (tn, fp), (fn, tp) = table.tolist()

    def ratio(name: str, positives: float, negatives: float) -> float:
        if negatives and tp + fn:
            return positives / (tp + fn) * ((tn + fp) / negatives)
        value = replace_undefined_by[name] if isinstance(replace_undefined_by, dict) else replace_undefined_by
        absent = "false positive" if name == "LR+" else "true negative"
        lack = f"There is no {absent}" if tp + fn else "No row is positive"
        warn_undefined(
            f"{lack}, so {name} is undefined, and set to {value}. `replace_undefined_by` chooses that."
        )
        return float(value)

    return ratio("LR+", tp, fp), ratio("LR-", fn, tn)


@register("labels", None, of_counts=_likelihood_ratios)
def class_likelihood_ratios(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    sample_weight: Data = None,
    replace_undefined_by: float | dict[str, float] = np.nan,
) -> tuple[float, float]:
    """How much a positive and a negative prediction each multiply the odds of the positive class.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        True and predicted labels, of two classes.
    labels : array-like, optional
        The negative class, then the positive one. By default they are sorted.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    replace_undefined_by : NaN, 1 or dict, default=NaN
        The answer, given with a warning, where a denominator is zero; or one each under "LR+" and "LR-".

    Returns
    -------
    positive, negative : float
        ``recall / (1 - specificity)`` and ``(1 - recall) / specificity``.

    Examples
    --------
    >>> from fastml.metrics import class_likelihood_ratios
    >>> class_likelihood_ratios([0, 0, 1, 1, 1, 1], [0, 1, 0, 1, 1, 1])
    (1.5, 0.5)
    """
    return _likelihood_ratios(read_targets(y_true, y_pred, sample_weight), labels, replace_undefined_by)


def chosen_table(targets: Targets, labels: Data, truth_name: str) -> Array:
    """The confusion matrix of all the labels, or of the chosen ones in their order."""
    if isinstance(targets, IndicatorPair):
        raise multilabel_error()
    chosen = None if labels is None else read_chosen(labels, distinct=True)
    check_counted_coding(confusion := targets.confusion(chosen), chosen)
    if chosen is None:
        return confusion.table
    places = encode(confusion.labels, chosen)
    kept = places >= 0
    table = empty_table(len(chosen), confusion.table.dtype)
    table[np.ix_(places[kept], places[kept])] = confusion.table[np.ix_(kept, kept)]
    if not table.any() and not targets.truth_has_any(chosen):
        raise ValueError(f"None of the labels {chosen} occurs in {truth_name}; at least one must.")
    return table


def multilabel_error() -> ValueError:
    return ValueError("This metric takes one label a row; indicator matrices are not supported.")


def warn_if_one_label(n_labels: int) -> None:
    """scikit-learn warns of this in every metric that it takes from a confusion matrix."""
    if n_labels == 1:
        warn("A single label was found in the true and predicted labels, so their confusion matrix is 1 x 1.")
