"""The areas under the ROC and precision-recall curves, and the curves themselves."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fastml._primitives.ranking import curves_kernels as kernels
from fastml._primitives.ranking.ranking import LARGE_RUN, rank
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sorted_rows import (
    FEW_ROWS,
    CumulativeCounts,
    SortedRows,
    sign_bias,
    sort_words,
)
from fastml._primitives.ranking.sorted_rows_kernels import pack_by_sign
from fastml._primitives.ranking.sums import auc_from
from fastml._runtime.pool import scaled_size
from fastml._runtime.scratch import scratch
from fastml._runtime.types import Array


def roc_auc(rows: Rows) -> float:
    """The area under the ROC curve; NaN without both classes."""
    misranked, negatives, positives = _area_sums(rows, precision=False)
    return max(auc_from(misranked, negatives, positives), 0.0) if negatives and positives else math.nan


def average_precision(rows: Rows) -> float:
    """The mean over positives of the precision at their score; NaN without positives."""
    total, _, positives = _area_sums(rows, precision=True)
    return min(max(total / positives, 0.0), 1.0) if positives else math.nan


def _sorts_sooner(rows: Rows) -> bool:
    """Whether the rows are too few to set a ranking up for, or fit the cache and have many positives."""
    if len(rows.scores) < scaled_size(FEW_ROWS):
        return True
    return len(rows) < scaled_size(LARGE_RUN) and 8 * int(np.count_nonzero(rows.positives())) > len(rows)


def _area_sums(rows: Rows, *, precision: bool) -> tuple[float, float, float]:
    """The sum of precisions or of misranked pairs, and the weight of either class."""
    n_rows = len(rows.scores)
    if rows.weights is not None or not _sorts_sooner(rows):
        sums = rank(rows).sums[0]
        negatives, positives = sums["weight"].tolist()
        return sums["precision" if precision else "misranked"].item(), negatives, positives
    keying = rows.keying
    words, bits = scratch(n_rows, keying.bits_dtype), keying.bits(rows.scores)
    middle = pack_by_sign(bits, keying.sign_mask, keying.sign_bit, rows.positives(), words, None)
    for block in (words[:middle], words[middle:]) if middle else (words,):
        sort_words(block)
    total, positives, largest = kernels.sum_area(words, middle, sign_bias(keying, False), precision)
    if largest >= keying.infinity:
        rows.refuse_scores()
    return total, n_rows - positives, positives


def partial_area(fps: Array, tps: Array, limit: float) -> float:
    """The area under a stretch of the ROC curve, in counts, left of `limit` false positives."""
    stop = int(fps.searchsorted(limit, "right"))
    area = kernels.misranked_pairs(tps[:stop], fps[:stop])  # the same trapezoids, along the other axis
    if 0 < stop < len(fps):
        crossing = np.interp(limit, fps[stop - 1 : stop + 1], tps[stop - 1 : stop + 1])
        area += float((limit - fps[stop - 1]) * (tps[stop - 1] + crossing) / 2)
    return area


def standardized(area: Any, max_fpr: float) -> Any:
    """McClish's rescaling of a partial AUC, so that chance scores 0.5 and perfection 1."""
    chance = max_fpr**2 / 2
    return (1 + (area - chance) / (max_fpr - chance)) / 2


def partial_roc_auc(rows: Rows, max_fpr: float) -> float:
    """The standardized area under the ROC curve up to `max_fpr`; NaN without both classes."""
    ordered = SortedRows(rows)
    if not (ordered.negatives and ordered.positives):
        return math.nan
    limit = max_fpr * ordered.negatives
    area = math.fsum(ordered.walk(lambda counts: partial_area(counts.fps, counts.tps, limit)))
    return float(standardized(area / (ordered.negatives * ordered.positives), max_fpr))


def trace(
    ordered: SortedRows,
    columns: Callable[[Array, Array, Array], Sequence[Array]],
    first: Sequence[float] | None,
    dtypes: Sequence[DTypeLike],
    *,
    thin: str | None = None,
    ascending: bool = False,
) -> list[Array]:
    """A curve: `columns(fps, tps, scores)` at each distinct score, after the point `first` at the top.

    `thin` is "roc" or "precision_recall", to drop the points that scikit-learn drops from that curve.
    """
    kept = _corners(ordered, thin == "roc") if thin else [None] * len(ordered.blocks)
    sizes = [b.n_scores if keep is None else np.count_nonzero(keep) for b, keep in zip(ordered.blocks, kept)]
    ends = np.cumsum([first is not None, *sizes]).tolist()
    plans: dict[int, Any] = {
        block.place.start: plan for block, *plan in zip(ordered.blocks, kept, ends, ends[1:])
    }
    curve = [np.empty(ends[-1], dtype) for dtype in dtypes]
    targets = [array[::-1] for array in curve] if ascending else curve
    for target, value in zip(targets, first or ()):
        target[0] = value

    def write(counts: CumulativeCounts) -> None:
        keep, start, stop = plans[counts.block.place.start]
        size = stop - start if keep is None else kernels.compress(keep, counts.keys, counts.sums)
        fps, tps = counts.sums[:2, 1 : size + 1]
        for target, values in zip(targets, columns(fps, tps, ordered.keying.values(counts.keys[:size]))):
            target[start:stop] = values

    ordered.walk(write)
    return curve


def _corners(ordered: SortedRows, roc: bool) -> list[Any]:
    """For each block, which of its scores a thinned curve keeps."""

    def mark(counts: CumulativeCounts) -> tuple[Array, Array, Array]:
        keep, last = np.ones(len(counts.keys), bool), len(counts.keys)
        kernels.mark_corners(counts.fps, counts.tps, roc, keep)
        return keep, counts.sums[:2, 1].copy(), counts.sums[:2, last - 1 : last + 1].copy()

    marked = ordered.walk(mark)
    for (keep, _, tail), (_, following, _) in pairwise(marked):
        fps, tps = np.column_stack([tail, following])
        kernels.mark_corners(fps, tps, roc, keep[-1:])
    marked[0][0][0] = True
    return [keep for keep, _, _ in marked]
