"""Targets of any kind with their scores, as the two-class problems that they consist of."""

import re
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from fastml._inputs.binary import Classes, in_safe_range, listed, read_classes, read_scores, weights_for
from fastml._inputs.column_type import Column
from fastml._inputs.columns import column_names, is_frame
from fastml._inputs.matrices import read_dense
from fastml._inputs.targets import aligned, frame_names, read_chosen, read_indicators
from fastml._primitives.counting.factorize import code_dtype, count_codes, recode
from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.arrays import nonfinite_error
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Data

# Wide enough for a softmax computed in 16 bits, whatever dtype it was stored in afterwards.
_SUM_TOLERANCE = 1e-2
_INTEGER = re.compile("-?[0-9]+")
_WORDS = re.compile(r"[^\W\d_]+|\d+|.", re.DOTALL)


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

    def pooled(self, *, weighted: bool = True) -> Rows:
        """Every pair of a row and a class, row after row."""
        width = self.scores.shape[1]
        truth = self.truth if self.truth.ndim == 2 else self.truth[:, None] == np.arange(width)
        weights = self.weights.repeat(width) if weighted and self.weights is not None else None
        return Rows(truth.ravel(), True, self.scores.ravel(), weights)


def first_unnormalized(scores: Array, weights: Array | None) -> int | None:
    """The first row whose scores don't add up to one, of those that have weight."""

    def find(rows: slice) -> int | None:
        wrong = is_unnormalized(np.einsum("ij->i", scores[rows], dtype=np.float64), weights, rows)
        return rows.start + int(wrong.argmax()) if wrong.any() else None

    return next((row for row in run(find, row_chunks(*scores.shape)) if row is not None), None)


def is_unnormalized(totals: Array, weights: Array | None, rows: slice) -> Array:
    """Which of some rows have weight, and probabilities whose total is not one."""
    stray = np.abs(totals - 1) > _SUM_TOLERANCE
    return stray if weights is None else stray & (weights[rows] != 0)


def read_scored(
    y_true: Data, y_score: Data, sample_weight: Data
) -> tuple[Classes | Array, Array, Array | None]:
    """Labels or a boolean matrix of them, scores of which only the order counts, and the weights."""
    truth = read_dense(y_true, "y_true")
    scores = aligned(read_scores(y_score, ranks_ok=True), y_score, y_true)
    target: Classes | Array
    if isinstance(truth, Column):
        target = read_classes(truth, only_two=scores.ndim == 1)
    else:
        target = read_indicators(truth, "y_true", slice(0, None))
    weights = weights_for(target, scores, sample_weight, negative_ok=True)
    if not isinstance(target, Classes) and target.shape != scores.shape:
        raise ValueError(f"y_true has shape {target.shape}, so y_score must too; it has {scores.shape}.")
    return target, scores, in_safe_range(weights, rescale=True)


def read_column_labels(labels: Data) -> list[Any]:
    """The `labels` argument: the class of each column of scores."""
    return read_chosen(labels, distinct=True).tolist()


def column_labels(
    y_score: Data, classes: list[Any], labels: Data = None, *, sorted_only: bool = False
) -> list[Any]:
    """The class of each column of the user's `y_score`: its name in a frame, else `labels`, else `classes`.

    Names and `labels` must agree. With `sorted_only`, `labels` in any other order need names to vouch
    for them, since scikit-learn would sort them.
    """
    expected = classes if labels is None else read_column_labels(labels)
    names = _named_classes(y_score, expected) if is_frame(y_score) else []
    known = set(expected if names else ())
    if not known <= set(names):
        # Sorted ones say nothing new, and p1, p2, p3 may be of the classes 0, 1, 2.
        stems = _stems(frame_names(y_score), expected)
        names = stems if stems != sorted(stems) else names
    if labels is None and names and known <= set(names) and len(set(names)) == len(names):
        return names
    if any(name != label and name in known for name, label in zip(names, expected)):
        source = "the classes, sorted, are" if labels is None else "labels is"
        raise ValueError(
            f"The columns of the scores are named {listed(names)}, but {source} {listed(expected)}. Name "
            "each column for its class, and let labels, if given, follow the columns."
        )
    if sorted_only and names != expected and expected != sorted(expected):
        raise ValueError(
            f"labels must be sorted, as the columns of the scores are taken to be; got {listed(expected)}. "
            "For another order, pass a frame whose columns are named for the classes."
        )
    return expected


def _named_classes(y_score: Data, classes: list[Any]) -> list[Any]:
    """A frame's column names, with the class in place of a name that spells one."""
    names = frame_names(y_score)
    if not names:
        # "0", "1", ... are more than positions if the classes are that very text: "10" sorts before "2".
        text = [name for name in column_names(y_score) if isinstance(name, str)]
        names = text if set(classes) <= set(text) else []
    spelt = {str(label): label for label in classes} if names else {}
    if classes and type(classes[0]) in (int, float):  # Polars and Arrow have only text for names
        spelt |= {str(name): type(classes[0])(name) for name in names if _INTEGER.fullmatch(str(name))}
    return [spelt.get(str(name), name) for name in names]


def _stems(names: list[Any], classes: list[Any]) -> list[Any]:
    """The classes in names like p_cat, Cat or class_2, if all of `classes` are among them."""
    if not (names and classes and all(isinstance(name, str) for name in names)):
        return []
    words = [_WORDS.findall(name) for name in names]
    start = _n_shared(words)
    end = _n_shared([each[start:][::-1] for each in words])
    stems = ["".join(each[start : len(each) - end]) for each in words]
    spellings: list[list[Any]] = [list(map(case, stems)) for case in (str, str.lower, str.upper, str.title)]
    if all(map(_INTEGER.fullmatch, stems)):
        spellings.append(list(map(int, stems)))
    return next((each for each in spellings if set(classes) <= set(each) and len(set(each)) == len(each)), [])


def _n_shared(words: list[list[str]]) -> int:
    """How many words all the names start with."""
    return next((i for i, each in enumerate(zip(*words)) if len(set(each)) > 1), min(map(len, words)))


def class_columns(
    classes: Classes, scores: Array, labels: Data = None, *, y_score: Data = None, sorted_only: bool = False
) -> tuple[list[Any], Array]:
    """The label of each column of `scores`, which were read from `y_score`, and each row's column."""
    names = column_labels(y_score, classes.labels, labels, sorted_only=sorted_only)
    codes = to_columns(classes.labels, classes.codes(), names)
    if scores.shape[1:] != (len(names),):
        raise ValueError(
            f"{'y_true' if labels is None else 'labels'} has {len(names)} classes ({listed(names)}), so "
            f"y_score must have a column for each; it has shape {scores.shape}."
        )
    return names, codes


def to_columns(classes: list[Any], codes: Array, names: list[Any]) -> Array:
    """Positions in `classes`, the classes of y_true, as positions in `names`."""
    if names == classes:
        return codes
    place = dict(zip(names, count()))
    column_of = np.array([place.get(label, -1) for label in classes], code_dtype(len(names)))
    if (column_of < 0).any():
        raise ValueError(f"y_true has the label {classes[column_of.argmin()]!r}, but labels doesn't.")
    return recode(codes, column_of)
