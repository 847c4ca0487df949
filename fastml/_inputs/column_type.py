"""The form in which every library's column is held."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastml._runtime.types import Array


@dataclass(slots=True)
class Column:
    """A column whose arrays may be views of the user's, in any stride or byte order.

    Missing values are NaN in a float column, code -1 in a coded one and `mask` in any other.
    """

    name: str
    values: Array
    mask: Array | None = None
    # For text and categoricals, `values` holds codes into these: distinct, in any order, maybe unused.
    categories: Array | None = None
    ordered: bool = False
    # For long decimals, whose `values` are distinct but rounded: reads the column again, as its categories.
    exact: Callable[[], "Column"] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def missing(self) -> Array | None:
        """Which rows are missing, or None if none is."""
        if self.categories is not None:
            missing = self.values < 0
        elif self.values.dtype.kind in "fmM":
            missing = np.isnan(self.values)
        else:
            return self.mask
        return missing if missing.any() else None

    def decoded(self) -> "Column":
        """The same column with values in place of codes."""
        if self.categories is None:
            return self
        if not len(self.categories):
            return Column(self.name, np.full(len(self), np.nan))
        return with_missing(self.name, self.categories[self.values], self.missing())


def with_missing(name: str, values: Array, mask: Array | None) -> Column:
    """A column that lacks the rows in `mask`."""
    if mask is None:
        return Column(name, values)
    if values.dtype.kind in "fmM":
        marker = np.array("nan" if values.dtype.kind == "f" else "NaT", values.dtype)
        return Column(name, np.where(mask, marker, values))
    return Column(name, values, mask)
