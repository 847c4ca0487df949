"""Between row order and class order. `cursors[c]` is class c's next position in class order."""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel
def sort_rows(codes: Array, cursors: Array, first: int, out: Array) -> None:
    """Append each row's number, counted from `first`, to its class."""
    for i in range(len(codes)):
        code = np.uint64(codes[i])
        position = cursors[code]
        cursors[code] = position + 1
        out[np.uint64(position)] = first + i


@kernel
def hand_out(codes: Array, cursors: Array, values: Array, out: Array) -> None:
    """Give each row the next value of its class."""
    for i in range(len(codes)):
        code = np.uint64(codes[i])
        position = cursors[code]
        cursors[code] = position + 1
        out[i] = values[np.uint64(position)]


@kernel
def note_new_classes(codes: Array, seen: Array, order: Array, count: int) -> int:
    """Append the classes not yet seen to `order[:count]`, and return its new length."""
    for i in range(len(codes)):
        code = np.uint64(codes[i])
        if not seen[code]:
            seen[code] = True
            order[count] = code
            count += 1
            if count == len(order):
                break
    return count
