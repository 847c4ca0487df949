"""Ranking many rows whose positives have few distinct scores, because they are rare or tied.

All the pivots then fit the cache, so the rows are looked up where they lie, and none is moved.
"""

import numpy as np

from fastml._primitives.arrays.take import sample_positions
from fastml._primitives.counting.factorize import tabulate
from fastml._primitives.ranking import steps_kernels as kernels
from fastml._primitives.ranking.by_range import MAX_RANGES
from fastml._primitives.ranking.profile import Profile
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.steps_kernels import POSITIVE, STEPS_PER_PIVOT, Part, Placed, Tally
from fastml._primitives.ranking.sums import SUMS, Costs, Surroundings
from fastml._primitives.ranking.thresholds import count_classes
from fastml._runtime.jit import kernel
from fastml._runtime.pool import CHUNK_VALUES, imap_bounded, row_chunks, run
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

_SAMPLE_ROWS = 1 << 12
_ROWS_PER_PIVOT = 64
_MAX_PIVOTS = 1 << 17
_FILTER_BITS = 14
_ROWS_PER_STEP = 4  # of a task, or clearing and merging its steps would outweigh its lookups


@kernel
def _drop_repeats(bits: Array, positive: Array, recent: Array, kept: Array) -> int:
    """Keep each positive's score unless a small hash table has just seen it. Returns how many are kept."""
    recent[:] = 0
    recent[0], n_kept = 1, 0  # no value starts in its own slot
    for i in range(len(bits)):
        value = np.int64(bits[i])
        slot = (np.uint64(value) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - _FILTER_BITS)
        if (recent[slot] ^ value) & -np.int64(positive[i]):
            recent[slot] = kept[np.uint64(n_kept)] = value
            n_kept += 1
    return n_kept


def few_pivots(rows: Rows) -> Array | None:
    """The keys of the positives, some maybe twice, if they are few. A sample says whether to look."""
    limit = min(len(rows) // _ROWS_PER_PIVOT, _MAX_PIVOTS)
    sample = rows[sample_positions(len(rows), _SAMPLE_ROWS)]
    rare = np.count_nonzero(sample.positives()) * len(rows) <= limit * _SAMPLE_ROWS
    if not rare and np.count_nonzero(np.diff(np.sort(sample.bits()))) > _SAMPLE_ROWS * 2 // 3:
        return None

    def collect(part: slice) -> Array:
        bits, positive = rows.bits(part), rows.positives(part)
        if rare:
            return bits[positive.nonzero()[0]]
        kept = scratch(len(bits), np.int64)
        return kept[: _drop_repeats(bits, positive, scratch(1 << _FILTER_BITS, np.int64), kept)].copy()

    found = run(collect, row_chunks(len(rows)))
    if sum(map(len, found)) > 2 * limit:
        return None
    bits, sign_mask = np.concatenate(found, dtype=np.int64), rows.keying.sign_mask
    return np.where(bits < 0, sign_mask - bits, bits) if sign_mask else bits


def rank_by_lookup(
    rows: Rows, keys: Array, costs: Costs, placed: Placed, first_step: int
) -> tuple[Array, Profile]:
    """The sums of all the rows, as an array of one record, from the keys that `few_pivots` found."""
    weighted, pivots = rows.weights is not None, kernels.new_pivots(len(keys))
    pivots.keys[1 : 1 + len(keys)], total = keys, kernels.new_tally(len(keys), weighted)
    layout = kernels.index_pivots(pivots, len(keys), len(rows), total, False)
    n_steps, sums = STEPS_PER_PIVOT * (layout.n_edges + 1), np.zeros(1, SUMS)
    totals, extremes = _summed(total, weighted, n_steps), []

    def look_up(stretch: slice) -> tuple[list[Array], list[tuple[int, int]]]:
        tally = kernels.new_tally(layout.n_edges, weighted)
        tally.counts[:] = tally.squares[:] = 0
        some, steps = rows[stretch], placed.steps[stretch]
        ends = []
        for part in row_chunks(len(some)):
            chunk, whole = some[part], Part(0, part.stop - part.start, 0, first_step)
            ends.append(
                kernels.tally_rows(
                    kernels.scored(chunk), whole, chunk.positives(), layout, pivots, tally, steps[part]
                )
            )
        return _summed(tally, weighted, n_steps), ends

    stretches = row_chunks(len(rows), values=max(CHUNK_VALUES, _ROWS_PER_STEP * n_steps))
    for parts, ends in imap_bounded(look_up, stretches, 8 * n_steps * len(totals)):
        extremes += ends
        for whole, part in zip(totals, parts):
            whole += part
    sums["lowest_key"], sums["highest_key"] = min(extremes)[0], max(high for _, high in extremes)
    terms = placed.influence[first_step : first_step + n_steps]
    kernels.walk_steps(
        layout.n_edges, pivots, total, not weighted, Surroundings(0.0, 0.0, 0.0, 0.0), costs, sums, terms
    )
    if len(terms):
        kernels.terms_to_influence(terms, sums, 0.0, 0.0)
    firsts = np.arange(0, layout.n_edges + 1, layout.n_edges // MAX_RANGES + 1)
    steps = np.add.reduceat(total.weights[:n_steps].reshape(-1, STEPS_PER_PIVOT), firsts)
    by_class = np.column_stack([steps[:, :POSITIVE].sum(axis=1), steps[:, POSITIVE]])
    return sums, Profile(pivots.keys[firsts[1:]], by_class)


def _summed(tally: Tally, weighted: bool, n_steps: int) -> list[Array]:
    return [array[:n_steps] for array in ((tally.weights, tally.squares) if weighted else (tally.counts,))]


def merge_bit_patterns(rows: Rows) -> Rows:
    """Rows whose scores have at most 16 bits, as one weighted entry for each class and score."""
    patterns = np.dtype(f"u{rows.scores.itemsize}")

    def fill(part: slice, weights: Array | None, table: Array) -> None:
        count_classes(rows.scores[part].view(patterns), rows.positives(part), weights, table)

    table = tabulate(fill, len(rows), (1 << (8 * patterns.itemsize), 2), rows.weights).ravel()
    entries = table.nonzero()[0]
    return Rows(entries & 1, 1, (entries >> 1).astype(patterns).view(rows.scores.dtype), table[entries] * 1.0)
