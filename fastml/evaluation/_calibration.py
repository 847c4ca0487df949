"""The calibration curve and its band: the observed rate, in slices that are bins of probability."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastml._inputs.parameters import CONFIDENCE, integer, one_of
from fastml._primitives.counting.factorize import code_dtype
from fastml._primitives.ranking.sorted_rows import CumulativeCounts, SortedRows
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.evaluation._statistics.binary import BinaryStatistics

_N_BINS = integer(1, 10_000)
_STRATEGY = one_of("uniform", "quantile")


class Calibration(NamedTuple):
    observed: Array
    predicted: Array
    low: Array
    high: Array


def checked_calibration(
    statistics: BinaryStatistics, n_bins: int, strategy: str, confidence: float = 0.95
) -> Calibration:
    """The calibration for a user's arguments."""
    _N_BINS.check(n_bins, "n_bins", "calibration_curve")
    _STRATEGY.check(strategy, "strategy", "calibration_curve")
    CONFIDENCE.check(confidence, "confidence", "calibration_band")
    if statistics.settings.score_type == "rank":
        raise ValueError(
            "A calibration curve needs probabilities or logits, and these scores only rank the rows."
        )
    return calibration(statistics, calibration_edges(statistics, n_bins, strategy == "quantile"), confidence)


def calibration_edges(statistics: BinaryStatistics, n_bins: int, equal_depth: bool) -> Array:
    """The scores between the bins."""
    shares = np.linspace(0, 1, n_bins + 1)[1:-1]
    if not equal_depth:
        return np.log(shares / (1 - shares)) if statistics.logits else shares
    ordered = statistics.sorted_rows
    total = ordered.negatives + ordered.positives
    below = shares * total if statistics.facts.weighted else np.arange(1, n_bins) * (int(total) - 1) // n_bins
    return _scores_at(ordered, total - below)


def calibration(statistics: BinaryStatistics, edges: Array, confidence: float = 0.95) -> Calibration:
    """In each bin (low, high] of scores that has any weight."""
    sample = statistics.sample
    scores, bins = sample.scores[statistics.model], np.empty(len(sample.truth), code_dtype(len(edges) + 1))
    chunks = row_chunks(len(bins), values=1 << 16)
    run(lambda rows: np.copyto(bins[rows], edges.searchsorted(scores[rows])), chunks)
    binned = replace(sample, scores=[scores], slices=bins, n_slices=len(edges) + 1).by_slice
    each = BinaryStatistics(lambda: binned, 0, statistics.settings, statistics.facts, {})
    columns = each.value("observed_rate"), each.value("mean_prediction"), *each.band(statistics, confidence)
    occupied = each.value("weight") > 0
    return Calibration(*(column[occupied] for column in columns))


def _scores_at(ordered: SortedRows, depths: Array) -> Array:
    """For each depth, the highest score that at least that much weight reaches."""

    def find(counts: CumulativeCounts) -> Array:
        scores = np.append(ordered.keying.values(counts.keys), -np.inf)
        return scores[(counts.fps + counts.tps)[1:].searchsorted(depths)]

    return np.max(ordered.walk(find), axis=0)
