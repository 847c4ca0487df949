"""Categories as their ranks."""

from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from fastml._runtime.types import Array, Data
from fastml.preprocessing._encoding.base import MARKER, RANK_RULES, Encoder, Ranks, check_fits, rank_dtype


class OrdinalEncoder(Encoder):
    """Replace each category by its rank in its column, from 0.

    Parameters
    ----------
    categories : "auto" or list of array-like, default="auto"
        Each column's categories. "auto" takes those in the data, sorted, or in declared order for an
        ordered categorical. Listed numbers must ascend.
    dtype : dtype, default=np.float64
        The output's type. It must hold every code exactly.
    handle_unknown : {"error", "use_encoded_value"}, default="error"
        Whether a value that `fit` did not see is an error or becomes `unknown_value`.
    unknown_value : int or NaN, optional
        The code of unseen values. It must differ from every category's.
    encoded_missing_value : int or NaN, default=NaN
        The code of missing values, in columns where `fit` saw some. It must differ from every category's.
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
    >>> from fastml.preprocessing import OrdinalEncoder
    >>> ages = ["child", "teen", "adult", "senior"]
    >>> OrdinalEncoder(categories=[ages]).fit_transform([["adult"], ["child"], ["senior"]])
    array([[2.],
           [0.],
           [3.]])
    """

    _rules = RANK_RULES | {"encoded_missing_value": MARKER}
    _ranks_missing = False

    def __init__(
        self,
        *,
        categories: Any = "auto",
        dtype: DTypeLike = np.float64,
        handle_unknown: str = "error",
        unknown_value: float | None = None,
        encoded_missing_value: float = np.nan,
        min_frequency: float | None = None,
        max_categories: int | None = None,
    ) -> None:
        self.categories = categories
        self.dtype = dtype
        self.handle_unknown = handle_unknown
        self.unknown_value = unknown_value
        self.encoded_missing_value = encoded_missing_value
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
            self._learn(source)
            self._outputs(self._ranks())
        return self

    def transform(self, X: Data) -> Array:
        """Encode each value as its category's rank.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The codes.
        """
        source, ranks = self._read(X), self._ranks()
        outputs = self._outputs(ranks)
        fallbacks = np.full(source.shape[1], self.unknown_value or 0, outputs.dtype)
        lookup = self._lookup(source, ranks, outputs, fallbacks)
        codes = lookup.whole()
        self._refuse_unseen(source, lookup)
        return codes

    def inverse_transform(self, X: Data) -> Array:
        """Give the category of each code.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Output of `transform`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The categories: None if unknown, and "infrequent_sklearn" if infrequent.
        """
        codes, ranks = self._read_output(X).dense().as_it_lies(), self._ranks()
        categories = self._decode(codes, ranks, self._outputs(ranks).astype(np.float64), self.unknown_value)
        return categories if self.unknown_value is None else categories.astype(object, copy=False)

    def _outputs(self, ranks: Ranks) -> Array:
        """Each category's output, unless it could be mistaken for another's."""
        dtype = rank_dtype(self.dtype, self.handle_unknown, self.unknown_value)
        most = int(ranks.n_codes.max())
        # If a float type holds two consecutive integers, it holds all below them.
        for code in range(max(most - 2, 0), most) if dtype != np.float64 else ():
            check_fits(code, f"A code for a column of {most} categories", dtype)
        if self.unknown_value is not None:
            self._refuse_clash("unknown_value", ranks.n_codes)
        outputs = ranks.codes.astype(dtype)
        if (missing := ranks.codes < 0).any():
            check_fits(self.encoded_missing_value, "X has missing values, and encoded_missing_value", dtype)
            has_missing = missing[ranks.bounds[1:] - 1]
            self._refuse_clash("encoded_missing_value", ranks.n_codes * has_missing)
            outputs[missing] = self.encoded_missing_value
        return outputs

    def _refuse_clash(self, parameter: str, n_codes: Array) -> None:
        value = getattr(self, parameter)
        if 0 <= value < n_codes.max() and value == int(value):
            name = self._names_in()[n_codes.argmax()]
            raise ValueError(
                f"{parameter}={value} is among the codes 0 to {n_codes.max() - 1} that the categories "
                f"of {name!r} take."
            )
