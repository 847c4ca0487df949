"""Filling missing values from the nearest rows."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from fastml._inputs.parameters import BOOLEAN, CALLABLE, NONE, check_shapes, integer, one_of
from fastml._primitives.arrays.table import Table
from fastml._primitives.counting.modes import column_modes, modes
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.progress import progress_bar
from fastml._runtime.types import Array, Data
from fastml.impute._knn.search import DonorPool, Neighbours
from fastml.impute._missing import Incomplete, is_text
from fastml.impute._model import ModelImputer
from fastml.impute._statistics import column_statistics

_DIFFERENCES_A_TASK = 1 << 28
_NEIGHBOURS_A_TASK = 1 << 20


class KNNImputer(ModelImputer):
    """Fill each missing value from the nearest training rows that have a value in its column.

    Distance is Euclidean over the columns that both rows have, scaled up for those they don't. It is
    in the columns' own units, so scale them first. Two unequal strings differ by 1, and a missing value among
    strings gets the neighbours' most frequent one. A row that shares no column with any donor gets
    the `aggregate` of the whole column.

    Parameters
    ----------
    missing_values : number, str, None or pd.NA, default=np.nan
        What else marks a value as missing. NaN, None, ``pd.NA`` and null always do.
    n_neighbors : int, default=5
        How many donors fill a missing value.
    weights : {"uniform", "distance"} or callable, default="uniform"
        Equal weights, inverse distances, or a function from an array of distances to weights.
    metric : "nan_euclidean" or callable, default="nan_euclidean"
        A function is called as ``metric(row, donor, missing_values=np.nan)`` for every pair.
    aggregate : {"mean", "median", "most_frequent"}, default="mean"
        How the donors' weighted values become one. Of equally frequent values, the smallest wins.
    copy : bool, default=True
        If False, `transform` may overwrite a float array.
    add_indicator : bool, default=False
        Append a 0/1 column for each column that had a missing value in `fit`.
    keep_empty_features : bool, default=False
        Keep the columns that had no value in `fit`, and fill them with 0.
    progress : bool, default=False
        Show a progress bar in `transform`.

    Attributes
    ----------
    donors_ : ndarray of shape (n_samples, n_features)
        A copy of the training rows, as floats.
    statistics_ : ndarray of shape (n_features,)
        The fills for a row without donors.
    levels_, origins_ : dict
        By column: the strings whose positions these floats are, or the big integer they are measured from.
    incomplete_features_, empty_features_ : ndarray of int
        The columns that had a missing value in `fit`, and those that had nothing else.

    References
    ----------
    O. Troyanskaya et al., "Missing value estimation methods for DNA microarrays", Bioinformatics 17(6),
    2001.

    Examples
    --------
    >>> from fastml.impute import KNNImputer
    >>> X = [[1, 10], [2, 20], [3, 90], [50, 500], [2, None]]
    >>> KNNImputer(n_neighbors=3).fit_transform(X)[-1]
    array([ 2., 40.])
    >>> KNNImputer(n_neighbors=3, aggregate="median").fit_transform(X)[-1]
    array([ 2., 20.])
    """

    _rules = {
        **ModelImputer._rules,
        "n_neighbors": integer(1),
        "weights": one_of("uniform", "distance") | CALLABLE | NONE,
        "metric": one_of("nan_euclidean") | CALLABLE,
        "aggregate": one_of("mean", "median", "most_frequent"),
        "copy": BOOLEAN,
        "progress": BOOLEAN,
    }

    def __init__(
        self,
        *,
        missing_values: Any = np.nan,
        n_neighbors: int = 5,
        weights: str | Callable[[Array], Array | None] | None = "uniform",
        metric: str | Callable[..., float] = "nan_euclidean",
        aggregate: str = "mean",
        copy: bool = True,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
        progress: bool = False,
    ) -> None:
        self.missing_values = missing_values
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.metric = metric
        self.aggregate = aggregate
        self.copy = copy
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features
        self.progress = progress

    def fit(self, X: Data, y: Data = None) -> Self:
        """Remember the rows of `X` as donors.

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
            table = self._learn_table(source)
            statistics, n_missing = column_statistics(table, self.aggregate)
            self.donors_ = donors = np.empty(table.shape)
            run(lambda rows: np.copyto(donors[rows], table.by_row(rows)), row_chunks(*table.shape))
            if coded := list(self.levels_):
                statistics[coded] = column_modes(Table.of(donors[:, coded]))[0]
            self._note_missing(n_missing, n_missing == len(donors))
            self.statistics_ = np.where(n_missing < len(donors), statistics, 0)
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
        return self._imputed(X, self._fill, copy=self.copy)

    def _check_state(self) -> None:
        super()._check_state()
        width = self.n_features_in_
        check_shapes(self, donors_=(len(self.donors_) or 1, width), statistics_=(width,))

    def _categorical(self, incomplete: Incomplete) -> list[int]:
        # As in scikit-learn, booleans and numeric categories are numbers.
        if incomplete.table is not None:
            return []
        return [j for j, column in enumerate(incomplete.columns) if is_text(column)]

    def _fill(self, table: Table, out: Array) -> None:
        n_donors, width = self.donors_.shape
        coded, fillable = np.zeros(width, bool), np.ones(width, bool)
        coded[list(self.levels_)], fillable[self.empty_features_] = True, False

        def copy(rows: slice) -> Array:
            out[rows] = block = table.by_row(rows)
            return np.flatnonzero(np.isnan(block).any(axis=1)) + rows.start

        receivers = np.concatenate([np.empty(0, np.intp), *run(copy, row_chunks(*table.shape))])
        if not len(receivers):
            return
        k = min(self.n_neighbors, n_donors)
        nearest = self._nearest_by_metric if callable(self.metric) else DonorPool(self.donors_, coded).nearest

        def fill(part: slice) -> None:
            block = out[receivers[part]]
            wanted = np.isnan(block) & fillable
            found, columns = nearest(block, wanted, k), wanted.nonzero()[1]
            block[wanted] = self._aggregated(found, coded[columns])
            out[receivers[part]] = np.where(np.isnan(block), self.statistics_, block)
            advance(len(block))

        cost = width * max(n_donors, k * _DIFFERENCES_A_TASK // _NEIGHBOURS_A_TASK)
        parts = row_chunks(len(receivers), cost, _DIFFERENCES_A_TASK)
        with progress_bar(self.progress, "KNNImputer", len(receivers), "row") as advance:
            if callable(self.metric) or callable(self.weights):  # a user's function may not be thread-safe
                for part in parts:
                    fill(part)
            else:
                run(fill, parts)

    def _nearest_by_metric(self, rows: Array, wanted: Array, k: int) -> Neighbours:
        assert callable(self.metric)
        found = Neighbours(*np.full((2, wanted.sum(), k), np.nan))
        slots = zip(*found)
        for row, missing in zip(rows, wanted):
            distances = np.array([self.metric(row, d, missing_values=np.nan) for d in self.donors_], float)
            order = distances.argsort(kind="stable")[: np.count_nonzero(distances == distances)]
            for column, (donor_distances, donor_values) in zip(missing.nonzero()[0], slots):
                donors = order[~np.isnan(self.donors_[order, column])][:k]
                donor_distances[: len(donors)] = distances[donors]
                donor_values[: len(donors)] = self.donors_[donors, column]
        return found

    def _aggregated(self, found: Neighbours, coded: Array) -> Array:
        """One value for each missing value; NaN if no donor has any weight."""
        weights = self._weights(found.distances)
        weights = np.where(np.isnan(found.values) | np.isnan(weights), 0, weights)
        fills, served = np.full(len(weights), np.nan), weights.any(axis=1)
        for picked, aggregate in ((served & ~coded, _AGGREGATES[self.aggregate]), (served & coded, _mode)):
            if picked.any():
                fills[picked] = aggregate(found.values[picked], weights[picked])
        return fills

    def _weights(self, distances: Array) -> Array:
        if self.weights == "distance":
            # Relative to the nearest donor: if that is at distance zero, only its like have weight.
            nearest = np.fmin.reduce(distances, axis=1, keepdims=True)
            return np.divide(nearest, distances, out=np.ones_like(distances), where=distances > nearest)
        weights = self.weights(distances) if callable(self.weights) and len(distances) else None
        return np.ones_like(distances) if weights is None else np.asarray(weights, float)


def _mean(values: Array, weights: Array) -> Array:
    # Scaled exactly, to a total below one, so that no sum overflows.
    weights = np.ldexp(weights, -np.frexp(weights.sum(axis=1, keepdims=True))[1])
    return np.where(weights != 0, values * weights, 0).sum(axis=1) / weights.sum(axis=1)


def _sorted(values: Array, weights: Array) -> tuple[Array, Array]:
    order = values.argsort(axis=1)
    return np.take_along_axis(values, order, 1), np.take_along_axis(weights, order, 1)


def _median(values: Array, weights: Array) -> Array:
    """Where the weight splits evenly between two values, their midpoint."""
    values, weights = _sorted(values, weights)
    reached, each = weights.cumsum(axis=1), np.arange(len(values))
    half = reached[:, -1:] / 2
    lower, upper = values[each, (reached >= half).argmax(1)], values[each, (reached > half).argmax(1)]
    return lower / 2 + upper / 2


def _mode(values: Array, weights: Array) -> Array:
    values, weights = _sorted(values, weights)
    first = np.ones(values.shape, bool)
    first[:, 1:] = values[:, 1:] != values[:, :-1]
    starts = first.ravel().nonzero()[0]
    bounds = starts.searchsorted(np.arange(len(values) + 1) * values.shape[1])
    return modes(values[first], np.add.reduceat(weights.ravel(), starts), bounds)[0]


_AGGREGATES = {"mean": _mean, "median": _median, "most_frequent": _mode}
