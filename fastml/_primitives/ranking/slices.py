"""A ranking within each of many slices. Neighbouring slices share a bucket, which is sorted at once."""

from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.arrays.order_keys import clip_to_int64, has_big_integers, keying
from fastml._primitives.counting.factorize import count_codes
from fastml._primitives.ranking import slices_kernels as kernels
from fastml._primitives.ranking.ranking import cargo_of, sign_bias, unload
from fastml._primitives.ranking.ranking_kernels import gather, put
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sort import MAX_RANGES, RANGE_ROWS, scatter
from fastml._primitives.ranking.summary import Costs, Summary
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import CHUNK_VALUES, row_chunks, run, scaled_size
from fastml._runtime.types import Array


class _Bucket(NamedTuple):
    place: slice
    slices: slice
    bounds: Array


class SlicedRanking:
    """Rows in order of slice and then score. The scores must be finite."""

    def __init__(self, rows: Rows, slices: Array, n_slices: int, *, keep_rows: bool = False) -> None:
        self.keying = keys = keying(rows.scores.dtype)
        self.sizes = count_codes(slices, n_slices)
        bucket_rows = max(scaled_size(RANGE_ROWS), len(rows) // MAX_RANGES)
        bucket_of = ((self.sizes.cumsum() - self.sizes) // bucket_rows).astype(np.uint32)
        n_buckets = int(bucket_of[-1]) + 1
        firsts = bucket_of.searchsorted(np.arange(n_buckets + 1, dtype=np.uint32)).tolist()

        def buckets_of(part: slice) -> Array:
            ids = np.empty(part.stop - part.start, np.uint32)
            gather(bucket_of, frozen(slices[part]), ids)
            return ids

        def tags_of(part: slice) -> Array:
            tags = np.empty(part.stop - part.start, np.uint32)
            kernels.fill_tags(keys.bits(rows.scores[part]), keys.fold, frozen(slices[part]), tags)
            return tags

        scattered = scatter(rows, keys, buckets_of, n_buckets, [*cargo_of(rows, keep_rows), tags_of])
        tags = scattered.cargo.pop()
        self.words = scattered.words
        self.rows, self.weights, self.squares = unload(scattered, keep_rows)

        def sort(numbered: tuple[int, slice]) -> _Bucket:
            number, place = numbered
            first, after = firsts[number : number + 2]
            own = np.subtract(tags[place], 2 * first, dtype=np.uint64)
            return _Bucket(place, slice(first, after), scattered.sort_by_tag(place, own, 2 * (after - first)))

        self._buckets = run(sort, scattered.ranges())

    def summarize(self, threshold: Any = None, costs: Costs = (1.0, 1.0)) -> tuple[Summary, Array]:
        """Each slice's sums and, if the rows were kept, each row's placement within its slice."""
        n_slices = len(self.sizes)
        table = np.zeros((n_slices, kernels.SUMMARY_WIDTH))
        best_keys, flags_any = np.zeros(n_slices, np.int64), np.zeros(n_slices, bool)
        placements = np.zeros(0 if self.rows is None else len(self.rows))
        exact_cut = self.keying.ceiling(np.inf if threshold is None else threshold)
        cut, bias = clip_to_int64(exact_cut), sign_bias(self.keying, False)

        def visit(bucket: _Bucket) -> None:
            place, own, bounds = bucket
            longest = int(self.sizes[own].max())
            keys = np.empty(longest, np.int64)
            sums = np.empty((2 if self.weights is None else 4, longest + 1))
            sums[:, 0] = 0
            weights, squares = (
                None if array is None else array[place] for array in (self.weights, self.squares)
            )
            found = np.zeros(len(placements[place]))
            out = (table[own], best_keys[own], flags_any[own], found)
            kernels.summarize_slices(
                self.words[place], weights, squares, bounds, bias, cut, costs, keys, sums, out
            )
            if self.rows is not None:
                put(found, self.rows[place], placements)

        run(visit, self._buckets)
        if exact_cut > cut:
            table[:, kernels.REACHING : kernels.REACHING + 4] = 0
        return Summary(table, _as_thresholds(self.keying.values(best_keys), flags_any)), placements


def _as_thresholds(scores: Array, flags_any: Array) -> Array:
    """Scores, or infinity where nobody is flagged: as floats, or as objects if that would round them."""
    return np.where(flags_any, scores.astype(object if has_big_integers(scores) else np.float64), np.inf)


def probability_sums(rows: Rows, slices: Array | None = None, n_slices: int = 1) -> Array | None:
    """Log loss, squared error and score, summed into a column a slice; None unless all are in [0, 1].

    The score of a weightless row may be anything.
    """
    from fastml.metrics._losses.sums import merge_sums, sum_probabilities

    def scores_of(part: slice) -> Array:
        scores = rows.scores[part]
        if rows.weights is None or rows.weights[part].all():
            return scores
        return np.where(rows.weights[part] == 0, scores.dtype.type(0), scores)

    def weights_of(part: slice) -> Array | None:
        return None if rows.weights is None else frozen(rows.weights[part])

    if slices is None:
        parts = run(
            lambda part: sum_probabilities(rows.positives(part), scores_of(part), weights_of(part)),
            row_chunks(len(rows)),
        )
        sums = merge_sums(parts)
        return None if sums.n_outside else np.array([[sums.log_loss], [sums.squared_error], [sums.predicted]])

    floor = float(np.finfo(rows.scores.dtype if rows.scores.dtype.kind == "f" else np.float64).eps)

    def add_up(stretch: slice) -> Array | None:
        table = np.zeros((n_slices, 4))
        table[:, 0] = 1
        for chunk in row_chunks(stretch.stop - stretch.start, values=1 << 14):
            part = slice(stretch.start + chunk.start, stretch.start + chunk.stop)
            own = frozen(slices[part]), rows.positives(part), frozen(scores_of(part), np.float64)
            if not kernels.sum_probabilities_by_slice(*own, weights_of(part), floor, table.ravel()):
                return None
        table[:, 1] -= np.log(table[:, 0])
        return table[:, 1:].T

    tables = run(add_up, row_chunks(len(rows), values=max(CHUNK_VALUES, 16 * n_slices)))
    complete = [table for table in tables if table is not None]
    return sum(complete[1:], complete[0]) if len(complete) == len(tables) else None
