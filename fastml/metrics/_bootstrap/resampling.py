"""Bootstrap resamples as counts of draws, and the sums of a ranking or a table under them.

A *unit* is what gets drawn: a row, or a group of rows. Resamples are made in batches, a *lane* each.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fastml._primitives.arrays.take import bounds_of
from fastml._primitives.ranking.curves import standardized
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sums import auc_from
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import row_chunks, run, scaled_size
from fastml._runtime.types import Array
from fastml.metrics._bootstrap import resampling_kernels as kernels

_BATCH_BYTES = 1 << 28
_BLOCKS_AT_ONCE = 256

# From the draws of a batch, a value for each lane along the first axis.
Statistic = Callable[[Array], Array]


def resample(statistic: Statistic, n_units: int, n_resamples: int, seed: int) -> Array:
    """The statistic of each resample. The draws depend on nothing but the last three arguments."""
    block = 1 << kernels.BLOCK_BITS
    remainder = [1 << bit for bit in range(kernels.BLOCK_BITS) if (n_units >> bit) & 1]
    sizes = np.array([block] * (n_units // block) + remainder)
    starts = bounds_of(sizes)

    def batch(lanes: slice) -> Array:
        # Exactly multinomial, in two stages so that the second works within the cache.
        # RandomState, because its draws stay the same from one NumPy to the next.
        bits, n_lanes = np.random.PCG64([seed, lanes.start]), lanes.stop - lanes.start
        quotas = np.random.RandomState(bits).multinomial(n_units, sizes / n_units, n_lanes)
        draws = np.empty((n_units, -(-n_lanes // 8)), "<u8")  # 256 draws of a unit have a chance of 1e-507
        for first in range(0, len(sizes), _BLOCKS_AT_ONCE):
            last = min(first + _BLOCKS_AT_ONCE, len(sizes))
            state, shares = np.uint64(bits.random_raw()), frozen(quotas[:, first:last])
            kernels.draw_in_blocks(state, sizes[first:last], shares, draws[starts[first] : starts[last]])
        with np.errstate(all="ignore"):
            return statistic(np.ascontiguousarray(draws.view(np.uint8)[:, :n_lanes]))

    width = min(8 * max(_BATCH_BYTES // (8 * n_units), 1), scaled_size(kernels.LANES))
    batches = [slice(first, min(first + width, n_resamples)) for first in range(0, n_resamples, width)]
    return np.concatenate(run(batch, batches))


def effective_size(weights: Array) -> float:
    """How many equal weights would give a mean the same variance (Kish); NaN if all are zero."""
    return weights.sum() ** 2 / np.square(weights).sum()


def sum_by_code(draws: Array, units: Array, codes: Array, n_codes: int, weights: Array) -> Array:
    """The drawn weight of each code, with a column for each lane."""
    table = np.zeros((n_codes, draws.shape[1]))
    for rows in row_chunks(len(units)):
        units_and_codes = frozen(units[rows], np.int64), frozen(codes[rows], np.int64)
        kernels.sum_lanes(draws, *units_and_codes, frozen(weights[rows], np.float64), table)
    return table


@dataclass(slots=True)
class RankedUnits:
    """Ranked rows from the top: each one's unit, class and weight, and the number of its score."""

    rows: Array
    units: Array
    positive: Array
    weights: Array
    ranks: Array

    @classmethod
    def of(cls, rows: Rows, units: Array) -> Self:
        order = np.argsort(rows.scores)[::-1]
        scores = rows.scores[order]
        weights = np.ones(len(order)) if rows.weights is None else rows.weights[order]
        ranks = np.append(0, (scores[1:] != scores[:-1]).cumsum())
        return cls(order, units[order].astype(np.int64), rows.positives()[order], weights, ranks)

    def among(self, kept: Array) -> Self:
        """The ranking of the rows that are `kept`, a mask in their original order."""
        at = kept[self.rows]
        return type(self)(self.rows[at], self.units[at], self.positive[at], self.weights[at], self.ranks[at])

    def rarer_size(self, positives_only: bool) -> float:
        """The effective number of units that hold the positives or, if that is smaller, the negatives."""
        sides = [self.positive] if positives_only else [self.positive, ~self.positive]
        return np.min([effective_size(np.bincount(self.units, self.weights * side)) for side in sides])

    def area(self, *, precision: bool, max_fpr: float | None = None) -> Statistic:
        """The statistic whose two columns are the AUC or average precision, and the drawn positives."""
        closes = np.append(self.ranks[1:] != self.ranks[:-1], True)
        if max_fpr is None:
            # Negatives add nothing to either sum, nor does it matter to the AUC how positives are split.
            ends = closes.nonzero()[0]
            n_positive, n_rows = np.diff(self.positive.cumsum()[ends], prepend=0), np.diff(ends, prepend=-1)
            pure = np.where(n_positive == 0, 1, np.where((n_positive == n_rows) & (not precision), 2, 0))
            closes[ends[:-1]] = (pure[:-1] != pure[1:]) | (pure[1:] == 0)
        columns = self.units, self.positive, self.weights, closes

        def walk(draws: Array, kind: int, limits: Array) -> Array:
            sums = np.zeros((5, kernels.LANES))
            for rows in row_chunks(len(self.units)):
                units, positive, weights, closing = (column[rows] for column in columns)
                kernels.walk_lanes(draws, units, positive, weights, closing, kind, limits, sums.ravel())
            return sums[:, : draws.shape[1]]

        def statistic(draws: Array) -> Array:
            kind = kernels.PRECISION if precision else kernels.MISRANKED
            negatives, positives, _, _, total = walk(draws, kind, np.empty(0))
            if max_fpr is None:
                area = total / positives if precision else auc_from(total, negatives, positives)
            else:
                total = walk(draws, kernels.PARTIAL_AREA, max_fpr * negatives)[-1]
                area = standardized(total / (negatives * positives), max_fpr)
            return np.column_stack([area, positives])

        return statistic
