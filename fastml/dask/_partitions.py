"""A call's Dask arguments, cut so that a partition of each holds the same rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from operator import getitem
from typing import Any, TypeVar

import numpy as np
from dask.array import Array as DaskArray
from dask.base import is_dask_collection
from dask.task_spec import List, TaskRef

from fastml._inputs.vectors import check_lengths
from fastml._runtime.types import Data
from fastml.dask._graph import Graph, Node, inline

Result = TypeVar("Result")


class Partitions:
    """Named arguments, each a Dask array, series or frame, or None. `by` may be a dict or list of them.

    A function that visits a partition gets its own arguments, then the partition's by name.
    """

    def __init__(self, **arguments: Data) -> None:
        self._collections: list[Any] = []
        members = {name: _members(name, data) for name, data in arguments.items()}
        owners = [name for name, own in members.items() for _ in own]
        columns = self._aligned(owners, [data for own in members.values() for data in own])
        self._layout = {name: _form(data) for name, data in arguments.items()}
        self._owners, self._blocks = owners, [List(*blocks) for blocks in zip(*columns)]

    def __len__(self) -> int:
        return len(self._blocks)

    def graph(self) -> Graph:
        """A graph whose tasks can read the partitions."""
        return Graph(self._collections)

    def map(self, graph: Graph, visit: Callable[..., Any], *args: Any) -> list[Node]:
        """`visit` each partition. One that has no rows gives None."""
        shared, name = graph.share((visit, args, self._owners, self._layout)), visit.__name__.strip("_")
        return [graph.add(_visit, shared, i, blocks, name=name) for i, blocks in enumerate(self._blocks)]

    def fold(
        self,
        visit: Callable[..., Result],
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
            names = " and ".join(dict.fromkeys(self._owners))
            raise ValueError(f"There are no rows in {names}; at least one is needed.")
        return default

    def _aligned(self, owners: list[str], collections: list[Data]) -> list[list[Node]]:
        """The blocks of each collection, cut again if they are known to differ in their rows."""
        columns = self._blocks_of(collections)
        sizes = [_known_sizes(data) for data in collections]
        if len(set(map(len, columns))) == 1 and len(set(sizes) - {None}) < 2:
            return columns
        if None in sizes:
            graph = self.graph()
            counted = [
                known or List(*(graph.split(_n_rows, block) for block in blocks))
                for known, blocks in zip(sizes, columns)
            ]
            sizes = graph.compute(List(*counted))
        ends = [np.cumsum([0, *own]) for own in sizes if own is not None]
        check_lengths(**{name: range(own[-1]) for name, own in zip(owners, ends)})
        cuts = np.unique(np.concatenate(ends)).tolist()
        return [_recut(blocks, own.tolist(), cuts) for blocks, own in zip(columns, ends)]

    def _blocks_of(self, collections: list[Data]) -> list[list[Node]]:
        frames = [data for data in collections if not isinstance(data, DaskArray)]
        of_frames = iter(self._frame_blocks(frames))
        return [
            self._refs(_whole_rows(data).to_delayed(optimize_graph=False).ravel())
            if isinstance(data, DaskArray)
            else next(of_frames)
            for data in collections
        ]

    def _frame_blocks(self, frames: list[Data]) -> list[list[Node]]:
        if len(frames) < 2 or len({frame.npartitions for frame in frames}) > 1:
            return [self._refs(frame.to_delayed()) for frame in frames]
        from dask.dataframe import map_partitions

        # Optimised apart, each column would get a shuffle or join of its own, with its own row order.
        options = dict.fromkeys(("align_dataframes", "enforce_metadata", "transform_divisions"), False)
        bundles = map_partitions(_bundle, *frames, meta=(None, object), **options)
        # The full optimiser also joins small files, and not alike for each member.
        together = self._refs(bundles.simplify().to_delayed(optimize_graph=False))
        return [[inline(getitem, bundle, j) for bundle in together] for j in range(len(frames))]

    def _refs(self, delayed: Sequence[Any]) -> list[Node]:
        self._collections.append(delayed[0])  # they all share one graph
        return [TaskRef(block.key) for block in delayed]


def check_collection(name: str, data: Data) -> None:
    """Raise unless `data` is a Dask vector or table."""
    if not (is_dask_collection(data) and hasattr(data, "ndim")):
        raise TypeError(
            f"{name} must be a Dask array, series or data frame, got {type(data).__name__}. "
            "Wrap data that is in memory with dask.array.from_array or dask.dataframe.from_pandas."
        )
    if data.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, but it has {data.ndim}.")


def changed_error() -> ValueError:
    """The error for a pass that didn't meet the rows of the one before."""
    return ValueError(
        "The data gave different rows when it was computed again. Seed whatever is random in it, "
        "or call persist() on it first."
    )


def _members(name: str, data: Data) -> list[Data]:
    if data is None and name in ("sample_weight", "by"):
        return []
    members = [data]
    if name == "by" and isinstance(data, Mapping | list | tuple):
        members = list(data.values() if isinstance(data, Mapping) else data)
    for member in members:
        check_collection(name, member)
    return members


def _form(data: Data) -> Callable[[list[Data]], Data]:
    """What puts an argument together again from the blocks of its members."""
    if isinstance(data, Mapping):
        return partial(_as_dict, list(data))
    return list if isinstance(data, list | tuple) else _only


def _as_dict(keys: list[Any], blocks: list[Data]) -> dict[Any, Data]:
    return dict(zip(keys, blocks))


def _only(blocks: list[Data]) -> Data:
    return blocks[0] if blocks else None


def _whole_rows(array: Data) -> Data:
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def _known_sizes(data: Data) -> tuple[int, ...] | None:
    return data.chunks[0] if isinstance(data, DaskArray) and not math.isnan(data.shape[0]) else None


def _recut(blocks: list[Node], ends: list[int], cuts: list[int]) -> list[Node]:
    """The stretches between `cuts`, which include the blocks' own `ends`."""
    holders = (np.searchsorted(ends, cuts[:-1], "right") - 1).tolist()
    return [
        inline(_stretch, blocks[i], slice(start - ends[i], stop - ends[i]))
        for i, (start, stop) in zip(holders, pairwise(cuts))
    ]


def _stretch(block: Data, rows: slice) -> Data:
    return block.iloc[rows] if hasattr(block, "iloc") else block[rows]


def _bundle(*blocks: Data) -> tuple[Data, ...]:
    return blocks


def _n_rows(block: Data) -> int:
    return int(block.shape[0])


def _visit(shared: tuple[Any, ...], number: int, blocks: list[Data]) -> Any:
    visit, args, owners, layout = shared
    sizes = list(map(_n_rows, blocks))
    if len(set(sizes)) > 1:
        found = ", ".join(f"{name} has {size}" for name, size in zip(owners, sizes))
        raise ValueError(
            f"The arguments have unequal numbers of rows in partition {number}: {found}. Take them from "
            "one frame, or pass arrays whose chunk sizes are known."
        )
    if not sizes[0]:
        return None
    arguments = {
        name: form([block for owner, block in zip(owners, blocks) if owner == name])
        for name, form in layout.items()
    }
    try:
        return visit(*args, **arguments)
    except (ValueError, TypeError) as error:
        error.add_note(f"This is in partition {number}, and rows are counted from its start.")
        raise
