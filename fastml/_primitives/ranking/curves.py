"""Areas, curves and best thresholds: the walks over a ranking."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastml._primitives.arrays.order_keys import keying
from fastml._primitives.ranking import curves_kernels as figures
from fastml._primitives.ranking.ranking import Ranking, Steps, sign_bias
from fastml._primitives.ranking.ranking_kernels import pack_by_sign
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sort import FEW_ROWS
from fastml._runtime.pool import scaled_size
from fastml._runtime.types import Array


def auc_from(misranked: Any, negatives: Any, positives: Any) -> Any:
    """The AUC, from the number of misranked pairs. For numbers or for arrays."""
    pairs = negatives * positives
    return (pairs - misranked) / pairs


def roc_auc(rows: Rows) -> float:
    """The area under the ROC curve; NaN without both classes."""
    misranked, negatives, positives = _area_sums(rows, precision=False)
    return max(auc_from(misranked, negatives, positives), 0.0) if negatives and positives else math.nan


def average_precision(rows: Rows) -> float:
    """The mean over positives of the precision at their score; NaN without positives."""
    total, _, positives = _area_sums(rows, precision=True)
    return min(max(total / positives, 0.0), 1.0) if positives else math.nan


def _area_sums(rows: Rows, *, precision: bool) -> tuple[float, float, float]:
    """The sum of precisions or of misranked pairs, and the weight of either class."""
    n_rows = len(rows.scores)
    if rows.weights is not None or n_rows >= scaled_size(FEW_ROWS):
        ranking, add_up = Ranking(rows), figures.precision_sum if precision else figures.misranked_pairs
        total = math.fsum(ranking.walk(lambda steps: add_up(steps.fps, steps.tps)))
        return total, ranking.negatives, ranking.positives
    # The same kernels without a `Ranking`, whose bookkeeping takes longer than a few rows do.
    keys = keying(rows.scores.dtype)
    words = np.empty(n_rows, keys.bits_dtype)
    middle = pack_by_sign(keys.bits(rows.scores), keys.fold, keys.sign_bit, rows.positives(), words, None)
    for block in (words[:middle], words[middle:]) if middle else (words,):
        block.sort()
    total, positives, largest = figures.sum_area(words, middle, sign_bias(keys, False), precision)
    if largest >= keys.infinity:
        rows.refuse_scores()
    return total, n_rows - positives, positives


def partial_area(fps: Array, tps: Array, limit: float) -> float:
    """The area under a stretch of the ROC curve, in counts, left of `limit` false positives."""
    stop = int(fps.searchsorted(limit, "right"))
    area = figures.misranked_pairs(tps[:stop], fps[:stop])  # the same trapezoids, along the other axis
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
    ranking = Ranking(rows)
    if not (ranking.negatives and ranking.positives):
        return math.nan
    limit = max_fpr * ranking.negatives
    area = math.fsum(ranking.walk(lambda steps: partial_area(steps.fps, steps.tps, limit)))
    return float(standardized(area / (ranking.negatives * ranking.positives), max_fpr))


class Cut(NamedTuple):
    """A threshold's loss and counts. Cuts compare by loss, and the one that flags less wins a tie."""

    loss: float
    fp: float
    tp: float
    threshold: float


def cut_at(ranking: Ranking, steps: Steps, loss: float, entry: int) -> Cut:
    """The cut at an entry of some steps. Entry 0 of the top block flags nobody."""
    if not entry:
        # In any other block this repeats the last entry of the block above, which knows its score.
        return Cut(math.inf if any(steps.block.above) else loss, 0.0, 0.0, math.inf)
    score = ranking.keying.values(steps.keys[entry - 1 : entry]).item()
    threshold = float(score) if float(score) == score else score  # a big integer stays one
    return Cut(loss, steps.sums.item(0, entry), steps.sums.item(1, entry), threshold)


def cheapest_in(ranking: Ranking, steps: Steps, positives: float, cost_fp: float, cost_fn: float) -> Cut:
    """The cut of least cost within some steps."""
    return cut_at(ranking, steps, *figures.cheapest(steps.fps, steps.tps, positives, cost_fp, cost_fn))


def best_cut(ranking: Ranking, loss: Callable[[Array, Array], Array]) -> Cut:
    """The cut with the least `loss(fps, tps)`."""

    def visit(steps: Steps) -> Cut:
        losses = loss(steps.fps, steps.tps)
        entry = int(losses.argmin())
        return cut_at(ranking, steps, float(losses[entry]), entry)

    return min(ranking.walk(visit))


def trace(
    ranking: Ranking,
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
    kept = _corners(ranking, thin == "roc") if thin else [None] * len(ranking.blocks)
    sizes = [b.n_scores if keep is None else np.count_nonzero(keep) for b, keep in zip(ranking.blocks, kept)]
    ends = np.cumsum([first is not None, *sizes]).tolist()
    plans: dict[int, Any] = {
        block.place.start: plan for block, *plan in zip(ranking.blocks, kept, ends, ends[1:])
    }
    curve = [np.empty(ends[-1], dtype) for dtype in dtypes]
    targets = [array[::-1] for array in curve] if ascending else curve
    for target, value in zip(targets, first or ()):
        target[0] = value

    def write(steps: Steps) -> None:
        keep, start, stop = plans[steps.block.place.start]
        size = stop - start if keep is None else figures.compress(keep, steps.keys, steps.sums)
        fps, tps = steps.sums[:2, 1 : size + 1]
        for target, values in zip(targets, columns(fps, tps, ranking.keying.values(steps.keys[:size]))):
            target[start:stop] = values

    ranking.walk(write)
    return curve


def _corners(ranking: Ranking, roc: bool) -> list[Any]:
    """For each block, which of its scores a thinned curve keeps."""

    def mark(steps: Steps) -> tuple[Array, Array, Array]:
        keep, last = np.ones(len(steps.keys), bool), len(steps.keys)
        figures.mark_corners(steps.fps, steps.tps, roc, keep)
        return keep, steps.sums[:2, 1].copy(), steps.sums[:2, last - 1 : last + 1].copy()

    marked = ranking.walk(mark)
    for (keep, _, tail), (_, following, _) in pairwise(marked):
        fps, tps = np.column_stack([tail, following])
        figures.mark_corners(fps, tps, roc, keep[-1:])
    marked[0][0][0] = True
    return [keep for keep, _, _ in marked]
