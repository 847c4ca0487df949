"""A coarse picture of a ranking: the weight of each class in some ranges of scores."""

from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.order_keys_kernels import LARGEST_KEY
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.thresholds import count_between
from fastml._runtime.types import Array


class Profile(NamedTuple):
    """Range `i` runs from the key `edges[i - 1]` to just below `edges[i]`; the outer two have no end."""

    edges: Array
    weights: Array  # (ranges, classes)

    @classmethod
    def of(cls, rows: Rows, n_ranges: int) -> "Profile":
        edges = rows.sampled_edges(n_ranges)
        return cls(edges, count_between(rows, edges).astype(np.float64))

    @classmethod
    def of_ranges(cls, ranges: Array) -> "Profile":
        """From the sums of ascending ranges."""
        ranges = ranges[ranges["lowest_key"] <= ranges["highest_key"]]
        return cls(ranges["lowest_key"][1:], ranges["weight"])

    def rows_in(self, rows: Rows, first: int, last: int) -> Rows:
        """The rows of the ranges from `first` to `last`."""
        low = int(self.edges[first - 1]) if first else ~LARGEST_KEY
        high = int(self.edges[last]) - 1 if last < len(self.edges) else LARGEST_KEY
        if high < low:
            return rows[:0]
        return rows if (low, high) == (~LARGEST_KEY, LARGEST_KEY) else rows.between(low, high)
