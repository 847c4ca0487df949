"""Reading a column of users' data from any library, and finding the columns of a frame."""

from contextlib import suppress
from typing import Any

import numpy as np

from fastml._inputs.adapters import ADAPTERS
from fastml._inputs.column_type import Column, with_missing
from fastml._inputs.objects import from_numpy
from fastml._primitives.arrays.table import EXACT_IN_FLOAT64
from fastml._runtime.types import Array, Container, Data


def library_of(data: Data) -> str:
    """The frame library that `data` comes from, found without importing it; "" for any other data."""
    for kind in type(data).__mro__:
        if (library := kind.__module__.partition(".")[0]) in ADAPTERS:
            return library
    return ""


def is_frame(data: Container) -> bool:
    """Whether `data` is a pandas, Polars or Arrow table in memory."""
    is_ours = type(data) is not np.ndarray and hasattr(type(data), "shape") and library_of(data)
    return bool(is_ours) and len(data.shape) == 2


def frame_columns(frame: Container) -> list[Container]:
    """The columns of a pandas, Polars or Arrow table, each in its library's own type."""
    library = library_of(frame)
    if library == "pandas":
        return [column for _, column in frame.items()]  # by position, since names may repeat
    return list(frame.get_columns() if library == "polars" else frame.columns)


def column_names(frame: Container) -> list[Any]:
    """The names of those columns."""
    return list(frame.column_names if library_of(frame) == "pyarrow" else frame.columns)


def as_array(data: Container, name: str) -> Array:
    """`np.asarray`, except that no value of a list is rounded, turned into text or unmasked."""
    if hasattr(type(data), "requires_grad"):  # a PyTorch tensor
        # NumPy has no bfloat16 or 8-bit floats, and float32 holds them exactly.
        foreign = str(data.dtype).startswith(("torch.bfloat", "torch.float8"))
        return (data.detach().float() if foreign else data).numpy(force=True)
    if type(data) is list and data and type(data[0]) is int:
        with suppress(TypeError, ValueError):  # small labels, which `bytes` reads five times as fast
            return np.frombuffer(bytes(data), np.uint8).astype(np.int64)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if isinstance(data, list | tuple) and array.size:
        kind = array.dtype.kind
        if array.ndim > 1 and np.ma.MaskedArray in set(map(type, data)):
            masked: Any = np.ma.array(data, dtype=None if kind == "f" else object)
            return np.where(masked.mask, np.nan, masked.data)
        if kind in "US" or (kind == "f" and (np.abs(array) >= np.float64(EXACT_IN_FLOAT64)).any()):
            return np.array(data, dtype=object)
    return array


def read_column(data: Container, name: str) -> Column:
    """Read a vector, or a table of one column. `name` is what error messages call it."""
    if type(data) is Column:
        return data
    if type(data) is np.ndarray and data.ndim == 1:
        return from_numpy(data, name)
    library = library_of(data)
    shape: tuple[int, ...] = getattr(data, "shape", ())
    if library and len(shape) < 2:
        return ADAPTERS[library](data, name)
    if library and shape[1] == 1:
        return read_column(frame_columns(data)[0], name)
    array = as_array(data, name)
    if array.ndim == 0:
        raise ValueError(f"{name} must be a list, array or column of values, got {type(data).__name__}.")
    if array.shape[1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one column, got shape {array.shape}.")
    array = array.reshape(-1)
    if np.ma.is_masked(data):
        mask = np.ma.getmaskarray(data).reshape(-1)
        if array.dtype.kind in "biufmM":
            return with_missing(name, array, mask)
        array = np.where(mask, np.array(None), array.astype(object))
    return from_numpy(array, name)
