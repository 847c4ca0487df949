"""Values to codes, and codes to tables.

A hash table is an array of `slots`, a power of two long and never over half full. Each slot is zero
or one more than a position in an array of keys. A key is one word, or a row of words.
"""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_ONE = np.uint64(1)


@kernel
def mark_offsets(values: Array, lowest: np.uint64, seen: Array, offsets: Array) -> None:
    """Write each integer's distance from the lowest, and mark it as seen."""
    last = np.uint64(len(seen) - 1)  # the values may have changed since their range was found
    for i in range(len(values)):
        offset = min(np.uint64(values[i]) - lowest, last)
        offsets[i] = offset
        if not seen[offset]:  # threads share `seen`, and stores would fight over its cache lines
            seen[offset] = True


@kernel
def number_seen(seen: Array, lowest: np.uint64, code: int, categories: Array, code_of: Array) -> None:
    """Give the integers that were seen the codes from `code` on, and list them under their codes."""
    for offset in range(len(seen)):
        code_of[offset] = code
        if seen[offset]:
            categories[code] = lowest + np.uint64(offset)
            code += 1


@kernel
def put_codes(local_codes: Array, ranks: Array, first: int, rows: Array, codes: Array) -> None:
    """Give each of `rows` the code `first` plus its rank. A negative rank stays as it is."""
    for i in range(len(rows)):
        rank = ranks[np.uint64(local_codes[i])]
        codes[np.uint64(rows[i])] = rank if rank < 0 else first + rank


@kernel
def look_up(values: Array, lowest: np.uint64, table: Array, out: Array) -> None:
    """`table[values - lowest]`, where the last entry stands for every value out of range."""
    last = np.uint64(len(table) - 1)
    for i in range(len(values)):
        out[i] = table[min(np.uint64(values[i]) - lowest, last)]


@kernel
def pack_pairs(first: Array, second: Array, n_second: int, packed: Array) -> bool:
    """Write each pair of codes as one integer, or -1 if either is negative. True if one is."""
    signs = np.int64(0)
    for i in range(len(packed)):
        major, minor = np.int64(first[i]), np.int64(second[i])
        packed[i] = major * n_second + minor if (major | minor) >= 0 else -1
        signs |= major | minor
    return bool(signs < 0)


@kernel(inline=True)
def _hash(keys: Array, i: int) -> np.uint64:
    if keys.ndim == 1:
        mixed = np.uint64(keys[i])
    else:
        mixed = np.uint64(0)
        for j in range(keys.shape[1]):
            mixed = (mixed ^ (mixed >> _HALF)) * _GOLDEN + np.uint64(keys[i, j])
    mixed = (mixed ^ (mixed >> _HALF)) * _GOLDEN
    return ((mixed ^ (mixed >> _HALF)) * _GOLDEN) >> _HALF


@kernel(inline=True)
def _same(keys: Array, i: int, others: Array, position: np.uint64) -> bool:
    if keys.ndim == 1:
        return bool(keys[i] == others[position])
    differences = np.uint64(0)
    for j in range(keys.shape[1]):
        differences |= np.uint64(keys[i, j] ^ others[position, j])
    return not differences


@kernel(inline=True)
def _probe(keys: Array, i: int, stored: Array, slots: Array) -> np.uint64:
    """The slot that holds key `i`, or the empty one where it belongs."""
    wrap = np.uint64(len(slots) - 1)
    slot = _hash(keys, i) & wrap
    while slots[slot] and not _same(keys, i, stored, np.uint64(slots[slot]) - _ONE):
        slot = (slot + _ONE) & wrap
    return slot


@kernel
def number_keys(keys: Array, slots: Array, found: Array, codes: Array) -> int:
    """Number the distinct keys as they first appear, copy them to `found` and return their count."""
    count = 0
    for i in range(len(keys)):
        slot = _probe(keys, i, found, slots)
        if not slots[slot]:
            if keys.ndim == 1:
                found[count] = keys[i]
            else:
                for j in range(keys.shape[1]):
                    found[count, j] = keys[i, j]
            count += 1
            slots[slot] = count
        codes[i] = slots[slot] - 1
    return count


@kernel
def store_keys(keys: Array, start: int, stop: int, slots: Array) -> None:
    for i in range(start, stop):
        slots[_probe(keys, i, keys, slots)] = i + 1


@kernel
def find_keys(keys: Array, stored: Array, slots: Array, outputs: Array, out: Array) -> None:
    """For each key, `outputs[1 + its position in stored]`, or `outputs[0]` if it is not there."""
    for i in range(len(keys)):
        out[i] = outputs[slots[_probe(keys, i, stored, slots)]]


@kernel
def count_codes(codes: Array, weights: Array | None, counts: Array) -> None:
    """Add each row to its code's count. The last count takes every code out of range."""
    last = np.uint64(len(counts) - 1)
    for i in range(len(codes)):
        counts[min(np.uint64(codes[i]), last)] += 1 if weights is None else weights[i]


@kernel
def tally_pairs(first: Array, second: Array, weights: Array | None, table: Array) -> None:
    """Add each row to the cell of its two codes. The last row and column take codes out of range."""
    last_row, last_column = np.uint64(table.shape[0] - 1), np.uint64(table.shape[1] - 1)
    for i in range(len(first)):
        row, column = min(np.uint64(first[i]), last_row), min(np.uint64(second[i]), last_column)
        table[row, column] += 1 if weights is None else weights[i]
