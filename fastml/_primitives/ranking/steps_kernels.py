"""Ranking rows that fit the cache, without sorting the negatives.

The *pivots* are the sorted, distinct scores of the positives. A row with `r` pivots at or below its score
is looked up in a grid, and added to one of three *steps*: as a positive, as a negative tied with the last of
them, or as a negative above it. Every sum is then one walk of the steps.

A step's number is `kind * stride + r`, where the stride is one more than the positives. Most rows are of
the last kind, and so touch only a third of the memory.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.arrays.order_keys import as_bits
from fastml._primitives.arrays.order_keys_kernels import (
    LARGEST_KEY,
    TILE,
    Bits,
    GridLayout,
    Lookup,
    key_at,
    lay_out_grid,
    locate_tile,
    new_lookup,
    prefetch_key,
)
from fastml._primitives.ranking.radix_sort import radix_sort, spare_size
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sums import Costs, Surroundings
from fastml._runtime.intrinsics import AHEAD, WINDOW, bit_count, compare_window, prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

POSITIVE, TIED, BETWEEN, STEPS_PER_PIVOT = range(4)
AUC, AVERAGE_PRECISION = range(2)  # the columns of a table of influences
AREAS_ONLY = Costs(-1.0, -1.0)

_MOST_CELLS_PER_PIVOT = 16
_LEAST_CELLS = 1 << 12
_LANES, _LANES_UP_TO = 4, 1 << 12  # copies of the steps, for so many pivots
_GRID_FROM = 64  # rows


class Scored(NamedTuple):
    """Rows for a kernel. Empty `weights` are ones, and empty `squares` are the weights squared."""

    bits: Bits
    weights: Array
    squares: Array


class Pivots(NamedTuple):
    """Room for the pivots of one problem after another."""

    keys: Array
    cells: Array
    lookup: Lookup
    spare: Array  # for the sort
    curve: Array  # the same memory, for the walk


class Tally(NamedTuple):
    """The sums of each step. Rows without weights are counted as integers, which add up sooner."""

    counts: Array
    weights: Array
    squares: Array
    steps: Array  # of the rows of a tile


class Part(NamedTuple):
    """Some rows, whether all are positive, and the stride and start of their run's steps."""

    start: int
    stop: int
    all_positive: int
    stride: int
    first_step: int
    ahead: int  # the row from which to fetch others meanwhile


class Problems(NamedTuple):
    """What one call ranks, each by itself: runs of rows, or ranges of the scores of a whole.

    In chunk `c`, problem `i` has the rows `segments[2 i : 2 i + 3, c]`: its negatives and then its positives.
    Or else the two are mixed in the first of those segments, and `positive` and `members` tell them apart.
    """

    segments: Array
    positive: Array
    members: Array  # the numbers of the positive rows
    surroundings: Array  # of each range; empty for runs


class Placed(NamedTuple):
    """Each row's step, and each step's influence on the two areas; both are empty if not wanted."""

    steps: Array
    influence: Array


NOT_PLACED = Placed(np.empty(0, np.uint32), np.empty((0, 2)))


def scored(rows: Rows) -> Scored:
    return Scored(as_bits(rows.bits(), rows.keying.sign_mask), *rows.weighting())


def new_pivots(n_positives: int) -> Pivots:
    size, n_spare = n_positives + WINDOW, spare_size(n_positives, True)
    wide = scratch(2 * size + n_spare, np.int64)
    narrow = scratch(size + max(_MOST_CELLS_PER_PIVOT * size, _LEAST_CELLS), np.uint32)
    spare = wide[2 * size :]
    return Pivots(
        wide[:size],
        narrow[:size],
        new_lookup(narrow[size:], wide[size : 2 * size]),
        spare,
        spare.view(np.float64),
    )


def new_tally(n_positives: int, weighted: bool) -> Tally:
    size = STEPS_PER_PIVOT * max(n_positives + 1, _LANES * min(n_positives + 1, _LANES_UP_TO))
    weights = scratch(size, np.float64)
    squares = scratch(size, np.float64) if weighted else weights
    return Tally(weights.view(np.int64), weights, squares, np.empty(TILE, np.uint32))


