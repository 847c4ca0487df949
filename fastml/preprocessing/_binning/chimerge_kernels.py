"""Bottom-up binning: always merge the two neighbours that differ least (Kerber's ChiMerge, 1992).

A tournament tree over the boundaries finds the leftmost weakest one. Unlike a heap it keeps
neighbours together in memory, and a merge changes three neighbours.
"""

import math
from typing import NamedTuple

import numpy as np

from fastml._runtime.intrinsics import prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array
from fastml.preprocessing._binning.intervals_kernels import (
    CLASS,
    COUNT,
    ENTRY,
    ROW,
    Labelled,
    Progress,
    find_intervals,
)

# Further columns of `intervals`: the end of an interval's entries, and its surviving neighbours.
_END, _BEFORE, _AFTER = 2, 3, 4
INTERVAL_FIELDS = 5

# Whether the statistic is G, and the value above which the lesser of the two statistics counts.
Test = tuple[bool, float]


class StoppingRule(NamedTuple):
    """Merging ends when at most `max_bins` are left, and all neighbours pass their column's threshold."""

    by_entropy: bool
    by_both: bool  # whether both statistics must pass it
    thresholds: Array
    max_bins: int


MergeScratch = tuple[Array, Array, Array, Array, Array]


@kernel(inline=True)
def _next_class(entries: Array, i: int, i_end: int, j: int, j_end: int) -> tuple[int, int, int]:
    """The lowest class in two runs of entries, one of which may be over, and its count in each."""
    first = entries[i, CLASS] if i < i_end else 1 << 62
    second = entries[j, CLASS] if j < j_end else 1 << 62
    in_first = entries[i, COUNT] if first <= second else 0
    in_second = entries[j, COUNT] if second <= first else 0
    return min(first, second), in_first, in_second


@kernel(inline=True)
def _statistic(intervals: Array, entries: Array, right: int, by_entropy: bool) -> float:
    """Pearson's chi-square, or G (twice the information lost), for an interval and the one before it."""
    left = intervals[right, _BEFORE]
    n_left = float(intervals[right, ROW] - intervals[left, ROW])
    n_right = float(intervals[intervals[right, _AFTER], ROW] - intervals[right, ROW])
    i, i_end = intervals[left, ENTRY], intervals[left, _END]
    j, j_end = intervals[right, ENTRY], intervals[right, _END]
    shared = 0.0
    only_left, only_right = n_left, n_right  # rows whose class the other side lacks need no term each
    while i < i_end and j < j_end:
        first, second = entries[i, CLASS], entries[j, CLASS]
        if first == second:
            a, b = float(entries[i, COUNT]), float(entries[j, COUNT])
            only_left, only_right = only_left - a, only_right - b
            if by_entropy:
                ratio = (n_left + n_right) / (a + b)
                shared += a * math.log(a * ratio / n_left) + b * math.log(b * ratio / n_right)
            else:
                shared += (a * n_right - b * n_left) ** 2 / (a + b)
        i += first <= second
        j += second <= first
    if by_entropy:
        lone_left = only_left * math.log1p(n_right / n_left) if only_left else 0.0
        lone_right = only_right * math.log1p(n_left / n_right) if only_right else 0.0
        return 2 * (shared + (lone_left + lone_right))
    return (shared + (only_left * n_right**2 + only_right * n_left**2)) / (n_left * n_right)


@kernel
def _second_opinion(intervals: Array, entries: Array, right: int, by_entropy: bool) -> float:
    return _statistic(intervals, entries, right, not by_entropy)


@kernel(inline=True)
def _difference(intervals: Array, entries: Array, right: int, test: Test) -> float:
    """Chi-square overrates a short run of a rare class, and G a table of many small counts."""
    by_entropy, doubted_above = test
    chosen = _statistic(intervals, entries, right, by_entropy)
    return (
        min(chosen, _second_opinion(intervals, entries, right, by_entropy))
        if chosen > doubted_above
        else chosen
    )


