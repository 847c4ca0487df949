"""The few points of a ranking from which its curves can be drawn, however many rows it has."""

from typing import NamedTuple

import numpy as np

from fastml._primitives.ranking.sorted_rows import CumulativeCounts, SortedRows
from fastml._runtime.types import Array

# Between two points that aren't neighbours, no count grows by more than this share: less than a pixel.
RESOLUTION = 1 / 1000
_LEAST_SHARE = 1e-10


class ThinnedCurve(NamedTuple):
    """The weight of the negatives and positives that reach each score, from infinity down."""

    scores: Array
    fps: Array
    tps: Array


def outline(ranking: SortedRows, thresholds: list[float]) -> ThinnedCurve:
    """The points on either side of each threshold, and of each line of a grid of counts and scores.

    The grid is in geometric progression, because precision and cost turn on the ratios of small
    counts: the first false positives, the first positives found and the last ones missed.
    """
    shares = np.exp(np.arange(np.log(_LEAST_SHARE), 0, RESOLUTION))
    fp_grid = ranking.negatives * shares
    tp_grid = ranking.positives * np.union1d(shares, 1 - shares)
    key_grid = np.unique(ranking.keying.ceilings(np.append(shares, thresholds))[0])

    def pick(steps: CumulativeCounts) -> Array:
        last = len(steps.keys)
        by_count = np.append(crossings(steps.fps, fp_grid), crossings(steps.tps, tp_grid)) - 1
        before = np.append(by_count, last - crossings(steps.keys[::-1], key_grid))
        entries = np.unique(np.concatenate([[1, last], before, before + 1]).clip(1, last))
        return np.vstack([ranking.keying.values(steps.keys[entries - 1]), steps.sums[:2, entries]])

    nobody = np.array([[np.inf], [0], [0]])
    return ThinnedCurve(*np.hstack([nobody, *ranking.walk(pick)]))


def balanced_edges(points: ThinnedCurve, probabilities: Array, n_bins: int) -> Array:
    """The scores between bins that share out both the rows and the expected positives.

    Bins of equal width or of equal depth would put nearly all of a rare class into one.
    """
    weights = np.diff(points.fps + points.tps)
    expected = weights * probabilities[1:]
    size = weights / weights.sum() + expected / (expected.sum() or 1)
    bins = ((size.cumsum() - size / 2) * n_bins / size.sum()).astype(np.intp).clip(0, n_bins - 1)
    return points.scores[2:][np.diff(bins) > 0][::-1]


def crossings(ascending: Array, grid: Array) -> Array:
    """For each line of the grid that the values pass, the first of them that reaches it."""
    start, stop = grid.searchsorted(ascending[[0, -1]], "right")
    return ascending.searchsorted(grid[start:stop])
