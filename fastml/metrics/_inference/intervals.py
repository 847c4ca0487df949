"""Confidence intervals, of many runs at once. Call them with NumPy's warnings off: undefined is NaN.

Weights are sampling weights: only their ratios matter. Clustering enters as a design effect.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.metrics._inference.design import EVERYONE, NEGATIVES, POSITIVES, Cells, Spread, indicator
from fastml.metrics._inference.student import critical_value, from_kurtosis

Limits = tuple[Array, Array]

# DeLong's interval keeps its coverage from this many effective rows in the rarer class, of which
# this many are in effect misranked.
DELONG_ROWS = 30
_DELONG_ERRORS = 3
_LEAST_WEIGHT_DEGREES = 4
_HALVINGS = 48


class Clustering(NamedTuple):
    """For each run, a metric's variance over clusters, their effective number, and their size."""

    variance: Array
    n_clusters: Array
    size: Array

    def effect(self, variance: Array, one_event: Array) -> Array:
        """How many times the variance of independent rows is too small.

        One imagined cluster of events stands in where too few were seen to tell.
        """
        return np.fmax((self.variance + self.size * one_event) / (variance + one_event), 1)


def wilson(hits: Array, misses: Array, z: Any) -> Limits:
    half, total = z**2 / 2, hits + misses
    radius = np.sqrt(2 * half * hits * misses / total + half**2)
    # Each limit from its own end, so that it is exactly 0 or 1 when the rate is.
    return (hits + half - radius) / (total + 2 * half), 1 - (misses + half - radius) / (total + 2 * half)


def _unit_weight(cells: Cells, which: Sequence[int], population: Cells) -> Array:
    """The size-biased mean weight in some cells, which leans on that of their classes where rows are few."""
    peers = [cell for side in (NEGATIVES, POSITIVES) if set(side) & set(which) for cell in side]
    typical, overall = (
        population.squared_of(some) / population.weight_of(some) for some in (peers, EVERYONE)
    )
    typical = np.where(np.isnan(typical), overall, typical)
    return (cells.squared_of(which) + typical**2) / (cells.weight_of(which) + typical)


def _degrees_of_sides(cells: Cells, sides: Sequence[Sequence[int]]) -> Array:
    """The degrees of freedom that uneven weights leave: infinite if the units of all sides weigh the same.

    Where they don't, a side may owe its weight to having drawn a rare heavy unit, or to having missed one.
    """
    counts = np.array([cells.n_units(side) for side in sides])
    units = np.array([cells.weight_of(side) for side in sides]) / counts
    return degrees_of_weights(np.fmin.reduce(counts), np.fmax.reduce(units) / np.fmin.reduce(units))


def degrees_of_weights(count: Array, ratio: Array) -> Array:
    """Those left by `count` effective units that weigh `ratio` times the others. Tuned by simulation."""
    unevenness = 1 - 1 / ratio
    return np.where(unevenness > 1e-12, (_LEAST_WEIGHT_DEGREES + count / 8) / unevenness, np.inf)


def _critical_for_cells(
    cells: Cells, sides: Sequence[Sequence[int]], gradient: Array, one_event: Array, confidence: float
) -> Any:
    """The critical value for a function of some sets of cells, times the root of its design effect."""
    degrees = _degrees_of_sides(cells, sides)
    if cells.products is None:
        return critical_value(confidence, degrees)
    which = [cell for side in sides for cell in side]
    count = cells.n_units(which)
    variance = cells.variance(gradient) * count / np.fmax(count - 1, 1)
    clustering = Clustering(variance, count, cells.n_rows(which) / count)
    effect = clustering.effect(cells.row_variance(gradient), one_event)
    return critical_value(confidence, np.minimum(count - 1, degrees)) * np.sqrt(effect)


def _is_plain(cells: Cells) -> bool:
    weight, squared, products = cells
    return products is None and (weight is squared or np.array_equal(weight, squared))


