"""What all the splitters share."""

from collections.abc import Iterator
from typing import Any, ClassVar

from fastml._inputs.rows import common_rows
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn

type Splits = Iterator[tuple[Array, Array]]

_SKLEARN_HOOKS = {
    "_find_best_fold",
    "_iter_indices",
    "_iter_test_indices",
    "_iter_test_masks",
    "_make_test_folds",
}


class Splitter:
    """Goes before the scikit-learn class of the same name, which keeps the parameters, `repr` and routing."""

    _uses_groups: ClassVar[bool] = False
    n_splits: int
    random_state: Any

    def split(self, X: Data, y: Data = None, groups: Data = None) -> Splits:
        """Generate the training rows and the test rows of each split.

        Parameters
        ----------
        X : array, frame, sparse matrix or list
            Only its number of rows is used.
        y : array-like of shape (n_samples,), optional
            The labels, which a stratified splitter needs.
        groups : array-like of shape (n_samples,), optional
            Each row's group, which a group splitter needs.

        Returns
        -------
        iterator of (ndarray, ndarray)
            The numbers of each split's training rows and test rows.
        """
        if _overrides_hook(type(self)):
            return super().split(X, y, groups)  # type: ignore[misc]
        self._warn_if_unused(groups)
        return self._checked_splits(X, y, groups)

    def _warn_if_unused(self, groups: Data) -> None:
        if groups is not None and not self._uses_groups:
            warn(f"{type(self).__name__} ignores groups, so a group can lie on both sides of a split.")

    def _checked_splits(self, X: Data, y: Data, groups: Data) -> Splits:
        yield from self._splits(common_rows(X=X, y=y, groups=groups), y, groups)

    def _splits(self, n_rows: int, y: Data, groups: Data) -> Splits:
        raise NotImplementedError


class NeedsLabels(Splitter):
    """A splitter that cannot do without `y`."""

    def split(self, X: Data, y: Data, groups: Data = None) -> Splits:  # type: ignore[override]
        return super().split(X, y, groups)

    split.__doc__ = Splitter.split.__doc__


def _overrides_hook(kind: type) -> bool:
    """Whether a user's subclass chooses its rows in a method that only scikit-learn's `split` calls."""
    return any(
        _SKLEARN_HOOKS & vars(base).keys()
        for base in kind.__mro__
        if not base.__module__.startswith("sklearn.")
    )
