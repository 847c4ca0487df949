"""Order statistics: count values by cell, keep those of the wanted cells, and read off the ranks.

`values` are whole rows, flattened, or one column. An empty `weights` stands for ones.
"""

import numpy as np

from fastml._primitives.selection.buckets_kernels import fill_cells
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel(inline=True)
def count_up_to(values: Array, start: int, stop: int, bound: float) -> int:
    """How many of the sorted `values[start:stop]` are at most `bound`, without an unpredictable branch."""
    low, size = np.uint64(start), np.uint64(stop - start)
    while size:
        half = size >> np.uint64(1)
        low += (size - half) & -np.uint64(values[low + half] <= bound)
        size = half
    return int(np.int64(low) - start)


@kernel
def count_up_to_each(values: Array, bounds: Array) -> Array:
    """`count_up_to` for many bounds, which take each step together so that their loads overlap."""
    counts, size = np.zeros(len(bounds), np.uint64), np.uint64(len(values))
    while size:
        half = size >> np.uint64(1)
        for i in range(len(bounds)):
            counts[i] += (size - half) * np.uint64(values[counts[i] + half] <= bounds[i])
        size = half
    return counts


@kernel
def count_cells(
    values: Array, width: int, weights: Array, centres: Array, shapes: Array, n_cells: int, masses: Array
) -> bool:
    """Add each value's weight to its cell. True at an infinity."""
    lanes = len(centres)
    cells = np.empty(lanes, np.uint32)
    infinite = False
    for start in range(0, len(values), lanes):
        piece = values[start : start + lanes]
        infinite |= fill_cells(piece, centres, shapes, n_cells, -1 if width > 1 else 0, cells)
        if not len(weights):
            for i in range(len(piece)):
                masses[cells[i]] += 1
            continue
        own, row, left = weights[start // width :], np.uint64(0), width
        for i in range(len(piece)):
            masses[cells[i]] += own[row]
            row, left = (row, left - 1) if left > 1 else (row + np.uint64(1), width)
    return infinite


@kernel
def keep_wanted(
    values: Array,
    width: int,
    weights: Array,
    centres: Array,
    shapes: Array,
    n_cells: int,
    wanted: Array,
    slot_of: Array,
    ties: Array,
    tie_masses: Array,
    kept_values: Array,
    kept_slots: Array,
    kept_weights: Array,
) -> int:
    """Copy out the values of wanted cells, and return their number. Each such cell has a slot.

    Copies of a slot's tie are only weighed, so a value that fills half a column costs no memory.
    """
    lanes = len(centres)
    cells, picks = np.empty(lanes, np.uint32), np.empty(lanes, np.uint32)
    n_kept = np.uint64(0)
    for start in range(0, len(values), lanes):
        piece = values[start : start + lanes]
        fill_cells(piece, centres, shapes, n_cells, -1 if width > 1 else 0, cells)
        n_picks = np.uint64(0)
        for i in range(len(piece)):
            picks[n_picks] = i
            n_picks += wanted[cells[i]]
        for i in picks[:n_picks]:
            value, slot, weight = piece[i], slot_of[cells[i]], 1.0
            if len(weights):
                weight = kept_weights[n_kept] = weights[start // width + i // np.uint32(width)]
            kept_values[n_kept], kept_slots[n_kept] = value, slot
            tie_masses[slot] += weight * (value == ties[slot])
            n_kept += np.uint64((value != ties[slot]) & (weight > 0))
    return int(n_kept)


@kernel
def accumulate(weights: Array, starts: Array, stops: Array) -> None:
    """Turn the weights of each run into running totals, with Kahan's compensation."""
    for run in range(len(starts)):
        own = weights[starts[run] : stops[run]]
        total = lost = 0.0
        for i in range(len(own)):
            addend = own[i] - lost
            own[i] = total + addend
            total, lost = own[i], (own[i] - total) - addend


@kernel
def read_ranks(
    values: Array,
    totals: Array,
    starts: Array,
    stops: Array,
    ties: Array,
    tie_masses: Array,
    runs: Array,
    ranks: Array,
    out: Array,
) -> None:
    """For each rank, the first value of its run at which the running weight exceeds it, else the last.

    A run is a sorted slice of `values`, with `totals` from `accumulate` unless that is empty, and
    one more value: its tie, which weighs `tie_masses[run]`. A run that holds nothing gives NaN.
    """
    for i in range(len(ranks)):
        run, rank = runs[i], ranks[i]
        start, stop = starts[run], stops[run]
        if tie_masses[run]:
            split = start + count_up_to(values, start, stop, ties[run])
            below = totals[split - 1] if len(totals) and split > start else float(split - start)
            if rank >= below:
                if rank < below + tie_masses[run] or split == stop:
                    out[i] = ties[run]
                    continue
                rank = max(rank - tie_masses[run], below)
        index = count_up_to(totals, start, stop, rank) if len(totals) else int(min(rank, stop - start))
        out[i] = values[min(start + index, stop - 1)] if start < stop else np.nan
