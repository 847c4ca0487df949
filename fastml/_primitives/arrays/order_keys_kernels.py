"""Order-preserving integer keys, and the lookup of a key's place among sorted edges."""

from typing import NamedTuple

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

LARGEST_KEY = (1 << 63) - 1
TILE = 128
EDGE_PADDING = 2
_SPARSE_FROM = 8  # cells an edge


class Bits(NamedTuple):
    """Numbers of 32 or of 64 bits; the other array is empty. One compilation then serves every dtype."""

    narrow: Array
    wide: Array
    sign_mask: int


class GridLayout(NamedTuple):
    """Cells of `1 << shift` keys that run from the magnitude `low` outwards, on either side of zero."""

    n_edges: int
    low: int
    shift: int
    n_negative_cells: int
    n_cells: int
    depth: int  # the steps of binary search that the fullest cell needs; 0 if a cell's answer is final
    sparse: bool  # most cells are empty


@kernel(inline=True)
def order_key(bits: int, sign_mask: int) -> int:
    """An integer that sorts as the number with these bits does; -0.0 and 0.0 share a key.

    `sign_mask` is the sign bit for floats, whose negative half runs backwards, and 0 for integers.
    """
    return sign_mask - bits if (bits < 0) & (sign_mask != 0) else bits


@kernel(inline=True)
def key_at(bits: Bits, row: int) -> int:
    return order_key(
        bits.wide[np.uint64(row)] if len(bits.wide) else bits.narrow[np.uint64(row)], bits.sign_mask
    )


@kernel(inline=True)
def load_keys(bits: Bits, start: int, keys: Array) -> tuple[int, int]:
    """Fill `keys` with those of the numbers from `start`. Returns the lowest and highest."""
    lowest, highest = LARGEST_KEY, ~LARGEST_KEY
    for i in range(len(keys)):
        keys[i] = key = key_at(bits, start + i)
        lowest, highest = min(lowest, key), max(highest, key)
    return lowest, highest


@kernel(inline=True)
def _cell_of(key: int, layout: GridLayout) -> int:
    sign = -np.int64(key < 0)
    excess = (key ^ sign) - layout.low
    beyond = min(np.uint64(excess) >> np.uint64(layout.shift), np.uint64(layout.n_cells))
    outwards = np.int64(beyond) + 1 if excess >= 0 else np.int64(0)
    cell = (outwards ^ sign) + layout.n_negative_cells
    return min(max(cell, 0), layout.n_cells - 1)  # type: ignore[return-value]


@kernel
def lay_out_grid(edges: Array, n_edges: int, table: Array, slack: int) -> GridLayout:
    """Fill `table`, of eight cells or more, and pad the edges.

    A cell holds twice the number of edges before it, plus one if it has any itself.
    If no cell has more than `slack` edges, they all move to the start of their cells.
    """
    low = LARGEST_KEY
    for i in range(n_edges):
        magnitude = edges[i] ^ -np.int64(edges[i] < 0)
        low = min(low, magnitude if magnitude else LARGEST_KEY)
    below, above = max(~min(edges[0], -1) - low, 0), max(max(edges[max(n_edges - 1, 0)], 0) - low, 0)
    shift = 2 if max(below, above) >> 61 else 0  # so that their sum can't overflow
    while (below >> shift) + (above >> shift) + 6 > len(table):
        shift += 1
    n_cells = (below >> shift) + (above >> shift) + 6
    layout = GridLayout(n_edges, low, shift, (below >> shift) + 3, n_cells, 0, False)

    for cell in range(n_cells):
        table[cell] = 0
    for i in range(n_edges):
        table[np.uint64(_cell_of(edges[i], layout))] += 1
    fullest = 0
    for cell in range(n_cells):
        fullest = max(fullest, table[cell])
    depth, passed = 0, 0
    while fullest > slack and fullest >> depth:
        depth += 1
    for cell in range(n_cells):
        inside = table[cell]
        table[cell] = 2 * (passed if depth else passed + inside) + (inside > 0)
        passed += inside
    for i in range(EDGE_PADDING):
        edges[n_edges + i] = LARGEST_KEY
    return GridLayout(
        n_edges, low, shift, layout.n_negative_cells, n_cells, depth, n_cells >= _SPARSE_FROM * n_edges
    )


@kernel
def locate_tile(
    keys: Array, layout: GridLayout, table: Array, edges: Array, pending: Array, found: Array
) -> int:
    """For each of up to `TILE` keys, the number of edges at or below it. Returns how many were pending.

    Few keys are in a cell with edges or, unless the grid is sparse, past two of them. Those are pending:
    they search on together, so that their loads overlap.
    """
    last, n_pending, one = np.uint64(layout.n_edges), np.uint64(0), np.uint64(1)
    for i in range(len(keys)):
        found[i] = _cell_of(keys[i], layout)
    for i in range(len(keys)):
        found[i] = table[found[i]]
    for i in range(len(keys)):
        pending[i], found[i] = found[i] & 1, found[i] >> 1
    if not layout.depth:
        return 0
    if layout.sparse:
        for i in range(len(keys)):
            has_edges, pending[n_pending] = pending[i], i
            n_pending += has_edges
    else:
        for i in range(len(keys)):
            key, first = keys[i], np.uint64(found[i])
            found[i], pending[n_pending] = first + np.uint64(key >= edges[first]), i
            n_pending += np.uint64(key >= edges[first + one])
    # The largest key reaches the padding too, and is capped here.
    for level in range(layout.depth - 1, -1, -1):
        stride = np.uint64(1 << level)
        for j in range(n_pending):
            i = pending[j]
            at = np.uint64(found[i])
            passes = keys[i] >= edges[min(at + stride - one, last)]
            found[i] = min(at + stride * np.uint64(passes), last)
    return int(np.int64(n_pending))


@kernel
def locate(
    bits: Bits, layout: GridLayout, table: Array, edges: Array, tiles: tuple[Array, Array], found: Array
) -> int:
    """`locate_tile` of every number. `tiles` is room for keys and pending ones. Returns the largest |key|."""
    largest = 0
    for start in range(0, len(found), TILE):
        keys = tiles[0][: len(found) - start]
        lowest, highest = load_keys(bits, start, keys)
        locate_tile(keys, layout, table, edges, tiles[1], found[start:])
        largest = max(largest, highest, -max(lowest, -LARGEST_KEY))
    return largest


@kernel
def key_range(bits: Array, sign_mask: int) -> tuple[int, int]:
    lowest, highest = LARGEST_KEY, ~LARGEST_KEY
    for i in range(len(bits)):
        key = order_key(bits[i], sign_mask)
        lowest, highest = min(lowest, key), max(highest, key)
    return lowest, highest
