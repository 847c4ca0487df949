"""Runs in sorted columns, and one hash table a column from 64-bit keys to categories.

Column j owns `2 ** (64 - shifts[j])` slots from `starts[j]`. A slot holds a key and the position of
its category, which is negative while the slot is empty. `lines` is a tile as it lies: rows
if `by_row`, and otherwise columns.
"""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

Slots = tuple[Array, Array, Array, Array]  # starts, shifts, keys, positions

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
def insert_categories(categories: Array, bounds: Array, slots: Slots) -> None:
    """Enter `categories[bounds[j]:bounds[j + 1]]` into column j's table."""
    starts, shifts, keys, positions = slots
    for j in range(len(starts)):
        for position in range(bounds[j], bounds[j + 1]):
            slot = _slot_of(categories[position], starts[j], shifts[j], keys, positions)
            keys[slot] = categories[position]
            positions[slot] = position


@kernel
def look_up_keys(
    lines: Array, by_row: bool, slots: Slots, outputs: Array, fallbacks: Array, out: Array, unseen: Array
) -> None:
    """Write each key's output, by slot. Any other key takes its column's fallback and flags it."""
    starts, shifts, keys, positions = slots
    length = np.uint64(lines.shape[1])
    for line in range(len(lines)):
        i = np.uint64(0)
        while i < length:  # LLVM would unroll a `for`, and run out of registers
            j, key = i if by_row else np.uint64(line), lines[line, i]
            slot = starts[j] + ((key * _GOLDEN) >> shifts[j])
            if keys[slot] != key:
                slot = _slot_of(key, starts[j], shifts[j], keys, positions)
                if positions[slot] < 0:
                    out[line, i] = fallbacks[j]
                    if not unseen[j]:  # threads share it, and stores would fight over its cache line
                        unseen[j] = True
                    i += np.uint64(1)
                    continue
            out[line, i] = outputs[slot]
            i += np.uint64(1)
