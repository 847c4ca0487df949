"""The scalers that stand on moments."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from fastml._base.transformer import Transformer
from fastml._inputs.parameters import BOOLEAN, Rule, real
from fastml._inputs.tables import Source
from fastml._inputs.vectors import read_weights, refuse_zero_weight
from fastml._primitives.arrays.table import SparseTable, Table, column_label
from fastml._primitives.moments.moments import ColumnMoments, check_variances, column_moments
from fastml._runtime.types import Array, Data
from fastml.preprocessing._scaling.affine import (
    checked_range,
    divisors,
    is_rounding,
    refuse_centering,
    standardize,
    unstandardize,
)

_NUMBER = real()
_RANGE = Rule(
    "a pair of finite numbers, the smaller first",
    lambda ends: (
        isinstance(ends, tuple | list)
        and len(ends) == 2
        and all(map(_NUMBER.allows, ends))
        and ends[0] < ends[1]
    ),
)


class _MomentScaler(Transformer, ABC):
    """Keeps the moments of all the rows seen, and derives the fitted attributes from them."""

    _reads_spread: ClassVar[bool] = True

    _moments: Array
    _weighted: bool

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn the scaling, skipping missing values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        return self._learn(X, None, resume=False)

    def partial_fit(self, X: Data, y: Data = None) -> Self:
        """Add a batch of rows to those already seen.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The batch.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        return self._learn(X, None, resume=True)

    def _learn(self, X: Data, sample_weight: Data, *, resume: bool) -> Self:
        resume = resume and self.__sklearn_is_fitted__()
        with self._fitting(X, resume=resume) as source:
            weights = read_weights(sample_weight, source.shape[0])
            if not resume:
                refuse_zero_weight(weights)
            table = self._table(source)
            moments = column_moments(table, weights)
            if resume:
                moments = ColumnMoments(self._moments, self._weighted).merged(moments)
            if self._reads_spread and isinstance(table, Table):
                table.check_resolved(moments.min, moments.max)
            self._adopt(moments)
        return self

    def _adopt(self, moments: ColumnMoments) -> None:
        """Finish the fit from the moments of all the rows."""
        self._moments, self._weighted = moments.states, moments.weighted
        self._derive(moments)

    def _table(self, source: Source) -> Table | SparseTable:
        return source.numbers() if self._allows_sparse else source.dense()

    @abstractmethod
    def _derive(self, moments: ColumnMoments) -> None:
        """Set the fitted attributes."""

    def _refuse(self, columns: Array, reason: str) -> None:
        if columns.any():
            raise ValueError(f"{column_label(self._names, int(columns.argmax()))} {reason}.")


