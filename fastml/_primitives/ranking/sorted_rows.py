"""All the rows in order of score, walked from the top, block by block: what a curve needs."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.arrays.order_keys import Keying
from fastml._primitives.arrays.partition import partition
from fastml._primitives.ranking import sorted_rows_kernels as kernels
from fastml._primitives.ranking.by_range import TASK_ROWS, range_grid
from fastml._primitives.ranking.radix_sort import radix_sort, spare_size
from fastml._primitives.ranking.ranking import LARGE_RUN
from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run, scaled_size
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

Totals = tuple[float, float]  # the weight of negatives and of positives

FEW_ROWS = 1 << 12


class Block(NamedTuple):
    """Sorted words whose keys have one sign. No tie spans two blocks."""

    place: slice
    bias: int  # a key is `(word >> 1) + bias`
    n_scores: int
    above: Totals


@dataclass(slots=True)
class CumulativeCounts:
    """A block's distinct scores from the top. Entry `j + 1` of each sum counts down to `keys[j]`."""

    block: Block
    keys: Array
    sums: Array  # of negatives, and of positives

    @property
    def fps(self) -> Array:
        return self.sums[0, : len(self.keys) + 1]

    @property
    def tps(self) -> Array:
        return self.sums[1, : len(self.keys) + 1]


class SortedRows:
    """It shares no memory with the rows. If they are a range of a whole, its totals include those `above`."""

    def __init__(self, rows: Rows, above: Totals = (0.0, 0.0)) -> None:
        self.keying = keying = rows.keying
        self._words, self._weights, bounds, n_negative_ranges = _into_ranges(rows)

        def sort(numbered: tuple[int, slice]) -> Block:
            number, place = numbered
            weights = None if self._weights is None else self._weights[place]
            sort_words(self._words[place], weights, max(LARGE_RUN, len(self._words) // 32))
            bias = sign_bias(keying, number < n_negative_ranges)
            top, bottom = self._words.item(place.stop - 1), self._words.item(place.start)
            if (top >> 1) + bias >= keying.infinity or (bottom >> 1) + bias <= -keying.infinity:
                rows.refuse_scores()
            if self._weights is None:
                n_scores, positives = kernels.count_distinct(self._words[place])
                return Block(place, bias, n_scores, (place.stop - place.start - positives, positives))
            counts = self.cumulate(Block(place, bias, place.stop - place.start, (0.0, 0.0)))
            return Block(place, bias, len(counts.keys), (counts.fps.item(-1), counts.tps.item(-1)))

        self.blocks: list[Block] = []
        self.negatives, self.positives = above
        ranges = [(i, slice(start, stop)) for i, (start, stop) in enumerate(pairwise(bounds)) if start < stop]
        for place, bias, n_scores, (negatives, positives) in self._run(sort, ranges[::-1]):
            if n_scores:
                self.blocks.append(Block(place, bias, n_scores, (self.negatives, self.positives)))
                self.negatives, self.positives = self.negatives + negatives, self.positives + positives

    def cumulate(self, block: Block) -> CumulativeCounts:
        words, keys = self._words[block.place], scratch(block.n_scores, np.int64)
        sums = scratch(2 * (block.n_scores + 1), np.float64).reshape(2, -1)
        sums[:, 0] = block.above
        if self._weights is None:
            last = kernels.cumulate(words, block.bias, keys, sums, 0)
        else:
            last = kernels.cumulate_weights(words, self._weights[block.place], block.bias, keys, sums)
        return CumulativeCounts(block, keys[:last], sums)

    def walk[Result](self, visit: Callable[[CumulativeCounts], Result]) -> list[Result]:
        """`visit` each block's counts, on the pool. The results are in order, from the top."""
        return self._run(lambda block: visit(self.cumulate(block)), self.blocks)

    def _run[Result](self, task: Callable[[Any], Result], items: list[Any]) -> list[Result]:
        return run(task, items) if len(self._words) >= scaled_size(LARGE_RUN) else list(map(task, items))


def sort_words(words: Array, weights: Array | None = None, most: int = LARGE_RUN) -> None:
    """Sort them in place, and their weights along. More than `most` words are not worth room for a copy."""
    if weights is None and not scaled_size(FEW_ROWS) <= len(words) <= most:
        return words.sort()  # too few for counting to pay, or swollen by a tie
    payload = None if weights is None else weights.view(np.int64)
    return radix_sort(words, payload, 1, scratch(spare_size(len(words), payload is not None), np.int64))


def sign_bias(keying: Keying, negative: bool) -> int:
    """What restores the sign that a word lacks."""
    return keying.sign_bit // 2 if negative else -keying.sign_bit // 2


def _into_ranges(rows: Rows) -> tuple[Array, Array | None, list[int], int]:
    """Words and weights in ascending ranges of scores, their bounds, and how many hold negative keys."""
    n_rows, keying, weights = len(rows), rows.keying, rows.weights
    signs = keying.sign_mask, keying.sign_bit
    if n_rows < scaled_size(LARGE_RUN):
        words = np.empty(n_rows, keying.bits_dtype)
        order = None if weights is None else np.empty(n_rows, np.intp)
        middle = kernels.pack_by_sign(keying.bits(rows.scores), *signs, rows.positives(), words, order)
        return words, None if weights is None else weights[order], [0, middle, n_rows], 1

    def words_of(part: slice) -> Array:
        words = scratch(part.stop - part.start, keying.bits_dtype)
        kernels.pack(keying.bits(rows.scores[part]), *signs, rows.positives(part), words)
        return words

    grid = range_grid(rows, TASK_ROWS, 0)
    bounds, (words, *carried) = partition(
        row_chunks(n_rows, values=min(max(n_rows // 32, TASK_ROWS), CHUNK_VALUES)),
        lambda part: grid.locate(rows.bits(part), keying.sign_mask),
        grid.n_ranges,
        [words_of] if weights is None else [words_of, weights.__getitem__],
        keep_ids=True,
    )
    n_negative_ranges = grid.locate(frozen(np.zeros(1, np.int64)), 0).item()
    return words, next(iter(carried), None), bounds.tolist(), n_negative_ranges
