"""Sums over runs of rows, and over the clusters within them, which are neighbours that share a group.

Weights and their squares are both given or both None.
"""

from typing import Any

import numpy as np

from fastml._primitives.counting.confusion_kernels import FN, FP, TN, TP
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

# The columns of a spread. The first two of either kind are the strata.
OF_ROWS, OF_CLUSTERS, JOINT, FOURTH, SPREAD_WIDTH = 0, 2, 4, 5, 6
_MOST_LEVERAGE = 0.9


@kernel(fastmath={"reassoc"})
def count_cells(truth: Array, flagged: Array, weights: Array | None, bounds: Array, out: Array) -> None:
    for run in range(len(out)):
        start, stop = np.uint64(bounds[run]), np.uint64(bounds[run + 1])
        tn: Any = 0
        fp = fn = tp = tn
        for i in range(start, stop):
            if weights is None:  # the sums of the two sides, from which the other cells follow
                fn, fp, tp = fn + truth[i], fp + flagged[i], tp + (truth[i] & flagged[i])
            else:  # each cell by itself, so that a light one is never the difference of heavy ones
                weight = weights[i]
                tn += 0.0 if truth[i] | flagged[i] else weight
                fp += weight if truth[i] < flagged[i] else 0.0
                fn += weight if truth[i] > flagged[i] else 0.0
                tp += weight if truth[i] & flagged[i] else 0.0
        if weights is None:
            tn, fp, fn = np.int64(stop - start) - fn - fp + tp, fp - tp, fn - tp
        out[run, TN], out[run, FP], out[run, FN], out[run, TP] = tn, fp, fn, tp


@kernel
def number_clusters(groups: Array, bounds: Array, numbers: Array, firsts: Array) -> int:
    """Number each row's cluster, and find each run's first. Returns how many there are."""
    count = 0
    for run in range(len(bounds) - 1):
        firsts[run], previous = count, -1
        for i in range(np.uint64(bounds[run]), np.uint64(bounds[run + 1])):
            count += groups[i] != previous
            numbers[i], previous = count - 1, groups[i]
    firsts[len(bounds) - 1] = count
    return count


@kernel(fastmath={"reassoc"})
def cross_cells(
    truth: Array,
    flagged: Array,
    weights: Array | None,
    clusters: tuple[Array, Array],
    table: Array,
    out: Array,
) -> None:
    """The cross products of the clusters' four cells. `table` is zeros, with a column for each cluster."""
    numbers, firsts = clusters
    for i in range(len(numbers)):
        table[np.uint64(2 * truth[i] + flagged[i]), numbers[i]] += 1.0 if weights is None else weights[i]
    for run in range(len(out)):
        for a in range(4):
            for b in range(a + 1):
                total = 0.0
                for cluster in range(np.uint64(firsts[run]), np.uint64(firsts[run + 1])):
                    total += table[a, cluster] * table[b, cluster]
                out[run, a, b] = out[run, b, a] = total


@kernel(fastmath={"reassoc"})
def spread_rows(
    terms: Array,
    strata: Array,
    weights: Array | None,
    squares: Array | None,
    bounds: Array,
    centers: Array,
    out: Array,
) -> None:
    """Over independent rows, the sums of squares and of fourth powers of `weight * (term - center)`."""
    for run in range(len(out)):
        low = high = fourth = 0.0
        for i in range(np.uint64(bounds[run]), np.uint64(bounds[run + 1])):
            square = once = (terms[i] - centers[run]) ** 2
            if weights is not None and squares is not None:  # an entry may stand for several equal rows
                square, once = (
                    square * squares[i],
                    square * (squares[i] / weights[i] if weights[i] else 0.0) ** 2,
                )
            low += 0.0 if strata[i] else square
            high += square if strata[i] else 0.0
            fourth += square * once
        out[run, OF_ROWS], out[run, OF_ROWS + 1], out[run, FOURTH] = low, high, fourth


@kernel(fastmath={"reassoc"})
def spread_clusters(
    terms: Array,
    strata: Array,
    weights: Array | None,
    clusters: tuple[Array, Array],
    table: Array,
    centers: Array,
    totals: Array,
    out: Array,
) -> None:
    """The same over clusters. `table` is zeros, with a row for each cluster.

    A cluster pulls the estimate towards itself and so hides part of its own error. Dividing by one less
    its share of the stratum, as the jackknife does, restores it.
    """
    numbers, firsts = clusters
    for i in range(len(numbers)):
        weight, column = 1.0 if weights is None else weights[i], np.uint64(2 * strata[i])
        table[numbers[i], column] += weight
        table[numbers[i], column + np.uint64(1)] += weight * terms[i]
    for run in range(len(out)):
        center, low, high, joint, fourth = centers[run], 0.0, 0.0, 0.0, 0.0
        per_low, per_high = (
            1 / totals[run, 0] if totals[run, 0] else 0.0,
            1 / totals[run, 1] if totals[run, 1] else 0.0,
        )
        for c in range(np.uint64(firsts[run]), np.uint64(firsts[run + 1])):
            of_low = (table[c, 1] - center * table[c, 0]) / (1 - min(table[c, 0] * per_low, _MOST_LEVERAGE))
            of_high = (table[c, 3] - center * table[c, 2]) / (1 - min(table[c, 2] * per_high, _MOST_LEVERAGE))
            low, high = low + of_low**2, high + of_high**2
            joint, fourth = joint + (of_low + of_high) ** 2, fourth + (of_low + of_high) ** 4
        out[run, OF_CLUSTERS], out[run, OF_CLUSTERS + 1], out[run, JOINT], out[run, FOURTH] = (
            low,
            high,
            joint,
            fourth,
        )


@kernel
def fill_runs(bounds: Array, first: int, codes: Array) -> None:
    for run in range(len(bounds) - 1):
        for i in range(np.uint64(bounds[run]), np.uint64(bounds[run + 1])):
            codes[i] = first + run
