"""The blocks of several Dask collections, read from one run of any shuffle behind them.

A shuffle delivers each partition's rows in the order in which its tasks finish. Dask's optimiser gives
each column a shuffle of its own, so two columns of one joined frame may arrive in different orders.
Tasks that share a key run once, so rows are paired if all collections rest on the same shuffle keys.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import getitem
from typing import Any, NamedTuple

from dask.array import Array as DaskArray
from dask.core import get_dependencies
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import TaskRef

from fastml._runtime.types import Container, Data
from fastml.dask._graph import Node, inline

# The names of the tasks that deliver the partitions of a frame's shuffle or join.
_SHUFFLE = re.compile("(disk|p2p|simple|task)shuffle|(hash|broadcast)join")


class Blocks(NamedTuple):
    """A collection's partitions."""

    nodes: list[Node]
    source: Any  # a Dask collection whose graph computes them
    shuffles: set[frozenset[str]]  # the last shuffles behind them; a set for each frame read with them


def paired_blocks(names: Sequence[str], collections: Sequence[Data]) -> list[Blocks]:
    """The blocks of each collection, if their rows can be shown to come in one order."""
    arrays = {i: _array_blocks(data) for i, data in enumerate(collections) if isinstance(data, DaskArray)}
    frames = {i: data for i, data in enumerate(collections) if i not in arrays}
    for of_frames in _plans(list(frames.values())):
        found = arrays | dict(zip(frames, of_frames))
        if len(set().union(*(blocks.shuffles for blocks in found.values()))) == 1:
            return [found[i] for i in range(len(collections))]
    raise ValueError(
        f"The rows of {' and '.join(dict.fromkeys(names))} can't be paired: they don't come from one run "
        "of a merge, shuffle, sort or set_index, and each run may order them differently. Pass columns "
        "of one frame without making arrays of them, or persist that frame first (frame = frame.persist()) "
        "and take every argument from the result."
    )


def _plans(frames: list[Container]) -> Iterator[list[Blocks]]:
    """Ways to compute the frames, the cheapest first."""
    if len(frames) < 2:
        yield [_blocks(frame.to_delayed()) for frame in frames]
    elif len({frame.npartitions for frame in frames}) == 1:
        yield _bundled_blocks(frames)
    else:
        yield [_blocks(frame.simplify().to_delayed(optimize_graph=False)) for frame in frames]
    # As the user wrote them: every column is read, but what the frames share stays shared.
    yield [_blocks(frame.to_delayed(optimize_graph=False)) for frame in frames]


def _bundled_blocks(frames: list[Data]) -> list[Blocks]:
    """Optimised together, columns of one frame usually keep one shuffle, of just those columns."""
    from dask.dataframe import map_partitions

    options = dict.fromkeys(("align_dataframes", "enforce_metadata", "transform_divisions"), False)
    bundled = map_partitions(_bundle, *frames, meta=(None, object), **options)
    # The full optimiser also joins small files, and not alike for each member.
    bundles = bundled.simplify().to_delayed(optimize_graph=False)
    tasks, members = _tasks_if_shuffled(bundles[0]), defaultdict(list)
    for bundle in bundles if tasks else ():
        for key in get_dependencies(tasks, bundle.key):
            members[_name(key)].append(key)
    shuffles = {_last_shuffles(tasks, keys) for keys in members.values()} or {frozenset()}
    return [
        Blocks([inline(getitem, TaskRef(bundle.key), j) for bundle in bundles], bundles[0], shuffles)
        for j in range(len(frames))
    ]


def _array_blocks(array: Container) -> Blocks:
    if array.npartitions > array.numblocks[0]:
        array = array.rechunk(dict.fromkeys(range(1, array.ndim), -1))
    return _blocks(array.to_delayed(optimize_graph=False).ravel())


def _blocks(delayed: Sequence[Any]) -> Blocks:
    keys, source = [block.key for block in delayed], delayed[0]  # they all share one graph
    return Blocks(list(map(TaskRef, keys)), source, {_last_shuffles(_tasks_if_shuffled(source), keys)})


def _tasks_if_shuffled(source: Any) -> dict[Any, Any]:
    """A collection's tasks, or none if there is no shuffle among them: an array's are costly to list."""
    graph = HighLevelGraph.from_collections("none", {}, [source])  # older Dask gives a frame's as a dict
    names = {_name(key) for layer in graph.layers.values() if layer.is_materialized() for key in layer}
    return graph.to_dict() if any(map(_SHUFFLE.search, names)) else {}


def _last_shuffles(tasks: dict[Any, Any], keys: Iterable[Any]) -> frozenset[str]:
    """The shuffles that `keys` rest on with no other in between. A persisted one is plain data."""
    found, pending, seen = set(), list(keys), set()
    while pending:
        if (key := pending.pop()) in seen or key not in tasks:
            continue
        seen.add(key)
        inputs = get_dependencies(tasks, key) - {key}
        if inputs and _SHUFFLE.search(_name(key)):
            found.add(_name(key))
        else:
            pending.extend(inputs)
    return frozenset(found)


def _name(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _bundle(*blocks: Data) -> tuple[Container, ...]:
    return blocks
