"""Confidence intervals for rates and for the AUC, of many slices at once.

Weights are sampling weights: only their ratios matter. Clustering enters as a design effect.
"""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.ranking.curves import auc_from
from fastml._primitives.ranking.summary import Summary
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.metrics._inference.intervals_kernels import score_limits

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


def degrees_of_freedom(n_clusters: Any) -> Any:
    """A lone cluster says nothing of the variance: it gets so few that an interval spans nearly (0, 1)."""
    return np.fmax(n_clusters - 1, 0.25)


def critical_value(confidence: float, n_clusters: Any = None) -> Any:
    """The normal quantile or, since a variance from few clusters is itself unsure, Student's."""
    tail = (1 + confidence) / 2
    if n_clusters is None:
        return NormalDist().inv_cdf(tail)
    from scipy.special import stdtrit

    return stdtrit(degrees_of_freedom(n_clusters), tail)


def rate_interval(
    hits: Outcomes, misses: Outcomes, confidence: float, clustering: Clustering | None
) -> tuple[Array, Array]:
    """Wilson's interval of the effective numbers of hits and misses, whose odds are then weighted back.

    One effective size for both would not do: a single miss may outweigh all the hits.
    """
    per_hit, per_miss = hits.unit(), misses.unit()
    z = critical_value(confidence, clustering and clustering.n_clusters)
    if clustering is not None:
        total = hits.weight + misses.weight
        rate = hits.weight / total
        variance = (hits.squared * (1 - rate) ** 2 + misses.squared * rate**2) / total**2
        z *= np.sqrt(clustering.effect(variance, (np.where(rate < 0.5, per_hit, per_miss) / total) ** 2))
    low, high = _wilson(hits.weight / per_hit, misses.weight / per_miss, z)
    odds = per_miss / per_hit
    return low / (low + (1 - low) * odds), high / (high + (1 - high) * odds)


def wilson_interval(hits: Array, total: Array, confidence: float) -> tuple[Array, Array]:
    """`rate_interval` of independent rows of equal weight."""
    return _wilson(hits, total - hits, critical_value(confidence))


def _wilson(hits: Array, misses: Array, z: Any) -> tuple[Array, Array]:
    half, total = z**2 / 2, hits + misses
    reach = np.sqrt(2 * half * hits * misses / total + half**2)
    # Each limit from its own end, so that it is exactly 0 or 1 when the rate is.
    return (hits + half - reach) / (total + 2 * half), 1 - (misses + half - reach) / (total + 2 * half)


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
    low[few], high[few] = _score_interval(auc[few], (scale * flat)[few], (scale * curved)[few])
    return low, high


def summary_auc_interval(
    summary: Summary, confidence: float, clustering: Clustering | None
) -> tuple[Array, Array]:
    """`auc_interval` of each slice of a summary."""
    auc = auc_from(summary.misranked, *summary.weight).clip(0, 1)
    rows = summary.weight**2 / summary.squared_weight
    return auc_interval(auc, delong_variance(summary), rows, confidence, clustering)


def _score_interval(aucs: Array, flat: Array, curved: Array) -> tuple[Array, Array]:
    low, high = np.empty(len(aucs)), np.empty(len(aucs))

    def solve(part: slice) -> None:
        terms = frozen(aucs[part]), frozen(flat[part]), frozen(curved[part])
        score_limits(*terms, 0.0, low[part])
        score_limits(*terms, 1.0, high[part])

    run(solve, row_chunks(len(aucs), values=1 << 12))
    return low, high
