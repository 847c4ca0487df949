"""Finding the one or two labels of a column, without writing codes."""

from typing import Any

from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run, scaled_size
from fastml._runtime.types import Array


@kernel
def find_second(labels: Array) -> int:
    """The first row whose label is not that of row 0: 0 if there is none, -1 if there is a third."""
    second = 0
    while second < len(labels) and labels[second] == labels[0]:
        second += 1
    if second == len(labels):
        return 0
    rest, one, other = labels[second:], labels[0], labels[second]
    strays = False
    for i in range(len(rest)):
        strays |= (rest[i] != one) & (rest[i] != other)
    return -1 if strays else second


def two_labels(labels: Array) -> list[Any] | None:
    """The sorted distinct values of a numeric array if there are one or two, else None."""
    if len(labels) <= scaled_size(CHUNK_VALUES):
        second = find_second(frozen(labels)) if len(labels) else -1
        return None if second < 0 else sorted({labels.item(0), labels.item(second)})
    distinct: set[Any] = set()
    for found in run(lambda part: two_labels(labels[part]), row_chunks(len(labels))):
        if found is None:
            return None
        distinct.update(found)
    return sorted(distinct) if len(distinct) < 3 else None
