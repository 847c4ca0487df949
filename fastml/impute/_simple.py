"""Filling each column with one value."""

from collections.abc import Callable
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy import sparse

from fastml._inputs.columns import read_column
from fastml._inputs.parameters import BOOLEAN, CALLABLE, check_shapes, one_of
from fastml._inputs.tables import Source, as_numbers
from fastml._primitives.arrays.table import SparseTable, Table, float_dtype
from fastml._primitives.counting.factorize import cast_exactly
from fastml._runtime.arrays import frozen, tiled
from fastml._runtime.pool import scaled_size
from fastml._runtime.types import Array, Container, Data
from fastml._runtime.warn import warn
from fastml.impute._base import Imputer
from fastml.impute._fill_kernels import fill_cyclically, fill_lines
from fastml.impute._missing import Incomplete, filled_column, is_big, is_text, side_by_side
from fastml.impute._statistics import column_statistics, count_missing, exact_statistics

_CYCLE_VALUES = 512  # the fills are repeated to this length, so that short rows vectorise too


class SimpleImputer(Imputer):
    """Fill each column's missing values with its mean, its median, its most frequent value or a constant.

    Parameters
    ----------
    missing_values : number, str, None or pd.NA, default=np.nan
        What else marks a value as missing. NaN, None, ``pd.NA`` and null always do.
    strategy : {"mean", "median", "most_frequent", "constant"} or callable, default="mean"
        "most_frequent" and "constant" take text and categories as well as numbers. Of equally frequent
        values, the smallest wins. A function gets a column's observed values and returns a number.
    fill_value : str or number, default=None
        The constant. None means 0 for a table of numbers, and "missing_value" if it has text or objects.
    copy : bool, default=True
        If False, `transform` may overwrite a float array or CSC matrix.
    add_indicator : bool, default=False
        Append a 0/1 column for each column that had a missing value in `fit`.
    keep_empty_features : bool, default=False
        Keep the columns that had no value in `fit`, and fill them with 0 or the constant.

    Attributes
    ----------
    statistics_ : ndarray of shape (n_features,)
        Each column's fill, or NaN if it is dropped.
    incomplete_features_, empty_features_ : ndarray of int
        The columns that had a missing value in `fit`, and those for which it found no fill.
    dtype_ : str
        The dtype in which `fit` read its input.

    Examples
    --------
    >>> from fastml.impute import SimpleImputer
    >>> SimpleImputer().fit_transform([[1, None], [3, 10], [None, 20]])
    array([[ 1., 15.],
           [ 3., 10.],
           [ 2., 20.]])
    >>> SimpleImputer(strategy="constant", fill_value="unknown").fit_transform([["red"], [None]])
    array([['red'],
           ['unknown']], dtype=object)
    """

    _rules = {
        **Imputer._rules,
        "strategy": one_of("mean", "median", "most_frequent", "constant") | CALLABLE,
        "copy": BOOLEAN,
    }
    _allows_sparse = True

    def __init__(
        self,
        *,
        missing_values: Any = np.nan,
        strategy: str | Callable[[Array], float] = "mean",
        fill_value: Any = None,
        copy: bool = True,
        add_indicator: bool = False,
        keep_empty_features: bool = False,
    ) -> None:
        self.missing_values = missing_values
        self.strategy = strategy
        self.fill_value = fill_value
        self.copy = copy
        self.add_indicator = add_indicator
        self.keep_empty_features = keep_empty_features

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn each column's fill.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The training rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted imputer.
        """
        with self._fitting(X, y) as source:
            incomplete = self._incomplete(source, fitting=True)
            table = incomplete.sparse if source.sparse else incomplete.table
            dtype = self._dtype_for(incomplete, table, X)
            if self.strategy == "constant":
                statistics, n_missing = self._constants(dtype, source), count_missing(incomplete, table)
            elif table is None:
                statistics, n_missing = exact_statistics(incomplete, self.strategy)
            else:
                statistics, n_missing = column_statistics(table, self.strategy)
            self._finish_fit(statistics, n_missing, source.shape[0], dtype)
        return self

    def _finish_fit(self, statistics: Array, n_missing: Array, n_rows: int, dtype: np.dtype[Any]) -> None:
        """Set the fitted state from each column's statistic and number of missing values."""
        statistics = statistics.astype(object if dtype.kind == "O" else statistics.dtype)
        empty = n_missing == n_rows
        if not self.keep_empty_features:
            statistics[empty] = np.nan
        elif self.strategy != "constant":
            statistics[empty] = 0
        self.statistics_, self.dtype_ = statistics, dtype.name
        self._note_missing(n_missing, empty | (statistics != statistics))

    def transform(self, X: Data) -> Any:
        """Fill the missing values.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            Rows with the columns of `fit`.

        Returns
        -------
        ndarray or CSC matrix of shape (n_samples, n_features_out)
            The filled columns, then any indicators.
        """
        source = self._read(X)
        incomplete = self._incomplete(source)
        table = incomplete.sparse if source.sparse else incomplete.table
        dtype = self._dtype_for(incomplete, table, X)
        if self.dtype_ == "object" and not source.sparse:
            dtype = np.dtype(object)
        if table is not None and dtype.kind != "O" and (fills := self._float_fills()) is not None:
            dtype = self._holding(fills[self._kept()], dtype, source)
            if not self.keep_empty_features:
                fills[self.empty_features_] = 0
            if isinstance(table, SparseTable):
                out = self._filled_sparse(table, fills, source).astype(dtype, copy=False)
            else:
                filled = _filled(table, fills, self._destination(table, incomplete, copy=self.copy))
                out = self._arranged(filled.astype(dtype, copy=False), incomplete)
        else:
            out = self._assembled(self._filled_columns(incomplete), incomplete, dtype)
        if len(self.empty_features_) and not self.keep_empty_features:
            names = vars(self).get("feature_names_in_", np.arange(self.n_features_in_))
            warn(
                f"Skipping features without any observed values: {names[self.empty_features_]}. "
                "Set keep_empty_features=True to keep them."
            )
        return out

    def inverse_transform(self, X: Data) -> Array:
        """Put `missing_values` back where the indicator columns say. Needs `add_indicator`.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features_out)
            The output of `transform`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The table before it was filled.
        """
        self._check_fitted()
        if not self.add_indicator:
            raise ValueError("inverse_transform reads the indicator columns. Got 'add_indicator=False'.")
        kept, flagged = self._kept(), self.incomplete_features_
        source = self._read_output(_dense(X), len(kept) + len(flagged))
        if isinstance(self.missing_values, Real) and Incomplete(source, None).table is not None:
            values = source.dense().by_row()
        else:
            vectors = [column.decoded().values for column in source.columns()]
            values = side_by_side(vectors, source.shape[0], np.dtype(object))
        original = np.full((len(values), self.n_features_in_), self.missing_values, values.dtype)
        original[:, kept] = values[:, : len(kept)]
        rows, flags = values[:, len(kept) :].astype(bool).nonzero()
        original[rows, flagged[flags]] = self.missing_values
        return original

    def _check_state(self) -> None:
        super()._check_state()
        check_shapes(self, statistics_=(self.n_features_in_,))

    def _dtype_for(
        self, incomplete: Incomplete, table: Table | SparseTable | None, X: Data = None
    ) -> np.dtype[Any]:
        """The dtype of the output, unless a value or a fill needs a wider one."""
        if self.strategy == "constant" and isinstance(self.fill_value, str):
            has_categories = incomplete.source.library and incomplete.categorical()
            return np.dtype(object) if has_categories else incomplete.dtype
        if self.strategy in ("most_frequent", "constant"):
            # A list of numbers is read as objects only because None spells its missing values.
            listed = isinstance(X, list | tuple) and incomplete.dtype.kind == "O"
            return table.dtype if listed and table is not None else incomplete.dtype
        if table is not None:
            return table.dtype
        for column in filter(is_text, incomplete.columns):
            try:
                as_numbers(column)
            except ValueError as error:
                advice = "Text and categories need strategy='most_frequent' or 'constant'."
                raise ValueError(f"{error} {advice}") from None
        return np.dtype(np.float64)

    def _float_fills(self) -> Array | None:
        """A copy of `statistics_` in float64, if that holds them exactly."""
        numbers = read_column(self.statistics_, "statistics_")
        if is_text(numbers) or is_big(numbers):
            return None
        return np.where(self.statistics_ == self.statistics_, numbers.values, np.float64(np.nan))

    def _constants(self, dtype: np.dtype[Any], source: Source) -> Array:
        value = self.fill_value
        if value is None:
            value = "missing_value" if dtype.kind == "O" else 0
        elif dtype.kind != "O":
            if not isinstance(value, Real | np.bool_):
                raise ValueError(f"fill_value={value!r} cannot be cast to the dtype of X, which is {dtype}.")
            self._holding(np.array([value]), dtype, source)
        return np.full(self.n_features_in_, value, float if source.sparse else object)

    def _holding(self, fills: Array, dtype: np.dtype[Any], source: Source) -> np.dtype[Any]:
        """`dtype`, unless it is an integer type that can't hold the fills."""
        if dtype.kind == "f" or (fits := cast_exactly(fills, dtype)[1]).all():
            return dtype
        # A frame's integer column is read as floats or not, as this batch has a missing value or not.
        if self.strategy == "constant" and not source.library:
            value = fills[fits.argmin()]
            raise ValueError(f"fill_value={value} cannot be cast to the dtype of X, which is {dtype}.")
        return float_dtype(dtype)

    def _filled_columns(self, incomplete: Incomplete) -> list[Array]:
        incomplete.check_finite()
        fills = [np.array([fill], object if isinstance(fill, str) else None) for fill in self.statistics_]
        return list(map(filled_column, incomplete.columns, fills))

    def _filled_sparse(self, table: SparseTable, fills: Array, source: Source) -> Any:
        table.check_finite()
        given, matrix = source.compressed().matrix, table.matrix.tocsc()
        missing = np.isnan(matrix.data[: matrix.nnz]).nonzero()[0]
        overwritable = given.format == "csc" and given.dtype == table.dtype and given.data.flags.writeable
        matrix = given if overwritable and not self.copy else matrix.astype(table.dtype, copy=matrix is given)
        starts = missing.searchsorted(matrix.indptr)
        matrix.data[missing] = fills.repeat(np.diff(starts))
        kept = self._kept()
        filled = matrix if len(kept) == len(fills) else matrix[:, kept]
        if not self.add_indicator:
            return filled
        ones = np.ones(len(missing), table.dtype)
        flags = type(matrix)((ones, matrix.indices[missing], starts), table.shape)
        return sparse.hstack([filled, flags[:, self.incomplete_features_]], format="csc")


def _dense(X: Container) -> Container:
    return X.toarray() if sparse.issparse(X) else X


def _filled(table: Table, fills: Array, out: Array) -> Array:
    fills = frozen(fills, table.dtype)
    if not table.row_major:
        return table.map(lambda lines, target, tile: fill_lines(lines, fills[tile.columns], target), out)
    cycle = frozen(tiled(fills, min(scaled_size(_CYCLE_VALUES // len(fills)), table.shape[0] or 1)))
    return table.map(lambda rows, target, _: fill_cyclically(rows.ravel(), cycle, target.reshape(-1)), out)
