"""`evaluate`: every metric of a classifier's scores."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from fastml._runtime.types import Data
from fastml.evaluation._assembly import evaluations_of
from fastml.evaluation._reading.arguments import read_batch
from fastml.evaluation._reading.layout import score_title
from fastml.evaluation._reading.problem import check_schema
from fastml.evaluation._result import Evaluation
from fastml.evaluation._settings import Reading, ScoreType, Settings
from fastml.evaluation._streaming.evaluator import Evaluator, refuse_binned_groups


def evaluate(
    y_true: Data,
    y_score: Data,
    *,
    data: Any = None,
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
    drop_missing: bool = False,
    progress: bool = False,
) -> Evaluation:
    """Every metric of a classifier's scores, with intervals, overall and by slice.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or (n_samples, n_labels)
        True labels, a 0/1 matrix of several labels, or masks of three or more dimensions.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes)
        The score of the positive class, or a column for each class or label. A frame whose columns are
        named for the classes is read by name.
    data : table, stream, path or list of paths, optional
        Where the rows lie. `y_true`, `y_score`, `sample_weight`, `counts`, `groups` and `by` are then
        names of its columns; a list of score columns has one for each class.
    threshold : float, optional
        Predict positive at or above this score. The default is the cheapest for calibrated scores, which
        for probabilities is ``cost_fp / (cost_fp + cost_fn)``. Scores that only rank have none.
    cost_fp, cost_fn : float, default=1
        What one false positive and one false negative cost.
    pos_label : label, optional
        The positive class. Needed unless the two labels are 0/1, -1/+1 or booleans.
    score_type : {"probability", "logit", "rank"}, optional
        What the scores are. By default, scores that all lie in [0, 1] are probabilities, any other vector
        only ranks the rows, and any other matrix is refused.
    sample_weight : array-like of shape (n_samples,), optional
        Sampling weights: how much of the population a row stands for. Only their ratios affect the intervals.
    counts : array-like of shape (n_samples,), optional
        How many identical observations each row is. The result is that of the repeated rows.
    groups : array-like of shape (n_samples,), optional
        Marks rows that belong together, such as a patient's visits. It affects only the intervals.
    by : column, or frame, dict or list of columns, optional
        Also evaluate each slice of rows that share these keys; see ``Evaluation.slices``.
    labels : array-like, optional
        The classes of the columns of a score matrix, in their order. The default is the sorted labels.
    ignore_label : label, optional
        Leave the rows with this true label out of everything.
    class_axis : int, optional
        The axis of `y_score` that runs over the classes, when `y_true` holds masks.
    max_bins : int, optional
        Keep only this many bins of scores, as :class:`Evaluator` does, so that memory is fixed.
    drop_missing : bool, default=False
        With `data`, leave out and count incomplete rows, which are otherwise refused.
    progress : bool, default=False
        With `data`, show a progress bar.

    Returns
    -------
    Evaluation

    See Also
    --------
    compare : Whether one model beats another on the same rows.
    Evaluator : The same, of rows that arrive in batches.

    Examples
    --------
    >>> import fastml
    >>> result = fastml.evaluate([0, 1, 0, 1], [0.1, 0.3, 0.6, 0.9], cost_fn=3)
    >>> result.roc_auc, result.threshold, result.recall, result.at(0.7).recall
    (0.75, 0.25, 1.0, 0.5)
    """
    settings = Settings.read(threshold, cost_fp, cost_fn, score_type, "evaluate")
    reading = Reading.read(pos_label, labels, ignore_label, class_axis, "evaluate")
    extras = {"sample_weight": sample_weight, "counts": counts, "groups": groups, "by": by}
    if data is None:
        refuse_without_data(y_true, drop_missing)
    if data is None and max_bins is None:
        return evaluate_models(reading, y_true, {None: y_score}, extras, [settings])[0]
    options = {"threshold": threshold, "cost_fp": cost_fp, "cost_fn": cost_fn, "score_type": score_type}
    evaluator = Evaluator(**options, **reading._asdict(), max_bins=max_bins)  # type: ignore[arg-type]
    refuse_binned_groups(max_bins, groups)
    if data is None:
        return evaluator.update(y_true, y_score, **extras).result()
    return from_data(evaluator, data, drop_missing, progress, y_true=y_true, y_score=y_score, **extras)


def evaluate_models(
    reading: Reading,
    y_true: Data,
    models: Mapping[Any, Data],
    extras: Mapping[str, Data],
    settings: list[Settings],
) -> list[Evaluation]:
    """The evaluations of rows in memory. Putting them in order of group copies them anyway."""
    found = read_batch(reading, y_true, models, extras, copy=extras["groups"] is None)
    if found is None:
        names = " and ".join(["y_true", *map(score_title, models)])
        raise ValueError(f"There are no rows in {names} that count; at least one is needed.")
    check_schema(found[1], reading, settings)
    return evaluations_of(*found, reading, settings)


def from_data(accumulator: Any, data: Any, drop_missing: bool, progress: bool, **columns: Any) -> Any:
    """An empty accumulator's result on all the rows of a source."""
    from fastml._sources.opening import is_dask_frame
    from fastml.evaluation._from_data import ColumnNames, feed

    arguments = accumulator, data, ColumnNames.read(accumulator, **columns), drop_missing, progress
    if is_dask_frame(data):
        return import_module("fastml.dask._from_data").result_of(*arguments)
    return accumulator._result(feed(*arguments))


def refuse_without_data(y_true: Data, drop_missing: bool) -> None:
    if isinstance(y_true, str):
        raise ValueError(
            f"y_true is the name {y_true!r}. Say which table or files have that column, with data=."
        )
    if drop_missing:
        raise ValueError("drop_missing applies to data=. Of arrays, see fastml.impute.drop_missing.")
