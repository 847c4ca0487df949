"""The columns that say which slice or group each row belongs to."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.column_type import Column
from fastml._inputs.columns import column_names, frame_columns, library_of, read_column
from fastml._inputs.labels import factorize_column, factorize_complete
from fastml._primitives.counting.factorize import factorize
from fastml._runtime.types import Array, Container, Data


class Slicing(NamedTuple):
    """The sorted distinct combinations of some key columns, and each row's position among them."""

    keys: dict[str, Array]
    codes: Array


def read_groups(groups: Data, n_rows: int) -> Array | None:
    """Each row's group, as a code."""
    if groups is None:
        return None
    distinct, codes = factorize_complete(of_length(read_column(groups, "groups"), n_rows))
    if len(distinct) < 2:
        raise one_group_error()
    return codes


def one_group_error() -> ValueError:
    return ValueError("groups has a single value, and uncertainty can't be judged from one group.")


def read_slicing(by: Data, n_rows: int) -> Slicing:
    """One key column or several. A missing key is a key of its own, and sorts last."""
    keys: dict[str, Array] = {}
    codes = np.empty(0, np.int8)
    for name, data in named_columns(by):
        if name in keys:
            raise ValueError(f"by has two columns named {name!r}.")
        distinct, key_codes = _factorize_with_missing(of_length(read_column(data, f"by ({name})"), n_rows))
        if keys:
            pairs, key_codes = factorize(codes.astype(np.int64) * len(distinct) + key_codes)
            keys = {earlier: values[pairs // len(distinct)] for earlier, values in keys.items()}
            distinct = distinct[pairs % len(distinct)]
        keys[name], codes = distinct, key_codes
    if not keys:
        raise ValueError("by has no columns.")
    return Slicing(keys, codes)


def named_columns(by: Container) -> list[tuple[str, Any]]:
    """The columns of `by`, unread, each with its own name or a default."""
    if isinstance(by, Mapping):
        return [(str(name), data) for name, data in by.items()]
    if getattr(by, "nlevels", 1) > 1:  # a pandas MultiIndex
        return named_columns([by.get_level_values(j) for j in range(by.nlevels)])
    if len(getattr(by, "shape", ())) == 2:
        if library_of(by):
            return list(zip(map(str, column_names(by)), frame_columns(by)))
        columns = list(by.T)
    else:
        several = isinstance(by, list | tuple) and by and np.iterable(by[0]) and not np.isscalar(by[0])
        columns = list(by) if several else [by]
    defaults = ["key"] if len(columns) == 1 else [f"key_{j}" for j in range(len(columns))]
    return [(str(getattr(data, "name", None) or default), data) for data, default in zip(columns, defaults)]


def _factorize_with_missing(column: Column) -> tuple[Array, Array]:
    distinct, codes = factorize_column(column)
    distinct = distinct.astype(object) if distinct.dtype.kind in "SU" else distinct
    if codes.min() >= 0:
        return distinct, codes
    codes[codes < 0] = len(distinct)
    missing = np.array(None, distinct.dtype if distinct.dtype.kind in "fmM" else object)
    return np.append(distinct, missing), codes


def of_length(column: Column, n_rows: int) -> Column:
    if len(column) != n_rows:
        raise ValueError(f"{column.name} has {len(column)} rows, but y_true has {n_rows}.")
    return column
