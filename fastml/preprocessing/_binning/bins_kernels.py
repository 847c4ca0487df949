"""From values to bins and back.

Column j's edges, both ends included, are `edges[starts[j]:starts[j + 1]]`. `lines` is a tile as it
lies: rows if `first` is -1, and otherwise columns, from number `first` on.
"""

import numpy as np

from fastml._primitives.selection.buckets_kernels import fill_buckets
from fastml._primitives.selection.order_statistics_kernels import count_up_to
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel
def search_bins(lines: Array, first: int, edges: Array, starts: Array, missing: Array, out: Array) -> bool:
    """Each value's bin by binary search, or its column's code for `missing`. True at an infinity."""
    infinite = False
    for line in range(len(lines)):
        values, codes = lines[line], out[line]
        for i in range(len(values)):
            column, value = np.uint64(i if first < 0 else first + line), values[i]
            found = count_up_to(edges, starts[column] + 1, starts[column + np.uint64(1)] - 1, value)
            codes[i] = found if value == value else missing[column]
            infinite |= abs(value) == np.inf
    return infinite


@kernel
def index_buckets(
    cuts: Array, starts: Array, centres: Array, shapes: Array, n_buckets: int, buckets: Array, slots: Array
) -> None:
    """Point each bucket at the lowest bin that reaches into it. `slots` starts zero; `buckets` is scratch.

    `starts` is for `cuts`, the inner edges. A column has a slot for each bin and one for NaN.
    """
    for column in range(len(starts) - 1):
        column_cuts = cuts[starts[column] : starts[column + 1]]
        fill_buckets(column_cuts, centres, shapes, n_buckets, column, buckets)
        for i in range(len(column_cuts)):
            slots[buckets[i]] += 1
        slot = starts[column] + 2 * column
        for bucket in range(column * n_buckets, (column + 1) * n_buckets):
            slots[bucket], slot = slot, slot + slots[bucket]
        slots[(column + 1) * n_buckets - 1] = slot + 1


@kernel
def look_up_bins(
    lines: Array,
    first: int,
    centres: Array,
    shapes: Array,
    n_buckets: int,
    slots: Array,
    uppers: Array,
    codes: Array,
    out: Array,
) -> bool:
    """Each value's code through its bucket, as fast for many bins as for few. True at an infinity.

    Rows come as one line. `uppers` has each slot's upper edge, or NaN if it has none.
    """
    lanes = len(centres)
    buckets = np.empty(lanes, np.uint32)
    infinite = False
    for line in range(len(lines)):
        for start in range(0, lines.shape[1], lanes):
            piece, found = lines[line, start : start + lanes], out[line, start : start + lanes]
            column = -1 if first < 0 else first + line
            infinite |= fill_buckets(piece, centres, shapes, n_buckets, column, buckets)
            for i in range(len(piece)):
                value, lowest = piece[i], slots[buckets[i]]
                slot = lowest + np.uint64(value >= uppers[lowest])
                if value >= uppers[slot]:  # few buckets hold two edges
                    slot = np.uint64(lowest + count_up_to(uppers, lowest, slots[buckets[i] + 1], value))
                found[i] = codes[slot]
    return infinite


@kernel
def decode_bins(lines: Array, first: int, middles: Array, starts: Array, out: Array) -> bool:
    """Each code's entry of `middles[starts[j]:starts[j + 1]]`; NaN stays. False if a code has none."""
    for line in range(len(lines)):
        codes, values = lines[line], out[line]
        for i in range(len(codes)):
            column, code = i if first < 0 else first + line, codes[i]
            if 0 <= code < starts[column + 1] - starts[column]:
                values[i] = middles[starts[column] + int(code)]
            elif code != code:
                values[i] = code
            else:
                return False
    return True


@kernel
def lower_to_least_above(columns: Array, floors: Array, weights: Array, least: Array) -> None:
    """Lower each entry of `least` to its column's least value above a floor, on rows that have weight."""
    for column in range(len(columns)):
        values, floor, found = columns[column], floors[column], least[column]
        for row in range(len(values) if floor < np.inf else 0):
            counts = (values[row] > floor) & (not len(weights) or weights[row] > 0)
            value = values[row] if counts else np.inf
            found = value if value < found else found
        least[column] = found
