"""One metric of many models, or features, against the same labels."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastml._inputs.binary import in_safe_range, positive_label, read_classes, read_vector, weights_for
from fastml._inputs.column_type import Column
from fastml._inputs.columns import as_array, frame_columns, library_of, read_column
from fastml._inputs.labels import read_labels
from fastml._inputs.tables import refuse_sparse
from fastml._inputs.targets import Counted, LabelPair, check_counted_coding
from fastml._inputs.vectors import check_lengths
from fastml._primitives.ranking import curves
from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.pool import CHUNK_VALUES, run, scaled_size
from fastml._runtime.types import Array, Container, Data
from fastml._runtime.warn import warn_undefined
from fastml.metrics._registry import Metric, lookup

_AREAS = {"roc_auc": curves.roc_auc, "average_precision": curves.average_precision}
_BAND = 8  # columns that share a cache line of a row-major matrix, and so are gathered together


def score_columns(
    metric: str | Callable[..., Any],
    y_true: Data,
    scores: Data,
    *,
    sample_weight: Data = None,
    **options: Any,
) -> Array:
    """A metric of each column of a matrix. The labels are read once, and columns run side by side.

    Parameters
    ----------
    metric : str or function
        One of our metrics that gives a number, or its name, such as ``"roc_auc"`` or ``"f1_macro"``.
    y_true : array-like of shape (n_samples,)
        True labels.
    scores : array-like of shape (n_samples, n_columns)
        Each column is what the metric takes second: scores, probabilities or predicted labels.
    sample_weight : array-like of shape (n_samples,), optional
        What each row counts for.
    **options
        Passed to the metric, such as ``pos_label="spam"``.

    Returns
    -------
    ndarray of shape (n_columns,)
        NaN where the metric is undefined.

    Examples
    --------
    >>> from fastml.metrics import score_columns
    >>> score_columns("roc_auc", [0, 1, 0, 1], [[1, 4], [3, 3], [6, 2], [9, 1]])
    array([0.75, 0.25])
    """
    record = lookup(metric, "score_columns")
    refuse_sparse(scores, "scores")
    has_shape = library_of(scores) or np.ma.isMaskedArray(scores)
    matrix: Container = scores if has_shape else as_array(scores, "scores")
    shape: tuple[int, ...] = getattr(matrix, "shape", ())
    if len(shape) != 2:
        raise ValueError(f"scores must have a column for each model, got shape {shape}.")
    truth = read_labels(y_true, "y_true")
    n_rows = check_lengths(y_true=truth, scores=range(shape[0]))
    score = _column_scorer(record, truth, sample_weight, options)
    columns = frame_columns(matrix) if library_of(matrix) else matrix.T
    short = n_rows <= scaled_size(CHUNK_VALUES)  # a longer column fills the pool by itself

    def score_band(start: int) -> list[Any]:
        band = columns[start : start + _BAND]
        band = np.ascontiguousarray(band) if short and type(band) is np.ndarray else band
        return [score(read_column(column, f"Column {j} of scores")) for j, column in enumerate(band, start)]

    starts = range(0, shape[1], _BAND)
    bands = run(score_band, starts) if short else map(score_band, starts)
    values = np.array([value for band in bands for value in band], np.float64)
    if record.name in _AREAS and np.isnan(values).any():
        warn_undefined(f"y_true lacks a class, so {record.name} is undefined.")
    return -values if record.negated else values


def _column_scorer(
    metric: Metric, truth: Column, sample_weight: Data, options: dict[str, Any]
) -> Callable[[Column], Any]:
    weights = weights_for(truth, truth.values, sample_weight, negative_ok=True)
    if metric.of_counts:
        of_counts = metric.bound(options, undefined_is_nan=True)

        def count(column: Column) -> Any:
            pair = LabelPair(truth, column, weights)
            check_counted_coding(confusion := pair.confusion(), options.get("labels"), refuse=True)
            return of_counts(Counted(confusion, pair.scales))

        return count
    if metric.name not in _AREAS or options.keys() - {"pos_label"}:
        options = {**metric.options, **options}
        return lambda column: metric.function(truth, column, sample_weight=weights, **options)

    classes = read_classes(truth)
    weights = in_safe_range(weights, rescale=True)
    default = classes.labels[-1] if metric.name == "roc_auc" else 1  # each function's own rule
    positive = positive_label(classes.labels, options.get("pos_label", default))
    is_positive, area = classes.rows(positive, truth.values, None).positives(), _AREAS[metric.name]
    return lambda column: area(
        Rows(is_positive, True, read_vector(column, ranks_ok=True), weights, name=column.name)
    )
