"""Drawing rows class by class, in time that does not grow with the number of classes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.random import RandomState

from fastml._primitives.arrays.partition import partition, scatter_values
from fastml._primitives.arrays.take import bounds_of, join_runs
from fastml._primitives.counting.factorize import count_codes
from fastml._primitives.shuffling.shuffle import row_dtype, shuffle_runs
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run, scaled_size
from fastml._runtime.types import Array

_AT_ONCE = 1 << 25  # NumPy draws or sorts this many row numbers in a fraction of a second
_RANGE_BITS = 8


class Strata:
    """Rows divided into classes or groups: sorted `labels`, each row's code and each label's count."""

    def __init__(self, labels: Array, codes: Array) -> None:
        self.labels, self.codes = labels, frozen(codes)
        # Long enough that the chunks' tables together take no more than a byte a row.
        self._chunks = row_chunks(len(codes), values=max(CHUNK_VALUES, 8 * len(labels)))
        self._tables = np.array(run(lambda rows: count_codes(codes[rows], len(labels)), self._chunks))
        self.counts: Array = self._tables.sum(axis=0)

    def __len__(self) -> int:
        return len(self.labels)

    def sorted_rows(self) -> tuple[Array, Array]:
        """A fresh array of the row numbers, sorted stably by class, and where each class starts in it."""
        out, starts = np.empty(len(self.codes), row_dtype(len(self.codes))), bounds_of(self.counts)[:-1]

        def scatter(rows: slice, cursors: Array) -> None:
            scatter_values(
                frozen(np.arange(rows.start, rows.stop, dtype=out.dtype)), self.codes[rows], cursors, out
            )

        self._walk(starts, scatter)
        return out, starts

    def in_row_order(self, values: Array, starts: Array) -> Array:
        """For each row, the next of its class's values, which begin at `values[starts[code]]`."""
        out = np.empty_like(values)
        self._walk(starts, lambda rows, cursors: _hand_out(self.codes[rows], cursors, values, out[rows]))
        return out

    def by_first_appearance(self) -> Array:
        """The codes in the order in which they first occur."""
        seen, order, count = np.zeros(len(self), bool), np.empty(len(self), np.intp), 0
        for rows in self._chunks:
            count = _note_new_classes(self.codes[rows], seen, order, count)
            if count == len(self):
                break
        return order

    def _walk(self, starts: Array, task: Callable[[slice, Array], None]) -> None:
        if len(self._chunks) == 1:
            return task(self._chunks[0], starts.copy())
        cursors = self._tables.cumsum(axis=0) - self._tables + starts
        # A copy, so that threads never write to the same cache line.
        run(lambda index: task(self._chunks[index], cursors[index].copy()), range(len(self._chunks)))


def apportion(counts: Array, total: int, rng: RandomState) -> Array:
    """Split `total` in proportion to `counts` by largest remainder, breaking ties at random.

    The arithmetic and the draws are scikit-learn's: each set of equal remainders that is reached
    gets shuffled, even if all of it is taken.
    """
    exact = counts / counts.sum() * total
    quotas = exact.astype(np.int64)
    if (short := total - int(quotas.sum())) > 0:
        lack = quotas - exact
        order = lack.argsort(kind="stable")
        lack = lack[order]
        ties = np.concatenate(([True], lack[1:] != lack[:-1], [True])).nonzero()[0]
        ties = ties[: ties.searchsorted(short) + 1]
        shuffle_runs(order, ties[:-1], ties[1:] - ties[:-1], rng)
        quotas[order[:short]] += 1
    return quotas


def apportion_parts(counts: Array, sizes: Sequence[int], rng: RandomState) -> Array:
    """How many rows of each class each part gets, as (parts, classes). The parts choose in turn."""
    quotas = np.zeros((len(sizes), len(counts)), np.int64)
    for part, size in enumerate(sizes):
        quotas[part] = apportion(counts, size, rng) if size else 0
        counts = counts - quotas[part]
    return quotas


def stratified_parts(strata: Strata, quotas: Array, rng: RandomState) -> list[Array]:
    """Disjoint random sets of rows, in random order, with `quotas[part, c]` rows of class c."""
    rows, starts = strata.sorted_rows()
    firsts, sizes = starts + quotas.cumsum(axis=0) - quotas, quotas.sum(axis=1)
    shuffle_runs(rows, starts, strata.counts, rng)
    bounds = bounds_of(quotas.ravel())
    picked, cuts = join_runs(rows, firsts.ravel(), bounds), bounds[:: len(strata)]
    shuffle_runs(picked, cuts[:-1], sizes, rng)
    return [picked[start : start + size] for start, size in zip(cuts, sizes)]


def draw_from_classes(
    strata: Strata, quotas: Array, drawn: Array, rng: RandomState, *, replacement: bool
) -> Array:
    """`quotas[c]` rows of each class in turn: random ones where `drawn[c]`, else its first."""
    rows, starts = strata.sorted_rows()
    if not replacement:
        shuffle_runs(rows, starts[drawn], strata.counts[drawn], rng)
        return join_runs(rows, starts, bounds_of(quotas))
    pieces = [rows[:0]]
    for start, count, quota, at_random in zip(starts, strata.counts, quotas, drawn):
        members = rows[start : start + count]
        pieces += map(members.take, draws_below(count, quota, rng)) if at_random else [members[:quota]]
    return np.concatenate(pieces)


def draws_below(stop: int, count: int, rng: RandomState, dtype: type[Any] = np.intp) -> Iterator[Array]:
    """`rng.randint(0, stop, count)`, in pieces between which Ctrl-C gets through."""
    return (
        rng.randint(0, stop, chunk.stop - chunk.start, dtype) for chunk in row_chunks(count, values=_AT_ONCE)
    )


def ascending(rows: Array, n_rows: int) -> Array:
    """`np.sort(rows)`, for numbers below `n_rows`. Very many are dealt into ranges and sorted on threads."""
    if len(rows) <= scaled_size(_AT_ONCE):
        return np.sort(rows)
    shift = max(n_rows.bit_length() - _RANGE_BITS, 0)

    def ranges(chunk: slice) -> Array:
        return (rows[chunk] >> shift).astype(np.uint32, copy=False)

    bounds, (dealt,) = partition(row_chunks(len(rows)), ranges, 1 << _RANGE_BITS, [rows.__getitem__])
    run(np.ndarray.sort, np.split(dealt, bounds[1:-1]))
    return dealt


@kernel
def _hand_out(codes: Array, cursors: Array, values: Array, out: Array) -> None:
    """Give each row the next value of its class."""
    for i in range(len(codes)):
        code = np.uint64(codes[i])
        position = cursors[code]
        cursors[code] = position + 1
        out[i] = values[np.uint64(position)]


@kernel
def _note_new_classes(codes: Array, seen: Array, order: Array, count: int) -> int:
    """Append the classes not yet seen to `order[:count]`, and return its new length."""
    for i in range(len(codes)):
        code = np.uint64(codes[i])
        if not seen[code]:
            seen[code] = True
            order[count] = code
            count += 1
            if count == len(order):
                break
    return count
