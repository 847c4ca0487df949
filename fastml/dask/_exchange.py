"""Moving rows from the partitions that they came in to the ranges in which they are ranked."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from dask.task_spec import List

from fastml._primitives.arrays.partition import count_ids, scatter_values
from fastml._primitives.counting.factorize import count_codes
from fastml._runtime.arrays import frozen
from fastml._runtime.types import Array, Data
from fastml.dask._census import Reader
from fastml.dask._graph import Graph, Node
from fastml.dask._plan import Plan
from fastml.evaluation._streaming.sketch import Entries, concatenate

# Each source is split at most this many ways at once. More ranges take another round of moves,
# which keeps the number of tasks in proportion to the rows.
FAN_OUT = 128
_SOURCES_PER_SPLIT = 4

# A piece of each of some ranges. A partition without rows gives None instead.
Pieces = list[Entries]


def deal(
    reader: Reader, plan: Plan, y_true: Data, y_score: Data, sample_weight: Data, by: Data = None
) -> Pieces:
    """One partition's piece of each range."""
    entries = reader.read(y_true, y_score, sample_weight, by)
    ranges, counts = plan.ranges_of(entries), np.zeros(len(plan.tied), np.int64)
    count_ids(ranges, counts)
    bounds = np.append(0, counts.cumsum())

    def pieces_of(values: Array | None) -> Sequence[Array | None]:
        if values is None:
            return [None] * len(counts)
        dealt, bits = np.empty(len(values), values.dtype), f"u{values.itemsize}"
        scatter_values(frozen(values).view(bits), ranges, bounds[:-1].copy(), dealt.view(bits))
        # Copies, since a view would keep the whole partition in memory when Dask spills its siblings.
        return [dealt[start:stop].copy() for start, stop in pairwise(bounds)]

    pieces = map(Entries._make, zip(*map(pieces_of, entries)))
    return [_as_one_tie(piece) if tied else piece for piece, tied in zip(pieces, plan.tied)]


def class_totals(entries: Entries) -> Array:
    """The weight of the negatives and of the positives, then the same for squared weights."""
    if entries.weights is None:
        positives = np.count_nonzero(entries.truth)
        return np.array([len(entries.truth) - positives, positives] * 2, np.float64)
    squares = entries.weights**2 if entries.squares is None else entries.squares
    return np.concatenate(
        [count_codes(entries.truth.view(np.int8), 2, w) for w in (entries.weights, squares)]
    )


def gather(graph: Graph, sources: list[Node], n_ranges: int) -> list[Node]:
    """For each range, a list of `Pieces` that each hold that range alone. Each source has all of them."""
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


def joined(sources: list[Pieces | None]) -> Pieces | None:
    """The pieces of each range, put together."""
    return [concatenate(own) for own in zip(*filter(None, sources))] or None


def _share(pieces: Pieces | None, ranges: slice) -> Pieces | None:
    return pieces and pieces[ranges]


def _as_one_tie(piece: Entries) -> Entries:
    """Rows of one score and slice, as an entry for each class."""
    if len(piece.truth) <= 2:
        return piece
    totals = class_totals(piece)
    return piece.take([0, 0])._replace(truth=np.array([False, True]), weights=totals[:2], squares=totals[2:])
