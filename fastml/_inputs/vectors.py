"""Numeric vectors, weights, and the errors that point at a bad row."""

from collections.abc import Sized
from decimal import Decimal
from typing import Any

import numpy as np

from fastml._inputs.column_type import Column
from fastml._inputs.columns import read_column
from fastml._inputs.objects import is_numeric
from fastml._primitives.arrays.table import EXACT_IN_FLOAT64
from fastml._runtime.arrays import frozen, nonfinite_error
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array, Data


def shown(value: Any) -> str:
    """A user's value as it appears in a message."""
    return repr(value.item() if isinstance(value, np.generic) else value)


def check_lengths(**named: Sized | None) -> int:
    """The number of rows that all the arguments share, which must not be zero."""
    lengths = {name: len(rows) for name, rows in named.items() if rows is not None}
    n_rows, *others = set(lengths.values())
    if others:
        found = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise ValueError(f"The arguments have unequal numbers of rows: {found}.")
    if not n_rows:
        raise ValueError(f"There are no rows in {' and '.join(lengths)}; at least one is needed.")
    return n_rows


def refuse_missing(column: Column) -> None:
    """Raise if the column has a missing value."""
    if (missing := column.missing()) is not None:
        raise ValueError(f"{column.name} has a missing value (NaN, None or null) at row {missing.argmax()}.")


def refuse_nonfinite(values: Array, name: str) -> None:
    """Raise at the first NaN or infinity. It takes a pass of its own, on one thread."""
    if not np.isfinite(values).all():
        raise nonfinite_error(values, name)


def read_numbers(data: Data, name: str, *, ranks_ok: bool = False) -> Array:
    """A vector of real numbers in its own dtype. Floats are not yet checked for NaN or infinity.

    Numbers that no 64-bit type tells apart are refused or, if `ranks_ok`, replaced by their ranks.
    """
    column = read_column(data, name)
    if column.mask is not None or column.categories is not None:
        refuse_missing(column)
    categories = column.categories
    if categories is not None and categories.dtype == object and is_numeric(categories):
        if ranks_ok:
            return categories.argsort().argsort()[column.values]
        floats = categories.astype(np.float64)
        if len(np.unique(floats)) < len(floats) or np.abs(floats).max() > EXACT_IN_FLOAT64:
            raise ValueError(f"{name} holds numbers that no one 64-bit type represents exactly.")
        return floats[column.values]
    values = column.decoded().values
    if values.dtype.kind not in "biuf" and len(values):
        row = next((i for i, value in enumerate(values) if not isinstance(value, int | float | Decimal)), 0)
        raise ValueError(f"{name} must hold numbers, but row {row} is {shown(values[row])}.")
    return values


def read_weights(
    sample_weight: Data, n_rows: int, *, negative_ok: bool = False, zero_ok: bool = True
) -> Array | None:
    """Finite float64 weights, one a row, ready for a kernel; None stays None. `zero_ok` lets all be zero."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, int | float | np.number):
        sample_weight = np.full(n_rows, sample_weight)
    weights = frozen(read_numbers(sample_weight, "sample_weight"), np.float64)
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight has {len(weights)} rows, but the data has {n_rows}.")
    for lowest, highest in run(lambda rows: (weights[rows].min(), weights[rows].max()), row_chunks(n_rows)):
        if not -np.inf < lowest <= highest < np.inf:
            refuse_nonfinite(weights, "sample_weight")
        if lowest < 0 and not negative_ok:
            row = (weights < 0).argmax()
            raise ValueError(f"sample_weight must not be negative, but row {row} is {weights[row]}.")
    refuse_zero_weight(None if zero_ok else weights)
    return weights


def refuse_zero_weight(weights: Array | None) -> None:
    """Raise if no row has any weight."""
    if weights is not None and not any(weights[rows].any() for rows in row_chunks(len(weights))):
        raise ValueError("sample_weight is zero on every row; at least one weight must be non-zero.")
