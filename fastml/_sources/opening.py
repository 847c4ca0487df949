"""Telling the kinds of source apart, and opening any of them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from fastml._inputs.columns import column_names, frame_columns, is_frame, library_of
from fastml._runtime.types import Container, Data
from fastml._sources.batches import Reader, Wanted, batch_rows, relation_batches, sliced
from fastml._sources.names import column_positions


def is_dask_frame(data: Data) -> bool:
    return hasattr(type(data), "__dask_graph__") and hasattr(type(data), "columns")


def is_lazy(data: Data) -> bool:
    """Whether `data` is paths, a query or an Arrow stream of tables."""
    is_stream = hasattr(type(data), "__arrow_c_stream__") and not hasattr(type(data), "__len__")
    return is_stream or _is_paths(data) or _is_lazy_frame(data) or _is_relation(data)


def open_source(data: Container, wanted: Wanted) -> Reader:
    """Find the wanted columns of any source but a Dask frame, and make ready to read only those."""
    if _is_paths(data):
        _require("duckdb", "pyarrow")
        from fastml._sources.files import open_files

        return open_files(data if isinstance(data, list | tuple) else [data], wanted)

    def choose(available: Sequence[Any]) -> tuple[list[Any], list[int]]:
        if wanted is None:
            return list(available), list(range(len(available)))
        return list(wanted), column_positions(available, wanted)

    if is_frame(data):
        names, positions = choose(column_names(data))
        columns = frame_columns(data)
        return Reader(names, sliced([[columns[j] for j in positions]], names, "data", 0), len(data))
    if _is_lazy_frame(data):
        names, positions = choose(data.collect_schema().names())
        return Reader(names, sliced(_collected(data, positions), names, "data", 0))
    if _is_relation(data):
        _require("pyarrow")
        names, positions = choose(data.columns)
        query = data.project(", ".join(f"#{j + 1} AS c{k}" for k, j in enumerate(positions)))
        frames = (batch.columns for batch in relation_batches(query, batch_rows(len(names))))
        return Reader(names, sliced(frames, names, "data", 0))
    if hasattr(type(data), "__arrow_c_stream__") and not (library_of(data) and hasattr(data, "__len__")):
        _require("pyarrow")
        import pyarrow as pa

        stream = pa.RecordBatchReader.from_stream(data)
        names, positions = choose(stream.schema.names)
        frames = ([batch.column(j) for j in positions] for batch in stream)
        return Reader(names, sliced(frames, names, "data", 0), any_thread=False)
    hint = " Make a frame of it first." if isinstance(data, Mapping) else ""
    raise TypeError(
        "data must be a pandas, Polars, Arrow or Dask table, a LazyFrame, a DuckDB relation, an Arrow "
        f"stream, or paths of files, got {type(data).__name__}.{hint}"
    )


def _is_paths(data: Data) -> bool:
    paths = data if isinstance(data, list | tuple) else [data]
    return bool(paths) and all(isinstance(path, str | os.PathLike) for path in paths)


def _is_lazy_frame(data: Data) -> bool:
    return hasattr(type(data), "collect") and library_of(data) == "polars"


def _is_relation(data: Data) -> bool:
    return type(data).__name__ == "DuckDBPyRelation"


def _collected(lazy_frame: Any, positions: list[int]) -> Iterator[list[Container]]:
    import polars as pl

    # Polars would take a name such as ^a$ for a pattern.
    numbered = lazy_frame.rename({name: str(j) for j, name in enumerate(lazy_frame.collect_schema())})
    query = numbered.select(pl.col(str(j)).alias(f"c{k}") for k, j in enumerate(positions))
    if hasattr(query, "collect_batches"):  # from Polars 1.34
        yield from map(frame_columns, query.collect_batches(chunk_size=batch_rows(len(positions))))
    else:
        yield frame_columns(query.collect(engine="streaming"))


def _require(*packages: str) -> None:
    if missing := [package for package in packages if find_spec(package) is None]:
        raise ImportError(
            f"Reading this source needs {' and '.join(missing)}. Install fastml with its files extra: "
            "fastml[files]."
        )
