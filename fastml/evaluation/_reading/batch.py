"""Some rows that have been read, what all batches must agree on, and how batches are joined."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.binary import listed
from fastml._inputs.objects import is_missing, is_number_type
from fastml._inputs.slices import read_slicing
from fastml._primitives.counting.factorize import code_dtype, recode
from fastml._runtime.arrays import as_objects
from fastml._runtime.pool import run
from fastml._runtime.types import Array

Keys = dict[str, Array]


class Schema(NamedTuple):
    labels: list[Any]  # in order of appearance
    n_columns: int  # 0 for one score a row
    columns: list[Any] | None  # the class of each, once that is known
    multilabel: bool
    models: list[Any]
    dtypes: list[str]
    big_integers: bool
    within_unit_range: list[bool]
    weighted: bool
    counted: bool
    grouped: bool
    key_kinds: dict[str, str | None]
    group_kind: str | None = None

    def joined(self, other: "Schema") -> "Schema":
        """The schema of both, or the reason that they don't fit together."""
        if self == other:
            return self
        for name, what in _SHARED.items():
            before, now = getattr(self, name), getattr(other, name)
            if before != now and None not in (before, now):
                raise ValueError(
                    f"{what} differed between batches: {_shown(before)} before, and now {_shown(now)}."
                )
        labels = list(dict.fromkeys([*self.labels, *other.labels]))
        if self.labels and other.labels and kind_of(self.labels[0]) != kind_of(other.labels[0]):
            raise ValueError(f"y_true mixes labels of different types between batches: {listed(labels)}.")
        return self._replace(
            labels=labels,
            columns=self.columns or other.columns,
            dtypes=self._joined_dtypes(other),
            big_integers=self.big_integers or other.big_integers,
            within_unit_range=list(map(min, self.within_unit_range, other.within_unit_range)),
            weighted=self.weighted or other.weighted,
            counted=self.counted or other.counted,
            key_kinds=self._joined_key_kinds(other),
        )

    def _joined_dtypes(self, other: "Schema") -> list[str]:
        pairs, big = list(zip(self.dtypes, other.dtypes)), self.big_integers or other.big_integers
        if big and any(a != b and np.result_type(a, b).kind == "f" for a, b in pairs):
            raise ValueError("y_score mixes dtypes between batches, which would round integers above 2**53.")
        return [np.result_type(a, b).str for a, b in pairs]

    def _joined_key_kinds(self, other: "Schema") -> dict[str, str | None]:
        if (before := list(self.key_kinds)) != (now := list(other.key_kinds)):
            raise ValueError(f"by had the columns {before}, and now has {now}.")
        kinds = {name: kind or other.key_kinds[name] for name, kind in self.key_kinds.items()}
        for name, kind in other.key_kinds.items():
            if kind not in (None, kinds[name]):
                raise ValueError(
                    f"by ({name}) held {kinds[name]} values before, and now holds {kind} values."
                )
        return kinds


_SHARED = {
    "n_columns": "The shape of y_score, as its number of columns,",
    "columns": "The classes of y_score's columns",
    "multilabel": "Whether y_true is a matrix",
    "models": "The names of the models",
    "grouped": "Whether groups is given",
    "group_kind": "The type of groups",
}


def _shown(value: Any) -> str:
    return listed(value) if isinstance(value, list) else str(value)


def kind_of(value: Any) -> str:
    """Values of one kind can be sorted together."""
    if is_number_type(type(value)):
        return "numeric"
    value = value.item() if isinstance(value, np.character) else value
    return ("zoned " if getattr(value, "tzinfo", None) else "") + type(value).__name__


class Batch(NamedTuple):
    """The rows are the last axis of every array. No array is changed once it is here."""

    truth: Array  # booleans, or positions in `labels`
    scores: list[Array]  # of each model
    sizes: Array  # how many rows each slice stands for
    labels: list[Any] | None = None
    weights: Array | None = None
    squares: Array | None = None
    groups: Array | None = None  # the users' own integers, or positions in `group_names`
    group_names: Array | None = None
    slices: Array | None = None
    keys: Keys = {}

    @property
    def n_entries(self) -> int:
        return self.truth.shape[-1]


