"""Filling missing values by predicting each column from the others."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from fastml._inputs.parameters import BOOLEAN, NONE, having
from fastml._primitives.arrays.table import Table
from fastml._primitives.moments.covariance import Covariance, covariance, row_blocks
from fastml._primitives.moments.moments import ColumnMoments
from fastml._runtime.pool import row_chunks
from fastml._runtime.progress import progress_bar
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn
from fastml.impute._linear.base import LinearImputer, Terms
from fastml.impute._linear.gaussian import Gaussian
from fastml.impute._model import CATEGORICAL_FEATURES

_PREDICTED_VALUES = 1 << 22


class RegressionImputer(LinearImputer):
    """Predict each missing value from the rest of its row, by models learned from the complete rows.

    By default a number gets its least-squares prediction from just those columns that its row has,
    and a category is chosen by linear discriminant analysis. One covariance matrix holds all of these
    models. A categorical column enters as indicators of its 64 most frequent repeated categories.

    `estimator` and `classifier` are cloned and fitted for each column. They see a row's other missing values
    filled linearly.

    Fewer complete rows than a model has coefficients is an error, and fewer than twice its
    predictors gives a warning. `EMImputer` needs no complete rows.

    Parameters
    ----------
    estimator : regressor, default=None
        The model for numeric columns.
    classifier : classifier, default=None
        The model for categorical columns. Its target is a position in `levels_`, and it learns the
        categories that occur more than once.
    skip_complete : bool, default=False
        Fit `estimator` and `classifier` only for the columns that have missing values in `fit`, which saves
        time. Later missing values in the other columns are filled linearly.
    missing_values : number, str, None or pd.NA, default=np.nan
        What else marks a value as missing. NaN, None, ``pd.NA`` and null always do.
    categorical_features : list of int, str or bool, default=None
        Numeric columns to treat as categories. Text, booleans and categoricals always are.
    add_indicator : bool, default=False
        Append a 0/1 column for each column that had a missing value in `fit`.
    keep_empty_features : bool, default=False
        Keep the columns that had no value in `fit`, and fill them with 0.
    progress : bool, default=False
        Show a progress bar while `estimator` and `classifier` are fitted.

    Attributes
    ----------
    estimators_ : dict
        The fitted clones, by column position.
    n_complete_rows_ : int
        How many rows the models learned from.
    mean_, scale_, covariance_, correlation_, precision_ : ndarray
        The linear model, as in `EMImputer`.
    levels_, common_levels_, origins_ : dict
        By column: its categories; the positions of those with an indicator; the big integer from which
        it is measured.
    incomplete_features_, empty_features_ : ndarray of int
        The columns that had a missing value in `fit`, and those that had nothing else.

    Examples
    --------
    >>> from fastml.impute import RegressionImputer
    >>> X = [[1, 12], [2, 14], [3, 16], [4, None], [None, 30]]
    >>> RegressionImputer().fit_transform(X)[3:].round(3)
    array([[ 4., 18.],
           [10., 30.]])
    """

    _rules = {
        **LinearImputer._rules,
        "estimator": having("fit", "predict") | NONE,
        "classifier": having("fit", "predict") | NONE,
        "skip_complete": BOOLEAN,
        "categorical_features": CATEGORICAL_FEATURES,
        "progress": BOOLEAN,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        classifier: Any = None,
        skip_complete: bool = False,
        missing_values: Any = np.nan,
        categorical_features: Data = None,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
        progress: bool = False,
    ) -> None:
        self.estimator = estimator
        self.classifier = classifier
        self.skip_complete = skip_complete
        self.missing_values = missing_values
        self.categorical_features = categorical_features
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features
        self.progress = progress

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn from the complete rows of `X`.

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
            terms = self._terms()
            units, width = _units(moments, terms), terms.width
            blocks = row_blocks(table.shape[0], width)
            complete = covariance(lambda rows: Covariance.of(terms.read(table, rows) / units), blocks, width)
            self.n_complete_rows_ = complete.count
            self._check_enough(width - len(terms.indicators), table.shape[0])
            self._keep(Gaussian.of(complete.mean * units, units, complete.scatter / complete.count))
            self.estimators_ = self._fit_estimators(table, terms)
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
        return self._imputed(X, self._predict)

    def _check_enough(self, n_coefficients: int, n_rows: int) -> None:
        count, needed = self.n_complete_rows_, max(n_coefficients, 1)
        problem = f"X has too few complete rows for RegressionImputer: {count:,} of n_samples={n_rows:,}"
        advice = "EMImputer also learns from incomplete rows."
        if count < needed:
            raise ValueError(f"{problem}, where at least {needed:,} are needed. {advice}")
        if count < 2 * (needed - 1):
            warn(f"{problem}, for {needed:,} coefficients, so its fills will be noisy. {advice}")

    def _fit_estimators(self, table: Table, terms: Terms) -> dict[int, Any]:
        wanted = self.incomplete_features_ if self.skip_complete else np.arange(self.n_features_in_)
        columns = np.setdiff1d(wanted, self.empty_features_).tolist()
        chosen = {j: self.classifier if j in self.levels_ else self.estimator for j in columns}
        chosen = {j: model for j, model in chosen.items() if model is not None and terms.others(j).any()}
        if not chosen:
            return {}
        blocks = map(table.by_row, row_blocks(*table.shape))
        rows = np.concatenate([block[~np.isnan(terms.expand(block)).any(axis=1)] for block in blocks])
        features, fitted = terms.expand(rows), {}
        with progress_bar(self.progress, "RegressionImputer", len(chosen), "column") as advance:
            for j, model in chosen.items():
                target: Array = rows[:, j].astype(np.intp if j in self.levels_ else np.float64)
                # Identifiers would be a class a row, and many classifiers refuse a single class.
                used = np.bincount(target)[target] > 1 if j in self.levels_ else np.ones(len(rows), bool)
                if (target[used] != target[used.argmax()]).any():
                    fitted[j] = clone(model).fit(features[np.ix_(used, terms.others(j))], target[used])
                advance(1)
        return fitted

    def _predict(self, table: Table, out: Array) -> None:
        self._fill(table, out)
        if not self.estimators_:
            return
        terms = self._terms()
        for rows in row_chunks(table.shape[0], terms.width, _PREDICTED_VALUES):
            missing, features = np.isnan(table.by_row(rows)), terms.expand(out[rows].copy())
            for j, model in self.estimators_.items():
                if len(targets := missing[:, j].nonzero()[0]):
                    predicted = model.predict(features[targets][:, terms.others(j)])
                    out[rows.start + targets, j] = np.ravel(predicted)


def _units(moments: ColumnMoments, terms: Terms) -> Array:
    """Powers of two near each term's range. Dividing by them is exact, and no square then overflows."""
    units = np.ones(terms.width)
    half_range = (moments.max / 2 - moments.min / 2)[terms.numeric]
    units[: len(half_range)] = np.ldexp(0.5, np.frexp(half_range)[1])
    return units
