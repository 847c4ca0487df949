"""A logarithm for values of either sign."""

from collections.abc import Callable
from typing import Self

import numpy as np

from fastml._base.transformer import Transformer
from fastml._primitives.arrays.table import SparseTable, Table
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Data

_TILE_VALUES = 1 << 15  # a tile stays in cache through its three steps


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
        """Check `X` and note its columns. `y` is ignored."""
        with self._fitting(X) as source:
            source.numbers().check_finite()
        return self

    def transform(self, X: Data) -> Data:
        """The signed logarithm of each value of `X`."""
        return _on_magnitudes(np.log1p, self._read(X).numbers())

    def inverse_transform(self, X: Data) -> Data:
        """The values whose signed logarithms are `X`."""
        return _on_magnitudes(np.expm1, self._read_output(X).numbers())


def _on_magnitudes(function: Callable[..., Array], table: Table | SparseTable) -> Data:
    def apply(values: Array, out: Array, _: object = None) -> bool:
        np.abs(values, out=out)
        saw_infinity = bool(np.isinf(out).any())
        np.copysign(function(out, out=out), values, out=out)
        return saw_infinity

    if isinstance(table, Table):
        return table.map(apply, table.empty(), _TILE_VALUES)
    table.check_finite()
    result = table.matrix.astype(table.dtype)
    run(
        lambda part: apply(result.data[part].copy(), result.data[part]),
        row_chunks(result.nnz, 1, _TILE_VALUES),
    )
    return result
