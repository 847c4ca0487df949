"""Where to put the edges of bins.

The unsupervised ways give proposals: a row of ascending edges for each column, from its least value
to its greatest, which fills the rest of the row. They may repeat or be NaN; `distinct_bins` sees to that.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import chdtri, xlogy

from fastml._primitives.arrays.table import Table, Tile
from fastml._primitives.arrays.take import bounds_of
from fastml._primitives.selection.sorted_columns import SortedBlock, walk_sorted
from fastml._runtime.arrays import frozen
from fastml._runtime.pool import checkpoint, row_chunks, run, scaled_size
from fastml._runtime.types import Array
from fastml.preprocessing._binning.bins import Bins, midpoints
from fastml.preprocessing._binning.bins_kernels import lower_to_least_above
from fastml.preprocessing._binning.chimerge_kernels import INTERVAL_FIELDS, StoppingRule, merge_columns
from fastml.preprocessing._binning.intervals_kernels import Labelled, Progress, count_distinct
from fastml.preprocessing._binning.kmeans_kernels import LEAF, cluster_columns
from fastml.preprocessing._binning.mdlp_kernels import split_columns

# Work between two chances for Ctrl-C.
_INTERVALS_SEARCHED = 1 << 22
_MERGES = 1 << 17

_AUTO_ALPHA = 0.05


def even_edges(lowest: Array, highest: Array, n_bins: Array) -> Array:
    """Proposals of equal width, each as `np.linspace` gives it."""
    steps, low, high = np.arange(n_bins.max() + 1), lowest[:, None], highest[:, None]
    scale = np.where(np.maximum(-low, high) > 1e307, 4.0, 1.0)  # or the range might overflow
    inner = steps[:-1].clip(max=n_bins[:, None] - 1) * ((high / scale - low / scale) / n_bins[:, None])
    edges = np.hstack([(inner + low / scale) * scale, high])
    return np.where(steps < n_bins[:, None], edges, high)


def cluster_edges(table: Table, n_bins: Array, weights: Array | None) -> Array:
    """Proposals halfway between the centres of one-dimensional k-means."""
    most = int(n_bins.max())
    proposals = np.full((table.shape[1], most + 1), np.nan)

    def cluster(block: SortedBlock) -> None:
        edges, values = proposals[block.columns], block.values.astype(np.float64, copy=False)
        edges[:, 0] = values[:, 0]
        highest = values[np.arange(len(values)), block.counts - 1]
        tree, slices = np.empty((2 * -(-table.shape[0] // LEAF), 2)), np.empty((most, 2), np.int64)
        cluster_columns(values, block.payload, block.counts, n_bins[block.columns], tree, slices, edges)
        edges[:, -1] = highest

    walk_sorted(table, cluster, weights=weights)
    return proposals


def distinct_bins(proposals: Array, n_bins: Array, least_above: Callable[[Array], Array]) -> Bins:
    """Bins from proposals, without repeats. A column that varies keeps a cut, and any other gets (-inf, inf).

    An inner edge may equal the last, whose ties then have a bin to themselves. `least_above(floors)`
    is called only if ties swallowed all of some column's cuts.
    """
    edges = proposals.copy()
    lowest, highest = edges[:, 0], edges[:, -1]
    varies = lowest < highest
    keep = np.ones(edges.shape, bool)
    inner = keep[:, 1:-1]
    np.greater(edges[:, 1:-1], np.fmax.accumulate(edges[:, :-2], axis=1), out=inner)
    inner &= np.arange(1, edges.shape[1] - 1) < n_bins[:, None]
    uncut = varies & ~inner.any(axis=1)
    if uncut.any():
        edges[uncut, 1] = midpoints(lowest[uncut], least_above(np.where(uncut, lowest, np.inf))[uncut])
        inner[uncut, 0] = True
    lowest[~varies], highest[~varies] = -np.inf, np.inf
    return Bins(edges[keep], bounds_of(keep.sum(axis=1)))


def least_above(table: Table, weights: Array | None, floors: Array) -> Array:
    """Each column's least value above its floor, on rows that have weight; infinity if there is none."""

    def search(tile: Tile) -> Array:
        least = np.full(tile.columns.stop - tile.columns.start, np.inf)
        if floors[tile.columns].min() < np.inf:
            columns = table.as_it_lies(*tile).T
            row_weights = frozen(np.empty(0) if weights is None else weights[tile.rows])
            lower_to_least_above(columns, floors[tile.columns], row_weights, least)
        return least

    least, tiles = np.full(len(floors), np.inf), table.tiles()
    for tile, found in zip(tiles, run(search, tiles)):
        least[tile.columns] = np.minimum(least[tile.columns], found)
    return least


