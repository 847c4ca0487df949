"""Type aliases shared by every layer."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# Whatever a user may pass as data: a list, an array, a frame, a column, a sparse matrix.
Data: TypeAlias = Any