def concatenate(batches: list[Batch]) -> Batch:
    """All the entries. Each batch gives up its scores for a view of the whole, so none is held twice."""
    if len(batches) == 1:
        return batches[0]
    ends = np.cumsum([0, *(batch.n_entries for batch in batches)]).tolist()
    keys, places = united_keys([batch.keys for batch in batches])
    first, sizes = batches[0], np.zeros(count_keys(keys), np.int64)
    for batch, place in zip(batches, places):
        sizes[place] += batch.sizes
    labels = first.labels and list(dict.fromkeys(label for batch in batches for label in batch.labels or ()))
    code_of = {label: code for code, label in enumerate(labels or ())}

    def empty(like: Array, dtype: Any) -> Array:
        return np.empty((*like.shape[:-1], ends[-1]), dtype)

    groups, group_names = _united_groups(batches)
    whole = Batch(
        truth=empty(first.truth, code_dtype(len(labels)) if labels else bool),
        scores=[
            empty(like, np.result_type(*{batch.scores[model].dtype for batch in batches}))
            for model, like in enumerate(first.scores)
        ],
        sizes=sizes,
        labels=labels,
        weights=np.empty(ends[-1]) if any(batch.weights is not None for batch in batches) else None,
        squares=np.empty(ends[-1]) if any(batch.squares is not None for batch in batches) else None,
        groups=groups,
        group_names=group_names,
        slices=np.empty(ends[-1], code_dtype(len(sizes))) if keys else None,
        keys=keys,
    )
    del first  # which would keep its scores alive

    def move(i: int) -> None:
        batch, rows = batches[i], slice(ends[i], ends[i + 1])
        if batch.labels:
            codes = np.array([code_of[label] for label in batch.labels], whole.truth.dtype)
            whole.truth[rows] = recode(batch.truth, codes)
        else:
            whole.truth[..., rows] = batch.truth
        for scores, out in zip(batch.scores, whole.scores):
            out[..., rows] = scores
        weights = 1.0 if batch.weights is None else batch.weights
        if whole.weights is not None:
            whole.weights[rows] = weights
        if whole.squares is not None:
            whole.squares[rows] = weights**2 if batch.squares is None else batch.squares
        if whole.slices is not None and batch.slices is not None:
            whole.slices[rows] = recode(batch.slices, places[i])
        truth = batch.truth if batch.labels else whole.truth[..., rows]
        batches[i] = batch._replace(truth=truth, scores=[out[..., rows] for out in whole.scores])

    run(move, range(len(batches)))
    return whole


def count_keys(keys: Keys) -> int:
    return len(next(iter(keys.values()))) if keys else 1


def united_keys(tables: Sequence[Keys]) -> tuple[Keys, list[Array]]:
    """The sorted union of tables of keys, and where each table's keys are in it."""
    if not tables[0]:
        return {}, [np.zeros(1, np.int8)] * len(tables)
    ends = np.cumsum([count_keys(table) for table in tables])
    stacked = {name: _stacked([table[name] for table in tables]) for name in tables[0]}
    keys, codes = read_slicing(stacked, ends[-1])
    return keys, np.split(codes, ends[:-1])


def _stacked(columns: list[Array]) -> Array:
    """As objects if the kinds differ, since NumPy would round big integers. Missing keys suit any time."""
    times = next((column.dtype for column in columns if column.dtype.kind in "mM"), None)
    if times is not None:
        columns = [np.full(len(c), "NaT", times) if all(map(is_missing, c)) else c for c in columns]
    same_kind = len({column.dtype.kind for column in columns}) == 1
    return np.concatenate(columns if same_kind else list(map(as_objects, columns)))


def _united_groups(batches: Sequence[Batch]) -> tuple[Array | None, Array | None]:
    each = [(batch.groups, batch.group_names) for batch in batches if batch.groups is not None]
    if not each:
        return None, None
    if all(names is None for _, names in each):
        return _stacked([groups for groups, _ in each]), None
    named = [(np.arange(len(groups)), groups) if names is None else (groups, names) for groups, names in each]
    keys, places = united_keys([{"groups": names} for _, names in named])
    codes = [recode(groups, place) for (groups, _), place in zip(named, places)]
    return np.concatenate(codes), keys["groups"]
