"""Splitters whose test sets partition the rows."""

from typing import Any

import numpy as np
from numpy.random import RandomState
from sklearn import model_selection as reference

from fastml._inputs.parameters import having, integer, read_random_state
from fastml._inputs.rows import common_rows
from fastml._inputs.strata import class_strata, group_strata
from fastml._inputs.vectors import shown
from fastml._primitives.shuffling.folds import (
    empty_folds,
    fold_splits,
    group_folds,
    plain_folds,
    stratified_folds,
)
from fastml._primitives.shuffling.strata import Strata
from fastml._primitives.shuffling.stratified_groups import stratified_group_folds
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn
from fastml.model_selection._parts import warn_of_absent_class
from fastml.model_selection._splitter import NeedsLabels, Splits, Splitter

_N_SPLITS = integer(2)


class FoldSplitter(Splitter):
    """A splitter that gives each row one test fold."""

    shuffle: bool

    def _folds(self, n_rows: int, y: Data, groups: Data) -> Array:
        raise NotImplementedError

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Splits:
        return fold_splits(self._folds(n_rows, y, groups), self.n_splits)

    def _rng(self) -> RandomState | None:
        return read_random_state(self.random_state) if self.shuffle else None


def check_fold_count(n_splits: int, available: int, what: str) -> None:
    _N_SPLITS.check(n_splits, "n_splits", "a k-fold splitter")
    if n_splits > available:
        raise ValueError(f"Cannot make {n_splits} folds from {available} {what}.")


def _read_fold_classes(y: Data, n_splits: int) -> Strata:
    classes = class_strata(y)
    check_fold_count(n_splits, len(classes.codes), "rows")
    check_fold_count(n_splits, classes.counts.max(), "rows, which is all that the largest class has")
    if classes.counts[rarest := classes.counts.argmin()] < n_splits:
        warn(
            f"Class {shown(classes.labels[rarest])} has only {classes.counts[rarest]} rows, "
            f"so some of the {n_splits} test folds will lack it."
        )
    return classes


class KFold(FoldSplitter, reference.KFold):
    """Cut the rows into k folds, and test on each in turn. A seed gives scikit-learn's splits.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2. The first ``n_samples % n_splits`` have one row more.
    shuffle : bool, default=False
        Whether rows join the folds at random, or in consecutive stretches.
    random_state : int, RandomState, Generator or None, default=None
        The source of the shuffle.

    Examples
    --------
    >>> for train, test in KFold(3).split(range(7)):
    ...     print(train, test)
    [3 4 5 6] [0 1 2]
    [0 1 2 5 6] [3 4]
    [0 1 2 3 4] [5 6]
    """

    def _folds(self, n_rows: int, y: Data, groups: Data) -> Array:
        check_fold_count(self.n_splits, n_rows, "rows")
        return plain_folds(n_rows, self.n_splits, self._rng())


class StratifiedKFold(NeedsLabels, FoldSplitter, reference.StratifiedKFold):
    """K folds that each have the classes in proportion. A seed gives scikit-learn's splits.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    shuffle : bool, default=False
        Whether each class's rows join the folds at random, or in consecutive stretches.
    random_state : int, RandomState, Generator or None, default=None
        The source of the shuffle.

    Examples
    --------
    >>> y = ["no", "no", "no", "no", "yes", "yes"]
    >>> for train, test in StratifiedKFold(2).split(y, y):
    ...     print(train, test)
    [2 3 5] [0 1 4]
    [0 1 4] [2 3 5]
    """

    def _folds(self, n_rows: int, y: Data, groups: Data) -> Array:
        return stratified_folds(_read_fold_classes(y, self.n_splits), self.n_splits, self._rng())


class GroupKFold(FoldSplitter, reference.GroupKFold):
    """K folds of whole groups. A seed gives scikit-learn's splits.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, from 2 to the number of groups.
    shuffle : bool, default=False
        If true, the folds get equal numbers of random groups; if not, nearly equal numbers of rows.
    random_state : int, RandomState, Generator or None, default=None
        The source of the shuffle.

    Examples
    --------
    >>> patients = ["ann", "bo", "ann", "cy"]
    >>> for train, test in GroupKFold(2).split(patients, groups=patients):
    ...     print(train, test)
    [1 3] [0 2]
    [0 2] [1 3]
    """

    _uses_groups = True

    def _folds(self, n_rows: int, y: Data, groups: Data) -> Array:
        strata = group_strata(groups)
        check_fold_count(self.n_splits, len(strata), "groups")
        return group_folds(strata, self.n_splits, self._rng())


