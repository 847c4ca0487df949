"""A call's Dask arguments, cut so that a partition of each holds the same rows."""

import math
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from dask.array import Array as DaskArray
from dask.base import is_dask_collection
from dask.task_spec import List, TaskRef

from fastml._inputs.vectors import check_lengths
from fastml._runtime.types import Container, Data
from fastml.dask._blocks import paired_blocks
from fastml.dask._graph import Graph, Node, inline

_OPTIONAL = ("sample_weight", "counts", "groups", "by")


class Partitions:
    """Named arguments, each a Dask array, series or frame, or None. `by` may be a dict or list of them.

    A function that visits a partition gets its own arguments, then the partition's by name.
    With `masks`, arrays may have more than two dimensions; the first is the one that is cut.
    """

    n_dropped = 0  # incomplete rows that the last `fold` kept from its visitor

    def __init__(self, *, masks: bool = False, **arguments: Data) -> None:
        members = {name: _members(name, data, masks) for name, data in arguments.items()}
        self._names = [name for name, columns in members.items() for _ in columns]
        collections = [data for columns in members.values() for data in columns]
        found = paired_blocks(self._names, collections)
        self._sources = [blocks.source for blocks in found]
        self._shuffled = any(found[0].shuffles)
        self._layout = {name: _form(data) for name, data in arguments.items()}
        columns = self._aligned([blocks.nodes for blocks in found], list(map(_known_sizes, collections)))
        self._blocks: list[Node] = [List(*blocks) for blocks in zip(*columns)]

    def __len__(self) -> int:
        return len(self._blocks)

    def pin(self) -> None:
        """Run any shuffle now and keep its rows, for a caller that takes several passes.

        A second run would order them differently, and a sample or `drop_duplicates` would keep others.
        """
        if self._shuffled:
            kept = self.graph().persist(self._blocks)
            self._sources, self._blocks = [kept], list(map(TaskRef, kept.__dask_keys__()))
            self._shuffled = False

    def without(self, name: str) -> "Partitions":
        """The same rows, with None for one optional argument."""
        rest = copy(self)
        rest._layout = self._layout | {name: _nothing}
        return rest

    def graph(self) -> Graph:
        """A graph whose tasks can read the partitions."""
        return Graph(self._sources)

    def map(self, graph: Graph, visit: Callable[..., Any], *args: Any) -> list[Node]:
        """`visit` each partition. One that has no rows gives None."""
        shared, name = graph.share((visit, args, self._names, self._layout)), visit.__name__.strip("_")
        return [graph.add(_visit, shared, i, blocks, name=name) for i, blocks in enumerate(self._blocks)]

    def fold[Result](
        self,
        visit: Callable[..., Result | None],
        merge: Callable[[list[Result]], Result],
        *args: Any,
        default: Result | None = None,
    ) -> Result:
        """One pass: `visit` each partition that has rows, and `merge` the results in order."""
        graph = self.graph()
        result: Result | None = graph.compute(graph.reduce(merge, self.map(graph, visit, *args)))
        if result is not None:
            return result
        if default is None:
            names = " and ".join(dict.fromkeys(self._names))
            raise ValueError(f"There are no rows in {names}; at least one is needed.")
        return default

    def accumulate[Result](self, new: Callable[[], Result], default: Result | None = None) -> Result:
        """One pass: `update` a `new` accumulator with each partition, and `merge` them."""
        return self.fold(_updated, partial(merged, new), new, default=default)

    def _aligned(self, columns: list[list[Node]], sizes: list[Any]) -> list[list[Node]]:
        """The blocks of each collection, cut again if they are known to differ in their rows."""
        if len(set(map(len, columns))) == 1 and len(set(sizes) - {None}) < 2:
            return columns
        if None in sizes:
            graph = self.graph()
            counted = [
                known or List(*(graph.split(_n_rows, block) for block in blocks))
                for known, blocks in zip(sizes, columns)
            ]
            sizes = graph.compute(List(*counted))
        ends = [np.cumsum([0, *lengths]).tolist() for lengths in sizes]
        check_lengths(**{name: range(bounds[-1]) for name, bounds in zip(self._names, ends)})
        cuts = np.unique(np.concatenate(ends)).tolist()
        return [_recut(blocks, bounds, cuts) for blocks, bounds in zip(columns, ends)]


