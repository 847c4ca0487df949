"""`data=`: feeding an accumulator the named columns of a table, a stream or files."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.column_type import Column
from fastml._inputs.columns import read_column
from fastml._inputs.objects import NestedValueError
from fastml._runtime.types import Array, Container, Data
from fastml._sources.batches import Batch, Role, as_frame, consume, take
from fastml._sources.opening import open_source


class ColumnNames(NamedTuple):
    """The columns that the arguments name."""

    vectors: dict[str, Any]  # by argument
    models: dict[Any, Any]  # a name, or a list with one for each class; an Evaluator's only model is None
    keys: list[Any]

    @classmethod
    def read(cls, accumulator: Any, y_score: Any, by: Any, **vectors: Any) -> "ColumnNames":
        """A model's scores are one column, or a list with one for each class. A `Comparer` has several."""
        comparing = hasattr(accumulator, "baseline")
        given = {
            argument: name for argument, name in vectors.items() if name is not None or argument == "y_true"
        }
        return cls(
            {argument: _name(name, argument) for argument, name in given.items()},
            _models(y_score) if comparing else {None: _scores(y_score, "y_score")},
            [] if by is None else _names(by, "by"),
        )

    @property
    def scores(self) -> list[Any]:
        return [name for scores in self.models.values() for name in _names(scores, "y_score")]

    def roles(self, *, two_labels: bool) -> dict[Any, Role]:
        roles = dict.fromkeys([*self.vectors.values(), *self.keys], Role.KEY)
        if two_labels and self.vectors["y_true"] not in self.keys:
            roles[self.vectors["y_true"]] = Role.BINARY_LABEL
        amounts = [name for argument, name in self.vectors.items() if argument in ("sample_weight", "counts")]
        return roles | dict.fromkeys(self.scores + amounts, Role.NUMBER)

    def missing(self, table: dict[Any, Data]) -> dict[Any, Array]:
        """The rows that each column lacks, if any. A missing key of `by` is a slice like any other."""
        masks = {name: _read(table, name).missing() for name in [*self.vectors.values(), *self.scores]}
        return {name: mask for name, mask in masks.items() if mask is not None}

    def complete(self, table: dict[Any, Data]) -> dict[Any, Container]:
        """The rows that lack nothing."""
        if not (masks := self.missing(table)):
            return table
        kept = np.flatnonzero(~np.logical_or.reduce(list(masks.values())))
        return {name: take(column, kept) for name, column in table.items()}

    def arguments(self, table: dict[Any, Data]) -> dict[str, Any]:
        """Those of `update`, with text already turned into codes."""
        scores = {
            model: as_frame({n: table[n] for n in names}) if isinstance(names, list) else _read(table, names)
            for model, names in self.models.items()
        }
        arguments = {argument: _read(table, name) for argument, name in self.vectors.items()}
        by = {name: _read(table, name) for name in self.keys}
        return {**arguments, "y_score": scores.get(None, scores), "by": by or None}

    def explained(self, error: ValueError, table: dict[Any, Data]) -> str:
        """An accumulator's message, with the names of columns in place of its arguments."""
        for name, mask in self.missing(table).items():
            hint = "To leave out incomplete rows, pass drop_missing=True."
            return f"column {name!r} has no value in row {mask.argmax()}. {hint}"
        names = self.vectors | {"y_score": self.models.get(None)}
        message = str(error)
        for argument in ("y_true", "y_score", "sample_weight"):
            if isinstance(name := names.get(argument), str):
                message = message.replace(argument, f"column {name!r}")
        return message


class _Update(NamedTuple):
    table: dict[Any, Data]
    arguments: dict[str, Any]  # empty if no row is left
    n_dropped: int


def feed(accumulator: Any, data: Container, names: ColumnNames, drop_missing: bool, progress: bool) -> int:
    """Update an `Evaluator` or a `Comparer` with all the rows of `data`, and return how many were dropped."""
    n_dropped = 0

    def prepare(batch: Batch) -> _Update:
        table = dict(zip(batch.names, batch.columns))
        table = names.complete(table) if drop_missing else table
        n_kept = len(table[names.vectors["y_true"]])
        return _Update(table, names.arguments(table) if n_kept else {}, batch.n_rows - n_kept)

    def add(update: _Update) -> None:
        nonlocal n_dropped
        if arguments := update.arguments:
            try:
                accumulator.update(arguments.pop("y_true"), arguments.pop("y_score"), **arguments)
            except ValueError as error:
                raise ValueError(names.explained(error, update.table)) from None
        n_dropped += update.n_dropped

    two_labels = (
        len(names.scores) <= 2 * len(names.models) and getattr(accumulator, "ignore_label", None) is None
    )
    reader = open_source(data, names.roles(two_labels=two_labels))
    n_rows = consume(reader, prepare, add, progress)
    if n_rows == n_dropped:
        raise ValueError(f"All {n_rows:,} rows have a missing value." if n_rows else "The data has no rows.")
    return n_dropped


def _read(table: dict[Any, Data], name: Any) -> Column:
    try:
        return read_column(table[name], f"column {name!r}")
    except NestedValueError:
        raise NestedValueError(
            f"column {name!r} holds lists or records, but needs one value a row. For the scores of several "
            "classes, give each class a column, and pass the list of their names."
        ) from None


def _name(name: Any, argument: str) -> Any:
    if not isinstance(name, str | int | np.integer):
        raise TypeError(f"With data=, {argument} must be the name of a column, got {type(name).__name__}.")
    return name


def _names(names: Any, argument: str) -> list[Any]:
    if type(names).__name__ == "Index":  # as in frame.columns[1:]; other arrays are data given by mistake
        names = names.tolist()
    names = [_name(name, argument) for name in (names if isinstance(names, list | tuple) else [names])]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"{argument} must name one or more columns, each once, got {names}.")
    return names


def _scores(names: Any, argument: str) -> Any:
    """One name, or a list of two or more."""
    names = _names(names, argument)
    return names if len(names) > 1 else names[0]


def _models(scores: Any) -> dict[Any, Any]:
    if isinstance(scores, Mapping):
        models = {model: _scores(names, f"scores[{model!r}]") for model, names in scores.items()}
    else:
        models = {name: name for name in _names(scores, "scores")}
    if len(models) < 2:
        raise ValueError(f"scores must name the columns of two or more models, got {list(models)}.")
    return models
