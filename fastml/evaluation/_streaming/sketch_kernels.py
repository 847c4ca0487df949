"""Collecting rows into bins of scores: by hashing, or directly for plain rows in a window of cells."""

import numpy as np

from fastml._primitives.arrays.order_keys_kernels import order_key
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

# A bin is one cache line: these four integers, then each class's weight, then each one's squares.
CELL, TAG, LOW, HIGH, WEIGHT, SQUARES, BIN_WIDTH = 0, 1, 2, 3, 4, 6, 8

_BINADE = 1 << 52
_ONE = 1023 * _BINADE
_HALF = _ONE - _BINADE
_TAPER_BELOW = _ONE - 4 * _BINADE
_MAGNITUDE = (1 << 63) - 1


@kernel(inline=True)
def _tapered(magnitude: int) -> int:
    """Small magnitudes span many binades and hold few rows, so they get half as many bins a binade."""
    return max(magnitude, (magnitude >> 1) + _TAPER_BELOW // 2) - _TAPER_BELOW // 2


@kernel
def fill_positions(scores: Array, positions: Array) -> None:
    """Order-preserving integers whose leading bits make good bins, whatever the range of the scores.

    They are the floats' own bits, except that (0.5, 1) mirrors (0, 0.5), which keeps confident
    probabilities apart.
    """
    mirror = 2 * _tapered(_HALF)
    beyond = mirror - _tapered(_ONE - 54 * _BINADE) - _tapered(_ONE)
    for i in range(len(scores)):
        score = scores[i]
        mirrored = (score > 0.5) & (score < 1)
        position = _tapered(int(np.float64(1 - score if mirrored else score).view(np.int64)) & _MAGNITUDE)
        position = position + beyond if score >= 1 else position
        positions[i] = mirror - position if mirrored else ~position if score < 0 else position


@kernel
def collect(
    rows: tuple[Array, Array, Array],
    sign_mask: int,
    cut: int,
    weights: Array | None,
    squares: Array | None,
    slices: Array | None,
    shifts: Array,
    table: tuple[Array, Array, Array],
    count: int,
) -> int:
    """Add rows (positions, bits, classes) to `count` bins; returns their new number, or -1 if they are full.

    A bin has one slice, one side of `cut`, and one position after its slice's shift. `table` is the
    hash slots, a power of two and more than the bins; the bins; and the float view of those.
    """
    (positions, bits, positives), (slots, bins, sums) = rows, table
    size, places = np.uint64(len(slots)), np.empty(len(bits), np.uint32)
    # In several short loops, whose cache misses overlap.
    cells, tags, firsts = np.empty(len(bits), np.int64), np.empty(len(bits), np.int64), np.empty_like(places)
    for i in range(len(bits)):
        number = 0 if slices is None else np.int64(slices[i])
        cells[i] = positions[i] >> shifts[np.uint64(number)]
        tags[i] = 2 * number + (order_key(bits[i], sign_mask) >= cut)
        mixed = np.uint64(cells[i] + tags[i] * 0x632BE59BD9B4E019) * np.uint64(0x9E3779B97F4A7C15)
        firsts[i] = (mixed >> np.uint64(32)) * size >> np.uint64(32)  # the top bits, which mix best
    for i in range(len(bits)):
        places[i] = slots[firsts[i]]
    for i in range(len(bits)):
        cell, tag, slot, at = cells[i], tags[i], np.uint64(firsts[i]), np.uint64(places[i] - 1)
        if places[i] and bins[at, CELL] == cell and bins[at, TAG] == tag:
            places[i] = at
            continue
        key = order_key(bits[i], sign_mask)
        while slots[slot]:
            at = np.uint64(slots[slot] - 1)
            if bins[at, CELL] == cell and bins[at, TAG] == tag:
                break
            slot = (slot + np.uint64(1)) & (size - np.uint64(1))
        else:
            if count == len(bins):
                return -1
            at = np.uint64(count)
            count += 1
            slots[slot] = count
            bins[at, CELL], bins[at, TAG], bins[at, LOW], bins[at, HIGH] = cell, tag, key, key
            for column in range(WEIGHT, BIN_WIDTH):
                sums[at, column] = 0
        places[i] = at
    for i in range(len(bits)):
        place, key, side = places[i], order_key(bits[i], sign_mask), np.uint64(positives[i])
        weight = 1.0 if weights is None else weights[i]
        bins[place, LOW], bins[place, HIGH] = min(bins[place, LOW], key), max(bins[place, HIGH], key)
        sums[place, np.uint64(WEIGHT) + side] += weight
        sums[place, np.uint64(SQUARES) + side] += weight * weight if squares is None else squares[i]
    return count


@kernel
def count_in_window(
    rows: tuple[Array, Array, Array],
    sign_mask: int,
    cut: int,
    shift: int,
    first: int,
    keys: Array,
    window: Array,
) -> None:
    """Add rows (positions, bits, classes) to `window`: the lowest and highest key and two counts of each bin.

    Its bins are the cells from `first`, and its last takes all others. The positions become their bins.
    """
    (places, bits, positives), last = rows, np.uint64(len(window) // 4 - 1)
    for i in range(len(bits)):
        keys[i] = key = order_key(bits[i], sign_mask)
        places[i] = min(np.uint64((places[i] >> (shift & 63)) - first + (key >= cut)), last)
    for i in range(len(bits)):
        at, key = np.uint64(4 * places[i]), keys[i]
        window[at], window[at + np.uint64(1)] = min(window[at], key), max(window[at + np.uint64(1)], key)
        window[at + np.uint64(2) + np.uint64(positives[i])] += 1
