"""Confidence intervals for rates and for the AUC, of many slices at once.

Weights are sampling weights: only their ratios matter. Clustering enters as a design effect.
"""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from fastml._core.arrays import frozen
from fastml._core.curves import auc_from
from fastml._core.summary import Summary
from fastml._kernels.confidence import score_limits
from fastml._runtime.pool import run, spans
from fastml._runtime.types import Array

# DeLong's interval keeps its coverage from this many effective rows in the rarer class, of which
# this many are in effect misranked.
_DELONG_ROWS = 30
_DELONG_ERRORS = 3


class Clustering(NamedTuple):
    """For each slice, a figure's variance over clusters, their effective number, and their size."""

    variance: Array
    n_clusters: Array
    size: Array

    def effect(self, variance: Array, one_event: Array) -> Array:
        """How many times the variance of independent rows is too small.

        One imagined cluster of events stands in where too few were seen to tell.
        """
        effect: Array = np.fmax((self.variance + self.size * one_event) / (variance + one_event), 1)
        return effect


class Outcomes(NamedTuple):
    """For each slice, the weight and squared weight of some rows, and the weight to expect of one more."""

    weight: Array
    squared: Array
    typical: Array

    def unit(self) -> Array:
        """The size-biased mean weight, which leans on the expected one where rows are few."""
        unit: Array = (self.squared + self.typical**2) / (self.weight + self.typical)
        return unit


def critical_value(confidence: float, n_clusters: Any = None) -> Any:
    """The normal quantile or, since a variance from few clusters is itself unsure, Student's."""
    tail = (1 + confidence) / 2
    if n_clusters is None:
        return NormalDist().inv_cdf(tail)
    from scipy.special import stdtrit

    return stdtrit(np.fmax(n_clusters - 1, 1), tail)


def rate_interval(
    hits: Outcomes, misses: Outcomes, confidence: float, clustering: Clustering | None
) -> tuple[Array, Array]:
    """Wilson's interval, with the variance that the weights of hits and misses imply at each rate."""
    total = hits.weight + misses.weight
    rate, per_hit, per_miss = hits.weight / total, hits.unit() / total, misses.unit() / total
    scale = critical_value(confidence, clustering and clustering.n_clusters) ** 2
    if clustering is not None:
        variance = (hits.squared * (1 - rate) ** 2 + misses.squared * rate**2) / total**2
        scale *= clustering.effect(variance, np.where(rate < 0.5, per_hit, per_miss) ** 2)
    return _score_interval(rate, scale * per_hit, scale * (per_miss - per_hit), 0)


def wilson_interval(hits: Array, total: Array, confidence: float) -> tuple[Array, Array]:
    """`rate_interval` of independent rows of equal weight, in closed form."""
    half = critical_value(confidence) ** 2 / 2
    reach = np.sqrt(2 * half * hits * (total - hits) / total + half**2)
    # Each limit from its own end, so that it is exactly 0 or 1 when the rate is.
    return (hits + half - reach) / (total + 2 * half), 1 - (total - hits + half - reach) / (total + 2 * half)


def delong_variance(summary: Summary) -> Array:
    """The variance of each slice's AUC over independent rows."""
    mean = summary.misranked / summary.weight.prod(axis=0)
    spread = summary.squared_placement - mean * (2 * summary.placement - mean * summary.squared_weight)
    variance: Array = (spread.clip(0) * influence_scale(summary.weight, summary.squared_weight) ** 2).sum(
        axis=0
    )
    return variance


def influence_scale(weight: Array, squared_weight: Array) -> Array:
    """One over a class's weight, times the root of n / (n - 1) for its effective number of rows."""
    scale: Array = 1 / np.sqrt(np.fmax(weight**2 - squared_weight, weight**2 / 2))
    return scale


def auc_interval(
    auc: Array, variance: Array, rows: Array, confidence: float, clustering: Clustering | None
) -> tuple[Array, Array]:
    """DeLong's interval on the logit scale or, where it would be too short, Newcombe's score interval.

    `rows` holds the effective numbers of negatives and of positives.
    """
    z, effect = critical_value(confidence, clustering and clustering.n_clusters), np.ones(len(auc))
    if clustering is not None:
        effect = clustering.effect(variance, rows.min(axis=0) ** -2.0 / 4)
    variance, rarer, doubt = variance * effect, rows.min(axis=0) / effect, auc * (1 - auc)
    odds = np.exp(z * np.sqrt(variance) / doubt)
    low, high = auc / (auc + (1 - auc) * odds), auc / (auc + (1 - auc) / odds)

    few = ~((rarer >= _DELONG_ROWS) & (rarer * doubt >= _DELONG_ERRORS) & (variance > 0)) & ~np.isnan(auc)
    flat = effect / rows.prod(axis=0)
    curved = flat * (rows.mean(axis=0) - 1)
    modelled = doubt * (flat + curved * (1 + 2 * doubt) / (2 + doubt))
    scale = z**2 * np.fmax(variance / modelled, 1, where=modelled > 0, out=np.ones(len(auc)))
    low[few], high[few] = _score_interval(auc[few], (scale * flat)[few], 0, (scale * curved)[few])
    return low, high


def summary_auc_interval(
    summary: Summary, confidence: float, clustering: Clustering | None
) -> tuple[Array, Array]:
    """`auc_interval` of each slice of a summary."""
    auc = auc_from(summary.misranked, *summary.weight).clip(0, 1)
    rows = summary.weight**2 / summary.squared_weight
    return auc_interval(auc, delong_variance(summary), rows, confidence, clustering)


def _score_interval(estimates: Array, flat: Any, sloped: Any, curved: Any) -> tuple[Array, Array]:
    terms = np.broadcast_arrays(estimates, flat, sloped, curved)
    low, high = np.empty(len(estimates)), np.empty(len(estimates))

    def solve(part: slice) -> None:
        own, a, b, c = (frozen(term[part], np.float64) for term in terms)
        score_limits(own, a, b, c, 0.0, low[part])
        score_limits(own, a, b, c, 1.0, high[part])

    run(solve, spans(len(estimates), values=1 << 12))
    return low, high
