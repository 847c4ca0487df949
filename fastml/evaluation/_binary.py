"""The evaluation of one score for two classes."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from fastml._inputs.parameters import integer, one_of
from fastml._inputs.slices import Slicing
from fastml._primitives.arrays.order_keys import keying
from fastml._primitives.ranking.ranking import Ranking
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.slices import SlicedRanking, probability_sums
from fastml._primitives.ranking.summary import Summary, summarize, walk_sums
from fastml._runtime.types import Array
from fastml.evaluation._calibration import calibration_curve
from fastml.evaluation._result import Evaluation
from fastml.evaluation._settings import THRESHOLD, Settings
from fastml.evaluation._statistics import BinaryFigures, Grouped
from fastml.metrics._curves import precision_recall_curve_of, roc_curve_of
from fastml.metrics._inference.influence import Clusters, auc_influence, auc_shares

_MAX_CALIBRATION_BINS = 10_000


class Slices(NamedTuple):
    keys: dict[str, Array]
    ranking: SlicedRanking
    figures: BinaryFigures


@dataclass(frozen=True)
class Measured:
    """All that a two-class evaluation holds."""

    ranking: Ranking
    figures: BinaryFigures
    slices: Slices | None = None
    # Of binned scores, the lowest and highest of each bin that has several.
    bins: tuple[Array, Array] | None = None


def summary_of(ranking: Ranking, settings: Settings) -> Summary:
    """The sums of a whole ranking."""
    summary = summarize(walk_sums(ranking, ranking.totals, settings.costs), ranking.totals)
    return (
        summary if settings.threshold is None else summary.with_flagged(ranking.reaching(settings.threshold))
    )


def measure(
    rows: Rows, settings: Settings, groups: Array | None, slicing: Slicing | None, *, influences: bool = False
) -> tuple[Measured, list[Array]]:
    """Rank and sum some rows. On request, also each row's influence on the AUC, and on its slice's."""
    keep_rows, weighted = influences or groups is not None, rows.weights is not None
    ranking = Ranking(rows, keep_rows=keep_rows)
    own_sums = (
        probability_sums(rows) if slicing is None else probability_sums(rows, slicing.codes, slicing.n_slices)
    )
    sums = None if own_sums is None else own_sums.sum(axis=1, keepdims=True)
    settings = settings.resolved(sums is not None)
    if groups is not None:
        rows = Rows(
            rows.positives(), True, rows.scores.copy(), None if rows.weights is None else rows.weights.copy()
        )
    found: list[Array] = []

    def grouped(summary: Summary, placements: Array, *slices: Any) -> Grouped | None:
        if keep_rows:
            found.append(auc_influence(placements, rows, summary, *slices[:1]))
        if groups is None:
            return None
        clusters = Clusters(groups, *slices)
        shares = auc_shares(rows, *map(clusters.of_rows, summary.weight))
        return Grouped(clusters, rows, clusters.clustering(found[-1], shares))

    summary = summary_of(ranking, settings)
    clustered = grouped(summary, ranking.placements() if keep_rows else np.empty(0))
    ranking.rows = None
    figures = BinaryFigures(summary, settings, np.array([len(rows)]), sums, weighted, clustered)
    if slicing is None:
        return Measured(ranking, figures), found

    sliced = SlicedRanking(rows, slicing.codes, slicing.n_slices, keep_rows=keep_rows)
    summary, placements = sliced.summarize(*settings)
    sliced.rows = None
    clustered = grouped(summary, placements, slicing.codes, slicing.n_slices)
    own = BinaryFigures(summary, settings, sliced.sizes, own_sums, weighted, clustered)
    return Measured(ranking, figures, Slices(slicing.keys, sliced, own)), found


def two_labels(levels: list[Any], positive: Any) -> list[Any]:
    """The negative and the positive label. One that the data doesn't show is None, unless it is obvious."""
    unseen = type(positive)(not positive) if positive in (0, 1) else None
    return [next((label for label in levels if label != positive), unseen), positive]


class TwoClassEvaluation(Evaluation):
    """What needs only the figures, and not the ranking."""

    def __init__(
        self, figures: BinaryFigures, sliced: BinaryFigures | None, keys: dict[str, Array], labels: list[Any]
    ) -> None:
        super().__init__(figures, sliced, keys)
        self.labels, self.pos_label, self.threshold = labels, labels[1], figures.settings.threshold

    @property
    def confusion_matrix(self) -> Array | None:
        cells = self._values
        return (
            None
            if self.threshold is None
            else np.array([[cells["tn"], cells["fp"]], [cells["fn"], cells["tp"]]])
        )


class BinaryEvaluation(TwoClassEvaluation):
    def __init__(self, measured: Measured, labels: list[Any]) -> None:
        slices = measured.slices
        super().__init__(measured.figures, slices and slices.figures, slices.keys if slices else {}, labels)
        self._measured = measured

    def at(self, threshold: float) -> Self:
        THRESHOLD.check(threshold, "threshold", "at")
        measured = self._measured
        figures, slices = measured.figures, measured.slices
        settings = Settings.read(threshold, *figures.settings.costs, "at")
        if measured.bins is not None:
            _refuse_inside_bin(*measured.bins, threshold)
        summary = figures.summary.with_flagged(measured.ranking.reaching(threshold))
        figures = replace(figures, summary=summary, settings=settings)
        if slices is not None:
            summary = slices.ranking.summarize(*settings)[0]
            slices = slices._replace(figures=replace(slices.figures, summary=summary, settings=settings))
        return type(self)(replace(measured, figures=figures, slices=slices), self.labels)

    def roc_curve(self, *, drop_intermediate: bool = True) -> tuple[Array, Array, Array]:
        return roc_curve_of(self._measured.ranking, drop_intermediate)

    def precision_recall_curve(self, *, drop_intermediate: bool = False) -> tuple[Array, Array, Array]:
        return precision_recall_curve_of(self._measured.ranking, drop_intermediate)

    def calibration_curve(self, n_bins: int = 10, strategy: str = "uniform") -> tuple[Array, Array]:
        integer(1, _MAX_CALIBRATION_BINS).check(n_bins, "n_bins", "calibration_curve")
        one_of("uniform", "quantile").check(strategy, "strategy", "calibration_curve")
        if self.log_loss is None:
            raise ValueError("A calibration curve needs probabilities, and some scores are outside [0, 1].")
        rows = None if self._measured.figures.weighted else self.n_rows
        return calibration_curve(self._measured.ranking, n_bins, strategy == "quantile", rows)


def _refuse_inside_bin(lows: Array, highs: Array, threshold: float) -> None:
    keys = keying(lows.dtype)
    inside = keys.reaching(highs, threshold) & ~keys.reaching(lows, threshold)
    if inside.any():
        raise ValueError(
            f"The counts at {threshold} are not known exactly, since it falls inside a bin of scores. Use "
            f"{lows[inside].min().item()!r}, where that bin starts, or give the Evaluator this threshold."
        )
