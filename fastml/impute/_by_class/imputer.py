"""Filling missing values with what is typical of a row's class."""

from functools import partial
from typing import Any, Self

import numpy as np

from fastml._inputs.columns import read_column
from fastml._inputs.labels import encode_column
from fastml._inputs.parameters import check_shapes, one_of
from fastml._inputs.strata import factorize_labels
from fastml._inputs.vectors import check_lengths, shown
from fastml._primitives.arrays.table import Table
from fastml._primitives.counting.factorize import MISSING, UNKNOWN, count_codes, factorize
from fastml._primitives.counting.modes import Pairs
from fastml._primitives.moments.moments import class_moments
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Data
from fastml.impute._by_class.naive_bayes import NaiveBayes, fit_bayes
from fastml.impute._fill_kernels import fill_by_class
from fastml.impute._model import CATEGORICAL_FEATURES, ModelImputer
from fastml.impute._statistics import refusing_overflow

_BLOCK_VALUES = 1 << 16
_BLOCK_DENSITIES = 1 << 27  # one for each value in each class


class ClassConditionalImputer(ModelImputer):
    """Fill each missing value with the mean or the most frequent value of its column within the row's class.

    Filling a row from its own label would write the answer into its features, and pure noise would
    then score well. So `transform` and `fit_transform` use the class that the row's other values make
    likeliest, by naive Bayes on the columns that tell the classes apart better than chance.
    ``transform(X, classes=...)`` is for classes or groups that are known when predicting, too.

    Parameters
    ----------
    missing_values : number, str, None or pd.NA, default=np.nan
        What else marks a value as missing. NaN, None, ``pd.NA`` and null always do.
    strategy : {"mean", "most_frequent"}, default="mean"
        The fill for numeric columns. Categorical columns get their most frequent value in either
        case. Of equally frequent values, the smallest wins.
    categorical_features : list of int, str or bool, default=None
        Numeric columns to treat as categories. Text, booleans and categoricals always are.
    add_indicator : bool, default=False
        Append a 0/1 column for each column that had a missing value in `fit`.
    keep_empty_features : bool, default=False
        Keep the columns that had no value in `fit`, and fill them with 0.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    statistics_ : ndarray of shape (n_classes, n_features)
        The fills, as floats. A class without a value in some column has that of all classes together.
    levels_, origins_ : dict
        By column: the categories whose positions these floats are, or the big integer they are
        measured from.
    bayes_ : dict
        The arrays of the naive Bayes model.
    incomplete_features_, empty_features_ : ndarray of int
        The columns that had a missing value in `fit`, and those that had nothing else.

    Examples
    --------
    >>> from fastml.impute import ClassConditionalImputer
    >>> X = [[20, 4], [22, 6], [60, 30], [62, 34]]
    >>> imputer = ClassConditionalImputer().fit(X, ["cat", "cat", "dog", "dog"])
    >>> imputer.transform([[59, None]])
    array([[59., 32.]])
    >>> imputer.transform([[59, None]], classes=["cat"])
    array([[59.,  5.]])
    """

    _rules = {
        **ModelImputer._rules,
        "strategy": one_of("mean", "most_frequent"),
        "categorical_features": CATEGORICAL_FEATURES,
    }
    _requires_y = True

    def __init__(
        self,
        *,
        missing_values: Any = np.nan,
        strategy: str = "mean",
        categorical_features: Data = None,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
    ) -> None:
        self.missing_values = missing_values
        self.strategy = strategy
        self.categorical_features = categorical_features
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features

    def fit(self, X: Data, y: Data = None) -> Self:
        """Summarise each class.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their classes.

        Returns
        -------
        self
            The fitted imputer.
        """
        with self._fitting(X, y) as source:
            self.classes_, classes = factorize_labels(y, source.shape[0])
            table, n_classes = self._learn_table(source, self.categorical_features), len(self.classes_)
            moments = refusing_overflow(class_moments(table, classes, n_classes), table.names)
            counts, n_observed = moments.count, moments.count.sum(axis=0)
            self._note_missing(table.shape[0] - n_observed, n_observed == 0)
            overall = np.where(counts, moments.mean * (counts / np.maximum(n_observed, 1)), 0).sum(axis=0)
            statistics, coded = np.where(counts, moments.mean, overall), {}

            def fill_with_modes(j: int) -> None:
                categories, codes = factorize(table.column(j))
                pairs = Pairs.of(classes, codes, len(categories))
                commonest = categories[np.bincount(pairs.codes, pairs.counts).argmax()]
                statistics[:, j] = np.where(counts[:, j], pairs.modes(categories, n_classes)[0], commonest)
                if j in self.levels_:
                    coded[j] = pairs

            by_mode = list(self.levels_) if self.strategy == "mean" else n_observed.nonzero()[0].tolist()
            run(fill_with_modes, by_mode)
            self.statistics_ = statistics
            class_sizes = count_codes(classes, n_classes)
            self.bayes_ = fit_bayes(class_sizes, moments, dict(sorted(coded.items())))._asdict()
        return self

    def transform(self, X: Data, classes: Data = None) -> Any:
        """Fill the missing values from each row's class.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Rows with the columns of `fit`.
        classes : array-like of shape (n_samples,), optional
            The rows' classes, where they are known. The other rows get their likeliest.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            The filled columns, then any indicators.
        """
        self._check_fitted()
        return self._imputed(X, partial(self._fill, None if classes is None else self._codes(classes)))

    def _check_state(self) -> None:
        super()._check_state()
        check_shapes(self, statistics_=(len(self.classes_), self.n_features_in_))
        if not NaiveBayes(**self.bayes_).fits(*self.statistics_.shape):
            raise ValueError("bayes_ doesn't match classes_ and statistics_. Fit again.")

    def _codes(self, classes: Data) -> Array:
        column = read_column(classes, "classes")
        codes = encode_column(column, self.classes_)
        if (unknown := codes == UNKNOWN).any():
            row = unknown.argmax()
            raise ValueError(
                f"classes has {shown(column.decoded().values[row])} at row {row}, unseen in fit."
            )
        return codes

    def _fill(self, known: Array | None, table: Table, out: Array) -> None:
        if known is not None and len(known) != len(out):
            check_lengths(X=out, classes=known)
        bayes, fills = NaiveBayes(**self.bayes_), frozen(self.statistics_, table.dtype)

        def fill(rows: slice) -> None:
            classes = np.full(len(out[rows]), MISSING) if known is None else known[rows].astype(np.intp)
            if (unsure := classes == MISSING).any():
                np.copyto(classes, bayes.predict(table, rows), where=unsure)
            fill_by_class(table.as_it_lies(rows), classes, fills, out[rows])

        run(fill, row_chunks(*table.shape, min(_BLOCK_VALUES, _BLOCK_DENSITIES // len(fills))))
