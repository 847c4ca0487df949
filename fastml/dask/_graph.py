"""Building a task graph for Dask to run. Tasks may be run twice, so none changes its arguments."""

from collections.abc import Callable, Sequence
from itertools import batched
from typing import Any
from uuid import uuid4

from dask.bag import Bag
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, List, Task, TaskRef

from fastml._runtime.pool import threads

# Stands, among the arguments of a task, for a value that the cluster will have by then.
type Node = Any

_FAN_IN = 16
# Dask never moves a task of this name away from its input.
_SPLIT = "split-shuffle"


class Graph:
    """New tasks on top of those of some Dask collections."""

    def __init__(self, collections: Sequence[Any]) -> None:
        self._collections, self._token = collections, uuid4().hex
        self._tasks: dict[tuple[str, int], Any] = {}

    def add(self, function: Callable[..., Any], *args: Any, name: str = "") -> Node:
        """The result of a new task. Each argument is a node or a plain value."""
        key = self._key(name or function.__name__.strip("_"))
        self._tasks[key] = Task(key, _on_one_thread, function, *args)
        return TaskRef(key)

    def split(self, function: Callable[..., Any], *args: Any) -> Node:
        """`add`, for a quick task that takes a little from a large value."""
        return self.add(function, *args, name=_SPLIT)

    def share(self, value: Any) -> Node:
        """A value that goes to each worker once, instead of with each task."""
        key = self._key("shared")
        self._tasks[key] = DataNode(key, value)
        return TaskRef(key)

    def reduce(self, merge: Callable[[list[Any]], Any], nodes: Sequence[Node]) -> Node:
        """Merge the nodes in order, a few at a time, leaving out those that are None."""
        while len(nodes) > 1:
            nodes = [self.add(merge_present, merge, List(*group)) for group in batched(nodes, _FAN_IN)]
        return nodes[0]

    def compute(self, node: Node) -> Any:
        """Run the graph on the current scheduler."""
        layer = f"fastml-{self._token}"
        key = self._key("result")
        self._tasks[key] = Task(key, _same, node)
        graph = HighLevelGraph.from_collections(layer, self._tasks, self._collections)
        return Delayed(key, graph, layer=layer).compute()

    def persist(self, nodes: Sequence[Node]) -> Any:
        """Run the graph, and return a collection that keeps each node's value where it was computed."""
        layer = f"rows-{self._token}"
        tasks = {(layer, i): Task((layer, i), _same, node) for i, node in enumerate(nodes)}
        graph = HighLevelGraph.from_collections(layer, self._tasks | tasks, self._collections)
        return Bag(graph, layer, len(nodes)).persist(optimize_graph=False)

    def _key(self, name: str) -> tuple[str, int]:
        return f"{name}-{self._token}", len(self._tasks)


def inline(function: Callable[..., Any], *args: Any) -> Node:
    """A call that is made inside whichever task it is an argument of."""
    return Task(None, function, *args)


def _on_one_thread(function: Callable[..., Any], *args: Any) -> Any:
    with threads(1):  # Dask already runs a task on every core
        return function(*args)


def merge_present(merge: Callable[[list[Any]], Any], parts: Sequence[Any]) -> Any:
    present = [part for part in parts if part is not None]
    return merge(present) if present else None


def _same(value: Any) -> Any:
    return value
