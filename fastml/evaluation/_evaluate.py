"""`evaluate`: every figure of a classifier's scores, from one ranking."""

import math
from typing import Any

from fastml._inputs.binary import (
    Classes,
    in_safe_range,
    listed,
    positive_label,
    read_classes,
    read_scores,
    weights_for,
)
from fastml._inputs.score_matrices import ScoreMatrix, class_columns
from fastml._inputs.slices import Slicing, read_groups, read_slicing
from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn
from fastml.evaluation._binary import BinaryEvaluation, measure, two_labels
from fastml.evaluation._multiclass import MulticlassEvaluation
from fastml.evaluation._result import Evaluation
from fastml.evaluation._settings import Settings
from fastml.metrics._areas import warn_one_class


def evaluate(
    y_true: Data,
    y_score: Data,
    *,
    threshold: float | None = None,
    cost_fp: float = 1,
    cost_fn: float = 1,
    pos_label: Any = None,
    sample_weight: Data = None,
    groups: Data = None,
    by: Data = None,
    labels: Data = None,
) -> Evaluation:
    """Every figure of a classifier's scores, with intervals, in about the time of one sort.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        True labels.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        The score of the positive class, or a column for each class. Scores that all lie in
        [0, 1] are read as probabilities.
    threshold : float, optional
        Predict positive at or above this score. For probabilities the default is
        ``cost_fp / (cost_fp + cost_fn)``; for other scores there is none.
    cost_fp, cost_fn : float, default=1
        What one false positive and one false negative cost.
    pos_label : label, optional
        The positive class. Needed unless the two labels are 0/1, -1/+1 or booleans.
    sample_weight : array-like of shape (n_samples,), optional
        Sampling weights: how much of the population a row stands for. Only their ratios affect
        the intervals.
    groups : array-like of shape (n_samples,), optional
        Marks rows that belong together, such as a patient's visits. It affects only the intervals.
    by : column, or frame, dict or list of columns, optional
        Also evaluate each slice of rows that share these keys; see ``Evaluation.slices``.
    labels : array-like, optional
        The classes of the columns of a score matrix. The default is the sorted labels of `y_true`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> import fastml
    >>> result = fastml.evaluate([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9], cost_fn=3)
    >>> result.roc_auc, result.threshold, result.recall, result.at(0.7).recall
    (0.75, 0.25, 1.0, 0.5)
    """
    settings = Settings.read(threshold, cost_fp, cost_fn, "evaluate")
    classes, scores = read_classes(y_true), read_scores(y_score)
    weights = in_safe_range(weights_for(classes, scores, sample_weight, negative_ok=False), rescale=False)
    groups = read_groups(groups, len(scores))
    slicing = None if by is None else read_slicing(by, len(scores))
    return evaluate_read(classes, scores, weights, settings, pos_label, labels, groups, slicing)


def evaluate_read(
    classes: Classes,
    scores: Array,
    weights: Array | None,
    settings: Settings,
    pos_label: Any,
    labels: Data,
    groups: Array | None,
    slicing: Slicing | None,
) -> Evaluation:
    """`evaluate`, once its arguments have been read."""
    problem, names = _as_problem(classes, scores, weights, pos_label, labels)
    if isinstance(problem, Rows):
        return checked(BinaryEvaluation(measure(problem, settings, groups, slicing)[0], names))
    return checked(MulticlassEvaluation(problem, names, settings, groups, slicing))


def _as_problem(
    classes: Classes, scores: Array, weights: Array | None, pos_label: Any, labels: Data
) -> tuple[Rows | ScoreMatrix, list[Any]]:
    """Two-class rows with their negative and positive label, or a matrix with its columns' labels."""
    names = classes.levels
    if scores.ndim == 2:
        names, codes = class_columns(classes, scores, labels)
        matrix = ScoreMatrix(codes, scores, weights)
        if len(names) > 2 and pos_label is not None:
            raise ValueError(
                f"pos_label applies to two classes, and there are {len(names)}: {listed(names)}."
            )
        if len(names) > 2:
            return matrix, names
        if matrix.unnormalized() is not None:
            warn(
                "The two columns of y_score don't add up to 1, and only the positive class's is ranked. "
                "If they are logits, pass their softmax, or the positive class's column minus the other."
            )
    else:
        refuse_column_labels(labels)
    positive = positive_label(names, pos_label)
    scores = scores if scores.ndim == 1 else scores[:, names.index(positive)]
    return classes.rows(positive, scores, weights), two_labels(names, positive)


def refuse_column_labels(labels: Data) -> None:
    """Raise if `labels` is given with one score a row."""
    if labels is not None:
        raise ValueError("labels names the columns of a score matrix, but y_score has one score a row.")


def checked(evaluation: Evaluation) -> Evaluation:
    """The evaluation, after a warning if it has no AUC."""
    if math.isnan(evaluation.roc_auc):
        warn_one_class()
    return evaluation
