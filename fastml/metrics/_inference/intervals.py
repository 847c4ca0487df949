"""Confidence intervals, of many runs at once. Call them with NumPy's warnings off: undefined is NaN.

Weights are sampling weights: only their ratios matter. Clustering enters as a design effect.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.metrics._inference.design import EVERYONE, NEGATIVES, POSITIVES, Cells, Spread
from fastml.metrics._inference.elementwise import (
    Numbers,
    Pair,
    dot,
    fmax,
    fmin,
    maximum,
    minimum,
    total,
    unless_nan,
    where,
)
from fastml.metrics._inference.student import critical_value, from_kurtosis

Limits = Pair

# DeLong's interval keeps its coverage from this many effective rows in the rarer class, of which
# this many are in effect misranked.
DELONG_ROWS = 30 - 1e-6  # equal weights may add up to a hair less
_DELONG_ERRORS = 3
_LEAST_WEIGHT_DEGREES = 4
_HALVINGS = 48
ROUNDING = 1e-28  # a variance of an area that is no more than this is zero


class Clustering(NamedTuple):
    """For each run, a metric's variance over clusters, their effective number, and their size."""

    variance: Numbers
    n_clusters: Numbers
    size: Numbers

    def effect(self, variance: Numbers, one_event: Numbers) -> Numbers:
        """How many times the variance of independent rows is too small.

        One imagined cluster of events stands in where too few were seen to tell.
        """
        return fmax((self.variance + self.size * one_event) / (variance + one_event), 1)


def wilson(hits: Numbers, misses: Numbers, z: Numbers) -> Limits:
    half, size = z**2 / 2, hits + misses
    radius = np.sqrt(2 * half * hits * misses / size + half**2)
    # Each limit from its own end, so that it is exactly 0 or 1 when the rate is.
    return (hits + half - radius) / (size + 2 * half), 1 - (misses + half - radius) / (size + 2 * half)


def _leaning_weight(cells: Cells, which: Sequence[int], population: Cells) -> Numbers:
    """The size-biased mean weight in some cells, which leans on that of their classes where rows are few."""
    peers = [cell for side in (NEGATIVES, POSITIVES) if side[0] in which or side[1] in which for cell in side]
    typical = population.typical_weight(peers)
    if len(peers) < len(EVERYONE):
        typical = unless_nan(typical, population.typical_weight(EVERYONE))
    return (cells.squared_of(which) + typical**2) / (cells.weight_of(which) + typical)


def _degrees_of_sides(cells: Cells, sides: Sequence[Sequence[int]]) -> Numbers:
    """The degrees of freedom that uneven weights leave: infinite if the units of all sides weigh the same.

    Where they don't, a side may owe its weight to having drawn a rare heavy unit, or to having missed one.
    """
    counts = [cells.n_units(side) for side in sides]
    units = [cells.weight_of(side) / count for side, count in zip(sides, counts)]
    return degrees_of_weights(reduce(fmin, counts), reduce(fmax, units) / reduce(fmin, units))


def degrees_of_weights(count: Numbers, ratio: Numbers) -> Numbers:
    """Those left by `count` effective units that weigh `ratio` times the others. Tuned by simulation."""
    unevenness = 1 - 1 / ratio
    return where(unevenness > 1e-12, (_LEAST_WEIGHT_DEGREES + count / 8) / unevenness, np.inf)


def _critical_for_cells(
    cells: Cells,
    sides: Sequence[Sequence[int]],
    gradient: list[Numbers],
    one_event: Numbers,
    confidence: float,
) -> Numbers:
    """The critical value for a function of some sets of cells, times the root of its design effect."""
    degrees = _degrees_of_sides(cells, sides)
    if cells.products is None:
        return critical_value(confidence, degrees)
    which = [cell for side in sides for cell in side]
    count = cells.n_units(which)
    variance = cells.variance(gradient) * count / fmax(count - 1, 1)
    clustering = Clustering(variance, count, cells.n_rows(which) / count)
    effect = clustering.effect(cells.row_variance(gradient), one_event)
    return critical_value(confidence, minimum(count - 1, degrees)) * np.sqrt(effect)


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
    if cells.plain and (population is None or population.plain):
        return wilson(n_hits, n_misses, critical_value(confidence))
    per_hit, per_miss = (_leaning_weight(cells, side, population or cells) for side in (hits, misses))
    rate = n_hits / (size := n_hits + n_misses)
    gradient = [((cell in hits) - rate) / size if cell in both else 0.0 for cell in EVERYONE]
    one_event = (where(rate < 0.5, per_hit, per_miss) / size) ** 2
    z = _critical_for_cells(cells, (hits, misses), gradient, one_event, confidence)
    low, high = wilson(n_hits / per_hit, n_misses / per_miss, z)
    odds = per_miss / per_hit
    return low / (low + (1 - low) * odds), high / (high + (1 - high) * odds)


def gradient_of(function: Callable[..., Array], cells: Array) -> Array:
    """The derivatives of a function of the four cells, by Squire and Trapp's complex step."""
    step = 1e-30 * total(cells)
    moved = ([*cells[:j], cells[j] + 1j * step, *cells[j + 1 :]] for j in EVERYONE)
    return np.stack([function(*each).imag / step for each in moved], axis=-1)


