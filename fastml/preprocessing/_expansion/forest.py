"""Decision trees as plain arrays."""

from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.table import Table
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks
from fastml._runtime.types import Array

_STRIP_ROWS = 32


class Forest(NamedTuple):
    """The nodes of several trees, one tree after another. A value above the threshold goes right.

    Values are compared in float32, as scikit-learn's trees compare them.
    """

    roots: Array  # by tree
    n_leaves: Array  # by tree
    features: Array
    thresholds: Array
    missing_go_right: Array
    children: Array  # left and right; a leaf has itself for both
    leaves: Array  # a leaf's number within its tree, and -1 for other nodes

    def leaves_of(self, table: Table, rows: slice) -> Array:
        """For some rows, the number of the leaf that each reaches in each tree."""
        if self.features.max() >= table.shape[1]:
            raise ValueError(
                f"The trees test column {self.features.max()}, but X has {table.shape[1]} columns."
            )
        codes = np.empty((rows.stop - rows.start, len(self.roots)), np.int32)
        nodes = tuple(map(frozen, (self.features, self.thresholds, self.missing_go_right, self.children)))
        for part in row_chunks(len(codes), table.shape[1]):
            values = table.by_row(slice(rows.start + part.start, rows.start + part.stop))
            _find_leaves(values, frozen(self.roots), nodes, frozen(self.leaves), codes[part])
        return codes


@kernel
def _find_leaves(rows: Array, roots: Array, nodes: tuple[Array, ...], leaves: Array, codes: Array) -> None:
    """The number of the leaf that each row reaches in each tree. A leaf is its own two children.

    A strip of rows descends level by level without branches, so that their loads overlap.
    """
    features, thresholds, missing_go_right, children = nodes
    at = np.empty(_STRIP_ROWS, np.uint64)
    for tree in range(len(roots)):
        for top in range(0, len(rows), _STRIP_ROWS):
            strip = rows[top : top + _STRIP_ROWS]
            for i in range(len(strip)):
                at[i] = roots[tree]
            moved = True
            while moved:
                moved = False
                for i in range(len(strip)):
                    node = at[i]
                    value = np.float32(strip[i, features[node]])
                    right = (value > thresholds[node]) | ((value != value) & missing_go_right[node])
                    child = np.uint64(children[node, np.uint64(right)])
                    at[i] = child
                    moved |= child != node
            for i in range(len(strip)):
                codes[top + i, tree] = leaves[at[i]]
