"""A few weighted entries that stand for a range of scores in curves, after its rows are gone."""

import numpy as np
from scipy.special import expit, logit

from fastml._primitives.arrays.grid import Grid
from fastml._primitives.arrays.order_keys import clip_to_int64, keying
from fastml._primitives.counting.factorize import count_codes
from fastml._primitives.ranking.sorted_rows import CumulativeCounts, SortedRows
from fastml._primitives.ranking.sums import Surroundings
from fastml._runtime.types import Array
from fastml.dask._exchange import squares_of
from fastml.evaluation._display.thinning import crossings
from fastml.evaluation._settings import Settings
from fastml.evaluation._streaming.sketch import Entries

# Steps in log odds. The finest moves a rate or a probability by at most 1/1000.
_FINEST_STEP, _COARSEST_STEP = 1 / 250, 1 / 20
_CLASSES_AT_FINEST = 10
_MOST_LOG_ODDS = 23
_CALIBRATION_EDGES = np.linspace(0, 1, 11)[1:-1]


def step_for(n_classes: int) -> float:
    """Many classes get coarser curves, since the client holds them all."""
    return float(np.clip(_FINEST_STEP * n_classes / _CLASSES_AT_FINEST, _FINEST_STEP, _COARSEST_STEP))


def thinned(entries: Entries, around: Surroundings, settings: Settings, step: float) -> Entries:
    """Bins of the entries, each as a tie at its lowest score, so that every point of their curves is exact.

    A bin ends wherever either class's rate, or the score, crosses a line of a grid of log odds.
    Those are densest at both ends, where precision and cost turn on the ratios of small counts.
    """
    keys, log_odds = keying(entries.scores.dtype), np.arange(-_MOST_LOG_ODDS, _MOST_LOG_ODDS, step)
    rates = expit(log_odds)
    count_grids = around.negatives * rates, around.positives * rates
    logits = settings.score_type == "logit"
    edges = logit(_CALIBRATION_EDGES) if logits else _CALIBRATION_EDGES
    key_grid = keys.ceilings(np.append(log_odds if logits else rates, np.nextafter(edges, np.inf)))[0]
    key_grid = np.sort(np.append(key_grid, clip_to_int64(keys.ceiling(settings.threshold or 0))))

    def pick(counts: CumulativeCounts) -> tuple[Array, Array]:
        last = len(counts.keys)
        crossing = np.concatenate(list(map(crossings, (counts.fps, counts.tps), count_grids)))
        reaching = last - crossings(counts.keys[::-1], key_grid)
        ends = np.unique(np.concatenate([[last], crossing - 1, crossing, reaching]).clip(1, last))
        return counts.keys[ends - 1], np.diff(counts.sums[:, np.append(0, ends)]).T

    if not (picked := SortedRows(entries.rows(), around[:2]).walk(pick)):
        return entries.take([])
    lowest, totals = (np.concatenate(each)[::-1] for each in zip(*picked))
    weights = squares = totals.ravel()
    if entries.weights is not None:  # summed afresh, since differences of running sums lose small weights
        codes = 2 * Grid(lowest[1:]).locate(keys.bits(entries.scores), keys.sign_mask) + entries.truth
        weights = count_codes(codes, totals.size, entries.weights)
        squares = count_codes(codes, totals.size, squares_of(entries))
    bins = Entries(np.tile([False, True], len(lowest)), keys.values(lowest).repeat(2), weights, squares)
    return bins.take(weights != 0)
