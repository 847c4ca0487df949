"""Filling missing values from a Gaussian fitted to all rows."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastml._inputs.parameters import BOOLEAN, integer, real
from fastml._primitives.arrays.table import Table
from fastml._primitives.counting.factorize import count_codes
from fastml._primitives.moments.moments import ColumnMoments
from fastml._runtime.progress import progress_bar
from fastml._runtime.types import Data
from fastml._runtime.warn import warn
from fastml.impute._linear.base import LinearImputer, Terms
from fastml.impute._linear.gaussian import Gaussian, bounded_blocks
from fastml.impute._model import CATEGORICAL_FEATURES


class EMImputer(LinearImputer):
    """Fill each missing value with its conditional mean under a multivariate Gaussian.

    The Gaussian is fitted by expectation-maximisation to all rows, so none need be complete. Constant
    and collinear columns are fine, and units don't matter. A categorical column enters as indicators
    of its 64 most frequent repeated categories, and its missing values get the likeliest of them.

    Parameters
    ----------
    missing_values : number, str, None or pd.NA, default=np.nan
        What else marks a value as missing. NaN, None, ``pd.NA`` and null always do.
    max_iter : int, default=500
        The most iterations. Reaching it gives a `ConvergenceWarning`.
    tol : float, default=1e-5
        Stop once no mean or covariance moves by more than this, in standard deviations.
    categorical_features : list of int, str or bool, default=None
        Numeric columns to treat as categories. Text, booleans and categoricals always are.
    add_indicator : bool, default=False
        Append a 0/1 column for each column that had a missing value in `fit`.
    keep_empty_features : bool, default=False
        Keep the columns that had no value in `fit`, and fill them with 0.
    progress : bool, default=False
        Show a progress bar in `fit`.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_terms,)
        The means and standard deviations of the terms: the numeric columns that have values, then
        the indicators.
    covariance_, correlation_, precision_ : ndarray of shape (n_terms, n_terms)
        The terms' covariances and correlations, and the inverse of the latter.
    n_iter_ : int
        The number of iterations.
    converged_ : bool
        Whether `tol` was met.
    levels_, common_levels_, origins_ : dict
        By column: its categories; the positions of those with an indicator; the big integer from which
        it is measured.
    incomplete_features_, empty_features_ : ndarray of int
        The columns that had a missing value in `fit`, and those that had nothing else.

    References
    ----------
    A. P. Dempster, N. M. Laird and D. B. Rubin, "Maximum likelihood from incomplete data via the EM
    algorithm", Journal of the Royal Statistical Society B 39(1), 1977.

    Examples
    --------
    >>> from fastml.impute import EMImputer
    >>> X = [[1, 10], [2, 20], [3, None], [None, 40], [5, 50], [6, 60]]
    >>> EMImputer().fit_transform(X)[2:4].round(2)
    array([[ 3., 30.],
           [ 4., 40.]])
    """

    _rules = {
        **LinearImputer._rules,
        "max_iter": integer(1),
        "tol": real(0),
        "categorical_features": CATEGORICAL_FEATURES,
        "progress": BOOLEAN,
    }

    def __init__(
        self,
        *,
        missing_values: Any = np.nan,
        max_iter: int = 500,
        tol: float = 1e-5,
        categorical_features: Data = None,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
        progress: bool = False,
    ) -> None:
        self.missing_values = missing_values
        self.max_iter = max_iter
        self.tol = tol
        self.categorical_features = categorical_features
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features
        self.progress = progress

    def fit(self, X: Data, y: Data = None) -> Self:
        """Fit the Gaussian.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted imputer.
        """
        with self._fitting(X, y) as source:
            table, moments = self._learn_terms(source, self.categorical_features)
            terms, n_rows = self._terms(), table.shape[0]
            gaussian, read = self._independent(table, moments, terms), partial(terms.read, table)
            blocks = bounded_blocks(read, n_rows, terms.width)
            self.n_iter_, change = 0, np.inf
            with progress_bar(self.progress, "EMImputer", self.max_iter, "iteration") as advance:
                while change > self.tol and self.n_iter_ < self.max_iter:
                    gaussian, change = gaussian.em_step(read, blocks)
                    self.n_iter_ += 1
                    advance(1)
            self._keep(gaussian)
            self.converged_ = change <= self.tol
            if n_rows < terms.width:
                warn(
                    f"EMImputer has {n_rows:,} rows for {terms.width:,} variables, too few to tell "
                    "correlation from chance. SimpleImputer or KNNImputer will fill better."
                )
            if not self.converged_:
                warn(
                    f"EMImputer has not converged after {self.n_iter_} iterations: the last one moved "
                    f"the model by {change:.2g}, and tol is {self.tol:g}. Raise max_iter or tol.",
                    ConvergenceWarning,
                )
        return self

    def transform(self, X: Data) -> Any:
        """Fill the missing values.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Rows with the columns of `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            The filled columns, then any indicators.
        """
        return self._imputed(X, self._fill)

    def _independent(self, table: Table, moments: ColumnMoments, terms: Terms) -> Gaussian:
        """The starting point: each term's mean and spread, and no correlation."""
        spread, half_range = np.sqrt(moments.variance()), moments.max / 2 - moments.min / 2
        # In extreme units a variance overflows or vanishes. Any spread of the right size will do.
        spread = np.where((spread > 0) & (spread < np.inf) & (half_range > 0), spread, half_range)
        means, spreads = [moments.mean[terms.numeric]], [spread[terms.numeric]]
        for j, (codes, _) in terms.indicators.items():
            shares = count_codes(table.vectors[j][0], len(self.levels_[j]))[codes] / moments.count[j]
            means.append(shares)
            spreads.append(np.sqrt(shares * (1 - shares)))
        return Gaussian.of(np.concatenate(means), np.concatenate(spreads), np.eye(terms.width))
