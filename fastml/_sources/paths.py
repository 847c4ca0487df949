"""Which files a user's paths stand for, and what their names say."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from fastml._runtime.report import counted
from fastml._runtime.warn import warn

_FORMATS = {
    **dict.fromkeys([".parquet", ".pq", ".parq"], "Parquet"),
    **dict.fromkeys([".csv", ".tsv", ".tab"], "CSV"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "JSON Lines"),
}
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
_READABLE = "fastml reads .parquet, .csv, .tsv and .jsonl files, the last three also as .gz or .zst"
_NULL_PARTITIONS = {"", "NULL", "__HIVE_DEFAULT_PARTITION__"}
_TABLE_LOGS = {"_delta_log", ".hoodie"}


def compression_of(path: Path) -> str | None:
    return _COMPRESSIONS.get(path.suffix.lower())


def find_files(patterns: Sequence[str | os.PathLike[str]]) -> tuple[str, list[Path]]:
    """The format and the paths of all the files under some files, folders and globs."""
    formats: dict[Path, str] = {}
    seen: set[Path] = set()
    for pattern in patterns:
        for path, file_format in _files_under(os.fspath(pattern)):
            if path.resolve() in seen:
                raise ValueError(f"{path} is named twice, so its rows would count twice.")
            seen.add(path.resolve())
            formats[path] = file_format
    examples = {file_format: path for path, file_format in formats.items()}
    if len(examples) > 1:
        found = " and ".join(f"{file_format} ({path})" for file_format, path in examples.items())
        raise ValueError(f"The files mix {found}. Name those of one format, with a glob such as '*.parquet'.")
    return next(iter(examples)), list(formats)


def partition_values(paths: list[Path]) -> list[dict[str, Any]]:
    """For each file, the columns that its folders name, as in `day=2026-03-01/`. Each has one type."""
    partitions: list[dict[str, Any]] = []
    for path in paths:
        pairs = (map(unquote, part.split("=", 1)) for part in path.parent.parts if "=" in part[1:])
        partitions.append({key: None if text in _NULL_PARTITIONS else text for key, text in pairs})
    for key in {key for values in partitions for key in values}:
        present = [values for values in partitions if values.get(key) is not None]
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", values[key]) for values in present):
            for values in present:
                values[key] = int(values[key])
        elif all(values[key].lower() in ("true", "false") for values in present):
            for values in present:
                values[key] = values[key].lower() == "true"
    return partitions


def _files_under(pattern: str) -> list[tuple[Path, str]]:
    if "://" in pattern:
        raise ValueError(
            f"{pattern} is not a local path. For remote files, pass a DuckDB relation over them."
        )
    path = Path(os.path.expanduser(pattern))
    if path.is_file():
        # In a folder, a .txt file is more often a note than a table.
        if not (file_format := _format_of(path, _FORMATS | {".txt": "CSV"})):
            raise ValueError(f"{path} has an unknown format: {_READABLE}.")
        return [(path, file_format)]
    if pattern and path.is_dir():
        paths = list(_walk(path))
    elif pattern and path.exists():
        raise ValueError(f"{path} is a pipe or a device. Save the rows to a file first.")
    elif matches := pattern and sorted(map(Path, glob.glob(str(path), recursive=True))):
        visible = [match for match in matches if not _is_hidden(match.name)]
        walked = (file for match in visible for file in (_walk(match) if match.is_dir() else [match]))
        paths = list(dict.fromkeys(walked))  # `**` matches both a folder and its files
    else:
        raise FileNotFoundError(f"No file or folder matches {pattern!r}.")

    formats = {file: _format_of(file, _FORMATS) for file in paths}
    if not any(formats.values()):
        raise FileNotFoundError(f"There are no data files in {pattern}: {_READABLE}.")
    if skipped := [file for file in paths if not formats[file]]:
        warn(f"Skipped {counted(len(skipped), 'file')} of unknown format, such as {skipped[0]}.")
    return [(file, file_format) for file, file_format in formats.items() if file_format]


def _format_of(path: Path, formats: dict[str, str]) -> str | None:
    if not compression_of(path):
        return formats.get(path.suffix.lower())
    inner = formats.get(Path(path.stem).suffix.lower())
    return None if inner == "Parquet" else inner


def _walk(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.name in _TABLE_LOGS:
            raise ValueError(
                f"{folder} is a table with a log ({entry.name}), whose files may hold deleted rows. "
                "Open it with its own library, and pass the frame or Arrow stream."
            )
        if not _is_hidden(entry.name):
            yield from _walk(entry) if entry.is_dir() else [entry]


def _is_hidden(name: str) -> bool:
    """Writers' markers and scratch files, such as `_SUCCESS`, by Hadoop's rule."""
    return name.startswith((".", "_")) and "=" not in name
