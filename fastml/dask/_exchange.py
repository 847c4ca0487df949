"""Moving rows from the partitions that they came in to the ranges in which they are ranked."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from dask.task_spec import List

from fastml._primitives.arrays.partition import partition
from fastml._primitives.counting.factorize import count_codes
from fastml._runtime.types import Array, Data
from fastml.dask._graph import Graph, Node
from fastml.dask._plan import Plan
from fastml.dask._survey import Reader
from fastml.evaluation._streaming.binned import Part
from fastml.evaluation._streaming.sketch import Entries, concatenate

# Each source is split at most this many ways at once. More ranges take another round of moves,
# which keeps the number of tasks in proportion to the rows.
FAN_OUT = 128
_SOURCES_PER_SPLIT = 4


class Split(NamedTuple):
    """A piece of each of some ranges. A partition without rows gives None instead."""

    pieces: list[Entries]
    additive: Part | None = None  # the partition's sums that need no ranking


def split_by_range(reader: Reader, plan: Plan, add_up: bool, **arguments: Data) -> Split | None:
    """One partition's piece of each range."""
    if (found := reader(arguments, add_up=add_up)) is None:
        return None
    entries = plan.layout.entries(found[0])
    columns = {name: column for name, column in entries._asdict().items() if column is not None}
    bounds, moved = partition(
        [slice(0, len(entries.truth))],
        lambda _: plan.ranges_of(entries),
        len(plan.tied),
        [column.__getitem__ for column in columns.values()],
    )
    ordered, pieces = Entries(**dict(zip(columns, moved))), []
    for _, ranges, is_cut in plan.assignments:
        source = ordered._replace(slices=None) if is_cut else ordered  # a cut range implies its run
        for i, (start, stop) in zip(ranges, pairwise(bounds[ranges.start :])):
            piece = source.take(slice(start, stop))
            pieces.append(_as_one_tie(piece) if plan.tied[i] and stop > start else _copied(piece))
    return Split(pieces, found[1])


def class_totals(entries: Entries) -> Array:
    """The weight of the negatives and of the positives."""
    if entries.weights is not None:
        return count_codes(entries.truth.view(np.int8), 2, entries.weights)
    positives = np.count_nonzero(entries.truth)
    return np.array([len(entries.truth) - positives, positives], np.float64)


def squares_of(entries: Entries) -> Array | None:
    return entries.weights**2 if entries.squares is None and entries.weights is not None else entries.squares


def gather(graph: Graph, sources: list[Node], n_ranges: int) -> list[Node]:
    """For each range, a list of splits that each hold that range alone. Each source has all of them."""
    n_joined = max(n_ranges, FAN_OUT)
    if len(sources) >= _SOURCES_PER_SPLIT * n_joined:
        # Far apart, so that rows which came sorted don't all meet in one task.
        sources = [graph.add(joined, List(*sources[first::n_joined])) for first in range(n_joined)]
    step = 1
    while step * FAN_OUT < n_ranges:
        step *= FAN_OUT
    gathered = []
    for first in range(0, n_ranges, step):
        shares = [graph.split(_share, source, slice(first, first + step)) for source in sources]
        gathered += [List(*shares)] if step == 1 else gather(graph, shares, min(step, n_ranges - first))
    return gathered


def joined(sources: list[Split | None]) -> Split | None:
    """The pieces of each range, put together."""
    present = [source.pieces for source in sources if source]
    return Split([concatenate(pieces) for pieces in zip(*present)]) if present else None


def _share(source: Split | None, ranges: slice) -> Split | None:
    return source and Split(source.pieces[ranges])


def _copied(piece: Entries) -> Entries:
    """A view would keep the whole partition in memory when Dask spills its siblings."""
    return Entries._make(None if column is None else column.copy() for column in piece)


def _as_one_tie(piece: Entries) -> Entries:
    """Rows of one score and run, as an entry for each class."""
    squares = class_totals(piece._replace(weights=squares_of(piece)))
    return Entries(np.array([False, True]), piece.scores[[0, 0]], class_totals(piece), squares)
