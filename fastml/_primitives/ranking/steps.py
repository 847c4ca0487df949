"""The steps of a ranking, which spare it from sorting the negatives, and the room that they take.

The *pivots* are the scores of the positives. A row with `r` pivots at or below its score is added to one of
three *steps*: as a positive, as a negative tied with the last of them, or as a negative above it. Every sum
is then one walk of the steps. A pivot that repeats leaves empty steps, which add nothing.

A step's number is `kind * stride + r`, where the stride is one more than the positives. Most rows are of
the last kind, and so touch only a third of the memory.
"""

from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.grid_kernels import TILE, Lookup, new_lookup
from fastml._primitives.ranking.radix_sort import spare_size
from fastml._primitives.ranking.sums import Costs
from fastml._runtime.intrinsics import WINDOW
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

POSITIVE, TIED, BETWEEN, STEPS_PER_PIVOT = range(4)
AUC, AVERAGE_PRECISION = range(2)  # the columns of a table of influences
AREAS_ONLY = Costs(-1.0, -1.0)
LANES, LANES_UP_TO = 4, 1 << 12  # copies of the steps, for up to so many pivots

_MOST_CELLS_PER_PIVOT = 16
_LEAST_CELLS = 1 << 12


class Pivots(NamedTuple):
    """Room for the pivots of one problem after another."""

    keys: Array
    cells: Array
    lookup: Lookup
    spare: Array  # for the sort
    curve: Array  # the same memory, for the walk


class Tally(NamedTuple):
    """The sums of each step. Rows without weights are counted as integers, which add up sooner."""

    counts: Array
    weights: Array
    squares: Array
    steps: Array  # of the rows of a tile


class Placed(NamedTuple):
    """Each row's step, and each step's influence on the two areas; both are empty if not wanted."""

    steps: Array
    influence: Array


NOT_PLACED = Placed(np.empty(0, np.uint32), np.empty((0, 2)))


def new_pivots(n_positives: int) -> Pivots:
    size, n_spare = n_positives + WINDOW, max(spare_size(n_positives), 4 * (n_positives + 2))
    wide = scratch(2 * size + n_spare, np.int64)
    narrow = scratch(size + max(_MOST_CELLS_PER_PIVOT * size, _LEAST_CELLS), np.uint32)
    lookup, spare = new_lookup(narrow[size:], wide[size : 2 * size]), wide[2 * size :]
    return Pivots(wide[:size], narrow[:size], lookup, spare, spare.view(np.float64))


def new_tally(n_positives: int, weighted: bool) -> Tally:
    size = STEPS_PER_PIVOT * max(n_positives + 1, LANES * min(n_positives + 1, LANES_UP_TO))
    weights = scratch(size, np.float64)
    squares = scratch(size, np.float64) if weighted else weights
    return Tally(weights.view(np.int64), weights, squares, np.empty(TILE, np.uint32))
