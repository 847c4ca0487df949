"""The Fisher-Yates shuffle, draw for draw as NumPy's `RandomState` does it.

Several runs of one array are shuffled one after another, each from its end. `(run, left)` is a
place in that work: `left` items of that run are still unsettled. It begins at `(-1, 0)`.
"""

import numpy as np

from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

_ONE = np.uint64(1)


@kernel
def accept_words(words: Array, sizes: Array, run: int, left: int, picks: Array) -> tuple[int, int, int]:
    """Turn random words, no more than the picks still to make, into picks; return place and count.

    A word is masked to the bits of the highest unsettled position and rejected if it is above it.
    Rejection is as unpredictable as a branch can be, so every word is stored and a count moves on.
    """
    n_words, used, count = np.uint64(len(words)), np.uint64(0), np.uint64(0)
    while used < n_words:
        while left < 2:
            run += 1
            left = sizes[run]
        top = mask = np.uint64(left - 1)
        for shift in (1, 2, 4, 8, 16):
            mask |= mask >> np.uint64(shift)
        while top > mask >> _ONE and used < n_words:
            pick = words[used] & mask
            picks[count] = pick
            accepted = np.uint64(pick <= top)
            count += accepted
            top -= accepted
            used += _ONE
        left = int(np.int64(top)) + 1
    return run, left, int(np.int64(count))


@kernel
def swap_picks(values: Array, starts: Array, sizes: Array, run: int, left: int, picks: Array) -> None:
    """Settle one item for each pick. With the picks known, the cache misses overlap."""
    while len(picks):
        while left < 2:
            run += 1
            left = sizes[run]
        items, count = values[starts[run] :], min(left - 1, len(picks))
        for i in range(count):
            top, pick = np.uint64(left - 1 - i), picks[i]
            items[top], items[pick] = items[pick], items[top]
        left -= count
        picks = picks[count:]


@kernel
def count_from(first: int, out: Array) -> None:
    for i in range(len(out)):
        out[i] = first + i
