"""Type aliases shared by every layer."""

from collections.abc import Iterable, Sized
from os import PathLike
from typing import Any, Protocol

from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]


class Shaped(Protocol):
    """A frame, a column, a tensor or a sparse matrix, of any library."""

    @property
    def shape(self) -> Any: ...


class Query(Protocol):
    """A lazy frame."""

    def collect_schema(self) -> Any: ...


class Stream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


# What a user may pass as data. None is an argument that was left out.
type Data = ArrayLike | Shaped | Sized | Iterable[Any] | Query | Stream | PathLike[str] | None

# The same, once it is used through its own library's interface, or handed back in its own type.
type Container = Any
