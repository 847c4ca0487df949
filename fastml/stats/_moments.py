"""Streaming count, mean, variance and extremes."""

from typing import Any, Self

import numpy as np

from fastml._inputs.parameters import real
from fastml._inputs.tables import Source, check_names
from fastml._inputs.vectors import read_weights
from fastml._primitives.moments.moments import ColumnMoments, column_moments
from fastml._primitives.moments.moments_kernels import N_FIELDS
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array, Data

_DDOF = real(0)
_COLUMNS_SHOWN = 60


class Moments(Stored):
    """Count, mean, variance and extremes of each column of a stream of batches.

    Each batch is read once, and the state is seven numbers a column. Missing values are skipped.
    The results are as accurate as two passes in float64, at any offset and however the rows are
    batched. A column that has no values yet gives NaN. It prints as a table.

    Attributes
    ----------
    names : list of str or None
        The names of the columns, once a batch has had any.

    Examples
    --------
    >>> from fastml.stats import Moments
    >>> monday = Moments().update([[30, 120], [22, None]])
    >>> tuesday = Moments().update([[40, 160], [22, 170]])
    >>> both = monday.merge(tuesday)
    >>> both.mean, both.missing
    (array([ 28.5, 150. ]), array([0, 1]))
    >>> both.var(ddof=1)
    array([ 73., 700.])
    """

    def __init__(self) -> None:
        self.names: list[str] | None = None
        self._states: Array = np.zeros((0, N_FIELDS))
        self._weighted = False

    def update(self, X: Data, sample_weight: Data = None) -> Self:
        """Add a batch of rows. If it is refused, nothing changes.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_rows, n_columns)
            The batch, which may be empty. A vector is one column. Infinity and text are errors.
        sample_weight : array of shape (n_rows,), optional
            Non-negative weights, which count as repeats of their rows.

        Returns
        -------
        Moments
            This accumulator.
        """
        if (isinstance(X, list | tuple) and not X) or getattr(X, "shape", None) == (0, 0):
            return self
        source = Source(X, empty_ok=True, vector_ok=True)
        self._check_columns(source.shape[1], source.names)
        weights = read_weights(sample_weight, source.shape[0])
        if source.shape[0]:
            return self._add(column_moments(source.numbers(), weights), source.names)
        return self._add(ColumnMoments(np.zeros((source.shape[1], N_FIELDS))), source.names)

    def merge(self, other: "Moments") -> Self:
        """Add all that another accumulator has seen.

        Parameters
        ----------
        other : Moments
            An accumulator of the same columns. It is not changed.

        Returns
        -------
        Moments
            This accumulator.
        """
        if not isinstance(other, Moments):
            raise TypeError(f"Only another Moments can be merged, got {type(other).__name__}.")
        if not len(other._states):
            return self
        self._check_columns(len(other._states), other.names)
        return self._add(other._moments, other.names)

    @property
    def count(self) -> Array:
        """How many values each column has: integers, or their total weight if there were weights."""
        return self._moments.count

    @property
    def missing(self) -> Array:
        """How many values each column lacks, counted in the same way."""
        return self._moments.missing

    @property
    def mean(self) -> Array:
        """The mean of each column."""
        return self._moments.mean

    @property
    def min(self) -> Array:
        """The smallest value of each column."""
        return self._moments.min

    @property
    def max(self) -> Array:
        """The largest value of each column."""
        return self._moments.max

    def var(self, ddof: float = 0) -> Array:
        """The variance of each column.

        Parameters
        ----------
        ddof : float, default=0
            The squared deviations are divided by ``count - ddof``. If that is not positive, the
            variance is NaN.
        """
        _DDOF.check(ddof, "ddof", "Moments")
        return self._moments.variance(ddof)

    def std(self, ddof: float = 0) -> Array:
        """The standard deviation of each column.

        Parameters
        ----------
        ddof : float, default=0
            As in `var`.
        """
        deviation: Array = np.sqrt(self.var(ddof))
        return deviation

    def __repr__(self) -> str:
        n_columns = len(self._states)
        if not n_columns:
            return "Moments()"
        figures = {"count": self.count, "missing": self.missing, "mean": self.mean, "std": self.std()}
        figures |= {"min": self.min, "max": self.max}
        rows = [["", *figures]]
        for j in range(min(n_columns, _COLUMNS_SHOWN)):
            rows.append([self.names[j] if self.names else str(j), *(_text(f[j]) for f in figures.values())])
        label_width, *widths = (max(map(len, cells)) for cells in zip(*rows))
        lines = [
            "  ".join([label.ljust(label_width), *map(str.rjust, cells, widths)]) for label, *cells in rows
        ]
        if n_columns > _COLUMNS_SHOWN:
            lines.append(f"... and {n_columns - _COLUMNS_SHOWN:,} more columns")
        return "\n".join(lines)

    @property
    def _moments(self) -> ColumnMoments:
        return ColumnMoments(self._states, self._weighted)

    def _check_columns(self, n_columns: int, names: list[str] | None) -> None:
        if self.names and names:
            check_names(self.names, names, "The columns must be those of the earlier batches.")
        if len(self._states) not in (0, n_columns):
            raise ValueError(f"Got {n_columns} columns, but the earlier batches had {len(self._states)}.")

    def _add(self, moments: ColumnMoments, names: list[str] | None) -> Self:
        if len(self._states):
            moments = self._moments.merged(moments)
        self._states, self._weighted, self.names = moments.states, moments.weighted, self.names or names
        return self


def _text(figure: Any) -> str:
    return f"{figure:,}" if isinstance(figure, np.integer) else f"{figure:.6g}"
