"""Sums over runs of rows, and over the clusters within them, which are neighbours that share a group.

Empty weights are ones.
"""

from typing import NamedTuple

import numpy as np

from fastml._primitives.counting.confusion_kernels import FN, FP, TN, TP
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

# The columns of a spread. The first two of either kind are the strata.
OF_ROWS, OF_CLUSTERS, JOINT, FOURTH, SPREAD_WIDTH = 0, 2, 4, 5, 6
WEIGHTS, SQUARES, PRODUCTS = range(3)  # the rows of a table of cells; the last are four
_MOST_LEVERAGE = 0.9


class Terms(NamedTuple):
    values: Array  # (one metric or two, rows)
    strata: Array
    weights: Array
    squares: Array


class Clusters(NamedTuple):
    """A row's cluster is its number less `base`. Run `r` has the clusters `firsts[r]:firsts[r + 1]`."""

    numbers: Array
    base: int
    firsts: Array


@kernel(fastmath={"reassoc"})
def count_cells(truth: Array, flagged: Array, weights: Array, bounds: Array, out: Array, row: int) -> None:
    """Fill `out[run, row]`."""
    for run in range(len(out)):
        start, stop, cells = np.uint64(bounds[run]), np.uint64(bounds[run + 1]), out[run, row]
        if not len(weights):  # the sums of the two sides, from which the other cells follow
            n_true = n_flagged = n_both = 0
            for i in range(start, stop):
                n_true, n_flagged = n_true + truth[i], n_flagged + flagged[i]
                n_both += truth[i] & flagged[i]
            cells[TN] = bounds[run + 1] - bounds[run] - n_true - n_flagged + n_both
            cells[FP], cells[FN], cells[TP] = n_flagged - n_both, n_true - n_both, n_both
            continue
        tn = fp = fn = tp = 0.0
        for i in range(start, stop):  # each cell by itself, so that a light one is no difference of others
            weight = weights[i]
            tn += 0.0 if truth[i] | flagged[i] else weight
            fp += weight if truth[i] < flagged[i] else 0.0
            fn += weight if truth[i] > flagged[i] else 0.0
            tp += weight if truth[i] & flagged[i] else 0.0
        cells[TN], cells[FP], cells[FN], cells[TP] = tn, fp, fn, tp


@kernel
def number_clusters(groups: Array, bounds: Array, numbers: Array, firsts: Array) -> None:
    count = 0
    for run in range(len(bounds) - 1):
        firsts[run], previous = count, -1
        for i in range(np.uint64(bounds[run]), np.uint64(bounds[run + 1])):
            count += groups[i] != previous
            numbers[i], previous = count - 1, groups[i]
    firsts[len(bounds) - 1] = count


