"""The exact areas under the ROC and precision-recall curves, of scores that are spread over a cluster."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastml._inputs.binary import in_safe_range, positive_label, read_classes
from fastml._inputs.parameters import NONE, one_of
from fastml._inputs.score_matrices import column_labels, first_unnormalized
from fastml._inputs.vectors import read_weights, refuse_zero_weight
from fastml._primitives.ranking.steps import AREAS_ONLY
from fastml._primitives.ranking.sums import average_precision_of, roc_auc_of
from fastml._runtime.types import Array, Container, Data
from fastml.dask._partitions import Partitions
from fastml.dask._ranking import rank_partitions
from fastml.dask._stats import stand_in
from fastml.dask._survey import Found, Reader, read_partition, take_survey
from fastml.evaluation._reading.problem import problem_of
from fastml.evaluation._settings import Reading, Settings
from fastml.metrics._areas import (
    averaged,
    read_precision_problem,
    read_roc_problem,
    warn_no_positives,
    warn_one_class,
)

_AVERAGE = one_of("macro", "micro", "weighted") | NONE
_SETTINGS = Settings(None, AREAS_ONLY, "rank")


def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    sample_weight: Data = None,
    multi_class: str = "raise",
    labels: Data = None,
) -> Any:
    """The exact :func:`fastml.metrics.roc_auc_score` of Dask data.

    Parameters
    ----------
    y_true : Dask array, series or frame of shape (n_samples,) or (n_samples, n_labels)
        True labels, or a 0/1 matrix. Of two labels, the greater is the positive one.
    y_score : Dask array, series or frame of shape (n_samples,) or (n_samples, n_classes)
        Scores. For more than two classes, probabilities: in the order of the sorted labels, or in
        columns that are named for the classes.
    average : {"macro", "weighted", "micro"} or None, default="macro"
        How to combine classes or labels; None gives the value of each.
    sample_weight : Dask array or series of shape (n_samples,), optional
        Row weights.
    multi_class : {"raise", "ovr"}, default="raise"
        More than two classes need "ovr": each is set against the rest.
    labels : array-like, optional
        The sorted labels of the columns of `y_score`, if `y_true` may lack some.

    Returns
    -------
    float or ndarray
        NaN, with a warning, where only one class is present.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastml.dask
    >>> y_true, y_score = da.from_array([0, 1, 0, 1], 2), da.from_array([0.1, 0.3, 0.6, 0.9], 2)
    >>> fastml.dask.roc_auc_score(y_true, y_score)
    0.75
    """
    _AVERAGE.check(average, "average", "fastml.dask.roc_auc_score")
    one_of("raise", "ovr").check(multi_class, "multi_class", "fastml.dask.roc_auc_score")
    needs_scheme = multi_class == "raise" and stand_in(y_true, "y_true").size == 1
    if needs_scheme and stand_in(y_score, "y_score").size > 2:
        raise ValueError("With more than two classes, multi_class must be 'ovr'.")
    check = partial(read_roc_problem, average=average, multi_class=multi_class, labels=labels)
    reading = Reading.read(None, labels, None, None, "fastml.dask.roc_auc_score")
    sums = _sums(y_true, y_score, sample_weight, check, reading, pooled=average == "micro", normalized=True)
    if np.isnan(areas := roc_auc_of(sums)).any():
        warn_one_class()
    return _combined(areas, sums, average)


def average_precision_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    pos_label: Any = 1,
    sample_weight: Data = None,
) -> Any:
    """The exact :func:`fastml.metrics.average_precision_score` of Dask data.

    Parameters
    ----------
    y_true, y_score : Dask array, series or frame of shape (n_samples,) or (n_samples, n_classes)
        As for :func:`roc_auc_score`. Several classes are each set against the rest, on any scores.
    average : {"macro", "weighted", "micro"} or None, default="macro"
        How to combine classes or labels; None gives the value of each.
    pos_label : label, default=1
        The positive one of two classes.
    sample_weight : Dask array or series of shape (n_samples,), optional
        Row weights.

    Returns
    -------
    float or ndarray
        0, with a warning, where no row is positive.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastml.dask
    >>> y_true, y_score = da.from_array([0, 1, 0, 0, 1], 3), da.from_array([1, 3, 5, 6, 9], 3)
    >>> fastml.dask.average_precision_score(y_true, y_score)
    0.75
    """
    _AVERAGE.check(average, "average", "fastml.dask.average_precision_score")
    check = partial(read_precision_problem, average=average, pos_label=pos_label)
    reading = Reading(pos_label)
    sums = _sums(y_true, y_score, sample_weight, check, reading, pooled=average == "micro", normalized=False)
    if np.isnan(areas := average_precision_of(sums)).any():
        warn_no_positives()
    return _combined(np.nan_to_num(areas), sums, average)


def _sums(
    y_true: Data,
    y_score: Data,
    sample_weight: Data,
    check: Callable[..., Any],
    reading: Reading,
    *,
    pooled: bool,
    normalized: bool,
) -> Array:
    """Of each class. `check` is the in-memory function's reader, whose rules are applied to a row a label."""
    partitions = Partitions(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    scores = stand_in(y_score, "y_score")
    n_columns = scores.size
    reading, pos_label = Reading(labels=reading.labels if n_columns > 1 else None), reading.pos_label
    schema, heaviest, drawn = take_survey(partitions, partial(_read, reading, 1.0, normalized))
    refuse_zero_weight(np.array([heaviest]))
    labels = stand_in(y_true) if schema.multilabel else read_classes(schema.labels).labels
    check(labels, scores.take([0] * len(labels), axis=0) + 1 / n_columns)

    if n_columns == 1:
        reading = Reading(labels[-1] if pos_label is None else positive_label(labels, pos_label))
    safe = in_safe_range(np.array([heaviest]), rescale=True)
    assert safe is not None
    read = partial(_read, reading, heaviest / safe.item(), False)
    reader = Reader(read, schema, problem_of(schema, reading, [_SETTINGS]), {})
    sums = rank_partitions(partitions, reader, drawn, pooled=pooled)[0].sums
    if pooled or reader.problem.kind != "multiclass":
        return sums
    in_order = column_labels(scores, labels, reading.labels)  # the reader sorts named columns
    return sums[list(map(reader.problem.labels.index, in_order))]


def _read(
    reading: Reading,
    weight_unit: float,
    normalized: bool,
    y_true: Container,
    y_score: Container,
    sample_weight: Container,
) -> Found:
    """Unlike an evaluation, the areas take any two labels, and weights of any sign and size."""
    if reading.pos_label is None and y_score.shape[1:] in ((), (1,)):
        reading = Reading(read_classes(y_true).labels[-1])
    if (found := read_partition(reading, _SETTINGS, y_true, y_score)) is None:
        return None
    (batch, schema), weights = found, read_weights(sample_weight, found[0].n_entries, negative_ok=True)
    if normalized and schema.n_columns > 2 and not schema.multilabel:
        scores = batch.scores[0].T
        if (row := first_unnormalized(scores, weights)) is not None:
            raise ValueError(
                f"y_score must hold probabilities, but row {row} adds up to {scores[row].sum():g}."
            )
    if weights is not None and weight_unit != 1:
        weights = weights / weight_unit
    return batch._replace(weights=weights), schema


def _combined(areas: Array, sums: Array, average: str | None) -> Any:
    if len(areas) == 1:
        return float(areas.item())
    return averaged(areas, sums["weight"][:, 1] if average == "weighted" else None, average)
