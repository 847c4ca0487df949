"""The scaler that stands on the mean and the variance."""

from typing import Any, Self

import numpy as np

from fastml._inputs.parameters import BOOLEAN, real
from fastml._inputs.tables import Source
from fastml._primitives.arrays.table import SparseTable, Table, column_label
from fastml._primitives.moments.moments import ColumnMoments, check_variances
from fastml._runtime.types import Array, Data
from fastml.preprocessing._scaling.affine import check_centering, is_rounding, rescale
from fastml.preprocessing._scaling.base import MomentScaler


class StandardScaler(MomentScaler):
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
        return self._rescaled(self._read(X), copy, inverse=False)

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
        return self._rescaled(self._read_output(X), copy, inverse=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.with_mean
        return tags

    def _table(self, source: Source) -> Table | SparseTable:
        table = source.numbers()
        check_centering(table, self.with_mean)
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

    def _refuse(self, columns: Array, reason: str) -> None:
        if columns.any():
            raise ValueError(f"{column_label(self._names, int(columns.argmax()))} {reason}.")

    def _rescaled(self, source: Source, copy: bool | None, *, inverse: bool) -> Any:
        center, scale = self.mean_ if self.with_mean else None, self.scale_ if self.with_std else None
        copy = self.copy if copy is None else copy
        result = rescale(source.numbers(), center, scale, copy, inverse=inverse)
        return result.tocsr() if source.sparse else result
