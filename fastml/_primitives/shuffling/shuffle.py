"""Shuffling, with the result and the final state of NumPy's `RandomState`, on any bit generator.

It is the Fisher-Yates shuffle. Several runs of one array are shuffled one after another, each from its
end. `(run, left)` is a place in that work: `left` items of that run are still unsettled. It begins at
`(-1, 0)`.
"""

import operator
from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.random import RandomState

from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run, scaled_size
from fastml._runtime.types import Array

_FEW_ITEMS = 1 << 14  # NumPy's own loop is done with these before blocks would pay
_BLOCK = 1 << 18
_WORD_RANGE = 1 << 32
_ONE = np.uint64(1)


def row_dtype(n_rows: int) -> type[np.uint32] | type[np.intp]:
    """The type for row numbers. Narrow ones halve the cache misses, but NumPy's loop is made for wide."""
    return np.uint32 if scaled_size(_FEW_ITEMS) <= n_rows <= _WORD_RANGE else np.intp


def row_numbers(start: int, stop: int) -> Array:
    """`np.arange(start, stop)` in `row_dtype`."""
    rows = np.empty(stop - start, row_dtype(stop))
    run(lambda chunk: count_from(start + chunk.start, rows[chunk]), row_chunks(len(rows)))
    return rows


def permutation(n_rows: int, rng: RandomState) -> Array:
    """`rng.permutation(n_rows)` in `row_dtype`."""
    if n_rows < scaled_size(_FEW_ITEMS):
        return rng.permutation(n_rows)
    rows = row_numbers(0, n_rows)
    shuffle_runs(rows, np.array([0]), np.array([n_rows]), rng)
    return rows


def shuffle_runs(values: Array, starts: Array, sizes: Array, rng: RandomState) -> None:
    """`rng.shuffle(values[start : start + size])` for each run in turn."""
    if len(values) < scaled_size(_FEW_ITEMS) or sizes.max(initial=0) > _WORD_RANGE:
        for start, size in zip(starts.tolist(), sizes.tolist()):
            rng.shuffle(values[start : start + size])
        return
    starts, sizes = frozen(starts, np.int64), frozen(sizes, np.int64)
    blocks = _draw_picks(sizes, rng)
    block = next(blocks, None)
    while block is not None:
        # Both halves are serial, but one thread can draw the next block while another swaps.
        halves = [partial(next, blocks, None), partial(_swap_picks, values, starts, sizes, *block)]
        block = run(operator.call, halves)[0]


def _draw_picks(sizes: Array, rng: RandomState) -> Iterator[tuple[int, int, Array]]:
    """Blocks of picks, each after the place at which it applies.

    A pick takes at least one word, so asking for no more words than picks never draws one too many.
    """
    wanted = int(sizes.sum() - np.count_nonzero(sizes))
    current, left = -1, 0
    while wanted:
        place, picks, count = (current, left), np.empty(min(wanted, scaled_size(_BLOCK)), np.uint32), 0
        while count < min(wanted, scaled_size(_BLOCK // 2)):
            random_bits = rng.randint(0, _WORD_RANGE, len(picks) - count, dtype=np.uint32)
            current, left, accepted = _accept_draws(random_bits, sizes, current, left, picks[count:])
            count += accepted
        wanted -= count
        yield *place, picks[:count]


@kernel
def _accept_draws(
    random_bits: Array, sizes: Array, run: int, left: int, picks: Array
) -> tuple[int, int, int]:
    """Turn random words, no more than the picks still to make, into picks; return place and count.

    A word is masked to the bits of the highest unsettled position and rejected if it is above it.
    Rejection is as unpredictable as a branch can be, so every word is stored and a count moves on.
    """
    n_drawn, used, count = np.uint64(len(random_bits)), np.uint64(0), np.uint64(0)
    while used < n_drawn:
        while left < 2:
            run += 1
            left = sizes[run]
        top = mask = np.uint64(left - 1)
        for shift in (1, 2, 4, 8, 16):
            mask |= mask >> np.uint64(shift)
        while top > (mask >> _ONE) and used < n_drawn:
            pick = random_bits[used] & mask
            picks[count] = pick
            accepted = np.uint64(pick <= top)
            count += accepted
            top -= accepted
            used += _ONE
        left = int(np.int64(top)) + 1
    return run, left, int(np.int64(count))


@kernel
def _swap_picks(values: Array, starts: Array, sizes: Array, run: int, left: int, picks: Array) -> None:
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
