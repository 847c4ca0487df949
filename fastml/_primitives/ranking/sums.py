"""The one record of a ranking's sums, its merge, and the metrics that follow from it."""

from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.arrays.order_keys import Keying, has_big_integers
from fastml._runtime.types import Array

# Pairs are indexed by class, negative first. A row's *placement* is the share of the other class that
# is ranked on its wrong side (DeLong). Its *gradient* is that of `precision` with respect to its weight.
# Sums of either are by squared weight, as variances need them.
SUMS = np.dtype(
    [
        ("weight", "f8", 2),
        ("misranked", "f8"),  # the weight of the pairs in which the negative is higher, a tie counting half
        ("precision", "f8"),  # the sum over positives of the precision at their score
        ("lowest_key", "i8"),
        ("highest_key", "i8"),
        # The rest is filled only when costs are given.
        ("squared_weight", "f8", 2),
        ("placement", "f8", 2),
        ("squared_placement", "f8", 2),
        ("gradient", "f8", 2),
        ("squared_gradient", "f8", 2),
        ("gradient_above", "f8", 2),  # what these rows add to the gradient of every row above them
        ("separation", "f8"),  # the largest |tp * negatives - fp * positives|
        ("least_cost", "f8"),  # at any positive's score
        ("cheapest_key", "i8"),
    ]
)
_ADDITIVE = ("weight", "misranked", "precision", "squared_weight", "placement", "squared_placement")


class Costs(NamedTuple):
    fp: float
    fn: float


class Surroundings(NamedTuple):
    """For rows that are one range of scores of a larger whole: what lies above them, and in all."""

    negatives_above: float
    positives_above: float
    negatives: float
    positives: float


def surroundings_of(weights: Array, outer: Surroundings | None = None) -> Array:
    """The `Surroundings` of each of some ascending ranges, as rows, from the weight of their classes."""
    down_to = np.vstack([weights[::-1].cumsum(axis=0)[::-1], [0, 0]]).astype(np.float64)
    above, totals = (0, down_to[0]) if outer is None else (outer[:2], outer[2:])
    return np.hstack([down_to[1:] + above, np.broadcast_to(totals, weights.shape)])


def gradients_from_below(ranges: Array) -> Array:
    """What the lower ones of some ascending ranges add to the gradients of each."""
    return np.vstack([[0, 0], ranges["gradient_above"][:-1].cumsum(axis=0)])


def merge_ranges(ranges: Array) -> Array:
    """The sums of ascending ranges of scores, as an array of one record."""
    merged, offsets = np.zeros(1, SUMS), gradients_from_below(ranges)
    for name in (*_ADDITIVE, "gradient_above"):
        merged[name] = ranges[name].cumsum(axis=0)[-1]  # in one order, so that equal sums stay equal
    squares, gradients = ranges["squared_weight"], ranges["gradient"]
    merged["gradient"] = (gradients + offsets * squares).sum(axis=0)
    crossed = offsets * (2 * gradients + offsets * squares)
    merged["squared_gradient"] = (ranges["squared_gradient"] + crossed).sum(axis=0)
    merged["lowest_key"], merged["highest_key"] = ranges["lowest_key"].min(), ranges["highest_key"].max()
    merged["separation"] = ranges["separation"].max()
    cheapest = ranges[::-1][ranges["least_cost"][::-1].argmin()]
    merged["least_cost"], merged["cheapest_key"] = cheapest["least_cost"], cheapest["cheapest_key"]
    return merged


def auc_from(misranked: Any, negatives: Any, positives: Any) -> Any:
    """The AUC, from the weight of misranked pairs. For numbers or for arrays."""
    pairs = negatives * positives
    return (pairs - misranked) / pairs


@np.errstate(all="ignore")
def roc_auc_of(sums: Array) -> Array:
    """NaN without both classes."""
    return np.maximum(auc_from(sums["misranked"], sums["weight"][..., 0], sums["weight"][..., 1]), 0)


@np.errstate(all="ignore")
def average_precision_of(sums: Array) -> Array:
    """NaN without positives."""
    return (sums["precision"] / sums["weight"][..., 1]).clip(0, 1)


@np.errstate(all="ignore")
def ks_of(sums: Array) -> Array:
    """The Kolmogorov-Smirnov distance between the two classes' scores."""
    return np.minimum(sums["separation"] / (sums["weight"][..., 0] * sums["weight"][..., 1]), 1)


def least_cost_of(sums: Array, costs: Costs) -> Array:
    return np.minimum(sums["least_cost"], costs.fn * sums["weight"][..., 1])


def best_threshold_of(sums: Array, costs: Costs, keying: Keying) -> Array:
    """The cheapest threshold, infinity if that flags nobody: as floats, or objects if that would round."""
    scores = keying.values(sums["cheapest_key"])
    pays = sums["least_cost"] < costs.fn * sums["weight"][..., 1]
    return np.where(pays, scores.astype(object if has_big_integers(scores) else np.float64), np.inf)
