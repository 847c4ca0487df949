"""From sums to figures and their intervals, as arrays with an entry for each slice."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from fastml._primitives.arrays.order_keys import keying
from fastml._primitives.counting.confusion_kernels import FN, FP, TN, TP
from fastml._primitives.ranking.curves import auc_from
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.summary import Summary
from fastml._runtime.types import Array
from fastml.evaluation._settings import Settings
from fastml.metrics._inference import intervals as limits
from fastml.metrics._inference.influence import Clusters
from fastml.metrics._inference.intervals import Clustering, Outcomes

# The cells that count for a rate, and those that count against it.
_RATES = {
    "accuracy": ([TN, TP], [FP, FN]),
    "error_rate": ([FP, FN], [TN, TP]),
    "precision": ([TP], [FP]),
    "recall": ([TP], [FN]),
    "specificity": ([TN], [FP]),
    "f1": ([TP], [FP, FN]),  # Jaccard's index J, of which F1 is 2 J / (1 + J)
    "observed_rate": ([FN, TP], [TN, FP]),
}


class Figures(Protocol):
    """What an evaluation reads. Call its methods with NumPy's warnings off: undefined figures are NaN."""

    def values(self) -> dict[str, Array]:
        """Every figure that these scores have."""

    def intervals(self) -> list[str]:
        """The figures that have an interval."""

    def interval(self, name: str, confidence: float) -> tuple[Array, Array]: ...


class Grouped(NamedTuple):
    """What clustered intervals need: a copy of the rows, since they depend on the threshold."""

    clusters: Clusters
    rows: Rows
    auc: Clustering


@dataclass(frozen=True)
class BinaryFigures:
    summary: Summary
    settings: Settings
    n_rows: Array
    probability_sums: Array | None
    weighted: bool
    grouped: Grouped | None = None
    unordered: Array | None = None  # of binned scores: the weight of the pairs that share a bin

    def _cells(self, squared: bool = False) -> Array:
        summary = self.summary
        totals, flagged = (
            (summary.squared_weight, summary.squared_flagged)
            if squared
            else (summary.weight, summary.flagged)
        )
        return np.array([totals[0] - flagged[0], flagged[0], totals[1] - flagged[1], flagged[1]])

    def values(self) -> dict[str, Array]:
        summary, counted = self.summary, np.float64 if self.weighted else np.int64
        negatives, positives = summary.weight
        values = {
            "n_rows": self.n_rows,
            "negatives": negatives.astype(counted),
            "positives": positives.astype(counted),
            "observed_rate": positives / (negatives + positives),
            "roc_auc": auc_from(summary.misranked, negatives, positives).clip(0, 1),
            "average_precision": (summary.precision / positives).clip(0, 1),
            "best_threshold": summary.best_threshold,
            "best_cost": summary.least_cost,
        }
        if self.unordered is not None:
            # The margin covers the rounding of the sums.
            reach = self.unordered / (2 * negatives * positives) + 1e-12 * (self.unordered > 0)
            values["roc_auc_at_least"] = (values["roc_auc"] - reach).clip(0, 1)
            values["roc_auc_at_most"] = (values["roc_auc"] + reach).clip(0, 1)
        if self.settings.threshold is not None:
            tn, fp, fn, tp = cells = self._cells()
            values |= zip(("tn", "fp", "fn", "tp"), cells.astype(counted))
            values |= {
                "accuracy": (tn + tp) / (tn + tp + (fp + fn)),
                "error_rate": (fp + fn) / (tn + tp + (fp + fn)),
                **class_rates(tn, fp, fn, tp),
                "expected_cost": self.settings.costs[0] * fp + self.settings.costs[1] * fn,
            }
        if self.probability_sums is not None:
            means = self.probability_sums / (negatives + positives)
            values |= zip(("log_loss", "brier_score", "mean_prediction"), means)
        return values

    def intervals(self) -> list[str]:
        return ["roc_auc", *(["observed_rate"] if self.settings.threshold is None else _RATES)]

    def interval(self, name: str, confidence: float) -> tuple[Array, Array]:
        if name == "roc_auc":
            return limits.summary_auc_interval(self.summary, confidence, self.grouped and self.grouped.auc)
        cells, (hit, miss) = self._cells(), _RATES[name]
        hits, misses = cells[hit].sum(axis=0), cells[miss].sum(axis=0)
        if self.weighted or self.grouped:
            clustering = self.grouped and self._clustering(self.grouped, hit, miss, hits, misses)
            outcomes = self._outcomes(hit, hits), self._outcomes(miss, misses)
            low, high = limits.rate_interval(*outcomes, confidence, clustering)
        else:
            low, high = limits.wilson_interval(hits, hits + misses, confidence)
        return (2 * low / (1 + low), 2 * high / (1 + high)) if name == "f1" else (low, high)

    def _outcomes(self, cells: list[int], weight: Array) -> Outcomes:
        summary, classes = self.summary, sorted({cell // 2 for cell in cells})
        typical = summary.squared_weight[classes].sum(axis=0) / summary.weight[classes].sum(axis=0)
        anyone = summary.squared_weight.sum(axis=0) / summary.weight.sum(axis=0)
        squared = self._cells(squared=True)[cells].sum(axis=0)
        return Outcomes(weight, squared, np.where(np.isnan(typical), anyone, typical))

    def _clustering(
        self, grouped: Grouped, hit: list[int], miss: list[int], hits: Array, misses: Array
    ) -> Clustering:
        rows, threshold = grouped.rows, self.settings.threshold
        flagged = threshold is not None and keying(rows.scores.dtype).reaching(rows.scores, threshold)
        cells = 2 * rows.positives().view(np.int8) + flagged
        weights = np.isin(cells, hit + miss) * (1.0 if rows.weights is None else rows.weights)
        return rate_clustering(grouped.clusters, np.isin(cells, hit), weights, hits, hits + misses)


def class_rates(tn: Array, fp: Array, fn: Array, tp: Array) -> dict[str, Array]:
    """The rates of one class against the rest."""
    return {
        "precision": tp / (tp + fp),
        "recall": tp / (tp + fn),
        "specificity": tn / (tn + fp),
        "f1": 2 * tp / (2 * tp + fp + fn),
    }


def rate_clustering(
    clusters: Clusters, is_hit: Array, weights: Array, hits: Array, total: Array
) -> Clustering:
    """The clustered variance of `hits / total` in each slice."""
    shares = weights / clusters.of_rows(total)
    return clusters.clustering(shares * (is_hit - clusters.of_rows(hits / total)), shares)
