"""The summary of rows that are ranked range by range, each range in a task of its own."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
from dask.task_spec import List

from fastml._primitives.ranking.curves import Cut
from fastml._primitives.ranking.ranking import Ranking
from fastml._primitives.ranking.slices import SlicedRanking
from fastml._primitives.ranking.slices_kernels import SUMMARY_WIDTH
from fastml._primitives.ranking.summary import Summary, summarize, walk_sums
from fastml._runtime.types import Array
from fastml.dask._census import Census, Reader
from fastml.dask._exchange import Pieces, class_totals, deal, gather, joined
from fastml.dask._partitions import Partitions, changed_error
from fastml.dask._plan import Span, plan_ranges
from fastml.evaluation._settings import Settings
from fastml.evaluation._streaming.sketch import Entries


class _Walked(NamedTuple):
    """What one range adds to the summary of its slice."""

    share: Array
    cheapest: Cut
    totals: Array
    flagged: Array


def summarize_spread(partitions: Partitions, census: Census, reader: Reader, settings: Settings) -> Summary:
    """The summary of each of the reader's slices, or of all the rows, from one exchange of them."""
    sample, sizes = census.part.entries, census.part.n_rows
    if reader.slices is None:
        sample, sizes = sample._replace(slices=None), sizes.sum(keepdims=True)
    plan, graph = plan_ranges(sample, sizes, len(partitions)), partitions.graph()

    sources = partitions.map(graph, deal, reader, plan)
    totals = graph.reduce(_add, [graph.split(_totals_of, source) for source in sources])
    ranges = gather(graph, sources, len(plan.tied))
    summaries = []
    for span in plan.spans:
        if span.is_cut:
            walked = [graph.add(_rank_range, ranges[i], totals, i, span, settings) for i in span.ranges]
            summaries.append(graph.add(_add_ranges, List(*walked)))
        else:
            summaries.append(graph.add(_rank_slices, ranges[span.ranges.start], span, settings))
    return joined_summaries(graph.compute(List(*summaries)))


def joined_summaries(parts: list[Summary]) -> Summary:
    """The slices of several summaries, one after another."""
    return Summary(
        np.concatenate([part.table for part in parts]),
        np.concatenate([part.best_threshold for part in parts]),
    )


def _add(tables: list[Array]) -> Array:
    return reduce(np.add, tables)


def _totals_of(pieces: Pieces | None) -> Array | None:
    return None if pieces is None else np.array([class_totals(piece) for piece in pieces])


def _entries_of(sources: list[Pieces | None]) -> Entries:
    if (pieces := joined(sources)) is None:
        raise changed_error()
    return pieces[0]


def _rank_range(
    sources: list[Pieces | None], totals: Array, number: int, span: Span, settings: Settings
) -> _Walked | None:
    """Rank one range of a slice, given the `totals` of every range."""
    entries = _entries_of(sources)
    if not len(entries.truth):
        return None
    width = 2 if entries.weights is None else 4
    above = totals[number + 1 : span.ranges.stop, :width].sum(axis=0)
    ranking = Ranking(entries.rows(), above=tuple(above.tolist()))
    shares = walk_sums(ranking, tuple(totals[span.ranges].sum(axis=0).tolist()), settings.costs)
    if not shares:  # no row has weight
        return None
    # Both come from the ranking's own sums, so that they agree exactly where all of a class is flagged.
    flagged = above if settings.threshold is None else ranking.reaching(settings.threshold)
    own, own_flagged = (np.resize(sums - above, 4) for sums in (ranking.totals, flagged))
    return _Walked(_add([share for share, _ in shares]), min(cut for _, cut in shares), own, own_flagged)


def _add_ranges(ranges: list[_Walked | None]) -> Summary:
    walked = list(filter(None, ranges))
    totals, flagged = sum((np.array([own.totals, own.flagged]) for own in walked), np.zeros((2, 4)))
    shares = [(own.share, own.cheapest._replace(loss=max(own.cheapest.loss, 0.0))) for own in walked]
    nobody = np.zeros(SUMMARY_WIDTH), Cut(0.0, 0.0, 0.0, math.inf)
    return summarize(shares or [nobody], tuple(totals)).with_flagged(tuple(flagged))


def _rank_slices(sources: list[Pieces | None], span: Span, settings: Settings) -> Summary:
    entries = _entries_of(sources)
    if entries.slices is None or not len(entries.slices):
        raise changed_error()
    ranking = SlicedRanking(entries.rows(), entries.slices - span.slices.start, len(span.slices))
    return ranking.summarize(*settings)[0]
