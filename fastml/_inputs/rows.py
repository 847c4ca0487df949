"""Counting and picking the rows of any container, without reading its values."""

from contextlib import suppress
from math import prod
from numbers import Integral

import numpy as np
from scipy import sparse

from fastml._inputs.columns import frame_columns, library_of
from fastml._inputs.vectors import check_lengths
from fastml._primitives.arrays.take import as_positions, bounds_of, join_runs, take
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import run, scaled_size
from fastml._runtime.types import Array, Container, Data

# With fewer rows, a library's own indexing is over before threads could help.
_MANY_ROWS = 1 << 15
# pandas calls a frame of over a hundred separate columns fragmented, and warns its user later.
_MAX_SEPARATE_COLUMNS = 64


def count_rows(data: Container, name: str) -> int:
    """The number of rows of an array, frame, sparse matrix or sequence."""
    shape = getattr(data, "shape", None)
    if shape and isinstance(shape[0], int | Integral):
        return int(shape[0])
    if shape != () and not callable(getattr(data, "fit", None)) and not isinstance(data, set | frozenset):
        if hasattr(data, "__len__"):
            return len(data)
        if hasattr(data, "__array__"):
            return len(np.asarray(data))
    raise TypeError(f"{name} must be a list, array, frame or sparse matrix, got {type(data).__name__}.")


def common_rows(**named: Data) -> int:
    """The number of rows, at least one, that all the arguments other than None share."""
    given = {name: range(count_rows(data, name)) for name, data in named.items() if data is not None}
    if not given:
        raise TypeError(f"{next(iter(named))} must be a list, array, frame or sparse matrix, got None.")
    return check_lengths(**given)


def take_rows(data: Container, rows: Array) -> Container:
    """A copy of the rows at these positions, in the same kind of container and with the same dtypes.

    The positions are within range and not negative. pandas rows keep their index labels, a sparse
    matrix keeps its format, and a plain sequence becomes a list.
    """
    if type(data) in (np.ndarray, np.memmap):
        return take(np.asarray(data), rows)
    if isinstance(data, list | tuple):
        return np.fromiter(data, object, len(data))[rows].tolist()
    if sparse.issparse(data):
        return _take_csr(data.tocsr(), rows).asformat(data.format)
    library = library_of(data)
    if library == "polars":
        return data[rows]
    rows = as_positions(rows)
    if library == "pandas":
        return _take_pandas(data, rows)
    if library == "pyarrow":
        return _take_arrow(data, rows)
    if hasattr(data, "iloc"):
        return data.take(rows, axis=0)
    if not hasattr(data, "__getitem__"):
        return take(np.asarray(data), rows)
    return data[rows, ...] if hasattr(data, "shape") else [data[row] for row in rows.tolist()]


def _take_csr(matrix: Container, rows: Array) -> Container:
    if len(rows) < scaled_size(_MANY_ROWS) or matrix.ndim != 2 or matrix.dtype.itemsize > 8:
        return matrix[rows]
    indptr = matrix.indptr.astype(np.int64)  # a copy, so that it stays as it was checked
    sizes = np.diff(indptr)
    if sizes.min() < 0 or indptr[0] or indptr[-1] > min(len(matrix.data), len(matrix.indices)):
        raise ValueError("The sparse matrix is damaged: its indptr does not fit its stored values.")
    starts, bounds = take(indptr, rows), bounds_of(take(sizes, rows))
    n_stored = int(bounds[-1])
    refuse_oversize(
        n_stored * (matrix.data.itemsize + matrix.indices.itemsize),
        f"A sparse matrix of {len(rows):,} rows and {n_stored:,} stored values",
    )
    values, columns = join_runs(matrix.data, starts, bounds), join_runs(matrix.indices, starts, bounds)
    if n_stored <= np.iinfo(columns.dtype).max:
        bounds = bounds.astype(columns.dtype)
    return type(matrix)((values, columns, bounds), shape=(len(rows), matrix.shape[1]))


def _take_arrow(data: Container, rows: Array) -> Container:
    import pyarrow as pa

    with suppress(NotImplementedError):
        return data.take(rows)
    if not hasattr(data, "schema"):
        return data.cast(_without_views(data.type)).take(rows).cast(data.type)
    return data.cast(pa.schema(map(_field_without_views, data.schema))).take(rows).cast(data.schema)


def _without_views(kind: Container) -> Container:
    """Arrow can't take from string views at any depth, and they are how Polars hands over its text."""
    import pyarrow as pa

    fields = [_field_without_views(kind.field(i)) for i in range(kind.num_fields)]
    if pa.types.is_struct(kind):
        return pa.struct(fields)
    if pa.types.is_map(kind):
        return pa.map_(*fields[0].type)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(*fields, kind.list_size)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(*fields)
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _without_views(kind.value_type), kind.ordered)
    return {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}.get(kind, kind)


def _field_without_views(field: Container) -> Container:
    return field.with_type(_without_views(field.type))


def _take_pandas(data: Container, rows: Array) -> Container:
    import pandas as pd

    n_values = len(rows) * prod(data.shape[1:])
    if type(data) not in (pd.DataFrame, pd.Series) or n_values < scaled_size(8 * _MANY_ROWS):
        return data.take(rows)
    if data.ndim == 1:
        taken = _take_values(data, rows)
    elif len(dtypes := set(data.dtypes)) == 1 and _is_plain_dtype(*dtypes):
        taken = pd.DataFrame(take(data.to_numpy(), rows), columns=data.columns, copy=False)
    elif data.shape[1] <= _MAX_SEPARATE_COLUMNS:
        columns = run(lambda column: _take_values(column, rows), frame_columns(data))
        taken = pd.DataFrame(dict(enumerate(columns)), copy=False)
        taken.columns = data.columns
    else:
        return data.take(rows)
    taken.index = data.index.take(rows)
    return taken.__finalize__(data, method="take")


def _is_plain_dtype(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and not dtype.hasobject


def _take_values(series: Container, rows: Array) -> Container:
    """The rows of a pandas column, without its index."""
    values = take(series.to_numpy(), rows) if _is_plain_dtype(series.dtype) else series.array.take(rows)
    return type(series)(values, dtype=series.dtype, name=series.name, copy=False)
