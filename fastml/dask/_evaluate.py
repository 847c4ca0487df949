"""Evaluation of scores that are spread over a cluster."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from dask.array import moveaxis

from fastml._inputs.score_matrices import column_labels
from fastml._runtime.types import Array, Data
from fastml.dask._partitions import Partitions, as_collection, merged
from fastml.dask._ranking import Ranked, rank_partitions
from fastml.dask._stats import stand_in
from fastml.dask._survey import Reader, read_partition, take_survey
from fastml.evaluation import Evaluation, Evaluator
from fastml.evaluation._assembly import (
    check_total_weight,
    facts_of,
    refuse_too_many_slices,
    warn_if_one_class,
)
from fastml.evaluation._notes import Notes
from fastml.evaluation._reading.batch import Batch
from fastml.evaluation._reading.problem import check_schema, columns_of, problem_of
from fastml.evaluation._sample import Sample
from fastml.evaluation._settings import ScoreType
from fastml.evaluation._statistics.base import Statistics
from fastml.evaluation._statistics.matrix import by_class
from fastml.evaluation._streaming.binned import summary_statistics
from fastml.evaluation._streaming.evaluator import refuse_binned_groups
from fastml.evaluation._streaming.sketch import Entries, concatenate


def evaluate(
    y_true: Data,
    y_score: Data,
    *,
    threshold: float | None = None,
    cost_fp: float = 1,
    cost_fn: float = 1,
    pos_label: Any = None,
    score_type: ScoreType | None = None,
    sample_weight: Data = None,
    counts: Data = None,
    groups: Data = None,
    by: Data = None,
    labels: Data = None,
    ignore_label: Any = None,
    class_axis: int | None = None,
    max_bins: int | None = None,
) -> Evaluation:
    """:func:`fastml.evaluate` of Dask data. No task holds all the rows, unless `groups` is given.

    The rows are read twice and exchanged between the workers once; `by` adds one of each.

    Parameters
    ----------
    y_true : Dask array, series or frame of shape (n_samples,) or (n_samples, n_labels)
        True labels, a 0/1 matrix of several labels, or masks of three or more dimensions.
    y_score : Dask array, series or frame of shape (n_samples,) or (n_samples, n_classes)
        The score of the positive class, or a column for each class or label. A frame whose columns are
        named for the classes is read by name.
    threshold : float, optional
        As for :func:`fastml.evaluate`.
    cost_fp, cost_fn : float, default=1
        What one false positive and one false negative cost.
    pos_label : label, optional
        The positive class. Needed unless the two labels are 0/1, -1/+1 or booleans.
    score_type : {"probability", "logit", "rank"}, optional
        As for :func:`fastml.evaluate`.
    sample_weight : Dask array or series of shape (n_samples,), optional
        Sampling weights.
    counts : Dask array or series of shape (n_samples,), optional
        How many identical observations each row is.
    groups : Dask array or series of shape (n_samples,), optional
        Marks rows that belong together. Their intervals need every row in one place, so the rows are
        gathered, and must fit in the memory of one worker and of the client.
    by : Dask array, series or frame, or a dict or list of columns, optional
        Also evaluate each slice of rows that share these keys. One slice may be of any size.
    labels : array-like, optional
        The classes of the columns of a score matrix, in their order. The default is the sorted labels.
    ignore_label : label, optional
        Leave the rows with this true label out of everything.
    class_axis : int, optional
        The axis of `y_score` that runs over the classes, when `y_true` holds masks.
    max_bins : int, optional
        Move no rows, and keep this many bins of scores for each class in each slice, as
        :class:`fastml.Evaluator` does. ``roc_auc_bounds`` then contains the exact AUC.

    Returns
    -------
    Evaluation
        Without `max_bins` or `groups`, its curves are thinned and it refuses ``at``.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastml.dask
    >>> y_true, y_score = da.from_array([0, 1, 0, 1], 2), da.from_array([0.1, 0.3, 0.6, 0.9], 2)
    >>> result = fastml.dask.evaluate(y_true, y_score, cost_fn=3)
    >>> result.roc_auc, result.threshold, result.recall
    (0.75, 0.25, 1.0)
    """
    blank = Evaluator(
        threshold=threshold,
        cost_fp=cost_fp,
        cost_fn=cost_fn,
        pos_label=pos_label,
        score_type=score_type,
        labels=labels,
        ignore_label=ignore_label,
        class_axis=class_axis,
        max_bins=max_bins,
    )
    refuse_binned_groups(max_bins, groups)
    truth, scores = as_collection("y_true", y_true, masks=True), as_collection("y_score", y_score, masks=True)
    if class_axis in (0, -scores.ndim) and scores.ndim > 1:  # partitions are cut along the first axis
        if hasattr(scores, "columns"):
            raise ValueError("The classes of a Dask frame are its columns; leave class_axis out.")
        truth = moveaxis(truth, 0, 1) if truth.ndim == scores.ndim else truth
        scores, blank.class_axis = moveaxis(scores, 0, 1), 1
    extras = {"sample_weight": sample_weight, "counts": counts, "groups": groups, "by": by}
    partitions = Partitions(masks=True, y_true=truth, y_score=scores, **extras)
    has_columns = (truth.ndim, scores.ndim) == (1, 2) and scores.shape[1] != 1
    header = stand_in(scores, "y_score") if max_bins and has_columns else None
    return evaluate_partitions(partitions, blank, grouped=groups is not None, header=header)


def evaluate_partitions(
    partitions: Partitions, blank: Evaluator, *, grouped: bool, header: Data
) -> Evaluation:
    """With the options of an empty evaluator. `header` has the columns of any scores of classes."""
    reading, settings = blank._reading, blank._settings([None])
    if grouped or (blank.max_bins and (blank.labels or header is None)):
        return accumulated(partitions, blank)
    read = partial(read_partition, reading, settings[0])
    schema, heaviest, drawn = take_survey(partitions, read)
    check_schema(schema, reading, settings)
    if blank.max_bins:  # a partition may lack classes, and bins must know whose each column is
        blank, columns = copy(blank), columns_of(schema)
        blank.labels = columns if column_labels(header, columns) == columns else None  # else names tell
        return accumulated(partitions, blank)

    check_total_weight(np.array([heaviest]))
    refuse_too_many_slices(schema, len(drawn.sizes))
    reader = Reader(read, schema, problem_of(schema, reading, settings), drawn.keys)
    sliced = totals = None
    if drawn.keys:
        sliced, additive = _statistics(partitions, reader, drawn, None)
        totals = {name: each.sum(axis=0, keepdims=True) for name, each in additive.items()}
    whole, _ = _statistics(partitions.without("by"), reader._replace(keys={}), drawn, totals)
    notes = Notes(n_dropped=partitions.n_dropped, thinned=True)
    evaluation = Evaluation(whole, sliced, drawn.keys, reader.problem.labels, notes)
    warn_if_one_class(evaluation, schema)
    return evaluation


def accumulated(partitions: Partitions, blank: Any) -> Any:
    """The result of an empty `Evaluator` or `Comparer` on all the rows, from one pass."""
    new = partial(copy, blank)
    filled = partitions.fold(_accumulate, partial(merged, new), new)
    return filled._result(partitions.n_dropped)


def _accumulate(new: Callable[[], Any], y_true: Data, y_score: Data, **extras: Data) -> Any:
    # Merging bins any rows that are only buffered, so that they stay where they are.
    return merged(new, [new().update(y_true, y_score, **extras)])


def _statistics(
    partitions: Partitions, reader: Reader, drawn: Batch, additive: dict[str, Array] | None
) -> tuple[Statistics, dict[str, Array]]:
    """Of each of the reader's slices, or of all the rows with their curves; and the additive sums."""
    problem, threshold = reader.problem, reader.problem.settings[0].threshold
    ranked, added = rank_partitions(partitions, reader, drawn, curves=not reader.keys, add_up=not additive)
    additive, dtype = additive or added, reader.sample_of(drawn).scores[0].dtype
    facts = facts_of(reader.schema, problem, additive["n_rows"], dtype)
    sums, cells, name = ranked.sums, ranked.cells, "cells"
    if facts.n_classes:
        sums, cells, name = by_class(sums, facts.n_classes), by_class(cells, facts.n_classes), "one_vs_rest"
    known = additive | {"sums": sums, (name, threshold): (cells[..., 0, :], cells[..., 1, :])}
    if problem.kind == "multilabel":
        known["micro_sums"] = rank_partitions(partitions, reader, drawn, pooled=True)[0].sums
    return summary_statistics(problem, _curves(ranked, dtype), facts, known), additive


def _curves(ranked: Ranked, dtype: np.dtype[Any]) -> Sample:
    """The thinned entries of each run; slices have none."""
    entries = concatenate(ranked.curves or [Entries(np.empty(0, bool), np.empty(0, dtype))])
    sizes = [len(run.truth) for run in ranked.curves] or np.zeros(len(ranked.sums), int)
    return Sample(entries.truth, [entries.scores], np.append(0, np.cumsum(sizes)), *entries[2:4])
