"""Tests of the difference between two models on the same rows. Call them with NumPy's warnings off."""

import math
from typing import NamedTuple

import numpy as np

from fastml._primitives.counting.confusion_kernels import FN, FP
from fastml._runtime.types import Array
from fastml.metrics._inference.design import EVERYONE, Cells, Spread
from fastml.metrics._inference.elementwise import Numbers, fmin, maximum, minimum, total, unless_nan, where
from fastml.metrics._inference.intervals import (
    DELONG_ROWS,
    ROUNDING,
    Limits,
    jackknifed,
    total_squares,
    typical_move,
    unbiased,
    variance_of,
)
from fastml.metrics._inference.student import critical_value, satterthwaite, upper_tail


class Difference(NamedTuple):
    """In each run: a difference, its variance, and what keeps a few rows from proving it."""

    estimate: Numbers
    variance: Numbers
    degrees: Numbers
    # If finite, a test takes the variance about the null value, as a score test does, over this many units.
    size: Numbers = math.inf
    least_tail: Numbers = 0.0  # the chance of the most extreme arrangement of the rows
    skewness: Numbers = 0.0  # the most that the estimate's can be
    n_events: Numbers = math.inf  # the rare units, such as positives, on which the difference hinges

    def statistic(self, null: float = 0.0) -> Numbers:
        excess = self.estimate - null
        return where(excess == 0, 0, excess / np.sqrt(self.variance + excess**2 / self.size))

    def tail(self, statistic: Numbers) -> Numbers:
        """The one-sided p-value. It holds far out, where many tests together need it.

        One model may lose a little on most rows and win much on rare ones. A sample that is short of those
        shows both a loss and too little variance, so the variance that they would have brought is added.
        """
        shortfall = self.skewness * abs(statistic) / 2 + statistic**2 / self.n_events
        return self._tail(where(statistic == 0, 0, statistic / np.sqrt(1 + shortfall)))

    def pvalue(self) -> Numbers:
        """Two-sided, against no difference. What skew adds to one tail, it takes from the other."""
        return minimum(2 * self._tail(abs(self.statistic())), 1)

    def interval(self, confidence: float, bound: Numbers = math.inf) -> Limits:
        """The differences that the test doesn't reject, of those within `bound` of zero."""
        critical = critical_value(confidence, self.degrees)
        can_reject = (critical**2 < self.size) & (2 * self.least_tail <= 1 - confidence)
        error = np.sqrt(self.variance / (1 - critical**2 / self.size))
        radius = where(can_reject, critical * error, np.inf)
        return maximum(self.estimate - radius, -bound), minimum(self.estimate + radius, bound)

    def _tail(self, statistic: Numbers) -> Numbers:
        return maximum(upper_tail(statistic, self.degrees), self.least_tail)


def area_difference(estimate: Numbers, spread: Spread, cells: Cells, unseen: Numbers = None) -> Difference:
    """DeLong's paired variance, with Satterthwaite's degrees of freedom as in Brunner and Munzel's test.

    For average precision, `unseen` is how far a unit that the sample happens to lack would move it.
    """
    from scipy.special import betaln

    sizes = cells.by_class(cells.n_units)
    if spread.of_clusters is None:
        variances = unbiased(spread.of_rows[0], sizes[0]), unbiased(spread.of_rows[1], sizes[1])
        variance = total(variances)
    else:
        variances = jackknifed(spread.of_clusters[0], sizes[0]), jackknifed(spread.of_clusters[1], sizes[1])
        variance = spread.joint * unless_nan(total(variances) / total(spread.of_clusters), 0)
    fewer, size = minimum(*sizes), total(sizes)
    degrees = minimum(satterthwaite(variances, sizes), variance_of(spread, size)[1])
    if unseen is not None:
        variance = variance + unseen**2
    elif spread.joint is None:  # enough rows of equal weight get the textbook test
        equal = abs(cells.n_rows() - size) <= 1e-8 + 1e-9 * size
        degrees = where(equal & (fewer >= DELONG_ROWS), np.inf, degrees)
    # Where no unit stands out, the next one might: by moving halfway through the other class.
    variance = where(variance > ROUNDING, variance, (0.5 / fewer) ** 2)
    variance = where(fewer > 1 + 1e-9, variance, np.inf)  # a class of one unit shows no variance
    least_tail = np.exp(betaln(sizes[0] + 1, sizes[1] + 1)) * (size + 1)
    return Difference(estimate, variance, degrees, math.inf, least_tail, _skewness(spread), fewer)


def mean_difference(estimate: Numbers, spread: Spread, size: Numbers, one_event: Numbers = 0.0) -> Difference:
    """The difference of a metric to which all the units contribute alike, of which there are `size`.

    If the models differ only on units that move it less than `one_event`, that may be by luck.
    """
    variance, degrees = variance_of(spread, size)
    unseen = maximum(one_event**2 - typical_move(spread) ** 2, 0)
    return Difference(estimate, variance + unseen, degrees, size, skewness=_skewness(spread))


def _skewness(spread: Spread) -> Numbers:
    """A bound from the fourth powers, by Cauchy and Schwarz."""
    return fmin(typical_move(spread) / np.sqrt(total_squares(spread)), 1)


def mcnemar(cells: Cells, exact: bool) -> tuple[float, float]:
    """The chi-square statistic and the p-value that two models are right equally often.

    In a lone run's cells, "true" stands for the first model's being right and "flagged" for the second's.
    """
    from scipy.special import betainc

    wins, losses = float(cells.weight[FN]), float(cells.weight[FP])
    if wins == losses:
        return 0.0, 1.0
    # Each row's or cluster's net lead is a coin's toss if the models are equal.
    variance = float(cells.variance([0.0, -1.0, 1.0, 0.0]))
    lead, unit = abs(wins - losses), variance / (wins + losses)
    # If the models differ only on light rows, it may be by luck that no heavy one is among them.
    variance += unit**2 * max(
        float(cells.typical_weight(EVERYONE) / cells.typical_weight((FN, FP))) ** 2 - 1, 0
    )
    is_even = all(math.isclose(square, unit * weight) for weight, square in zip(cells.weight, cells.squared))
    if not exact:
        pvalue = math.erfc(lead / math.sqrt(2 * variance))
    elif cells.products is None and is_even:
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
