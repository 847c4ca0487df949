"""Many small rankings at once. A row's *tag* is twice its slice, plus one unless its key is negative."""

import numpy as np

from fastml._primitives.arrays.order_keys_kernels import order_key
from fastml._primitives.ranking.curves_kernels import (
    cheapest,
    count_reaching,
    find_placements,
    misranked_pairs,
    placement_sums,
    precision_sum,
)
from fastml._primitives.ranking.ranking_kernels import tally, tally_weights
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

# Where a summary keeps each sum. TOTALS, PLACEMENTS and REACHING are four columns wide.
TOTALS, PLACEMENTS, REACHING, MISRANKED, PRECISION, LEAST_COST, SUMMARY_WIDTH = 0, 4, 8, 12, 13, 14, 15


@kernel
def fill_tags(bits: Array, fold: int, slices: Array, tags: Array) -> None:
    for i in range(len(bits)):
        tags[i] = 2 * slices[i] + (order_key(bits[i], fold) >= 0)


@kernel
def summarize_slices(
    words: Array,
    weights: Array | None,
    squares: Array | None,
    bounds: Array,
    bias: int,
    cut: int,
    costs: tuple[float, float],
    keys: Array,
    sums: Array,
    out: tuple[Array, Array, Array, Array],
) -> None:
    """Tally each slice into the scratch `keys` and `sums`, and read its figures off that.

    `out` takes the summaries, the cheapest keys, whether the cheapest cut flags anybody and, unless
    that array is empty, the placements. `bias` is that of keys that are not negative.
    """
    summaries, best_keys, flags_any, placements = out
    for number in range(len(summaries)):
        start, middle, stop = bounds[2 * number], bounds[2 * number + 1], bounds[2 * number + 2]
        blocks = ((middle, stop, bias), (start, middle, -bias))
        last = 0
        for low, high, signed in blocks:
            if weights is None:
                last = tally(words[low:high], signed, keys, sums, last)
            else:
                own = None if squares is None else squares[low:high]
                last = tally_weights(words[low:high], weights[low:high], own, signed, keys, sums, last)

        summary, fps, tps = summaries[number], sums[0, : last + 1], sums[1, : last + 1]
        negatives, positives = fps[last], tps[last]
        reached = count_reaching(keys[:last], cut)
        for j in range(4):
            summary[TOTALS + j] = sums[j % len(sums), last]
            summary[REACHING + j] = sums[j % len(sums), reached]
        summary[MISRANKED], summary[PRECISION] = misranked_pairs(fps, tps), precision_sum(fps, tps)
        placement_sums(sums, last, negatives, positives, summary[PLACEMENTS:])
        summary[LEAST_COST], entry = cheapest(fps, tps, positives, costs[0], costs[1])
        best_keys[number], flags_any[number] = keys[entry - 1] if entry else 0, entry > 0

        if len(placements) and last:
            for low, high, signed in blocks:
                totals = negatives, positives
                find_placements(words[low:high], signed, keys[:last], sums, totals, placements[low:high])


@kernel
def sum_probabilities_by_slice(
    slices: Array, positives: Array, scores: Array, weights: Array | None, floor: float, table: Array
) -> bool:
    """Add each row to its slice's four sums in `table`: a running likelihood, log loss, squared error, score.

    The likelihood starts at one, and is turned into log loss only when it is about to underflow.
    Returns False, at once, unless all the scores are probabilities.
    """
    likelihoods, misses, outside = np.empty(len(scores)), np.empty(len(scores)), False
    for i in range(len(scores)):  # on its own this vectorises, and leaves the next loop no branch to guess
        score = scores[i]
        outside |= (score < 0) | (score > 1)
        likelihoods[i] = min(max(score if positives[i] else 1 - score, floor), 1 - floor)
        misses[i] = (positives[i] - score) ** 2
    if outside:
        return False
    for i in range(len(scores)):
        at, weight = np.uint64(4 * np.int64(slices[i])), 1.0 if weights is None else weights[i]
        likelihood = table[at] * likelihoods[i]
        if weights is not None or likelihood < 1e-280:
            table[at + np.uint64(1)] -= weight * np.log(likelihood)
            likelihood = 1.0
        table[at] = likelihood
        table[at + np.uint64(2)] += weight * misses[i]
        table[at + np.uint64(3)] += weight * scores[i]
    return True
