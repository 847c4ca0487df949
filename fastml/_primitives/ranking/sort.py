"""Sorting rows by score: scatter them into ranges that fit the cache, then sort each on a thread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fastml._primitives.arrays.order_keys import Grid, Keying
from fastml._primitives.arrays.partition import count_ids, scatter_values
from fastml._primitives.arrays.take import bounds_of, sample_positions
from fastml._primitives.ranking import ranking_kernels as kernels
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sort_kernels import sort_words
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run, scaled_size
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

FEW_ROWS = 1 << 12
RANGE_ROWS = 1 << 15
MAX_RANGES = 1024  # beyond this, the scatter's open cache lines no longer fit
_RANGES_FROM = 1 << 17
_SAMPLES_PER_RANGE = 32

# Gives a chunk's entries of an array that travels with the rows.
Cargo = Callable[[slice], Array]


@dataclass(slots=True)
class Scattered:
    """Words and their cargo, range after range; range `i` is `bounds[i]:bounds[i + 1]`."""

    words: Array
    cargo: list[Array]
    bounds: list[int]

    def ranges(self) -> list[tuple[int, slice]]:
        """The number and the place of each range that has rows."""
        bounds = self.bounds
        return [(i, slice(*bounds[i : i + 2])) for i in range(len(bounds) - 1) if bounds[i] < bounds[i + 1]]

    def sort(self, part: slice, *more_cargo: Array) -> None:
        """Sort one range by score, moving its cargo along."""
        words, loads = self.words[part], [*(cargo[part] for cargo in self.cargo), *more_cargo]
        if len(loads) > 1:
            order = np.arange(len(words))
            sort_words(words, order, scratch(2 * len(words), np.int64))
            for load in loads:
                kernels.gather(load.copy(), order, load)
        elif loads:
            sort_words(words, loads[0].view(f"i{loads[0].itemsize}"), scratch(2 * len(words), np.int64))
        elif scaled_size(FEW_ROWS) <= len(words) <= max(_RANGES_FROM, len(self.words) // 32):
            sort_words(words, None, scratch(len(words), np.int64))
        else:
            words.sort()  # too few for counting to pay, or so swollen by a tie that a copy would matter

    def sort_by_tag(self, part: slice, tags: Array, n_tags: int) -> Array:
        """Sort one range by its uint64 tags, and then by score. Returns the bounds of each tag's run."""
        self.sort(part, tags)
        counts = np.zeros(n_tags, np.int64)
        count_ids(tags, counts)
        bounds = bounds_of(counts)
        for array in (self.words, *self.cargo):
            scatter_values(frozen(array[part].copy()), tags, bounds.copy(), array[part])
        return bounds


def scatter_by_score(rows: Rows, keying: Keying, cargo: Sequence[Cargo]) -> tuple[Scattered, int]:
    """Rows in ascending ranges of scores, and how many of the ranges hold negative keys."""
    n_rows = len(rows)
    if n_rows < scaled_size(_RANGES_FROM):
        words, order = np.empty(n_rows, keying.bits_dtype), np.empty(n_rows, np.intp) if cargo else None
        bits = keying.bits(rows.scores)
        middle = kernels.pack_by_sign(bits, keying.fold, keying.sign_bit, rows.positives(), words, order)
        return Scattered(words, [load(slice(0, n_rows))[order] for load in cargo], [0, middle, n_rows]), 1

    n_ranges = min(max(n_rows // scaled_size(RANGE_ROWS), 4), MAX_RANGES)
    sample = keying.keys(rows.scores[sample_positions(n_rows, n_ranges * _SAMPLES_PER_RANGE)])
    sample.sort()
    edges = np.array(sorted({0, *sample[_SAMPLES_PER_RANGE::_SAMPLES_PER_RANGE].tolist()}), np.int64)
    grid = Grid(edges, slack=max(n_ranges // 32, 1))

    def range_ids(part: slice) -> Array:
        return grid.locate(keying.bits(rows.scores[part]), keying.fold)

    return scatter(rows, keying, range_ids, grid.n_ranges, cargo), int(edges.searchsorted(0)) + 1


def scatter(rows: Rows, keying: Keying, range_ids: Cargo, n_ranges: int, cargo: Sequence[Cargo]) -> Scattered:
    """Rows grouped by the uint32 ids that `range_ids` gives, in their own order within a range."""
    chunks = row_chunks(len(rows), values=min(max(len(rows) // 2 + 1, RANGE_ROWS), CHUNK_VALUES))
    counts = np.zeros((len(chunks), n_ranges), np.int64)
    # Ids are worked out twice rather than kept, which would take up to as much memory as the scores.
    run(lambda i: count_ids(range_ids(chunks[i]), counts[i]), range(len(chunks)))
    bounds = bounds_of(counts.sum(axis=0))
    cursors = counts.cumsum(axis=0) - counts + bounds[:-1]

    words = np.empty(len(rows), keying.bits_dtype)
    carried = [np.empty(len(rows), load(slice(0, 0)).dtype) for load in cargo]

    def place(i: int) -> None:
        part = chunks[i]
        ids, bits = range_ids(part), keying.bits(rows.scores[part])
        for load, out in zip(cargo, carried):
            scatter_values(frozen(load(part)), ids, cursors[i].copy(), out)
        positives = rows.positives(part)
        kernels.scatter_words(bits, keying.fold, keying.sign_bit, positives, ids, cursors[i].copy(), words)

    run(place, range(len(chunks)))
    return Scattered(words, carried, bounds.tolist())
