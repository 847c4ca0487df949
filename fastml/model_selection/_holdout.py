"""Holding rows out at random: once, repeatedly, or as a tuning set and a test set."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import model_selection as reference

from fastml._inputs.parameters import ARRAY_LIKE, BOOLEAN, NONE, RANDOM_STATE, read_random_state
from fastml._inputs.rows import common_rows, take_rows
from fastml._inputs.strata import group_strata, row_strata
from fastml._inputs.tables import is_sparse
from fastml._primitives.arrays.take import as_positions
from fastml._primitives.counting.factorize import recode
from fastml._primitives.shuffling.folds import rows_by_part
from fastml._primitives.shuffling.strata import Strata
from fastml._runtime.types import Container, Data
from fastml.model_selection._parts import divide_rows, sizes_with_rest, train_test_sizes
from fastml.model_selection._splitter import NeedsLabels, Splits, Splitter


class HoldOutSplitter(Splitter):
    """A splitter whose splits are independent draws."""

    train_size: Any
    test_size: Any
    _default_test_size: float

    def _draws(self, total: int, classes: Strata | None = None, unit: str = "rows") -> Splits:
        owner = type(self).__name__
        sizes = train_test_sizes(total, self.train_size, self.test_size, self._default_test_size, owner, unit)
        rng = read_random_state(self.random_state)
        for _ in range(self.n_splits):
            train, test = divide_rows(total, sizes, classes, None, rng, like_sklearn=True)
            yield as_positions(train), as_positions(test)


class ShuffleSplit(HoldOutSplitter, reference.ShuffleSplit):
    """Hold out random rows, several times over. A seed gives scikit-learn's splits.

    Parameters
    ----------
    n_splits : int, default=10
        The number of independent splits.
    test_size : float or int, optional
        A fraction of the rows, rounded up, or a number. By default, the rows that `train_size`
        leaves, or 0.1 without that.
    train_size : float or int, optional
        A fraction of the rows, rounded down, or a number. By default, all that are not tested.
    random_state : int, RandomState, Generator or None, default=None
        The source of the draws.

    Examples
    --------
    >>> next(ShuffleSplit(test_size=2, random_state=0).split(range(6)))
    (array([1, 3, 0, 4]), array([5, 2]))
    """

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Splits:
        return self._draws(n_rows)


class StratifiedShuffleSplit(NeedsLabels, HoldOutSplitter, reference.StratifiedShuffleSplit):
    """`ShuffleSplit` with the classes in proportion. A seed gives scikit-learn's splits.

    If `y` has several columns, each of its distinct rows is a class.

    Parameters
    ----------
    n_splits : int, default=10
        The number of independent splits.
    test_size : float or int, optional
        A fraction of the rows, rounded up, or a number. By default, the rows that `train_size`
        leaves, or 0.1 without that.
    train_size : float or int, optional
        A fraction of the rows, rounded down, or a number. By default, all that are not tested.
    random_state : int, RandomState, Generator or None, default=None
        The source of the draws.

    Examples
    --------
    >>> import numpy as np
    >>> y = np.array([0] * 8 + [1] * 4)
    >>> train, test = next(StratifiedShuffleSplit(test_size=0.25, random_state=0).split(y, y))
    >>> np.bincount(y[test])
    array([2, 1])
    """

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Splits:
        return self._draws(n_rows, row_strata(y, "y"))


class GroupShuffleSplit(HoldOutSplitter, reference.GroupShuffleSplit):
    """Hold out random groups, several times over. A seed gives scikit-learn's splits.

    Parameters
    ----------
    n_splits : int, default=5
        The number of independent splits.
    test_size : float or int, optional
        A fraction of the groups, rounded up, or a number of groups. By default, those that
        `train_size` leaves, or 0.2 without that.
    train_size : float or int, optional
        A fraction of the groups, rounded down, or a number. By default, all that are not tested.
    random_state : int, RandomState, Generator or None, default=None
        The source of the draws.

    Examples
    --------
    >>> patients = ["ann", "bo", "ann", "cy", "cy"]
    >>> next(GroupShuffleSplit(test_size=1, random_state=0).split(patients, groups=patients))
    (array([0, 1, 2]), array([3, 4]))
    """

    _uses_groups = True

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Splits:
        strata = group_strata(groups)
        for train_groups, test_groups in self._draws(len(strata), unit="groups"):
            sides = np.full(len(strata), 2, np.uint8)  # 2 is neither
            sides[train_groups], sides[test_groups] = 0, 1
            train, test, _ = rows_by_part(recode(strata.codes, sides, 2), 3)
            yield as_positions(train), as_positions(test)


def train_test_split(
    *arrays: Data,
    test_size: float | None = None,
    train_size: float | None = None,
    random_state: Any = None,
    shuffle: bool = True,
    stratify: Data = None,
) -> list[Container]:
    """Split arrays into training rows and test rows. A seed gives scikit-learn's split.

    Parameters
    ----------
    *arrays : arrays, frames, sparse matrices or lists
        All with the same number of rows.
    test_size : float or int, optional
        A fraction of the rows, rounded up, or a number. By default, the rows that `train_size`
        leaves, or 0.25 without that.
    train_size : float or int, optional
        A fraction of the rows, rounded down, or a number. By default, all that are not tested.
    random_state : int, RandomState, Generator or None, default=None
        The source of the draws.
    shuffle : bool, default=True
        If false, the first rows train and the next ones test.
    stratify : array-like, optional
        Classes to keep in proportion: one column, or several whose combinations count.

    Returns
    -------
    list
        The training part and the test part of each array, in its own kind of container. Sparse
        matrices come back as CSR.

    Examples
    --------
    >>> train_test_split(list("abcd"), [0, 0, 1, 1], test_size=0.5, stratify=[0, 0, 1, 1], random_state=0)
    [['b', 'c'], ['d', 'a'], [0, 1], [1, 0]]
    """
    n_rows = _check_request("train_test_split", arrays, stratify, None, shuffle, random_state)
    sizes = train_test_sizes(n_rows, train_size, test_size, 0.25, "train_test_split")
    return _divide(arrays, n_rows, sizes, stratify, None, shuffle, random_state, like_sklearn=True)


def train_tune_test_split(
    *arrays: Data,
    tune_size: float = 0.2,
    test_size: float = 0.2,
    stratify: Data = None,
    groups: Data = None,
    shuffle: bool = True,
    random_state: Any = None,
) -> list[Container]:
    """Split arrays into rows to learn from, rows to choose parameters on, and rows to test on.

    Parameters
    ----------
    *arrays : arrays, frames, sparse matrices or lists
        All with the same number of rows.
    tune_size, test_size : float or int, default=0.2
        A fraction of all the rows, rounded up, or a number of rows. The rest are for training.
    stratify : array-like, optional
        Classes to keep in proportion: one column, or several whose combinations count. Each
        part gets at least one row of each, so each needs three.
    groups : array-like of shape (n_samples,), optional
        Rows of one group stay in one part. The sizes still count rows, and are met as nearly as
        whole groups allow.
    shuffle : bool, default=True
        If false, the parts follow one another: training, tuning, test.
    random_state : int, RandomState, Generator or None, default=None
        The source of the draws.

    Returns
    -------
    list
        The training, tuning and test part of each array, in its own kind of container. Sparse
        matrices come back as CSR.

    Examples
    --------
    >>> train_tune_test_split(list("abcdefghij"), shuffle=False)
    [['a', 'b', 'c', 'd', 'e', 'f'], ['g', 'h'], ['i', 'j']]
    """
    n_rows = _check_request("train_tune_test_split", arrays, stratify, groups, shuffle, random_state)
    sizes = sizes_with_rest(n_rows, "train_tune_test_split", {"tune_size": tune_size, "test_size": test_size})
    return _divide(arrays, n_rows, sizes, stratify, groups, shuffle, random_state)


def _check_request(
    owner: str, arrays: Sequence[Data], stratify: Data, groups: Data, shuffle: bool, random_state: Any
) -> int:
    """The number of rows, if the arguments agree."""
    BOOLEAN.check(shuffle, "shuffle", owner)
    RANDOM_STATE.check(random_state, "random_state", owner)
    (ARRAY_LIKE | NONE).check(stratify, "stratify", owner)
    if not arrays:
        raise ValueError(f"{owner} needs at least one array to split.")
    if stratify is not None and not shuffle:
        raise ValueError("stratify needs shuffle=True: rows kept in order cannot also be in proportion.")
    named = {f"array {index}": array for index, array in enumerate(arrays)}
    if missing := [name for name, array in named.items() if array is None]:
        raise TypeError(f"{owner} cannot split {missing[0]}, which is None.")
    return common_rows(**named, stratify=stratify, groups=groups)


def _divide(
    arrays: Sequence[Container],
    n_rows: int,
    sizes: Sequence[int],
    stratify: Data,
    groups: Data,
    shuffle: bool,
    random_state: Any,
    *,
    like_sklearn: bool = False,
) -> list[Container]:
    classes = None if stratify is None else row_strata(stratify, "stratify")
    grouped = None if groups is None else group_strata(groups)
    rng = read_random_state(random_state) if shuffle else None
    parts = divide_rows(n_rows, sizes, classes, grouped, rng, like_sklearn=like_sklearn)
    arrays = [array.tocsr() if is_sparse(array) else array for array in arrays]
    return [take_rows(array, rows) for array in arrays for rows in parts]
