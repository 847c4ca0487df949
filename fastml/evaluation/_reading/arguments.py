"""Reading the data arguments of one call: vectors, score matrices, label matrices and masks."""

from collections.abc import Mapping
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.binary import positive_label, read_classes, read_scores
from fastml._inputs.columns import Column, as_array, is_missing, library_of, read_column
from fastml._inputs.labels import encode_column, factorize_column
from fastml._inputs.matrices import read_dense
from fastml._inputs.parameters import NONE, integer
from fastml._inputs.score_matrices import column_labels, read_column_labels
from fastml._inputs.slices import read_slicing
from fastml._inputs.tables import is_sparse
from fastml._inputs.targets import aligned, frame_names, read_indicators
from fastml._inputs.vectors import check_lengths, refuse_missing
from fastml._inputs.weighting import Weighting, read_weighting
from fastml._primitives.arrays.order_keys import has_big_integers, keying
from fastml._primitives.arrays.order_keys_kernels import key_range
from fastml._primitives.counting.factorize import count_codes, factorize
from fastml._primitives.ranking.columns import transposed
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Data
from fastml.evaluation._reading.batch import Batch, Keys, Schema, kind_of


class Reading(NamedTuple):
    """The options that say how labels and scores are laid out."""

    pos_label: Any = None
    labels: list[Any] | None = None
    ignore_label: Any = None
    class_axis: int | None = None

    @classmethod
    def read(
        cls, pos_label: Any, labels: Data, ignore_label: Any, class_axis: int | None, owner: str
    ) -> "Reading":
        (integer(-32, 32) | NONE).check(class_axis, "class_axis", owner)
        pos_label, ignore_label = (
            v.item() if isinstance(v, np.generic) else v for v in (pos_label, ignore_label)
        )
        return cls(
            pos_label, None if labels is None else read_column_labels(labels), ignore_label, class_axis
        )


class _Layout(NamedTuple):
    """The shape in which the rows came, and which of them, once flattened, are kept."""

    shape: tuple[int, ...]
    kept: Array | None = None

    def flat(self, data: Data, name: str) -> Data:
        """An argument with a value for each row. Of masks, it may have one for each image."""
        if len(self.shape) == 1 or data is None or np.isscalar(data):
            return data
        if tuple(getattr(data, "shape", ())) == self.shape:
            return as_array(data, name).reshape(-1)
        return _taken(read_column(data, name), self.images())

    def images(self) -> Array:
        return np.arange(self.shape[0]).repeat(prod(self.shape[1:]))

    def take(self, values: Any) -> Any:
        return values if values is None or self.kept is None else values[self.kept]


def score_title(model: Any) -> str:
    return "y_score" if model is None else f"scores[{model!r}]"


def read_batch(
    reading: Reading,
    y_true: Data,
    models: Mapping[Any, Data],
    extras: Mapping[str, Data],
    *,
    copy: bool = True,
) -> tuple[Batch, Schema] | None:
    """Checked rows, or None if there are none. Without `copy`, vectors may be the user's own.

    `extras` has `sample_weight`, `counts`, `groups` and `by`. A lone model is named None.
    """
    truth, scores, layout = _flattened(reading, y_true, models)
    n_rows = prod(layout.shape)
    if not n_rows:
        return None
    weighting = read_weighting(
        *(layout.flat(extras[name], name) for name in ("sample_weight", "counts")), n_rows
    )
    layout = layout._replace(kept=_kept_rows(truth, reading.ignore_label, weighting.counts))
    if layout.kept is not None and not layout.kept.any():
        return None
    weights, squares, counts = weighting = Weighting(*map(layout.take, weighting))
    if copy and weights is not None and counts is None:
        weights = weights.copy()

    n_columns = len(scores[0]) if scores[0].ndim > len(layout.shape) else 0
    if isinstance(truth, Column):
        classes = read_classes(truth if layout.kept is None else _taken(truth, layout.kept))
        labels, named = (
            classes.levels,
            [_named_columns(reading, data, classes.levels, n_columns) for data in models.values()],
        )
        codes = (
            classes.codes()
            if n_columns
            else _positives(classes.rows(positive_label(labels, reading.pos_label), classes.values, None))
        )
    else:
        labels, codes = [], _indicators(truth, layout)
        named = [_label_names(reading, y_true, data, n_columns) for data in models.values()]
    scores = [_owned(each, layout, copy) for each in scores]
    for i, names in enumerate(named):
        if labels and names and named[0] and names != named[0]:
            if set(names) != set(named[0]):
                raise ValueError(f"The models' columns name different classes: {named[0]} and {names}.")
            scores[i] = scores[i][[names.index(name) for name in named[0]]]
    within = [
        _within_unit_range(each, weights, score_title(name), layout) for name, each in zip(models, scores)
    ]

    keys, slices = _read_slices(extras["by"], layout)
    if slices is None:
        sizes = np.array([codes.shape[-1] if counts is None else counts.sum()])
    else:
        sizes = count_codes(slices, len(next(iter(keys.values()))), counts)
    groups = _read_groups(layout.flat(extras["groups"], "groups"), layout, copy)
    batch = Batch(
        codes,
        scores,
        sizes.astype(np.int64),
        labels if labels and n_columns else None,
        weights,
        squares,
        *groups,
        slices,
        keys,
    )
    return batch, Schema(
        labels,
        n_columns,
        named[0],
        not labels,
        list(models),
        [each.dtype.str for each in scores],
        any(has_big_integers(each.ravel()) for each in scores),
        within,
        *(extras[name] is not None for name in ("sample_weight", "counts", "groups")),
        {name: next((kind_of(v) for v in key if not is_missing(v)), None) for name, key in keys.items()},
    )


