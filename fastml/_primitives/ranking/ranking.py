"""The ranking primitive. It picks a route for each run of rows, and every route ends in the same sums."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.arrays.runs import Piece
from fastml._primitives.ranking import steps_kernels as kernels
from fastml._primitives.ranking.by_lookup import few_pivots, merge_bit_patterns, rank_by_lookup
from fastml._primitives.ranking.by_range import MAX_RANGES, rank_by_range
from fastml._primitives.ranking.profile import Profile
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.steps import (
    AREAS_ONLY,
    NOT_PLACED,
    STEPS_PER_PIVOT,
    Placed,
    new_pivots,
    new_tally,
)
from fastml._primitives.ranking.sums import SUMS, Costs, Surroundings, merge_ranges, surroundings_of
from fastml._primitives.ranking.walk_kernels import influence_of
from fastml._runtime.pool import run, scaled_size
from fastml._runtime.types import Array

LARGE_RUN = 1 << 17
_FRUGAL_FROM = 1 << 28
_WINDOWS = 16
_NO_SURROUNDINGS = np.empty((0, 4))
_SIDE_BY_SIDE_FROM = 8  # tasks


class Ranking(NamedTuple):
    sums: Array  # a record for each run
    placed: Placed
    profile: Profile | None  # of a lone, large run

    def influence(self, piece: Piece) -> Array:
        """The derivative of either area of their run by the weight of each of some rows: (2, rows)."""
        influence_of(self.placed.influence, self.placed.steps[piece.rows], out := piece.scratch(2))
        return out


def rank(
    rows: Rows,
    bounds: Array | None = None,
    costs: Costs = AREAS_ONLY,
    *,
    place: bool = False,
    n_tasks: int = 64,
) -> Ranking:
    """Rank the rows of each run, `bounds[i]:bounds[i + 1]`, or all of them. The scores must be finite.

    Without `costs`, only the two areas are summed. With them, `place` also finds each row's influence.
    """
    bounds = np.array([0, len(rows)]) if bounds is None else bounds
    if place or len(bounds) > 2:
        ranking = _rank_runs(rows, bounds, costs, place, n_tasks)
    elif len(rows) < scaled_size(LARGE_RUN):
        _rank_small_runs(rows, bounds, costs, NOT_PLACED, 0, sums := np.zeros(1, SUMS))
        ranking = Ranking(sums, NOT_PLACED, None)
    else:
        sums, profile = _rank_large_run(rows, costs, NOT_PLACED, 0)
        ranking = Ranking(sums, NOT_PLACED, profile)
    lowest, highest = ranking.sums["lowest_key"].min(), ranking.sums["highest_key"].max()
    if max(-int(lowest), int(highest)) >= rows.keying.infinity:
        rows.refuse_scores()
    return ranking


def each_ranking[Result](task: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
    """`task`, which ranks many rows, for each item: side by side if they are many, else each on the pool."""
    return run(task, items) if len(items) >= _SIDE_BY_SIDE_FROM else list(map(task, items))


def _rank_runs(rows: Rows, bounds: Array, costs: Costs, place: bool, n_tasks: int) -> Ranking:
    """Neighbouring small runs share a task, and a large one has its own."""
    large_rows, sums = scaled_size(LARGE_RUN), np.zeros(len(bounds) - 1, SUMS)
    large = (is_large := bounds[1:] - bounds[:-1] >= large_rows).nonzero()[0]
    even = bounds.searchsorted(np.arange(0, len(rows), max(large_rows // 2, -(-len(rows) // n_tasks), 1)))
    cuts = sorted({0, len(sums), *even.tolist(), *large.tolist(), *(large + 1).tolist()})
    tasks = [
        (slice(first, after), slice(*bounds[[first, after]].tolist())) for first, after in pairwise(cuts)
    ]
    is_large = is_large[cuts[:-1]]
    placed, first_steps = NOT_PLACED, [0] * len(cuts)
    if place:
        # The room must match these very labels.
        rows = replace(rows, labels=rows.positives(), positive=True, negative=None, private=True)
        n_positives = [np.count_nonzero(rows.labels[part]) for _, part in tasks]
        room = STEPS_PER_PIVOT * (n_positives + np.diff(cuts) + MAX_RANGES * is_large)
        first_steps = [0, *room.cumsum().tolist()]
        if first_steps[-1] >= 2**32:
            raise ValueError("Groups, paired tests and several classes are limited to 1.4 billion positives.")
        placed = Placed(np.empty(len(rows), np.uint32), np.zeros((first_steps[-1], 2)))

    def rank_task(i: int) -> Profile | None:
        runs, part = tasks[i]
        some = Placed(placed.steps[part], placed.influence[: first_steps[i + 1]])
        if is_large[i]:
            sums[runs], profile = _rank_large_run(rows[part], costs, some, first_steps[i])
            return profile
        inner = bounds[runs.start : runs.stop + 1] - part.start
        _rank_small_runs(rows[part], inner, costs, some, first_steps[i], sums[runs])
        return None

    run(rank_task, (~is_large).nonzero()[0].tolist())
    profiles = each_ranking(rank_task, is_large.nonzero()[0].tolist())
    return Ranking(sums, placed, profiles[0] if profiles and len(sums) == 1 else None)


def _rank_small_runs(
    rows: Rows, bounds: Array, costs: Costs, placed: Placed, first_step: int, sums: Array
) -> None:
    positive = rows.positives()
    members = positive.nonzero()[0]
    most = len(members) if len(sums) == 1 else int(np.diff(members.searchsorted(bounds)).max())
    work = new_pivots(most), new_tally(most, rows.weights is not None)
    problems = kernels.Problems(bounds.repeat(2)[1:, None].copy(), positive, members, _NO_SURROUNDINGS)
    kernels.rank_each(kernels.scored(rows), problems, costs, *work, placed, first_step, sums)


def _rank_large_run(
    rows: Rows, costs: Costs, placed: Placed, first_step: int
) -> tuple[Array, Profile | None]:
    if rows.scores.itemsize <= 2 and costs is AREAS_ONLY:
        entries, sums = merge_bit_patterns(rows), np.zeros(1, SUMS)
        _rank_small_runs(entries, np.array([0, len(entries)]), costs, NOT_PLACED, 0, sums)
        return sums, None
    candidates, room = few_pivots(rows), len(placed.influence) - first_step
    if candidates and (not len(placed.steps) or STEPS_PER_PIVOT * len(candidates.keys) < room):
        return rank_by_lookup(rows, candidates, costs, placed, first_step)
    if len(rows) < scaled_size(_FRUGAL_FROM) or costs is AREAS_ONLY or len(placed.steps):
        ranges = rank_by_range(rows, costs, placed, first_step)
    else:  # an evaluation holds the rows already, so it partitions only a window of them at a time
        windows = Profile.of(rows, _WINDOWS)

        def rank_window(i: int, around: list[float]) -> Array:
            some = windows.rows_in(rows, i, i)
            return rank_by_range(some, costs, outer=Surroundings(*around)) if len(some) else np.zeros(0, SUMS)

        ranges = np.concatenate(list(map(rank_window, count(), surroundings_of(windows.weights).tolist())))
    return merge_ranges(ranges), Profile.of_ranges(ranges)