def split_by_entropy(table: Table, classes: Array, n_classes: int) -> Bins:
    """Fayyad and Irani's bins, given each row's class from 0 on."""
    n_rows = table.shape[0]
    unit = 2.0 ** (np.frexp(xlogy(n_rows, n_rows))[1] - 52)
    x_log_x = np.empty(n_rows + 1, np.int64)

    def tabulate(part: slice) -> None:
        counts = np.arange(part.start, part.stop, dtype=np.float64)
        x_log_x[part] = np.rint(np.log(counts.clip(1)) * counts / unit)

    def split(rows: Labelled, is_edge: Array) -> None:
        sides, pending = np.zeros((2, n_classes), np.int64), np.empty(n_rows + 1, np.int64)
        scratch = sides, _per_row(n_rows, 2), _per_row(n_rows, 2), pending
        budget = scaled_size(_INTERVALS_SEARCHED)
        _finish(partial(split_columns, rows, x_log_x, unit, scratch, is_edge, budget), len(is_edge))

    run(tabulate, row_chunks(n_rows + 1))
    return _supervised(table, classes, split)


def merge_neighbours(
    table: Table, classes: Array, n_classes: int, by_entropy: bool, alpha: float | None, max_bins: int
) -> Bins:
    """ChiMerge's bins at level `alpha`.

    Without one, the usual level is shared among a column's possible cuts, and both statistics must reach it.
    """
    n_rows = table.shape[0]

    def merge(rows: Labelled, is_edge: Array) -> None:
        distinct = np.empty((2, len(is_edge)), np.int64)
        count_distinct(rows, np.full(n_classes, -1), distinct)
        n_cuts, freedom = np.maximum(distinct - 1, 1)
        critical_values = chdtri(freedom, _AUTO_ALPHA / n_cuts if alpha is None else alpha)
        rule = StoppingRule(by_entropy, alpha is None, critical_values, max_bins)
        counts, tree = np.zeros(n_classes, np.int64), np.empty(2 << n_rows.bit_length())
        scratch = counts, _per_row(n_rows, INTERVAL_FIELDS), _per_row(n_rows, 2), tree, _per_row(n_rows, 2)
        _finish(partial(merge_columns, rows, rule, scratch, is_edge, scaled_size(_MERGES)), len(is_edge))

    return _supervised(table, classes, merge)


def _finish(resume: Callable[[Progress], Progress], n_columns: int) -> None:
    """Call a kernel that pauses until it is past its last column."""
    progress = (0, 0, 0)
    while progress[0] < n_columns:
        checkpoint()
        progress = resume(progress)


def _per_row(n_rows: int, fields: int) -> Array:
    """Scratch for numbers of rows, in the narrower type if it will do."""
    return np.empty((n_rows + 1, fields), np.int32 if n_rows < 2**31 else np.int64)


def _supervised(table: Table, classes: Array, mark: Callable[[Labelled, Array], None]) -> Bins:
    """The bins whose ends `mark(rows, is_edge)` sets among the sorted rows, cut midway between values."""

    def cut(block: SortedBlock) -> tuple[Array, Array]:
        values, counts = block.values, block.counts
        is_edge = np.zeros((len(values), table.shape[0] + 1), bool)
        mark(Labelled(values, block.payload, counts), is_edge)
        is_edge[:, 0] = True
        is_edge[counts == 0, 1] = True
        column, row = np.divmod(np.flatnonzero(is_edge), is_edge.shape[1])
        below, above = (row - 1).clip(0), np.minimum(row, counts[column] - 1)
        edges = midpoints(values[column, below], values[column, above])
        return np.where(np.isnan(edges), np.where(row, np.inf, -np.inf), edges), np.bincount(column)

    edges, n_edges = zip(*walk_sorted(table, cut, classes=classes.astype(np.int32)))
    return Bins(np.concatenate(edges), bounds_of(np.concatenate(n_edges)))
