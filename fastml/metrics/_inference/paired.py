"""Tests of the difference between two models on the same rows. Call them with NumPy's warnings off."""

import math
from typing import NamedTuple

import numpy as np

from fastml._primitives.counting.confusion_kernels import FN, FP
from fastml._runtime.types import Array
from fastml.metrics._inference.design import EVERYONE, Cells, Spread
from fastml.metrics._inference.intervals import (
    DELONG_ROWS,
    Limits,
    jackknifed,
    total_squares,
    typical_move,
    unbiased,
    variance_of,
)
from fastml.metrics._inference.student import critical_value, satterthwaite, upper_tail

ROUNDING = 1e-28  # a variance of an area that is no more than this is zero


class Difference(NamedTuple):
    """In each run: a difference, its variance, and what keeps a few rows from proving it."""

    estimate: Array
    variance: Array
    degrees: Array
    # If finite, a test takes the variance about the null value, as a score test does, over this many units.
    size: Array | float = math.inf
    least_tail: Array | float = 0.0  # the chance of the most extreme arrangement of the rows
    skewness: Array | float = 0.0  # the most that the estimate's can be
    n_events: Array | float = math.inf  # the rare units, such as positives, on which the difference hinges

    def statistic(self, null: float = 0.0) -> Array:
        excess = self.estimate - null
        return np.where(excess == 0, 0, excess / np.sqrt(self.variance + excess**2 / self.size))

    def tail(self, statistic: Array) -> Array:
        """The one-sided p-value. It holds far out, where many tests together need it.

        One model may lose a little on most rows and win much on rare ones. A sample that is short of those
        shows both a loss and too little variance, so the variance that they would have brought is added.
        """
        shortfall = self.skewness * np.abs(statistic) / 2 + statistic**2 / self.n_events
        return self._tail(np.where(statistic == 0, 0, statistic / np.sqrt(1 + shortfall)))

    def pvalue(self) -> Array:
        """Two-sided, against no difference. What skew adds to one tail, it takes from the other."""
        return np.minimum(2 * self._tail(np.abs(self.statistic())), 1)

    def interval(self, confidence: float, bound: Array | float = math.inf) -> Limits:
        """The differences that the test doesn't reject, of those within `bound` of zero."""
        critical = critical_value(confidence, self.degrees)
        can_reject = (critical**2 < self.size) & (2 * self.least_tail <= 1 - confidence)
        error = np.sqrt(self.variance / (1 - critical**2 / self.size))
        radius = np.where(can_reject, critical * error, np.inf)
        return np.maximum(self.estimate - radius, -bound), np.minimum(self.estimate + radius, bound)

    def _tail(self, statistic: Array) -> Array:
        return np.maximum(upper_tail(statistic, self.degrees), self.least_tail)


def area_difference(estimate: Array, spread: Spread, cells: Cells, unseen: Array | None = None) -> Difference:
    """DeLong's paired variance, with Satterthwaite's degrees of freedom as in Brunner and Munzel's test.

    For average precision, `unseen` is how far a unit that the sample happens to lack would move it.
    """
    from scipy.special import betaln

    sizes, squares = cells.by_class(cells.n_units), total_squares(spread)
    if spread.of_clusters is None:
        variances = unbiased(spread.of_rows, sizes)
        variance = variances.sum(axis=-1)
    else:
        variances = jackknifed(spread.of_clusters, sizes)
        variance = squares * np.nan_to_num(variances.sum(axis=-1) / spread.of_clusters.sum(axis=-1))
    fewer, total = sizes.min(axis=-1), sizes.sum(axis=-1)
    degrees = np.minimum(satterthwaite(variances, sizes), variance_of(spread, total)[1])
    if unseen is not None:
        variance = variance + unseen**2
    elif spread.joint is None:  # enough rows of equal weight get the textbook test
        equal = np.isclose(cells.n_rows(), total, rtol=1e-9)
        degrees = np.where(equal & (fewer >= DELONG_ROWS - 1e-6), np.inf, degrees)
    # Where no unit stands out, the next one might: by moving halfway through the other class.
    variance = np.where(variance > ROUNDING, variance, (0.5 / fewer) ** 2)
    variance = np.where(fewer > 1 + 1e-9, variance, np.inf)  # a class of one unit shows no variance
    least_tail = np.exp(betaln(sizes[..., 0] + 1, sizes[..., 1] + 1)) * (total + 1)
    return Difference(estimate, variance, degrees, math.inf, least_tail, _skewness(spread), fewer)


def mean_difference(
    estimate: Array, spread: Spread, size: Array, one_event: Array | float = 0.0
) -> Difference:
    """The difference of a metric to which all the units contribute alike, of which there are `size`.

    If the models differ only on units that move it less than `one_event`, that may be by luck.
    """
    variance, degrees = variance_of(spread, size)
    unseen = np.maximum(one_event**2 - typical_move(spread) ** 2, 0)
    return Difference(estimate, variance + unseen, degrees, size, skewness=_skewness(spread))


def _skewness(spread: Spread) -> Array:
    """A bound from the fourth powers, by Cauchy and Schwarz."""
    return np.fmin(typical_move(spread) / np.sqrt(total_squares(spread)), 1)


def mcnemar(cells: Cells, exact: bool) -> tuple[float, float]:
    """The chi-square statistic and the p-value that two models are right equally often.

    In the cells of one run, "true" stands for the first model's being right and "flagged" for the second's.
    """
    from scipy.special import betainc

    wins, losses = cells.weight[0, [FN, FP]].tolist()
    if wins == losses:
        return 0.0, 1.0
    # Each row's or cluster's net lead is a coin's toss if the models are equal.
    variance = cells.variance(np.array([0.0, -1, 1, 0])).item()
    unit = variance / (wins + losses)
    # If the models differ only on light rows, it may be by luck that no heavy one is among them.
    of_all, of_these = (cells.squared_of(some) / cells.weight_of(some) for some in (EVERYONE, (FN, FP)))
    variance += unit**2 * max((of_all / of_these).item() ** 2 - 1, 0)
    lead, present = abs(wins - losses), cells.weight > 0
    typical_weights = cells.squared[present] / cells.weight[present]
    if not exact:
        pvalue = math.erfc(lead / math.sqrt(2 * variance))
    elif cells.products is None and np.allclose(typical_weights, unit, 1e-9, 0):
        pvalue = 2 * float(betainc(max(wins, losses) / unit, min(wins, losses) / unit + 1, 0.5))  # binomial
    else:
        pvalue = math.erfc(max(lead - unit, 0) / math.sqrt(2 * variance))  # corrected for continuity
    return lead**2 / variance, min(pvalue, 1.0)


def holm(pvalues: Array) -> Array:
    """P-values adjusted for the number of tests, by Holm's step-down method. NaN is no test."""
    order = pvalues.argsort()
    remaining = np.count_nonzero(~np.isnan(pvalues)) - np.arange(len(pvalues))
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.minimum(np.maximum.accumulate(pvalues[order] * remaining), 1)
    return adjusted
