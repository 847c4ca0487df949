"""Ranking many rows: partition them into ranges of scores that fit the cache, and rank each range.

Each chunk is partitioned where it lies, so the rows are read once, and a range is a segment of every chunk.
"""

import numpy as np

from fastml._primitives.arrays.grid import Grid
from fastml._primitives.arrays.order_keys import as_bits
from fastml._primitives.arrays.partition import scatter_values
from fastml._primitives.counting.factorize import count_codes
from fastml._primitives.ranking import steps_kernels as kernels
from fastml._primitives.ranking.scored_rows import NO_WEIGHTS, Rows
from fastml._primitives.ranking.steps import NOT_PLACED, STEPS_PER_PIVOT, Placed, new_pivots, new_tally
from fastml._primitives.ranking.sums import (
    SUMS,
    Costs,
    Surroundings,
    gradients_from_below,
    merge_ranges,
    surroundings_of,
)
from fastml._primitives.ranking.walk_kernels import terms_to_influence
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run, scaled_size
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array

RANGE_ROWS = 1 << 15
TASK_ROWS = 1 << 16  # with fewer, threads mostly wait for the GIL
MAX_RANGES = 512  # beyond this, the scatter's open cache lines no longer fit
_LEAST_RANGES = 8
_TASKS = 64
_UNMIXED = frozen(np.empty(0, bool)), np.empty(0, np.intp)


@kernel
def _unscatter(scattered: Array, ids: Array, cursors: Array, out: Array) -> None:
    for i in range(len(ids)):
        place = cursors[ids[i]]
        cursors[ids[i]] = place + 1
        out[i] = scattered[np.uint64(place)]


@kernel
def _finish_influence(terms: Array, first_steps: Array, whole: Array, offsets: Array) -> None:
    for i in range(len(offsets)):
        terms_to_influence(terms[first_steps[i] : first_steps[i + 1]], whole, offsets[i, 0], offsets[i, 1])


def range_grid(rows: Rows, size: int, *edges: int) -> Grid:
    """Ranges of about `size` rows, which are also cut at these keys."""
    n_ranges = min(max(len(rows) // scaled_size(size), _LEAST_RANGES), MAX_RANGES)
    return Grid(np.array(sorted({*rows.sampled_edges(n_ranges).tolist(), *edges})), max(n_ranges // 32, 1))


def rank_by_range(
    rows: Rows,
    costs: Costs,
    placed: Placed = NOT_PLACED,
    first_step: int = 0,
    outer: Surroundings | None = None,
) -> Array:
    """The sums of each ascending range. `placed` needs three steps for each positive and each range."""
    grid, sign_mask, weighted = range_grid(rows, RANGE_ROWS), rows.keying.sign_mask, rows.weights is not None
    longest = 2 * CHUNK_VALUES * (1 + len(rows) // 2**27)  # which bounds the table of segments
    chunks = row_chunks(len(rows), values=min(max(len(rows) // 32, TASK_ROWS), longest))
    first_row = rows.bits(slice(1)), *rows.weighting(slice(1))
    columns = [np.empty(len(rows) * len(column), column.dtype) for column in first_row]
    n_buckets = 2 * grid.n_ranges
    kept_ids = np.empty(len(placed.steps), np.uint16)
    starts, masses = np.zeros((len(chunks), n_buckets + 1), np.int64), np.zeros((len(chunks), n_buckets))

    def partition_chunk(c: int) -> None:
        part, bounds = chunks[c], starts[c]
        sources = rows.bits(part), *rows.weighting(part)
        ranges = grid.locate(sources[0], sign_mask)
        rows.count_classes(part, ranges, None, bounds[1:], ids := scratch(len(ranges), np.uint32))
        masses[c] = count_codes(ids, n_buckets, sources[1]) if weighted else bounds[1:]
        bounds.cumsum(out=bounds)
        for source, out in zip(sources, columns):
            if len(out):
                bits = f"u{out.itemsize}"
                scatter_values(source.view(bits), ids, bounds.copy(), out[part].view(bits))
        if len(kept_ids):
            kept_ids[part] = ids

    run(partition_chunk, range(len(chunks)))
    segments = np.ascontiguousarray(starts.T + [part.start for part in chunks])
    n_positives = np.diff(segments.sum(axis=1))[1::2]
    first_steps = first_step + STEPS_PER_PIVOT * np.append(0, (n_positives + 1).cumsum())
    surroundings = surroundings_of(masses.sum(axis=0).reshape(-1, 2), outer)
    bits, weights, squares = (frozen(column) if len(column) else NO_WEIGHTS for column in columns)
    scored, sums = kernels.Scored(as_bits(bits, sign_mask), weights, squares), np.zeros(grid.n_ranges, SUMS)
    step = max(-(-grid.n_ranges // _TASKS), TASK_ROWS // RANGE_ROWS)
    tasks = [slice(first, first + step) for first in range(0, grid.n_ranges, step)]

    def rank(some: slice) -> None:
        most = int(n_positives[some].max())
        work = new_pivots(most), new_tally(most, weighted)
        problems = kernels.Problems(segments[2 * some.start :], *_UNMIXED, surroundings[some])
        kernels.rank_each(scored, problems, costs, *work, placed, first_steps.item(some.start), sums[some])

    run(rank, tasks)
    if not len(placed.steps):
        return sums
    whole, offsets = merge_ranges(sums), gradients_from_below(sums)

    def finish_influence(some: slice) -> None:
        _finish_influence(placed.influence, first_steps[some.start :], whole, offsets[some])

    def restore_order(c: int) -> None:
        steps = placed.steps[chunks[c]]
        scattered = scratch(len(steps), np.uint32)
        scattered[:] = steps
        _unscatter(scattered, kept_ids[chunks[c]], starts[c], steps)

    run(finish_influence, tasks)
    run(restore_order, range(len(chunks)))
    return sums
