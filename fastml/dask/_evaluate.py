"""Exact evaluation of scores that are spread over a cluster."""

from functools import reduce
from typing import Any

import numpy as np

from fastml._inputs.binary import in_safe_range, positive_label, read_vector
from fastml._runtime.types import Data
from fastml.dask._areas import has_many_columns
from fastml.dask._census import Reader, take_census
from fastml.dask._partitions import Partitions
from fastml.dask._ranking import summarize_spread
from fastml.evaluation import Evaluation, Evaluator
from fastml.evaluation._reading.problem import Problem
from fastml.evaluation._result import Notes
from fastml.evaluation._sample import Sample, whole
from fastml.evaluation._settings import Settings
from fastml.evaluation._statistics.base import Facts, Statistics
from fastml.evaluation._streaming.binned import summary_statistics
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
    settings = Settings.read(threshold, cost_fp, cost_fn, None, "evaluate")
    scored = {"y_true": y_true, "y_score": y_score, "sample_weight": sample_weight}
    partitions = Partitions(**scored, by=by)
    if has_many_columns(y_score):
        raise ValueError(
            f"fastml.dask.evaluate is for two classes, but y_score has {y_score.shape[1]} columns. For more, "
            "use roc_auc_score, average_precision_score and confusion_matrix of fastml.dask."
        )
    if max_bins is not None:
        blank = Evaluator(
            threshold=threshold, cost_fp=cost_fp, cost_fn=cost_fn, pos_label=pos_label, max_bins=max_bins
        )
        return partitions.fold(_into_bins, _merge_bins, blank).result()

    census = take_census(partitions, evaluating=True, pos_label=pos_label)
    in_safe_range(np.array([census.heaviest]), rescale=False)
    positive = positive_label(census.labels, pos_label)
    settings, dtype = settings.resolved("losses" in census.part.sums), census.part.entries.scores.dtype
    unseen = type(positive)(not positive) if positive in (0, 1) else None
    problem = Problem(
        "binary", [next((c for c in census.labels if c != positive), unseen), positive], [settings]
    )

    def statistics(rows: Partitions, known: dict[Any, Any], sliced: bool) -> Statistics:
        sums, cells = summarize_spread(rows, census, Reader.after(census, positive, sliced=sliced), settings)
        known = known | {"sums": sums, ("cells", settings.threshold): (cells[:, 0], cells[:, 1])}
        facts = Facts(known["n_rows"], dtype.str, 0, sample_weight is not None, False, False)
        return summary_statistics(
            problem, Sample(np.empty(0, bool), [np.empty(0, dtype)], whole(0)), facts, known
        )

    totals = {name: each.sum(axis=0, keepdims=True) for name, each in census.part.sums.items()}
    overall = statistics(partitions.without("by"), totals, False)
    sliced = None if by is None else statistics(partitions, census.part.sums, True)
    if np.isnan(overall.value("roc_auc")):
        warn_one_class()
    return Evaluation(overall, sliced, census.part.keys, problem.labels, Notes(thinned=True))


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
