"""From the steps of a ranking to its record of sums, and to each step's influence on the two areas."""

from typing import Any

import numpy as np

from fastml._primitives.ranking.radix_sort import radix_sort
from fastml._primitives.ranking.steps import (
    AUC,
    AVERAGE_PRECISION,
    BETWEEN,
    POSITIVE,
    STEPS_PER_PIVOT,
    TIED,
    Pivots,
    Tally,
)
from fastml._primitives.ranking.sums import Costs, Surroundings
from fastml._runtime.intrinsics import AHEAD, WINDOW, prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

# The rows of a curve, each one longer than the stride: the negatives and the positives that reach each pivot,
# and the gradient of the sum of precisions by the weight of a negative and of a positive there.
_FP, _TP, _OF_NEGATIVE, _OF_POSITIVE = range(4)


@kernel(inline=True)
def _at(table: Array, row: int, stride: int, r: int) -> float:
    """The entry of pivot `r` in one row of a flat table: a kind of step, or a part of the curve."""
    return table[np.uint64(row * stride + r)]


@kernel(inline=True)
def _walk_down(
    n_pivots: int, stride: int, weights: Array, around: Surroundings, curve: Array, sums: Any
) -> None:
    negatives = positives = 0.0
    for r in range(n_pivots, -1, -1):
        negatives += _at(weights, BETWEEN, stride, r) + _at(weights, TIED, stride, r)
        positives += _at(weights, POSITIVE, stride, r)
        curve[np.uint64(r)] = around.negatives_above + negatives
        curve[np.uint64(stride + 1 + r)] = around.positives_above + positives
    curve[n_pivots + 1], curve[stride + n_pivots + 2] = around.negatives_above, around.positives_above
    sums.weight[0], sums.weight[1] = negatives, positives


@kernel(inline=True, fastmath={"reassoc"})
def _sum_areas(n_pivots: int, stride: int, weights: Array, curve: Array, sums: Any) -> None:
    misranked, precision, perfect = 0.0, 0.0, True
    for r in range(n_pivots + 1):
        positive, fp, tp = weights[r], curve[r], _at(curve, _TP, stride + 1, r)
        misranked += positive * (fp - 0.5 * _at(weights, TIED, stride, r))
        precision += positive * (tp / (fp + tp if fp + tp != 0 else np.inf))
        perfect &= (positive == 0) | (fp == 0)
    sums.misranked, sums.precision = misranked, sums.weight[1] if perfect else precision  # to the last bit


@kernel(inline=True)
def _walk_up(
    n_pivots: int, stride: int, weights: Array, positives: float, costs: Costs, curve: Array, sums: Any
) -> int:
    """The gradients, and the step of the cheapest threshold, which it returns."""
    loss, gain, least_cost, cheapest = 0.0, 0.0, np.inf, 0
    for r in range(n_pivots + 1):
        positive, fp, tp = weights[r], curve[r], _at(curve, _TP, stride + 1, r)
        per_flagged = 1 / (fp + tp) if fp + tp else 0.0
        loss -= (positive * per_flagged) * (tp * per_flagged)
        gain += (positive * per_flagged) * (fp * per_flagged)
        curve[np.uint64(_OF_NEGATIVE * (stride + 1) + r)] = loss
        curve[np.uint64(_OF_POSITIVE * (stride + 1) + r)] = tp * per_flagged + gain
        cost = costs.fp * fp + costs.fn * max(positives - tp, 0.0) if (positive != 0) & (r != 0) else np.inf
        cheapest = r if cost <= least_cost else cheapest
        least_cost = min(least_cost, cost)
    sums.gradient_above[0], sums.gradient_above[1], sums.least_cost = loss, gain, least_cost
    return cheapest


@kernel(inline=True)
def _placements(r: int, stride: int, weights: Array, around: Surroundings, curve: Array) -> tuple[float, ...]:
    """Those of a pivot's positives, tied negatives and higher negatives; and the KS distance there."""
    negatives, positives = around.negatives, around.positives
    per_negative, per_positive = 1 / negatives if negatives else 0.0, 1 / positives if positives else 0.0
    fp = _at(curve, _FP, stride + 1, r)
    fp_before = _at(curve, _FP, stride + 1, r + 1) + _at(weights, BETWEEN, stride, r)
    tp, tp_before = _at(curve, _TP, stride + 1, r), _at(curve, _TP, stride + 1, r + 1)
    return (
        0.5 * (fp_before + fp) * per_negative,
        (positives - 0.5 * (tp_before + tp)) * per_positive,
        (positives - tp_before) * per_positive,
        max(abs(tp * negatives - fp * positives), abs(tp_before * negatives - fp_before * positives)),
    )