@kernel(inline=True)
def _absorb(intervals: Array, entries: Array, right: int, merged: Array) -> None:
    """Merge an interval into the one before it, whose entries may grow into the room of both."""
    left, after = intervals[right, _BEFORE], intervals[right, _AFTER]
    start = i = intervals[left, ENTRY]
    i_end, j, j_end = intervals[left, _END], intervals[right, ENTRY], intervals[right, _END]
    found = 0
    while i < i_end or j < j_end:
        label, a, b = _next_class(entries, i, i_end, j, j_end)
        merged[found, CLASS], merged[found, COUNT] = label, a + b
        i, j, found = i + (a > 0), j + (b > 0), found + 1
    for entry in range(found):
        entries[start + entry, CLASS] = merged[entry, CLASS]
        entries[start + entry, COUNT] = merged[entry, COUNT]
    intervals[left, _END], intervals[left, _AFTER], intervals[after, _BEFORE] = start + found, after, left


@kernel(inline=True)
def _replace(tree: Array, node: int, value: float) -> None:
    while node and tree[node] != value:
        tree[node] = value
        value = min(value, tree[node ^ 1])
        node >>= 1


@kernel
def _link(intervals: Array, entries: Array, test: Test, tree: Array) -> None:
    """Link the intervals to their neighbours, and enter each boundary in the tree."""
    end, leaves = len(intervals) - 1, len(tree) // 2
    for i in range(end):
        intervals[i, _END] = intervals[i + 1, ENTRY]
        intervals[i, _BEFORE], intervals[i, _AFTER] = i - 1, i + 1
    for i in range(leaves):
        tree[leaves + i] = _difference(intervals, entries, i, test) if 0 < i < end else np.inf
    tree[0] = np.inf
    for node in range(leaves - 1, 0, -1):
        tree[node] = min(tree[2 * node], tree[2 * node + 1])


@kernel(inline=True)
def _merge_weakest(intervals: Array, entries: Array, test: Test, tree: Array, merged: Array) -> None:
    node, leaves = 1, len(tree) // 2
    while node < leaves:
        for line in range(0, 24, 8):  # the nodes four levels down
            prefetch(tree, 16 * node + min(line, 15))
        node = 2 * node + (tree[2 * node + 1] < tree[2 * node])
    right = node - leaves
    _absorb(intervals, entries, right, merged)
    for neighbour in (intervals[right, _BEFORE], intervals[right, _AFTER]):
        if 0 < neighbour < len(intervals) - 1:
            _replace(tree, leaves + neighbour, _difference(intervals, entries, neighbour, test))
    _replace(tree, node, np.inf)


@kernel
def merge_columns(
    rows: Labelled, rule: StoppingRule, scratch: MergeScratch, is_edge: Array, budget: int, progress: Progress
) -> Progress:
    """Mark the sorted rows before which each column is cut.

    It pauses after `budget` merges, at a column, its first number of bins and its present one.
    """
    (columns, classes, counts), (by_entropy, by_both, thresholds, max_bins) = rows, rule
    class_counts, intervals, entries, nodes, merged = scratch
    first, end, n_bins = progress
    for column in range(first, len(columns)):
        fresh = not n_bins
        if fresh:
            values = columns[column, : counts[column]]
            n_bins = end = find_intervals(values, classes[column], class_counts, intervals, entries)
        leaves = 1
        while leaves < end:
            leaves *= 2
        used, tree = intervals[: end + 1], nodes[: 2 * leaves]
        test = by_entropy, thresholds[column] if by_both else np.inf
        if fresh:
            _link(used, entries, test, tree)
        while n_bins > max_bins or (n_bins > 1 and tree[1] <= thresholds[column]):
            if not budget:
                return column, end, n_bins
            _merge_weakest(used, entries, test, tree, merged)
            n_bins, budget = n_bins - 1, budget - 1
        interval = n_bins = 0
        while interval < end:
            interval = intervals[interval, _AFTER]
            is_edge[column, intervals[interval, ROW]] = True
    return len(columns), 0, 0
