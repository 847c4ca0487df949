"""The calibration curve of a ranking of probabilities."""

import numpy as np

from fastml._primitives.ranking.ranking import Ranking, Steps
from fastml._runtime.types import Array


def calibration_curve(
    ranking: Ranking, n_bins: int, equal_depth: bool, n_rows: int | None
) -> tuple[Array, Array]:
    """The observed rate and mean score in each occupied bin (low, high]. `n_rows` is None if weighted."""
    edges = np.linspace(0, 1, n_bins + 1)[1:-1]
    if equal_depth:
        total = ranking.negatives + ranking.positives
        below = edges * total if n_rows is None else np.arange(1, n_bins) * (n_rows - 1) // n_bins
        edges = _scores_at(ranking, total - below)

    def add_up(steps: Steps) -> Array:
        scores, weights = ranking.keying.values(steps.keys).astype(np.float64), np.diff(steps.fps + steps.tps)
        bins = edges.searchsorted(scores)
        return np.array(
            [np.bincount(bins, each, n_bins) for each in (weights, np.diff(steps.tps), weights * scores)]
        )

    weight, positives, predicted = np.sum(ranking.walk(add_up), axis=0)
    used = weight > 0
    return positives[used] / weight[used], predicted[used] / weight[used]


def _scores_at(ranking: Ranking, depths: Array) -> Array:
    """For each depth, the highest score that at least that much weight reaches."""

    def find(steps: Steps) -> Array:
        scores = np.append(ranking.keying.values(steps.keys), -np.inf)
        return scores[(steps.fps + steps.tps)[1:].searchsorted(depths)]

    found: Array = np.max(ranking.walk(find), axis=0)
    return found
