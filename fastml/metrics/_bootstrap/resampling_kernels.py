"""Many bootstrap resamples at once. `draws[unit, lane]` is how often one resample drew a unit.

The lanes are the inner loop everywhere, so a running sum over rows still vectorises.
"""

import numpy as np

from fastml._primitives.ranking.curves_kernels import misranked_in_step, precision_in_step
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

LANES = 64
BLOCK_BITS = 10
DRAWS_PER_WORD = 64 // BLOCK_BITS
_GAMMA = np.uint64(0x9E3779B97F4A7C15)

# The rows of a walk's sums. Fixed distances show the compiler that they don't overlap.
FP, TP, FP_BEFORE, TP_BEFORE, AREA = range(0, 5 * LANES, LANES)
# What `walk_lanes` adds up.
MISRANKED, PRECISION, PARTIAL_AREA = range(3)


@kernel(inline=True)
def _mixed(state: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014), whose state counts by `_GAMMA`."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def draw_in_blocks(state: np.uint64, sizes: Array, quotas: Array, draws: Array) -> None:
    """Spread `quotas[lane, block]` draws evenly over each block of units. Sizes are powers of two.

    Each uint64 of `draws` holds eight lanes, from its low byte. Random words are made here,
    since fetching NumPy's would take as long as all the rest.
    """
    start, counts = 0, np.zeros(1 << BLOCK_BITS, np.uint64)
    for block in range(len(sizes)):
        mask = np.uint64(sizes[block] - 1)
        for group in range(draws.shape[1]):
            for lane in range(8 * group, min(8 * group + 8, len(quotas))):
                one = np.uint64(1) << np.uint64(8 * (lane % 8))
                whole, rest = divmod(quotas[lane, block], DRAWS_PER_WORD)
                for _ in range(whole):
                    state += _GAMMA
                    bits = _mixed(state)
                    for j in range(DRAWS_PER_WORD):
                        counts[(bits >> np.uint64(j * BLOCK_BITS)) & mask] += one
                for _ in range(rest):
                    state += _GAMMA
                    counts[_mixed(state) & mask] += one
            for unit in range(sizes[block]):
                draws[np.uint64(start + unit), group], counts[unit] = counts[unit], 0
        start += sizes[block]


@kernel
def sum_lanes(draws: Array, units: Array, codes: Array, weights: Array, table: Array) -> None:
    """Add each row's weight to `table[its code, lane]`, as often as its unit was drawn."""
    for i in range(len(units)):
        unit, code, weight = np.uint64(units[i]), np.uint64(codes[i]), weights[i]
        for lane in range(draws.shape[1]):
            table[code, lane] += weight * draws[unit, lane]


@kernel(inline=True)
def _step(sums: Array, lane: int) -> tuple[float, float, float, float]:
    """The negatives before and after the step that ends here, and the positives."""
    fp, tp = sums[FP + lane], sums[TP + lane]
    fp_before, tp_before = sums[FP_BEFORE + lane], sums[TP_BEFORE + lane]
    sums[FP_BEFORE + lane], sums[TP_BEFORE + lane] = fp, tp
    return fp_before, fp, tp_before, tp


@kernel(fastmath={"contract"})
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
    """Walk ranked rows from the top, adding a term to each lane's area wherever a row `closes` a step."""
    for i in range(len(units)):
        unit, side, weight = np.uint64(units[i]), np.uint64(positive[i] * LANES), weights[i]
        for lane in range(draws.shape[1]):
            sums[side + np.uint64(lane)] += weight * draws[unit, lane]
        if not closes[i]:
            continue
        if kind == MISRANKED:
            for lane in range(draws.shape[1]):
                sums[AREA + lane] += misranked_in_step(*_step(sums, lane))
        elif kind == PRECISION:
            for lane in range(draws.shape[1]):
                _, fp, tp_before, tp = _step(sums, lane)
                sums[AREA + lane] += precision_in_step(fp, tp_before, tp)
        else:
            for lane in range(draws.shape[1]):
                fp_before, fp, tp_before, tp = _step(sums, lane)
                width = min(fp, limits[lane]) - fp_before
                rise = (tp - tp_before) * width / (fp - fp_before)
                sums[AREA + lane] += width * (tp_before + rise / 2) if width > 0 else 0.0
