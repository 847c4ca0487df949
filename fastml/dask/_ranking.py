"""The sums of rows that are ranked range by range, each range in a task of its own."""

from functools import reduce

import numpy as np
from dask.task_spec import List

from fastml._primitives.ranking.by_range import rank_by_range
from fastml._primitives.ranking.ranking import rank
from fastml._primitives.ranking.sums import SUMS, Surroundings, merge_ranges, surroundings_of
from fastml._runtime.types import Array
from fastml.dask._census import Census, Reader
from fastml.dask._exchange import Pieces, class_totals, deal, gather, joined
from fastml.dask._partitions import Partitions, changed_error
from fastml.dask._plan import Span, plan_ranges
from fastml.evaluation._settings import Settings
from fastml.evaluation._streaming.sketch import Entries
from fastml.metrics._inference.design import Design, sort_rows

# The ranking's sums of some slices, and their cells by weight and by squared weight.
Ranked = tuple[Array, Array]


def summarize_spread(partitions: Partitions, census: Census, reader: Reader, settings: Settings) -> Ranked:
    """Of each of the reader's slices, or of all the rows, from one exchange of them."""
    sample, sizes = census.part.entries, census.part.sums["n_rows"]
    if reader.slices is None:
        sample, sizes = sample._replace(slices=None), sizes.sum(keepdims=True)
    plan, graph = plan_ranges(sample, sizes, len(partitions)), partitions.graph()

    sources = partitions.map(graph, deal, reader, plan)
    totals = graph.reduce(_add, [graph.split(_totals_of, source) for source in sources])
    ranges = gather(graph, sources, len(plan.tied))
    parts = []
    for span in plan.spans:
        if span.is_cut:
            ranked = [graph.add(_rank_range, ranges[i], totals, i, span, settings) for i in span.ranges]
            parts.append(graph.add(_add_ranges, List(*ranked)))
        else:
            parts.append(graph.add(_rank_slices, ranges[span.ranges.start], span, settings))
    sums, cells = map(np.concatenate, zip(*graph.compute(List(*parts))))
    return sums, cells


def _add(tables: list[Array]) -> Array:
    return reduce(np.add, tables)


def _totals_of(pieces: Pieces | None) -> Array | None:
    return None if pieces is None else np.array([class_totals(piece) for piece in pieces])


def _entries_of(sources: list[Pieces | None]) -> Entries:
    if (pieces := joined(sources)) is None:
        raise changed_error()
    return pieces[0]


def _cells(entries: Entries, bounds: Array, settings: Settings) -> Array:
    flagged = entries.rows().keying.reaching(
        entries.scores, np.inf if settings.threshold is None else settings.threshold
    )
    design = Design(bounds, entries.weights, entries.squares)
    return np.stack(
        design.count(lambda piece: entries.truth[piece.rows], lambda piece: flagged[piece.rows])[:2], 1
    )


def _rank_range(
    sources: list[Pieces | None], totals: Array, number: int, span: Span, settings: Settings
) -> Ranked | None:
    """Rank one range of a slice, given the `totals` of every range."""
    entries = _entries_of(sources)
    if not len(entries.truth):
        return None
    around = Surroundings(*surroundings_of(totals[span.ranges, :2])[number - span.ranges.start].tolist())
    sums = merge_ranges(rank_by_range(entries.rows(), settings.costs, outer=around))
    return sums, _cells(entries, np.array([0, len(entries.truth)]), settings)


def _add_ranges(ranges: list[Ranked | None]) -> Ranked:
    sums, cells = zip(*filter(None, ranges)) if any(ranges) else ([np.zeros(1, SUMS)], [np.zeros((1, 2, 4))])
    return merge_ranges(np.concatenate(sums)), _add(list(cells))


def _rank_slices(sources: list[Pieces | None], span: Span, settings: Settings) -> Ranked:
    entries = _entries_of(sources)
    if entries.slices is None or not len(entries.slices):
        raise changed_error()
    bounds, columns = sort_rows(entries.slices - span.slices.start, len(span.slices), entries[:4])
    return rank(Entries(*columns).rows(), bounds, settings.costs).sums, _cells(
        Entries(*columns), bounds, settings
    )
