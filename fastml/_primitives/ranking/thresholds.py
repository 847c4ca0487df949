"""Confusion matrices at given thresholds, in one pass and with no sort of the scores."""

import numpy as np

from fastml._primitives.arrays.order_keys import Grid, keying
from fastml._primitives.counting.factorize import tabulate
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.thresholds_kernels import count_classes
from fastml._runtime.types import Array


def count_at_thresholds(rows: Rows, thresholds: Array) -> Array:
    """The float64 rows tns, fps, fns and tps, with a column for each threshold, in the given order."""
    keys = keying(rows.scores.dtype)
    cuts, unreachable = keys.ceilings(thresholds)
    edges, edge_of = np.unique(cuts, return_inverse=True)
    grid = Grid(edges)

    def fill(part: slice, weights: Array | None, table: Array) -> None:
        bits = keys.bits(rows.scores[part])
        ids = grid.locate(bits, keys.fold)
        if keys.is_float and not np.isfinite(bits.view(keys.dtype)).all():
            rows.refuse_scores()
        count_classes(ids, rows.positives(part), weights, table)

    table = tabulate(fill, len(rows), (grid.n_ranges, 2), rows.weights)
    # Summed from either end, so that a small count is never the difference of two large ones.
    last_below = np.where(unreachable, len(edges), edge_of)
    below = table.cumsum(axis=0)[last_below]
    reaching = np.vstack([table[:0:-1].cumsum(axis=0)[::-1], [0, 0]])[last_below]
    return np.array([below[:, 0], reaching[:, 0], below[:, 1], reaching[:, 1]], np.float64)
