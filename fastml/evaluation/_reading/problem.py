"""What kind of problem some batches pose, and their rows as the sample of that problem."""

from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.binary import listed, positive_label
from fastml._inputs.score_matrices import first_unnormalized, to_columns
from fastml._inputs.slices import read_groups
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml._runtime.warn import warn
from fastml.evaluation._reading.batch import Batch, Schema
from fastml.evaluation._reading.layout import score_title
from fastml.evaluation._sample import Sample, whole
from fastml.evaluation._settings import Reading, Settings
from fastml.metrics._inference.design import by_group


class Problem(NamedTuple):
    kind: str  # "binary", "multiclass" or "multilabel"
    labels: list[Any]  # of two classes, the negative and the positive one
    settings: list[Settings]  # of each model, with a type and any default threshold


def check_schema(schema: Schema, reading: Reading, settings: list[Settings]) -> None:
    """Raise if these rows, and so any more, can't be evaluated with these options."""
    if n_columns := schema.n_columns:
        _check_columns(schema, reading)
    if n_columns <= 2 and not schema.multilabel:
        positive_label(sorted(schema.columns or schema.labels), reading.pos_label)
    if reading.pos_label is not None and (n_columns > 2 or schema.multilabel):
        raise ValueError(f"pos_label applies to two classes, and there are {n_columns}.")
    for model, within, (threshold, _, score_type) in zip(schema.models, schema.within_unit_range, settings):
        if threshold is not None and n_columns > 2 and not schema.multilabel:
            raise no_threshold_error()
        if not within and (score_type == "probability" or (score_type is None and n_columns)):
            raise ValueError(
                f"{score_title(model)} has values outside [0, 1], so it doesn't hold probabilities. Say "
                "what it holds: score_type='logit', or 'rank' for scores that only order the rows."
            )


def _check_columns(schema: Schema, reading: Reading) -> None:
    names = schema.columns or schema.labels
    if len(names) > schema.n_columns or (schema.columns and len(names) < schema.n_columns):
        raise ValueError(f"y_score has {schema.n_columns} columns for {len(names)} classes: {listed(names)}.")
    if unknown := sorted(set(schema.labels).difference(names)):
        cause = "labels doesn't" if reading.labels else "y_score has no column for it"
        raise ValueError(
            f"y_true has the label {unknown[0]!r}, but {cause}. Name the class of each column with labels=, "
            "or leave its rows out with ignore_label=."
        )


def no_threshold_error() -> ValueError:
    return ValueError("A threshold applies to two classes. With more, use per_class[label].at(threshold).")


def columns_of(schema: Schema) -> list[Any]:
    """The class of each column of scores."""
    if schema.columns is None and len(schema.labels) != schema.n_columns:
        raise ValueError(
            f"y_true has {len(schema.labels)} classes ({listed(schema.labels)}), but y_score has "
            f"{schema.n_columns} columns. Name the class of each with labels=."
        )
    return list(schema.columns or sorted(schema.labels))


def problem_of(schema: Schema, reading: Reading, settings: list[Settings]) -> Problem:
    resolved = list(map(Settings.resolved, settings, schema.within_unit_range))
    labels = columns_of(schema) if schema.n_columns else schema.labels
    if schema.multilabel or schema.n_columns > 2:
        return Problem("multilabel" if schema.multilabel else "multiclass", labels, resolved)
    positive = positive_label(sorted(labels), reading.pos_label)
    unseen = type(positive)(not positive) if positive in (0, 1) else None  # unless it is obvious
    negative = next((label for label in labels if label != positive), unseen)
    return Problem("binary", [negative, positive], resolved)


def sample_of(batch: Batch, problem: Problem, columns: list[Any] | None) -> Sample:
    """The rows in order of group, with truth and scores as the problem's statistics take them."""
    truth, scores = batch.truth, batch.scores
    if batch.labels is not None and columns is not None:
        truth, models = to_columns(batch.labels, truth, columns), zip(scores, problem.settings)
        if problem.kind == "multiclass":
            scores = [
                _log_odds(each) if settings.score_type == "logit" else each for each, settings in models
            ]
        else:
            positive = columns.index(problem.labels[1])
            truth = truth == positive
            scores = [_one_of_two(each, positive, settings, batch.weights) for each, settings in models]
    arrays: list[Any] = [truth, batch.weights, batch.squares, batch.slices, *scores]
    groups = batch.groups
    if groups is not None and groups.dtype.kind == "O":  # batches of signed and unsigned integers
        groups = read_groups(groups, batch.n_entries)
    if groups is not None:
        groups, arrays = by_group(groups, arrays)
    truth, weights, squares, slices, *scores = arrays
    return Sample(truth, scores, whole(batch.n_entries), weights, squares, groups, slices, len(batch.sizes))


def _one_of_two(scores: Array, positive: int, settings: Settings, weights: Array | None) -> Array:
    if settings.score_type == "logit":
        return np.subtract(scores[positive], scores[1 - positive], dtype=np.float64)
    if settings.score_type == "probability" and first_unnormalized(scores.T, weights) is not None:
        warn(
            "The two columns of y_score don't add up to 1, and only the positive class's is used. "
            "If they are logits, pass score_type='logit'."
        )
    return scores[positive].copy()


def _log_odds(logits: Array) -> Array:
    """Each class's log odds under the softmax. They rank as its probabilities do, but never saturate."""
    out = np.empty(logits.shape)

    @np.errstate(all="ignore")
    def convert(rows: slice) -> None:
        shifted = logits[:, rows].astype(np.float64)
        shifted -= shifted.max(axis=0)
        powers, leads = np.exp(shifted), shifted == 0
        # For a sole leader, the total less its own part would leave only rounding.
        others = np.where(leads, -np.inf, shifted)
        second = others.max(axis=0)
        lead = -second - np.log(np.exp(others - second).sum(axis=0))
        is_sole_leader = leads & (leads.sum(axis=0) == 1)
        out[:, rows] = np.where(is_sole_leader, lead, shifted - np.log(powers.sum(axis=0) - powers))

    run(convert, row_chunks(logits.shape[1], len(logits), values=1 << 16))
    return out
