"""The scalers that stand on each column's extremes."""

import operator
from typing import Any

import numpy as np

from fastml._inputs.parameters import BOOLEAN, Rule, real
from fastml._primitives.moments.moments import ColumnMoments
from fastml._runtime.types import Array, Data
from fastml.preprocessing._scaling.affine import Ends, checked_range, divisors, rescale
from fastml.preprocessing._scaling.base import MomentScaler, is_range

_RANGE = Rule("a pair of finite numbers, the smaller first", is_range(real(), operator.lt))


class MinMaxScaler(MomentScaler):
    """Map the range of each column onto a given range.

    The smallest and largest training values land exactly on its ends, and a constant column on the
    lower one. Missing values are skipped in `fit` and stay missing.

    Parameters
    ----------
    feature_range : (float, float), default=(0, 1)
        The range of the output.
    copy : bool, default=True
        If False, `transform` overwrites a contiguous float array.
    clip : bool, default=False
        Keep new values inside `feature_range`.

    Attributes
    ----------
    data_min_, data_max_, data_range_ : ndarray of shape (n_features,)
        The extremes of each column, and their difference.
    scale_, min_ : ndarray of shape (n_features,)
        The map, written as ``X * scale_ + min_``.
    n_samples_seen_ : int
        The number of rows.

    Examples
    --------
    >>> from fastml.preprocessing import MinMaxScaler
    >>> MinMaxScaler().fit_transform([[21], [30], [46]]).ravel()
    array([0.  , 0.36, 1.  ])
    """

    _rules = {"feature_range": _RANGE, "copy": BOOLEAN, "clip": BOOLEAN}

    def __init__(
        self, feature_range: tuple[float, float] = (0, 1), *, copy: bool = True, clip: bool = False
    ) -> None:
        self.feature_range = feature_range
        self.copy = copy
        self.clip = clip

    def transform(self, X: Data) -> Array:
        """Scale each column.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The scaled values.
        """
        table, (low, high) = self._read(X).dense(), self._ends
        ends = Ends(low, high, floor=low, ceiling=high) if self.clip else Ends(low, high)
        return rescale(table, self.data_min_, self._divisor, self.copy, ends)

    def inverse_transform(self, X: Data) -> Array:
        """Undo `transform`, apart from any clipping.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Output of `transform`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The values in their original units.
        """
        table = self._read_output(X).dense()
        return rescale(table, self.data_min_, self._divisor, self.copy, Ends(*self._ends), inverse=True)

    def _derive(self, moments: ColumnMoments) -> None:
        low, high = self._ends = float(self.feature_range[0]), float(self.feature_range[1])
        self.n_samples_seen_ = moments.n_rows
        self.data_min_, self.data_max_ = moments.min, moments.max
        self.data_range_ = checked_range(self.data_min_, self.data_max_, self._names)
        self._divisor = divisors(self.data_range_, self.data_max_)
        with np.errstate(over="ignore", invalid="ignore"):
            self.scale_ = (high - low) / self._divisor
            self.min_ = low - self.data_min_ * self.scale_


class MaxAbsScaler(MomentScaler):
    """Divide each column by its largest magnitude.

    Zeros stay zero, so sparse input stays sparse. Missing values are skipped in `fit` and stay missing.

    Parameters
    ----------
    copy : bool, default=True
        If False, `transform` overwrites a contiguous float array or sparse matrix.
    clip : bool, default=False
        Keep new values between -1 and 1.

    Attributes
    ----------
    max_abs_ : ndarray of shape (n_features,)
        The largest magnitude in each column.
    scale_ : ndarray of shape (n_features,)
        The same, with 1 in place of 0.
    n_samples_seen_ : int
        The number of rows.

    Examples
    --------
    >>> from fastml.preprocessing import MaxAbsScaler
    >>> MaxAbsScaler().fit_transform([[-4], [0], [1]]).ravel()
    array([-1.  ,  0.  ,  0.25])
    """

    _rules = {"copy": BOOLEAN, "clip": BOOLEAN}
    _allows_sparse = True
    _reads_spread = False

    def __init__(self, *, copy: bool = True, clip: bool = False) -> None:
        self.copy = copy
        self.clip = clip

    def transform(self, X: Data) -> Any:
        """Scale each column.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features)
            The scaled values.
        """
        ends = Ends(floor=-1.0, ceiling=1.0) if self.clip else Ends()
        return rescale(self._read(X).numbers(), None, self.scale_, self.copy, ends)

    def inverse_transform(self, X: Data) -> Any:
        """Undo `transform`, apart from any clipping.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Output of `transform`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features)
            The values in their original units.
        """
        return rescale(self._read_output(X).numbers(), None, self.scale_, self.copy, inverse=True)

    def _derive(self, moments: ColumnMoments) -> None:
        self.n_samples_seen_ = moments.n_rows
        self.max_abs_ = np.maximum(np.abs(moments.min), np.abs(moments.max))
        self.scale_ = divisors(self.max_abs_, self.max_abs_)
