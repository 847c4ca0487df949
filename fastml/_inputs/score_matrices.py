"""Targets of any kind with their scores, as the two-class problems that they consist of."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastml._inputs.binary import Classes, listed, read_classes, read_scores, weights_for
from fastml._inputs.columns import Column
from fastml._inputs.labels import factorize_column, read_labels
from fastml._inputs.matrices import read_dense
from fastml._inputs.targets import read_indicators
from fastml._primitives.counting.factorize import count_codes, encode, recode
from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.arrays import nonfinite_error
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Data

# Wide enough for a softmax computed in 16 bits, whatever dtype it was stored in afterwards.
_SUM_TOLERANCE = 1e-2


@dataclass(slots=True)
class ScoreMatrix:
    """A column of scores for each class. `truth` is each row's column, or a boolean matrix."""

    truth: Array
    scores: Array
    weights: Array | None

    def __post_init__(self) -> None:
        if not all(run(lambda rows: np.isfinite(self.scores[rows]).all(), row_chunks(*self.scores.shape))):
            raise nonfinite_error(self.scores, "y_score")

    def column(self, j: int) -> Rows:
        """One class against the rest."""
        scores = np.ascontiguousarray(self.scores[:, j])
        if self.truth.ndim == 1:
            return Rows(self.truth, j, scores, self.weights)
        return Rows(np.ascontiguousarray(self.truth[:, j]), True, scores, self.weights)

    def positives(self) -> Array:
        """The weight of each class's positive rows."""
        if self.truth.ndim == 1:
            return count_codes(self.truth, self.scores.shape[1], self.weights)
        weights = np.ones(len(self.truth)) if self.weights is None else self.weights
        return np.asarray(np.einsum("i,ij->j", weights, self.truth))

    def cells(self, *, weighted: bool = True) -> Rows:
        """Every pair of a row and a class, row after row."""
        width = self.scores.shape[1]
        truth = self.truth if self.truth.ndim == 2 else self.truth[:, None] == np.arange(width)
        weights = self.weights.repeat(width) if weighted and self.weights is not None else None
        return Rows(truth.ravel(), True, self.scores.ravel(), weights)

    def unnormalized(self) -> int | None:
        """The first row whose scores don't add up to one, of those that have weight."""

        def find(rows: slice) -> int | None:
            wrong = abs(np.einsum("ij->i", self.scores[rows], dtype=np.float64) - 1) > _SUM_TOLERANCE
            if self.weights is not None:
                wrong &= self.weights[rows] != 0
            return rows.start + int(wrong.argmax()) if wrong.any() else None

        return next((row for row in run(find, row_chunks(*self.scores.shape)) if row is not None), None)


def read_scored(
    y_true: Data, y_score: Data, sample_weight: Data
) -> tuple[Classes | Array, Array, Array | None]:
    """Labels or a boolean matrix of them, the scores, and the weights, all of one length."""
    truth = read_dense(y_true, "y_true")
    target = (
        read_classes(truth) if isinstance(truth, Column) else read_indicators(truth, "y_true", slice(0, None))
    )
    scores = read_scores(y_score)
    weights = weights_for(target, scores, sample_weight, negative_ok=True)
    if not isinstance(target, Classes) and target.shape != scores.shape:
        raise ValueError(f"y_true has shape {target.shape}, so y_score must too; it has {scores.shape}.")
    return target, scores, weights


def read_column_labels(labels: Data) -> list[Any]:
    """The `labels` argument: the class of each column of scores."""
    levels, order = factorize_column(read_labels(labels, "labels"))
    names: list[Any] = levels[order].tolist()
    if len(levels) < len(names):
        raise ValueError(f"labels must be distinct, got {listed(names)}.")
    return names


def class_columns(classes: Classes, scores: Array, labels: Data = None) -> tuple[list[Any], Array]:
    """The label of each column of `scores`, and each row's column. `labels` may be in any order."""
    names, codes = classes.levels, classes.codes()
    if labels is not None:
        names = read_column_labels(labels)
        column_of = encode(np.array(classes.levels, object), np.array(names, object))
        if (column_of < 0).any():
            raise ValueError(
                f"y_true has the label {classes.levels[column_of.argmin()]!r}, but labels doesn't."
            )
        codes = recode(codes, column_of)
    if scores.shape[1:] != (len(names),):
        raise ValueError(
            f"{'y_true' if labels is None else 'labels'} has {len(names)} classes ({listed(names)}), so "
            f"y_score must have a column for each; it has shape {scores.shape}."
        )
    return names, codes