def cells_interval(cells: Cells, function: Callable[..., Numbers], confidence: float) -> Limits:
    """The interval of any function of the cells' shares, by Zou and Donner's recovery of variances.

    Each cell in turn moves to the ends of its own score interval, and the changes add in squares.
    """
    counts, units, z = cells.weight, [1.0] * 4, critical_value(confidence)
    estimate = function(*counts)

    def change(j: int, amount: Numbers) -> Numbers:
        return function(*counts[:j], counts[j] + amount, *counts[j + 1 :]) - estimate

    if not cells.plain:
        units = [_leaning_weight(cells, [j], cells) for j in EVERYONE]
        events = [unless_nan(change(j, unit), 0) for j, unit in enumerate(units)]
        slopes = [event / unit for event, unit in zip(events, units)]
        mean, one_event = dot(slopes, counts) / total(counts), reduce(maximum, map(abs, events)) ** 2
        gradient = [slope - mean for slope in slopes]
        z = _critical_for_cells(cells, [[j] for j in EVERYONE], gradient, one_event, confidence)
    down = up = 0.0
    for j, unit in enumerate(units):
        shift, radius = unit * z**2 / 2, unit * z * np.sqrt(counts[j] / unit + z**2 / 4)
        ends = change(j, maximum(shift - radius, -counts[j])), change(j, shift + radius)
        down, up = down + fmin(fmin(*ends), 0) ** 2, up + fmax(fmax(*ends), 0) ** 2
    return estimate - np.sqrt(down), estimate + np.sqrt(up)


def unbiased(squares: Numbers, sizes: Numbers) -> Numbers:
    """Sums of squared deviations from a mean of `sizes` effective units, made good for that mean's fit."""
    return where(squares == 0, 0, squares * sizes / fmax(sizes - 1, sizes / 2))


def jackknifed(squares: Numbers, sizes: Numbers) -> Numbers:
    """Sums of squared changes from leaving out each of `sizes` effective clusters, as variances."""
    return squares * fmax(1 - 1 / sizes, 0.5)


def variance_of(spread: Spread, size: Numbers) -> tuple[Numbers, Numbers]:
    """The variance of a metric to which `size` units contribute alike, and its degrees of freedom."""
    squares = total_squares(spread)
    variance = unbiased(squares, size) if spread.joint is None else jackknifed(squares, size)
    return variance, size - 1 if spread.fourth is None else from_kurtosis(squares, spread.fourth, size)


def total_squares(spread: Spread) -> Numbers:
    """Over the independent units, which are clusters or else rows."""
    return total(spread.of_rows) if spread.joint is None else spread.joint


def typical_move(spread: Spread) -> Numbers:
    """How far one of the units that make up most of the variance moves the metric."""
    return np.sqrt(fmax(spread.fourth / total_squares(spread), 0))


def false_positive_move(
    average_precision: Numbers, unit: Numbers, positives: Numbers, tilt: Numbers
) -> Numbers:
    """About how much an average precision would lose to one more `unit` of negatives among the best scores.

    If misranked negatives weigh `tilt` times the rest, those at the very top are taken to be heavier again.
    """
    unit = unless_nan(unit, 0) * maximum(tilt, 1) ** 2
    return average_precision * unit / (unit + average_precision * positives)


def share_interval(estimate: Numbers, variance: Numbers, size: Numbers, z: Numbers) -> Limits:
    """Wilson's interval for a metric in [0, 1] of `size` units, at the size that its variance implies.

    One imagined unit of the other kind stands in near 0 and 1, where the variance vanishes.
    """
    implied = (estimate * (1 - estimate) + 1 / size) / (variance + 1 / size**2)
    return wilson(implied * estimate, implied * (1 - estimate), z)


def positive_interval(estimate: Numbers, variance: Numbers, size: Numbers, z: Numbers) -> Limits:
    """The interval of a skewed, positive metric of `size` units, on the log scale."""
    factor = np.exp(z * np.sqrt(where(variance == 0, 0, variance / estimate**2) + 1 / size**2))
    return estimate / factor, where(size <= 1 + 1e-9, estimate + np.inf, estimate * factor)


def loss_interval(
    mean: Numbers, spread: Spread, size: Numbers, blunder: Numbers, confidence: float
) -> Limits:
    """The interval of a mean loss, with room above for confident errors that the sample happens to lack.

    `blunder` is the loss of one.
    """
    variance, degrees = variance_of(spread, size)
    z = critical_value(confidence, degrees / 2)  # a sample understates the kurtosis of a long tail
    low, high = positive_interval(mean, variance, size, z)
    n_unseen = critical_value(confidence, size - 1) ** 2 / 2
    return low, mean + np.hypot(high - mean, n_unseen * maximum(blunder / size - typical_move(spread), 0))


def auc_interval(
    auc: Numbers, variance: Numbers, rows: Pair, z: Numbers, clustering: Clustering | None
) -> Limits:
    """DeLong's interval on the logit scale or, where it would be too short, Newcombe's score interval.

    `rows` holds the effective numbers of negatives and of positives.
    """
    fewer = minimum(*rows)
    effect = 1.0 if clustering is None else clustering.effect(variance, 0.25 / fewer**2)
    variance, rarer, curvature = variance * effect, fewer / effect, auc * (1 - auc)
    odds = np.exp(z * np.sqrt(variance) / curvature)
    low, high = auc / (auc + (1 - auc) * odds), auc / (auc + (1 - auc) / odds)

    enough = (rarer >= DELONG_ROWS) & (rarer * curvature >= _DELONG_ERRORS) & (variance > ROUNDING)
    if not (few := np.asarray(~(enough | np.isnan(auc + variance)))).any():
        return low, high
    flat = effect / (rows[0] * rows[1])
    curved = flat * (total(rows) / 2 - 1)
    modelled = curvature * (flat + curved * (1 + 2 * curvature) / (2 + curvature))
    scale, limits = z**2 * where(modelled > 0, fmax(variance / modelled, 1), 1), np.array([low, high])
    limits[:, few] = _score_interval(auc[few], (scale * flat)[few], (scale * curved)[few])
    return limits[0], limits[1]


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
