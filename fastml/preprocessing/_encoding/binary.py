"""Categories as the binary digits of their ranks."""

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from fastml._runtime.types import Array, Data
from fastml.preprocessing._encoding.base import RANK_RULES, Encoder, rank_dtype
from fastml.preprocessing._encoding.digits import MARKED, from_digits, to_digits


class BinaryEncoder(Encoder):
    """Write each category's rank in binary, most significant digit first.

    A feature of k categories takes ceil(log2 k) columns, and at least one. Missing values are a
    category of their own, the last.

    Parameters
    ----------
    categories : "auto" or list of array-like, default="auto"
        Each column's categories. "auto" takes those in the data, sorted, or in declared order for an
        ordered categorical. Listed numbers must ascend.
    dtype : dtype, default=np.float64
        The output's type.
    handle_unknown : {"error", "use_encoded_value"}, default="error"
        Whether a value that `fit` did not see is an error or fills its columns with `unknown_value`.
    unknown_value : int or NaN, optional
        Every digit of an unseen value. It must be neither 0 nor 1.
    min_frequency : int or float, optional
        Categories with fewer rows than this count, or this fraction of the rows, are infrequent.
        A feature's infrequent categories are encoded as one, after the others.
    max_categories : int, optional
        The most categories that a feature keeps, the infrequent one included.

    Attributes
    ----------
    categories_ : list of ndarray
        Each feature's categories, infrequent ones included. NaN, last, stands for all missing values.
    infrequent_categories_ : list of ndarray or None
        Each feature's infrequent categories, if `min_frequency` or `max_categories` is set.
    feature_groups_ : list of str
        For each output column, the name of the input that it came from.

    Examples
    --------
    >>> from fastml.preprocessing import BinaryEncoder
    >>> encoder = BinaryEncoder(categories=[["child", "teen", "adult", "senior"]], dtype=int)
    >>> encoder.fit_transform([["child"], ["teen"], ["adult"], ["senior"]])
    array([[0, 0],
           [0, 1],
           [1, 0],
           [1, 1]])
    >>> encoder.get_feature_names_out(["age"]).tolist()
    ['age_bit1', 'age_bit0']
    """

    _rules = RANK_RULES

    def __init__(
        self,
        *,
        categories: Any = "auto",
        dtype: DTypeLike = np.float64,
        handle_unknown: str = "error",
        unknown_value: float | None = None,
        min_frequency: float | None = None,
        max_categories: int | None = None,
    ) -> None:
        self.categories = categories
        self.dtype = dtype
        self.handle_unknown = handle_unknown
        self.unknown_value = unknown_value
        self.min_frequency = min_frequency
        self.max_categories = max_categories

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the categories of each column.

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
        with self._fitting(X) as source:
            self._symbols()
            self._learn(source)
        return self

    def transform(self, X: Data) -> Array:
        """Encode each value as binary digits.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            The digits.
        """
        source, ranks = self._read(X), self._ranks()
        fallbacks = np.full(source.shape[1], MARKED, np.int32)
        lookup = self._lookup(source, ranks, ranks.codes.astype(np.int32), fallbacks)
        digits = to_digits(lookup.of_rows, source.shape[0], _n_digits(ranks.n_codes), self._symbols())
        self._refuse_unseen(source, lookup)
        return digits

    def inverse_transform(self, X: Data) -> Array:
        """Give the categories that the digits spell.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features_out)
            Output of `transform`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The categories: None if unknown, and "infrequent_sklearn" if infrequent.
        """
        self._check_fitted()
        ranks = self._ranks()
        widths = _n_digits(ranks.n_codes)
        found = from_digits(self._read_output(X, widths.sum()).dense(), widths, self.unknown_value or 0)
        return self._decode(found, ranks, ranks.codes, None if self.unknown_value is None else MARKED)

    def _symbols(self) -> Array:
        """What is written for a zero, a one and a digit of an unknown value."""
        dtype = rank_dtype(self.dtype, self.handle_unknown, self.unknown_value)
        if self.unknown_value in (0, 1):
            raise ValueError(f"unknown_value={self.unknown_value} would spell the code of a known category.")
        return np.array([0, 1, self.unknown_value or 0], dtype)

    def _widths(self) -> Array:
        return _n_digits(self._ranks().n_codes)

    def _names_out(self, names_in: Array) -> list[str]:
        widths = self._widths().tolist()
        return [f"{name}_bit{bit}" for name, width in zip(names_in, widths) for bit in reversed(range(width))]


def _n_digits(n_codes: Array) -> Array:
    return np.frexp(np.maximum(n_codes - 1, 1))[1].astype(np.int64)
