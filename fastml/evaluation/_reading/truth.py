"""The true labels of one call, and the class that each column of its scores stands for."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.binary import Classes, listed, read_classes
from fastml._inputs.column_type import Column
from fastml._inputs.columns import read_column
from fastml._inputs.labels import common_dtype, encode_column, factorize_column
from fastml._inputs.score_matrices import column_labels
from fastml._inputs.targets import frame_names, read_indicators
from fastml._primitives.ranking.columns import transposed
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Data
from fastml.evaluation._reading.layout import Layout, Views
from fastml.evaluation._settings import Reading


class Truth(NamedTuple):
    codes: Array  # booleans, a row of them for each of several labels, or positions in `labels`
    labels: list[Any]  # the classes that occur; none for several labels
    columns: list[Any] | None  # the class of each column of scores, if these rows tell
    orders: list[list[int] | None]  # where each model has those columns, unless they are in place


def without_ignored(views: Views, ignore_label: Any, counts: Array | None) -> Views:
    """The same views, keeping only the rows that count."""
    truth, kept = views.truth, None if counts is None else counts > 0
    if ignore_label is not None:
        if not isinstance(truth, Column):
            raise ValueError(
                "ignore_label leaves out whole rows, so it needs one label a row, not a matrix of them. "
                "For one mask, add an axis: y_true[None]."
            )
        labels, codes = factorize_column(truth)  # so that only narrow codes are copied
        truth = Column(truth.name, codes, categories=labels)
        ignored = read_column([ignore_label], "ignore_label").decoded().values
        if len(labels):
            common_dtype(y_true=labels, ignore_label=ignored)  # refuses text against numbers
        wanted = encode_column(truth, ignored) != 0
        kept = wanted if kept is None else kept & wanted
    kept = None if kept is None or kept.all() else kept
    return Views(truth, views.scores, Layout(views.layout.shape, kept))


def read_truth(views: Views, y_true: Data, models: Mapping[Any, Data], reading: Reading) -> Truth:
    """`y_true` and `models` are as the user gave them, since a frame's names may tell the classes."""
    if not isinstance(views.truth, Column):
        columns = _label_columns(y_true, models, reading, views.n_columns)
        return Truth(_indicators(views.truth, views.layout), [], *columns)
    classes = read_classes(views.layout.take_column(views.truth))
    if views.n_columns:
        named = _class_columns(classes.labels, models, reading, views.n_columns)
        return Truth(classes.codes(), classes.labels, *named)
    if reading.labels is not None:
        raise ValueError(
            "labels names the columns of a score matrix, but y_score has one score a row. Say whose it is "
            "with pos_label."
        )
    return Truth(_positives(classes, reading.pos_label), classes.labels, None, [])


def _positives(classes: Classes, pos_label: Any) -> Array:
    """Whether the labels suit `pos_label` is judged later, along with those of the other batches."""
    rows = classes.rows(1 if pos_label is None else pos_label, classes.values, None)
    positives = np.empty(len(rows), bool)
    run(lambda part: np.equal(rows.labels[part], rows.positive, out=positives[part]), row_chunks(len(rows)))
    return positives


def _indicators(truth: Array, layout: Layout) -> Array:
    out = np.empty(truth.shape[::-1], bool)

    def copy(rows: slice) -> None:
        out[:, rows] = transposed(read_indicators(truth, "y_true", rows))

    run(copy, row_chunks(*truth.shape))
    return out if layout.kept is None else out.compress(layout.kept, axis=1)


def _class_columns(
    labels: list[Any], models: Mapping[Any, Data], reading: Reading, n_columns: int
) -> tuple[list[Any] | None, list[list[int] | None]]:
    """Named columns are sorted, as unnamed ones are taken to be, so that all models and batches agree."""
    numbers = range(n_columns)
    if reading.class_axis is not None and all(type(c) in (int, float) and c in numbers for c in labels):
        labels = list(numbers)  # masks number their classes
    named = [column_labels(data, labels, reading.labels) for data in models.values()]
    complete = [names for names in named if len(names) == n_columns]
    if reading.labels is not None or not complete:
        return reading.labels, [None] * len(named)
    if other := next((names for names in complete if set(names) != set(complete[0])), None):
        raise ValueError(
            f"The models' columns name different classes: {listed(complete[0])} and {listed(other)}."
        )
    columns = sorted(complete[0], key=lambda name: (isinstance(name, str), name))
    return columns, [_order(names, columns) for names in named]


def _label_columns(
    y_true: Data, models: Mapping[Any, Data], reading: Reading, n_columns: int
) -> tuple[list[Any], list[list[int] | None]]:
    """Scores have been aligned with a frame of labels. Otherwise the first frame of scores sets the order."""
    frames = [data for data in (y_true, *models.values()) if frame_names(data)]
    names = frame_names(frames[0]) if frames else list(range(n_columns))
    columns = reading.labels or names
    if len(set(columns)) < len(columns):
        raise ValueError(f"The labels' names must be distinct, got {listed(names)}. Name them with labels=.")
    if frames and reading.labels:  # these calls refuse a name in another label's place
        column_labels(frames[0], names, reading.labels)
    for frame in frames:
        if set(frame_names(frame)) != set(names) and column_labels(frame, names) != names:
            raise ValueError(
                f"The columns of the scores, {listed(frame_names(frame))}, seem to be in another order than "
                f"the labels, {listed(names)}. Name each column exactly as its label."
            )
    orders = [None if frame_names(y_true) else _order(frame_names(data), names) for data in models.values()]
    return columns, orders


def _order(names: list[Any], wanted: list[Any]) -> list[int] | None:
    """Where `wanted` lie among `names`, if they are the same in another order."""
    place = {name: j for j, name in enumerate(names)}
    return [place[name] for name in wanted] if names != wanted and place.keys() == set(wanted) else None
