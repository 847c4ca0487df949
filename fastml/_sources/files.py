"""Files as one table: their columns are matched by name, and their folders add more."""

import os
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastml._sources.batches import Batch, Reader, Role, Wanted, batch_rows
from fastml._sources.engine import connect
from fastml._sources.names import column_positions, normalized
from fastml._sources.parquet import ParquetFile
from fastml._sources.paths import find_files, partition_values
from fastml._sources.text_files import CsvFile, JsonLinesFile
from fastml._sources.text_types import TypedFile, choose_kinds


class _Layout(NamedTuple):
    """Where a file has each wanted column."""

    path: Path
    positions: dict[Any, int]
    constants: dict[Any, Any]  # from the names of its folders


def open_files(patterns: Sequence[str | os.PathLike[str]], wanted: Wanted) -> Reader:
    """Check that every file has the wanted columns, before any is read."""
    file_format, paths = find_files(patterns)
    partitions = partition_values(paths)
    if file_format == "Parquet":
        parquet = [ParquetFile(path) for path in paths]
        roles, layouts = _match(paths, [file.names for file in parquet], partitions, wanted)
        _check_types(parquet, layouts)
        size = batch_rows(len(roles))
        parts = [file.read([*layout.positions.values()], size) for file, layout in zip(parquet, layouts)]
        n_rows = sum(file.n_rows for file in parquet)
        return Reader(list(roles), _batches(list(roles), layouts, parts), n_rows)

    connection = connect()
    in_folders = {normalized(key) for values in partitions for key in values}
    in_header = wanted and [name for name in wanted if normalized(name) not in in_folders]
    open_text = CsvFile if file_format == "CSV" else JsonLinesFile
    text = [open_text(connection, path, in_header) for path in paths]
    roles, layouts = _match(paths, [file.names for file in text], partitions, wanted)
    typed = [TypedFile(file, layout.positions) for file, layout in zip(text, layouts)]
    kinds = choose_kinds(typed, roles)
    parts = [file.read(kinds, batch_rows(len(roles))) for file in typed]
    return Reader(list(roles), _batches(list(roles), layouts, parts))


def _match(
    paths: list[Path], headers: list[list[str]], partitions: list[dict[str, Any]], wanted: Wanted
) -> tuple[dict[Any, Role], list[_Layout]]:
    roles, layouts = dict(wanted or {}), []
    for path, header, partition in zip(paths, headers, partitions):
        in_file = set(map(normalized, header))
        available = header + [key for key in partition if normalized(key) not in in_file]
        if not available:
            raise ValueError(f"{path} has no columns.")
        roles = roles or dict.fromkeys(available, Role.ANY)
        found = dict(zip(roles, column_positions(available, roles, str(path))))
        if wanted is None and (extra := sorted(set(range(len(available))) - set(found.values()))):
            raise ValueError(f"{path} has a column {available[extra[0]]!r}, but {paths[0]} does not.")
        positions = {name: j for name, j in found.items() if j < len(header)}
        constants = {name: partition[available[j]] for name, j in found.items() if j >= len(header)}
        layouts.append(_Layout(path, positions, constants))
    return roles, layouts


def _check_types(files: list[ParquetFile], layouts: list[_Layout]) -> None:
    first: dict[Any, tuple[str, Path]] = {}
    for file, layout in zip(files, layouts):
        for name, position in layout.positions.items():
            if contents := file.contents(position):
                expected, path = first.setdefault(name, (contents, file.path))
                if contents != expected:
                    raise ValueError(
                        f"Column {name!r} holds {expected} in {path}, but {contents} in {file.path}."
                    )


def _batches(
    names: list[Any], layouts: list[_Layout], parts: list[Iterator[tuple[int, list[pa.Array]]]]
) -> Generator[Batch, None, None]:
    for layout, part in zip(layouts, parts):
        start = 1
        for n_rows, arrays in part:
            columns = dict(zip(layout.positions, arrays))
            columns |= {name: _constant(value, n_rows) for name, value in layout.constants.items()}
            yield Batch(names, [columns[name] for name in names], str(layout.path), start)
            start += n_rows


def _constant(value: Any, n_rows: int) -> pa.Array:
    if isinstance(value, str):
        return pa.DictionaryArray.from_arrays(np.zeros(n_rows, np.int32), [value], safe=False)
    return pa.nulls(n_rows, pa.int64()) if value is None else pa.repeat(value, n_rows)
