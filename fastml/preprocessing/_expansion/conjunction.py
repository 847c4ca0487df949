"""The AND of binary features."""

from math import ceil
from numbers import Integral
from typing import Self

from fastml._base.transformer import Transformer
from fastml._inputs.parameters import integer, real
from fastml._primitives.arrays.table import Table
from fastml._runtime.types import Array, Container, Data
from fastml.preprocessing._csr import csr, ones
from fastml.preprocessing._expansion.apriori import Terms, binary_rows, dense_truth, find_terms, sparse_truth


class ConjunctionFeatures(Transformer):
    """The binary features, followed by the AND of each set of them that holds in enough training rows.

    Every value must be 0 or 1. Sparse input gives CSR output. More than 16,777,216 conjunctions, or an
    output that would not fit in memory, is refused.

    Parameters
    ----------
    order : int, default=2
        The most features in one conjunction.
    min_support : int or float, default=1
        The fewest training rows in which a conjunction must hold, as a count or a fraction. The
        default drops those that never do, such as two columns of one one-hot code.

    Attributes
    ----------
    conjunctions_ : list of tuple of int
        The input columns behind each output column: by length, then in lexicographic order.
    support_ : ndarray
        The number of training rows in which each output column is 1.

    References
    ----------
    Agrawal and Srikant (1994). Fast algorithms for mining association rules. VLDB.

    Examples
    --------
    >>> from fastml.preprocessing import ConjunctionFeatures
    >>> conjunctions = ConjunctionFeatures()
    >>> conjunctions.fit_transform([[0, 0], [0, 1], [1, 0], [1, 1]])
    array([[0., 0., 0.],
           [0., 1., 0.],
           [1., 0., 0.],
           [1., 1., 1.]])
    >>> conjunctions.get_feature_names_out(["smoker", "diabetic"]).tolist()
    ['smoker', 'diabetic', 'smoker & diabetic']
    """

    _rules = {"order": integer(1), "min_support": integer(1) | real(0, 1, "right")}
    _allows_nan = False
    _allows_sparse = True

    def __init__(self, order: int = 2, *, min_support: float = 1) -> None:
        self.order = order
        self.min_support = min_support

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the conjunctions that hold in enough rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows, all 0 or 1.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        with self._fitting(X) as source:
            least = _least_rows(self.min_support, source.shape[0])
            terms, self.support_ = find_terms(binary_rows(source.numbers()), self.order, least)
            self._parents, self._factors = terms
        return self

    def transform(self, X: Data) -> Container:
        """Evaluate the conjunctions.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features_out)
            The columns of `X`, then their conjunctions.
        """
        table, terms = self._read(X).numbers(), Terms(self._parents, self._factors)
        if table.shape[1] != terms.parents.searchsorted(0):
            raise ValueError("n_features_in_ has changed since fit. Fit again.")
        if isinstance(table, Table):
            return dense_truth(table, terms)
        indices, indptr = sparse_truth(binary_rows(table), terms)
        return csr(ones(len(indices), table.dtype), indices, indptr, len(self._factors))

    @property
    def conjunctions_(self) -> list[tuple[int, ...]]:
        """The input columns behind each output column."""
        self._check_fitted()
        found: list[tuple[int, ...]] = []
        for parent, factor in zip(self._parents.tolist(), self._factors.tolist()):
            found.append((factor,) if parent < 0 else (*found[parent], factor))
        return found

    def _names_out(self, names_in: Array) -> list[str]:
        return [" & ".join(names_in[j] for j in columns) for columns in self.conjunctions_]


def _least_rows(min_support: float, n_rows: int) -> int:
    if isinstance(min_support, Integral):
        return int(min_support)
    rows = ceil(float(min_support) * n_rows)
    # The product can round up past a whole number, as 0.07 * 100 does.
    return rows - int((rows - 1) / n_rows >= min_support)
