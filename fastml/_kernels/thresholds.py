"""Counting classes between given thresholds, and finding the two labels of a column."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel
def count_classes(ids: Array, positives: Array, weights: Array | None, table: Array) -> None:
    """Add each row to `table[its id, its class]`."""
    for i in range(len(ids)):
        table[ids[i], np.uint8(positives[i])] += 1 if weights is None else weights[i]


@kernel
def find_second(labels: Array) -> int:
    """The first row whose label is not that of row 0: 0 if there is none, -1 if there is a third."""
    second = 0
    while second < len(labels) and labels[second] == labels[0]:
        second += 1
    if second == len(labels):
        return 0
    rest, one, other = labels[second:], labels[0], labels[second]
    strays = 0
    for i in range(len(rest)):
        strays |= (rest[i] != one) & (rest[i] != other)
    return -1 if strays else second
