"""The sums of rows that are ranked range by range, each range in a task of its own."""

from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import List

from fastml._primitives.ranking.by_range import rank_by_range
from fastml._primitives.ranking.ranking import rank
from fastml._primitives.ranking.steps import AREAS_ONLY
from fastml._primitives.ranking.sums import Surroundings, merge_ranges, surroundings_of
from fastml._runtime.types import Array
from fastml.dask._exchange import Split, class_totals, gather, joined, split_by_range
from fastml.dask._partitions import Partitions, changed_error
from fastml.dask._plan import Assignment, Layout, Plan, plan_ranges
from fastml.dask._survey import Reader
from fastml.dask._thinning import step_for, thinned
from fastml.evaluation._reading.batch import Batch
from fastml.evaluation._settings import Settings
from fastml.evaluation._streaming.binned import Part, align
from fastml.evaluation._streaming.sketch import Entries, concatenate
from fastml.metrics._inference.design import Design, sort_rows

# Classes share an exchange while the cluster then holds at most this many entries.
EXCHANGE_ENTRIES = 1 << 27


class Ranked(NamedTuple):
    """Of some runs, one after another."""

    sums: Array
    cells: Array  # at the threshold, by weight and by squared weight: (runs, 2, 4)
    curves: list[Entries]  # if they were asked for


class _Request(NamedTuple):
    settings: Settings
    curve_step: float | None


def rank_partitions(
    partitions: Partitions,
    reader: Reader,
    drawn: Batch,
    *,
    pooled: bool = False,
    curves: bool = False,
    add_up: bool = False,
) -> tuple[Ranked, dict[str, Array]]:
    """The runs of each class in each of the reader's slices, and with `add_up` the slices' additive sums.

    With `pooled`, the classes are ranked together, and only for their areas.
    """
    if not reader.keys:
        drawn = drawn._replace(sizes=drawn.sizes.sum(keepdims=True), slices=None)
    sample, settings = reader.sample_of(drawn), reader.problem.settings[0]
    classes = range(0 if reader.problem.kind == "binary" else reader.schema.n_columns)
    width = max(len(classes), 1) if pooled else max(EXCHANGE_ENTRIES // int(drawn.sizes.sum()), 1)
    request = _Request(
        settings._replace(costs=AREAS_ONLY) if pooled else settings,
        step_for(len(classes)) if curves else None,
    )
    ranked: list[Ranked] = []
    additive: dict[str, Array] = {}
    for first in range(0, max(len(classes), 1), width):
        layout = Layout(classes[first : first + width], len(drawn.sizes), pooled)
        plan = plan_ranges(layout, sample, drawn.sizes, len(partitions))
        some, part = _exchange(partitions, reader, plan, request, add_up and not first)
        ranked += some
        additive |= part.sums if part else {}
    if add_up and len(additive["n_rows"]) != len(drawn.sizes):
        raise changed_error()
    sums, cells, each = zip(*ranked)
    all_curves = [run for runs in each for run in runs]
    return Ranked(np.concatenate(sums), np.concatenate(cells), all_curves), additive


def _exchange(
    partitions: Partitions, reader: Reader, plan: Plan, request: _Request, add_up: bool
) -> tuple[list[Ranked], Part | None]:
    graph = partitions.graph()
    sources = partitions.map(graph, split_by_range, reader, plan, add_up)
    overviews = graph.reduce(_add_overviews, [graph.split(_overview, source) for source in sources])
    totals, additive = (graph.split(_member, overviews, i) for i in range(2))
    ranges, ranked = gather(graph, sources, len(plan.tied)), []
    for assignment in plan.assignments:
        if assignment.is_cut:
            each = [
                graph.add(_rank_range, ranges[i], totals, i, assignment, request) for i in assignment.ranges
            ]
            ranked.append(graph.add(_merge_ranges, List(*each)))
        else:
            ranked.append(graph.add(_rank_runs, ranges[assignment.ranges.start], assignment, request))
    return graph.compute(List(List(*ranked), additive))


# The weight of either class in each range, and any additive sums.
_Overview = tuple[Array, Part | None]


def _overview(source: Split | None) -> _Overview | None:
    return source and (np.array([class_totals(piece) for piece in source.pieces]), source.additive)


def _add_overviews(overviews: list[_Overview]) -> _Overview:
    totals, parts = zip(*overviews)
    return reduce(np.add, totals), parts[0] and align(parts)[0]


def _member(overview: _Overview | None, i: int) -> Any:
    if overview is None:
        raise changed_error()
    return overview[i]


def _entries_of(sources: list[Split | None]) -> Entries:
    if (split := joined(sources)) is None:
        raise changed_error()
    return split.pieces[0]


def _rank_range(
    sources: list[Split | None], totals: Array, number: int, assignment: Assignment, request: _Request
) -> Ranked | None:
    """Rank one range of a run, given the `totals` of every range."""
    entries, ranges = _entries_of(sources), assignment.ranges
    if not len(entries.truth):
        return None
    around = Surroundings(*surroundings_of(totals[ranges])[ranges.index(number)].tolist())
    sums = merge_ranges(rank_by_range(entries.rows(), request.settings.costs, outer=around))
    curves = [thinned(entries, around, request.settings, step)] if (step := request.curve_step) else []
    return Ranked(sums, _cells(entries, np.array([0, len(entries.truth)]), request.settings), curves)


def _merge_ranges(ranges: list[Ranked | None]) -> Ranked:
    if not any(ranges):
        raise changed_error()
    sums, cells, curves = zip(*filter(None, ranges))
    joined_curves = [concatenate(pieces) for pieces in zip(*curves)]
    return Ranked(merge_ranges(np.concatenate(sums)), reduce(np.add, cells), joined_curves)


def _rank_runs(sources: list[Split | None], assignment: Assignment, request: _Request) -> Ranked:
    """Rank some whole runs."""
    entries, (settings, step) = _entries_of(sources), request
    if entries.slices is None or not len(entries.slices):
        raise changed_error()
    bounds, columns = sort_rows(entries.slices - assignment.runs.start, len(assignment.runs), entries[:4])
    entries, curves = Entries(*columns), []
    sums = rank(entries.rows(), bounds, settings.costs).sums
    if step:
        for (start, stop), totals in zip(pairwise(bounds), sums["weight"]):
            run = entries.take(slice(start, stop))
            curves.append(thinned(run, Surroundings(0, 0, *totals), settings, step))
    return Ranked(sums, _cells(entries, bounds, settings), curves)


def _cells(entries: Entries, bounds: Array, settings: Settings) -> Array:
    if settings.costs == AREAS_ONLY:
        return np.zeros((len(bounds) - 1, 0))
    keys, threshold = entries.rows().keying, np.inf if settings.threshold is None else settings.threshold
    cells = Design(bounds, entries.weights, entries.squares).count(
        lambda piece: entries.truth[piece.rows],
        lambda piece: keys.reaching(entries.scores[piece.rows], threshold),
    )
    return np.stack([cells[0], cells[1]], axis=1)
