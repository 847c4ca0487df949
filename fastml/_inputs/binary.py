"""Labels and scores for ranking, and the choice of the positive class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastml._inputs.column_type import Column
from fastml._inputs.columns import read_column
from fastml._inputs.labels import check_labels, factorize_column, sort_order
from fastml._inputs.matrices import read_dense
from fastml._inputs.vectors import check_lengths, read_numbers, read_weights, shown
from fastml._primitives.arrays.take import sample_positions
from fastml._primitives.counting.two_labels import two_labels
from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.pool import CHUNK_VALUES, scaled_size
from fastml._runtime.types import Array, Container, Data

MAX_THRESHOLDS = 10**7
_LABELS_SHOWN = 5
_SAMPLE_ROWS = 1 << 13
_WEIGHT_LIMIT = 1e120  # squares and products of sums of such weights stay within float64


@dataclass(slots=True)
class Classes:
    """A column of labels. The rows with `labels[i]` are those where `values == label_values[i]`."""

    values: Array
    labels: list[Any]
    label_values: list[Any]
    sampled: bool = False  # only a sample is known to have these two labels; reading the rows checks the rest

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, label: Any, scores: Array, weights: Array | None, name: str = "y_score") -> Rows:
        """The rows with `label` as the positive class; it need not occur."""
        if label in self.labels:
            at = self.labels.index(label)
            negative = self.label_values[1 - at] if self.sampled else None
            return Rows(self.values, self.label_values[at], scores, weights, name=name, negative=negative)
        return Rows(np.broadcast_to(False, len(scores)), True, scores, weights, name=name)

    def codes(self) -> Array:
        """Each row's position in `labels`."""
        if len(self.labels) > 2:
            return self.values
        return np.asarray(self.values != self.label_values[0]).view(np.int8)


def read_classes(y_true: Data, name: str = "y_true", *, only_two: bool = False) -> Classes:
    """Read labels. One or two classes of numbers or categories are left where they are, uncopied.

    With `only_two`, a third class would be an error, so its check may ride in the pass over the scores.
    """
    column = read_column(y_true, name)
    values, categories = column.values, column.categories
    is_numeric = values.dtype.char in "?bBhHiIlLqQfd" and column.mask is None
    is_plain = is_numeric and values.dtype.char in "ilq" and values.dtype.isnative and categories is None
    if only_two and is_plain and len(values) > scaled_size(CHUNK_VALUES):
        label_values = two_labels(values[sample_positions(len(values), scaled_size(_SAMPLE_ROWS))])
        if label_values and len(label_values) == 2:
            return Classes(values, label_values, label_values, sampled=True)
    if is_numeric and (label_values := two_labels(values)):
        if categories is None:
            if values.dtype.kind != "f" or all(value.is_integer() for value in label_values):
                return Classes(values, label_values, label_values)
        elif label_values[0] >= 0 and categories.dtype.kind != "f":
            label_values = [label_values[i] for i in sort_order(categories[label_values], name)]
            return Classes(values, categories[label_values].tolist(), label_values)
    labels, codes = factorize_column(check_labels(column))
    return Classes(codes, labels.tolist(), list(range(len(labels))))


def listed(labels: list[Any]) -> str:
    """Some labels as they appear in a message."""
    return ", ".join([*map(shown, labels[:_LABELS_SHOWN]), *["..."] * (len(labels) > _LABELS_SHOWN)])


def positive_label(labels: list[Any], pos_label: Any, *, any_numbers: bool = False) -> Any:
    """The positive class among one or two sorted labels: the one asked for, or the obvious one.

    With `any_numbers`, the greater of two numbers is obvious too, as in scikit-learn's Brier score.
    """
    if len(labels) > 2:
        raise ValueError(
            f"y_true has {len(labels)} classes ({listed(labels)}), but one score a row can rank only two."
        )
    if pos_label is None:
        if not ({*labels} <= {0, 1} or {*labels} <= {-1, 1}):
            if any_numbers and isinstance(labels[-1], int | float):
                return labels[-1]
            raise ValueError(
                f"y_true has the labels {listed(labels)}. Say which is positive with pos_label; "
                "only 0/1, -1/+1 and booleans need none."
            )
        pos_label = True if labels and isinstance(labels[0], bool) else 1
    if pos_label in labels:
        return labels[labels.index(pos_label)]
    if len(labels) == 2 or (labels and isinstance(labels[0], str) != isinstance(pos_label, str)):
        raise ValueError(f"pos_label={shown(pos_label)} is not among y_true's labels, {listed(labels)}.")
    return pos_label.item() if isinstance(pos_label, np.generic) else pos_label


def read_scores(y_score: Data, name: str = "y_score", *, ranks_ok: bool = False) -> Array:
    """A vector of scores, or a matrix with a column for each class. Not yet checked to be finite."""
    if type(y_score) is np.ndarray and y_score.ndim == 1 and y_score.dtype.char in "fd":
        return y_score
    data = read_dense(y_score, name)
    scores = read_numbers(data, name, ranks_ok=ranks_ok) if isinstance(data, Column) else data
    if scores.itemsize > 8:  # long doubles
        narrow = scores.astype(np.float64)
        if not np.array_equal(narrow, scores, equal_nan=True):
            raise ValueError(f"{name} has more precision than float64; convert it with astype(float).")
        return narrow
    return scores


def read_vector(y_score: Data, name: str = "y_score", *, ranks_ok: bool = False) -> Array:
    """A vector of scores."""
    scores = read_scores(y_score, name, ranks_ok=ranks_ok)
    if scores.ndim > 1:
        raise ValueError(
            f"{name} must be one score a row, got shape {scores.shape}. From predict_proba, pass the "
            "positive class's column, such as [:, 1]."
        )
    return scores


def weights_for(
    classes: Container, scores: Array, sample_weight: Container, *, negative_ok: bool
) -> Array | None:
    """Check that labels and scores have the same rows, and read their weights."""
    n_rows = len(scores)
    if n_rows != len(classes) or not n_rows:
        check_lengths(y_true=classes, y_score=scores)
    return read_weights(sample_weight, n_rows, negative_ok=negative_ok, zero_ok=False)


def in_safe_range(weights: Array | None, *, rescale: bool) -> Array | None:
    """Weights whose products can't overflow or vanish: rescaled where scale doesn't matter, else refused."""
    largest = 1 if weights is None else weights.max(initial=0)
    if weights is None or not largest or 1 / _WEIGHT_LIMIT <= largest <= _WEIGHT_LIMIT:
        return weights
    if not rescale:
        raise ValueError(
            f"The largest sample_weight is {largest:g}, outside the limits of {1 / _WEIGHT_LIMIT:g} to "
            f"{_WEIGHT_LIMIT:g}. Divide the weights by it."
        )
    return weights / largest


def read_thresholds(thresholds: Data) -> Array:
    """Any thresholds, infinite ones too, but no NaN."""
    values = read_numbers([thresholds] if np.isscalar(thresholds) else thresholds, "thresholds")
    if len(values) > MAX_THRESHOLDS:
        raise ValueError(f"There are {len(values):,} thresholds, over the limit of {MAX_THRESHOLDS:,}.")
    if values.dtype.kind == "f" and np.isnan(values).any():
        raise ValueError(f"thresholds contains NaN at position {np.isnan(values).argmax()}.")
    return values
