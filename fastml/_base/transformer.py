"""The base of every transformer."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError

from fastml._inputs.parameters import Rule, check_parameters
from fastml._inputs.tables import Source, check_names
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn

# The input of the `fit_transform` under way, so that its two halves read it once.
_shared_input: ContextVar[tuple[Data, Source | None]] = ContextVar("shared_input", default=(None, None))


def _open(X: Data, *, empty_ok: bool = False) -> Source:
    data, source = _shared_input.get()
    return source if source is not None and data is X else Source(X, empty_ok=empty_ok)


def _made_unique(names: Array) -> Array:
    """The names, with ".1", ".2" and so on after each repeat of an earlier one."""
    taken, repeats = set(names), Counter[str]()
    if len(taken) == len(names):
        return names
    unique = names.copy()
    for k, name in enumerate(names):
        while repeats[name] and unique[k] in taken:
            unique[k] = f"{name}.{repeats[name]}"
            repeats[name] += 1
        repeats[name] = repeats[name] or 1
        taken.add(unique[k])
    return unique


class Transformer(Stored, TransformerMixin, BaseEstimator):
    """Parameter checks, feature names, column reading, and a `fit` that succeeds or changes nothing.

    A subclass writes `fit` inside `_fitting` and starts `transform` with `_read`. It overrides
    `_names_out` unless each input gives one output. scikit-learn adds `set_output`.
    """

    _rules: ClassVar[Mapping[str, Rule]] = {}
    _allows_nan: ClassVar[bool] = True
    _allows_sparse: ClassVar[bool] = False
    _requires_y: ClassVar[bool] = False
    _preserves_dtype: ClassVar[Sequence[str]] = ("float64", "float32")

    n_features_in_: int
    feature_names_in_: Array

    def fit_transform(self, X: Data, y: Data = None, **fit_params: Any) -> Any:
        """Fit to the rows, then transform them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,), optional
            Passed to `fit`.
        **fit_params : dict
            Passed to `fit`.

        Returns
        -------
        table of shape (n_samples, n_features_out)
            What `transform` gives.
        """
        # A user's subclass may change X between the two halves.
        ours = type(self).__module__.startswith("fastml.")
        token = _shared_input.set((X, _open(X) if ours else None))
        try:
            fitted = self.fit(X, **fit_params) if y is None else self.fit(X, y, **fit_params)
            return fitted.transform(X)
        finally:
            _shared_input.reset(token)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """Name the output columns. A generated name that repeats gets a suffix such as ".1".

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the inputs; by default those seen in `fit`, or x0, x1 and so on.

        Returns
        -------
        ndarray of shape (n_features_out,)
            The names.
        """
        names_in = self._names_in(input_features)
        names_out = self._names_out(names_in)
        return names_in if names_out is names_in else _made_unique(np.asarray(names_out, dtype=object))

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allows_nan
        tags.input_tags.sparse = self._allows_sparse
        tags.target_tags.required = self._requires_y
        tags.transformer_tags.preserves_dtype = list(self._preserves_dtype)
        return tags

    @property
    def _names(self) -> list[str] | None:
        """The names of the columns seen in `fit`, if they had any."""
        return self.feature_names_in_.tolist() if "feature_names_in_" in vars(self) else None

    def _names_out(self, names_in: Array) -> Sequence[str] | Array:
        return names_in

    def _names_in(self, input_features: Data = None) -> Array:
        """The names of the input columns: those given, those seen in `fit`, or x0, x1 and so on."""
        self._check_fitted()
        seen = vars(self).get("feature_names_in_")
        if input_features is None:
            names = [f"x{j}" for j in range(self.n_features_in_)] if seen is None else seen
            return np.array(names, dtype=object)
        given = np.asarray(input_features, dtype=object)
        # scikit-learn's estimator checks require the wording of the errors in this file.
        if seen is not None and not np.array_equal(given, seen):
            raise ValueError("input_features is not equal to feature_names_in_, the names seen in fit.")
        if len(given) != self.n_features_in_:
            raise ValueError(
                f"input_features should have length equal to number of features ({self.n_features_in_}), "
                f"got {len(given)}."
            )
        return given

    def _fitting(self, X: Data, y: Data = None, *, resume: bool = False) -> AbstractContextManager[Source]:
        """Check the parameters, forget the last fit and open `X`. If the block fails, undo it all.

        With `resume`, for `partial_fit`, an earlier fit is kept and `X` must match it. The block
        must assign new attributes and leave the old ones' contents alone.
        """
        check_parameters(self, self._rules)
        if y is None and self._requires_y:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        resume = resume and self.__sklearn_is_fitted__()
        return self._undoing_failure(self._read(X, empty_ok=False) if resume else _open(X), resume)

    @contextmanager
    def _undoing_failure(self, source: Source, resume: bool) -> Iterator[Source]:
        state = self.__dict__
        before = state.copy()
        try:
            if not resume:
                for name in before:
                    if name.endswith("_") and not name.startswith("__"):
                        del state[name]
                self.n_features_in_ = source.shape[1]
                if source.names is not None:
                    self.feature_names_in_ = np.array(source.names, dtype=object)
            yield source
        except BaseException:
            state.clear()
            state.update(before)
            raise

    def _output_library(self) -> str:
        """What `set_output` asks for: "pandas", "polars" or "default". Such a frame is passed on as it is."""
        chosen: str | None = vars(self).get("_sklearn_output_config", {}).get("transform")
        return chosen or get_config()["transform_output"]

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call fit first.")

    def _read(self, X: Data, *, empty_ok: bool = True) -> Source:
        """Open an input whose columns must be those of `fit`. It may have no rows, as a partition may."""
        self._check_fitted()
        source, seen = _open(X, empty_ok=empty_ok), self._names
        if seen is not None and source.names is not None:
            heading = "The feature names should match those that were passed during fit."
            check_names(seen, source.names, heading)
        elif seen is not None or source.names is not None:
            has, had = ("has", "without") if seen is None else ("does not have valid", "with")
            warn(f"X {has} feature names, but {type(self).__name__} was fitted {had} feature names")
        return self._check_width(source, self.n_features_in_)

    def _read_output(self, X: Data, width: int | None = None) -> Source:
        """Open the input of `inverse_transform`, which has `width` columns; by default, as in `fit`."""
        self._check_fitted()
        source = self._check_width(Source(X, empty_ok=True), self.n_features_in_ if width is None else width)
        if source.names is not None:
            given = self.get_feature_names_out().tolist()
            # Names that were made up for an array bind only a frame that uses them.
            if self._names is not None or set(given) == set(source.names):
                check_names(given, source.names, "The feature names should match those that transform gives.")
        return source

    def _check_width(self, source: Source, width: int) -> Source:
        if source.shape[1] != width:
            raise ValueError(
                f"X has {source.shape[1]} features, but {type(self).__name__} is expecting {width} "
                "features as input."
            )
        return source
