"""Ranking many rows whose positives have few distinct scores, because they are rare or tied.

All the pivots then fit the cache, so the rows are looked up where they lie, and none is moved.
"""

from typing import NamedTuple

import numpy as np

from fastml._primitives.arrays.grid import Grid
from fastml._primitives.arrays.grid_kernels import TILE
from fastml._primitives.arrays.take import sample_positions
from fastml._primitives.counting.factorize import tabulate
from fastml._primitives.ranking import steps_kernels as kernels
from fastml._primitives.ranking.by_range import MAX_RANGES
from fastml._primitives.ranking.profile import Profile
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.steps import (
    BETWEEN,
    POSITIVE,
    STEPS_PER_PIVOT,
    TIED,
    Placed,
    Tally,
    new_pivots,
    new_tally,
)
from fastml._primitives.ranking.sums import SUMS, Costs, Surroundings
from fastml._primitives.ranking.walk_kernels import terms_to_influence, walk_steps
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import CHUNK_VALUES, imap_bounded, row_chunks, run
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

_SAMPLE_ROWS = 1 << 12
# The most pivots, with the rows that each needs: one thread sorts them, and many outgrow the cache.
_PIVOT_LIMITS = (1 << 15, 16), (1 << 17, 64)
_SLOT_BITS = 15
_ROWS_PER_STEP = 4  # of a task, or clearing and merging its steps would outweigh its lookups
_ALL_NEGATIVE = frozen(np.empty(0, bool))


class Candidates(NamedTuple):
    """Sorted, distinct keys, among which are those of all the positives."""

    keys: Array
    n_positives: Array | None  # at each key, if that is known


@kernel
def _find_distinct(bits: Array, slots: Array, found: Array) -> int:
    """How many distinct values there are, or -1 if `found` has no room for them. There are more `slots`."""
    slots[:] = found[0] = empty = np.int64(bits[0])
    n_found = 1
    for i in range(len(bits)):
        value = np.int64(bits[i])
        slot = (np.uint64(value) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - _SLOT_BITS)
        while slots[slot] != value:  # the first value is found at any empty slot
            if slots[slot] != empty:
                slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
            elif n_found == len(found):
                return -1
            else:
                slots[slot] = found[n_found] = value
                n_found += 1
    return n_found


def few_pivots(rows: Rows) -> Candidates | None:
    """The positives' scores or else all distinct scores, if either are few. A sample says whether to look."""
    limit = max(min(most, len(rows) // rows_each) for most, rows_each in _PIVOT_LIMITS)
    sample = rows[sample_positions(len(rows), _SAMPLE_ROWS)]
    rare = np.count_nonzero(sample.positives()) * len(rows) <= limit * _SAMPLE_ROWS
    if not rare and np.count_nonzero(np.diff(np.sort(sample.bits()))) > _SAMPLE_ROWS * 2 // 3:
        return None

    def collect(part: slice) -> Array | None:
        if rare:
            return rows.bits(part)[rows.positives(part).nonzero()[0]]
        found = np.empty(1 << (_SLOT_BITS - 2), np.int64)
        n_found = _find_distinct(rows.bits(part), scratch(1 << _SLOT_BITS, np.int64), found)
        return found[:n_found] if n_found > 0 else None

    chunks = row_chunks(len(rows))
    found = [some for some in run(collect, chunks) if some is not None]
    if len(found) < len(chunks):
        return None
    bits, sign_mask = np.concatenate(found, dtype=np.int64), rows.keying.sign_mask
    if rare and len(bits) > 2 * limit:
        return None
    keys = np.where(bits < 0, sign_mask - bits, bits) if sign_mask else bits
    keys, counts = np.unique(keys, return_counts=True)
    return Candidates(keys, counts if rare else None) if len(keys) <= 2 * limit else None


def rank_by_lookup(
    rows: Rows, candidates: Candidates, costs: Costs, placed: Placed, first_step: int
) -> tuple[Array, Profile]:
    """The sums of all the rows, as an array of one record."""
    keys, weighted, stride = candidates.keys, rows.weights is not None, len(candidates.keys) + 1
    grid, n_steps, sums, extremes = Grid(keys), STEPS_PER_PIVOT * stride, np.zeros(1, SUMS), []
    total = new_tally(len(keys), weighted)
    totals = _cleared(total, weighted, n_steps)
    # Counts are exact, so all rows may pass as negatives, with no second look at their labels.
    if only_counted := candidates.n_positives is not None and not (weighted or len(placed.steps)):
        total.counts[1:stride] = candidates.n_positives
        total.counts[TIED * stride : BETWEEN * stride] -= total.counts[:stride]

    def look_up(stretch: slice) -> tuple[list[Array], list[tuple[int, int]]]:
        tally, lookup = new_tally(len(keys), weighted), grid.lookup()
        some, steps, ends = rows[stretch], placed.steps[stretch], []
        summed, room = _cleared(tally, weighted, n_steps), (grid.layout, lookup, tally)
        for part in row_chunks(len(some)):
            chunk, whole = some[part], kernels.Part(0, part.stop - part.start, 0, stride, first_step, TILE)
            positive = _ALL_NEGATIVE if only_counted else chunk.positives()
            ends.append(kernels.tally_rows(kernels.scored(chunk), whole, positive, *room, steps[part]))
        return summed, ends

    stretches = row_chunks(len(rows), values=max(CHUNK_VALUES, _ROWS_PER_STEP * n_steps))
    for parts, ends in imap_bounded(look_up, stretches, 8 * n_steps * len(totals)):
        extremes += ends
        for whole, part in zip(totals, parts):
            whole[stride * only_counted :] += part[stride * only_counted :]
    sums["lowest_key"], sums["highest_key"] = min(extremes)[0], max(high for _, high in extremes)
    terms, alone = placed.influence[first_step : first_step + n_steps], Surroundings(0.0, 0.0, 0.0, 0.0)
    pivots = new_pivots(len(keys))._replace(lookup=grid.lookup())
    walk_steps(len(keys), stride, pivots, total, not weighted, alone, costs, sums, terms)
    if len(terms):
        terms_to_influence(terms, sums, 0.0, 0.0)
    firsts = np.arange(0, len(keys) + 1, len(keys) // MAX_RANGES + 1)
    steps = np.add.reduceat(total.weights[:n_steps].reshape(STEPS_PER_PIVOT, -1), firsts, axis=1)
    return sums, Profile(
        keys[firsts[1:] - 1], np.column_stack([steps[TIED] + steps[BETWEEN], steps[POSITIVE]])
    )


def _cleared(tally: Tally, weighted: bool, n_steps: int) -> list[Array]:
    """The arrays that rows are added to, as zeros."""
    arrays = [array[:n_steps] for array in ((tally.weights, tally.squares) if weighted else (tally.counts,))]
    for array in arrays:
        array.fill(0)
    return arrays


def merge_bit_patterns(rows: Rows) -> Rows:
    """Rows whose scores have at most 16 bits, as one weighted entry for each class and score."""
    patterns = np.dtype(f"u{rows.scores.itemsize}")

    def fill(part: slice, weights: Array | None, table: Array) -> None:
        rows.count_classes(part, frozen(rows.scores[part].view(patterns)), weights, table)

    table = tabulate(fill, len(rows), (1 << (8 * patterns.itemsize), 2), rows.weights).ravel()
    entries = table.nonzero()[0]
    return Rows(entries & 1, 1, (entries >> 1).astype(patterns).view(rows.scores.dtype), table[entries] * 1.0)
