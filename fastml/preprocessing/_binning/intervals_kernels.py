"""The intervals from which supervised binning starts, each with a sparse count of its classes.

Interval i holds the sorted rows from `intervals[i, ROW]` and the entries from `intervals[i, ENTRY]`,
up to those of interval i + 1. An entry is a class and its count; an interval's are in class order.
"""

from typing import NamedTuple

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

ROW, ENTRY = 0, 1
CLASS, COUNT = 0, 1

# Where a kernel paused so that Ctrl-C can get through: a column and its place in it. It starts at zeros.
Progress = tuple[int, int, int]


class Labelled(NamedTuple):
    """Sorted columns, the class of each value, and how many values of each column are not missing."""

    columns: Array
    classes: Array
    counts: Array


@kernel
def _count_classes(classes: Array, counts: Array, entries: Array) -> int:
    """Write the entries of some rows and return their number. `counts` is zero before and after."""
    found = 0
    for label in classes:
        if not counts[label]:
            entries[found, CLASS] = label
            found += 1
        counts[label] += 1
    if found * found > len(counts):  # then looking at every class is cheaper than sorting
        found = 0
        for label in range(len(counts)):
            if counts[label]:
                entries[found, CLASS] = label
                found += 1
    for entry in range(1, found):
        label, place = entries[entry, CLASS], entry
        while place and entries[place - 1, CLASS] > label:
            entries[place, CLASS] = entries[place - 1, CLASS]
            place -= 1
        entries[place, CLASS] = label
    for entry in range(found):
        label = entries[entry, CLASS]
        entries[entry, COUNT], counts[label] = counts[label], 0
    return found


@kernel
def find_intervals(values: Array, classes: Array, counts: Array, intervals: Array, entries: Array) -> int:
    """One interval a distinct value, except that neighbours of one and the same class share one.

    No best cut lies between such neighbours (Fayyad and Irani, 1992). Returns the number of intervals.
    """
    n_intervals = n_entries = start = 0
    pure_class = -1
    while start < len(values):
        stop = start + 1
        while stop < len(values) and values[stop] == values[start]:
            stop += 1
        if stop - start == 1:
            entries[n_entries, CLASS], entries[n_entries, COUNT], found = classes[start], 1, 1
        else:
            found = _count_classes(classes[start:stop], counts, entries[n_entries:])
        label = entries[n_entries, CLASS]
        opens = int((found > 1) | (label != pure_class))
        pure_class = label if found == 1 else -1
        intervals[n_intervals, ROW], intervals[n_intervals, ENTRY] = start, n_entries
        entries[max(n_entries - 1, 0), COUNT] += (stop - start) * (1 - opens)
        n_intervals += opens
        n_entries += found * opens
        start = stop
    intervals[n_intervals, ROW], intervals[n_intervals, ENTRY] = len(values), n_entries
    return n_intervals


@kernel
def count_distinct(rows: Labelled, seen: Array, distinct: Array) -> None:
    """Write how many values and how many classes each sorted column has. `seen` starts negative."""
    columns, classes, counts = rows
    for column in range(len(columns)):
        values, labels = columns[column, : counts[column]], classes[column]
        n_values = n_classes = 0
        for i in range(len(values)):
            n_values += i == 0 or values[i] > values[i - 1]
            n_classes += seen[labels[i]] != column
            seen[labels[i]] = column
        distinct[0, column], distinct[1, column] = n_values, n_classes
