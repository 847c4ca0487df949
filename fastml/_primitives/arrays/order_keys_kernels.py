"""Order-preserving integer keys, and the lookup from a key to the range that holds it."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel(inline=True)
def order_key(bits: int, fold: int) -> int:
    """An integer that sorts as the number with these bits does; -0.0 and 0.0 share a key.

    `fold` is the sign bit for floats, whose negative half runs backwards, and 0 for integers.
    """
    return fold - bits if (bits < 0) & (fold != 0) else bits


@kernel
def fill_cells(bits: Array, fold: int, low: int, shift: int, half: int, cells: Array) -> None:
    """Each key's cell: `half` cells for either sign, evenly spaced from magnitude `low` upwards."""
    for i in range(len(bits)):
        key = order_key(bits[i], fold)
        sign = -np.int64(key < 0)
        excess = (key ^ sign) - low
        cell = np.int64(np.uint64(excess) >> np.uint64(shift)) + 1 if excess >= 0 else np.int64(0)
        cells[i] = ((cell if cell < half else half - 1) ^ sign) + half


@kernel
def locate(
    bits: Array,
    fold: int,
    low: int,
    shift: int,
    table: Array,
    edges: Array,
    steps: int,
    crowded: Array,
    ids: Array,
) -> None:
    """Each key's range. `table` gives the first in its cell, which without `steps` is the answer.

    Few keys are past two edges of their cell. Those search on together, so that their loads overlap.
    """
    # Ranges are capped, because the largest integer, and one NaN, reach the padding after the edges.
    last = np.uint32(len(edges) - (1 << steps))
    for start in range(0, len(bits), len(crowded)):
        tile, found = bits[start : start + len(crowded)], ids[start : start + len(crowded)]
        fill_cells(tile, fold, low, shift, len(table) // 2, found)
        if not steps:
            for i in range(len(found)):
                found[i] = table[found[i]]
            continue
        n_crowded = 0
        for i in range(len(found)):
            key, first = order_key(tile[i], fold), table[found[i]]
            found[i] = min(first + np.uint32(key >= edges[first]), last)
            if key >= edges[first + np.uint32(1)]:
                crowded[n_crowded] = i
                n_crowded += 1
        for step in range(steps - 1, -1, -1):
            ahead = edges[(1 << step) - 1 :]
            for i in crowded[:n_crowded]:
                further = found[i] + (np.uint32(order_key(tile[i], fold) >= ahead[found[i]]) << step)
                found[i] = min(further, last)