@kernel(fastmath={"reassoc"})
def cross_cells(
    truth: Array, flagged: Array, weights: Array, clusters: Clusters, sums: Array, out: Array
) -> None:
    """The cross products of the clusters' four cells. `sums` is room for those: (4, clusters)."""
    (numbers, base, firsts), quarter = clusters, -(-len(truth) // 4)
    for cell in range(4):
        for cluster in range(sums.shape[1]):
            sums[cell, cluster] = 0
    for start in range(quarter):
        for part in range(4):  # far apart, since neighbours would wait for each other's sum
            i = np.uint64(start + part * quarter)
            if i < np.uint64(len(truth)):
                place = np.uint64(2 * truth[i] + flagged[i]), np.uint64(numbers[i] - base)
                sums[place] += weights[i] if len(weights) else 1.0
    for run in range(len(out)):
        for a in range(4):
            for b in range(a + 1):
                total = 0.0
                for cluster in range(np.uint64(firsts[run]), np.uint64(firsts[run + 1])):
                    total += sums[a, cluster] * sums[b, cluster]
                out[run, PRODUCTS + a, b] = out[run, PRODUCTS + b, a] = total


@kernel(fastmath={"reassoc"})
def spread_rows(rows: Terms, bounds: Array, centers: Array, out: Array) -> None:
    """Over independent rows, the sums of squares and of fourth powers of `weight * (term - center)`."""
    terms, strata, weights, squares = rows
    for run in range(len(out)):
        for k in range(len(terms)):
            center, low, high, fourth = centers[run, k], 0.0, 0.0, 0.0
            for i in range(np.uint64(bounds[run]), np.uint64(bounds[run + 1])):
                square = once = (terms[k, i] - center) ** 2
                if len(weights):  # an entry may stand for several equal rows
                    once *= (squares[i] / weights[i] if weights[i] else 0.0) ** 2
                    square *= squares[i]
                low += 0.0 if strata[i] else square
                high += square if strata[i] else 0.0
                fourth += square * once
            out[run, k, OF_ROWS], out[run, k, OF_ROWS + 1], out[run, k, FOURTH] = low, high, fourth


@kernel(fastmath={"reassoc", "contract"})
def spread_clusters(
    rows: Terms, bounds: Array, clusters: Clusters, sums: Array, centers: Array, totals: Array, out: Array
) -> None:
    """The same over clusters. `sums` is room for either stratum's weight and terms: (6, clusters).

    A cluster pulls the estimate towards itself and so hides part of its own error. Dividing by one less
    its share of the stratum, as the jackknife does, restores it.
    """
    (terms, strata, weights, _), (numbers, base, firsts), previous = rows, clusters, 0
    for k in range(len(sums)):
        for cluster in range(sums.shape[1]):
            sums[k, cluster] = 0
    for run in range(len(out)):  # each begins afresh, since a product with zero won't clear an overflow
        low = high = low_first = high_first = low_last = high_last = 0.0
        for i in range(np.uint64(bounds[run]), np.uint64(bounds[run + 1])):
            # Running sums that each cluster restarts: adding into the table would wait for every store.
            weight, c = weights[i] if len(weights) else 1.0, np.uint64(numbers[i] - base)
            carried, of_high, previous = np.float64(numbers[i] == previous), weight * strata[i], numbers[i]
            of_low, first, last = weight - of_high, terms[0, i], terms[len(terms) - 1, i]
            sums[0, c] = low = carried * low + of_low
            sums[1, c] = high = carried * high + of_high
            sums[2, c] = low_first = carried * low_first + of_low * first
            sums[3, c] = high_first = carried * high_first + of_high * first
            sums[4, c] = low_last = carried * low_last + of_low * last
            sums[5, c] = high_last = carried * high_last + of_high * last
    for run in range(len(out)):
        per_low = 1 / totals[run, 0] if totals[run, 0] else 0.0
        per_high = 1 / totals[run, 1] if totals[run, 1] else 0.0
        for k in range(len(terms)):
            center, low, high, joint, fourth = centers[run, k], 0.0, 0.0, 0.0, 0.0
            for j in range(np.uint64(firsts[run]), np.uint64(firsts[run + 1])):
                of_low = sums[2 * k + 2, j] - center * sums[0, j]
                of_high = sums[2 * k + 3, j] - center * sums[1, j]
                of_low /= 1 - min(sums[0, j] * per_low, _MOST_LEVERAGE)
                of_high /= 1 - min(sums[1, j] * per_high, _MOST_LEVERAGE)
                low, high = low + of_low**2, high + of_high**2
                joint, fourth = joint + (of_low + of_high) ** 2, fourth + (of_low + of_high) ** 4
            out[run, k, OF_CLUSTERS], out[run, k, OF_CLUSTERS + 1] = low, high
            out[run, k, JOINT], out[run, k, FOURTH] = joint, fourth


@kernel
def number_runs(bounds: Array, first: int, codes: Array) -> None:
    """Number the runs that have rows, from `first`. Adding up marks spares a branch at each run's end."""
    mine, code = codes[bounds[0] : bounds[-1]], first - 1
    for i in range(len(mine)):
        mine[i] = 0
    for run in range(len(bounds) - 1):
        if bounds[run] < bounds[-1]:
            codes[np.uint64(bounds[run])] = 1
    for i in range(len(mine)):
        mine[i] = code = code + mine[i]
