"""Products of features."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np

from fastml._base.transformer import Transformer
from fastml._inputs.parameters import ARRAY_LIKE, BOOLEAN, integer, one_of
from fastml._primitives.arrays.table import Table
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.types import Array, Container, Data
from fastml.preprocessing._expansion.products import Expansion, expand_dense, expand_sparse

_MOST_COLUMNS = 2**63 - 1
_BYTES_A_NAME = 64


class PolynomialFeatures(Transformer):
    """All products of the features up to a degree: 1, a, b, a^2, ab, b^2 for two features and degree 2.

    Sparse input gives sparse output, at any degree. An output that would not fit in memory is refused.

    Parameters
    ----------
    degree : int or (int, int), default=2
        The highest degree, or the lowest and the highest.
    interaction_only : bool, default=False
        Whether to leave out products that use a feature more than once.
    include_bias : bool, default=True
        Whether a column of ones comes first.
    order : {"C", "F"}, default="C"
        The layout of dense output.

    Attributes
    ----------
    n_output_features_ : int
        The number of output columns.
    powers_ : ndarray of shape (n_outputs, n_features)
        The exponent of each input in each output.

    Examples
    --------
    >>> from fastml.preprocessing import PolynomialFeatures
    >>> products = PolynomialFeatures(2)
    >>> products.fit_transform([[2, 3]])
    array([[1., 2., 3., 4., 6., 9.]])
    >>> products.get_feature_names_out(["a", "b"]).tolist()
    ['1', 'a', 'b', 'a^2', 'a b', 'b^2']
    """

    _rules = {
        "degree": integer(0) | ARRAY_LIKE,
        "interaction_only": BOOLEAN,
        "include_bias": BOOLEAN,
        "order": one_of("C", "F"),
    }
    _allows_nan = False
    _allows_sparse = True

    def __init__(
        self,
        degree: Any = 2,
        *,
        interaction_only: bool = False,
        include_bias: bool = True,
        order: Literal["C", "F"] = "C",
    ) -> None:
        self.degree = degree
        self.interaction_only = interaction_only
        self.include_bias = include_bias
        self.order = order

    def fit(self, X: Data, y: Data = None) -> Self:
        """Check the rows and count the products of their columns.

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
            self._degrees = self._checked_degrees()
            n_features, expansion = int(source.shape[1]), self._expansion()
            # Products below the lowest degree are numbered too, on the way to the others.
            # Trying degree 64 first spares computing a count that has thousands of digits.
            degrees = min(expansion.highest, 64), expansion.highest
            if any(expansion.up_to(degree, n_features) > _MOST_COLUMNS for degree in degrees):
                raise ValueError(
                    f"{n_features:,} features have more products up to degree {self._degrees[1]} than the "
                    "limit of 2^63 - 1 columns. Lower the degree or use fewer features."
                )
            self.n_output_features_ = expansion.width(n_features)
            source.numbers().check_finite(nan_ok=False)
        return self

    def transform(self, X: Data) -> Container:
        """Multiply the columns.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features_out)
            The products: dense, CSC or CSR, like `X`.
        """
        table = self._read(X).numbers()
        table.check_finite(nan_ok=False)
        expansion = self._expansion()
        if isinstance(table, Table):
            return expand_dense(table, expansion, self.order)
        products = expand_sparse(table, expansion)
        return products if table.row_major else products.tocsc()

    @property
    def powers_(self) -> Array:
        """The exponent of each input in each output."""
        self._check_fitted()
        n_outputs, n_features = self.n_output_features_, self.n_features_in_
        refuse_oversize(n_outputs * n_features * 8, f"A table of {n_outputs:,} x {n_features:,} powers")
        powers = np.zeros((n_outputs, n_features), np.int64)
        for row, factors in zip(powers, self._factors()):
            for j in factors:
                row[j] += 1
        return powers

    def _names_out(self, names_in: Array) -> list[str]:
        refuse_oversize(self.n_output_features_ * _BYTES_A_NAME, f"{self.n_output_features_:,} column names")
        names = names_in.tolist()
        return [
            " ".join(names[j] + (f"^{power}" if power > 1 else "") for j, power in Counter(factors).items())
            or "1"
            for factors in self._factors()
        ]

    def _checked_degrees(self) -> tuple[int, int]:
        degrees: list[Any] = [0, self.degree] if isinstance(self.degree, Integral) else list(self.degree)
        whole = len(degrees) == 2 and all(isinstance(degree, Integral) for degree in degrees)
        if not (whole and 0 <= degrees[0] <= degrees[1]):
            raise ValueError(
                f"degree must be an integer, or two with 0 <= lowest <= highest, got {self.degree!r}."
            )
        if not (degrees[1] or self.include_bias):
            raise ValueError("A highest degree of 0 with include_bias=False leaves no output columns.")
        return int(degrees[0]), int(degrees[1])

    def _expansion(self) -> Expansion:
        lowest, highest = self._degrees
        if self.interaction_only:  # a degree above the number of features has no products
            n_features = int(self.n_features_in_)
            lowest, highest = min(lowest, n_features + 1), min(highest, n_features)
        return Expansion(max(lowest, 1), highest, not self.interaction_only, bool(self.include_bias))

    def _factors(self) -> Iterator[tuple[int, ...]]:
        """The input columns that each output column multiplies."""
        lowest, highest, repeats, bias = self._expansion()
        choose: Any = combinations_with_replacement if repeats else combinations
        if bias:
            yield ()
        for degree in range(lowest, highest + 1):
            yield from choose(range(self.n_features_in_), degree)
