"""Order statistics: count values by bucket, keep those of the wanted buckets, and read off the ranks."""

from typing import NamedTuple

import numpy as np

from fastml._primitives.selection.buckets import Buckets
from fastml._primitives.selection.buckets_kernels import fill_buckets
from fastml._runtime.intrinsics import prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array

_GROUP = 8  # values in a cache line; while they are handled, a line of the next piece is fetched


class Rows(NamedTuple):
    """Whole rows, flattened, or one column. Empty `weights` stand for ones."""

    values: Array
    width: int
    weights: Array


class Wanted(NamedTuple):
    """The buckets that hold a wanted rank. Each has a slot, and each slot a frequent value or NaN."""

    flags: Array  # for each bucket, and for one more that is never wanted
    slot_of: Array
    ties: Array
    skips_ties: bool  # it costs two more lookups for every value, so it pays only if many are ties


class Runs(NamedTuple):
    """Sorted slices of `values`, each with one more value: its tie, which weighs `tie_masses[run]`."""

    values: Array
    totals: Array  # from `accumulate`; empty without weights
    starts: Array
    stops: Array
    ties: Array
    tie_masses: Array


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
def count_buckets(rows: Rows, grid: Buckets, masses: Array) -> bool:
    """Add each value's weight to its bucket. True at an infinity."""
    (values, width, weights), (centres, shapes, n_buckets) = rows, grid
    buckets = np.empty(len(centres), np.uint32)
    infinite = False
    for start in range(0, len(values), len(buckets)):
        piece = values[start : start + len(buckets)]
        infinite |= fill_buckets(piece, centres, shapes, n_buckets, -1 if width > 1 else 0, buckets)
        if not len(weights):
            n_grouped = len(piece) // _GROUP * _GROUP
            for first in range(0, n_grouped, _GROUP):
                prefetch(values, start + len(buckets) + first)
                for k in range(_GROUP):
                    masses[buckets[np.uint64(first + k)]] += 1
            for i in range(n_grouped, len(piece)):
                masses[buckets[i]] += 1
            continue
        piece_weights, row, left = weights[start // width :], np.uint64(0), width
        for i in range(len(piece)):
            masses[buckets[i]] += piece_weights[row]
            row, left = (row, left - 1) if left > 1 else (row + np.uint64(1), width)
    return infinite


@kernel
def keep_wanted(rows: Rows, grid: Buckets, wanted: Wanted) -> tuple[Array, Array, Array, Array]:
    """The values in wanted buckets, with their slots and weights; and the weight of each slot's tie.

    Copies of a tie are only weighed, so a value that fills half a column costs no memory. Without weights
    not even that: they are what their bucket's count leaves.
    """
    (values, width, weights), (centres, shapes, n_buckets) = rows, grid
    flags, slot_of, ties, skips_ties = wanted
    buckets, picks = np.empty(len(centres) + _GROUP, np.uint32), np.empty(len(centres) + _GROUP, np.uint32)
    # Room for all, since untouched memory costs nothing.
    kept, slots = np.empty(len(values), values.dtype), np.empty(len(values), np.uint32)
    kept_weights, tie_masses = np.empty(len(values) if len(weights) else 0), np.zeros(len(ties))
    n_kept, unwanted = np.uint64(0), np.uint32(len(flags) - 1)
    for start in range(0, len(values), len(centres)):
        piece = values[start : start + len(centres)]
        fill_buckets(piece, centres, shapes, n_buckets, -1 if width > 1 else 0, buckets)
        for i in range(len(piece) if skips_ties else 0):
            buckets[i] = max(buckets[i], unwanted * np.uint32(piece[i] == ties[slot_of[buckets[i]]]))
        for i in range(len(piece), len(piece) + _GROUP):
            buckets[i] = unwanted
        n_picks = np.uint64(0)
        for first in range(0, len(piece), _GROUP):
            prefetch(values, start + len(centres) + first)
            any_wanted = np.uint8(0)
            for k in range(_GROUP):
                any_wanted |= flags[buckets[np.uint64(first + k)]]
            for i in range(first, first + _GROUP if any_wanted else first):
                picks[n_picks] = i
                n_picks += flags[buckets[np.uint64(i)]]
        for i in picks[:n_picks]:
            value, slot, weight = piece[i], slot_of[buckets[i]], 1.0
            if len(weights):
                weight = kept_weights[n_kept] = weights[start // width + i // np.uint32(width)]
            if value == ties[slot]:
                tie_masses[slot] += weight
            else:
                kept[n_kept], slots[n_kept] = value, slot
                n_kept += np.uint64(weight > 0)
    return kept[:n_kept].copy(), slots[:n_kept].copy(), kept_weights[:n_kept].copy(), tie_masses


@kernel
def accumulate(weights: Array, starts: Array, stops: Array) -> None:
    """Turn the weights of each run into running totals, with Kahan's compensation."""
    for run in range(len(starts)):
        totals = weights[starts[run] : stops[run]]
        total = lost = 0.0
        for i in range(len(totals)):
            addend = totals[i] - lost
            totals[i] = total + addend
            total, lost = totals[i], (totals[i] - total) - addend


@kernel
def read_ranks(runs: Runs, run_of: Array, ranks: Array, out: Array) -> None:
    """For each rank, the first value of its run at which the running weight exceeds it, else the last.

    A run that holds nothing gives NaN.
    """
    values, totals, starts, stops, ties, tie_masses = runs
    for i in range(len(ranks)):
        run, rank = run_of[i], ranks[i]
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
