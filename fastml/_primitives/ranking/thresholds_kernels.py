"""Counting classes between given thresholds, and finding the two labels of a column."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel
def count_classes(ids: Array, positives: Array, weights: Array | None, table: Array) -> None:
    """Add each row to `table[its id, its class]`."""
    for i in range(len(ids)):
        table[ids[i], np.uint8(positives[i])] += 1 if weights is None else weights[i]
