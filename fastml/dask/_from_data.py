"""`evaluate` and `compare` of the named columns of a Dask frame."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from inspect import ismethod
from typing import Any, NamedTuple

import pandas as pd
from dask.base import get_scheduler
from dask.diagnostics import ProgressBar

from fastml._runtime.types import Container, Data
from fastml._sources.names import column_positions
from fastml.dask._evaluate import accumulated, evaluate_partitions
from fastml.dask._graph import Graph, Node, merge_present
from fastml.dask._partitions import Partitions
from fastml.evaluation import Evaluator
from fastml.evaluation._from_data import ColumnNames

# What a visit gave, and how many incomplete rows it was spared.
_Counted = tuple[Any, int]


def result_of(accumulator: Any, data: Data, names: ColumnNames, drop_missing: bool, progress: bool) -> Any:
    """What an empty `Evaluator` or `Comparer` would give for all the rows."""
    with _progress_bar() if progress else nullcontext():
        partitions = _NamedPartitions(data, names, drop_missing)
        if not isinstance(accumulator, Evaluator):
            return accumulated(partitions, accumulator)
        header = pd.DataFrame(columns=names.scores) if len(names.scores) > 1 else None
        return evaluate_partitions(partitions, accumulator, grouped="groups" in names.vectors, header=header)


def _progress_bar() -> AbstractContextManager[Any]:
    if ismethod(get_scheduler()):  # a client's
        raise ValueError(
            "progress can't follow work on a Dask cluster. Leave it out, and watch the cluster's dashboard."
        )
    return ProgressBar(out=sys.stderr)


class _Columns(NamedTuple):
    """Turns a partition of the frame into arguments."""

    names: ColumnNames
    spelt: dict[Any, Any]  # the frame's name for each of the user's
    drop_missing: bool

    def visit(self, visit: Callable[..., Any], data: Container, **left_out: None) -> _Counted:
        table = {name: data[column] for name, column in self.spelt.items()}
        table = self.names.complete(table) if self.drop_missing else table
        n_kept = len(table[self.names.vectors["y_true"]])
        try:
            return visit(**self.names.arguments(table) | left_out) if n_kept else None, len(data) - n_kept
        except ValueError as error:
            raise ValueError(self.names.explained(error, table)) from None


class _NamedPartitions(Partitions):
    """Visitors get the named columns as their arguments. No other column is read."""

    def __init__(self, data: Container, names: ColumnNames, drop_missing: bool) -> None:
        wanted = [*names.vectors.values(), *names.scores, *names.keys]
        spelt = dict(zip(wanted, data.columns[column_positions(list(data.columns), wanted)]))
        super().__init__(data=data[list(dict.fromkeys(spelt.values()))])
        self._columns = _Columns(names, spelt, drop_missing)

    def map(self, graph: Graph, visit: Callable[..., Any], *args: Any) -> list[Node]:
        return super().map(graph, _visit_columns, self._columns, partial(visit, *args))

    def fold(self, visit: Callable[..., Any], merge: Callable[[list[Any]], Any], *args: Any, **_: Any) -> Any:
        graph = self.graph()
        counted = super().map(graph, self._columns.visit, partial(visit, *args))
        result, self.n_dropped = graph.compute(graph.reduce(partial(_merge, merge), counted)) or (None, 0)
        if result is None:
            dropped = f" but the {self.n_dropped:,} that have a missing value" * bool(self.n_dropped)
            raise ValueError(f"The data has no rows{dropped}.")
        return result


def _visit_columns(columns: _Columns, visit: Callable[..., Any], **arguments: Container) -> Any:
    return columns.visit(visit, **arguments)[0]


def _merge(merge: Callable[[list[Any]], Any], counted: list[_Counted]) -> _Counted:
    results, n_dropped = zip(*counted)
    return merge_present(merge, results), sum(n_dropped)
