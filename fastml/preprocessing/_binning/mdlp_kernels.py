"""Top-down binning by entropy, stopped by description length (Fayyad and Irani, 1993).

`x_log_x[n]` is n ln n in whole multiples of `unit`, so that running sums of it never drift.
"""

import math

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array
from fastml.preprocessing._binning.intervals_kernels import (
    CLASS,
    COUNT,
    ENTRY,
    ROW,
    Labelled,
    Progress,
    find_intervals,
)

SplitScratch = tuple[Array, Array, Array, Array]


@kernel
def _best_cut(intervals: Array, entries: Array, x_log_x: Array, unit: float, sides: Array) -> int:
    """The interval before which to cut, or 0 if no cut pays for itself. The last of `intervals` ends them.

    `sides` counts the classes to the left and to the right, and is zero before and after.
    """
    left, right = sides[0], sides[1]
    part = entries[intervals[0, ENTRY] : intervals[-1, ENTRY]]
    first_row, n = intervals[0, ROW], intervals[-1, ROW] - intervals[0, ROW]
    whole = k = 0
    for entry in range(len(part)):
        before = right[part[entry, CLASS]]
        after = right[part[entry, CLASS]] = before + part[entry, COUNT]
        whole += x_log_x[after] - x_log_x[before]
        k += before == 0

    rounding = 4 * (k + 1)  # cuts this close are equally good, and the first wins
    least, cut, best = 1 << 62, 0, (0, 0, 0, 0, 0)
    sum_left, sum_right, k_left, k_right = 0, whole, 0, k
    for interval in range(1, len(intervals) - 1):
        for entry in range(intervals[interval - 1, ENTRY], intervals[interval, ENTRY]):
            label, count = entries[entry, CLASS], entries[entry, COUNT]
            on_left, on_right = left[label], right[label] - count
            left[label], right[label] = on_left + count, on_right
            sum_left += x_log_x[on_left + count] - x_log_x[on_left]
            sum_right -= x_log_x[on_right + count] - x_log_x[on_right]
            k_left += on_left == 0
            k_right -= on_right == 0
        n_left = intervals[interval, ROW] - first_row
        info_left, info_right = x_log_x[n_left] - sum_left, x_log_x[n - n_left] - sum_right
        if info_left + info_right < least - rounding:
            least, cut = info_left + info_right, interval
            best = (n_left, info_left, info_right, k_left, k_right)
    if len(part) < len(left):
        for entry in range(len(part)):
            left[part[entry, CLASS]] = right[part[entry, CLASS]] = 0
    else:
        for label in range(len(left)):
            left[label] = right[label] = 0

    n_left, info_left, info_right, k_left, k_right = best
    info = x_log_x[n] - whole
    entropies = k * (info / n) - k_left * (info_left / n_left) - k_right * (info_right / (n - n_left))
    cost = math.log(n - 1) + k * math.log(3) + math.log1p(-2 * 3.0 ** -float(k)) - entropies * unit
    return cut if (info - least) * unit > cost else 0


@kernel
def split_columns(
    rows: Labelled,
    x_log_x: Array,
    unit: float,
    scratch: SplitScratch,
    is_edge: Array,
    budget: int,
    progress: Progress,
) -> Progress:
    """Mark the sorted rows before which each column is cut.

    `pending` is a stack of the ends of the parts that lie ahead. It pauses after searching `budget`
    intervals, at a column, the start of the next part and the depth of the stack.
    """
    (columns, classes, counts), (sides, intervals, entries, pending) = rows, scratch
    first, start, depth = progress
    for column in range(first, len(columns)):
        if not depth:
            values = columns[column, : counts[column]]
            pending[0] = find_intervals(values, classes[column], sides[0], intervals, entries)
            start, depth = 0, 1
        while depth:
            if budget <= 0:
                return column, start, depth
            stop, cut = pending[depth - 1], 0
            if stop - start > 1:
                cut = _best_cut(intervals[start : stop + 1], entries, x_log_x, unit, sides)
            budget -= stop - start
            if cut:
                pending[depth] = start + cut
                depth += 1
            else:
                is_edge[column, intervals[stop, ROW]] = True
                start, depth = stop, depth - 1
    return len(columns), 0, 0
