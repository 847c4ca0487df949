"""What scalers share: fitting from moments, and the rule for a range."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

from fastml._base.transformer import Transformer
from fastml._inputs.parameters import Rule
from fastml._inputs.tables import Source
from fastml._inputs.vectors import read_weights
from fastml._primitives.arrays.table import SparseTable, Table
from fastml._primitives.moments.moments import ColumnMoments, column_moments
from fastml._runtime.types import Array, Data


def is_range(end: Rule, in_order: Callable[[Any, Any], bool]) -> Callable[[Any], bool]:
    """The test of a parameter that is a pair of ends."""
    return lambda ends: (
        isinstance(ends, tuple | list) and len(ends) == 2 and all(map(end.allows, ends)) and in_order(*ends)
    )


class MomentScaler(Transformer, ABC):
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
            weights = read_weights(sample_weight, source.shape[0], zero_ok=resume)
            table = self._table(source)
            moments = column_moments(table, weights)
            if resume:
                moments = ColumnMoments(self._moments, self._weighted).merged(moments)
            if self._reads_spread:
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
