"""Many bootstrap resamples at once. `draws[unit, lane]` is how often one resample drew a unit.

The lanes are the inner loop everywhere, so a running sum over rows still vectorises.
"""

import numpy as np

from fastml._kernels.figures import misranked_in_step, precision_in_step
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

BLOCK_BITS = 10
DRAWS_PER_WORD = 64 // BLOCK_BITS

# What `walk_lanes` adds up.
MISRANKED, PRECISION, PARTIAL_AREA = range(3)


@kernel
def draw_in_blocks(words: Array, sizes: Array, quotas: Array, draws: Array) -> None:
    """Spread `quotas[lane, block]` draws evenly over each block of units. Sizes are powers of two."""
    n_lanes, cells = np.uint64(draws.shape[1]), draws.ravel()
    used = start = np.uint64(0)
    for block in range(len(sizes)):
        mask = np.uint64(sizes[block] - 1)
        for lane in range(draws.shape[1]):
            own = cells[start * n_lanes + np.uint64(lane) :]
            whole, rest = divmod(quotas[lane, block], DRAWS_PER_WORD)
            for word in words[used : used + np.uint64(whole)]:
                for j in range(DRAWS_PER_WORD):
                    own[(word >> np.uint64(j * BLOCK_BITS) & mask) * n_lanes] += 1
            used += np.uint64(whole + 1)
            for j in range(rest):
                own[(words[used - np.uint64(1)] >> np.uint64(j * BLOCK_BITS) & mask) * n_lanes] += 1
        start += np.uint64(sizes[block])


@kernel
def sum_lanes(draws: Array, units: Array, codes: Array, weights: Array, table: Array) -> None:
    """Add each row's weight to `table[its code, lane]`, as often as its unit was drawn."""
    for i in range(len(units)):
        unit, code, weight = np.uint64(units[i]), np.uint64(codes[i]), weights[i]
        for lane in range(draws.shape[1]):
            table[code, lane] += weight * draws[unit, lane]


@kernel
def walk_lanes(
    draws: Array,
    units: Array,
    positive: Array,
    weights: Array,
    closes: Array,
    kind: int,
    limits: Array,
    sums: Array,
) -> None:
    """Walk ranked rows from the top, adding a term to each lane's area wherever a row `closes` a step.

    The rows of `sums` are the negatives and positives so far, the same before this step, and the area.
    """
    fp, tp, fp_before, tp_before, area = sums[0], sums[1], sums[2], sums[3], sums[4]
    n_lanes = draws.shape[1]
    for i in range(len(units)):
        unit, own, weight = np.uint64(units[i]), np.uint64(positive[i]), weights[i]
        for lane in range(n_lanes):
            sums[own, lane] += weight * draws[unit, lane]
        if not closes[i]:
            continue
        if kind == MISRANKED:
            for lane in range(n_lanes):
                area[lane] += misranked_in_step(fp_before[lane], fp[lane], tp_before[lane], tp[lane])
        elif kind == PRECISION:
            for lane in range(n_lanes):
                area[lane] += precision_in_step(fp[lane], tp_before[lane], tp[lane])
        else:
            for lane in range(n_lanes):
                width = min(fp[lane], limits[lane]) - fp_before[lane]
                rise = (tp[lane] - tp_before[lane]) * width / (fp[lane] - fp_before[lane])
                area[lane] += width * (tp_before[lane] + rise / 2) if width > 0 else 0.0
        for lane in range(n_lanes):
            fp_before[lane], tp_before[lane] = fp[lane], tp[lane]
