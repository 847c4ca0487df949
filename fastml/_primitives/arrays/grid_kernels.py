"""The lookup of a key's place among edges.

A grid's table gives the number of edges before each cell. A key is then compared with a window of edges from
there, all at once. So edges need only be in order of cell, unless one cell has more than the window holds.
"""

from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.order_keys_kernels import LARGEST_KEY, Bits, order_key, prefetch_key
from fastml._runtime.intrinsics import WINDOW, bit_count, compare_window, lowest_bit, pack_flags
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

TILE = 1024
_PITCH = TILE + 1  # a list of rows is written one past its end
_AT_ONCE = 8
_ONE = np.uint64(1)


class Lookup(NamedTuple):
    """A grid's arrays, and room for one thread to locate a tile of numbers."""

    table: Array  # twice the number of edges before each cell, plus one if it has any
    edges: Array
    keys: Array
    flags: Array  # two tiles of bytes: a window's edges that a key passes, and those that it equals
    rows: Array  # three tiles: the rows beyond their window, those near an edge, and the latter's places


class GridLayout(NamedTuple):
    """Cells of `1 << shift` keys that run from the magnitude `low` outwards, on either side of zero."""

    n_edges: int
    highest: int  # no edge is above it
    depth: int  # the steps of binary search that the fullest cell needs; 0 if a window holds any cell
    low: int
    shift: int
    n_negative_cells: int
    n_cells: int


@kernel(inline=True)
def _cell_of(key: int, layout: GridLayout) -> int:
    sign, first = key >> 63, -layout.n_negative_cells
    outwards = (max((key ^ sign) - layout.low, -1) >> (layout.shift & 63)) + 1
    return min(max(outwards ^ sign, first), first + layout.n_cells - 1) - first


@kernel(inline=True)
def _cell_from_zero(key: int, layout: GridLayout) -> int:
    """`_cell_of`, with zero's cell for negative keys. Without AVX-512 it takes half the instructions."""
    distance, shift = np.uint64(max(key, layout.low - 1) - (layout.low - 1)), np.uint64(layout.shift & 63)
    outwards = int(np.int64((distance + ((_ONE << shift) - _ONE)) >> shift))
    return min(outwards, layout.n_cells - layout.n_negative_cells - 1) + layout.n_negative_cells


@kernel
def lay_out_grid(keys: Array, cells: Array, table: Array, edges: Array) -> GridLayout:
    """Copy `keys` to `edges` in order of cell, and fill `table`. `edges` has a window to spare.

    The table has eight entries or more, and `cells` is room for one a key. If the layout has a depth, it
    holds only for sorted keys.
    """
    n_edges, low, lowest, highest = len(keys), LARGEST_KEY, -1, 0
    for i in range(n_edges):
        magnitude = keys[i] ^ (keys[i] >> 63)
        low = min(low, magnitude if magnitude else LARGEST_KEY)
        lowest, highest = min(lowest, keys[i]), max(highest, keys[i])
    below, above = max(~lowest - low, 0), max(highest - low, 0)
    shift = 2 if max(below, above) >> 61 else 0  # so that their sum can't overflow
    while (below >> shift) + (above >> shift) + 6 > len(table):
        shift += 1
    n_cells = (below >> shift) + (above >> shift) + 6
    layout = GridLayout(n_edges, highest, 0, low, shift, (below >> shift) + 3, n_cells)

    for cell in range(n_cells):
        table[cell] = 0
    for i in range(n_edges):
        cells[i] = _cell_of(keys[i], layout)
    for i in range(n_edges):
        table[cells[i]] += 1
    fullest, passed, depth = 0, 0, 0
    for cell in range(n_cells):
        fullest = max(fullest, table[cell])
    for cell in range(n_cells):
        passed += table[cell]
        table[cell] = 2 * passed + (table[cell] != 0)
    for i in range(n_edges - 1, -1, -1):
        cell = cells[np.uint64(i)]
        table[cell] = entry = np.uint32(table[cell] - 2)
        edges[np.uint64(entry >> 1)] = keys[np.uint64(i)]
    for i in range(WINDOW):
        edges[n_edges + i] = LARGEST_KEY
    while fullest >= WINDOW and fullest >> depth:
        depth += 1
    return GridLayout(n_edges, highest, depth, low, shift, layout.n_negative_cells, n_cells)


@kernel(inline=True)
def _list_flagged(flags: Array, size: int, rows: Array) -> np.uint64:
    """List the rows whose flag is set, and return how many they are."""
    count = np.uint64(0)
    for block in range(0, size, 64):
        waiting = pack_flags(flags, block) & (~np.uint64(0) >> np.uint64(max(block + 64 - size, 0)))
        while True:
            for _ in range(_AT_ONCE):  # whether or not there are so many, which spares a mispredicted branch
                rows[count] = np.uint64(block) + lowest_bit(waiting)
                count, waiting = count + np.uint64(waiting != 0), waiting & (waiting - _ONE)
            if not waiting:
                break
    return count


