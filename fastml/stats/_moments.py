"""Streaming count, mean, variance and extremes."""

import threading
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from fastml._inputs.parameters import real
from fastml._inputs.tables import Source, check_names
from fastml._inputs.vectors import read_weights
from fastml._primitives.moments.moments import ColumnMoments, column_moments
from fastml._primitives.moments.moments_kernels import N_FIELDS
from fastml._runtime.report import as_text, strict_json
from fastml._runtime.stored import Stored
from fastml._runtime.types import Array, Data

_DDOF = real(0)
_COLUMNS_SHOWN = 60


class Moments(Stored):
    """Count, mean, variance and extremes of each column of a stream of batches.

    Each batch is read once, and the state is seven numbers a column. Missing values are skipped.
    The results are as accurate as two passes in float64, at any offset and however the rows are
    batched. A column that has no values yet gives NaN. It prints as a table. Any number of
    threads may update, merge, read and pickle it at once.

    Attributes
    ----------
    names : list of str or None
        The names of the columns, once a batch has had any.

    References
    ----------
    T. F. Chan, G. H. Golub and R. J. LeVeque, "Algorithms for computing the sample variance: analysis and
    recommendations", The American Statistician 37(3), 1983.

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

    # The positions of columns that `describe` found not to be numbers. Each value was added as a 0.
    _non_numeric: tuple[int, ...] = ()

    def __init__(self) -> None:
        self.names: list[str] | None = None
        self._states: Array = np.zeros((0, N_FIELDS))
        self._weighted = False
        self._lock = threading.Lock()  # never held together with another's, so merges can't deadlock

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {name: value for name, value in super().__getstate__().items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._lock = threading.Lock()

    def update(self, X: Data, sample_weight: Data = None) -> Self:
        """Add a batch of rows. If it is refused, nothing changes.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The batch, which may be empty. A vector is one column. Infinity and text are errors.
        sample_weight : array of shape (n_samples,), optional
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
        moments = other._moments
        return self._add(moments, other.names, other._non_numeric) if len(moments.states) else self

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
        return self._of_numbers(self._moments.mean)

    @property
    def min(self) -> Array:
        """The smallest value of each column."""
        return self._of_numbers(self._moments.min)

    @property
    def max(self) -> Array:
        """The largest value of each column."""
        return self._of_numbers(self._moments.max)

    def var(self, ddof: float = 0) -> Array:
        """The variance of each column.

        Parameters
        ----------
        ddof : float, default=0
            The squared deviations are divided by ``count - ddof``. If that is not positive, the
            variance is NaN.

        Returns
        -------
        ndarray of shape (n_features,)
            The variances.
        """
        _DDOF.check(ddof, "ddof", "Moments")
        return self._of_numbers(self._moments.variance(ddof))

    def std(self, ddof: float = 0) -> Array:
        """The standard deviation of each column.

        Parameters
        ----------
        ddof : float, default=0
            As in `var`.

        Returns
        -------
        ndarray of shape (n_features,)
            The square roots of the variances.
        """
        return np.sqrt(self.var(ddof))

    def to_dict(self) -> dict[str, list[Any]]:
        """The printed table as a dict of columns, for ``json.dumps`` or a data frame.

        Returns
        -------
        dict of lists
            An entry for each column of the data under "column" (its name, or else its position),
            "count", "missing", "mean", "std" (with ``ddof=0``), "min" and "max". NaN becomes None.

        Examples
        --------
        >>> from fastml.stats import Moments
        >>> Moments().update([[1, None], [3, None]]).to_dict()["mean"]
        [2.0, None]
        """
        return strict_json(self._summary())

    def __repr__(self) -> str:
        summary = self._summary()
        labels = summary.pop("column")
        if not labels:
            return "Moments()"
        rows = [["", *summary]]
        for j, label in enumerate(labels[:_COLUMNS_SHOWN]):
            texts = [_text(statistic[j]) for statistic in summary.values()]
            rows.append([as_text(label), *(texts[:2] + [""] * 4 if j in self._non_numeric else texts)])
        label_width, *widths = (max(map(len, texts)) for texts in zip(*rows))
        lines = [
            "  ".join([label.ljust(label_width), *map(str.rjust, texts, widths)]).rstrip()
            for label, *texts in rows
        ]
        if len(labels) > _COLUMNS_SHOWN:
            lines.append(f"... and {len(labels) - _COLUMNS_SHOWN:,} more columns")
        return "\n".join(lines)

    def _summary(self) -> dict[str, Any]:
        """The columns of the printed table, all of one instant."""
        moments = self._moments
        labels = (self.names or range(len(moments.states)))[: len(moments.states)]
        counts = {"column": list(labels), "count": moments.count, "missing": moments.missing}
        spread = np.sqrt(moments.variance())
        statistics = {"mean": moments.mean, "std": spread, "min": moments.min, "max": moments.max}
        return counts | {name: self._of_numbers(values) for name, values in statistics.items()}

    def _of_numbers(self, statistic: Array) -> Array:
        if not self._non_numeric:
            return statistic
        return np.where(np.isin(np.arange(len(statistic)), self._non_numeric), np.nan, statistic)

    @property
    def _moments(self) -> ColumnMoments:
        """A snapshot: an update replaces the array of states, and never writes to it."""
        with self._lock:
            return ColumnMoments(self._states, self._weighted)

    def _check_columns(self, n_columns: int, names: list[str] | None) -> None:
        if self.names and names:
            check_names(self.names, names, "The columns must be those of the earlier batches.")
        if len(self._states) not in (0, n_columns):
            raise ValueError(f"Got {n_columns} columns, but the earlier batches had {len(self._states)}.")

    def _add(self, moments: ColumnMoments, names: list[str] | None, non_numeric: Iterable[int] = ()) -> Self:
        with self._lock:
            self._check_columns(len(moments.states), names)
            if len(self._states):
                moments = ColumnMoments(self._states, self._weighted).merged(moments)
            if non_numeric:
                self._non_numeric = tuple(sorted({*self._non_numeric, *non_numeric}))
            self._states, self._weighted, self.names = moments.states, moments.weighted, self.names or names
        return self


def _text(number: Any) -> str:
    return f"{number:,}" if isinstance(number, np.integer) else f"{number:.6g}"
