"""Ranking rows that fit the cache: index the pivots, add each row to its step, and walk the steps."""

import math
from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.grid_kernels import TILE, GridLayout, Lookup, lay_out_grid, locate_tile
from fastml._primitives.arrays.order_keys import as_bits
from fastml._primitives.arrays.order_keys_kernels import LARGEST_KEY, Bits, key_at, prefetch_key
from fastml._primitives.ranking.radix_sort import radix_sort
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.steps import (
    BETWEEN,
    LANES,
    LANES_UP_TO,
    STEPS_PER_PIVOT,
    Pivots,
    Placed,
    Tally,
)
from fastml._primitives.ranking.sums import Costs, Surroundings
from fastml._primitives.ranking.walk_kernels import terms_to_influence, walk_steps
from fastml._runtime.intrinsics import WINDOW, bit_count, compare_window
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

_GRID_FROM = 64  # rows


class Scored(NamedTuple):
    """Rows for a kernel. Empty `weights` are ones, and empty `squares` are the weights squared."""

    bits: Bits
    weights: Array
    squares: Array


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


def scored(rows: Rows) -> Scored:
    return Scored(as_bits(rows.bits(), rows.keying.sign_mask), *rows.weighting())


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
    if part.stride <= min(LANES_UP_TO, (part.stop - part.start) // 64):
        lane = STEPS_PER_PIVOT * part.stride  # neighbours in one step would wait for each other's sum
    for step in range(lane, LANES * lane):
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
        for i in range(np.uint64(len(steps) if len(positive) else 0)):  # any step below zero wraps back here
            steps[i] += part.stride * (BETWEEN - positive[first + i])
        for i in range(0 if len(positive) else len(steps)):  # apart, so that both loops are vectorised
            steps[i] += part.stride * (BETWEEN - part.all_positive)
        for i in range(np.uint64(len(steps) if len(placed) else 0)):
            placed[first + i] = steps[i] + part.first_step
        for i in range(len(steps) if lane else 0):
            steps[i] += np.uint32(lane) * np.uint32(i % LANES)
        if len(rows.weights):
            for i in range(np.uint64(len(steps))):
                weight = rows.weights[first + i]
                tally.weights[steps[i]] += weight
                tally.squares[steps[i]] += rows.squares[first + i] if len(rows.squares) else weight**2
        else:
            for i in range(len(steps)):
                tally.counts[steps[i]] += 1
    for step in range(LANES * lane - 1, lane - 1, -1):
        if len(rows.weights):
            tally.weights[step - lane] += tally.weights[step]
            tally.squares[step - lane] += tally.squares[step]
        else:
            tally.counts[step - lane] += tally.counts[step]
    return lowest, highest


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
    taken, counted = 0, not len(rows.weights)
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
        layout = _index_pivots(pivots, n_keys, n_rows)
        stride = 1 + (n_keys if len(placed.influence) else layout.n_edges)  # repeats may have been dropped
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
            given = surroundings[i]
            around = Surroundings(given[0], given[1], given[2], given[3])
        terms = placed.influence[first_step : first_step + STEPS_PER_PIVOT * stride]
        walk_steps(layout.n_edges, stride, pivots, tally, counted, around, costs, out[i:], terms)
        if len(terms) and not len(surroundings):
            terms_to_influence(terms, out[i:], np.float64(0), np.float64(0))
        first_step += STEPS_PER_PIVOT * stride
