"""Exact quantiles without moving the rows: count them in buckets, and count finer where a rank falls.

A bucket knows its least and greatest value, so a rank is found once its bucket holds only one. Ties
therefore cost nothing, and most data takes three or four passes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastml._inputs.vectors import read_weights, refuse_zero_weight
from fastml._primitives.arrays.grid import Grid
from fastml._primitives.arrays.order_keys import keying
from fastml._primitives.arrays.table import Table
from fastml._primitives.selection.quantiles import check_weighted, interpolate, quantile_ranks, weight_slack
from fastml._runtime.arrays import frozen
from fastml._runtime.types import Array, Container, Data
from fastml.dask._partitions import Partitions, changed_error

ReadTable = Callable[[Data], Table]

_BUCKETS_PER_PASS = 1 << 21
_LEAST_BITS, _MOST_BITS = 4, 16
_KEYS = np.iinfo(np.int64)
_FLOAT64 = np.dtype(np.float64)


class _Buckets(NamedTuple):
    """Disjoint ranges of one column's keys, in order, that hold some rows each."""

    ids: Array  # the same in every partition
    lows: Array
    highs: Array
    counts: Array
    masses: Array

    def take(self, which: Array) -> "_Buckets":
        return _Buckets(*(array[which] for array in self))

    def united(self) -> "_Buckets":
        """With the neighbours that share an id made one."""
        starts = np.flatnonzero(np.append(True, self.ids[1:] != self.ids[:-1])[: len(self.ids)])
        merges = np.minimum, np.minimum, np.maximum, np.add, np.add
        return _Buckets(*(merge.reduceat(array, starts) for merge, array in zip(merges, self)))


class _Open(NamedTuple):
    """Cells to look into. In bucket `i`, keys that agree but for `shifts[i]` bits share a finer bucket."""

    lows: Array
    highs: Array
    shifts: Array


class _Search:
    """Some ranks of one column, each as a bucket and a rank within that bucket."""

    def __init__(self, buckets: _Buckets, ranks: Array) -> None:
        self.lows, self.highs = np.full(len(ranks), _KEYS.min), np.full(len(ranks), _KEYS.max)
        self._ranks, self._counts = ranks.copy(), np.zeros(len(ranks), np.int64)
        self.is_empty = not len(buckets.ids)
        if self.is_empty:
            self.lows[:] = self.highs[:] = 0
        self._narrow(buckets)

    def open_buckets(self) -> tuple[Array, Array, Array]:
        """The lows, highs and counts of the distinct buckets in which a rank is still sought."""
        sought = np.flatnonzero(self.lows < self.highs)
        distinct = sought[np.unique(self.lows[sought], return_index=True)[1]]
        return self.lows[distinct], self.highs[distinct], self._counts[distinct]

    def refine(self, buckets: _Buckets) -> None:
        """Move each rank into one of the finer buckets that divide its bucket."""
        lows, highs, counts = self.open_buckets()
        running = np.append(0, buckets.counts.cumsum())
        found = running[buckets.lows.searchsorted(highs, "right")] - running[buckets.lows.searchsorted(lows)]
        if (found != counts).any():
            raise changed_error()
        self._narrow(buckets)

    def _narrow(self, buckets: _Buckets) -> None:
        sought = self.lows < self.highs
        first = buckets.lows.searchsorted(self.lows[sought])
        last = buckets.lows.searchsorted(self.highs[sought], "right") - 1
        before = np.append(0, buckets.masses.cumsum())
        ranks = self._ranks[sought] + before[first]
        found = (before.searchsorted(ranks, "right") - 1).clip(first, last)
        self._ranks[sought], self._counts[sought] = ranks - before[found], buckets.counts[found]
        self.lows[sought], self.highs[sought] = buckets.lows[found], buckets.highs[found]


