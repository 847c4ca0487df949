"""Sending rows down decision trees."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

_STRIP_ROWS = 32


@kernel
def find_leaves(rows: Array, roots: Array, nodes: tuple[Array, ...], leaves: Array, codes: Array) -> None:
    """The number of the leaf that each row reaches in each tree. A leaf is its own two children.

    A strip of rows descends level by level without branches, so that their loads overlap.
    """
    features, thresholds, gaps_go_right, children = nodes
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
                    right = (value > thresholds[node]) | ((value != value) & gaps_go_right[node])
                    child = np.uint64(children[node, np.uint64(right)])
                    at[i] = child
                    moved |= child != node
            for i in range(len(strip)):
                codes[top + i, tree] = leaves[at[i]]