@kernel(inline=True)
def _index_pivots(pivots: Pivots, n_keys: int, n_rows: int) -> GridLayout:
    """Lay a grid over the keys. Only if a cell is too full are they sorted, and their repeats dropped."""
    keys, table, edges = pivots.keys, pivots.lookup.table, pivots.lookup.edges
    if n_keys <= WINDOW and n_rows < _GRID_FROM:
        for i in range(n_keys):
            edges[i] = keys[i]
        return GridLayout(n_keys, 0, 0, 0, 0, 0, 0)
    is_sorted = False
    while True:
        n_cells = 8 + int(2.2 * math.sqrt(1.0 * n_rows * n_keys))  # more would cost what they save the rows
        layout = lay_out_grid(keys[:n_keys], pivots.cells, table[:n_cells], edges)
        if is_sorted or not layout.depth:
            return layout
        radix_sort(keys[:n_keys], None, int(np.int64(0)), pivots.spare)  # a literal would recompile it
        last = np.uint64(0)
        for i in range(n_keys):
            last += np.uint64(keys[i] != keys[last])
            keys[last] = keys[i]
        n_keys, is_sorted = int(np.int64(last)) + 1, True


@kernel
def tally_rows(
    rows: Scored, part: Part, positive: Array, layout: GridLayout, lookup: Lookup, tally: Tally, placed: Array
) -> tuple[int, int]:
    """Add some rows to their steps, noted in `placed` unless that is empty. Returns the extreme keys."""
    lowest, highest, lane = LARGEST_KEY, ~LARGEST_KEY, 0
    if part.stride <= min(_LANES_UP_TO, (part.stop - part.start) // 64):
        lane = STEPS_PER_PIVOT * part.stride  # neighbours in one step would wait for each other's sum
    for step in range(lane, _LANES * lane):
        tally.weights[step] = tally.squares[step] = 0
    for start in range(part.start, part.stop, TILE):
        steps, first = tally.steps[: part.stop - start], np.uint64(start)
        if layout.n_cells:
            ahead = part.ahead + start - part.start
            low, high = locate_tile(rows.bits, start, ahead, lookup, layout, part.stride, steps)
            lowest, highest = min(lowest, low), max(highest, high)
        else:
            for i in range(len(steps)):
                key = key_at(rows.bits, start + i)
                passed, tied = compare_window(lookup.edges, 0, key)
                counted = np.uint8((1 << layout.n_edges) - 1)
                steps[i] = bit_count(np.uint8(passed & counted)) - part.stride * ((tied & counted) != 0)
                lowest, highest = min(lowest, key), max(highest, key)
        for i in range(np.uint64(len(steps))):  # any step below zero wraps back here
            is_positive = positive[first + i] if len(positive) else part.all_positive
            steps[i] += part.stride * (BETWEEN - is_positive)
        for i in range(np.uint64(len(steps) if len(placed) else 0)):
            placed[first + i] = steps[i] + part.first_step
        for i in range(len(steps) if lane else 0):
            steps[i] += np.uint32(lane) * np.uint32(i % _LANES)
        if len(rows.weights):
            for i in range(np.uint64(len(steps))):
                weight = rows.weights[first + i]
                tally.weights[steps[i]] += weight
                tally.squares[steps[i]] += rows.squares[first + i] if len(rows.squares) else weight**2
        else:
            for i in range(len(steps)):
                tally.counts[steps[i]] += 1
    for step in range(_LANES * lane - 1, lane - 1, -1):
        if len(rows.weights):
            tally.weights[step - lane] += tally.weights[step]
            tally.squares[step - lane] += tally.squares[step]
        else:
            tally.counts[step - lane] += tally.counts[step]
    return lowest, highest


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
    low_gradient = high_gradient = low_gradient_squared = high_gradient_squared = loss = gain = separation = (
        0.0
    )
    least_cost, cheapest = np.inf, 0
    for r in range(n_pivots + 1):
        first, second, third = np.uint64(BETWEEN * stride + r), np.uint64(TIED * stride + r), np.uint64(r)
        fp, fp_before = curve[r], curve[r + 1] + tally.weights[first]
        tp, tp_before = curve[np.uint64(stride + 1 + r)], curve[np.uint64(stride + 2 + r)]
        per_flagged = 1 / (fp + tp) if fp + tp else 0.0
        loss -= (tally.weights[third] * per_flagged) * (tp * per_flagged)
        gain += (tally.weights[third] * per_flagged) * (fp * per_flagged)
        gradient = tp * per_flagged + gain
        of_between = (positives - tp_before) * per_positive
        of_tied = (positives - 0.5 * (tp_before + tp)) * per_positive
        of_positive = 0.5 * (fp_before + fp) * per_negative
        if len(terms):
            terms[first, AUC], terms[second, AUC], terms[third, AUC] = of_between, of_tied, of_positive
            terms[first, AVERAGE_PRECISION] = terms[second, AVERAGE_PRECISION] = loss
            terms[third, AVERAGE_PRECISION] = gradient

        between, tied, positive = tally.squares[first], tally.squares[second], tally.squares[third]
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
        cost = costs.fp * fp + costs.fn * max(positives - tp, 0.0) if r and tally.weights[third] else np.inf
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
        for step in range(STEPS_PER_PIVOT * stride):
            tally.weights[step] = np.float64(tally.weights[step]).view(
                np.int64
            )  # as one array, it vectorises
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
def rank_each(
    rows: Scored,
    problems: Problems,
    costs: Costs,
    pivots: Pivots,
    tally: Tally,
    placed: Placed,
    first_step: int,
    out: Array,
) -> None:
    """Fill a record for each problem. Each takes three steps for every positive, and three more."""
    segments, positive, members, surroundings = problems
    taken = 0
    for i in range(len(out)):
        n_keys = n_rows = int(np.int64(0))
        for c in range(segments.shape[1]):
            start, middle, stop = segments[2 * i, c], segments[2 * i + 1, c], segments[2 * i + 2, c]
            following = min(c + 1, segments.shape[1] - 1)
            for row in range(segments[2 * i + 1, following], segments[2 * i + 2, following], 8):
                prefetch_key(rows.bits, row)
            for row in range(stop - middle):
                pivots.keys[np.uint64(n_keys + row)] = key_at(rows.bits, middle + row)
            n_keys, n_rows = n_keys + stop - middle, n_rows + stop - start
        while taken < len(members) and members[taken] < segments[2 * i + 1, 0]:
            pivots.keys[n_keys] = key_at(rows.bits, members[taken])
            n_keys, taken = n_keys + 1, taken + 1
        layout, stride = _index_pivots(pivots, n_keys, n_rows), n_keys + 1
        for step in range(STEPS_PER_PIVOT * stride):
            tally.weights[step] = tally.squares[step] = 0

        lowest, highest = LARGEST_KEY, ~LARGEST_KEY
        for c in range(segments.shape[1]):
            for kind in range(1 if len(positive) else 2):
                start, stop = segments[2 * i + kind, c], segments[2 * i + kind + 1, c]
                ahead = segments[2 * i + kind, c + 1] if c + 1 < segments.shape[1] else start + TILE
                part = Part(start, stop, kind, stride, first_step, ahead)
                low, high = tally_rows(rows, part, positive, layout, pivots.lookup, tally, placed.steps)
                lowest, highest = min(lowest, low), max(highest, high)
        out[i].lowest_key, out[i].highest_key = lowest, highest

        around = Surroundings(0.0, 0.0, 0.0, 0.0)
        if len(surroundings):
            around = Surroundings(
                surroundings[i, 0], surroundings[i, 1], surroundings[i, 2], surroundings[i, 3]
            )
        terms = placed.influence[first_step : first_step + STEPS_PER_PIVOT * stride]
        walk_steps(
            layout.n_edges, stride, pivots, tally, not len(rows.weights), around, costs, out[i:], terms
        )
        if len(terms) and not len(surroundings):
            terms_to_influence(terms, out[i:], np.float64(0), np.float64(0))
        first_step += STEPS_PER_PIVOT * stride


@kernel
def influence_of(influence: Array, steps: Array, out: Array) -> None:
    for i in range(len(steps)):
        prefetch(influence, 2 * steps[min(i + AHEAD, len(steps) - 1)])
        step = steps[i]
        out[AUC, i], out[AVERAGE_PRECISION, i] = influence[step, AUC], influence[step, AVERAGE_PRECISION]