class StratifiedGroupKFold(FoldSplitter, reference.StratifiedGroupKFold):
    """K folds of whole groups, with the classes nearly in proportion. A seed gives scikit-learn's splits.

    It warns if a test fold is left without a class.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, from 2 to the number of groups.
    shuffle : bool, default=False
        Whether equally lopsided groups are placed in random order, or in sorted order.
    random_state : int, RandomState, Generator or None, default=None
        The source of the shuffle.

    Examples
    --------
    >>> y, patients = [1, 1, 0, 0, 1, 0], ["ann", "ann", "bo", "bo", "cy", "di"]
    >>> for train, test in StratifiedGroupKFold(2).split(y, y, patients):
    ...     print(train, test)
    [2 3 4] [0 1 5]
    [0 1 5] [2 3 4]
    """

    _uses_groups = True

    def _folds(self, n_rows: int, y: Data, groups: Data) -> Array:
        classes, strata = _read_fold_classes(y, self.n_splits), group_strata(groups)
        check_fold_count(self.n_splits, len(strata), "groups")
        folds, counts = stratified_group_folds(classes, strata, self.n_splits, self._rng())
        warn_of_absent_class(classes, counts, "Use fewer folds.")
        return folds


class RepeatedKFold(Splitter, reference.RepeatedKFold):
    """Shuffled `KFold`, several times over. A seed gives scikit-learn's splits.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    n_repeats : int, default=10
        The number of shuffles.
    random_state : int, RandomState, Generator or None, default=None
        The source of the shuffles.

    Examples
    --------
    >>> [test for _, test in RepeatedKFold(n_splits=2, n_repeats=2, random_state=0).split(range(4))]
    [array([2, 3]), array([0, 1]), array([0, 2]), array([1, 3])]
    """

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Splits:
        n_splits, rng = self.cvargs["n_splits"], read_random_state(self.random_state)
        check_fold_count(n_splits, n_rows, "rows")
        for _ in range(self.n_repeats):
            yield from fold_splits(plain_folds(n_rows, int(n_splits), rng), n_splits)


class RepeatedStratifiedKFold(NeedsLabels, reference.RepeatedStratifiedKFold):
    """Shuffled `StratifiedKFold`, several times over. A seed gives scikit-learn's splits.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2.
    n_repeats : int, default=10
        The number of shuffles.
    random_state : int, RandomState, Generator or None, default=None
        The source of the shuffles.

    Examples
    --------
    >>> y = [0, 0, 1, 1]
    >>> cv = RepeatedStratifiedKFold(n_splits=2, n_repeats=3, random_state=0)
    >>> [sum(y[row] for row in test) for _, test in cv.split(y, y)]
    [1, 1, 1, 1, 1, 1]
    """

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Splits:
        n_splits, rng = self.cvargs["n_splits"], read_random_state(self.random_state)
        classes = _read_fold_classes(y, n_splits)
        for _ in range(self.n_repeats):
            yield from fold_splits(stratified_folds(classes, int(n_splits), rng), n_splits)


def fold_ids(cv: Any, X: Data, y: Data = None, groups: Data = None) -> Array:
    """Each row's test fold: a whole cross-validation in one byte a row.

    Parameters
    ----------
    cv : splitter or int
        Any splitter whose test sets partition the rows. A number means an unshuffled `KFold`.
    X : array, frame, sparse matrix or list
        The data, as `cv.split` takes it.
    y : array-like of shape (n_samples,), optional
        The labels, for a stratified splitter.
    groups : array-like of shape (n_samples,), optional
        Each row's group, for a group splitter.

    Returns
    -------
    ndarray of shape (n_samples,)
        The number of the split that tests each row, in the smallest unsigned type that holds it.

    Examples
    --------
    >>> fold_ids(KFold(3), range(7))
    array([0, 0, 0, 1, 1, 2, 2], dtype=uint8)
    """
    (integer(2) | having("split", "get_n_splits")).check(cv, "cv", "fold_ids")
    cv = cv if hasattr(cv, "split") else KFold(cv)
    n_rows = common_rows(X=X, y=y, groups=groups)
    # By exact type, since a subclass may split in another way.
    if type(cv) in (KFold, StratifiedKFold, GroupKFold, StratifiedGroupKFold):
        cv._warn_if_unused(groups)
        return cv._folds(n_rows, y, groups)
    folds, tested = empty_folds(n_rows, cv.get_n_splits(X, y, groups)), np.zeros(n_rows, bool)
    refusal = f"The test sets of {type(cv).__name__} do not partition the {n_rows} rows"
    for fold, (_, test) in enumerate(cv.split(X, y, groups)):
        if (again := np.count_nonzero(tested[test])) > 0:
            raise ValueError(f"{refusal}: split {fold} tests {again} that an earlier split tested.")
        folds[test], tested[test] = fold, True
    if not tested.all():
        raise ValueError(f"{refusal}: no split tests {n_rows - np.count_nonzero(tested)} of them.")
    return folds
