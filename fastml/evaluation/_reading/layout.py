"""The shapes in which rows come: vectors, matrices of scores or of labels, and masks."""

from collections.abc import Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from fastml._inputs.binary import read_scores
from fastml._inputs.column_type import Column
from fastml._inputs.columns import as_array, library_of, read_column
from fastml._inputs.matrices import read_dense
from fastml._inputs.tables import is_sparse
from fastml._inputs.targets import aligned
from fastml._inputs.vectors import check_lengths, refuse_missing
from fastml._runtime.types import Array, Container, Data
from fastml.metrics._masks import per_pixel, take_rows


class Layout(NamedTuple):
    """The shape in which the rows came, and which of them, once flattened, are kept."""

    shape: tuple[int, ...]
    kept: Array | None = None

    @property
    def n_rows(self) -> int:
        return prod(self.shape)

    def flat(self, data: Data, name: str) -> Container:
        """An argument with a value for each row. Of masks, it may have one for each image."""
        if len(self.shape) == 1 or data is None or np.isscalar(data):
            return data
        return per_pixel(_as_numpy(data, name), self.shape, name)

    def take(self, values: Any) -> Any:
        """The kept rows of an array. None stays None."""
        return values if values is None or self.kept is None else values[self.kept]

    def take_column(self, column: Column) -> Column:
        """The kept rows. A missing one is refused here, while its number is still the user's."""
        if self.kept is None:
            return column
        if (missing := column.missing()) is not None and (missing := missing & self.kept).any():
            refuse_missing(Column(column.name, missing, missing))
        return take_rows(column, self.kept)


class Views(NamedTuple):
    """The user's own labels and scores, uncopied."""

    truth: Column | Array  # a label a row, or (rows, labels)
    scores: list[Array]  # of each model, with any classes as the first axis
    layout: Layout

    @property
    def n_columns(self) -> int:
        return len(self.scores[0]) if self.scores[0].ndim > len(self.layout.shape) else 0


def score_title(model: Any) -> str:
    return "y_score" if model is None else f"scores[{model!r}]"


def read_views(y_true: Container, models: Mapping[Any, Container], class_axis: int | None) -> Views:
    y_true = _as_numpy(y_true.toarray() if is_sparse(y_true) and y_true.ndim == 2 else y_true, "y_true")
    are_masks = isinstance(y_true, np.ndarray) and y_true.ndim > (2 if class_axis is None else 1)
    views = (_of_masks if are_masks else _of_tables)(y_true, models, class_axis)
    truth, scores, layout = views
    if len({each.shape for each in scores}) > 1:
        shapes = [np.shape(data) for data in models.values()]
        raise ValueError(f"The models' scores must have one shape, got {shapes}.")
    if not isinstance(truth, Column) and scores[0].shape != (truth.shape[1], *layout.shape):
        raise ValueError(f"y_true has shape {truth.shape}, so y_score must too; it has {scores[0].T.shape}.")
    return views


def _of_tables(y_true: Data, models: Mapping[Any, Data], class_axis: int | None) -> Views:
    truth, scores = read_dense(y_true, "y_true"), []
    classes_first = class_axis is not None and normalize_axis_index(class_axis, 2, "class_axis") == 0
    for model, data in models.items():
        title = score_title(model)
        if len(shape := getattr(data, "shape", ())) > 2:
            raise ValueError(
                f"{title} has shape {tuple(shape)}. For masks, say which axis holds the classes with "
                "class_axis, and give y_true the other axes."
            )
        each = read_scores(data, title)
        each = each if each.ndim == 1 or classes_first else aligned(each, data, y_true).T
        if each.shape[-1] != len(truth):
            check_lengths(y_true=truth, **{title: range(each.shape[-1])})
        scores.append(each)
    return Views(truth, scores, Layout((len(truth),)))


def _of_masks(y_true: Array, models: Mapping[Any, Data], class_axis: int | None) -> Views:
    scores = [_read_mask_scores(data, score_title(model)) for model, data in models.items()]
    given = f"y_true has shape {y_true.shape} and the scores {scores[0].shape}"
    if class_axis is None:
        labels, scores = y_true[None], [each[None] for each in scores]
    else:
        axis = normalize_axis_index(class_axis, scores[0].ndim, "class_axis")
        labels = np.moveaxis(y_true, axis, 0) if y_true.ndim == scores[0].ndim else y_true[None]
        scores = [np.moveaxis(each, axis, 0) for each in scores]
    layout = Layout(labels.shape[1:])
    if scores[0].shape[1:] != layout.shape:
        raise ValueError(
            f"{given}. Give the scores y_true's shape, or one more axis for the classes, and name it with "
            "class_axis."
        )
    labels = labels.reshape(len(labels), layout.n_rows)
    truth = labels.T if len(labels) > 1 else read_column(labels[0], "y_true")
    if np.ma.is_masked(truth):
        raise ValueError("y_true has masked values, which a matrix of labels can't have.")
    return Views(truth, [each[0] if len(each) == 1 else each for each in scores], layout)


def _read_mask_scores(data: Data, name: str) -> Array:
    scores = as_array(data, name)
    if scores.dtype.kind not in "biuf" or scores.itemsize > 8 or np.ma.is_masked(data):
        raise ValueError(
            f"{name} must hold numbers of up to 64 bits, none of them masked; it has {scores.dtype}."
        )
    return scores


def _as_numpy(data: Data, name: str) -> Container:
    """Lists and tensors as arrays, so that they have a shape. All else is for the readers of columns."""
    known = isinstance(data, Column | np.ndarray) or library_of(data) or is_sparse(data)
    return data if known or not np.iterable(data) else as_array(data, name)
