"""CSV and JSON Lines files, as rows of untyped cells."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median_low
from typing import Any

import duckdb
import pyarrow as pa

from fastml._sources.engine import as_tuples, query, reading
from fastml._sources.names import normalized
from fastml._sources.paths import compression_of

SAMPLE_ROWS = 20_000
_HEAD_ROWS = 200
_SPARE_FIELDS = 16
# Separator rows are drawn with these.
_RULE_CHARACTERS = " \t-=_*`"
_TOTALS = "'total', 'totals', 'total:', 'grand total', 'sum'"
# Each of the sniffer's modes is misled by something, and then finds a single column.
_SNIFFING_MODES = ("skip = 0", "strict_mode = false", "null_padding = true", "ignore_errors = true")

Row = tuple[str | None, ...]  # None for the fields that a short line lacks


class TextFile(ABC):
    """A file whose cells are all read as text, so that no type is guessed from its first rows."""

    format: str
    names: list[str]
    head: list[Row]  # the first rows of data, if their decimal mark is in doubt

    def __init__(self, connection: Any, path: Path) -> None:
        self.connection, self.path, self.head = connection, path, []
        # Reading it all is the only way to learn that a compressed file is cut short: DuckDB just stops.
        with reading(path, self.format), pa.input_stream(path, compression_of(path)) as stream:
            if not stream.read(1):
                raise ValueError(f"{path} is empty.")
            while compression_of(path) and stream.read(1 << 20):
                pass

    @abstractmethod
    def select(self, outer: str, positions: list[int], n_rows: int = 1) -> Iterator[pa.RecordBatch]:
        """Run the query `outer` over a table `cells`, which has a row for each row of data.

        Its columns are the cells at `positions`, as `x0`, `x1`, ..., trimmed and NULL if empty;
        `fault`, which says what is wrong with a malformed row; and `is_total`.
        """

    @property
    def _compression(self) -> str:
        return f"compression = '{compression_of(self.path) or 'uncompressed'}'"


def _with_cells(outer: str, cells: list[str], fault: str, is_total: str, table: str) -> str:
    trimmed = "".join(f"nullif(trim({cell}), '') AS x{k}, " for k, cell in enumerate(cells))
    return f"WITH cells AS (SELECT {trimmed}{fault} AS fault, {is_total} AS is_total FROM {table}) {outer}"


class JsonLinesFile(TextFile):
    format = "JSON Lines"

    def __init__(self, connection: Any, path: Path, wanted: Collection[Any] | None) -> None:
        super().__init__(connection, path)
        self._lines = (
            f"read_ndjson_objects(getvariable('path'), {self._compression}, hive_partitioning = false)"
        )
        self.names = list(dict.fromkeys(self._keys("LIMIT 1") + sorted(self._keys(f"LIMIT {SAMPLE_ROWS}"))))
        if wanted is None or not {*map(normalized, wanted)} <= {*map(normalized, self.names)}:
            self.names = list(dict.fromkeys(self.names + sorted(self._keys(""))))

    def _keys(self, limit: str) -> list[str]:
        sql = f"SELECT DISTINCT json_keys(json) FROM (FROM {self._lines} {limit})"
        with reading(self.path, self.format):
            rows = as_tuples(query(self.connection, sql, self.path))
        return [key for (keys,) in rows for key in keys or []]

    def select(self, outer: str, positions: list[int], n_rows: int = 1) -> Iterator[pa.RecordBatch]:
        pointers = ["/" + self.names[j].replace("~", "~0").replace("/", "~1") for j in positions]
        table = (
            f"(SELECT json, json_extract_string(json, getvariable('pointers')) AS found FROM {self._lines})"
        )
        is_other = "CASE WHEN found[1] IS NULL THEN json_type(json) <> 'OBJECT' END"  # spares a second parse
        fault = f"CASE WHEN {is_other} THEN 'it is not a JSON object' END"
        sql = _with_cells(outer, [f"found[{k + 1}]" for k in range(len(positions))], fault, "false", table)
        with reading(self.path, self.format):
            yield from query(self.connection, sql, self.path, n_rows, pointers=pointers or ["/"])


class CsvFile(TextFile):
    """The sniffer gives the delimiter, but not where the table starts: it may skip rows of data."""

    format = "CSV"

    def __init__(self, connection: Any, path: Path, wanted: Collection[Any] | None) -> None:
        super().__init__(connection, path)
        self._parallel = self._strict = True
        with reading(path, self.format):
            self._delimiter, self._escape, n_fields = self._sniff()
            n_fields += _SPARE_FIELDS
            rows = self._peek(n_fields, 0, _HEAD_ROWS)
            index = self._header_index(rows, wanted)
            # `skip` counts empty lines, which are not among the rows.
            below = rows[index + 1 : index + 4]
            skips = range(index + 1, index + _HEAD_ROWS)
            self._skip = next((skip for skip in skips if self._peek(n_fields, skip, 3) == below), None)
        if self._skip is None:
            raise ValueError(f"{path} has no header in its first {_HEAD_ROWS} lines.")
        header = [(cell or "").strip() for cell in rows[index]]
        width = max(j for j, name in enumerate(header) if name) + 1
        self.names = [name or f"column {j + 1}" for j, name in enumerate(header[:width])]
        self.head = rows[index + 1 :]

    def select(self, outer: str, positions: list[int], n_rows: int = 1) -> Iterator[pa.RecordBatch]:
        n_done = 0
        with reading(self.path, self.format):
            while True:
                try:
                    n_seen = 0
                    for batch in self._query(self._sql(outer, positions), n_rows):
                        n_seen += len(batch)
                        if n_seen > n_done:
                            yield batch.slice(len(batch) - (n_seen - n_done))
                            n_done = n_seen
                    return
                except (duckdb.Error, pa.ArrowException, OSError) as error:
                    # The fast parser gives up on two valid things. A slower one carries on from there.
                    if self._parallel and "parallel" in str(error).partition("Possible")[0]:
                        self._parallel = False  # a line break within quotes
                    elif self._strict and "state machine" in str(error):
                        self._parallel = self._strict = False  # mixed line ends
                    else:
                        raise

    def _sql(self, outer: str, positions: list[int]) -> str:
        width = len(self.names)
        line = f"concat({', '.join(f'c{j}' for j in range(width + 1))})"
        faults = {
            # The lenient parser would take all that follows a stray quote for one cell.
            "false" if self._strict else f"contains({line}, chr(10))": "a quote is not closed on its line",
            f"c{width - 1} IS NULL": f"it has fewer fields than the {width} of the header. Is it cut short?",
            f"trim(c{width}) <> ''": f"it has more fields than the {width} of the header",
        }
        fault = f"CASE {' '.join(f'WHEN {test} THEN {text!r}' for test, text in faults.items())} END"
        table = self._table(width + 1, self._skip, parallel=self._parallel, strict=self._strict)
        if width > 1:  # the first character decides for nearly all rows
            codes = ", ".join(str(ord(character)) for character in "\0" + _RULE_CHARACTERS)
            has_data = f"trim({line}, '{_RULE_CHARACTERS}') <> ''"
            table += f" WHERE CASE WHEN list_contains([{codes}], ascii(c0)) THEN {has_data} ELSE true END"
        is_total = f"CASE WHEN ascii(c0) > 64 THEN list_contains([{_TOTALS}], lower(trim(c0))) END"
        return _with_cells(outer, [f"c{j}" for j in positions], fault, is_total, table)

    def _table(self, n_fields: int, skip: int | None, *, parallel: bool, strict: bool) -> str:
        """No field equals `nullstr`, so NULL marks those that a short line lacks."""
        columns = ", ".join(f"'c{j}': 'VARCHAR'" for j in range(n_fields))
        return f"""read_csv(
            getvariable('path'), auto_detect = false, header = false, skip = {skip}, columns = {{{columns}}},
            delim = getvariable('delimiter'), quote = '"', escape = getvariable('escape'),
            null_padding = true, nullstr = chr(10), allow_quoted_nulls = false,
            parallel = {parallel}, strict_mode = {strict}, hive_partitioning = false, {self._compression})"""

    def _query(self, sql: str, n_rows: int) -> Any:
        return query(self.connection, sql, self.path, n_rows, delimiter=self._delimiter, escape=self._escape)

    def _peek(self, n_fields: int, skip: int, n_rows: int) -> list[Row]:
        table = self._table(n_fields, skip, parallel=False, strict=False)
        return as_tuples(self._query(f"FROM {table} LIMIT {n_rows}", n_rows))

    def _sniff(self) -> tuple[str, str, int]:
        """The delimiter, the character that escapes a quote, and about how many fields a line has."""
        for mode in _SNIFFING_MODES:
            sql = f"""SELECT Delimiter, Escape, len(Columns) FROM sniff_csv(getvariable('path'),
                all_varchar = true, comment = '', sample_size = 2048, {mode}, {self._compression})"""
            with suppress(duckdb.Error):  # reading will give a better reason
                ((delimiter, escape, n_fields),) = as_tuples(query(self.connection, sql, self.path))
                if n_fields > 1:
                    return delimiter, escape if escape == "\\" else '"', n_fields
        return ",", '"', 1

    def _header_index(self, rows: list[Row], wanted: Collection[Any] | None) -> int:
        """The first row that has the wanted names, or else the first that is not a title."""
        filled = [[cell for cell in row if cell and cell.strip(_RULE_CHARACTERS)] for row in rows]
        if not any(filled):
            raise ValueError(f"{self.path} is empty.")
        usual = median_low(len(cells) for cells in filled if cells)
        # A header may leave some columns unnamed, as pandas does with its index.
        full = [
            i
            for i, (row, cells) in enumerate(zip(rows, filled))
            if len(row) - row.count(None) >= usual and cells and 2 * len(cells) + (row[0] == "") > usual
        ]
        names = {*map(normalized, wanted or [])}
        named = next((i for i, row in enumerate(filled) if names and names <= {*map(normalized, row)}), None)
        if named is None and _is_data(filled[full[0]]):
            raise ValueError(f"{self.path} has no header: its first row must name the columns.")
        if named is not None and any(_is_data(filled[i]) for i in full if i < named):
            raise ValueError(f"{self.path} has rows of data above its header.")
        return full[0] if named is None else named


def _is_data(cells: list[str]) -> bool:
    """Whether a row has numbers in it, other than a run of names such as 0, 1, 2 or 2025, 2026."""
    numbers = [
        cell.strip() for cell in cells if re.fullmatch(r"\s*[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?\s*", cell)
    ]
    if len(numbers) > 1 and numbers[0].isdigit():
        return numbers != [str(int(numbers[0]) + step) for step in range(len(numbers))]
    return bool(numbers)
