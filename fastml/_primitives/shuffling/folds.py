"""A fold for each row, in the narrowest type, and the row lists of each fold."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np
from numpy.random import RandomState

from fastml._primitives.arrays.take import bounds_of
from fastml._primitives.counting.factorize import count_codes, factorize_pairs, recode
from fastml._primitives.shuffling import folds_kernels as kernels
from fastml._primitives.shuffling.shuffle import permutation, shuffle_runs
from fastml._primitives.shuffling.strata import Strata
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import row_chunks, run, scaled_size
from fastml._runtime.types import Array

_LIST_CHUNK = 1 << 20  # several huge pages of output, so that threads seldom fault on the same one
_PLACEMENT_STEPS = 1 << 22
_FEW_ROWS = 1 << 11
_BULKY = 1 / 4  # a group is bulky if it holds more of a class than this much of the smallest part


def empty_folds(n_rows: int, n_splits: int) -> Array:
    return np.empty(n_rows, np.min_scalar_type(max(n_splits - 1, 0)))


def plain_folds(n_rows: int, n_splits: int, rng: RandomState | None) -> Array:
    """Folds of nearly equal size: stretches of the rows, or with `rng` of a permutation of them."""
    folds = empty_folds(n_rows, n_splits)
    if rng is None:
        kernels.deal_folds(np.array([n_rows]), n_splits, folds)
    else:
        order = permutation(n_rows, rng)
        run(
            lambda chunk: kernels.assign_folds(order[chunk], n_splits, folds, chunk.start), row_chunks(n_rows)
        )
    return folds


def stratified_folds(classes: Strata, n_splits: int, rng: RandomState | None) -> Array:
    """Folds of nearly equal size that each have nearly the same number of every class."""
    order = classes.by_first_appearance()  # so that the folds don't depend on the classes' names
    sizes = classes.counts[order]
    dealt, dealt_starts = empty_folds(len(classes.codes), n_splits), bounds_of(sizes)[:-1]
    kernels.deal_folds(sizes, n_splits, dealt)
    if rng is not None:
        shuffle_runs(dealt, dealt_starts, sizes, rng)
    starts = np.empty_like(dealt_starts)
    starts[order] = dealt_starts
    return classes.in_row_order(dealt, starts)


def group_folds(groups: Strata, n_splits: int, rng: RandomState | None) -> Array:
    """Folds of whole groups: with `rng` equal numbers of groups, else nearly equal numbers of rows."""
    if rng is not None:
        return recode(groups.codes, plain_folds(len(groups), n_splits, rng), 0)
    narrow = groups.counts.astype(np.min_scalar_type(groups.counts.max()))  # NumPy radix-sorts these
    largest_first = narrow.argsort(kind="stable")[::-1]
    folds, loads = empty_folds(len(groups), n_splits), np.zeros(n_splits, np.int64)
    for chunk in row_chunks(len(groups), n_splits, _PLACEMENT_STEPS):
        kernels.fill_lightest(frozen(largest_first[chunk]), groups.counts, loads, folds)
    return recode(groups.codes, folds, 0)


class GroupedClasses:
    """What portion of each class lies in each group. Without `classes`, all rows are one class."""

    def __init__(self, groups: Strata, classes: Strata | None) -> None:
        self._groups = groups
        if classes is None:
            owners, codes = np.arange(len(groups)), np.zeros(len(groups), np.int64)
            portions = groups.counts / len(groups.codes)
        else:
            owners, codes, pair_codes = factorize_pairs(groups.codes, classes.codes, len(classes))
            portions = count_codes(pair_codes, len(owners)) / classes.counts[codes]
        self._portions = kernels.Portions(bounds_of(np.bincount(owners)), codes, portions)
        self.groups_per_class: Array = np.bincount(codes)

    def divide(self, sizes: Sequence[int], rng: RandomState) -> Array:
        """Each row's part, for random parts of whole groups with each class in proportion to `sizes`."""
        shares = np.divide(sizes, sum(sizes))
        order = permutation(len(self._groups), rng)
        # Bulky groups go first, so that the small ones can even out what they leave.
        bounds, codes, portions = self._portions
        bulky = (np.maximum.reduceat(portions, bounds[:-1]) > _BULKY * shares.min())[order]
        order = np.concatenate((order[bulky], order[~bulky]), dtype=np.intp)
        spare = self.groups_per_class - len(sizes)
        filling = kernels.Filling(shares, np.zeros((len(spare), len(sizes))), np.zeros(len(sizes)), spare)
        parts = empty_folds(len(order), len(sizes))
        for chunk in row_chunks(len(order), len(sizes) * len(codes) // len(order), _PLACEMENT_STEPS):
            kernels.fill_in_proportion(order[chunk], self._portions, filling, parts)
        return recode(self._groups.codes, parts, 0)


def fold_splits(folds: Array, n_splits: int) -> Iterator[tuple[Array, Array]]:
    """For each fold, the rows outside it and the rows inside it, both in order."""
    folds, chunks = frozen(folds), row_chunks(len(folds), values=_LIST_CHUNK)
    return (_split(folds, fold, chunks) for fold in range(n_splits))


def _split(folds: Array, fold: int, chunks: list[slice]) -> tuple[Array, Array]:
    if len(folds) < scaled_size(_FEW_ROWS):
        return (~(inside := folds == fold)).nonzero()[0], inside.nonzero()[0]
    before = [0, *accumulate(run(lambda rows: int(np.count_nonzero(folds[rows] == fold)), chunks))]
    outside, inside = np.empty(len(folds) - before[-1], np.intp), np.empty(before[-1], np.intp)

    def fill(index: int) -> None:
        rows, start, stop = chunks[index], before[index], before[index + 1]
        others = outside[rows.start - start : rows.stop - stop]
        kernels.list_rows(folds[rows], fold, rows.start, others, inside[start:stop])

    run(fill, range(len(chunks)))
    return outside, inside


def rows_by_part(parts: Array, n_parts: int) -> list[Array]:
    """The rows of each part, in order."""
    rows, starts = (strata := Strata(np.arange(n_parts), parts)).sorted_rows()
    return [rows[start : start + count] for start, count in zip(starts, strata.counts)]
