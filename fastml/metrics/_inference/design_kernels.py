"""Sums over runs of rows, and over the clusters within them, which are neighbours that share a group.

Empty weights are ones.
"""

import numpy as np

from fastml._primitives.counting.confusion_kernels import FN, FP, TN, TP
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

# The columns of a spread. The first two of either kind are the strata.
OF_ROWS, OF_CLUSTERS, JOINT, FOURTH, SPREAD_WIDTH = 0, 2, 4, 5, 6
_MOST_LEVERAGE = 0.9


@kernel(fastmath={"reassoc"})
def count_cells(truth: Array, flagged: Array, weights: Array, bounds: Array, out: Array) -> None:
    for run in range(len(out)):
        start, stop = np.uint64(bounds[run]), np.uint64(bounds[run + 1])
        if not len(weights):  # the sums of the two sides, from which the other cells follow
            n_true = n_flagged = n_both = 0
            for i in range(start, stop):
                n_true, n_flagged, n_both = (
                    n_true + truth[i],
                    n_flagged + flagged[i],
                    n_both + (truth[i] & flagged[i]),
                )
            out[run, TN] = bounds[run + 1] - bounds[run] - n_true - n_flagged + n_both
            out[run, FP], out[run, FN], out[run, TP] = n_flagged - n_both, n_true - n_both, n_both
            continue
        tn = fp = fn = tp = 0.0
        for i in range(
            start, stop
        ):  # each cell by itself, so that a light one is no difference of heavy ones
            weight = weights[i]
            tn += 0.0 if truth[i] | flagged[i] else weight
            fp += weight if truth[i] < flagged[i] else 0.0
            fn += weight if truth[i] > flagged[i] else 0.0
            tp += weight if truth[i] & flagged[i] else 0.0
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
    weights: Array,
    clusters: tuple[Array, Array],
    table: Array,
    out: Array,
) -> None:
    """The cross products of the clusters' four cells. `table` is zeros, with a column for each cluster."""
    numbers, firsts = clusters
    for i in range(len(numbers)):
        table[np.uint64(2 * truth[i] + flagged[i]), numbers[i]] += weights[i] if len(weights) else 1.0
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
    weights: Array,
    squares: Array,
    bounds: Array,
    centers: Array,
    out: Array,
) -> None:
    """Over independent rows, the sums of squares and of fourth powers of `weight * (term - center)`."""
    for run in range(len(out)):
        low = high = fourth = 0.0
        for i in range(np.uint64(bounds[run]), np.uint64(bounds[run + 1])):
            square = once = (terms[i] - centers[run]) ** 2
            if len(weights):  # an entry may stand for several equal rows
                square, once = (
                    square * squares[i],
                    square * (squares[i] / weights[i] if weights[i] else 0.0) ** 2,
                )
            low += 0.0 if strata[i] else square
            high += square if strata[i] else 0.0
            fourth += square * once
        out[run, OF_ROWS], out[run, OF_ROWS + 1], out[run, FOURTH] = low, high, fourth


@kernel(fastmath={"reassoc", "contract"})
def spread_clusters(
    terms: Array,
    strata: Array,
    weights: Array,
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
    (numbers, firsts), previous = clusters, np.uint32(0)
    low = low_terms = high = high_terms = 0.0
    for i in range(len(numbers)):
        # Running sums that each cluster restarts: adding into the table would wait for every store.
        weight, cluster = weights[i] if len(weights) else 1.0, numbers[i]
        carried, of_high, previous = np.float64(cluster == previous), weight * strata[i], cluster
        table[cluster, 0] = low = carried * low + (weight - of_high)
        table[cluster, 1] = low_terms = carried * low_terms + (weight - of_high) * terms[i]
        table[cluster, 2] = high = carried * high + of_high
        table[cluster, 3] = high_terms = carried * high_terms + of_high * terms[i]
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
    """Give each run's rows its number. Marks that are carried forward spare a branch at each run's end."""
    mine, code = codes[bounds[0] : bounds[-1]], 0
    mine[:] = 0
    for run in range(len(bounds) - 1):
        if bounds[run] < bounds[-1]:
            codes[bounds[run]] = first + run
    for i in range(len(mine)):
        mine[i] = code = max(code, mine[i])
