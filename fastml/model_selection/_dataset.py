"""Rows with their labels, weights and groups, and the ways in which tuning divides them."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.random import RandomState

from fastml._inputs.rows import common_rows, take_rows
from fastml._inputs.strata import class_strata, group_strata
from fastml._inputs.tables import is_sparse
from fastml._inputs.vectors import read_weights, shown
from fastml._primitives.arrays.take import as_positions, take
from fastml._primitives.counting.factorize import count_codes
from fastml._primitives.shuffling.folds import fold_splits, plain_folds, stratified_folds
from fastml._primitives.shuffling.strata import Strata
from fastml._runtime.types import Array, Container, Data
from fastml._runtime.warn import warn
from fastml.model_selection._kfold import check_fold_count
from fastml.model_selection._parts import (
    divide_groups,
    divide_rows,
    ordered_parts,
    refuse_rare_class,
    sizes_with_rest,
)

type Split = tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class Dataset:
    """`X` as the user gave it, and the other columns as plain arrays."""

    X: Data
    y: Array
    weights: Array | None
    groups: Array | None

    @classmethod
    def read(cls, X: Container, y: Data, sample_weight: Data, groups: Container) -> Self:
        common_rows(X=X)
        n_rows, classes = common_rows(X=X, y=y, groups=groups), class_strata(y)
        weights = read_weights(sample_weight, n_rows, zero_ok=False)
        if groups is not None:
            grouping = group_strata(groups)
            groups = take(grouping.labels, grouping.codes)
        return cls(X.tocsr() if is_sparse(X) else X, take(classes.labels, classes.codes), weights, groups)

    def __len__(self) -> int:
        return len(self.y)

    def __sklearn_clone__(self) -> Self:
        return self  # a search would otherwise copy all the rows for every fit

    def take(self, rows: Array) -> "Dataset":
        weights, groups = (None if each is None else take(each, rows) for each in (self.weights, self.groups))
        return Dataset(take_rows(self.X, rows), take(self.y, rows), weights, groups)

    @cached_property
    def classes(self) -> Strata:
        return class_strata(self.y)

    @cached_property
    def grouping(self) -> Strata | None:
        return None if self.groups is None else group_strata(self.groups)

    def class_counts(self, rows: Array) -> Array:
        return count_codes(take(self.classes.codes, rows), len(self.classes))


@dataclass(frozen=True)
class Divider:
    """Divides datasets at random, or without `rng` in the order of their rows. No group is divided."""

    rng: RandomState | None
    stratify: bool

    def test_split(self, data: Dataset, test_size: float) -> Split:
        """The rows to learn from, which have every class, and the rows to test on."""
        rest, test = self._hold_out(data, "test_size", test_size)
        if not (counts := data.class_counts(rest)).all():
            raise ValueError(
                f"All {data.classes.counts[counts.argmin()]} rows of class "
                f"{shown(data.classes.labels[counts.argmin()])} are among the {len(test)} test rows, so no "
                "model could learn it. Shuffle and stratify, or leave the class out."
            )
        return rest, test

    def tuning_splits(self, data: Dataset, cv: Any) -> list[Split]:
        """The splits that `cv` stands for: a splitter, a number of folds or the size of one tuning set."""
        if hasattr(cv, "split"):
            splits = [_checked(data, cv, *split) for split in cv.split(data.X, data.y, data.groups)]
        elif isinstance(cv, Integral):
            splits = self._folds(data, int(cv))
        else:
            splits = [self._hold_out(data, "cv", cv)]
        usable = [split for split in splits if np.count_nonzero(data.class_counts(split[0])) > 1]
        if not usable:
            raise ValueError(f"None of the {len(splits)} tuning splits has two classes to train on.")
        if lost := len(splits) - len(usable):
            warn(f"{lost} of the {len(splits)} tuning splits have one class to train on, and are left out.")
        return usable

    def _hold_out(self, data: Dataset, name: str, size: float) -> Split:
        sizes = sizes_with_rest(len(data), "tune_and_test", {name: size})
        classes = data.classes if self.stratify else None
        rest, held = divide_rows(len(data), sizes, classes, data.grouping, self.rng)
        return as_positions(rest), as_positions(held)

    def _folds(self, data: Dataset, n_folds: int) -> list[Split]:
        check_fold_count(n_folds, len(data) - (self.rng is None), "rows that are left to tune on")
        if self.rng is None:
            size = len(data) // (n_folds + 1)
            _, *later = ordered_parts([len(data) - n_folds * size, *[size] * n_folds], data.grouping)
            return [(np.arange(int(rows[0])), as_positions(rows)) for rows in later]
        classes = data.classes if self.stratify else None
        try:
            if data.grouping is not None:
                folds = divide_groups(data.grouping, classes, [1] * n_folds, n_folds, self.rng)
            elif classes is not None:
                refuse_rare_class(classes, classes.counts, n_folds, "row")
                folds = stratified_folds(classes, n_folds, self.rng)
            else:
                folds = plain_folds(len(data), n_folds, self.rng)
        except ValueError as error:
            raise ValueError(f"cv={n_folds} is too many for the rows outside the test set. {error}") from None
        return list(fold_splits(folds, n_folds))


def _checked(data: Dataset, cv: Any, train: Data, tune: Data) -> Split:
    """A split from the user's splitter, if it is within the rows and divides no group."""
    train, tune = np.asarray(train), np.asarray(tune)
    for rows in (train, tune):
        if rows.dtype.kind not in "iu" or not rows.size or rows.min() < 0 or rows.max() >= len(data):
            raise ValueError(
                f"{type(cv).__name__} must give row numbers below {len(data)} for both sides of each "
                "split: cv divides only the rows that are left once the test rows are held out."
            )
    refuse_divided_groups(None if data.grouping is None else data.grouping.codes, cv, (train, tune))
    return train, tune


def refuse_divided_groups(codes: Array | None, cv: Any, split: Split) -> None:
    """Raise if rows with one of the groups' `codes` lie on both sides of a split that `cv` gave."""
    if codes is not None and len(divided := np.intersect1d(codes[split[0]], codes[split[1]])):
        raise ValueError(
            f"{type(cv).__name__} puts {len(divided)} group(s) on both sides of a split. "
            "Give cv a number of folds, or a splitter that uses groups."
        )
