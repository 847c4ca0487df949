"""Folds of whole groups that keep the classes in proportion, placed as scikit-learn places them.

Which of two equally good folds gets a group depends there on the last bit of a standard deviation, so
the kernels add in NumPy's order.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from fastml._primitives.counting.factorize import count_pairs, recode
from fastml._primitives.shuffling.folds import empty_folds
from fastml._primitives.shuffling.shuffle import permutation
from fastml._primitives.shuffling.strata import Strata
from fastml._runtime.jit import kernel
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array

_PLACEMENT_STEPS = 1 << 24
_LANES, _BLOCK = 8, 128  # of NumPy's pairwise summation
_ATOL, _RTOL = 1e-8, 1e-5  # of `np.isclose`


class _Folds(NamedTuple):
    """What the folds hold so far."""

    counts: Array  # (classes, folds)
    sizes: Array
    class_sizes: Array
    imbalances: Array  # for each class, the standard deviation of the folds' shares of it


def stratified_group_folds(
    classes: Strata, groups: Strata, n_splits: int, rng: RandomState | None
) -> tuple[Array, Array]:
    """Each row's fold, and the (folds, classes) counts. The most lopsided groups are placed first."""
    n_groups, n_classes = shape = len(groups), len(classes)
    refuse_oversize(24 * n_groups * n_classes, f"Counts of {n_classes:,} classes in {n_groups:,} groups")
    counts = np.ascontiguousarray(count_pairs(groups.codes, classes.codes, shape), np.float64)
    lopsidedness = np.concatenate(run(lambda chunk: counts[chunk].std(axis=1), row_chunks(*shape)))
    order = np.arange(n_groups) if rng is None else permutation(n_groups, rng).astype(np.intp)
    order = order[(-lopsidedness[order]).argsort(kind="stable")]
    folds = _Folds(np.zeros((n_classes, n_splits)), np.zeros(n_splits), classes.counts, np.zeros(n_classes))
    fold_of = empty_folds(n_groups, n_splits)
    for chunk in row_chunks(n_groups, n_classes * n_splits**2, _PLACEMENT_STEPS):
        _place_groups(order[chunk], counts, folds, fold_of)
    return recode(groups.codes, fold_of, 0), folds.counts.T


@kernel
def _place_groups(order: Array, counts: Array, folds: _Folds, fold_of: Array) -> None:
    """Put each group where it leaves the least mean imbalance; on a near tie, in the smaller fold."""
    n_classes, n_splits = folds.counts.shape
    trials, shares, stack = np.empty((n_splits, n_classes)), np.empty(n_splits), np.empty((64, 2))
    for group in order:
        best, least = 0, np.inf
        for fold in range(n_splits):
            for c in range(n_classes):
                trials[fold, c] = folds.imbalances[c]
                if counts[group, c]:
                    for other in range(n_splits):
                        held = folds.counts[c, other] + counts[group, c] * (other == fold)
                        shares[other] = held / folds.class_sizes[c]
                    trials[fold, c] = _std(shares, n_classes == 1, stack)
            imbalance = _pairwise_sum(trials[fold], stack) / n_classes
            near_tie = abs(imbalance - least) <= _ATOL + _RTOL * least
            if imbalance < least or (near_tie and folds.sizes[fold] < folds.sizes[best]):
                best, least = fold, imbalance
        for c in range(n_classes):
            folds.counts[c, best] += counts[group, c]
            folds.sizes[best] += counts[group, c]
            folds.imbalances[c] = trials[best, c]
        fold_of[group] = best


@kernel
def _std(values: Array, pairwise: bool, stack: Array) -> float:
    """`np.std` down a column, which it overwrites. Only a matrix of one column is summed pairwise."""
    mean = (_pairwise_sum(values, stack) if pairwise else _sum(values, 0.0)) / len(values)
    for i in range(len(values)):
        values[i] = (values[i] - mean) * (values[i] - mean)
    return np.sqrt((_pairwise_sum(values, stack) if pairwise else _sum(values, 0.0)) / len(values))


@kernel
def _pairwise_sum(values: Array, stack: Array) -> float:
    """`np.sum`, to the last bit. A row of `stack` is a left half's sum and a pending right's size."""
    start, size, depth = 0, len(values), 0
    while True:
        while size > _BLOCK:
            half = size // 2 // _LANES * _LANES
            stack[depth, 1], size, depth = size - half, half, depth + 1
        total, start = _block_sum(values[start : start + size]), start + size
        while depth and not stack[depth - 1, 1]:
            depth -= 1
            total += stack[depth, 0]
        if not depth:
            return total
        size = int(stack[depth - 1, 1])
        stack[depth - 1, 0], stack[depth - 1, 1] = total, 0


@kernel
def _block_sum(values: Array) -> float:
    whole = len(values) // _LANES * _LANES
    if not whole:
        return _sum(values, 0.0)
    a = b = c = d = e = f = g = h = 0.0
    for i in range(0, whole, _LANES):
        a, b, c, d = a + values[i], b + values[i + 1], c + values[i + 2], d + values[i + 3]
        e, f, g, h = e + values[i + 4], f + values[i + 5], g + values[i + 6], h + values[i + 7]
    return _sum(values[whole:], ((a + b) + (c + d)) + ((e + f) + (g + h)))


@kernel(inline=True)
def _sum(values: Array, total: float) -> float:
    for i in range(len(values)):
        total += values[i]
    return total
