"""What is read off cumulative counts: `fps` and `tps` count down to each distinct score, after a first entry
that counts what lies above them all. Counts are whole numbers in float64, so their sums are exact.
"""

import numpy as np

from fastml._primitives.ranking.sorted_rows_kernels import cumulate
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
    last = cumulate(words[middle:], bias, keys, sums, int(np.int64(0)))  # a literal 0 would compile it twice
    last = cumulate(words[:middle], -bias, keys, sums, last)
    fps, tps = sums[0, : last + 1], sums[1, : last + 1]
    total = precision_sum(fps, tps) if precision else misranked_pairs(fps, tps)
    return total, tps[last], keys[0] if keys[0] > -keys[last - 1] else -keys[last - 1]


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
    """Move the kept entries to the front; returns how many there are."""
    fps, tps = sums[0, 1:], sums[1, 1:]
    kept = np.uint64(0)
    for i in range(len(keep)):
        keys[kept], fps[kept], tps[kept] = keys[i], fps[i], tps[i]
        kept += np.uint64(keep[i])
    return np.int64(kept)  # type: ignore[return-value]
