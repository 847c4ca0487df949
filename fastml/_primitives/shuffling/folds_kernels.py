"""Giving each row or group a fold, and listing the rows of a fold."""

from typing import NamedTuple

import numpy as np

from fastml._primitives.shuffling.shuffle import count_from
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array


@kernel
def assign_folds(order: Array, n_splits: int, folds: Array, start: int) -> None:
    """Cut a permutation into folds, the larger ones first. `order` is its part from position `start`."""
    size, n_larger = divmod(len(folds), n_splits)
    end = -start
    for fold in range(n_splits):
        begin, end = end, end + size + (fold < n_larger)
        rows = order[max(begin, 0) : max(end, 0)]
        for i in range(len(rows)):
            folds[np.uint64(rows[i])] = fold


@kernel
def deal_folds(sizes: Array, n_splits: int, folds: Array) -> None:
    """Deal consecutive classes round the folds like cards, and list each class's folds in order."""
    done = 0
    for size in sizes:
        next_fold = done % n_splits
        rounds, extra = divmod(size, n_splits)
        for fold in range(n_splits):
            turn = fold - next_fold + n_splits * (fold < next_fold)
            share = folds[done : done + rounds + (turn < extra)]
            for i in range(len(share)):
                share[i] = fold
            done += len(share)


@kernel
def list_rows(folds: Array, fold: int, first: int, outside: Array, inside: Array) -> None:
    """Fill two exactly sized lists with the rows outside and inside a fold, numbered from `first`."""
    seen = n_inside = np.uint64(0)
    while n_inside < np.uint64(len(inside)) and seen - n_inside < np.uint64(len(outside)):
        room = min(np.uint64(len(inside)) - n_inside, np.uint64(len(outside)) - (seen - n_inside))
        for row in range(seen, seen + room):
            # Writing to both lists needs no branch; the next row overwrites the wrong one.
            outside[row - n_inside] = inside[n_inside] = np.uint64(first) + row
            n_inside += np.uint64(folds[row] == fold)
        seen += room
    # One list is full, so all that remains belongs to the other.
    count_from(first + int(np.int64(seen)), inside[n_inside:])
    count_from(first + int(np.int64(seen)), outside[seen - n_inside :])


@kernel
def fill_lightest(order: Array, sizes: Array, loads: Array, folds: Array) -> None:
    """Put each group in turn into the fold with the fewest rows so far."""
    for group in order:
        lightest = 0
        for fold in range(1, len(loads)):
            if loads[fold] < loads[lightest]:
                lightest = fold
        loads[lightest] += sizes[group]
        folds[group] = lightest


class Portions(NamedTuple):
    """Entries `bounds[g]` to `bounds[g + 1]` say what portion of which class group g has."""

    bounds: Array
    classes: Array
    portions: Array


class Filling(NamedTuple):
    """The parts while groups are placed in them."""

    shares: Array  # of all the rows, wanted in each part
    held: Array  # (classes, parts): the portion of the class that is in the part
    loads: Array  # each part's sum of those
    spare: Array  # for each class, the unplaced groups that have it, less the parts that lack it


@kernel
def fill_in_proportion(order: Array, groups: Portions, filling: Filling, parts: Array) -> None:
    """Put each group in turn into the part that is furthest behind its share of the group's classes.

    Once a class has no group to spare, the parts that lack it come first.
    """
    (bounds, classes, portions), (shares, held, loads, spare) = groups, filling
    for group in order:
        pairs = range(bounds[group], bounds[group + 1])
        best, least = 0, (len(classes) + 1, 0.0, 0.0)
        for part in range(len(shares)):
            wasted, fullness = 0, 0.0
            for pair in pairs:
                has = held[classes[pair], part]
                wasted += has > 0 and spare[classes[pair]] <= 0
                fullness += portions[pair] * (has + portions[pair] / 2)
            rank = (wasted, fullness / shares[part], loads[part] / shares[part])
            if rank < least:
                best, least = part, rank
        for pair in pairs:
            spare[classes[pair]] -= held[classes[pair], best] > 0
            held[classes[pair], best] += portions[pair]
            loads[best] += portions[pair]
        parts[group] = best
