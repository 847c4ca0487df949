"""The types of the columns of text files, and reading their cells as those."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import Any, NamedTuple

import pyarrow as pa

from fastml._runtime.warn import warn
from fastml._sources.batches import Role
from fastml._sources.engine import as_tuples
from fastml._sources.text_files import SAMPLE_ROWS, TextFile

# Only among numbers and booleans: in text, NA is Namibia.
_MISSING = r"'na', 'n/a', '#n/a', '<na>', 'nan', 'null', 'none', '\n'"
# A decimal mark that can't be a thousands separator, as that of 1,234 could.
_DECIMAL = r"[-+]?(0?{0}\d+|\d{{4,}}{0}\d+|\d+{0}(\d\d?|\d{{4,}})|\d+{0}\d+[eE][-+]?\d+)"
_DIGIT_GROUPS = r"[-+]?\d{1,3}([.,\s']\d{3})*([.,]\d+)?"


class Kind(Enum):
    """A type, as a message calls it."""

    NUMBER = "a number"
    INTEGER = "a whole number, as the other labels are"
    BOOLEAN = "true or false, as the other labels are"
    FRACTION = "a number in its shortest form"  # as keys, 3.1 and 3.10 are not the same
    TEXT = "text"


# A column has the first of these kinds that fits it.
_KINDS = {
    Role.NUMBER: [Kind.NUMBER],
    Role.BINARY_LABEL: [Kind.INTEGER, Kind.BOOLEAN, Kind.TEXT],
    Role.KEY: [Kind.INTEGER, Kind.BOOLEAN, Kind.FRACTION, Kind.TEXT],
    Role.ANY: [Kind.NUMBER, Kind.TEXT],
}


class _Survey(NamedTuple):
    """How the cells of a column fit a kind."""

    n_fitting: int
    n_misfits: int
    n_filled: int
    is_varied: bool  # those that fit are not all equal
    misfit: str | None


class TypedFile:
    """The wanted columns of a text file. `positions` has their places by name."""

    def __init__(self, file: TextFile, positions: dict[Any, int]) -> None:
        self.file, self.positions = file, positions
        cells = [(row[j] or "").strip() for row in file.head for j in positions.values()]
        votes = {
            mark: sum(bool(re.fullmatch(_DECIMAL.format(f"[{mark}]"), c)) for c in cells) for mark in ".,"
        }
        self.decimal_mark = max(votes, key=votes.__getitem__) if any(votes.values()) else None

    def survey(self, kinds: dict[Any, Kind], limit: str) -> dict[Any, _Survey]:
        kinds = {name: kind for name, kind in kinds.items() if name in self.positions}
        if not kinds:
            return {}
        # Not FILTER clauses, whose cost grows with the square of the number of columns.
        misfits = [f"CASE WHEN {_misfit(k)} THEN x{k} END" for k in range(len(kinds))]
        sums = ", ".join(
            f"count(v{k}), count({misfit}), count(x{k}), min(v{k}) < max(v{k}), min({misfit})"
            for k, misfit in enumerate(misfits)
        )
        sql = f"SELECT {sums} FROM (SELECT *, {self._values(kinds)} FROM cells WHERE fault IS NULL {limit})"
        (found,) = as_tuples(self.file.select(sql, [self.positions[name] for name in kinds]))
        width = len(_Survey._fields)
        return {name: _Survey(*found[k * width : (k + 1) * width]) for k, name in enumerate(kinds)}

    def read(self, kinds: dict[Any, Kind], n_rows: int) -> Iterator[tuple[int, list[pa.Array]]]:
        """The length and the columns of each batch. A row that is malformed or doesn't fit is an error."""
        kinds = {name: kinds[name] for name in self.positions}
        values = "".join(f"v{k}, " for k in range(len(kinds)))
        misfits = "".join(f", CASE WHEN {_misfit(k)} THEN '{k}:' || x{k} END" for k in range(len(kinds)))
        sql = f"""SELECT {values}is_total, coalesce(':' || fault{misfits})
            FROM (SELECT *, {self._values(kinds)} FROM cells)"""
        batches = self.file.select(sql, list(self.positions.values()), n_rows)
        n_done = n_totals = 0
        following = next(batches, None)
        while (batch := following) is not None:
            following = next(batches, None)
            *columns, is_total, faults = batch.columns
            n_totals += is_total.true_count
            if following is None and n_totals == 1 and is_total[-1].as_py():
                raise self._error(n_done + len(batch), "it is a row of totals, not of data. Remove it.")
            if faults.null_count < len(batch):
                row = faults.is_valid().index(True).as_py()
                raise self._error(n_done + row + 1, self._explained(faults[row].as_py(), kinds))
            n_done += len(batch)
            yield len(batch), columns

    def _error(self, row: int, reason: str) -> ValueError:
        return ValueError(f"{self.file.path}, row {row:,}: {reason}{'' if reason[-1] in '.?' else '.'}")

    def _explained(self, fault: str, kinds: dict[Any, Kind]) -> str:
        index, _, text = fault.partition(":")
        if not index:
            return text
        name, kind = list(kinds.items())[int(index)]
        reason = f"column {name!r} has {text[:80]!r}, which is not {kind.value}."
        if kind is Kind.NUMBER and re.fullmatch(_DIGIT_GROUPS, text):
            reason += " Write numbers with one kind of decimal mark and no thousands separator."
        return reason

    def _values(self, kinds: dict[Any, Kind]) -> str:
        return ", ".join(f"{self._value(f'x{k}', kind)} AS v{k}" for k, kind in enumerate(kinds.values()))

    def _value(self, cell: str, kind: Kind) -> str:
        """The SQL for a cell's value, which is NULL if it doesn't fit the kind. The usual case is first."""
        pointed = f"replace({cell}, ',', '.')"
        with_point = {
            ".": cell,
            ",": f"CASE WHEN NOT contains({cell}, '.') THEN {pointed} END",
            None: f"""CASE WHEN NOT contains({cell}, ',') THEN {cell}
                WHEN regexp_full_match({cell}, '{_DECIMAL.format(",")}') THEN {pointed} END""",
        }[self.decimal_mark]
        # The cast would read 1_2 as 12.
        number = f"CASE WHEN NOT contains({cell}, '_') THEN TRY_CAST({with_point} AS DOUBLE) END"
        word = f"CASE lower({cell}) WHEN 'true' THEN true WHEN 'false' THEN false END"
        # Codes with a leading zero are text, and so are those that a float would round.
        integer = f"""CASE WHEN TRY_CAST({cell} AS BIGINT)::VARCHAR = {cell} THEN TRY_CAST({cell} AS BIGINT)
            WHEN {number} = trunc({number}) AND abs({number}) < 1e15 AND NOT regexp_matches({cell}, '^0[0-9]')
            THEN TRY_CAST({number} AS BIGINT) END"""
        return {
            Kind.NUMBER: f"coalesce({number}, ({word})::DOUBLE)",
            Kind.INTEGER: integer,
            Kind.BOOLEAN: f"coalesce({word}, CASE {cell} WHEN '1' THEN true WHEN '0' THEN false END)",
            Kind.FRACTION: f"CASE WHEN ({number})::VARCHAR IN ({pointed}, {cell} || '.0') THEN {number} END",
            Kind.TEXT: f"nfc_normalize({cell})",
        }[kind]


