"""Exact evaluation, and the two areas, of scores that are spread over a cluster."""

from dataclasses import replace
from functools import reduce
from typing import Any, NoReturn

import numpy as np

from fastml._core.curves import auc_from
from fastml._core.summary import Summary
from fastml._inputs.binary import in_safe_range, positive_label, read_vector
from fastml._runtime.types import Data
from fastml.dask._census import Census, Reader, take_census
from fastml.dask._partitions import Partitions
from fastml.dask._ranking import summarize_spread
from fastml.evaluation import Evaluation, Evaluator
from fastml.evaluation._binary import TwoClassEvaluation, two_labels
from fastml.evaluation._evaluate import checked
from fastml.evaluation._figures import BinaryFigures
from fastml.evaluation._settings import Settings
from fastml.metrics._areas import warn_no_positives, warn_one_class


def evaluate(
    y_true: Data,
    y_score: Data,
    *,
    threshold: float | None = None,
    cost_fp: float = 1,
    cost_fn: float = 1,
    pos_label: Any = None,
    sample_weight: Data = None,
    by: Data = None,
    max_bins: int | None = None,
) -> Evaluation:
    """:func:`fastml.evaluate` of Dask data, for two classes. No task holds all the rows.

    The rows are read twice and exchanged between the workers once; `by` adds one of each.

    Parameters
    ----------
    y_true, y_score : Dask array or series of shape (n_rows,)
        True labels, and the score of the positive class.
    threshold, cost_fp, cost_fn, pos_label
        As for :func:`fastml.evaluate`.
    sample_weight : Dask array or series of shape (n_rows,), optional
        Sampling weights.
    by : Dask array, series or frame, or a dict or list of columns, optional
        Also evaluate each slice of rows that share these keys. One slice may be of any size.
    max_bins : int, optional
        Read the rows once and move none, keeping this many bins of scores for each slice, as
        :class:`fastml.Evaluator` does. ``roc_auc_bounds`` then contains the exact AUC.

    Returns
    -------
    Evaluation
        Without `max_bins` it holds no scores, so it refuses curves, ``plot`` and ``at``.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastml.dask
    >>> y_true, y_score = da.from_array([0, 1, 0, 1], 2), da.from_array([0.1, 0.3, 0.6, 0.9], 2)
    >>> result = fastml.dask.evaluate(y_true, y_score, cost_fn=3)
    >>> result.roc_auc, result.threshold, result.recall
    (0.75, 0.25, 1.0)
    """
    settings = Settings.read(threshold, cost_fp, cost_fn, "evaluate")
    scored = {"y_true": y_true, "y_score": y_score, "sample_weight": sample_weight}
    partitions = Partitions(**scored, by=by)
    if max_bins is not None:
        blank = Evaluator(
            threshold=threshold, cost_fp=cost_fp, cost_fn=cost_fn, pos_label=pos_label, max_bins=max_bins
        )
        return partitions.fold(_into_bins, _merge_bins, blank).result()

    census = take_census(partitions, evaluating=True, pos_label=pos_label)
    in_safe_range(np.array([census.heaviest]), rescale=False)
    positive = positive_label(census.labels, pos_label)
    keys, sizes, sums = census.part.keys, census.part.n_rows, census.part.probability_sums
    settings = settings.resolved(sums is not None)

    unsliced = partitions if by is None else Partitions(**scored)
    summary = summarize_spread(unsliced, census, Reader.after(census, positive), settings)
    all_sums = None if sums is None else sums.sum(axis=1, keepdims=True)
    figures = BinaryFigures(summary, settings, sizes.sum(keepdims=True), all_sums, sample_weight is not None)
    sliced = None
    if by is not None:
        summary = summarize_spread(partitions, census, Reader.after(census, positive, sliced=True), settings)
        sliced = replace(figures, summary=summary, n_rows=sizes, probability_sums=sums)
    return checked(SpreadEvaluation(figures, sliced, keys, two_labels(census.labels, positive)))


