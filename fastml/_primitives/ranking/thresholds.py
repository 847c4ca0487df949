"""Confusion matrices at given thresholds, in one pass and with no sort of the scores."""

import numpy as np

from fastml._primitives.arrays.grid import Grid
from fastml._primitives.counting.factorize import tabulate
from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.types import Array


def count_between(rows: Rows, edges: Array) -> Array:
    """The rows or weight of either class in each range between sorted, distinct keys."""
    keying, grid = rows.keying, Grid(edges)

    def fill(part: slice, weights: Array | None, table: Array) -> None:
        ids, largest = grid.locate_checked(rows.bits(part), keying.sign_mask)
        if largest >= keying.infinity:
            rows.refuse_scores()
        rows.count_classes(part, ids, weights, table)

    return tabulate(fill, len(rows), (grid.n_ranges, 2), rows.weights)


def count_at_thresholds(rows: Rows, thresholds: Array) -> Array:
    """The float64 rows tns, fps, fns and tps, with a column for each threshold, in the given order."""
    cuts, unreachable = rows.keying.ceilings(thresholds)
    edges, edge_of = np.unique(cuts, return_inverse=True)
    table = count_between(rows, edges)
    # Summed from either end, so that a small count is never the difference of two large ones.
    last_below = np.where(unreachable, len(edges), edge_of)
    below = table.cumsum(axis=0)[last_below]
    reaching = np.vstack([table[:0:-1].cumsum(axis=0)[::-1], [0, 0]])[last_below]
    return np.array([below[:, 0], reaching[:, 0], below[:, 1], reaching[:, 1]], np.float64)