def rate_interval(
    cells: Cells,
    hits: Sequence[int],
    misses: Sequence[int],
    confidence: float,
    population: Cells | None = None,
) -> Limits:
    """Wilson's interval of the effective numbers of hits and misses, whose odds are then weighted back.

    One effective size for both would not do: a single miss may outweigh all the hits. If the runs are
    parts of a `population`, its cells tell what the rows that a run happens to lack would weigh.
    """
    n_hits, n_misses, both = cells.weight_of(hits), cells.weight_of(misses), (*hits, *misses)
    if _is_plain(cells) and (population is None or _is_plain(population)):
        return wilson(n_hits, n_misses, critical_value(confidence))
    per_hit, per_miss = (_unit_weight(cells, side, population or cells) for side in (hits, misses))
    total = n_hits + n_misses
    rate = n_hits / total
    gradient = (indicator(hits) - rate[..., None] * indicator(both)) / total[..., None]
    one_event = (np.where(rate < 0.5, per_hit, per_miss) / total) ** 2
    z = _critical_for_cells(cells, (hits, misses), gradient, one_event, confidence)
    low, high = wilson(n_hits / per_hit, n_misses / per_miss, z)
    odds = per_miss / per_hit
    return low / (low + (1 - low) * odds), high / (high + (1 - high) * odds)


def gradient_of(function: Callable[..., Array], weights: Array) -> Array:
    """The derivatives of a function of the four cells, by Squire and Trapp's complex step."""
    step = 1e-30 * weights.sum(axis=-1)
    cells = list(np.moveaxis(weights, -1, 0))
    moved = ([*cells[:j], cells[j] + 1j * step, *cells[j + 1 :]] for j in EVERYONE)
    return np.stack([function(*each).imag / step for each in moved], axis=-1)


def cells_interval(cells: Cells, function: Callable[..., Array], confidence: float) -> Limits:
    """The interval of any function of the cells' shares, by Zou and Donner's recovery of variances.

    Each cell in turn moves to the ends of its own score interval, and the changes add in squares.
    """
    counts, plain = [cells.weight[..., j].copy() for j in EVERYONE], _is_plain(cells)
    units: list[Any] = [1.0 if plain else _unit_weight(cells, [j], cells) for j in EVERYONE]
    estimate = function(*counts)

    def change(j: int, amount: Array) -> Array:
        return function(*counts[:j], counts[j] + amount, *counts[j + 1 :]) - estimate

    z = critical_value(confidence)
    if not plain:
        events = np.nan_to_num(np.stack([change(j, units[j]) for j in EVERYONE], axis=-1))
        gradient = events / np.stack(units, axis=-1)
        gradient -= (gradient * cells.weight).sum(-1, keepdims=True) / cells.weight.sum(-1, keepdims=True)
        one_event = (events**2).max(axis=-1)
        z = _critical_for_cells(cells, [[j] for j in EVERYONE], gradient, one_event, confidence)
    down = up = np.zeros_like(estimate)
    for j, unit in enumerate(units):
        shift, radius = unit * z**2 / 2, unit * z * np.sqrt(counts[j] / unit + z**2 / 4)
        ends = change(j, np.array([np.maximum(shift - radius, -counts[j]), shift + radius]))
        down, up = down + np.fmin(np.fmin(*ends), 0) ** 2, up + np.fmax(np.fmax(*ends), 0) ** 2
    return estimate - np.sqrt(down), estimate + np.sqrt(up)


def unbiased(squares: Array, sizes: Array) -> Array:
    """Sums of squared deviations from a mean of `sizes` effective units, made good for that mean's fit."""
    return np.where(squares == 0, 0, squares * sizes / np.fmax(sizes - 1, sizes / 2))


def jackknifed(squares: Array, sizes: Array) -> Array:
    """Sums of squared changes from leaving out each of `sizes` effective clusters, as variances."""
    return squares * np.fmax(1 - 1 / sizes, 0.5)


def variance_of(spread: Spread, size: Array) -> tuple[Array, Array]:
    """The variance of a metric to which `size` units contribute alike, and its degrees of freedom."""
    squares = total_squares(spread)
    variance = unbiased(squares, size) if spread.joint is None else jackknifed(squares, size)
    return variance, size - 1 if spread.fourth is None else from_kurtosis(squares, spread.fourth, size)


def total_squares(spread: Spread) -> Array:
    """Over the independent units, which are clusters or else rows."""
    return spread.of_rows.sum(axis=-1) if spread.joint is None else spread.joint


def typical_move(spread: Spread) -> Array:
    """How far one of the units that make up most of the variance moves the metric."""
    assert spread.fourth is not None
    return np.sqrt(np.fmax(spread.fourth / total_squares(spread), 0))


def false_positive_move(average_precision: Array, cells: Cells, tilt: Array) -> Array:
    """About how much an average precision would lose to one more unit of negatives among the best scores.

    If misranked negatives weigh `tilt` times the rest, those at the very top are taken to be heavier again.
    """
    unit = np.nan_to_num(cells.weight_of(NEGATIVES) / cells.n_units(NEGATIVES)) * np.maximum(tilt, 1) ** 2
    return average_precision * unit / (unit + average_precision * cells.weight_of(POSITIVES))