class StandardScaler(_MomentScaler):
    """Give each column zero mean and unit variance.

    Missing values are skipped in `fit` and stay missing. The arithmetic is float64, and float32
    input gives float32 output.

    Parameters
    ----------
    copy : bool, default=True
        If False, `transform` overwrites a contiguous float array or sparse matrix.
    with_mean : bool, default=True
        Subtract the mean. Must be False for sparse input.
    with_std : bool, default=True
        Divide by the standard deviation.
    ddof : float, default=0
        The variance is taken over ``n - ddof``. Weights count as repeats.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,) or None
        None if neither `with_mean` nor `with_std` is set.
    var_ : ndarray of shape (n_features,) or None
        None without `with_std`.
    scale_ : ndarray of shape (n_features,) or None
        The standard deviation, or 1 for a constant column. None without `with_std`.
    n_samples_seen_ : number or ndarray of shape (n_features,)
        The count, or total weight, of each column's values; one number if they are all equal.

    Examples
    --------
    >>> from fastml.preprocessing import StandardScaler
    >>> scaler = StandardScaler().fit([[1, 10], [3, 10], [None, 10]])
    >>> scaler.transform([[4, 10]])
    array([[2., 0.]])
    """

    _rules = {"copy": BOOLEAN, "with_mean": BOOLEAN, "with_std": BOOLEAN, "ddof": real(0)}

    def __init__(
        self, *, copy: bool = True, with_mean: bool = True, with_std: bool = True, ddof: float = 0
    ) -> None:
        self.copy = copy
        self.with_mean = with_mean
        self.with_std = with_std
        self.ddof = ddof

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Learn each column's mean and variance, skipping missing values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            Weights, which count as repeats.

        Returns
        -------
        self
            The fitted transformer.
        """
        return self._learn(X, sample_weight, resume=False)

    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Add a batch of rows to those already seen.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The batch.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            Weights, which count as repeats.

        Returns
        -------
        self
            The fitted transformer.
        """
        return self._learn(X, sample_weight, resume=True)

    def transform(self, X: Data, copy: bool | None = None) -> Any:
        """Standardize each column.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.
        copy : bool, optional
            Overrides the parameter of that name.

        Returns
        -------
        ndarray or CSR matrix of shape (n_samples, n_features)
            The scaled values.
        """
        return self._apply(standardize, self._read(X), copy)

    def inverse_transform(self, X: Data, copy: bool | None = None) -> Any:
        """Undo `transform`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Output of `transform`.
        copy : bool, optional
            Overrides the parameter of that name.

        Returns
        -------
        ndarray or CSR matrix of shape (n_samples, n_features)
            The values in their original units.
        """
        return self._apply(unstandardize, self._read_output(X), copy)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.with_mean
        return tags

    def _table(self, source: Source) -> Table | SparseTable:
        table = source.numbers()
        if self.with_mean:
            refuse_centering(table)
        return table

    def _derive(self, moments: ColumnMoments) -> None:
        count, mean = moments.count, moments.mean
        self.n_samples_seen_ = count[0] if (count == count[0]).all() else count
        self.mean_ = mean if self.with_mean or self.with_std else None
        self.var_ = self.scale_ = None
        if self.with_std:
            self.var_ = moments.variance(self.ddof)
            variances = moments.variance() if self.ddof else self.var_
            check_variances(variances, moments, self._names)
            spread = np.sqrt(variances)
            constant = is_rounding(spread, mean)
            scale = np.where(constant, 1.0, np.sqrt(self.var_) if self.ddof else spread)
            if not np.isfinite(scale).all():
                too_few = (count > 0) & (count <= self.ddof) & ~constant
                self._refuse(too_few, f"has a count or total weight of no more than ddof={self.ddof}")
                self._refuse((count > 0) & ~np.isfinite(scale), "has a variance too large for float64")
            self.scale_ = scale

    def _apply(self, direction: Callable[..., Any], source: Source, copy: bool | None) -> Any:
        center, scale = self.mean_ if self.with_mean else None, self.scale_ if self.with_std else None
        result = direction(source.numbers(), center, scale, self.copy if copy is None else copy)
        return result.tocsr() if source.sparse else result


class MinMaxScaler(_MomentScaler):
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

    def transform(self, X: Data) -> Any:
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
        table = self._read(X).dense()
        clip = self._ends if self.clip else None
        return standardize(table, self.data_min_, self._divisor, self.copy, onto=self._ends, clip=clip)

    def inverse_transform(self, X: Data) -> Any:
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
        return unstandardize(table, self.data_min_, self._divisor, self.copy, onto=self._ends)

    def _derive(self, moments: ColumnMoments) -> None:
        low, high = self._ends = float(self.feature_range[0]), float(self.feature_range[1])
        self.n_samples_seen_ = moments.n_rows
        self.data_min_, self.data_max_ = moments.min, moments.max
        self.data_range_ = checked_range(self.data_min_, self.data_max_, self._names)
        self._divisor = divisors(self.data_range_, self.data_max_)
        with np.errstate(over="ignore", invalid="ignore"):
            self.scale_ = (high - low) / self._divisor
            self.min_ = low - self.data_min_ * self.scale_


class MaxAbsScaler(_MomentScaler):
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
        table = self._read(X).numbers()
        return standardize(table, None, self.scale_, self.copy, clip=(-1.0, 1.0) if self.clip else None)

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
        return unstandardize(self._read_output(X).numbers(), None, self.scale_, self.copy)

    def _derive(self, moments: ColumnMoments) -> None:
        self.n_samples_seen_ = moments.n_rows
        self.max_abs_ = np.maximum(np.abs(moments.min), np.abs(moments.max))
        self.scale_ = divisors(self.max_abs_, self.max_abs_)
