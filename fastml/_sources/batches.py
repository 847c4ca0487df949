"""Batches of named columns, and the loop that hands them to an accumulator."""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from enum import Enum, auto
from importlib import import_module
from typing import Any, NamedTuple

from fastml._inputs.columns import library_of
from fastml._runtime.pool import scaled_size, thread_count
from fastml._runtime.progress import progress_bar
from fastml._runtime.types import Array, Container, Data

_BATCH_ROWS = 1 << 20
_BATCH_VALUES = 1 << 23
_BATCHES_AHEAD = 2


class Role(Enum):
    """What a column is wanted for. Text files have no types, so this decides how their cells are read."""

    NUMBER = auto()
    BINARY_LABEL = auto()
    KEY = auto()  # of a slice, a group, or one of many classes
    ANY = auto()  # numbers, if that is all it holds


# The columns to read, by the caller's names for them. None means all, in the role ANY.
Wanted = Mapping[Any, Role] | None


class Batch(NamedTuple):
    """Consecutive rows of one table or file, as pandas, Polars or Arrow columns."""

    names: list[Any]
    columns: list[Container]
    origin: str
    start: int  # the first row's number: from 0 in a table, as Python counts, and from 1 in a file

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    def rows(self, start: int, stop: int) -> "Batch":
        columns = [take(column, slice(start, stop)) for column in self.columns]
        return self._replace(columns=columns, start=self.start + start)


class Reader(NamedTuple):
    """An opened source, whose columns have been found. It can be read once."""

    names: list[Any]
    batches: Generator[Batch, None, None]
    n_rows: int | None = None
    any_thread: bool = True  # a user's stream may rest on a cursor that belongs to the user's thread


def batch_rows(n_columns: int) -> int:
    return scaled_size(min(_BATCH_ROWS, _BATCH_VALUES // max(n_columns, 1)))


def relation_batches(relation: Any, n_rows: int) -> Any:
    """A DuckDB relation as a stream of Arrow batches. Older versions have another name for the method."""
    is_recent = hasattr(type(relation), "to_arrow_reader")
    return (relation.to_arrow_reader if is_recent else relation.fetch_arrow_reader)(n_rows)


def take(column: Container, rows: slice | Array) -> Container:
    """Some rows of a column, by position."""
    library = library_of(column)
    if library == "pyarrow" and not isinstance(rows, slice):
        return column.take(rows)
    return column.iloc[rows] if library == "pandas" else column[rows]


def as_frame(columns: dict[Any, Container]) -> Container:
    """Columns as a frame of their own library."""
    library = import_module(library_of(next(iter(columns.values()))))
    if library.__name__ == "pandas":
        return library.DataFrame({name: column.array for name, column in columns.items()}, copy=False)
    named = {str(name): column for name, column in columns.items()}
    return library.table(named) if library.__name__ == "pyarrow" else library.DataFrame(named)


def consume[Item](
    reader: Reader, prepare: Callable[[Batch], Item], add: Callable[[Item], object], progress: bool
) -> int:
    """Call `add(prepare(batch))` for each batch, and return the number of rows.

    The next batches are read and prepared on another thread meanwhile. `add` must change nothing when
    it refuses its input; the error then says which row of which file is the cause.
    """

    def retry(rows: Batch) -> None:
        add(prepare(rows))

    prepared = ((batch, _attempt(prepare, batch)) for batch in reader.batches if batch.n_rows)
    if reader.any_thread and thread_count() > 1:
        prepared = _read_ahead(prepared)
    n_rows = 0
    with (
        closing(reader.batches),
        closing(prepared),
        progress_bar(progress, "Reading", reader.n_rows, " rows") as advance,
    ):
        for batch, item in prepared:
            try:
                if isinstance(item, ValueError | TypeError):
                    raise item
                add(item)
            except (ValueError, TypeError) as error:
                raise _located(error, batch, retry, is_first=not n_rows) from None
            n_rows += batch.n_rows
            advance(batch.n_rows)
    return n_rows


def _attempt[Item](step: Callable[[Batch], Item], batch: Batch) -> Item | ValueError | TypeError:
    try:
        return step(batch)
    except (ValueError, TypeError) as error:
        return error


def _read_ahead[Item](items: Generator[Item, None, None]) -> Generator[Item, None, None]:
    executor = ThreadPoolExecutor(1, thread_name_prefix="fastml-reader")
    try:
        pending = deque(executor.submit(next, items, None) for _ in range(_BATCHES_AHEAD))
        while (item := pending.popleft().result()) is not None:
            pending.append(executor.submit(next, items, None))
            yield item
    finally:
        executor.shutdown(cancel_futures=True)


def _located(error: Exception, batch: Batch, add: Callable[[Batch], None], *, is_first: bool) -> Exception:
    """The error of a refused batch, said of its first bad row, which is found by bisection."""
    start, stop = 0, batch.n_rows
    while stop - start > 1:
        middle = (start + stop) // 2
        start, stop = (start, middle) if _attempt(add, batch.rows(start, middle)) else (middle, stop)
    row = batch.rows(start, stop)
    cause = _attempt(add, row)
    message, n_mentions = re.subn(r"\brow 0\b", "this row", str(cause).replace("at row 0", "in row 0"))
    kind = ValueError if isinstance(error, ValueError) else TypeError
    if cause is None or (is_first and not start and not n_mentions):  # no one row is at fault
        return kind(f"{batch.origin}: {error}")
    if not n_mentions and not re.search(r"\brow \d", str(error)):
        message = str(error)  # the whole batch says more, such as which classes there are
    return kind(f"{batch.origin}, row {row.start:,}: {message}")


def sliced(
    frames: Iterable[list[Data]], names: Sequence[Any], origin: str, start: int
) -> Generator[Batch, None, None]:
    """Lists of columns, of any length, as batches of a bounded length."""
    step = batch_rows(len(names))
    for columns in frames:
        whole = Batch(list(names), columns, origin, start)
        yield from (whole.rows(row, row + step) for row in range(0, whole.n_rows, step))
        start += whole.n_rows