def share_interval(estimate: Array, variance: Array, size: Array, z: Array) -> Limits:
    """Wilson's interval for a metric in [0, 1] of `size` units, at the size that its variance implies.

    One imagined unit of the other kind stands in near 0 and 1, where the variance vanishes.
    """
    implied = (estimate * (1 - estimate) + 1 / size) / (variance + 1 / size**2)
    return wilson(implied * estimate, implied * (1 - estimate), z)


def positive_interval(estimate: Array, variance: Array, size: Array, z: Array) -> Limits:
    """The interval of a skewed, positive metric of `size` units, on the log scale."""
    factor = np.exp(z * np.sqrt(np.where(variance == 0, 0, variance / estimate**2) + 1 / size**2))
    return estimate / factor, np.where(size <= 1 + 1e-9, estimate + np.inf, estimate * factor)


def loss_interval(
    mean: Array, spread: Spread, size: Array, blunder: Array | float, confidence: float
) -> Limits:
    """The interval of a mean loss, with room above for confident errors that the sample happens to lack.

    `blunder` is the loss of one.
    """
    variance, degrees = variance_of(spread, size)
    z = critical_value(confidence, degrees / 2)  # a sample understates the kurtosis of a long tail
    low, high = positive_interval(mean, variance, size, z)
    n_unseen = critical_value(confidence, size - 1) ** 2 / 2
    return low, mean + np.hypot(high - mean, n_unseen * np.maximum(blunder / size - typical_move(spread), 0))


def auc_interval(auc: Array, variance: Array, rows: Array, z: Any, clustering: Clustering | None) -> Limits:
    """DeLong's interval on the logit scale or, where it would be too short, Newcombe's score interval.

    `rows` holds the effective numbers of negatives and of positives, on its last axis.
    """
    fewer = rows.min(axis=-1)
    effect = np.ones(len(auc)) if clustering is None else clustering.effect(variance, fewer**-2.0 / 4)
    variance, rarer, curvature = variance * effect, fewer / effect, auc * (1 - auc)
    odds = np.exp(z * np.sqrt(variance) / curvature)
    low, high = auc / (auc + (1 - auc) * odds), auc / (auc + (1 - auc) / odds)

    few = ~((rarer >= DELONG_ROWS) & (rarer * curvature >= _DELONG_ERRORS) & (variance > 0))
    few &= ~np.isnan(auc + variance)
    flat = effect / rows.prod(axis=-1)
    curved = flat * (rows.mean(axis=-1) - 1)
    modelled = curvature * (flat + curved * (1 + 2 * curvature) / (2 + curvature))
    scale = z**2 * np.fmax(variance / modelled, 1, where=modelled > 0, out=np.ones(len(auc)))
    low[few], high[few] = _score_interval(auc[few], (scale * flat)[few], (scale * curved)[few])
    return low, high


def _score_interval(aucs: Array, flat: Array, curved: Array) -> Limits:
    low, high = np.empty(len(aucs)), np.empty(len(aucs))

    def solve(part: slice) -> None:
        terms = frozen(aucs[part]), frozen(flat[part]), frozen(curved[part])
        _score_limits(*terms, 0.0, low[part])
        _score_limits(*terms, 1.0, high[part])

    run(solve, row_chunks(len(aucs), values=1 << 12))
    return low, high


@kernel
def _score_limits(estimates: Array, flat: Array, curved: Array, end: float, limits: Array) -> None:
    """From each estimate towards `end`, the t where `(t - estimate)^2 = t (1 - t) g(t)`, by bisection.

    `g(t) = flat + curved ((1 - t) / (2 - t) + t / (1 + t))`, as in Hanley and McNeil's variance of an AUC.
    """
    for i in range(len(limits)):
        limits[i] = estimates[i]
    share = 1.0
    for _ in range(_HALVINGS):
        share /= 2
        for i in range(len(limits)):
            t = limits[i] + (end - estimates[i]) * share
            common = (2 - t) * (1 + t)  # multiplied out, to spare the divisions
            g = flat[i] * common + curved[i] * (1 + 2 * t * (1 - t))
            limits[i] = t if (t - estimates[i]) ** 2 * common <= t * (1 - t) * g else limits[i]
