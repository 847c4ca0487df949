"""Where a model does worst: the slices, classes and pairs of classes that are worth showing."""

from typing import NamedTuple

import numpy as np

from fastml._runtime.types import Array
from fastml.evaluation._display.wording import has_cheap_losses
from fastml.evaluation._result import Evaluation
from fastml.evaluation._statistics.base import Statistics
from fastml.evaluation._statistics.matrix import MatrixStatistics
from fastml.evaluation._statistics.multiclass import MulticlassStatistics
from fastml.evaluation._statistics.names import direction

_FALSE_ALARMS = 0.05
_WIDEST_LOSS_MARGIN = 5.0  # stands in for the unbounded interval of a slice of a row or two


class WeakSlices(NamedTuple):
    order: Array  # the most surely worse first
    worse: dict[str, Array]  # for each metric, whether each of all the slices is surely worse by it

    @property
    def surely(self) -> Array:
        return np.logical_or.reduce(list(self.worse.values()))


class ConfusedPairs(NamedTuple):
    truth: Array
    predicted: Array
    weight: Array
    share: Array  # of the true class


def weak_slices(evaluation: Evaluation, most: int) -> WeakSlices:
    """Each slice against the rest, at a level that allows for the number of tests (Bonferroni)."""
    sliced = evaluation._sliced
    assert sliced is not None
    names = ["roc_auc", "log_loss"] if has_cheap_losses(evaluation) else ["roc_auc"]
    confidence = 1 - _FALSE_ALARMS / (len(names) * len(sliced.facts.n_rows))
    shortfalls = {name: _shortfall(sliced, name, confidence) for name in names}
    order = lowest(-np.fmax.reduce(list(shortfalls.values())), most)
    return WeakSlices(order, {name: shortfall > 1 for name, shortfall in shortfalls.items()})


def weak_classes(whole: MatrixStatistics, most: int) -> Array:
    return lowest(whole.of_classes("roc_auc")[0], most)


def confused_pairs(whole: MulticlassStatistics, most: int) -> ConfusedPairs:
    """The commonest errors, found without a matrix of all the pairs."""
    truth, predicted, design = whole.decisions
    wrong = np.flatnonzero(truth != predicted)
    pairs, codes = np.unique(truth[wrong] * np.int64(whole.n_classes) + predicted[wrong], return_inverse=True)
    weight = np.bincount(codes, None if design.weights is None else design.weights[wrong])
    top = lowest(-weight, most)[: np.count_nonzero(weight)]
    truth, predicted = np.divmod(pairs[top], whole.n_classes)
    return ConfusedPairs(truth, predicted, weight[top], weight[top] / class_weights(whole)[truth])


def class_weights(whole: MatrixStatistics) -> Array:
    return whole.sums["weight"][0, :, 1]


def lowest(values: Array, most: int) -> Array:
    """The positions of the lowest values, in order. Ties go by position, and NaN comes last."""
    values = np.where(np.isnan(values), np.inf, values)
    if not 0 < most < len(values):
        return values.argsort(kind="stable")[:most]
    limit = np.partition(values, most - 1)[most - 1]
    below = np.flatnonzero(values < limit)
    return np.append(below[values[below].argsort(kind="stable")], np.flatnonzero(values == limit))[:most]


@np.errstate(all="ignore")
def _shortfall(sliced: Statistics, name: str, confidence: float) -> Array:
    """How far each slice falls behind the weighted mean of the others, in margins of error.

    Intervals are lopsided, so a slice's margin is on its better side, and the others' on their worse.
    """
    value, (low, high) = sliced.value(name), sliced.interval(name, confidence)
    better, worse = (high - value, value - low)[:: direction(name)]
    weight = np.where(np.isnan(value), 0.0, sliced.value("weight" if sliced.facts.weighted else "n_rows"))
    weight /= weight.sum()
    terms = np.where(weight > 0, weight * value, 0)
    squares = (weight * np.fmin(worse, min(sliced.ceiling(name), _WIDEST_LOSS_MARGIN))) ** 2
    others = np.where(weight < 1, 1 - weight, np.nan)
    rest, rest_margin = (terms.sum() - terms) / others, np.sqrt(squares.sum() - squares) / others
    behind = direction(name) * (rest - value)
    if name == "roc_auc":
        # The AUC of a few rows is skewed like a binomial share, whose far tail follows the likelihood ratio.
        # Its root is put on the scale of the margin, which rests on the variance at the upper limit.
        deviance = 2 * (_relative_entropy(value, rest) + _relative_entropy(1 - value, 1 - rest))
        behind = np.fmin(behind, np.sqrt(deviance * high * (1 - high)))
    return behind / np.hypot(better, rest_margin)


def _relative_entropy(observed: Array, expected: Array) -> Array:
    return np.where(observed > 0, observed * np.log(observed / expected), 0)
