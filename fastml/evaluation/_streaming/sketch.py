"""Keeping scored rows in less memory: exactly, by merging ties, or in a fixed number of bins.

Bins are the occupied prefixes of an order-preserving integer, so no range need be known, and the
bins of any rows are those of their parts, merged and coarsened. A bin is stored as two weighted
entries: its negatives at its lowest score, then its positives at its highest.
"""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.arrays.order_keys import clip_to_int64, keying
from fastml._primitives.arrays.take import sample_positions
from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.evaluation._streaming import sketch_kernels as kernels

_CHUNK_ROWS = 1 << 17
_TILE_ROWS = 1 << 15
_WINDOW = 4  # cells for each bin that is allowed
_TIES_WORTH_MERGING = 8  # rows a distinct score; a bin takes six times the memory of a row


class Entries(NamedTuple):
    """Rows, or bins of them. Without `slices`, all are of slice 0."""

    truth: Array
    scores: Array
    weights: Array | None = None
    squares: Array | None = None
    slices: Array | None = None

    def take(self, which: Any) -> "Entries":
        return Entries._make(None if array is None else array[which] for array in self)

    def rows(self) -> Rows:
        return Rows(self.truth, True, self.scores, self.weights, self.squares)


def concatenate(parts: Sequence[Entries]) -> Entries:
    """All the entries. If only some have weights or squares, the others get the ones that they imply."""
    parts = [part for part in parts if len(part.truth)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    weights = squares = slices = None
    if any(part.weights is not None for part in parts):
        each = [np.ones(len(part.truth)) if part.weights is None else part.weights for part in parts]
        weights = np.concatenate(each)
        if any(part.squares is not None for part in parts):
            squares = np.concatenate(
                [w**2 if part.squares is None else part.squares for part, w in zip(parts, each)]
            )
    if parts[0].slices is not None:
        slices = np.concatenate([part.slices for part in parts if part.slices is not None])
    truth, scores = run(np.concatenate, [[part.truth for part in parts], [part.scores for part in parts]])
    return Entries(truth, scores, weights, squares, slices)


def merge_ties(entries: Entries, n_slices: int, *, always: bool = False) -> Entries | None:
    """One entry for each class, score and slice; None if that would save little."""
    n_rows = len(entries.truth)
    room = n_rows // (1 if always else _TIES_WORTH_MERGING)
    if not always and n_rows > _TILE_ROWS:
        # Among `room` scores, this sample would hold some fifty ties. Finding few takes no hashing.
        sample = entries.scores[sample_positions(n_rows, 10 * math.isqrt(room))]
        if len(sample) - len(np.unique(sample)) < 10:
            return None
    merged = _collect(entries, np.zeros(n_slices, np.int64), None, room)
    return merged and merged.take(merged.weights != 0)


def into_bins(
    rows: Entries, held: Entries, shifts: Array, max_bins: int, threshold: float
) -> tuple[Entries, Array]:
    """The finest bins of new `rows` and `held` bins, none straddling `threshold`, and their shifts.

    `shifts` tells, for each slice, how many bits are known to be too many.
    """
    room = max_bins - 1  # the threshold may split one
    if not len(held.truth) and len(rows.truth) > 2 * max_bins:
        # What a sample needs, all the rows need too; this spares collecting nearly every row singly.
        sample = rows.take(sample_positions(len(rows.truth), 2 * max_bins))
        shifts = np.maximum(shifts, _needed_shifts(sample, len(shifts), room))
    expected = max_bins * len(shifts)
    counted: list[Entries] = []
    if rows.weights is None and rows.slices is None and shifts[0] and len(rows.truth) > _WINDOW * max_bins:
        *counted, rows = _count_window(rows, int(shifts[0]), threshold, _WINDOW * max_bins)
    parts = run(lambda part: coarsen(rows.take(part), shifts, threshold, expected), _halves(rows))
    bins = coarsen(concatenate([held, *counted, *parts]), shifts, threshold, expected)
    if len(bins.truth) > 2 * room:
        needed = _needed_shifts(bins.take(slice(0, None, 2)), len(shifts), room)
        if (needed > shifts).any():
            shifts = np.maximum(shifts, needed)
            bins = coarsen(bins, shifts, threshold)
    return bins, shifts


def coarsen(entries: Entries, shifts: Array, threshold: float, expected: float = math.inf) -> Entries:
    """The bins of some entries at the given shifts. If about `expected` many, their table stays small."""
    room = int(min(2 * expected, len(entries.truth)))
    while (bins := _collect(entries, shifts, threshold, room)) is None:
        room = min(8 * room, len(entries.truth))
    return bins


def as_ties(bins: Entries, n_slices: int) -> tuple[Entries, Array]:
    """Each bin as a tie at its lowest score, and for each slice the pairs whose order that hides."""
    assert bins.weights is not None
    lows, highs = bins.scores[::2], bins.scores[1::2]
    slices = np.zeros(len(lows), np.intp) if bins.slices is None else bins.slices[::2]
    hidden = np.bincount(slices, bins.weights[::2] * bins.weights[1::2] * (lows < highs), n_slices)
    return bins._replace(scores=lows.repeat(2)), hidden


def _halves(rows: Entries) -> list[slice]:
    """Each task fills a table of its own, so more of them would cost more to merge than they save."""
    return row_chunks(len(rows.truth), values=max(len(rows.truth) // 2 + 1, _CHUNK_ROWS))


def _count_window(rows: Entries, shift: int, threshold: float, size: int) -> tuple[Entries, Entries]:
    """The bins of plain rows in at most `size` cells around their median, and the rows outside those.

    Without weights, slices or hashing a bin is so small that the window fits the cache.
    """
    keys, sample = keying(rows.scores.dtype), rows.scores[sample_positions(len(rows.truth), 1 << 10)]
    low, middle, high = (np.sort(_positions(sample))[[0, len(sample) // 2, -1]] >> shift).tolist()
    if (enough := 3 * (high - low) // 2 + 4) < size:
        middle, size = (low + high) // 2, enough
    first, cut = middle - size // 2, clip_to_int64(keys.ceiling(threshold))
    dtype = np.promote_types(keys.bits_dtype, np.int32 if len(rows.truth) < 2**31 else np.int64)

    def count(half: slice) -> tuple[Array, list[Array]]:
        window = np.tile(np.array([np.iinfo(dtype).max, np.iinfo(dtype).min, 0, 0], dtype), size + 1)
        room, outside = np.empty(_TILE_ROWS, dtype), []
        for start in range(half.start, half.stop, _TILE_ROWS):
            truth, scores, *_ = rows.take(slice(start, min(start + _TILE_ROWS, half.stop)))
            tile = (places := _positions(scores)), keys.bits(scores), frozen(truth)
            kernels.count_in_window(tile, keys.sign_mask, cut, shift, first, room, window)
            if window[-2:].any():
                outside.append(start + (places == size).nonzero()[0])
                window[-2:] = 0
        return window.reshape(-1, 4), outside

    windows, outside = zip(*run(count, _halves(rows)))
    used = reduce(np.bitwise_or, [window[:, 2] | window[:, 3] for window in windows]).nonzero()[0]
    found = np.array([window.take(used, axis=0) for window in windows])
    ends = np.column_stack([found[..., 0].min(axis=0), found[..., 1].max(axis=0)]).astype(np.int64)
    counts = found.sum(axis=0, dtype=dtype)[:, 2:].astype(np.float64).ravel()
    bins = Entries(np.tile([False, True], len(used)), keys.values(ends.ravel()), counts, counts)
    return bins, rows.take(np.concatenate([used[:0], *chain(*outside)]))


def _positions(scores: Array) -> Array:
    positions = np.empty(len(scores), np.int64)
    kernels.fill_positions(frozen(scores, np.float64), positions)
    return positions


def _needed_shifts(entries: Entries, n_slices: int, room: int) -> Array:
    """For each slice, the fewest bits to drop so that at most `room` prefixes are occupied."""
    positions, slices = _positions(entries.scores), entries.slices
    if slices is None:
        positions.sort()
        slices = np.zeros(len(positions), np.intp)
    else:
        order = np.lexsort((positions, slices))
        positions, slices = positions[order], slices[order].astype(np.intp)
    # Neighbours share a prefix once their highest differing bit is dropped; the sign never is.
    differing = (positions[1:] ^ positions[:-1]).view(np.uint64)
    lengths = np.frexp((differing & ~(differing >> 1)).astype(np.float64))[1]  # which can't round up
    lengths[slices[1:] != slices[:-1]] = 0
    crowded = (np.bincount(slices, minlength=n_slices) > room).nonzero()[0]
    shifts = np.zeros(n_slices, np.int64)
    for number, start, stop in zip(
        crowded, slices.searchsorted(crowded), slices.searchsorted(crowded, "right")
    ):
        shifts[number] = np.partition(lengths[start : stop - 1], -room)[-room]
    return shifts


def _collect(entries: Entries, shifts: Array, threshold: float | None, room: int) -> Entries | None:
    """At most `room` bins, else None. Without a threshold, each is one score."""
    keys = keying(entries.scores.dtype)
    cut = 0 if threshold is None else clip_to_int64(keys.ceiling(threshold))
    bins, count = np.empty((room, kernels.BIN_WIDTH), np.int64), 0
    table = np.zeros(1 << (room + room // 4).bit_length(), np.uint32), bins, bins.view(np.float64)
    for part in row_chunks(len(entries.truth), values=_TILE_ROWS):
        truth, scores, weights, squares, slices = entries.take(part)
        positions = keys.keys(scores) if threshold is None else _positions(scores)
        weights, squares = (None if array is None else frozen(array) for array in (weights, squares))
        slices = None if slices is None else frozen(slices, np.int32)
        rows = positions, keys.bits(scores), frozen(truth)
        count = kernels.collect(rows, keys.sign_mask, cut, weights, squares, slices, shifts, table, count)
        if count < 0:
            return None

    def pairs(column: int) -> Array:
        """Two neighbouring columns, bin after bin. NumPy copies one wide item faster than two."""
        return bins[:count].view("V16")[:, column // 2].copy()

    return Entries(
        np.tile([False, True], count),
        keys.values(pairs(kernels.LOW).view(np.int64)),
        pairs(kernels.WEIGHT).view(np.float64),
        pairs(kernels.SQUARES).view(np.float64),
        None if entries.slices is None else (bins[:count, kernels.TAG] >> 1).astype(np.int32).repeat(2),
    )
