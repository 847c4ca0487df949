"""What a stream holds of some of its rows, and how such parts are joined."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.slices import read_slicing
from fastml._primitives.counting.factorize import count_codes, recode
from fastml._primitives.ranking.slices import probability_sums
from fastml._runtime.types import Array
from fastml.evaluation._streaming.sketch import Entries, concatenate

Keys = dict[str, Array]


class Part(NamedTuple):
    """Entries, the keys of their slices, and for each slice what the entries no longer tell."""

    entries: Entries
    keys: Keys
    n_rows: Array
    probability_sums: Array | None
    shifts: Array

    def stored(self) -> dict[str, Any]:
        """As arrays and built-in values."""
        fields = {**self._asdict(), **self.entries._asdict()}
        del fields["entries"]
        return fields

    @classmethod
    def restored(cls, fields: dict[str, Any]) -> "Part":
        return cls(
            Entries(*map(fields.__getitem__, Entries._fields)), *map(fields.__getitem__, cls._fields[1:])
        )


def as_one_batch(batches: Sequence[tuple[Entries, Keys]]) -> tuple[Entries, Keys]:
    keys, places = _united([keys for _, keys in batches])
    return concatenate([_renumbered(own, place) for (own, _), place in zip(batches, places)]), keys


def part_of(batches: Sequence[tuple[Entries, Keys]], *, summed: bool) -> Part:
    """One part from batches of single rows; `summed` if their probabilities won't be known later."""
    entries, keys = as_one_batch(batches)
    n_slices = _count(keys)
    n_rows = (
        np.array([len(entries.truth)]) if entries.slices is None else count_codes(entries.slices, n_slices)
    )
    sums = probability_sums(entries.rows(), entries.slices, n_slices) if summed else None
    return Part(entries, keys, n_rows, sums, np.zeros(n_slices, np.int64))


def align(parts: Sequence[Part]) -> tuple[Part, list[Entries]]:
    """The keys and totals of all the parts, with no entries, and each part's entries under those keys."""
    keys, places = _united([part.keys for part in parts])
    n_slices = _count(keys)
    n_rows, shifts, sums = np.zeros(n_slices, np.int64), np.zeros(n_slices, np.int64), np.zeros((3, n_slices))
    for part, place in zip(parts, places):
        n_rows[place] += part.n_rows
        shifts[place] = np.maximum(shifts[place], part.shifts)
        sums[:, place] += np.nan if part.probability_sums is None else part.probability_sums
    entries = [_renumbered(part.entries, place) for part, place in zip(parts, places)]
    whole = Part(entries[0].take(slice(0)), keys, n_rows, None if np.isnan(sums).any() else sums, shifts)
    return whole, entries


def join(parts: Sequence[Part]) -> Part:
    whole, entries = align(parts)
    return whole._replace(entries=concatenate(entries))


def _count(keys: Keys) -> int:
    return len(next(iter(keys.values()))) if keys else 1


def _renumbered(entries: Entries, place: Array) -> Entries:
    return entries if entries.slices is None else entries._replace(slices=recode(entries.slices, place))


def _united(tables: Sequence[Keys]) -> tuple[Keys, list[Array]]:
    """The sorted union of tables of keys, and where each table's keys are in it."""
    if not tables[0]:
        return {}, [np.zeros(1, np.int8)] * len(tables)
    ends = np.cumsum([_count(table) for table in tables])
    keys, codes = read_slicing(
        {name: _stacked([table[name] for table in tables]) for name in tables[0]}, ends[-1]
    )
    return keys, np.split(codes, ends[:-1])


def _stacked(columns: list[Array]) -> Array:
    """As objects if the kinds differ, since NumPy would round big integers."""
    same_kind = len({column.dtype.kind for column in columns}) == 1
    return np.concatenate(columns, dtype=None if same_kind else object)