def _flattened(
    reading: Reading, y_true: Data, models: Mapping[Any, Data]
) -> tuple[Column | Array, list[Array], _Layout]:
    """The labels as a column or a matrix, and views of each model's scores, with any classes first."""
    y_true, axis = y_true.toarray() if is_sparse(y_true) and y_true.ndim == 2 else y_true, reading.class_axis
    if not (library_of(y_true) or is_sparse(y_true) or isinstance(y_true, Column | np.ndarray)):
        y_true = as_array(y_true, "y_true") if np.iterable(y_true) else y_true
    truth: Column | Array
    if isinstance(y_true, np.ndarray) and (y_true.ndim > 2 or (axis is not None and y_true.ndim > 1)):
        scores = [_read_mask_scores(data, score_title(name)) for name, data in models.items()]
        if axis is not None:
            scores = [np.moveaxis(each, axis, 0) for each in scores]
            y_true = np.moveaxis(y_true, axis, 0) if y_true.ndim == scores[0].ndim else y_true[None]
        shape = y_true.shape[axis is not None :]
        is_matrix = axis is not None and len(y_true) > 1
        truth = y_true.reshape(len(y_true), -1).T if is_matrix else read_column(y_true.reshape(-1), "y_true")
        if scores[0].shape[axis is not None :] != shape:
            raise ValueError(
                f"y_true has rows of shape {shape}, but the scores have shape "
                f"{np.shape(next(iter(models.values())))}. "
                "Give them that shape, or one more axis for the classes, and name it with class_axis."
            )
    else:
        truth = read_dense(y_true, "y_true")
        scores = [
            aligned(read_scores(data, score_title(name)), data, y_true) for name, data in models.items()
        ]
        scores = [each if each.ndim == 1 or axis in (0, -2) else each.T for each in scores]
        shape = (len(truth),)
        if any(each.shape[-1] != len(truth) for each in scores):
            check_lengths(
                y_true=truth,
                **{score_title(name): range(each.shape[-1]) for name, each in zip(models, scores)},
            )
    if len({each.shape for each in scores}) > 1:
        raise ValueError(
            f"The models' scores must have one shape, got {[np.shape(data) for data in models.values()]}."
        )
    if not isinstance(truth, Column) and scores[0].shape != (truth.shape[1], *shape):
        raise ValueError(f"y_true has shape {truth.shape}, so y_score must too; it has {scores[0].T.shape}.")
    return truth, scores, _Layout(shape)


def _read_mask_scores(data: Data, name: str) -> Array:
    scores = as_array(data, name)
    if scores.dtype.kind not in "biuf" or scores.itemsize > 8 or np.ma.is_masked(data):
        raise ValueError(
            f"{name} must hold numbers of up to 64 bits, none of them masked; it has {scores.dtype}."
        )
    return scores


def _kept_rows(truth: Column | Array, ignore_label: Any, counts: Array | None) -> Array | None:
    kept = None if counts is None else counts > 0
    if ignore_label is not None:
        if not isinstance(truth, Column):
            raise ValueError(
                "ignore_label leaves out whole rows, so it needs one label a row, not a matrix of them."
            )
        listed = encode_column(truth, read_column([ignore_label], "ignore_label").decoded().values) != 0
        kept = listed if kept is None else kept & listed
    return None if kept is None or kept.all() else kept


def _taken(column: Column, rows: Array) -> Column:
    return replace(
        column, values=column.values[rows], mask=None if column.mask is None else column.mask[rows]
    )


