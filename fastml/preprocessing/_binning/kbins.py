"""Bins of equal width, of equal depth, or by clustering."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np

from fastml._inputs.parameters import ARRAY_LIKE, NONE, RANDOM_STATE, integer, one_of, read_random_state
from fastml._inputs.rows import take_rows
from fastml._inputs.tables import Source
from fastml._inputs.vectors import read_numbers, read_weights, shown
from fastml._primitives.arrays.table import Table, column_label
from fastml._primitives.moments.moments import column_moments
from fastml._primitives.selection.quantiles import HYNDMAN_FAN_METHODS, column_quantiles
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.types import Array, Data
from fastml._runtime.warn import warn
from fastml.preprocessing._binning.base import OUTPUT_RULES, Discretizer
from fastml.preprocessing._binning.edges import cluster_edges, distinct_bins, even_edges, least_above

_MAX_BINS = 1 << 24  # float32 output counts no further
_MAX_CLUSTERS = 1 << 12  # refilling the empty ones takes time quadratic in their number
_BYTES_PER_EDGE = 64  # with what it takes to find it
_COLUMNS_NAMED = 5


class KBinsDiscretizer(Discretizer):
    """Cut each column into bins of equal width, of equal depth, or by one-dimensional k-means.

    A value on an edge is in the upper bin, and one beyond the fitted range in the end bin. Missing
    values are skipped in `fit`. Bins that ties leave without width are dropped with a warning, but a
    column that varies keeps at least two. A constant column has one, from -inf to inf.

    Parameters
    ----------
    n_bins : int or array-like of shape (n_features,), default=5
        From 2 to 2^24, or to 4,096 for k-means.
    encode : {"onehot", "onehot-dense", "ordinal"}, default="onehot"
        A column for each bin, sparse or dense, or the number of the bin from 0.
    strategy : {"uniform", "quantile", "kmeans"}, default="quantile"
        Equal widths, equal counts, or edges halfway between cluster centres.
    quantile_method : str, default="averaged_inverted_cdf"
        One of the first nine methods of :func:`numpy.quantile`. Weights need the default or
        "inverted_cdf".
    dtype : {np.float32, np.float64}, optional
        Of the output. By default float32 for float32 input, and otherwise float64.
    subsample : int, optional
        Fit on this many rows, drawn with replacement, if there are more. By default, on all.
    random_state : int, Generator or RandomState, optional
        Seeds that draw.
    missing_bin : bool, default=False
        Give missing values a bin after the last. Otherwise they stay NaN, or all zeros if one-hot.

    Attributes
    ----------
    bin_edges_ : ndarray of shape (n_features,)
        The array of edges of each column, both ends included.
    n_bins_ : ndarray of shape (n_features,)
        The number of bins in each column, without the one for missing values.

    Examples
    --------
    >>> from fastml.preprocessing import KBinsDiscretizer
    >>> ages = [[32], [63], [63], [18], [49], [37], [27], [55]]
    >>> bins = KBinsDiscretizer(2, encode="ordinal").fit(ages)
    >>> bins.bin_edges_[0]
    array([18., 43., 63.])
    >>> bins.transform([[5], [43], [None]]).ravel()
    array([ 0.,  1., nan])
    """

    _rules = {
        **OUTPUT_RULES,
        "n_bins": integer(2, _MAX_BINS) | ARRAY_LIKE,
        "strategy": one_of("uniform", "quantile", "kmeans"),
        "quantile_method": one_of(*HYNDMAN_FAN_METHODS),
        "subsample": integer(1) | NONE,
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        n_bins: Any = 5,
        *,
        encode: str = "onehot",
        strategy: str = "quantile",
        quantile_method: str = "averaged_inverted_cdf",
        dtype: type | None = None,
        subsample: int | None = None,
        random_state: Any = None,
        missing_bin: bool = False,
    ) -> None:
        self.n_bins = n_bins
        self.encode = encode
        self.strategy = strategy
        self.quantile_method = quantile_method
        self.dtype = dtype
        self.subsample = subsample
        self.random_state = random_state
        self.missing_bin = missing_bin

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Learn the edges.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            Weights, which count as repeats.

        Returns
        -------
        self
            The fitted transformer.
        """
        with self._fitting(X) as source:
            n_bins, weights = self._bins_asked(), read_weights(sample_weight, source.shape[0], zero_ok=False)
            table = source.dense()
            if self.subsample is not None and source.shape[0] > self.subsample:
                table, weights = self._draw(source, weights), None
            proposals = self._propose(table, n_bins, weights)
            table.check_resolved(proposals[:, 0], proposals[:, -1])
            self._derive(proposals, n_bins, partial(least_above, table, weights))
        return self

    def _bins_asked(self) -> Array:
        n_features = self.n_features_in_
        if isinstance(self.n_bins, Integral):
            asked = np.full(n_features, self.n_bins)
        elif np.shape(self.n_bins) == (n_features,):
            asked = read_numbers(self.n_bins, "n_bins")
        else:
            raise ValueError(
                f"n_bins must be one number, or one for each of the {n_features} columns, "
                f"but its shape is {np.shape(self.n_bins)}."
            )
        bad = ~((asked >= 2) & (asked <= _MAX_BINS) & (np.trunc(asked) == asked))
        if bad.any():
            raise ValueError(
                f"n_bins must hold integers from 2 to {_MAX_BINS:,}, "
                f"but entry {bad.argmax()} is {shown(asked[bad.argmax()])}."
            )
        most = int(asked.max())
        if self.strategy == "kmeans" and most > _MAX_CLUSTERS:
            raise ValueError(f"n_bins is {most:,}, over the limit of {_MAX_CLUSTERS:,} for k-means.")
        refuse_oversize(n_features * most * _BYTES_PER_EDGE, f"{most:,} bins in {n_features:,} columns")
        return asked.astype(np.int64)

    def _draw(self, source: Source, weights: Array | None) -> Table:
        source.dense().check_finite()
        chances = None if weights is None else weights / weights.sum()
        rows = read_random_state(self.random_state).choice(source.shape[0], self.subsample, p=chances)
        return Source(take_rows(source.data, np.asarray(rows))).dense()

    def _propose(self, table: Table, n_bins: Array, weights: Array | None) -> Array:
        if self.strategy == "kmeans":
            return cluster_edges(table, n_bins, weights)
        if self.strategy == "uniform":
            moments = column_moments(table, weights)
            return even_edges(moments.min, moments.max, n_bins)
        return column_quantiles(table, np.arange(n_bins.max() + 1), self.quantile_method, weights, n_bins).T

    def _derive(self, proposals: Array, n_bins: Array, least_above: Callable[[Array], Array]) -> None:
        """Finish the fit from the arguments of `distinct_bins`."""
        self._keep(distinct_bins(proposals, n_bins, least_above))
        constant, short = self.n_bins_ == 1, self.n_bins_ < n_bins
        self._constants = np.where(constant, proposals[:, 0], np.nan)
        self._warn(constant, "constant or empty, so every value goes to bin 0.")
        self._warn(short & ~constant, "too many ties for n_bins, so some bins were dropped.")

    def _warn(self, affected: Array, message: str) -> None:
        if len(columns := np.flatnonzero(affected)):
            listed = ", ".join(column_label(self._names, j) for j in columns[:_COLUMNS_NAMED])
            more = f" and {len(columns) - _COLUMNS_NAMED:,} more" if len(columns) > _COLUMNS_NAMED else ""
            warn(f"{listed}{more}: {message}")
