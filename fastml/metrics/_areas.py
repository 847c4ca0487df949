"""The areas under the ROC and precision-recall curves, for any kind of target."""

import math
from typing import Any

import numpy as np

from fastml._inputs.binary import Classes, listed, positive_label, read_vector
from fastml._inputs.parameters import NONE, one_of, real
from fastml._inputs.score_matrices import (
    ScoreMatrix,
    class_columns,
    first_unnormalized,
    read_column_labels,
    read_scored,
)
from fastml._primitives.counting.factorize import count_codes
from fastml._primitives.ranking import curves
from fastml._primitives.ranking.columns import class_blocks, end_to_end, transposed
from fastml._primitives.ranking.ranking import each_ranking, rank
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.steps import AUC
from fastml._primitives.ranking.sums import Costs, average_precision_of, roc_auc_of
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn, warn_undefined

_AVERAGE = one_of("macro", "micro", "samples", "weighted") | NONE
_MAX_FPR = NONE | real(0, 1, "right")
_MULTI_CLASS = one_of("raise", "ovr", "ovo")


def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    sample_weight: Data = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Data = None,
) -> Any:
    """The area under the ROC curve: the chance that a positive outranks a negative, a tie counting half.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_labels)
        True labels, or a 0/1 matrix. Of two labels, the greater is the positive one.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        Scores. For more than two classes, probabilities in the order of the sorted labels.
    average : {"macro", "weighted", "micro", "samples"} or None, default="macro"
        How to combine classes or labels; None gives the value of each.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights.
    max_fpr : float in (0, 1], optional
        Give the standardized partial area up to this false-positive rate.
    multi_class : {"raise", "ovr", "ovo"}, default="raise"
        With more than two classes: each against the rest, or each pair (Hand and Till).
    labels : array-like, optional
        The sorted labels of the columns of `y_score`, if `y_true` may lack some.

    Returns
    -------
    float or ndarray
        NaN, with a warning, where only one class is present.

    Examples
    --------
    >>> from fastml.metrics import roc_auc_score
    >>> roc_auc_score([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9])
    0.75
    """
    problem = read_roc_problem(y_true, y_score, average, sample_weight, max_fpr, multi_class, labels)
    limit = None if max_fpr == 1 else max_fpr
    if isinstance(problem, Rows):
        result = curves.roc_auc(problem) if limit is None else curves.partial_roc_auc(problem, limit)
        if math.isnan(result):
            warn_one_class()
        return result
    if multi_class == "ovo" and problem.truth.ndim == 1:
        return _one_vs_one(problem, average)
    if average == "samples":
        areas = row_aucs(problem, limit)
    elif limit is None:
        areas = roc_auc_of(_each_class(problem, average))
    else:
        areas = _partial_aucs(problem, limit, average)
    if np.isnan(areas).any():
        warn_one_class()
    return averaged(areas, _area_weights(problem, average), average)


def average_precision_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: Data = None,
) -> Any:
    """The mean, over positive rows, of the precision at their score; not interpolated.

    Parameters
    ----------
    y_true, y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        As for :func:`roc_auc_score`. Several classes are each set against the rest, on any scores.
    average : {"macro", "weighted", "micro", "samples"} or None, default="macro"
        How to combine classes or labels; None gives the value of each.
    pos_label : label, default=1
        The positive class of a two-class target.
    sample_weight : array-like of shape (n_samples,), optional
        Row weights.

    Returns
    -------
    float or ndarray
        0, with a warning, where no row is positive.

    Examples
    --------
    >>> from fastml.metrics import average_precision_score
    >>> average_precision_score([0, 1, 0, 0, 1], [0.1, 0.3, 0.5, 0.6, 0.9])
    0.75
    """
    problem = read_precision_problem(y_true, y_score, average, pos_label, sample_weight)
    if isinstance(problem, Rows):
        result = curves.average_precision(problem)
        if math.isnan(result):
            warn_no_positives()
        return 0.0 if math.isnan(result) else result
    if average == "samples":
        areas = row_precisions(problem)
    else:
        areas = average_precision_of(_each_class(problem, average))
    if np.isnan(areas).any():
        warn_no_positives()
    return averaged(np.nan_to_num(areas), _area_weights(problem, average), average)


def warn_one_class() -> None:
    warn_undefined("Only one class is present in y_true, so the ROC AUC is undefined.")


def warn_no_positives() -> None:
    warn("No positive class found in y_true, so the average precision is taken to be 0.")


def read_roc_problem(
    y_true: Data,
    y_score: Data,
    average: str | None = "macro",
    sample_weight: Data = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Data = None,
) -> Rows | ScoreMatrix:
    """The arguments of `roc_auc_score`, checked."""
    _AVERAGE.check(average, "average", "roc_auc_score")
    _MAX_FPR.check(max_fpr, "max_fpr", "roc_auc_score")
    _MULTI_CLASS.check(multi_class, "multi_class", "roc_auc_score")
    target, scores, weights = read_scored(y_true, y_score, sample_weight)
    if not isinstance(target, Classes):
        return ScoreMatrix(target, scores, weights)
    if len(target.labels) < 3 and scores.shape[1:] < (3,):
        scores = scores if scores.ndim == 1 else read_vector(scores)
        given = None if labels is None else read_column_labels(labels)
        if given and given != sorted({*given, *target.labels})[:2]:
            raise ValueError(
                f"labels must be the two classes, sorted, as the greater is positive; got {listed(given)}."
            )
        return target.rows(target.labels[-1], scores, weights)

    if max_fpr not in (None, 1):
        raise ValueError("max_fpr needs a two-class or multilabel target; this one has more classes.")
    if multi_class == "raise":
        raise ValueError("With more than two classes, multi_class must be 'ovr' or 'ovo'.")
    if average == "samples" or (multi_class, average) == ("ovo", "micro"):
        raise ValueError(f"average={average!r} does not go with multi_class={multi_class!r}.")
    _, truth = class_columns(target, scores, labels, y_score=y_score, sorted_only=True)
    matrix = ScoreMatrix(truth, scores, weights)
    if (row := first_unnormalized(scores, weights)) is not None:
        raise ValueError(
            f"With more than two classes, y_score must hold probabilities, but row {row} adds up to "
            f"{scores[row].sum():g}."
        )
    if multi_class == "ovo" and average is None:
        raise NotImplementedError("multi_class='ovo' needs average='macro' or 'weighted'.")
    if multi_class == "ovo" and weights is not None:
        raise ValueError("multi_class='ovo' takes no sample_weight.")
    return matrix


