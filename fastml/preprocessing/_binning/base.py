"""What all discretizers share: everything but where the edges go."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastml._base.transformer import Transformer
from fastml._inputs.parameters import BOOLEAN, NONE, Rule, check_parameters, one_of
from fastml._primitives.arrays.table import Table
from fastml._runtime.types import Array, Data
from fastml.preprocessing._binning.bins import Bins
from fastml.preprocessing._encoding.indicators import hot_codes

_FLOAT_TYPE = Rule("np.float32, np.float64", lambda dtype: dtype is np.float32 or dtype is np.float64)
OUTPUT_RULES = {
    "encode": one_of("onehot", "onehot-dense", "ordinal"),
    "dtype": _FLOAT_TYPE | NONE,
    "missing_bin": BOOLEAN,
}


class Discretizer(Transformer):
    """A subclass's `fit` ends in `_keep`. A bin holds its lower edge, and the end bins are open."""

    encode: str
    dtype: type | None
    missing_bin: bool

    # The value of each constant column, which its edges of -inf and inf don't tell.
    _constants: Array | float = np.nan

    def transform(self, X: Data) -> Any:
        """Find the bin of each value.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features_out)
            The bins, encoded as `encode` says.
        """
        table, bins = self._read(X).dense(), self._bins()
        dtype = self.dtype or _output_dtype(table)
        if self.encode == "ordinal":
            return bins.ordinal(table, dtype, self.missing_bin)
        return bins.one_hot(table, dtype, self.missing_bin, sparse=self.encode == "onehot")

    def inverse_transform(self, X: Data) -> Array:
        """Give a value for each encoded bin.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features_out)
            Output of `transform`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The middle of each bin, or the finite edge of an unbounded one.
        """
        self._check_fitted()
        bins = self._bins().closed(self._constants)
        if self.encode == "ordinal":
            codes = self._read_output(X).dense()
            return bins.decode(codes, codes.dtype, self.missing_bin)
        widths = bins.n_bins + self.missing_bin
        table = self._read_output(X, widths.sum()).numbers()
        hottest = hot_codes(table, widths)
        np.copyto(hottest, bins.n_bins, where=hottest < 0, casting="unsafe")
        return bins.decode(Table.of(hottest), self.dtype or table.dtype, missing_bin=True)

    def _keep(self, bins: Bins) -> None:
        self.bin_edges_, self.n_bins_ = bins.by_column(), bins.n_bins

    def _bins(self) -> Bins:
        check_parameters(self, OUTPUT_RULES)
        if len(self.bin_edges_) != self.n_features_in_:
            raise ValueError(f"bin_edges_ must have an entry for each of the {self.n_features_in_} columns.")
        return Bins.of(self.bin_edges_)

    def _bin_names(self, column: int) -> Sequence[Any]:
        return [float(number) for number in range(len(self.bin_edges_[column]) - 1)]

    def _names_out(self, names_in: Array) -> Sequence[str] | Array:
        if self.encode == "ordinal":
            return names_in
        extra = ["nan"] if self.missing_bin else []
        return [
            f"{name}_{label}" for j, name in enumerate(names_in) for label in (*self._bin_names(j), *extra)
        ]

    @property
    def feature_groups_(self) -> list[str]:
        """For each output column, the name of the input column that it comes from."""
        names = self._names_in()
        widths = 1 if self.encode == "ordinal" else self.n_bins_ + self.missing_bin
        return list(names.repeat(widths))


def _output_dtype(table: Table) -> np.dtype[Any]:
    """The table's dtype, except that float16 gives float64, as in scikit-learn."""
    is_half = table.matrix is not None and table.matrix.dtype == np.float16
    return np.dtype(np.float64) if is_half else table.dtype
