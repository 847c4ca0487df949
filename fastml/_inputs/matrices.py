"""Arguments that may be one column or a matrix, such as targets and scores."""

import numpy as np

from fastml._inputs.column_type import Column
from fastml._inputs.columns import as_array, frame_columns, library_of, read_column
from fastml._inputs.tables import refuse_sparse
from fastml._inputs.vectors import read_numbers
from fastml._runtime.types import Array, Container


def read_dense(data: Container, name: str) -> Column | Array:
    """One column as a `Column`, several as an array of numbers."""
    if type(data) is np.ndarray and data.ndim == 1:
        return Column(name, data) if data.dtype.kind in "biuf" else read_column(data, name)
    refuse_sparse(data, name)
    if isinstance(data, list | tuple) or (hasattr(data, "__array__") and not hasattr(data, "shape")):
        data = data if library_of(data) else as_array(data, name)
    shape: tuple[int, ...] = getattr(data, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return read_column(data, name)
    if library_of(data):
        columns = frame_columns(data)
    else:
        array = as_array(data, name)
        if array.dtype.kind in "biuf" and not np.ma.is_masked(data):
            return array
        columns = list((data if np.ma.is_masked(data) else array).T)
    return np.array([read_numbers(column, f"Column {j} of {name}") for j, column in enumerate(columns)]).T