def as_collection(name: str, data: Container, *, masks: bool = False) -> Container:
    """`data` itself, which must be a Dask vector or table, or if allowed an array of more dimensions."""
    if not (is_dask_collection(data) and hasattr(data, "ndim")):
        raise TypeError(
            f"{name} must be a Dask array, series or data frame, got {type(data).__name__}. "
            "Wrap data that is in memory with dask.array.from_array or dask.dataframe.from_pandas."
        )
    if not data.ndim or (data.ndim > 2 and not masks):
        raise ValueError(f"{name} must have one or two dimensions, but it has {data.ndim}.")
    return data


def changed_error() -> ValueError:
    """The error for a pass that didn't meet the rows of the one before."""
    return ValueError(
        "The data gave different rows when it was computed again. Seed whatever is random in it, "
        "or call persist() on it first."
    )


def merged(new: Callable[[], Any], accumulators: list[Any]) -> Any:
    """A `new` accumulator with the rows of all the others, which stay as they are."""
    return reduce(type(accumulators[0]).merge, accumulators, new())


def _updated(new: Callable[[], Any], **arguments: Data) -> Any:
    return new().update(**arguments)


def _members(name: str, data: Data, masks: bool) -> list[Container]:
    if data is None and name in _OPTIONAL:
        return []
    members = [data]
    if name == "by" and isinstance(data, Mapping | list | tuple):
        members = list(data.values() if isinstance(data, Mapping) else data)
    return [as_collection(name, member, masks=masks) for member in members]


def _form(data: Data) -> Callable[[list[Container]], Container]:
    """What puts an argument together again from the blocks of its members."""
    if isinstance(data, Mapping):
        return partial(_as_dict, list(data))
    return list if isinstance(data, list | tuple) else _only


def _as_dict(keys: list[Any], blocks: list[Data]) -> dict[Any, Container]:
    return dict(zip(keys, blocks))


def _only(blocks: list[Data]) -> Container:
    return blocks[0] if blocks else None


def _nothing(blocks: list[Data]) -> None:
    return None


def _known_sizes(data: Data) -> tuple[int, ...] | None:
    return data.chunks[0] if isinstance(data, DaskArray) and not math.isnan(data.shape[0]) else None


def _recut(blocks: list[Node], ends: list[int], cuts: list[int]) -> list[Node]:
    """The rows between `cuts`, which include the blocks' `ends`."""
    holders = (np.searchsorted(ends, cuts[:-1], "right") - 1).tolist()
    return [
        inline(_slice_rows, blocks[i], slice(start - ends[i], stop - ends[i]))
        for i, (start, stop) in zip(holders, pairwise(cuts))
    ]


def _slice_rows(block: Container, rows: slice) -> Container:
    return block.iloc[rows] if hasattr(block, "iloc") else block[rows]


def _n_rows(block: Container) -> int:
    return int(block.shape[0])


def _visit(shared: tuple[Any, ...], number: int, blocks: list[Data]) -> Any:
    visit, args, names, layout = shared
    sizes = list(map(_n_rows, blocks))
    if len(set(sizes)) > 1:
        found = ", ".join(f"{name} has {size}" for name, size in zip(names, sizes))
        raise ValueError(
            f"The arguments have unequal numbers of rows in partition {number}: {found}. Take them from "
            "one frame, or pass arrays whose chunk sizes are known."
        )
    if not sizes[0]:
        return None
    arguments = {
        name: form([block for argument, block in zip(names, blocks) if argument == name])
        for name, form in layout.items()
    }
    try:
        return visit(*args, **arguments)
    except (ValueError, TypeError) as error:
        error.add_note(f"This is in partition {number}, and rows are counted from its start.")
        raise
