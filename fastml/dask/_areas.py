"""The exact areas under the ROC and precision-recall curves, of scores that are spread over a cluster."""

from typing import Any

import numpy as np

from fastml._inputs.binary import in_safe_range, listed, positive_label, read_classes
from fastml._inputs.parameters import NONE, one_of
from fastml._inputs.score_matrices import class_columns
from fastml._primitives.ranking.sums import Costs, average_precision_of, roc_auc_of
from fastml._runtime.types import Array, Data
from fastml.dask._census import Census, Reader, take_census, take_column_censuses
from fastml.dask._partitions import Partitions
from fastml.dask._ranking import summarize_spread
from fastml.evaluation._settings import Settings
from fastml.metrics._areas import averaged, warn_no_positives, warn_one_class

_AVERAGE = one_of("macro", "weighted") | NONE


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
    y_true : Dask array or series of shape (n_rows,)
        True labels. Of two, the greater is the positive one.
    y_score : Dask array, series or frame of shape (n_rows,) or (n_rows, n_classes)
        Scores. For more than two classes, probabilities in the order of the sorted labels.
    average : {"macro", "weighted"} or None, default="macro"
        How to combine more than two classes; None gives the figure of each.
    sample_weight : Dask array or series of shape (n_rows,), optional
        Row weights.
    multi_class : {"raise", "ovr"}, default="raise"
        More than two classes need "ovr": each is set against the rest, in a pass of its own.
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
    partitions = Partitions(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    if not has_many_columns(y_score):
        census = take_census(partitions)
        summary = _summarize(partitions, census, census.labels[-1])
    elif multi_class == "raise":
        raise ValueError("With more than two classes, multi_class must be 'ovr'.")
    else:
        summary = _each_class(partitions, labels, probabilities=True)
    if np.isnan(areas := roc_auc_of(summary)).any():
        warn_one_class()
    return _combined(areas, summary, average)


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
    y_true, y_score, average, sample_weight
        As for :func:`roc_auc_score`. Several classes are each set against the rest, on any scores.
    pos_label : label, default=1
        The positive one of two classes.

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
    partitions = Partitions(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    if not has_many_columns(y_score):
        census = take_census(partitions)
        summary = _summarize(partitions, census, positive_label(census.labels, pos_label))
    elif pos_label != 1:
        raise ValueError("pos_label applies only to a two-class target; leave it out.")
    else:
        summary = _each_class(partitions, None, probabilities=False)
    if np.isnan(areas := average_precision_of(summary)).any():
        warn_no_positives()
    return _combined(np.nan_to_num(areas), summary, average)


def has_many_columns(y_score: Data) -> bool:
    """Whether these are the scores of more than two classes."""
    return bool(y_score.ndim == 2 and y_score.shape[1] > 2)


def _summarize(partitions: Partitions, census: Census, positive: Any, column: int | None = None) -> Array:
    safe = in_safe_range(np.array([census.heaviest]), rescale=True)
    assert safe is not None
    reader = Reader.after(census, positive, weight_unit=census.heaviest / safe.item())
    return summarize_spread(
        partitions, census, reader._replace(column=column), Settings(None, Costs(1.0, 1.0))
    )[0]


def _each_class(partitions: Partitions, labels: Data, *, probabilities: bool) -> Array:
    """Each class against the rest. They go one by one, so that the cluster holds one column at a time."""
    censuses = take_column_censuses(partitions, probabilities=probabilities)
    shape = int(censuses[0].part.sums["n_rows"].sum()), len(censuses)
    names, _ = class_columns(read_classes(censuses[0].labels), np.broadcast_to(0, shape), labels)
    if names != sorted(names):
        raise ValueError(f"labels must be sorted, as the columns of y_score are; got {listed(names)}.")
    return np.concatenate([_summarize(partitions, censuses[j], name, j) for j, name in enumerate(names)])


def _combined(areas: Array, summary: Array, average: str | None) -> Any:
    if len(areas) == 1:
        return float(areas.item())
    return averaged(areas, summary["weight"][:, 1] if average == "weighted" else None, average)