def read_precision_problem(
    y_true: Data, y_score: Data, average: str | None = "macro", pos_label: Any = 1, sample_weight: Data = None
) -> Rows | ScoreMatrix:
    """The arguments of `average_precision_score`, checked."""
    _AVERAGE.check(average, "average", "average_precision_score")
    target, scores, weights = read_scored(y_true, y_score, sample_weight)
    if isinstance(target, Classes) and len(target.labels) < 3:
        scores = scores if scores.ndim == 1 else read_vector(scores)
        return target.rows(positive_label(target.labels, pos_label), scores, weights)
    if pos_label != 1:
        raise ValueError("pos_label applies only to a two-class target; leave it out.")
    truth = class_columns(target, scores, y_score=y_score)[1] if isinstance(target, Classes) else target
    return ScoreMatrix(truth, scores, weights)


def averaged(areas: Array, weights: Array | None, average: str | None) -> Any:
    """The weighted mean, in which a weightless area counts for nothing even if it is undefined."""
    if average is None:
        return areas
    if weights is None:
        return float(areas.mean())
    return float(np.average(np.where(weights == 0, 0, areas), weights=weights)) if weights.sum() else 0.0


def _area_weights(matrix: ScoreMatrix, average: str | None) -> Array | None:
    if average == "samples":
        return matrix.weights
    return matrix.positives() if average == "weighted" else None


def _each_class(matrix: ScoreMatrix, average: str | None) -> Array:
    """The sums of each class against the rest or, for the micro average, of all their rows together."""
    if average == "micro":
        return rank(matrix.pooled()).sums
    n_rows, n_classes = matrix.scores.shape

    def rank_block(classes: slice) -> Array:
        truth = matrix.truth if matrix.truth.ndim == 1 else transposed(matrix.truth[:, classes])
        rows = Rows(truth, True, transposed(matrix.scores[:, classes]), matrix.weights)
        return rank(*end_to_end(truth, classes, rows, np.array([0, n_rows])), n_tasks=1).sums

    return np.concatenate(each_ranking(rank_block, class_blocks(n_classes, n_rows)))


def _partial_aucs(matrix: ScoreMatrix, max_fpr: float, average: str | None) -> Array:
    if average == "micro":
        return np.array([curves.partial_roc_auc(matrix.pooled(), max_fpr)])
    classes = range(matrix.scores.shape[1])
    return np.array(each_ranking(lambda j: curves.partial_roc_auc(matrix.column(j), max_fpr), classes))


def row_aucs(matrix: ScoreMatrix, max_fpr: float | None) -> Array:
    """The AUC within each row of a multilabel problem."""
    if max_fpr is None:
        return roc_auc_of(_each_row(matrix))
    each = (Rows(truth, True, scores) for truth, scores in zip(matrix.truth, matrix.scores))
    return np.array([curves.partial_roc_auc(row, max_fpr) for row in each])


def row_precisions(matrix: ScoreMatrix) -> Array:
    """The average precision within each row."""
    return average_precision_of(_each_row(matrix))


def _each_row(matrix: ScoreMatrix) -> Array:
    n_rows, n_classes = matrix.scores.shape
    return rank(matrix.pooled(weighted=False), np.arange(n_rows + 1) * n_classes).sums


def _one_vs_one(matrix: ScoreMatrix, average: str | None) -> float:
    """One ranking a class serves all its pairs: a negative's influence tells its AUC against that class."""
    n_rows, n_classes = matrix.scores.shape
    sizes = count_codes(matrix.truth, n_classes)
    present = sizes.nonzero()[0]
    if len(present) < 2:
        warn_one_class()
        return math.nan

    def against_each(j: int) -> Array:
        sums, placed, _ = rank(matrix.column(j), costs=Costs(1.0, 1.0), place=True)
        influences = count_codes(matrix.truth, n_classes, placed.influence[placed.steps, AUC])[present]
        return (roc_auc_of(sums) + influences * (n_rows - sizes[j]) / sizes[present]).clip(0, 1)

    return pairs_averaged(np.array(each_ranking(against_each, present.tolist())), sizes[present], average)


def pairs_averaged(areas: Array, sizes: Array, average: str | None) -> float:
    """The mean of `areas[a, b]`, the AUC of class a's scores against class b, over a != b."""
    weights = np.add.outer(sizes, sizes) if average == "weighted" else np.ones(areas.shape)
    np.fill_diagonal(weights, 0)
    return float(np.average(areas, weights=weights))
