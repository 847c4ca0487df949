"""Class labels as their ranks."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError

from fastml._inputs.column_type import Column
from fastml._inputs.columns import read_column
from fastml._inputs.labels import encode_column, factorize_column
from fastml._inputs.vectors import shown
from fastml._primitives.counting.factorize import MISSING, UNKNOWN, recode
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn
from fastml.preprocessing._encoding.categories import split_missing, take_categories, value_at, with_missing


class LabelEncoder(Stored, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Replace each label of one column by its rank, from 0.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted. NaN, last, stands for all missing values.
    feature_groups_ : list of str
        The name of the one input: that of the series given to `fit`, or else "y".

    Examples
    --------
    >>> from fastml.preprocessing import LabelEncoder
    >>> encoder = LabelEncoder()
    >>> encoder.fit_transform(["spam", "ham", "spam"])
    array([1, 0, 1])
    >>> encoder.inverse_transform([0, 0, 1]).tolist()
    ['ham', 'ham', 'spam']
    """

    classes_: Array
    feature_groups_: list[str]

    def fit(self, y: Data) -> Self:
        """Find the distinct labels.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The labels.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._learn(y)
        return self

    def fit_transform(self, y: Data) -> Array:
        """Find the distinct labels, and encode them.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The labels.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each label's position in `classes_`.
        """
        return self._ranks(self._learn(y))

    def transform(self, y: Data) -> Array:
        """Encode labels that `fit` has seen.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The labels.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each label's position in `classes_`.
        """
        self._check_fitted()
        column, present = _read(y), split_missing(self.classes_)[0]
        codes = encode_column(column, present)
        highest_unseen = UNKNOWN if len(present) < len(self.classes_) else MISSING
        if codes.min(initial=0) <= highest_unseen:
            row = int((codes <= highest_unseen).argmax())
            raise ValueError(f"y holds {shown(value_at(column, row))} at row {row}, a label not seen in fit.")
        return self._ranks(codes)

    def inverse_transform(self, y: Data) -> Array:
        """Give the label of each rank.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            Positions in `classes_`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        self._check_fitted()
        column, n_classes = _read(y), len(self.classes_)
        ranks = encode_column(column, np.arange(n_classes))
        if ranks.min(initial=0) < 0:
            row = int((ranks < 0).argmax())
            value = shown(value_at(column, row))
            raise ValueError(f"y holds {value} at row {row}, but the ranks are 0 to {n_classes - 1}.")
        return take_categories(self.classes_, ranks)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """Name the one output, like the input.

        Parameters
        ----------
        input_features : list of one str, optional
            The input's name; by default, the one seen in `fit`.

        Returns
        -------
        ndarray of shape (1,)
            The name.
        """
        self._check_fitted()
        names = np.array(self.feature_groups_ if input_features is None else input_features, object)
        if names.shape != (1,):
            raise ValueError(f"input_features must list one name, got {input_features!r}.")
        return names

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.one_d_labels = True
        return tags

    def _learn(self, y: Data) -> Array:
        classes, codes = factorize_column(_read(y))
        if codes.min(initial=0) == MISSING:
            classes = with_missing(classes)
        elif isinstance(y, list | tuple) and set(map(type, classes)) == {str}:
            text = classes.astype(str)
            classes = text if (text == classes).all() else classes  # NumPy's strings drop trailing NULs
        name = getattr(y, "name", None)
        self.classes_, self.feature_groups_ = classes, [name if isinstance(name, str) and name else "y"]
        return codes

    def _ranks(self, codes: Array) -> Array:
        n_classes = len(self.classes_)
        return recode(codes, np.arange(n_classes), missing=n_classes - 1)

    def _check_fitted(self) -> None:
        if "classes_" not in vars(self):
            raise NotFittedError("This LabelEncoder instance is not fitted yet. Call fit first.")


def _read(y: Data) -> Column:
    column = read_column(y, "y")
    if len(getattr(y, "shape", ())) == 2:
        warn("y is a table of one column, where a vector was expected.", DataConversionWarning)
    return column
