"""From the steps of a ranking to its record of sums, and to each step's influence on the two areas."""

from typing import Any

import numpy as np

from fastml._primitives.ranking.radix_sort import radix_sort
from fastml._primitives.ranking.steps import (
    AUC,
    AVERAGE_PRECISION,
    BETWEEN,
    STEPS_PER_PIVOT,
    TIED,
    Pivots,
    Tally,
)
from fastml._primitives.ranking.sums import Costs, Surroundings
from fastml._runtime.intrinsics import AHEAD, WINDOW, prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel(inline=True)
def _walk_down(
    n_pivots: int, stride: int, weights: Array, around: Surroundings, curve: Array, sums: Any
) -> None:
    """The weights. `curve` takes the negatives that reach each pivot and, a stride on, the positives."""
    negatives = positives = 0.0
    for r in range(n_pivots, -1, -1):
        negatives += weights[np.uint64(BETWEEN * stride + r)] + weights[np.uint64(TIED * stride + r)]
        positives += weights[np.uint64(r)]
        curve[np.uint64(r)] = around.negatives_above + negatives
        curve[np.uint64(stride + 1 + r)] = around.positives_above + positives
    curve[n_pivots + 1], curve[stride + n_pivots + 2] = around.negatives_above, around.positives_above
    sums.weight[0], sums.weight[1] = negatives, positives


@kernel(inline=True, fastmath={"reassoc"})
def _sum_areas(n_pivots: int, stride: int, weights: Array, curve: Array, sums: Any) -> None:
    misranked, precision, perfect = 0.0, 0.0, True
    for r in range(n_pivots + 1):
        positive, fp, tp = weights[r], curve[r], curve[np.uint64(stride + 1 + r)]
        misranked += positive * (fp - 0.5 * weights[np.uint64(TIED * stride + r)])
        precision += positive * (tp / (fp + tp if fp + tp != 0 else np.inf))
        perfect &= (positive == 0) | (fp == 0)
    sums.misranked, sums.precision = misranked, sums.weight[1] if perfect else precision  # to the last bit


@kernel(inline=True)
def _walk_up(
    n_pivots: int,
    stride: int,
    tally: Tally,
    around: Surroundings,
    costs: Costs,
    curve: Array,
    sums: Any,
    terms: Array,
) -> int:
    """The other sums, and the cheapest step. Any `terms` take the placement and gradient of each step."""
    negatives, positives = around.negatives, around.positives
    per_negative, per_positive = 1 / negatives if negatives else 0.0, 1 / positives if positives else 0.0
    low = high = low_placed = high_placed = low_placed_squared = high_placed_squared = 0.0
    low_gradient = high_gradient = low_gradient_squared = high_gradient_squared = 0.0
    loss, gain, separation, least_cost, cheapest = 0.0, 0.0, 0.0, np.inf, 0
    for r in range(n_pivots + 1):
        # The steps of the negatives above the pivot, of those at it, and of the positives on it.
        above, at, on = np.uint64(BETWEEN * stride + r), np.uint64(TIED * stride + r), np.uint64(r)
        fp, fp_before = curve[r], curve[r + 1] + tally.weights[above]
        tp, tp_before = curve[np.uint64(stride + 1 + r)], curve[np.uint64(stride + 2 + r)]
        per_flagged = 1 / (fp + tp) if fp + tp else 0.0
        loss -= (tally.weights[on] * per_flagged) * (tp * per_flagged)
        gain += (tally.weights[on] * per_flagged) * (fp * per_flagged)
        gradient = tp * per_flagged + gain
        of_between = (positives - tp_before) * per_positive
        of_tied = (positives - 0.5 * (tp_before + tp)) * per_positive
        of_positive = 0.5 * (fp_before + fp) * per_negative
        if len(terms):
            terms[above, AUC], terms[at, AUC], terms[on, AUC] = of_between, of_tied, of_positive
            terms[above, AVERAGE_PRECISION] = terms[at, AVERAGE_PRECISION] = loss
            terms[on, AVERAGE_PRECISION] = gradient

        between, tied, positive = tally.squares[above], tally.squares[at], tally.squares[on]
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
        apart = max(abs(tp * negatives - fp * positives), abs(tp_before * negatives - fp_before * positives))
        separation = max(separation, apart)
        cost = costs.fp * fp + costs.fn * max(positives - tp, 0.0) if r and tally.weights[on] else np.inf
        cheapest = r if cost <= least_cost else cheapest
        least_cost = min(least_cost, cost)
    sums.squared_weight[0], sums.squared_weight[1] = low, high
    sums.placement[0], sums.placement[1] = low_placed, high_placed
    sums.squared_placement[0], sums.squared_placement[1] = low_placed_squared, high_placed_squared
    sums.gradient[0], sums.gradient[1] = low_gradient, high_gradient
    sums.squared_gradient[0], sums.squared_gradient[1] = low_gradient_squared, high_gradient_squared
    sums.gradient_above[0], sums.gradient_above[1] = loss, gain
    sums.separation, sums.least_cost = separation, least_cost
    return cheapest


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
    """Fill the record `out[0]`. If `around` gives no totals, these rows are the whole."""
    if counted:
        for step in range(STEPS_PER_PIVOT * stride):  # read from `counts`, it would not vectorise
            tally.weights[step] = np.float64(tally.weights[step]).view(np.int64)
    sums, curve = out[0], pivots.curve
    _walk_down(n_pivots, stride, tally.weights, around, curve, sums)
    _sum_areas(n_pivots, stride, tally.weights, curve, sums)
    if costs.fp >= 0:
        if not (around.negatives or around.positives):
            around = Surroundings(0.0, 0.0, sums.weight[0], sums.weight[1])
        cheapest = _walk_up(n_pivots, stride, tally, around, costs, curve, sums, terms)
        if cheapest:
            edges = pivots.lookup.edges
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
