"""Runs in sorted columns, and one hash table a column from 64-bit keys to levels.

Column j owns `2 ** (64 - shifts[j])` slots from `starts[j]`. A slot holds a key and the position of
its level, which is negative while the slot is empty. Tiles may have any strides: they are walked in
strips of rows that stay in the first-level cache, one column at a time.
"""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

Slots = tuple[Array, Array, Array, Array]  # starts, shifts, keys, positions

_STRIP_ROWS = 64
# Multiples of the golden ratio lie evenly apart, so consecutive integers never collide.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_SCRAMBLE = np.uint64(0xD6E8FEB86659FD93)


@kernel
def sorted_runs(columns: Array, values: Array, counts: Array, sizes: Array) -> int:
    """List the distinct values in each sorted row of `columns`, up to its first NaN, and count them."""
    total = 0
    for j in range(len(columns)):
        column = columns[j]
        n = len(column)
        while n and column[n - 1] != column[n - 1]:
            n -= 1
        first, run_start = total, 0
        for i in range(n):
            values[total] = column[i]
            counts[total] = i + 1 - run_start
            run_ends = i + 1 == n or column[i + 1] != column[i]
            run_start = i + 1 if run_ends else run_start
            total += run_ends
        sizes[j] = total - first
    return total


@kernel
def unify_floats(values: Array, out: Array) -> None:
    """Copy with one bit pattern for both zeros and one for every NaN."""
    for i in range(len(values)):
        out[i] = values[i] + 0.0 if values[i] == values[i] else np.nan


@kernel(inline=True)
def _slot_of(key: np.uint64, start: np.uint64, shift: np.uint64, keys: Array, positions: Array) -> np.uint64:
    """The slot that holds `key`, or else the empty one where it would go."""
    slot = (key * _GOLDEN) >> shift
    while keys[start + slot] != key and positions[start + slot] >= 0:
        # The step depends on the key, so that no pattern in the data builds a long cluster.
        step = ((key ^ (key >> np.uint64(32))) * _SCRAMBLE) >> shift
        slot = (slot + (step | np.uint64(1))) & (~np.uint64(0) >> shift)
    return start + slot


@kernel
def insert_levels(levels: Array, bounds: Array, slots: Slots) -> None:
    """Enter `levels[bounds[j]:bounds[j + 1]]` into column j's table."""
    starts, shifts, keys, positions = slots
    for j in range(len(starts)):
        for position in range(bounds[j], bounds[j + 1]):
            slot = _slot_of(levels[position], starts[j], shifts[j], keys, positions)
            keys[slot] = levels[position]
            positions[slot] = position


@kernel
def tally_levels(tile: Array, slots: Slots, counts: Array, strays: Array, stray_columns: Array) -> int:
    """Add to `counts` by position. List the other keys with their columns, and say how many they are."""
    starts, shifts, keys, positions = slots
    n_rows, n_columns = tile.shape
    n_strays = 0
    for top in range(0, n_rows, _STRIP_ROWS):
        for j in range(n_columns):
            start, shift = starts[j], shifts[j]
            for key in tile[top : top + _STRIP_ROWS, j]:
                position = positions[_slot_of(key, start, shift, keys, positions)]
                if position >= 0:
                    counts[position] += 1
                else:
                    strays[n_strays] = key
                    stray_columns[n_strays] = j
                    n_strays += 1
    return n_strays


@kernel
def translate_levels(
    tile: Array, slots: Slots, answers: Array, fallbacks: Array, out: Array, unseen: Array
) -> None:
    """Write each key's answer, by position. Any other key takes its column's fallback and flags it."""
    starts, shifts, keys, positions = slots
    n_rows, n_columns = tile.shape
    for top in range(0, n_rows, _STRIP_ROWS):
        for j in range(n_columns):
            start, shift = starts[j], shifts[j]
            strip, target = tile[top : top + _STRIP_ROWS, j], out[top : top + _STRIP_ROWS, j]
            for i in range(len(strip)):
                position = positions[_slot_of(strip[i], start, shift, keys, positions)]
                if position >= 0:
                    target[i] = answers[position]
                else:
                    target[i] = fallbacks[j]
                    if not unseen[j]:  # threads share it, and stores would fight over its cache line
                        unseen[j] = True
