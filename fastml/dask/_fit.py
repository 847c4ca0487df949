"""Fitting transformers from merged summaries. Each finishes its fit as it does in memory."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from fastml._base.transformer import Transformer
from fastml._inputs.tables import Source
from fastml._inputs.vectors import read_weights, refuse_zero_weight
from fastml._primitives.arrays.table import EXACT_IN_FLOAT64, SparseTable, Table
from fastml._primitives.moments.moments import ColumnMoments, column_moments
from fastml._runtime.types import Array, Data
from fastml.dask._partitions import Partitions
from fastml.dask._selection import distributed_quantiles
from fastml.dask._stats import read_dense, stand_in
from fastml.feature_selection import VarianceThreshold
from fastml.impute import SimpleImputer
from fastml.impute._statistics import refusing_overflow
from fastml.preprocessing import KBinsDiscretizer, MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from fastml.preprocessing._binning.edges import even_edges, least_above

type _MomentScaler = StandardScaler | MinMaxScaler | MaxAbsScaler


def fit[Fitted: Transformer](transformer: Fitted, X: Data, sample_weight: Data = None) -> Fitted:
    """Fit a transformer to Dask data, as its own ``fit`` would to all the rows.

    Parameters
    ----------
    transformer : transformer
        fastml's ``StandardScaler``, ``MinMaxScaler``, ``MaxAbsScaler``, ``RobustScaler`` or
        ``VarianceThreshold``; ``KBinsDiscretizer`` with uniform or quantile bins; or
        ``SimpleImputer`` with the mean or median.
    X : Dask array or frame of shape (n_samples, n_features)
        Numbers, which may be missing.
    sample_weight : Dask array or series of shape (n_samples,), optional
        Weights that count as repeats, for ``StandardScaler`` and ``KBinsDiscretizer``.

    Returns
    -------
    transformer
        The same object, fitted. Apply it with Dask's ``map_blocks`` or ``map_partitions``.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastml.dask
    >>> from fastml.preprocessing import MinMaxScaler
    >>> X = da.from_array([[21.0], [30.0], [46.0]], (2, 1))
    >>> scaler = fastml.dask.fit(MinMaxScaler(), X)
    >>> X.map_blocks(scaler.transform, dtype=float).compute().ravel()
    array([0.  , 0.36, 1.  ])
    """
    kind = type(transformer)  # exactly, since a subclass may fit in its own way
    if kind not in _FITTERS:
        names = ", ".join(known.__name__ for known in _FITTERS)
        raise TypeError(f"fastml.dask.fit takes fastml's {names}; got {kind.__module__}.{kind.__name__}.")
    if sample_weight is not None and not has_fit_parameter(transformer, "sample_weight"):
        raise TypeError(f"{kind.__name__} takes no sample_weight.")
    with transformer._fitting(stand_in(X)):
        _FITTERS[kind](transformer, X, sample_weight)
    return transformer


def _fit_scaler(scaler: _MomentScaler, X: Data, sample_weight: Data) -> None:
    moments, _ = _moments(_rows(X, sample_weight), partial(_read_for_scaler, scaler))
    if scaler._reads_spread:
        _check_resolved(X, moments.min, moments.max)
    scaler._adopt(moments)


def _fit_selector(selector: VarianceThreshold, X: Data, sample_weight: None) -> None:
    selector._adopt(_moments(_rows(X, None), _read_numbers)[0])


def _fit_robust_scaler(scaler: RobustScaler, X: Data, sample_weight: None) -> None:
    quantiles = distributed_quantiles(
        _rows(X, None), None, read_dense, scaler.n_features_in_, scaler._levels()
    )
    _check_resolved(X, quantiles[0], quantiles[-1])
    scaler._derive(quantiles)


def _fit_bins(bins: KBinsDiscretizer, X: Data, sample_weight: Data) -> None:
    _check_strategy(bins, "uniform", "quantile")
    if bins.subsample is not None:
        raise ValueError("fastml.dask.fit finds the edges from all the rows. Leave subsample as None.")
    n_bins, partitions = bins._bins_asked(), _rows(X, sample_weight)
    partitions.pin()
    if bins.strategy == "uniform":
        moments, _ = _moments(partitions, read_dense)
        proposals = even_edges(moments.min, moments.max, n_bins)
    else:
        ranks, method = np.arange(n_bins.max() + 1), bins.quantile_method
        proposals = distributed_quantiles(
            partitions, sample_weight, read_dense, len(n_bins), ranks, method, n_bins
        ).T
    _check_resolved(X, proposals[:, 0], proposals[:, -1])
    bins._derive(proposals, n_bins, partial(partitions.fold, _least_above, np.minimum.reduce))


def _fit_imputer(imputer: SimpleImputer, X: Data, sample_weight: None) -> None:
    _check_strategy(imputer, "mean", "median")
    read, partitions = partial(_read_for_imputer, imputer), _rows(X, None)
    if imputer.strategy == "median":
        partitions.pin()
    moments, dtype = _moments(partitions, read)
    if imputer.strategy == "mean":
        statistics = refusing_overflow(moments, Source(stand_in(X)).names).mean
    else:
        statistics = distributed_quantiles(partitions, None, read, imputer.n_features_in_, [0.5])[0]
    imputer._finish_fit(statistics, moments.missing, moments.n_rows, dtype)


_FITTERS: dict[type[Transformer], Callable[[Any, Data, Any], None]] = {
    **dict.fromkeys((StandardScaler, MinMaxScaler, MaxAbsScaler), _fit_scaler),
    RobustScaler: _fit_robust_scaler,
    KBinsDiscretizer: _fit_bins,
    SimpleImputer: _fit_imputer,
    VarianceThreshold: _fit_selector,
}


def _check_strategy(transformer: KBinsDiscretizer | SimpleImputer, *strategies: str) -> None:
    if transformer.strategy not in strategies:
        raise ValueError(
            f"fastml.dask.fit takes a {type(transformer).__name__} whose strategy is "
            f"{' or '.join(map(repr, strategies))}, got {transformer.strategy!r}."
        )


def _check_resolved(X: Data, low: Array, high: Array) -> None:
    """`Table.check_resolved`, on the few values of each column that decide it."""
    if (np.fmax(-low, high) >= EXACT_IN_FLOAT64).any():
        vectors = [(values, None) for values in Partitions(X=X).fold(_deciding_values, _stacked)]
        names = Source(stand_in(X)).names
        Table.of_columns(vectors, names=names).check_resolved(low, high)


def _deciding_values(X: Data) -> list[Array]:
    """Of each column of integers, its extremes and the value that ends in the fewest zero bits."""

    def pick(values: Array, mask: Array | None) -> Array:
        present = values if mask is None else values[~mask]
        if present.dtype.kind not in "iu" or not len(present):
            return np.empty(0, present.dtype)
        return present[[present.argmin(), present.argmax(), (present & -present).argmin()]]

    table = _read_numbers(X)
    columns = range(table.shape[1])
    return [pick(*table.unconverted(j)) if isinstance(table, Table) else np.empty(0) for j in columns]


def _stacked(parts: list[list[Array]]) -> list[Array]:
    return list(map(np.concatenate, zip(*parts)))


def _read_numbers(X: Data) -> Table | SparseTable:
    return Source(X).numbers()


def _read_for_scaler(scaler: _MomentScaler, X: Data) -> Table | SparseTable:
    return scaler._table(Source(X))


def _read_for_imputer(imputer: SimpleImputer, X: Data) -> Table:
    source = Source(X)
    incomplete = imputer._incomplete(source, fitting=True)
    if incomplete.table is None:
        imputer._dtype_for(incomplete, None)  # names a column of text
        raise ValueError("X has integers above 2**53, which fastml.dask.fit can't impute exactly.")
    return incomplete.table


# The moments, and the dtype in which the rows were read.
_Summed = tuple[ColumnMoments, np.dtype[Any]]


def _rows(X: Data, sample_weight: Data) -> Partitions:
    return Partitions(X=X, sample_weight=sample_weight)


def _moments(partitions: Partitions, read: Callable[[Data], Table | SparseTable]) -> _Summed:
    moments, dtype = partitions.fold(_sum_moments, _merge_moments, read)
    refuse_zero_weight(moments.weight + moments.missing)
    return moments, dtype


def _sum_moments(read: Callable[[Data], Table | SparseTable], X: Data, sample_weight: Data) -> _Summed:
    table = read(X)
    return column_moments(table, read_weights(sample_weight, table.shape[0])), table.dtype


def _merge_moments(parts: list[_Summed]) -> _Summed:
    moments, dtypes = zip(*parts)
    return reduce(ColumnMoments.merged, moments), np.result_type(*dtypes)


def _least_above(floors: Array, X: Data, sample_weight: Data) -> Array:
    table = read_dense(X)
    return least_above(table, read_weights(sample_weight, table.shape[0]), floors)
