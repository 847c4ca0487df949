"""A logarithm for values of either sign."""

from collections.abc import Callable
from typing import Self

import numpy as np

from fastml._base.transformer import Transformer
from fastml._primitives.arrays.logarithm import vector_log
from fastml._primitives.arrays.table import SparseTable, Table
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Container, Data

_TILE_VALUES = 1 << 16


class SignedLogTransformer(Transformer):
    """sign(x) log(1 + abs(x)), which shortens long tails on both sides and leaves 0 at 0.

    Missing values stay missing, and sparse input stays sparse.

    Examples
    --------
    >>> from fastml.preprocessing import SignedLogTransformer
    >>> log = SignedLogTransformer()
    >>> logs = log.fit_transform([[-1000.0, 0.0, 1.0]])
    >>> logs.round(3)
    array([[-6.909,  0.   ,  0.693]])
    >>> log.inverse_transform(logs).round(9)
    array([[-1000.,     0.,     1.]])
    """

    _allows_sparse = True

    def fit(self, X: Data, y: Data = None) -> Self:
        """Check the rows and note their columns.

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
        with self._fitting(X) as source:
            source.numbers().check_finite()
        return self

    def transform(self, X: Data) -> Container:
        """Take the signed logarithm of each value.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features)
            The logarithms.
        """
        return _map_values(_signed_log, self._read(X).numbers())

    def inverse_transform(self, X: Data) -> Container:
        """Undo `transform`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Output of `transform`.

        Returns
        -------
        ndarray or sparse matrix of shape (n_samples, n_features)
            The values whose signed logarithms are `X`.
        """
        return _map_values(_signed_exp, self._read_output(X).numbers())


def _map_values(apply: Callable[[Array, Array], bool], table: Table | SparseTable) -> Container:
    """`apply(values, out)` fills `out`, and says whether it met an infinity."""
    if isinstance(table, Table):
        return table.map(lambda values, out, _: apply(values, out), table.empty(), _TILE_VALUES)
    table.check_finite()
    result = table.matrix.astype(table.dtype)
    stored = result.data[None]
    parts = row_chunks(result.nnz, 1, _TILE_VALUES)
    run(lambda part: apply(frozen(stored[:, part].copy()), stored[:, part]), parts)
    return result


def _signed_exp(values: Array, out: Array) -> bool:
    np.copysign(np.expm1(np.abs(values)), values, out=out)
    return bool(np.isinf(values).any())


@kernel
def _signed_log(values: Array, out: Array) -> bool:
    """`log` is several times as fast as `log1p`, and as accurate once the rounding of 1 + x is added back."""
    infinite = False
    for line in range(len(values)):
        for i in range(values.shape[1]):
            value = np.float64(values[line, i])
            rounded = 1 + abs(value)
            out[line, i] = np.copysign(vector_log(rounded) + (abs(value) - (rounded - 1)) / rounded, value)
            infinite |= rounded == np.inf
    return infinite
