"""DuckDB, which parses the text files.

No text of a user's is ever part of a query. Paths and JSON keys are parameters, and columns are
named by position.
"""

import glob
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from fastml._runtime.pool import thread_count
from fastml._sources.batches import relation_batches

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "enable_external_file_cache": False,  # it would keep all that has been read
    "temp_directory": "",
}
_REASON_LENGTH = 300


def connect() -> Any:
    connection = duckdb.connect(config=_SETTINGS | {"threads": thread_count()})
    connection.execute("SET enable_progress_bar = false")
    connection.execute("SET streaming_buffer_size = '32MB'")  # room for all threads to read ahead
    return connection


def query(connection: Any, sql: str, path: Path, n_rows: int = 1 << 11, **variables: Any) -> Any:
    """The result of a query of the file `getvariable('path')`, in order, as Arrow batches."""
    # A relation with parameters of its own would hold its whole result in memory.
    for name, value in {"path": glob.escape(str(path.absolute())), **variables}.items():
        connection.execute(f'SET VARIABLE "{name}" = ?', [value])
    return relation_batches(connection.sql(sql), n_rows)


def as_tuples(batches: Any) -> list[tuple[Any, ...]]:
    return [row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns))]


@contextmanager
def reading(path: Path, file_format: str) -> Iterator[None]:
    """Turn a parser's error into one that names the file, without advice on options that we don't have."""
    try:
        yield
    except (PermissionError, FileNotFoundError, MemoryError):
        raise
    except (duckdb.Error, pa.ArrowException, OSError, UnicodeDecodeError) as error:
        text = re.split(r"Possible (?:fixes|Solution)|\n\s*\n|Try auto-detecting", str(error))[0]
        lines = re.sub(r"^(?:[A-Z]\w* )+Error: ", "", text).strip().splitlines() or [""]
        lines += [line for line in str(error).splitlines() if line.startswith("Value with unterminated")]
        reason = "; ".join(line[:_REASON_LENGTH].strip(" .") for line in dict.fromkeys([lines[0], lines[-1]]))
        if isinstance(error, UnicodeDecodeError) or re.search("(?i)utf-?8", str(error)):
            reason = f"{reason}. Save it as UTF-8"
        raise ValueError(f"{path} is cut short, damaged or not {file_format}: {reason}.") from None
