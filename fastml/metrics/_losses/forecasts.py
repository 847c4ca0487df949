"""Predicted probabilities, matched with what happened."""

from typing import Any, NamedTuple, Self

import numpy as np

from fastml._inputs.binary import listed, positive_label, read_scores
from fastml._inputs.column_type import Column
from fastml._inputs.labels import check_labels, factorize_column
from fastml._inputs.matrices import read_dense
from fastml._inputs.score_matrices import column_labels, to_columns
from fastml._inputs.targets import aligned, read_indicators
from fastml._inputs.vectors import check_lengths, read_weights, refuse_nonfinite, shown
from fastml._primitives.counting.factorize import count_codes
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn
from fastml.metrics._losses.sums import ProbabilitySums, sum_class_probabilities, sum_probabilities

# In place of `pos_label`, for a metric without one: a lone column is about the greater of two classes.
_GREATER = object()


class Forecasts(NamedTuple):
    """`truth` is each row's column, an indicator matrix or, beside a lone column, booleans."""

    truth: Array
    scores: Array
    weights: Array | None

    @classmethod
    def read(
        cls,
        y_true: Data,
        y_proba: Data,
        sample_weight: Data,
        labels: Data,
        pos_label: Any = _GREATER,
        *,
        lone_row_ok: bool = False,
    ) -> Self:
        truth, scores = read_dense(y_true, "y_true"), read_scores(y_proba, "y_proba")
        n_rows = check_lengths(y_true=truth, y_proba=scores)
        weights = read_weights(sample_weight, n_rows, negative_ok=True)
        if not isinstance(truth, Column):
            names = column_labels(None, list(range(truth.shape[1])), labels, sorted_only=True)
            if truth.shape != scores.shape or len(names) != truth.shape[1]:
                raise ValueError(
                    f"y_true has {truth.shape[1]} columns, and y_proba and labels need an entry for each; "
                    f"y_proba has shape {scores.shape}."
                )
            return cls(truth, aligned(scores, y_proba, y_true), weights)
        if lone_row_ok and n_rows == 1:
            return cls(np.zeros(1, bool if scores.ndim == 1 else np.int8), scores, weights)

        classes, codes = factorize_column(check_labels(truth))
        present = classes.tolist()
        about_positive = scores.ndim == 1 and pos_label is not _GREATER
        names = column_labels(y_proba, present, labels, sorted_only=not about_positive or pos_label is None)
        codes = to_columns(present, codes, names)
        if about_positive:
            positive = positive_label(sorted(names), pos_label, any_numbers=True)
            return cls(codes == (names.index(positive) if positive in names else -1), scores, weights)
        if len(names) != (n_classes := 2 if scores.ndim == 1 else scores.shape[1]):
            raise ValueError(
                f"y_proba, of shape {scores.shape}, is about {n_classes} classes, but "
                f"{'y_true' if labels is None else 'labels'} has {len(names)}: {listed(names)}. "
                "`labels` must list all the classes when y_true lacks some."
            )
        return cls(codes.view(bool) if scores.ndim == 1 else codes, scores, weights)

    def sums(self) -> ProbabilitySums:
        """The sums over all the rows, whose probabilities are checked on the way."""
        truth, scores, weights = self
        add_up = sum_probabilities if scores.ndim == 1 else sum_class_probabilities

        def chunk(rows: slice) -> ProbabilitySums:
            actual = truth[rows] if truth.ndim == 1 else read_indicators(truth, "y_true", rows)
            return add_up(actual, scores[rows], None if weights is None else weights[rows])

        sums = ProbabilitySums(*map(sum, zip(*run(chunk, row_chunks(len(scores), scores[:1].size)))))
        if sums.n_outside:
            refuse_nonfinite(scores, "y_proba")
            place = tuple(np.argwhere((scores < 0) | (scores > 1))[0])
            raise ValueError(
                f"y_proba must hold probabilities, but row {place[0]} has {shown(scores[place])}."
            )
        if not sums.weight:
            raise ValueError("sample_weight sums to zero; at least one weight must be non-zero.")
        if sums.unnormalized:
            warn("Some rows of y_proba do not sum to one, as the probabilities of all the classes would.")
        return sums

    def class_totals(self) -> Array:
        """The weight of each class."""
        truth, scores, weights = self
        if truth.ndim == 2:
            return truth.sum(axis=0, dtype=np.float64) if weights is None else weights @ truth
        if scores.ndim == 2:
            return count_codes(truth, scores.shape[1], weights)
        if weights is None:
            return np.array([len(truth) - (positives := np.count_nonzero(truth)), positives])
        return count_codes(truth.view(np.int8), 2, weights)
