"""Selectors that need no labels."""

from numbers import Integral
from typing import Self

import numpy as np

from fastml._inputs.parameters import integer, real
from fastml._primitives.moments.moments import ColumnMoments, column_moments
from fastml._runtime.types import Array, Data
from fastml.feature_selection._correlation import find_duplicates
from fastml.feature_selection._frequencies import column_frequencies
from fastml.feature_selection._selector import GROUPS_RULE, FeatureGroups, Selector

_FREQUENCY = integer(0) | real(0, 1)


class VarianceThreshold(Selector):
    """Drop the columns whose variance is no more than a threshold.

    By default only constant columns go, exactly, whatever their value or units. Missing values are
    skipped, and a column that has no others goes too.

    Parameters
    ----------
    threshold : float, default=0.0
        A column stays if its variance is above this.
    ddof : float, default=0
        The variance is taken over ``n - ddof``.
    feature_groups : list or function, optional
        A label for each column, such as an encoder's ``feature_groups_``, or a function from a
        column's name to its label. Columns with the same label all stay if any of them passes.

    Attributes
    ----------
    variances_ : ndarray of shape (n_features,)
        The variance of each column.
    support_ : ndarray of shape (n_features,)
        Whether each column stays.

    Examples
    --------
    >>> from fastml.feature_selection import VarianceThreshold
    >>> VarianceThreshold().fit_transform([[7, 0, 1], [7, 4, 2]])
    array([[0, 1],
           [4, 2]])
    """

    _rules = {"threshold": real(0), "ddof": real(0), "feature_groups": GROUPS_RULE}

    def __init__(
        self, threshold: float = 0.0, *, ddof: float = 0, feature_groups: FeatureGroups = None
    ) -> None:
        self.threshold = threshold
        self.ddof = ddof
        self.feature_groups = feature_groups

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the columns of `X` that stay. It is an error if none does.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted selector.
        """
        with self._fitting(X) as source:
            self._adopt(column_moments(source.numbers()))
        return self

    def _adopt(self, moments: ColumnMoments) -> None:
        """Finish the fit from the moments of all the rows."""
        self.variances_ = moments.variance(self.ddof)
        passing = self.variances_ > self.threshold
        if not self.threshold:  # a variance can be too small for float64
            passing |= moments.min < moments.max
        note = " (X has only one sample)" if moments.n_rows == 1 else ""
        self._keep(passing, f"a variance above the threshold of {self.threshold}{note}")


class FrequencyThreshold(Selector):
    """Drop the binary columns that are too rare or too common.

    A column's frequency is how often it is non-zero. Missing values are skipped. A column with
    values other than 0 and 1 can be too rare but never too common, since its values still differ.

    Parameters
    ----------
    min_frequency : int or float, default=1
        The least frequency that stays: an int is a number of rows, and a float is a fraction of
        the rows in which the column has a value.
    max_frequency : int or float, default=1.0
        The greatest frequency that stays, in the same way.
    feature_groups : list or function, optional
        A label for each column, such as an encoder's ``feature_groups_``, or a function from a
        column's name to its label. Columns with the same label all stay if any of them passes.

    Attributes
    ----------
    counts_ : ndarray of shape (n_features,)
        The number of non-zero values in each column.
    frequencies_ : ndarray of shape (n_features,)
        The same, as a fraction.
    support_ : ndarray of shape (n_features,)
        Whether each column stays.

    Examples
    --------
    >>> from fastml.feature_selection import FrequencyThreshold
    >>> words = [[1, 1, 0], [1, 0, 0], [1, 1, 0], [1, 0, 1]]
    >>> FrequencyThreshold(min_frequency=2, max_frequency=0.9).fit(words).get_support()
    array([False,  True, False])
    """

    _rules = {"min_frequency": _FREQUENCY, "max_frequency": _FREQUENCY, "feature_groups": GROUPS_RULE}

    def __init__(
        self, min_frequency: float = 1, max_frequency: float = 1.0, *, feature_groups: FeatureGroups = None
    ) -> None:
        self.min_frequency = min_frequency
        self.max_frequency = max_frequency
        self.feature_groups = feature_groups

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the columns of `X` that stay. It is an error if none does.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted selector.
        """
        with self._fitting(X) as source:
            low, high, n_rows = self.min_frequency, self.max_frequency, source.shape[0]
            bounds = f"min_frequency={low} and max_frequency={high}"
            if _as_fraction(low, n_rows) > _as_fraction(high, n_rows):
                raise ValueError(f"Nothing lies between {bounds} when n_samples={n_rows}.")
            found = column_frequencies(source.numbers())
            self.counts_ = found.nonzero
            self.frequencies_ = found.nonzero / np.maximum(found.present, 1)
            too_common = (self._in_units_of(high) > high) & (found.ones == found.nonzero)
            self._keep((self._in_units_of(low) >= low) & ~too_common, f"a frequency between {bounds}")
        return self

    def _in_units_of(self, bound: float) -> Array:
        # A quotient of counts rounds as the user's decimal does; a product with the rows may not.
        return self.counts_ if isinstance(bound, Integral) else self.frequencies_


def _as_fraction(bound: float, n_rows: int) -> float:
    return bound / n_rows if isinstance(bound, Integral) else bound


class CorrelationThreshold(Selector):
    """Drop the columns that nearly duplicate an earlier one.

    Columns are taken in order, and one goes if its Pearson correlation with a column that stayed
    reaches the threshold, in either sign. A constant column has no correlation, and stays.

    With missing values, a pair is compared on the rows that it shares. Those must be at least three,
    and cover at least half of the later column's values.

    Parameters
    ----------
    threshold : float, default=0.95
        The absolute correlation, above 0 and up to 1, at which a column is a duplicate.
    feature_groups : list or function, optional
        A label for each column, such as an encoder's ``feature_groups_``, or a function from a
        column's name to its label. Columns with the same label go only if each of them duplicates
        a column of an earlier group.

    Attributes
    ----------
    duplicate_of_ : dict
        For the name of each dropped column, the name of the first kept column that it duplicates.
        Columns without names are x0, x1 and so on.
    support_ : ndarray of shape (n_features,)
        Whether each column stays.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastml.feature_selection import CorrelationThreshold
    >>> X = pd.DataFrame({"celsius": [0, 10, 30], "wind": [5, 1, 4], "fahrenheit": [32, 50, 86]})
    >>> CorrelationThreshold().fit(X).duplicate_of_
    {'fahrenheit': 'celsius'}
    """

    _rules = {"threshold": real(0, 1, "right"), "feature_groups": GROUPS_RULE}

    def __init__(self, threshold: float = 0.95, *, feature_groups: FeatureGroups = None) -> None:
        self.threshold = threshold
        self.feature_groups = feature_groups

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the columns of `X` that stay.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted selector.
        """
        with self._fitting(X) as source:
            originals = find_duplicates(source.numbers(), self._groups(), self.threshold)
            self.support_ = originals < 0
            names, dropped = self._names_in(), ~self.support_
            self.duplicate_of_ = dict(zip(names[dropped], names[originals[dropped]]))
        return self
