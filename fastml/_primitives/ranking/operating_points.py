"""The best threshold by some rule. A profile rules out most ranges of scores; only the rest are sorted."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.ranking.by_range import MAX_RANGES
from fastml._primitives.ranking.profile import Profile
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sorted_rows import CumulativeCounts, SortedRows
from fastml._primitives.ranking.sums import surroundings_of
from fastml._runtime.pool import scaled_size
from fastml._runtime.types import Array

_PROFILE_FROM = 1 << 16
_RANGE_ROWS = 1 << 13

# From (fps, tps, negatives, positives). Over a range of thresholds it must be no less than with all the
# range's positives flagged, and with none or all of its negatives.
Loss = Callable[[Array, Array, float, float], Array]


class Cut(NamedTuple):
    """A threshold's loss and counts. Cuts compare by loss, and the one that flags less wins a tie."""

    loss: float
    fp: float
    tp: float
    threshold: Any
    fn: float = 0.0
    tn: float = 0.0


@np.errstate(all="ignore")
def best_cut(rows: Rows, loss: Loss, profile: Profile | None = None) -> Cut:
    """The cut with the least loss, of those at every distinct score and the one that flags nobody."""
    if profile is None and len(rows) >= scaled_size(_PROFILE_FROM):
        profile = Profile.of(rows, min(16 + len(rows) // scaled_size(_RANGE_ROWS), MAX_RANGES))
    if profile is None:
        ordered = SortedRows(rows)
        below = 0.0, 0.0
    else:
        first, last, above = _contenders(profile, loss)
        ordered = SortedRows(profile.rows_in(rows, first, last), above)
        below = profile.weights[:first].sum(axis=0).tolist()
    totals = ordered.negatives + below[0], ordered.positives + below[1]

    def best_in(counts: CumulativeCounts) -> Cut:
        losses = loss(counts.fps[1:], counts.tps[1:], *totals)
        entry = int(losses.argmin())
        score = ordered.keying.values(counts.keys[entry : entry + 1]).item()
        threshold = float(score) if float(score) == score else score  # a big integer stays one
        return Cut(losses.item(entry), counts.fps.item(entry + 1), counts.tps.item(entry + 1), threshold)

    nobody = Cut(loss(np.zeros(1), np.zeros(1), *totals).item(), 0.0, 0.0, math.inf)
    best = min(nobody, *ordered.walk(best_in), nobody)
    return best._replace(tn=totals[0] - best.fp, fn=totals[1] - best.tp)


def _contenders(profile: Profile, loss: Loss) -> tuple[int, int, tuple[float, float]]:
    """The first and last range that may hold the best cut, and what lies above them."""
    around = surroundings_of(profile.weights)
    totals, (fps, tps) = around[0, 2:].tolist(), (around[:, :2] + profile.weights).T
    attained = loss(fps, tps, *totals)
    bound = np.minimum(attained, loss(around[:, 0], tps, *totals))
    leader = len(attained) - 1 - attained[::-1].argmin()  # the highest of equals
    ties_win = (np.arange(len(bound)) >= leader) & np.isfinite(bound)
    contenders = ((bound < attained[leader]) | ((bound == attained[leader]) & ties_win)).nonzero()[0]
    first, last = contenders[[0, -1]].tolist() if len(contenders) else (int(leader),) * 2
    return first, last, (around.item(last, 0), around.item(last, 1))
