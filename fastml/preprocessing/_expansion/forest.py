"""Decision trees as plain arrays."""

from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.table import Table
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import row_chunks
from fastml._runtime.types import Array
from fastml.preprocessing._expansion.forest_kernels import find_leaves


class Forest(NamedTuple):
    """The nodes of several trees, one tree after another. A value above the threshold goes right.

    Values are compared in float32, as scikit-learn's trees compare them.
    """

    roots: Array  # by tree
    n_leaves: Array  # by tree
    features: Array
    thresholds: Array
    gaps_go_right: Array
    children: Array  # left and right; a leaf has itself for both
    leaves: Array  # a leaf's number within its tree, and -1 for other nodes

    def leaves_of(self, table: Table, rows: slice) -> Array:
        """For some rows, the number of the leaf that each reaches in each tree."""
        if self.features.max() >= table.shape[1]:
            raise ValueError(
                f"The trees test column {self.features.max()}, but X has {table.shape[1]} columns."
            )
        codes = np.empty((rows.stop - rows.start, len(self.roots)), np.int32)
        nodes = tuple(map(frozen, (self.features, self.thresholds, self.gaps_go_right, self.children)))
        for part in row_chunks(len(codes), table.shape[1]):
            values = table.by_row(slice(rows.start + part.start, rows.start + part.stop))
            find_leaves(values, frozen(self.roots), nodes, frozen(self.leaves), codes[part])
        return codes