@kernel(inline=True)
def _search_windows(lookup: Lookup, layout: GridLayout, tie: int, found: Array) -> None:
    """For the first of `lookup.keys`, go from the edges before their cells to those at or below them."""
    (_, edges, keys, flags, rows), last, n_full = lookup, np.uint32(layout.n_edges), np.uint32(0)
    for i in range(len(found)):
        flags[i], flags[TILE + i] = compare_window(edges, found[i], keys[i])
    for i in range(len(found)):  # the largest key passes the padding too
        passed, tied = bit_count(flags[i]), (flags[TILE + i] != 0) & (keys[i] <= layout.highest)
        full = (passed == WINDOW) & (layout.depth != 0)
        found[i] = min(np.uint32(found[i] + passed), last) - np.uint32(tie if tied & ~full else 0)
        flags[i], n_full = full, np.uint32(n_full + full)
    if not n_full:
        return
    n_beyond = _list_flagged(flags, len(found), rows)
    for level in range(layout.depth - 1, -1, -1):  # these search on together, so that their loads overlap
        for j in range(n_beyond):  # with a shift, since LLVM would make a product a branch
            i = rows[j]
            probe = found[i] + (_ONE << np.uint64(level & 63))
            passes = (keys[i] >= edges[min(probe, last) - _ONE]) & (probe <= last)
            found[i] += np.uint64(passes) << np.uint64(level & 63)
    for j in range(n_beyond):
        i = rows[j]
        found[i] -= tie & -np.int64(keys[i] == edges[found[i] - _ONE])


@kernel
def locate_tile(
    bits: Bits, start: int, ahead: int, lookup: Lookup, layout: GridLayout, tie: int, found: Array
) -> tuple[int, int]:
    """For up to `TILE` numbers from `start`, how many edges are at or below each, less `tie` if one is at it.

    Returns their lowest and highest key. Meanwhile it fetches as many from `ahead`.
    """
    (table, _, keys, flags, rows), lowest, highest = lookup, LARGEST_KEY, ~LARGEST_KEY
    for i in range(len(found) if len(bits.wide) else 0):  # as one loop, its loads would be masked
        keys[i] = order_key(bits.wide[np.uint64(start + i)], bits.sign_mask)
    for i in range(0 if len(bits.wide) else len(found)):
        keys[i] = order_key(bits.narrow[np.uint64(start + i)], bits.sign_mask)
    one_sided = table[layout.n_negative_cells] < 2  # no edge is negative, as with probabilities
    for i in range(len(found)):
        lowest, highest = min(lowest, keys[i]), max(highest, keys[i])
    for i in range(len(found) if one_sided else 0):
        found[i] = _cell_from_zero(keys[i], layout)
    for i in range(0 if one_sided else len(found)):
        found[i] = _cell_of(keys[i], layout)
    for first in range(0, len(found) - 7, 8):
        prefetch_key(bits, ahead + first)
        for k in range(8):
            found[np.uint64(first + k)] = table[found[np.uint64(first + k)]]
    for i in range(np.uint64(len(found) & ~7), np.uint64(len(found))):
        found[i] = table[found[i]]
    n_near = np.uint32(0)
    for i in range(len(found)):
        flags[i], found[i], n_near = found[i] & 1, found[i] >> 1, np.uint32(n_near + (found[i] & 1))
    if not n_near:
        return lowest, highest

    near, listed, picked = found, rows[_PITCH:], np.uint64(0)
    if 3 * n_near < len(found):  # few are in a cell with edges, so those are picked out
        picked, near = _list_flagged(flags, len(found), listed), rows[2 * _PITCH :][:n_near]
    for j in range(picked):
        keys[j], near[j] = keys[listed[j]], found[listed[j]]
    _search_windows(lookup, layout, tie, near)
    for j in range(picked):
        found[listed[j]] = near[j]
    return lowest, highest


@kernel
def locate(bits: Bits, lookup: Lookup, layout: GridLayout, found: Array) -> int:
    """The number of edges at or below each number. Returns the largest |key|."""
    largest, no_tie = 0, int(np.int64(0))
    for start in range(0, len(found), TILE):
        stop = start + TILE
        low, high = locate_tile(bits, start, stop, lookup, layout, no_tie, found[start:stop])
        largest = max(largest, high, -max(low, -LARGEST_KEY))
    return largest


def new_lookup(table: Array, edges: Array) -> Lookup:
    room = np.empty(TILE, np.int64), np.empty(2 * TILE, np.uint8), np.empty(3 * _PITCH, np.uint32)
    return Lookup(table, edges, *room)
