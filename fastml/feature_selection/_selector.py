"""What all selectors share: feature groups, and passing on the columns that stay."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from fastml._base.transformer import Transformer
from fastml._inputs.column_type import Column
from fastml._inputs.columns import frame_columns, read_column
from fastml._inputs.parameters import ARRAY_LIKE, CALLABLE, NONE, check_shapes
from fastml._inputs.tables import Source, as_numbers
from fastml._primitives.arrays.order_keys import has_big_integers
from fastml._primitives.arrays.table import Table, Tile
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Container, Data
from fastml._runtime.warn import warn

type FeatureGroups = Sequence[Hashable] | Callable[[str], Hashable] | None
GROUPS_RULE = ARRAY_LIKE | CALLABLE | NONE


class Selector(Transformer):
    """A transformer that keeps the columns in `support_`, with their values unchanged."""

    _allows_sparse = True

    feature_groups: FeatureGroups
    support_: Array

    def get_support(self, indices: bool = False) -> Array:
        """Which columns stay.

        Parameters
        ----------
        indices : bool, default=False
            Whether to give positions instead of a mask.

        Returns
        -------
        ndarray
            A boolean for each column, or the positions of those that stay.
        """
        self._check_fitted()
        check_shapes(self, support_=(self.n_features_in_,))
        return np.nonzero(self.support_)[0] if indices else np.array(self.support_)

    def transform(self, X: Data) -> Container:
        """Drop the columns that go.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            Rows with the columns of `fit`.

        Returns
        -------
        ndarray or CSR matrix of shape (n_samples, n_features_out)
            The columns that stay, with their dtype.
        """
        source = self._read(X)
        columns = self.get_support(indices=True)
        if source.sparse:
            return source.compressed().matrix[:, columns].tocsr()
        if source.library and source.library == self._output_library():
            frame = source.data
            return frame.iloc[:, columns] if source.library == "pandas" else frame[:, columns.tolist()]
        return _values(source, columns)

    def inverse_transform(self, X: Data) -> Any:
        """Put columns of zeros where columns were dropped.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features_out)
            The output of `transform`.

        Returns
        -------
        ndarray or CSC matrix of shape (n_samples, n_features)
            A table as wide as that of `fit`.
        """
        columns = self.get_support(indices=True)
        source = self._read_output(X, len(columns))
        shape = source.shape[0], self.n_features_in_
        if source.sparse:
            kept = source.compressed().matrix.tocsc()
            ends = np.append(0, self.support_.cumsum())
            return type(kept)((kept.data, kept.indices, kept.indptr[ends]), shape=shape, copy=True)
        kept = _values(source, np.arange(len(columns)))
        refuse_oversize(shape[0] * shape[1] * kept.itemsize, f"A table of {shape[0]:,} x {shape[1]:,}")
        restored = np.zeros(shape, kept.dtype)
        restored[:, columns] = kept
        return restored

    def _names_out(self, names_in: Array) -> Array:
        return names_in[self.support_]

    def _groups(self) -> Array:
        """Each column's group, numbered in order of first appearance."""
        given, n_columns = self.feature_groups, self.n_features_in_
        if given is None:
            return np.arange(n_columns)
        labels = list(map(given, self._names_in()) if callable(given) else given)
        if len(labels) != n_columns:
            raise ValueError(
                f"feature_groups has {len(labels)} entries, but X has {n_columns} columns. If an encoder's "
                "columns vary from fit to fit, give a function of the column name instead."
            )
        number_of: dict[Hashable, int] = {}
        groups = np.array([number_of.setdefault(label, len(number_of)) for label in labels])
        if callable(given) and not hasattr(self, "feature_names_in_") and len(number_of) in (1, n_columns):
            warn(
                "X has no column names, so feature_groups was given x0, x1 and so on, and found no groups in "
                'them. To pass names along a pipeline, call its set_output(transform="pandas").'
            )
        return groups

    def _keep(self, passing: Array, requirement: str) -> None:
        """Keep each group in which a column passes."""
        if not passing.any():
            raise ValueError(f"No column of X has {requirement}.")
        if self.feature_groups is not None:
            groups = self._groups()
            passing = np.isin(groups, groups[passing])
        self.support_ = passing


def _values(source: Source, columns: Array) -> Array:
    """Some columns of a dense table, as one array that holds them exactly."""
    matrix = source.data if type(source.data) is np.ndarray else source.matrix()
    if matrix is not None:
        return _take_columns(matrix, columns)
    raw = frame_columns(source.data) if source.library else source.data.T
    return _stacked([as_numbers(read_column(raw[j], source.label(j))) for j in columns.tolist()])


def _stacked(columns: list[Column]) -> Array:
    dtype = np.result_type(*{column.values.dtype for column in columns})
    if dtype.kind != "f" and any(column.mask is not None for column in columns):
        dtype = np.dtype(np.float64)
    if dtype.kind == "f" and any(has_big_integers(column.values) for column in columns):
        dtype = np.dtype(object)
    out = np.empty((len(columns[0]), len(columns)), dtype, "F")

    def fill(part: slice) -> None:
        for column, target in zip(columns[part], out.T[part]):
            target[:] = column.values
            if column.mask is not None:
                target[column.mask] = np.nan

    run(fill, row_chunks(len(columns), len(out)))
    return out


def _take_columns(matrix: Array, columns: Array) -> Array:
    """`matrix[:, columns]` on threads, in the matrix's own dtype and layout. `columns` are in range."""
    n_rows, n_columns = matrix.shape
    if matrix.dtype.kind not in "biuf" or matrix.itemsize > 8:
        return matrix[:, columns]
    row_major = Table.of(matrix).row_major
    out = np.empty((n_rows, len(columns)), matrix.dtype, "C" if row_major else "F")
    if row_major:
        bits, positions = f"u{matrix.itemsize}", columns.astype(np.uint64)
        source, target = matrix.view(bits), out.view(bits)
        chunks = row_chunks(n_rows, n_columns)
        run(lambda rows: _copy_columns(frozen(source[rows]), positions, target[rows]), chunks)
    else:

        def copy(tile: Tile) -> None:
            wanted = columns[tile.columns]
            # A slice is copied once, and a list of positions twice.
            adjacent = (np.diff(wanted) == 1).all()
            out[tile] = matrix[tile.rows, slice(wanted[0], wanted[-1] + 1) if adjacent else wanted]

        run(copy, Table.of(out).tiles())
    return out


@kernel
def _copy_columns(values: Array, columns: Array, out: Array) -> None:
    for i in range(len(values)):
        for j in range(len(columns)):
            out[i, j] = values[i, columns[j]]
