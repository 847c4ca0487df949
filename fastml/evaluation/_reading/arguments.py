"""Reading the data arguments of one call into a batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastml._inputs.columns import read_column
from fastml._inputs.labels import factorize_column
from fastml._inputs.objects import is_missing
from fastml._inputs.slices import named_columns, of_length, read_slicing
from fastml._inputs.vectors import refuse_missing
from fastml._inputs.weighting import read_weighting
from fastml._primitives.arrays.order_keys import has_big_integers
from fastml._primitives.counting.factorize import count_codes, factorize
from fastml._runtime.types import Array, Data
from fastml.evaluation._reading.batch import Batch, Keys, Schema, count_keys, kind_of
from fastml.evaluation._reading.layout import Layout, read_views, score_title
from fastml.evaluation._reading.scores import kept_matrix, kept_vector, within_unit_range
from fastml.evaluation._reading.truth import read_truth, without_ignored
from fastml.evaluation._settings import Reading


def read_batch(
    reading: Reading,
    y_true: Data,
    models: Mapping[Any, Data],
    extras: Mapping[str, Data],
    *,
    copy: bool = True,
) -> tuple[Batch, Schema] | None:
    """The rows, or None if none counts. `check_schema` then tells whether they suit the options.

    `extras` has `sample_weight`, `counts`, `groups` and `by`. A lone model is named None. Without `copy`,
    vectors may be the user's own.
    """
    views = read_views(y_true, models, reading.class_axis)
    if not (n_rows := views.layout.n_rows):
        return None
    sample_weight, counts = (views.layout.flat(extras[name], name) for name in ("sample_weight", "counts"))
    weighting = read_weighting(sample_weight, counts, n_rows)
    views = without_ignored(views, reading.ignore_label, weighting.counts)
    layout = views.layout
    if layout.kept is not None and not layout.kept.any():
        return None
    weights, squares, counts = map(layout.take, weighting)
    if copy and weights is not None and counts is None and layout.kept is None:
        weights = weights.copy()

    truth = read_truth(views, y_true, models, reading)
    if views.n_columns:
        scores = [kept_matrix(each, layout, order) for each, order in zip(views.scores, truth.orders)]
    else:
        scores = [kept_vector(each, layout, copy=copy) for each in views.scores]
    within = [
        within_unit_range(each, weights, score_title(name), layout) for name, each in zip(models, scores)
    ]
    keys, slices = _read_slices(extras["by"], layout)
    if slices is None:
        sizes = np.array([truth.codes.shape[-1] if counts is None else counts.sum()])
    else:
        sizes = count_codes(slices, count_keys(keys), counts)
    groups, group_names = _read_groups(extras["groups"], layout, copy)

    batch = Batch(
        truth=truth.codes,
        scores=scores,
        sizes=sizes.astype(np.int64),
        labels=truth.labels if truth.labels and views.n_columns else None,
        weights=weights,
        squares=squares,
        groups=groups,
        group_names=group_names,
        slices=slices,
        keys=keys,
    )
    return batch, Schema(
        labels=truth.labels,
        n_columns=views.n_columns,
        columns=truth.columns,
        multilabel=not truth.labels,
        models=list(models),
        dtypes=[each.dtype.str for each in scores],
        big_integers=any(has_big_integers(each.ravel()) for each in scores),
        within_unit_range=within,
        weighted=sample_weight is not None,
        counted=counts is not None,
        grouped=groups is not None,
        key_kinds={name: _kind_of_keys(key) for name, key in keys.items()},
        group_kind=None if groups is None else _kind_of_keys(groups if group_names is None else group_names),
    )


def _kind_of_keys(keys: Array) -> str | None:
    return next((kind_of(key) for key in keys if not is_missing(key)), None)


def _read_slices(by: Data, layout: Layout) -> tuple[Keys, Array | None]:
    if by is None:
        return {}, None
    if len(layout.shape) > 1:
        columns = [("key", by)] if getattr(by, "shape", None) == layout.shape else named_columns(by)
        by = {name: layout.flat(key, f"by ({name})") for name, key in columns}
    keys, codes = read_slicing(by, layout.n_rows)
    if layout.kept is None:
        return keys, codes
    used, codes = factorize(codes[layout.kept])
    return {name: key[used] for name, key in keys.items()}, codes


def _read_groups(groups: Data, layout: Layout, copy: bool) -> tuple[Array | None, Array | None]:
    """Integers as they are, which is quicker than numbering each batch's; else codes and their names."""
    if groups is None:
        return None, None
    column = of_length(read_column(layout.flat(groups, "groups"), "groups"), layout.n_rows)
    column = layout.take_column(column)
    refuse_missing(column)
    if column.categories is None and column.values.dtype.kind in "iu":
        return np.array(column.values, copy=copy or None), None
    names, codes = factorize_column(column)
    return codes, names
