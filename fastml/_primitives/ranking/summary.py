"""The sums from which every figure of an evaluation follows, from one walk of a ranking."""

from typing import Any

import numpy as np

from fastml._primitives.ranking import curves_kernels as figures
from fastml._primitives.ranking.curves import Cut, cheapest_in
from fastml._primitives.ranking.ranking import Ranking, Steps, Totals
from fastml._primitives.ranking.slices_kernels import (
    LEAST_COST,
    MISRANKED,
    PLACEMENTS,
    PRECISION,
    REACHING,
    SUMMARY_WIDTH,
    TOTALS,
)
from fastml._runtime.types import Array

Costs = tuple[float, float]  # of a false positive and of a false negative


class Summary:
    """Sums for each of several slices; a whole data set is one slice. The last axis is the slice."""

    def __init__(self, table: Array, best_threshold: Array) -> None:
        columns = np.ascontiguousarray(table.T)
        self.table, self.best_threshold = columns.T, best_threshold
        # These are indexed by class, negative first.
        self.weight, self.squared_weight = columns[TOTALS : TOTALS + 4].reshape(2, 2, -1)
        self.flagged, self.squared_flagged = columns[REACHING : REACHING + 4].reshape(2, 2, -1)
        self.placement = columns[PLACEMENTS : PLACEMENTS + 4 : 2]
        self.squared_placement = columns[PLACEMENTS + 1 : PLACEMENTS + 4 : 2]
        # These are not.
        self.misranked, self.precision = columns[MISRANKED], columns[PRECISION]
        self.least_cost = columns[LEAST_COST]

    def __reduce__(self) -> tuple[Any, ...]:
        return Summary, (self.table, self.best_threshold)

    def with_flagged(self, reaching: Totals) -> "Summary":
        """The summary of one slice, with the totals that reach another threshold."""
        table = self.table.copy()
        table[0, REACHING : REACHING + 4] = np.resize(reaching, 4)
        return Summary(table, self.best_threshold)


def walk_sums(ranking: Ranking, totals: Totals, costs: Costs) -> list[tuple[Array, Cut]]:
    """Each block's share of a summary. The ranking may be one part of a whole with these `totals`."""
    negatives, positives = totals[:2]

    def visit(steps: Steps) -> tuple[Array, Cut]:
        share, fps, tps = np.zeros(SUMMARY_WIDTH), steps.fps, steps.tps
        share[MISRANKED] = figures.misranked_pairs(fps, tps)
        share[PRECISION] = figures.precision_sum(fps, tps)
        figures.placement_sums(steps.sums, len(steps.keys), negatives, positives, share[PLACEMENTS:])
        return share, cheapest_in(ranking, steps, positives, *costs)

    return ranking.walk(visit)


def summarize(shares: list[tuple[Array, Cut]], totals: Totals) -> Summary:
    """Add up the shares of all the blocks. Nothing is flagged until `with_flagged`."""
    row = np.sum([share for share, _ in shares], axis=0)
    best = min(cut for _, cut in shares)
    row[TOTALS : TOTALS + 4], row[LEAST_COST] = np.resize(totals, 4), best.loss
    return Summary(row[None], np.array([best.threshold]))


def summarize_pairs(ranking: Ranking) -> Summary:
    """A summary with only the totals and the misranked pairs: all that the AUC needs."""
    row = np.zeros(SUMMARY_WIDTH)
    row[TOTALS : TOTALS + 4] = np.resize(ranking.totals, 4)
    row[MISRANKED] = sum(ranking.walk(lambda steps: figures.misranked_pairs(steps.fps, steps.tps)))
    return Summary(row[None], np.array([np.nan]))