def _misfit(k: int) -> str:
    # Not IN, which DuckDB turns into a join for each column.
    return f"CASE WHEN v{k} IS NULL THEN NOT list_contains([{_MISSING}], lower(x{k})) END"


def choose_kinds(files: list[TypedFile], roles: dict[Any, Role]) -> dict[Any, Kind]:
    """One kind for each column, in all the files.

    A sample rules out most kinds. The kind that is left is then tried on every row, since ids that start
    as 1, 2, 3 may go on as A7. Two labels need only the sample: a later misfit is an error in any case.
    """
    candidates = {name: list(_KINDS[role]) for name, role in roles.items()}
    for limit in (f"LIMIT {SAMPLE_ROWS}", ""):
        doubtful = [name for name, role in roles.items() if limit or role is not Role.BINARY_LABEL]
        while kinds := {name: candidates[name][0] for name in doubtful if len(candidates[name]) > 1}:
            surveys = []
            for file in files:
                surveys.append(file.survey(kinds, limit))
                if limit and any(survey.n_filled for survey in surveys[-1].values()):
                    break
            doubtful = []
            for name in kinds:
                found = {file: survey[name] for file, survey in zip(files, surveys) if name in survey}
                if not _fits(name, roles[name], found, is_whole=not limit):
                    doubtful.append(name)
                    del candidates[name][0]
    return {name: kinds[0] for name, kinds in candidates.items()}


def _fits(name: Any, role: Role, surveys: dict[TypedFile, _Survey], *, is_whole: bool) -> bool:
    n_fitting = sum(survey.n_fitting for survey in surveys.values())
    n_misfits = sum(survey.n_misfits for survey in surveys.values())
    if not n_misfits:
        only_markers = not n_fitting and any(survey.n_filled for survey in surveys.values())
        return not (role is Role.KEY and is_whole and only_markers)
    path, misfit = next((file.file.path, found.misfit) for file, found in surveys.items() if found.misfit)
    if role is Role.ANY and (n_fitting > n_misfits or re.fullmatch(_DIGIT_GROUPS, misfit)):
        warn(f"{path}: column {name!r} looks like numbers, but is read as text because it has {misfit!r}.")
    # With two labels that fit, the misfit is a third, and reading will name its row.
    return role is Role.BINARY_LABEL and any(survey.is_varied for survey in surveys.values())
