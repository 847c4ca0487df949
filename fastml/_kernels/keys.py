"""Order-preserving integer keys, and the lookup from a key to the range that holds it."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

_TILE = 2048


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
        cell = min(np.int64(np.uint64(excess) >> np.uint64(shift)) + 1, half - 1) if excess >= 0 else 0
        cells[i] = (cell ^ sign) + half


@kernel
def locate(
    bits: Array, fold: int, low: int, shift: int, table: Array, edges: Array, steps: int, ids: Array
) -> None:
    """Each key's range: `table` gives the first in its cell, and a branchless search does the rest."""
    for start in range(0, len(bits), _TILE):
        tile, found = bits[start : start + _TILE], ids[start : start + _TILE]
        fill_cells(tile, fold, low, shift, len(table) // 2, found)
        for i in range(len(found)):
            found[i] = table[found[i]]
        for step in range(steps - 1, -1, -1):
            ahead = edges[(1 << step) - 1 :]
            for i in range(len(found)):
                found[i] += np.uint32(order_key(tile[i], fold) >= ahead[found[i]]) << step
