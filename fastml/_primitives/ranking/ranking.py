"""The ranking primitive: rows sorted by score once, then walked from the top, block by block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fastml._primitives.arrays.order_keys import Keying, keying
from fastml._primitives.ranking import curves_kernels as figures
from fastml._primitives.ranking import ranking_kernels as kernels
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sort import Cargo, Scattered, scatter_by_score
from fastml._runtime.pool import run, scaled_size
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

Result = TypeVar("Result")

# The weight of negatives and of positives; with weights, then the same for squared weights.
Totals = tuple[float, ...]

_THREADS_FROM = 1 << 17
_SIDE_BY_SIDE = range(1 << 11, 1 << 20)


class Block(NamedTuple):
    """Sorted words whose keys have one sign. No tie spans two blocks."""

    place: slice
    bias: int  # a key is `(word >> 1) + bias`
    n_scores: int
    above: Totals


@dataclass(slots=True)
class Steps:
    """A block's distinct scores from the top. Entry `j + 1` of each sum counts down to `keys[j]`."""

    block: Block
    keys: Array
    sums: Array  # one row for each of `Totals`

    @property
    def fps(self) -> Array:
        return self.sums[0, : len(self.keys) + 1]

    @property
    def tps(self) -> Array:
        return self.sums[1, : len(self.keys) + 1]


class Ranking:
    """Rows in order of score. It shares no memory with them.

    With `keep_rows`, `.rows` tells where each sorted row came from. A ranking that is one part of
    a larger one gets the totals `above` it, and `.totals` includes them.
    """

    def __init__(self, rows: Rows, *, keep_rows: bool = False, above: Totals | None = None) -> None:
        self.keying = keys = keying(rows.scores.dtype)
        scattered, n_negative_ranges = scatter_by_score(rows, keys, cargo_of(rows, keep_rows))
        self.words = scattered.words
        self.rows, self.weights, self.squares = unload(scattered, keep_rows)
        nothing = (0.0,) * (2 if self.weights is None else 4)

        def sort(numbered: tuple[int, slice]) -> tuple[slice, int, int, Totals]:
            number, place = numbered
            scattered.sort(place)
            bias = sign_bias(keys, number < n_negative_ranges)
            top, bottom = self.words.item(place.stop - 1), self.words.item(place.start)
            if (top >> 1) + bias >= keys.infinity or (bottom >> 1) + bias <= -keys.infinity:
                rows.refuse_scores()
            if self.weights is None:
                n_scores, positives = kernels.survey(self.words[place])
                return place, bias, n_scores, (place.stop - place.start - positives, positives)
            steps = self.steps(Block(place, bias, place.stop - place.start, nothing))
            return place, bias, len(steps.keys), tuple(steps.sums[:, len(steps.keys)].tolist())

        self.blocks: list[Block] = []
        totals = above or nothing
        for place, bias, n_scores, own in self._run(sort, scattered.ranges()[::-1]):
            if n_scores:
                self.blocks.append(Block(place, bias, n_scores, totals))
                totals = tuple(map(float.__add__, totals, own))
        self.totals = totals
        self.negatives, self.positives = totals[:2]

    def steps(self, block: Block) -> Steps:
        """Tally one block."""
        place = block.place
        keys = scratch(block.n_scores, np.int64)
        sums = scratch(len(block.above) * (block.n_scores + 1), np.float64).reshape(len(block.above), -1)
        sums[:, 0] = block.above
        if self.weights is None:
            kernels.tally(self.words[place], block.bias, keys, sums, 0)
            return Steps(block, keys, sums)
        squares = None if self.squares is None else self.squares[place]
        last = kernels.tally_weights(
            self.words[place], self.weights[place], squares, block.bias, keys, sums, 0
        )
        return Steps(block, keys[:last], sums)

    def walk(self, visit: Callable[[Steps], Result]) -> list[Result]:
        """`visit` each block's steps, on the pool. The results are in order, from the top."""
        return self._run(lambda block: visit(self.steps(block)), self.blocks)

    def _run(self, task: Callable[[Any], Result], items: list[Any]) -> list[Result]:
        return run(task, items) if len(self.words) >= scaled_size(_THREADS_FROM) else list(map(task, items))

    def reaching(self, threshold: Any) -> Totals:
        """The totals of the rows whose score is at least `threshold`."""
        cut = self.keying.ceiling(threshold)
        for block in self.blocks:
            if (self.words.item(block.place.start) >> 1) + block.bias < cut:
                if (self.words.item(block.place.stop - 1) >> 1) + block.bias < cut:
                    return block.above
                steps = self.steps(block)
                return tuple(steps.sums[:, figures.count_reaching(steps.keys, cut)].tolist())
        return self.totals

    def placements(self) -> Array:
        """For each row, in the original order, the share of the other class that is on its wrong side."""
        rows, out = self.rows, np.zeros(len(self.words))
        assert rows is not None

        def write(steps: Steps) -> None:
            place, bias = steps.block[:2]
            found = np.empty(place.stop - place.start)
            totals = self.negatives, self.positives
            figures.find_placements(self.words[place], bias, steps.keys, steps.sums, totals, found)
            kernels.put(found, rows[place], out)

        self.walk(write)
        return out


def sign_bias(keys: Keying, negative: bool) -> int:
    """What restores the sign that a word lacks."""
    return keys.sign_bit // 2 if negative else -keys.sign_bit // 2


def cargo_of(rows: Rows, keep_rows: bool) -> list[Cargo]:
    """What travels with the words: on request their row numbers, then any weights and squared weights."""
    dtype = np.int32 if len(rows) < 2**31 else np.int64
    cargo: list[Cargo] = [lambda part: np.arange(part.start, part.stop, dtype=dtype)] if keep_rows else []
    return cargo + [array.__getitem__ for array in (rows.weights, rows.squares) if array is not None]


def unload(scattered: Scattered, keep_rows: bool) -> tuple[Array | None, Array | None, Array | None]:
    """The row numbers, weights and squared weights that `cargo_of` sent along."""
    carried = iter(scattered.cargo)
    return next(carried) if keep_rows else None, next(carried, None), next(carried, None)


def each_ranking(task: Callable[[Any], Result], items: Sequence[Any], n_rows: int) -> list[Result]:
    """`task`, which ranks `n_rows` rows, for each item: side by side, unless one task fills the pool."""
    return run(task, items) if n_rows in _SIDE_BY_SIDE else list(map(task, items))
