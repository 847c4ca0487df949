"""Tests of the difference between two models on the same rows. Call them with NumPy's warnings off."""

import math
from typing import NamedTuple

import numpy as np

from fastml._primitives.counting.confusion_kernels import FN, FP
from fastml._runtime.types import Array
from fastml.metrics._inference.design import EVERYONE, Cells, Spread
from fastml.metrics._inference.intervals import DELONG_ROWS, Limits, jackknifed, unbiased
from fastml.metrics._inference.student import critical_value, from_kurtosis, satterthwaite, upper_tail


class Difference(NamedTuple):
    """In each run: a difference, its variance, and what keeps a few rows from proving it."""

    estimate: Array
    variance: Array
    degrees: Array
    # If finite, a test takes the variance about the null value, as a score test does, over this many units.
    size: Array | float = math.inf
    least_tail: Array | float = 0.0  # the chance of the most extreme arrangement of the rows

    def statistic(self, null: float = 0.0) -> Array:
        excess = self.estimate - null
        return np.where(excess == 0, 0, excess / np.sqrt(self.variance + excess**2 / self.size))

    def tail(self, statistic: Array) -> Array:
        return np.maximum(upper_tail(statistic, self.degrees), self.least_tail)

    def pvalue(self) -> Array:
        """Two-sided, against no difference."""
        return np.minimum(2 * self.tail(np.abs(self.statistic())), 1)

    def interval(self, confidence: float, bound: Array | float = math.inf) -> Limits:
        """The differences that the test doesn't reject, of those within `bound` of zero."""
        critical = critical_value(confidence, self.degrees)
        can_reject = (critical**2 < self.size) & (2 * self.least_tail <= 1 - confidence)
        radius = np.where(
            can_reject, critical * np.sqrt(self.variance / (1 - critical**2 / self.size)), np.inf
        )
        return np.maximum(self.estimate - radius, -bound), np.minimum(self.estimate + radius, bound)


def area_difference(estimate: Array, spread: Spread, cells: Cells) -> Difference:
    """DeLong's paired variance, with Satterthwaite's degrees of freedom as in Brunner and Munzel's test."""
    from scipy.special import betaln

    sizes = cells.by_class(cells.n_units)
    if spread.of_clusters is None or spread.joint is None:
        variances = unbiased(spread.of_rows, sizes)
        variance = variances.sum(axis=-1)
    else:
        variances = jackknifed(spread.of_clusters, sizes)
        variance = spread.joint * np.nan_to_num(variances.sum(axis=-1) / spread.of_clusters.sum(axis=-1))
    fewer, degrees = sizes.min(axis=-1), satterthwaite(variances, sizes)
    if spread.joint is None:  # enough rows of equal weight get the textbook test
        equal = np.isclose(cells.n_rows(), sizes.sum(axis=-1), rtol=1e-9)
        degrees = np.where(equal & (fewer >= DELONG_ROWS - 1e-6), np.inf, degrees)
    arrangements = -betaln(sizes[..., 0] + 1, sizes[..., 1] + 1) - np.log(sizes.sum(axis=-1) + 1)
    variance = np.where(fewer > 1 + 1e-9, variance, np.inf)  # a class of one unit shows no variance
    return Difference(estimate, variance, degrees, least_tail=np.exp(-arrangements))


def mean_difference(estimate: Array, spread: Spread, size: Array) -> Difference:
    """The difference of a metric to which all the units contribute alike, of which there are `size`."""
    assert spread.fourth is not None
    squares = spread.of_rows.sum(axis=-1) if spread.joint is None else spread.joint
    variance = unbiased(squares, size) if spread.joint is None else jackknifed(squares, size)
    return Difference(estimate, variance, from_kurtosis(squares, spread.fourth, size), size)


def mcnemar(cells: Cells, exact: bool) -> tuple[float, float]:
    """The chi-square statistic and the p-value that two models are right equally often.

    In the cells of one run, "true" stands for the first model's being right and "flagged" for the second's.
    """
    from scipy.special import betainc

    wins, losses = cells.weight[0, [FN, FP]].tolist()
    if wins == losses:
        return 0.0, 1.0
    unit = (cells.squared_of((FN, FP)) / (wins + losses)).item()
    typical = (cells.squared_of(EVERYONE) / cells.weight_of(EVERYONE)).item()
    # Each row's or cluster's net lead is a coin's toss if the models are equal.
    variance = cells.variance(np.array([0.0, -1, 1, 0])).item()
    # If the models differ only on light rows, it may be by luck that no heavy one is among them.
    variance += max(typical**2 - unit**2, 0)
    statistic, present = (wins - losses) ** 2 / variance, cells.weight > 0
    if cells.products is not None or not np.allclose(
        cells.squared[present] / cells.weight[present], unit, 1e-9, 0
    ):
        corrected = max(abs(wins - losses) - unit, 0)  # for continuity
        return statistic, math.erfc(corrected / math.sqrt(2 * variance))
    if not exact:
        return statistic, math.erfc(math.sqrt(statistic / 2))
    tail = betainc(
        max(wins, losses) / unit, min(wins, losses) / unit + 1, 0.5
    )  # of the binomial distribution
    return statistic, min(2 * float(tail), 1.0)


def holm(pvalues: Array) -> Array:
    """P-values adjusted for the number of tests, by Holm's step-down method. NaN is no test."""
    order = pvalues.argsort()
    remaining = np.count_nonzero(~np.isnan(pvalues)) - np.arange(len(pvalues))
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.minimum(np.maximum.accumulate(pvalues[order] * remaining), 1)
    return adjusted