@kernel(inline=True, fastmath={"reassoc"})
def _sum_spreads(
    n_pivots: int, stride: int, tally: Tally, around: Surroundings, curve: Array, sums: Any
) -> None:
    """The sums behind the variances of the areas, by squared weight."""
    low = high = low_placed = high_placed = low_placed_squared = high_placed_squared = 0.0
    low_gradient = high_gradient = low_gradient_squared = high_gradient_squared = 0.0
    separation, squares = np.int64(0), tally.squares
    for r in range(n_pivots + 1):
        of_positive, of_tied, of_between, apart = _placements(r, stride, tally.weights, around, curve)
        positive, tied, between = squares[r], _at(squares, TIED, stride, r), _at(squares, BETWEEN, stride, r)
        loss, gradient = _at(curve, _OF_NEGATIVE, stride + 1, r), _at(curve, _OF_POSITIVE, stride + 1, r)
        low += between + tied
        low_placed += between * of_between + tied * of_tied
        low_placed_squared += between * of_between**2 + tied * of_tied**2
        low_gradient += (between + tied) * loss
        low_gradient_squared += (between + tied) * loss**2
        high += positive
        high_placed += positive * of_positive
        high_placed_squared += positive * of_positive**2
        high_gradient += positive * gradient
        high_gradient_squared += positive * gradient**2
        separation = max(separation, np.float64(apart).view(np.int64))  # a maximum of floats can't vectorise
    sums.squared_weight[0], sums.squared_weight[1] = low, high
    sums.placement[0], sums.placement[1] = low_placed, high_placed
    sums.squared_placement[0], sums.squared_placement[1] = low_placed_squared, high_placed_squared
    sums.gradient[0], sums.gradient[1] = low_gradient, high_gradient
    sums.squared_gradient[0], sums.squared_gradient[1] = low_gradient_squared, high_gradient_squared
    sums.separation = np.int64(separation).view(np.float64)


@kernel
def walk_steps(
    n_pivots: int,
    stride: int,
    pivots: Pivots,
    tally: Tally,
    counted: bool,
    around: Surroundings,
    costs: Costs,
    out: Array,
    terms: Array,
) -> None:
    """Fill the record `out[0]`, and any `terms` with each step's placement and gradient.

    If `around` gives no totals, these rows are the whole.
    """
    sums, curve, weights, edges = out[0], pivots.curve, tally.weights, pivots.lookup.edges
    for step in range(STEPS_PER_PIVOT * stride if counted else 0):  # from `counts`, it would not vectorise
        weights[step] = np.float64(weights[step]).view(np.int64)
    _walk_down(n_pivots, stride, weights, around, curve, sums)
    _sum_areas(n_pivots, stride, weights, curve, sums)
    if costs.fp < 0:
        return
    if not (around.negatives or around.positives):
        around = Surroundings(0.0, 0.0, sums.weight[0], sums.weight[1])
    cheapest = _walk_up(n_pivots, stride, weights, around.positives, costs, curve, sums)
    _sum_spreads(n_pivots, stride, tally, around, curve, sums)
    for r in range(n_pivots + 1 if len(terms) else 0):
        tied, between = np.uint64(TIED * stride + r), np.uint64(BETWEEN * stride + r)
        of_positive, of_tied, of_between, _ = _placements(r, stride, weights, around, curve)
        terms[r, AUC], terms[tied, AUC], terms[between, AUC] = of_positive, of_tied, of_between
        terms[r, AVERAGE_PRECISION] = _at(curve, _OF_POSITIVE, stride + 1, r)
        of_negative = _at(curve, _OF_NEGATIVE, stride + 1, r)
        terms[tied, AVERAGE_PRECISION] = terms[between, AVERAGE_PRECISION] = of_negative
    if cheapest:
        near = edges[max(cheapest - WINDOW, 0) : min(cheapest + WINDOW, n_pivots)]  # with all of its cell
        radix_sort(near, None, int(np.int64(0)), pivots.spare)
        sums.cheapest_key = edges[cheapest - 1]


@kernel
def terms_to_influence(terms: Array, whole: Array, loss_below: float, gain_below: float) -> None:
    """Turn placements and gradients into the derivatives of the two areas by a row's weight.

    `whole[0]` holds the sums of all the ranges. Rows have no influence on an undefined area.
    """
    negatives, positives = whole[0].weight[0], whole[0].weight[1]
    per_positive, per_pair = 1 / positives if positives else 0.0, 0.0
    if negatives * positives:
        per_pair = 1 / (negatives * positives)
    misranked, precision = whole[0].misranked * per_pair, whole[0].precision * per_positive
    for step in range(len(terms)):
        is_positive = STEPS_PER_PIVOT * step < len(terms)
        others, offset = (negatives, gain_below - precision) if is_positive else (positives, loss_below)
        terms[step, AUC] = (misranked - terms[step, AUC]) * (others * per_pair)
        terms[step, AVERAGE_PRECISION] = (terms[step, AVERAGE_PRECISION] + offset) * per_positive


@kernel
def influence_of(influence: Array, steps: Array, out: Array) -> None:
    for i in range(len(steps)):
        prefetch(influence, 2 * steps[min(i + AHEAD, len(steps) - 1)])
        step = steps[i]
        out[AUC, i], out[AVERAGE_PRECISION, i] = influence[step, AUC], influence[step, AVERAGE_PRECISION]