def _positives(rows: Any) -> Array:
    positives = np.empty(len(rows), bool)
    run(lambda part: np.equal(rows.labels[part], rows.positive, out=positives[part]), row_chunks(len(rows)))
    return positives


def _indicators(truth: Array, layout: _Layout) -> Array:
    out = np.empty(truth.shape[::-1], bool)
    run(
        lambda rows: np.copyto(out[:, rows], transposed(read_indicators(truth, "y_true", rows))),
        row_chunks(*truth.shape),
    )
    return out if layout.kept is None else out.compress(layout.kept, axis=1)


def _named_columns(reading: Reading, y_score: Data, levels: list[Any], n_columns: int) -> list[Any] | None:
    """The class of each column of scores, if these rows tell. The labels of masks number the classes."""
    if not n_columns:
        if reading.labels is not None:
            raise ValueError("labels names the columns of a score matrix, but y_score has one score a row.")
        return None
    numbered = reading.class_axis is not None and all(
        type(level) is int and 0 <= level < n_columns for level in levels
    )
    names = column_labels(y_score, list(range(n_columns)) if numbered else levels, reading.labels)
    return names if len(names) == n_columns or reading.labels is not None else None


def _label_names(reading: Reading, y_true: Data, y_score: Data, n_columns: int) -> list[Any]:
    return reading.labels or frame_names(y_true) or frame_names(y_score) or list(range(n_columns))


def _owned(scores: Array, layout: _Layout, copy: bool) -> Array:
    """The kept rows' scores, native and contiguous: a vector, or a fresh matrix with a row for each class."""
    dtype, kept = scores.dtype.newbyteorder("="), layout.kept
    if scores.ndim == len(layout.shape):
        scores = layout.take(scores.reshape(-1))
        if not copy or kept is not None:
            return scores.astype(dtype, copy=False)
        out = np.empty(len(scores), dtype)
        run(lambda rows: np.copyto(out[rows], scores[rows]), row_chunks(len(out)))
        return out
    if scores.strides[0] == scores.itemsize:  # each row's classes lie together
        return transposed(layout.take(np.moveaxis(scores, 0, -1).reshape(-1, len(scores))))
    out = np.empty((len(scores), prod(layout.shape) if kept is None else np.count_nonzero(kept)), dtype)
    run(lambda j: np.copyto(out[j], layout.take(scores[j].reshape(-1))), range(len(out)))
    return out


def _within_unit_range(scores: Array, weights: Array | None, name: str, layout: _Layout) -> bool:
    """Whether the scores of all the rows with weight are in [0, 1]. None may be NaN or infinite."""
    keys, flat = keying(scores.dtype), scores.reshape(-1)
    ends = run(lambda part: key_range(keys.bits(flat[part]), keys.sign_mask), row_chunks(len(flat)))
    lowest, highest = min(ends)[0], max(high for _, high in ends)
    if max(-lowest, highest) >= keys.infinity:
        place = np.unravel_index(np.isfinite(scores.T).argmin(), scores.T.shape)
        row = place[0] if layout.kept is None else layout.kept.nonzero()[0][place[0]]
        cause = "NaN (a missing value)" if np.isnan(scores.T[place]) else "infinity"
        raise ValueError(f"{name} contains {cause} at row {row}.")
    if keys.ceiling(0) <= lowest and highest <= keys.ceiling(1):
        return True
    return (
        weights is not None
        and not weights.all()
        and not (((scores < 0) | (scores > 1)) & (weights != 0)).any()
    )


def _read_slices(by: Data, layout: _Layout) -> tuple[Keys, Array | None]:
    if by is None:
        return {}, None
    if len(layout.shape) > 1:
        by = (
            {name: layout.flat(key, "by") for name, key in by.items()}
            if isinstance(by, Mapping)
            else layout.flat(by, "by")
        )
    keys, codes = read_slicing({"key": by} if isinstance(by, Column) else by, prod(layout.shape))
    if layout.kept is None:
        return keys, codes
    used, codes = factorize(codes[layout.kept])
    return {name: key[used] for name, key in keys.items()}, codes


def _read_groups(groups: Data, layout: _Layout, copy: bool) -> tuple[Array | None, Array | None]:
    """Integers as they are, which is quicker than numbering each batch's; else codes and their names."""
    if groups is None:
        return None, None
    column = read_column(groups, "groups")
    if len(column) != prod(layout.shape):
        raise ValueError(f"groups has {len(column)} rows, but y_true has {prod(layout.shape)}.")
    refuse_missing(column := column if layout.kept is None else _taken(column, layout.kept))
    if column.categories is None and column.values.dtype.kind in "iu":
        return np.array(column.values, copy=copy or None), None
    names, codes = factorize_column(column)
    return codes, names
