"""Tests of the difference between two models on the same rows."""

import math
from typing import NamedTuple

import numpy as np

from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.summary import Summary
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.metrics._inference.influence import Clusters, auc_shares
from fastml.metrics._inference.intervals import critical_value, degrees_of_freedom


class Difference(NamedTuple):
    """A difference, its variance, and the effective number of clusters if there are any."""

    estimate: float
    variance: float
    n_clusters: float | None

    def statistic(self) -> float:
        if self.variance == 0:
            return math.copysign(math.inf, self.estimate) if self.estimate else 0.0
        return self.estimate / math.sqrt(self.variance)

    def pvalue(self) -> float:
        """Two-sided, from the normal distribution or, with clusters, from Student's."""
        if self.n_clusters is None:
            return math.erfc(abs(self.statistic()) / math.sqrt(2))
        from scipy.special import stdtr

        return 2 * float(stdtr(degrees_of_freedom(self.n_clusters), -abs(self.statistic())))

    def interval(self, confidence: float) -> tuple[float, float]:
        reach = float(critical_value(confidence, self.n_clusters)) * math.sqrt(self.variance)
        return max(self.estimate - reach, -1.0), min(self.estimate + reach, 1.0)


def auc_difference(
    estimate: float, first: Array, second: Array, rows: Rows, summary: Summary, groups: Array | None
) -> Difference:
    """DeLong's paired variance, from each row's influence on either AUC, and the summary of either."""
    if (summary.weight**2 <= summary.squared_weight).any():  # a class of one row shows no variance
        return Difference(estimate, math.inf, None)
    if groups is not None:
        return _clustered_difference(estimate, first - second, rows, Clusters(groups))
    parts = run(
        lambda part: float(np.square(first[part] - second[part]).sum()),
        row_chunks(len(first), values=1 << 15),
    )
    return Difference(estimate, math.fsum(parts), None)


def _clustered_difference(estimate: float, influence: Array, rows: Rows, clusters: Clusters) -> Difference:
    weights, positives = np.ones(len(rows)) if rows.weights is None else rows.weights, rows.positives()
    by_class = [weights * member for member in (~positives, positives)]
    counts = np.array([clusters.count(own) for own in by_class])
    if not counts.min() > 1 + 1e-9:  # a class that lies in one cluster shows nothing of its variance
        return Difference(estimate, math.inf, None)
    shares = auc_shares(rows, *(float(own.sum()) for own in by_class))
    variance, count, _ = clusters.clustering(influence, shares)
    # Welch's degrees of freedom, so that a class with few clusters limits them.
    freedom = (1 / counts).sum() ** 2 / (1 / (counts**2 * (counts - 1))).sum()
    return Difference(estimate, variance.item(), min(count.item(), float(freedom) + 1))


def mcnemar(
    first_right: Array, second_right: Array, weights: Array | None, groups: Array | None, exact: bool
) -> tuple[float, float]:
    """The chi-square statistic and the p-value that two models are right equally often."""
    if weights is None and groups is None:
        wins, losses = (
            np.count_nonzero(first_right > second_right),
            np.count_nonzero(first_right < second_right),
        )
        difference = Difference(float(wins - losses), float(wins + losses), None)
        if exact and wins != losses:
            from scipy.special import betainc

            tail = betainc(max(wins, losses), min(wins, losses) + 1, 0.5)  # of the binomial distribution
            return difference.statistic() ** 2, min(2 * float(tail), 1.0)
    else:
        # Each row's or group's net lead, whose signs are a coin's tosses if the models are equal.
        leads = np.subtract(first_right, second_right, dtype=np.float64) * (1 if weights is None else weights)
        # If the models differ only on light rows, it may be by luck that no heavy one is among them.
        unseen = 0 if weights is None else max(_unit(weights) ** 2 - _unit(np.abs(leads)) ** 2, 0)
        leads = leads if groups is None else np.bincount(groups, leads)
        difference = Difference(float(leads.sum()), float(np.square(leads).sum()) + unseen, None)
    return difference.statistic() ** 2, difference.pvalue()


def _unit(weights: Array) -> float:
    """The size-biased mean."""
    return float(np.square(weights).sum() / (weights.sum() or 1))


def holm(pvalues: Array) -> Array:
    """P-values adjusted for the number of tests, by Holm's step-down method. NaN is no test."""
    order = pvalues.argsort()
    remaining = np.count_nonzero(~np.isnan(pvalues)) - np.arange(len(pvalues))
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.minimum(np.maximum.accumulate(pvalues[order] * remaining), 1)
    return adjusted
