"""Dividing rows into a few disjoint parts: how large each is, and which rows it gets."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from math import ceil, floor
from numbers import Integral
from typing import Any

import numpy as np
from numpy.random import RandomState

from fastml._inputs.parameters import NONE, integer, real
from fastml._inputs.vectors import shown
from fastml._primitives.counting.factorize import count_pairs
from fastml._primitives.shuffling.folds import GroupedClasses, rows_by_part
from fastml._primitives.shuffling.shuffle import permutation, row_numbers
from fastml._primitives.shuffling.strata import Strata, apportion_parts, stratified_parts
from fastml._runtime.types import Array
from fastml._runtime.warn import warn

SIZE = real(0, 1, "neither") | integer(1)


def train_test_sizes(
    total: int, train_size: Any, test_size: Any, default: float, owner: str, unit: str = "rows"
) -> tuple[int, int]:
    """The numbers to train and test on, rounded as scikit-learn does: down and up."""
    (SIZE | NONE).check(train_size, "train_size", owner)
    (SIZE | NONE).check(test_size, "test_size", owner)
    if train_size is None and test_size is None:
        test_size = default
    n_test = None if test_size is None else _count(test_size, total)
    n_train = total - (n_test or 0) if train_size is None else _count(train_size, total, floor)
    n_test = total - n_train if n_test is None else n_test
    fractions = sum(size for size in (train_size, test_size) if size is not None and size < 1)
    if min(n_train, n_test) < 1 or n_train + n_test > total or fractions > 1:
        raise ValueError(
            f"train_size={train_size} and test_size={test_size} do not fit {total} {unit}: they give "
            f"{max(n_train, 0)} to train on and {max(n_test, 0)} to test. Neither set may be empty, "
            "and together they may not exceed the whole."
        )
    return n_train, n_test


def sizes_with_rest(n_rows: int, owner: str, held_out: Mapping[str, Any]) -> list[int]:
    """The number of rows left to train on, then the numbers for the named sizes, rounded up."""
    for name, size in held_out.items():
        SIZE.check(size, name, owner)
    counts = [_count(size, n_rows) for size in held_out.values()]
    if sum(counts) >= n_rows:
        asked = " and ".join(f"{name}={size}" for name, size in held_out.items())
        raise ValueError(f"{asked} would take {sum(counts)} of {n_rows} rows and leave none to train on.")
    return [n_rows - sum(counts), *counts]


def _count(size: Any, total: int, rounded: Any = ceil) -> int:
    return int(size if isinstance(size, Integral) else rounded(size * total))


def divide_rows(
    n_rows: int,
    sizes: Sequence[int],
    classes: Strata | None,
    groups: Strata | None,
    rng: RandomState | None,
    *,
    like_sklearn: bool = False,
) -> list[Array]:
    """Parts at random, or without `rng` in order. Training comes first.

    With `groups`, the sizes add up to `n_rows` and are met roughly.
    Each part gets every class, unless `like_sklearn`, whose rounding can leave a rare one out.
    """
    if rng is None:
        return ordered_parts(sizes, groups)
    if groups is not None:
        return rows_by_part(divide_groups(groups, classes, sizes, len(sizes), rng), len(sizes))
    if classes is None:
        order = permutation(n_rows, rng)
        # scikit-learn's test rows are the first of the permutation.
        return [order[start:stop] for start, stop in pairwise([0, *accumulate(reversed(sizes))])][::-1]
    refuse_rare_class(classes, classes.counts, len(sizes), "row")
    if min(sizes) < len(classes):
        raise ValueError(f"A part of {min(sizes)} rows is too small to hold each of {len(classes)} classes.")
    quotas = apportion_parts(classes.counts, sizes, rng)
    if like_sklearn:
        warn_of_absent_class(classes, quotas, "Use larger parts, or train_tune_test_split.")
    elif not quotas.all():  # reserve a row of each class for each part, and share out the rest
        quotas = 1 + apportion_parts(classes.counts - len(sizes), [n - len(classes) for n in sizes], rng)
    return stratified_parts(classes, quotas, rng)


def warn_of_absent_class(classes: Strata, counts: Array, advice: str) -> None:
    """Warn if a part lacks a class that has a row for every part. `counts` is (parts, classes)."""
    absent = (counts == 0) & (classes.counts >= len(counts))
    if absent.any():
        code = absent.any(axis=0).argmax()
        warn(
            f"Class {shown(classes.labels[code])} has {classes.counts[code]} rows, but none in "
            f"{absent[:, code].sum()} of the {len(counts)} parts of this stratified split. {advice}"
        )


def divide_groups(
    groups: Strata, classes: Strata | None, sizes: Sequence[int], groups_per_class: int, rng: RandomState
) -> Array:
    """Each row's part, with no group in two. Each class must occur in `groups_per_class` groups."""
    if len(groups) < len(sizes):
        raise ValueError(f"Cannot make {len(sizes)} parts from {len(groups)} groups.")
    table = GroupedClasses(groups, classes)
    if classes is None:
        return table.divide(sizes, rng)
    refuse_rare_class(classes, table.groups_per_class, groups_per_class, "group")
    parts = table.divide(sizes, rng)
    counts = count_pairs(parts, classes.codes, (len(sizes), len(classes)))
    warn_of_absent_class(classes, counts, "It shares its groups with other rare classes.")
    return parts


def refuse_rare_class(classes: Strata, counts: Array, least: int, unit: str) -> None:
    if counts[rarest := counts.argmin()] < least:
        raise ValueError(
            f"Class {shown(classes.labels[rarest])} occurs in only {counts[rarest]} {unit}(s), and this "
            f"stratified split needs at least {least}. Of the {len(classes)} classes, "
            f"{np.count_nonzero(counts < least)} are that rare."
        )


def ordered_parts(sizes: Sequence[int], groups: Strata | None) -> list[Array]:
    """Consecutive parts. With `groups`, each cut moves to the nearest place that no group spans."""
    *cuts, end = accumulate(sizes)
    if groups is not None:
        cuts = _cuts_between_groups(np.array(cuts), groups).tolist()
    return [row_numbers(start, stop) for start, stop in pairwise([0, *cuts, end])]


def _cuts_between_groups(wanted: Array, groups: Strata) -> Array:
    ends, rows = np.zeros(len(groups), np.intp), np.arange(1, len(groups.codes) + 1)
    np.maximum.at(ends, groups.codes, rows)
    clean = rows[np.maximum.accumulate(ends[groups.codes]) == rows][:-1]
    if len(clean) >= len(wanted):
        nearest = np.searchsorted(clean[1:] + clean[:-1], 2 * wanted)
        # Only groups that overlap can push a cut further than the length of one group.
        if np.abs(clean[nearest] - wanted).max() <= groups.counts.max():
            steps = np.arange(len(wanted))  # no two cuts may meet
            return clean[steps + np.maximum.accumulate(nearest - steps).clip(0, len(clean) - len(wanted))]
    raise ValueError(
        f"With shuffle=False the rows must be cut near {wanted.tolist()} without dividing a group, but "
        f"the {len(groups)} groups leave {len(clean)} such places, too few or too far away. "
        "Put each group's rows together, or shuffle."
    )
