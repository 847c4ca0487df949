"""What is read off a tally: `fps` and `tps` count down to each distinct score, after a first entry
that counts what lies above them all. Counts are whole numbers in float64, so their sums are exact.
"""

import numpy as np

from fastml._primitives.ranking.ranking_kernels import tally
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel(inline=True)
def misranked_in_step(fp_before: float, fp: float, tp_before: float, tp: float) -> float:
    """The negatives that outrank one step's positives, a tie counting half."""
    return (tp - tp_before) * (fp_before + fp) * 0.5


@kernel(inline=True)
def precision_in_step(fp: float, tp_before: float, tp: float) -> float:
    """The precision at one step, once for each of its positives."""
    return (tp - tp_before) * (tp / (fp + tp if fp + tp != 0 else np.inf))


@kernel(fastmath={"reassoc"})
def misranked_pairs(fps: Array, tps: Array) -> float:
    """The pairs in which a negative outranks a positive, a tie counting half."""
    total = 0.0
    for i in range(len(fps) - 1):
        total += misranked_in_step(fps[i], fps[i + 1], tps[i], tps[i + 1])
    return total


@kernel(fastmath={"reassoc"})
def precision_sum(fps: Array, tps: Array) -> float:
    """The sum over positives of the precision at their score."""
    total = 0.0
    for i in range(len(fps) - 1):
        total += precision_in_step(fps[i + 1], tps[i], tps[i + 1])
    return total


@kernel
def sum_area(words: Array, middle: int, bias: int, precision: bool) -> tuple[float, float, int]:
    """`precision_sum` or `misranked_pairs` of two sorted blocks, the positives, and the largest |key|."""
    keys, sums = np.empty(len(words), np.int64), np.empty((2, len(words) + 1))
    sums[0, 0] = sums[1, 0] = 0
    last = tally(words[middle:], bias, keys, sums, int(np.int64(0)))  # a literal 0 would compile it twice
    last = tally(words[:middle], -bias, keys, sums, last)
    fps, tps = sums[0, : last + 1], sums[1, : last + 1]
    total = precision_sum(fps, tps) if precision else misranked_pairs(fps, tps)
    return total, tps[last], keys[0] if keys[0] > -keys[last - 1] else -keys[last - 1]


@kernel(fastmath={"reassoc"})
def placement_sums(sums: Array, last: int, negatives: float, positives: float, out: Array) -> None:
    """For negatives and then positives, the sums of placement and squared placement, by squared weight.

    A row's *placement* is the share of the other class that is ranked on its wrong side; DeLong's
    variance is their spread. Without weights, the last two rows of `sums` are also its first two.
    """
    fps, tps, fp_squares, tp_squares = sums[0], sums[1], sums[-2], sums[-1]
    per_negative, per_positive = 0.5 / negatives, 0.5 / positives
    low = low_squared = high = high_squared = 0.0
    for i in range(last):
        below = (2 * positives - tps[i] - tps[i + 1]) * per_positive
        above = (fps[i] + fps[i + 1]) * per_negative
        of_negatives = (fp_squares[i + 1] - fp_squares[i]) * below
        of_positives = (tp_squares[i + 1] - tp_squares[i]) * above
        low += of_negatives
        low_squared += of_negatives * below
        high += of_positives
        high_squared += of_positives * above
    out[0], out[1], out[2], out[3] = low, low_squared, high, high_squared


@kernel
def find_placements(
    words: Array,
    bias: int,
    keys: Array,
    sums: Array,
    totals: tuple[float, float],
    out: Array,
) -> None:
    """The placement of each row of a sorted block, which `keys` and `sums` tally."""
    starts = np.array([2 * totals[1], 0.0])
    scales = np.array([-0.5 / totals[1], 0.5 / totals[0]])
    at, last = np.uint64(0), np.uint64(len(keys) - 1)
    for i in range(len(words) - 1, -1, -1):
        word = words[np.uint64(i)]
        key, own = (word >> 1) + bias, np.uint64(word & 1)
        at += np.uint64((at < last) & (keys[at] > key))
        while at < last and keys[at] > key:  # only at the start of a block that is tallied second
            at += np.uint64(1)
        other = np.uint64(1) - own
        out[np.uint64(i)] = (sums[other, at] + sums[other, at + np.uint64(1)] - starts[own]) * scales[own]


@kernel
def cheapest(fps: Array, tps: Array, positives: float, cost_fp: float, cost_fn: float) -> tuple[float, int]:
    """The least cost and the first entry that has it."""
    least, where = np.inf, 0
    for i in range(len(fps)):
        cost = cost_fp * fps[i] + cost_fn * (positives - tps[i])
        where = i if cost < least else where
        least = min(least, cost)
    return least, where


@kernel
def count_reaching(keys: Array, cut: int) -> int:
    """How many of the descending `keys` are at least `cut`."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        if keys[middle] >= cut:
            low = middle + 1
        else:
            high = middle
    return low


@kernel(inline=True)
def _is_corner(fps: Array, tps: Array, i: int, roc: bool) -> bool:
    """Whether entry `i` differs from its neighbours in a way that scikit-learn's thinned curve keeps."""
    fp_in, fp_out = fps[i] - fps[i - 1], fps[i + 1] - fps[i]
    tp_in, tp_out = tps[i] - tps[i - 1], tps[i + 1] - tps[i]
    return bool((fp_in != fp_out) | (tp_in != tp_out) if roc else (tp_in != 0) | (tp_out != 0))


@kernel
def mark_corners(fps: Array, tps: Array, roc: bool, keep: Array) -> None:
    """Mark which entries between the first and the last a thinned curve keeps."""
    for i in range(len(fps) - 2):
        keep[i] = _is_corner(fps, tps, i + 1, roc)


@kernel
def compress(keep: Array, keys: Array, sums: Array) -> int:
    """Move the kept entries of a tally to its front; returns how many there are."""
    fps, tps = sums[0, 1:], sums[1, 1:]
    kept = np.uint64(0)
    for i in range(len(keep)):
        keys[kept], fps[kept], tps[kept] = keys[i], fps[i], tps[i]
        kept += np.uint64(keep[i])
    return np.int64(kept)  # type: ignore[return-value]