def roc_auc_score(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> float:
    """The exact :func:`fastml.metrics.roc_auc_score` of Dask data, for two classes.

    Parameters
    ----------
    y_true, y_score : Dask array or series of shape (n_rows,)
        True labels, of which the greater is the positive one, and scores.
    sample_weight : Dask array or series of shape (n_rows,), optional
        Row weights.

    Returns
    -------
    float
        NaN, with a warning, if only one class is present.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastml.dask
    >>> y_true, y_score = da.from_array([0, 1, 0, 1], 2), da.from_array([0.1, 0.3, 0.6, 0.9], 2)
    >>> fastml.dask.roc_auc_score(y_true, y_score)
    0.75
    """
    partitions = Partitions(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    census = take_census(partitions)
    summary = _summary_for_areas(partitions, census, census.labels[-1])
    if not summary.weight.all():
        warn_one_class()
        return np.nan
    return max(float(auc_from(summary.misranked, *summary.weight).item()), 0.0)


def average_precision_score(
    y_true: Data, y_score: Data, *, pos_label: Any = 1, sample_weight: Data = None
) -> float:
    """The exact :func:`fastml.metrics.average_precision_score` of Dask data, for two classes.

    Parameters
    ----------
    y_true, y_score : Dask array or series of shape (n_rows,)
        True labels, and scores.
    pos_label : label, default=1
        The positive class.
    sample_weight : Dask array or series of shape (n_rows,), optional
        Row weights.

    Returns
    -------
    float
        0, with a warning, if no row is positive.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastml.dask
    >>> y_true, y_score = da.from_array([0, 1, 0, 0, 1], 3), da.from_array([1, 3, 5, 6, 9], 3)
    >>> fastml.dask.average_precision_score(y_true, y_score)
    0.75
    """
    partitions = Partitions(y_true=y_true, y_score=y_score, sample_weight=sample_weight)
    census = take_census(partitions)
    summary = _summary_for_areas(partitions, census, positive_label(census.labels, pos_label))
    if not summary.weight[1].item():
        warn_no_positives()
        return 0.0
    return float((summary.precision / summary.weight[1]).clip(0, 1).item())


class SpreadEvaluation(TwoClassEvaluation):
    """The figures of rows whose scores stayed on the cluster."""

    def at(self, threshold: float) -> NoReturn:
        raise _no_scores("Another threshold", "Call fastml.dask.evaluate with that threshold")

    def roc_curve(self, *, drop_intermediate: bool = True) -> NoReturn:
        raise _no_scores("A ROC curve", _FOR_CURVES)

    def precision_recall_curve(self, *, drop_intermediate: bool = False) -> NoReturn:
        raise _no_scores("A precision-recall curve", _FOR_CURVES)

    def calibration_curve(self, n_bins: int = 10, strategy: str = "uniform") -> NoReturn:
        raise _no_scores("A calibration curve", _FOR_CURVES)

    def plot(self, figure: Any = None) -> NoReturn:
        raise _no_scores("A plot", _FOR_CURVES)


_FOR_CURVES = "Pass max_bins to fastml.dask.evaluate for the curves of binned scores"


def _no_scores(what: str, advice: str) -> ValueError:
    return ValueError(
        f"{what} needs the scores, and an exact evaluation of Dask data keeps none. {advice}, or use "
        "fastml.dask.confusion_matrix_at_thresholds for exact counts at any thresholds."
    )


def _summary_for_areas(partitions: Partitions, census: Census, positive: Any) -> Summary:
    safe = in_safe_range(np.array([census.heaviest]), rescale=True)
    assert safe is not None
    reader = Reader.after(census, positive, weight_unit=census.heaviest / safe.item())
    return summarize_spread(partitions, census, reader, Settings(None, (1.0, 1.0)))


def _into_bins(blank: Evaluator, y_true: Data, y_score: Data, sample_weight: Data, by: Data) -> Evaluator:
    # Merging it bins the rows that it has only buffered.
    return _merge_bins(
        [_like(blank).update(y_true, read_vector(y_score), sample_weight=sample_weight, by=by)]
    )


def _merge_bins(evaluators: list[Evaluator]) -> Evaluator:
    return reduce(Evaluator.merge, evaluators, _like(evaluators[0]))


def _like(evaluator: Evaluator) -> Evaluator:
    """An empty evaluator with the same settings."""
    names = "threshold", "cost_fp", "cost_fn", "pos_label", "max_bins"
    return Evaluator(**{name: getattr(evaluator, name) for name in names})
