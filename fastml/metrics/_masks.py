"""Segmentation masks and ignored rows, turned into plain pairs of labels and counted."""

import math
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from fastml._inputs.column_type import Column
from fastml._inputs.columns import as_array, read_column
from fastml._inputs.labels import common_dtype, encode_column
from fastml._inputs.targets import Counted, LabelPair, frame_names
from fastml._inputs.vectors import check_lengths, shown
from fastml._primitives.counting.factorize import code_dtype
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Container, Data


def count_batch(
    y_true: Data, y_pred: Data, sample_weight: Data, ignore_label: Any, class_axis: int | None
) -> Counted | None:
    """The counts of a batch of columns or masks, or None if it has no row to count."""
    truth, guess, weights, classes = _as_columns(y_true, y_pred, sample_weight, class_axis)
    if not (len(truth) or len(guess)):
        return None
    n_rows = check_lengths(y_true=truth, y_pred=guess)
    if ignore_label is not None:
        ignored = np.array([ignore_label])
        if len(examples := truth.values if truth.categories is None else truth.categories):
            common_dtype(y_true=examples[:1], ignore_label=ignored)  # refuses text against numbers
        # Integers are counted where they lie, and the ignored label is then struck from the table.
        if weights is not None or not (_are_integers(truth) and _are_integers(guess)):
            if not (kept := encode_column(truth, ignored) != 0).any():
                return None
            truth, guess = take_rows(truth, kept), take_rows(guess, kept)
            if weights is not None and not np.isscalar(weights):
                weights = read_column(weights, "sample_weight")
                check_lengths(y_true=range(n_rows), sample_weight=weights)
                weights = take_rows(weights, kept)
    pair = LabelPair(truth, guess, weights)
    confusion = pair.confusion()
    if ignore_label is not None and weights is None:
        confusion = confusion.without_truth(ignore_label)
    if classes is not None and (strays := set(confusion.labels.tolist()) - set(classes)):
        raise ValueError(
            f"y_true has the label {shown(min(strays))}, but the scores are of {len(classes)} other classes. "
            "To leave its rows out, pass it as ignore_label."
        )
    return Counted(confusion, pair.scales) if len(confusion.labels) else None


def _are_integers(column: Column) -> bool:
    return column.mask is None and column.categories is None and column.values.dtype.kind in "biu"


def take_rows(column: Column, rows: Array) -> Column:
    """The rows of a column that some booleans or positions select."""
    column = column.exact() if column.exact else column
    mask = None if column.mask is None else column.mask[rows]
    return replace(column, values=column.values[rows], mask=mask if mask is not None and mask.any() else None)


def per_pixel(data: Data, shape: tuple[int, ...], name: str) -> Array | Column:
    """A value for each pixel of masks of this shape, from one for each pixel or for each image."""
    if isinstance(data, np.ndarray) and data.shape == shape:
        return data.reshape(-1)
    if len(column := read_column(data, name)) != shape[0]:
        raise ValueError(
            f"{name} has {len(column)} rows, but needs the masks' shape, {shape}, or one value for each of "
            f"the {shape[0]} images."
        )
    return take_rows(column, np.arange(shape[0]).repeat(math.prod(shape[1:])))


def _as_columns(
    y_true: Data, y_pred: Data, weights: Data, class_axis: int | None
) -> tuple[Column, Column, Container, range | None]:
    """A row for each pixel, as views where memory allows; and the classes of any scores."""
    if isinstance(y_true, list | tuple):
        y_true = as_array(y_true, "y_true")
    shape = tuple(getattr(y_true, "shape", ()))
    if len(shape) < 3 and class_axis is None:
        return read_column(y_true, "y_true"), read_column(y_pred, "y_pred"), weights, None

    def pixels(data: Data, name: str) -> Column:
        if len(shape) > 1:
            data = data if np.ma.isMaskedArray(data) else as_array(data, name)
            if data.shape != shape:
                raise ValueError(
                    f"y_true has shape {shape}, but {name} has {data.shape}. For scores, say which axis "
                    "holds the classes with class_axis."
                )
            data = data.reshape(-1)
        return read_column(data, name)

    truth = pixels(y_true, "y_true")
    shape = shape or (len(truth),)  # Arrow arrays have none
    if len(shape) > 1 and weights is not None and not np.isscalar(weights):
        weights = weights if np.ma.isMaskedArray(weights) else as_array(weights, "sample_weight")
        weights = per_pixel(weights, shape, "sample_weight")
    if class_axis is None:
        return truth, pixels(y_pred, "y_pred"), weights, None
    if frame_names(y_pred) or np.ma.is_masked(y_pred):
        raise ValueError("With class_axis, y_pred must be a plain array, whose positions are the classes.")
    scores = as_array(y_pred, "y_pred")
    axis = normalize_axis_index(class_axis, scores.ndim, "class_axis")
    other_axes = scores.shape[:axis] + scores.shape[axis + 1 :]
    if other_axes != shape or scores.shape[axis] < 2 or scores.dtype.kind not in "biuf":
        raise ValueError(
            f"y_pred must be numbers in y_true's shape, {shape}, with two or more classes added as axis "
            f"{class_axis}; it has shape {scores.shape}."
        )
    return truth, _top_classes(scores, axis), weights, range(scores.shape[axis])


def _top_classes(scores: Array, axis: int) -> Column:
    """The first class with the highest score, missing where a score is NaN."""
    n_classes = scores.shape[axis]
    before, after = math.prod(scores.shape[:axis]), math.prod(scores.shape[axis + 1 :])
    scores = scores.reshape(before, n_classes, after)
    top, unknown = np.empty((before, after), code_dtype(n_classes)), np.zeros((before, after), bool)

    def choose(tile: tuple[slice, slice]) -> bool:
        part = scores[tile[0], :, tile[1]]
        top[tile] = part.argmax(axis=1)
        if has_nan := bool(np.isnan(part.max())):
            unknown[tile] = np.isnan(part).any(axis=1)
        return has_nan

    tiles = list(product(row_chunks(before, n_classes * after), row_chunks(after, n_classes)))
    return Column("y_pred", top.reshape(-1), unknown.reshape(-1) if any(run(choose, tiles)) else None)
