"""`data=`: feeding an accumulator the named columns of a table, a stream or files."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from fastml._inputs.columns import Column, read_column
from fastml._runtime.types import Data
from fastml._sources.batches import Batch, Role, as_frame, consume, take
from fastml._sources.names import resolve_columns
from fastml._sources.opening import open_source

__all__ = ["feed", "resolve_columns"]


class _Update(NamedTuple):
    """The arguments of one call of `update`, which are None if no row is left."""

    arguments: dict[str, Any] | None
    n_dropped: int


def feed(
    accumulator: Any,
    data: Data,
    *,
    y_true: Any,
    y_score: Any,
    sample_weight: Any = None,
    counts: Any = None,
    groups: Any = None,
    by: Any = None,
    drop_missing: bool = False,
    progress: bool = False,
) -> int:
    """Update an `Evaluator` or a `Comparer` with all the rows of `data`, and return how many were dropped.

    A model's scores are one column, or a list with one for each class. For a `Comparer`, `y_score` is a
    list of the models' columns, or a dict of models' scores by name.
    """
    is_comparison = hasattr(accumulator, "baseline")
    models = _models(y_score) if is_comparison else {None: _scores(y_score, "y_score")}
    optional = {"sample_weight": sample_weight, "counts": counts, "groups": groups}
    vectors = {"y_true": _name(y_true, "y_true")}
    vectors |= {argument: _name(name, argument) for argument, name in optional.items() if name is not None}
    keys = None if by is None else _names(by, "by")

    n_classes = max(len(scores) if isinstance(scores, list) else 2 for scores in models.values())
    numbers = [name for scores in models.values() for name in _names(scores, "y_score")]
    numbers += [vectors[argument] for argument in ("sample_weight", "counts") if argument in vectors]
    required = dict.fromkeys([*vectors.values(), *numbers])  # a missing key of `by` is a slice of its own
    roles = {y_true: Role.BINARY_LABEL if n_classes == 2 else Role.KEY}
    roles |= dict.fromkeys([*(keys or []), *([] if groups is None else [groups])], Role.KEY)
    roles |= dict.fromkeys(numbers, Role.NUMBER)

    def prepare(batch: Batch) -> _Update:
        raw = dict(zip(batch.names, batch.columns))
        columns = {name: read_column(column, f"column {name!r}") for name, column in raw.items()}
        n_dropped = 0
        # Finding none takes a pass, so it is left to the accumulator, until a refusal is traced to one row.
        if drop_missing or batch.n_rows == 1:
            masks = {name: mask for name in required if (mask := columns[name].missing()) is not None}
            if masks and not drop_missing:
                raise ValueError(
                    f"column {next(iter(masks))!r} has no value in row 0. To leave out incomplete rows, "
                    "pass drop_missing=True."
                )
            if masks:
                kept = np.flatnonzero(~np.logical_or.reduce(list(masks.values())))
                if not len(kept):
                    return _Update(None, batch.n_rows)
                n_dropped = batch.n_rows - len(kept)
                raw = {name: take(column, kept) for name, column in raw.items()}
                columns = {name: read_column(column, f"column {name!r}") for name, column in raw.items()}

        def scores_of(names: Any) -> Column | Data:
            return (
                as_frame({name: raw[name] for name in names}) if isinstance(names, list) else columns[names]
            )

        scores = {model: scores_of(names) for model, names in models.items()}
        arguments: dict[str, Any] = {argument: columns[name] for argument, name in vectors.items()}
        arguments["y_score"] = scores if is_comparison else scores[None]
        arguments["by"] = keys and {name: columns[name] for name in keys}
        return _Update(arguments, n_dropped)

    dropped = []
    names_of = {argument: name for argument, name in vectors.items() if "_" in argument}
    if not is_comparison and not isinstance(models[None], list):
        names_of["y_score"] = models[None]

    def add(update: _Update) -> None:
        if arguments := update.arguments and dict(update.arguments):
            try:
                accumulator.update(arguments.pop("y_true"), arguments.pop("y_score"), **arguments)
            except ValueError as error:
                raise ValueError(_with_column_names(str(error), names_of)) from None
        dropped.append(update.n_dropped)

    n_rows = consume(open_source(data, roles), prepare, add, progress)
    if n_rows == sum(dropped):
        raise ValueError(f"All {n_rows:,} rows have a missing value." if n_rows else "The data has no rows.")
    return sum(dropped)


def _with_column_names(message: str, names: dict[str, Any]) -> str:
    return re.sub(rf"\b({'|'.join(names)})\b(?!=)", lambda match: f"column {names[match[0]]!r}", message)


def _name(name: Any, argument: str) -> Any:
    if not isinstance(name, str | int | np.integer):
        raise TypeError(f"With data=, {argument} must be the name of a column, got {type(name).__name__}.")
    return name


def _names(names: Any, argument: str) -> list[Any]:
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
