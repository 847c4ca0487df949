"""Dropping the rows that have missing values."""

from collections.abc import Sized
from functools import cache

import numpy as np

from fastml._inputs.columns import as_array, frame_columns, library_of
from fastml._inputs.objects import is_missing
from fastml._inputs.rows import common_rows, count_rows, take_rows
from fastml._inputs.tables import is_sparse
from fastml._primitives.arrays.table import float_dtype
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Container, Data
from fastml.impute._fill_kernels import strike_incomplete


def drop_missing(X: Data, *aligned: Data) -> Container:
    """Drop each row that has a missing value in any argument from all of them, so that they stay aligned.

    Parameters
    ----------
    X : array, list, frame, column or sparse matrix
        NaN, NaT, None, ``pd.NA``, null and a masked value all count as missing.
    *aligned : arrays, lists, frames, columns or sparse matrices
        More of the same, each with as many rows as `X`: labels, weights, groups. None is passed through.

    Returns
    -------
    table or tuple of tables
        The remaining rows of `X`, in its container and dtypes; with `aligned`, a tuple of all of them.

    Examples
    --------
    >>> from fastml.impute import drop_missing
    >>> drop_missing([[1, "a"], [None, "b"], [3, "c"], [4, "d"]], [0, 1, 1, None])
    ([[1, 'a'], [3, 'c']], [0, 1])
    """
    named = {"X": X, **{f"argument {place}": data for place, data in enumerate(aligned, 2)}}
    given = {name: data for name, data in named.items() if data is not None or name == "X"}
    has_rows = any(count_rows(data, name) for name, data in given.items())
    complete = np.ones(common_rows(**given) if has_rows else 0, bool)
    if has_rows:
        for name, data in given.items():
            _strike_missing(data, name, complete)
    rows = cache(lambda: complete.nonzero()[0])

    def kept(data: Container) -> Container:
        return data.filter(complete) if library_of(data) == "polars" else take_rows(data, rows())

    taken = tuple(None if data is None else kept(data) for data in named.values())
    return taken if aligned else taken[0]


def _strike_missing(data: Container, name: str, complete: Array) -> None:
    if is_sparse(data):
        entries = data.tocoo()
        complete[entries.coords[0][np.isnan(entries.data)]] = False
    elif not library_of(data):
        if np.ma.is_masked(data):
            complete &= ~data.mask.reshape(len(data), -1).any(axis=1)
        array = as_array(data, name)
        for field in array.dtype.names or ():
            _strike_missing(array[field], name, complete)
        _strike_in_matrix(array.reshape(len(complete), -1), complete)
    elif len(getattr(data, "shape", ())) < 2:
        complete &= ~_missing_in(data)
    elif data.shape[1] and library_of(data) == "polars":
        _strike_in_polars(data, complete)
    elif data.shape[1] and (matrix := _as_matrix(data)) is not None:
        _strike_in_matrix(matrix, complete)
    else:
        for column in frame_columns(data):
            complete &= ~_missing_in(column)


def _strike_in_polars(frame: Container, complete: Array) -> None:
    import polars as pl

    floats = pl.selectors.float()
    # Polars orders NaN above infinity, so one comparison finds it, and a null gives null.
    present = pl.all_horizontal(floats.as_expr() <= np.inf, (~floats).is_not_null())
    complete &= frame.select(present.fill_null(False)).to_series().to_numpy()
    for j, dtype in enumerate(frame.dtypes):
        if dtype == pl.Object:
            complete &= ~_missing_in(frame.to_series(j))


def _as_matrix(frame: Container) -> Array | None:
    """A pandas frame's values, if its columns have one NumPy dtype, other than objects."""
    if library_of(frame) != "pandas":
        return None
    dtype, *others = set(frame.dtypes.to_numpy())
    return None if others or not isinstance(dtype, np.dtype) or dtype.hasobject else frame.to_numpy()


def _strike_in_matrix(matrix: Array, complete: Array) -> None:
    kind = matrix.dtype.kind

    def strike(rows: slice) -> None:
        block = matrix[rows]
        if kind == "f" and block.flags.c_contiguous:
            strike_incomplete(frozen(block, float_dtype(block.dtype)), complete[rows])
        elif kind in "OT":
            complete[rows] &= ~_missing_among(block.astype(object, copy=False)).any(axis=1)
        else:
            complete[rows] &= ~np.isnan(block).any(axis=1)

    if kind in "fcmMOT":
        run(strike, row_chunks(*matrix.shape))


def _missing_among(objects: Array) -> Array:
    try:
        return np.equal(objects, np.array(None)) | np.not_equal(objects, objects)
    except TypeError:  # pd.NA is neither equal nor unequal to anything
        import pandas as pd

        return pd.isna(objects)
    except ValueError:  # a cell holds an array, which compares entry by entry
        return np.vectorize(lambda cell: not isinstance(cell, Sized) and is_missing(cell), [bool])(objects)


def _missing_in(column: Container) -> Array:
    """Asking the column's own library spares hashing its strings."""
    library = library_of(column)
    if library == "pyarrow":
        import pyarrow as pa

        if pa.types.is_dictionary(column.type) and pa.types.is_floating(column.type.value_type):
            column = column.cast(column.type.value_type)  # not every version looks for NaN in a dictionary
        if pa.types.is_float16(column.type):  # nor in these
            column = column.cast(pa.float32())
        return np.asarray(column.is_null(nan_is_null=True))
    if library == "polars" and column.dtype.to_python() is object:
        return _missing_among(np.fromiter(column, object, len(column)))
    if library == "polars":
        return np.asarray(column.is_nan().fill_null(True) if column.dtype.is_float() else column.is_null())
    if hasattr(column.dtype, "pyarrow_dtype"):
        return _missing_in(column.array.__arrow_array__())
    # A nullable float column can hold NaN beside pd.NA.
    is_float = column.dtype.kind == "f"
    return np.isnan(np.asarray(column, float)) if is_float else np.asarray(column.isna())
