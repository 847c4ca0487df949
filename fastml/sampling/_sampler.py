"""The base of every sampler."""

import sys
from collections.abc import Mapping
from math import floor
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin

from fastml._inputs.columns import as_array, column_names, library_of
from fastml._inputs.parameters import Rule, check_parameters
from fastml._inputs.rows import common_rows, take_rows
from fastml._inputs.strata import class_strata
from fastml._inputs.tables import is_sparse
from fastml._primitives.arrays.take import as_positions
from fastml._primitives.shuffling.strata import Strata
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array, Container, Data


class Sampler(Stored, OneToOneFeatureMixin, BaseEstimator):
    """A subclass writes `_pick`, which returns row numbers and any further fitted attributes."""

    _rules: ClassVar[Mapping[str, Rule]]
    _requires_y: ClassVar[bool] = True
    # imbalanced-learn's ensembles read this, and hand their `sampling_strategy` to any other kind.
    _sampling_type: ClassVar[str] = "bypass"

    sample_indices_: Array

    def fit(self, X: Data, y: Data = None) -> Self:
        """Choose the rows, as `sample_indices_`, without copying any.

        Parameters
        ----------
        X : array, frame, sparse matrix or list of length n_samples
            The rows to choose from.
        y : array-like of shape (n_samples,), optional
            Their labels, or a one-hot table. A sampler that looks at classes needs them.

        Returns
        -------
        self
            The fitted sampler.
        """
        self._remember(X, self._choose(X, y))
        return self

    def fit_resample(self, X: Data, y: Data = None) -> tuple[Container, Container]:
        """Choose the rows, and return them.

        Parameters
        ----------
        X : array, frame, sparse matrix or list of length n_samples
            The rows to choose from.
        y : array-like of shape (n_samples,), optional
            Their labels, or a one-hot table. A sampler that looks at classes needs them.

        Returns
        -------
        X_resampled, y_resampled : array, frame, sparse matrix or list
            The chosen rows, each in the kind of container that it came in.
        """
        fitted = self._choose(X, y)
        rows = fitted["sample_indices_"]
        sample = take_rows(X, rows), None if y is None else take_rows(y, rows)
        self._remember(X, fitted)
        return sample

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "sampler"
        tags.input_tags.sparse = True
        tags.target_tags.required = self._requires_y
        return tags

    def _pick(self, X: Data, y: Data, n_rows: int) -> tuple[Array, dict[str, Any]]:
        raise NotImplementedError

    def _choose(self, X: Data, y: Data) -> dict[str, Any]:
        check_parameters(self, self._rules)
        if y is None and self._requires_y:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        rows, fitted = self._pick(X, y, common_rows(X=X, y=y))
        return {"sample_indices_": as_positions(rows), **fitted}

    def _remember(self, X: Container, fitted: dict[str, Any]) -> None:
        state = self.__dict__
        state.pop("n_features_in_", None)
        state.pop("feature_names_in_", None)
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if _is_list_of_rows(X):
            shape = len(X), len(X[0])
        if len(shape) == 2:
            state["n_features_in_"] = shape[1]
            if library_of(X) and set(map(type, names := column_names(X))) == {str}:
                state["feature_names_in_"] = np.array(names, object)
        state.update(fitted)


def _is_list_of_rows(data: Data) -> bool:
    return isinstance(data, list | tuple) and isinstance(data[0], list | tuple | np.ndarray)


def read_target(y: Data) -> Strata:
    """The classes of one column of labels, or of a one-hot table, whose labels are its column numbers."""
    if _is_list_of_rows(y):
        y = as_array(y, "y")
    shape: tuple[int, ...] = getattr(y, "shape", ())
    if len(shape) == 2 and shape[1] > 1:
        table = sparse.csr_array(y) if is_sparse(y) else np.asarray(y)
        ones = table == 1
        if (bad := (ones.sum(axis=1) != 1) | ((table != 0).sum(axis=1) != 1)).any():
            raise ValueError(
                f"y has {shape[1]} columns, so it must be one-hot, but row {bad.argmax()} is not."
            )
        y = ones.nonzero()[1]
    return class_strata(y)


def scaled(count: int, factor: float, *, divide: bool = False) -> int:
    """`count * factor` or `count / factor`, rounded down, but not because 0.57 is inexact in binary."""
    factor = float(str(factor)) if isinstance(factor, np.floating) else float(factor)
    return floor((count / factor if divide else count * factor) * (1 + 4 * sys.float_info.epsilon))


def refuse_oversize_sample(n_rows: int) -> None:
    refuse_oversize(16 * n_rows, f"A sample of {n_rows:,} rows")
