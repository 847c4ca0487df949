"""Sorting columns together with something about their rows, by one sort of integers."""

import numpy as np

from fastml._primitives.arrays.order_keys_kernels import order_key
from fastml._primitives.selection.order_statistics_kernels import count_up_to
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

_SIGN_BIT = -(1 << 63)
_INFINITY = 0x7FF << 52
_KEY_BITS = 62
_MOVES_PER_ROW = 16


@kernel
def pack_rows(bits: Array, row_bits: int, packed: Array) -> None:
    """Integers that begin with as many leading bits of a float64 as fit, NaN last, and end in its row."""
    for column in range(len(bits)):
        own, out = bits[column], packed[column]
        lowest, highest = _INFINITY, -_INFINITY
        for row in range(len(own)):
            key = order_key(own[row], _SIGN_BIT)
            lowest = min(lowest, key if abs(key) <= _INFINITY else _INFINITY)
            highest = max(highest, key if abs(key) <= _INFINITY else -_INFINITY)
        shift = np.uint64(0)
        while np.uint64(highest - lowest) >> shift >> np.uint64(_KEY_BITS - row_bits):
            shift += np.uint64(1)
        for row in range(len(own)):
            key = order_key(own[row], _SIGN_BIT)
            leading = np.int64(np.uint64(key - lowest) >> shift) << row_bits
            out[row] = (leading if abs(key) <= _INFINITY else 1 << _KEY_BITS) | row


@kernel
def unpack_rows(
    packed: Array, row_bits: int, columns: Array, cargo: Array, ordered: Array, carried: Array, done: Array
) -> None:
    """Read sorted `packed` out, with `cargo[column]` or else `cargo[0]`; `ordered` may overwrite it.

    Values that share their leading bits are put in order by insertion, unless they are too many.
    """
    for column in range(len(columns)):
        words, values, load = packed[column], columns[column], cargo[min(column, len(cargo) - 1)]
        out, out_load = ordered[column], carried[column]
        for i in range(len(words)):
            row = np.uint64(words[i] & ((1 << row_bits) - 1))
            out[i], out_load[i] = values[row], load[row]
        moves_left = _MOVES_PER_ROW * len(out)
        for i in range(1, len(out)):
            if out[i - 1] > out[i] and moves_left >= 0:
                value, item, place = out[i], out_load[i], i
                while place and out[place - 1] > value:
                    out[place], out_load[place] = out[place - 1], out_load[place - 1]
                    place -= 1
                out[place], out_load[place] = value, item
                moves_left -= i - place
        done[column] = moves_left >= 0


@kernel
def count_present(columns: Array, counts: Array) -> bool:
    """Write how many values come before the NaNs of each sorted column. True at an infinity."""
    infinite = False
    for column in range(len(columns)):
        values = columns[column]
        count = counts[column] = count_up_to(values, 0, len(values), np.inf)
        infinite |= count > 0 and (values[0] == -np.inf or values[count - 1] == np.inf)
    return infinite


@kernel
def transpose(rows: Array, columns: Array) -> None:
    """Copy a tile of any strides. Eight rows at a time fill a cache line of each column."""
    for top in range(0, len(rows), 8):
        for j in range(rows.shape[1]):
            for i in range(top, min(top + 8, len(rows))):
                columns[j, np.uint64(i)] = rows[np.uint64(i), j]