def distributed_quantiles(
    partitions: Partitions,
    sample_weight: Data,
    read: ReadTable,
    n_columns: int,
    q: ArrayLike,
    method: str = "linear",
    parts: Array | None = None,
    *,
    dtype: np.dtype[Any] = _FLOAT64,
) -> Array:
    """`column_quantiles` of the tables that `read` makes of the partitions of `X` and `sample_weight`.

    An integer `dtype` suits columns of integers without missing values, and a method that only picks values.
    """
    slack = 0.0
    if sample_weight is not None:
        check_weighted(method)
        total, slack = Partitions(sample_weight=sample_weight).fold(_weigh, _merge_weights)
        refuse_zero_weight(np.array([total]))
        slack = max(slack, weight_slack(np.array([total])))
    partitions.pin()

    def count(opened: list[_Open]) -> list[_Buckets]:
        return partitions.fold(_count_buckets, _merge_buckets, read, dtype, opened)

    everything = np.array([_KEYS.min]), np.array([_KEYS.max]), np.array([_KEYS.max])
    columns = count(_finer([everything] * n_columns))
    totals = np.array([buckets.masses.sum() for buckets in columns])
    divisors = 1 if parts is None else parts[:, None]
    ranks, fractions = quantile_ranks(totals, np.asarray(q, np.float64), method, divisors, slack)
    searches = list(map(_Search, columns, ranks))
    while any((search.lows < search.highs).any() for search in searches):
        for search, buckets in zip(searches, count(_finer([search.open_buckets() for search in searches]))):
            search.refine(buckets)

    values = keying(dtype).values(np.array([search.lows for search in searches]))
    if dtype != _FLOAT64:
        return values[:, : fractions.shape[1]].T
    values[[search.is_empty for search in searches]] = np.nan
    return interpolate(values, fractions).T


def _finer(columns: list[tuple[Array, Array, Array]]) -> list[_Open]:
    """How finely to divide some buckets. One with few enough rows is divided into its distinct values."""
    room = _BUCKETS_PER_PASS // sum(len(lows) for lows, _, _ in columns)
    bits = min(max(room.bit_length() - 1, _LEAST_BITS), _MOST_BITS)
    powers = np.uint64(1) << np.arange(bits, 64, dtype=np.uint64)
    return [
        _Open(
            lows, highs, powers.searchsorted((highs - lows).view(np.uint64), "right") * (counts >> bits > 0)
        )
        for lows, highs, counts in columns
    ]


def _count_buckets(
    read: ReadTable, dtype: np.dtype[Any], opened: list[_Open], X: Data, sample_weight: Data
) -> list[_Buckets]:
    table = read(X)
    table.check_finite()
    weights = read_weights(sample_weight, table.shape[0])

    def count(j: int, buckets: _Open) -> _Buckets:
        rows = slice(None if len(buckets.lows) else 0)
        values, mask = (table.column(j, rows), None) if dtype == _FLOAT64 else table.unconverted(j)
        values, masses = values[rows].astype(dtype, copy=False), None if weights is None else weights[rows]
        present = values == values if mask is None else ~mask[rows]
        counted = present if masses is None else present & (masses > 0)
        return _divide(keying(dtype).keys(values), masses, counted, buckets)

    return [count(j, buckets) for j, buckets in enumerate(opened)]


def _divide(keys: Array, weights: Array | None, present: Array, buckets: _Open) -> _Buckets:
    """The finer buckets of the rows that are present in some open ones."""
    after = Grid(buckets.lows).locate(frozen(keys), 0)
    inside = present & (after > 0) & (keys <= np.append(0, buckets.highs)[after])
    keys = keys[inside]
    if weights is None:
        keys.sort()
        masses = np.broadcast_to(1.0, len(keys))
    else:
        order = keys.argsort(kind="stable")
        keys, masses = keys[order], weights[inside][order]
    sizes = np.diff(keys.searchsorted(buckets.lows), append=len(keys))
    shifts = buckets.shifts.repeat(sizes)
    ids = np.maximum(keys >> shifts << shifts, buckets.lows.repeat(sizes))
    return _Buckets(ids, keys, keys, np.broadcast_to(np.int64(1), len(keys)), masses).united()


def _merge_buckets(parts: list[list[_Buckets]]) -> list[_Buckets]:
    stacked = (_Buckets(*map(np.concatenate, zip(*column))) for column in zip(*parts))
    return [buckets.take(buckets.ids.argsort(kind="stable")).united() for buckets in stacked]


def _weigh(sample_weight: Container) -> tuple[float, float]:
    weights = read_weights(sample_weight, sample_weight.shape[0])
    assert weights is not None
    return weights.sum(), weight_slack(weights)


def _merge_weights(parts: list[tuple[float, float]]) -> tuple[float, float]:
    totals, slacks = zip(*parts)
    return sum(totals), max(slacks)
