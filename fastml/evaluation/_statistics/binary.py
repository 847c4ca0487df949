"""The statistics of one score for two classes."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from fastml._primitives.arrays.runs import Piece
from fastml._primitives.ranking import sums as areas
from fastml._primitives.ranking.ranking import Ranking, rank
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sorted_rows import SortedRows
from fastml._runtime.arrays import by_field
from fastml._runtime.types import Array
from fastml.evaluation._statistics import losses
from fastml.evaluation._statistics.base import AREAS, Statistics, entropy, kept, lazy
from fastml.metrics._inference import intervals
from fastml.metrics._inference.design import NEGATIVES, POSITIVES, Cells, Influence, Spread
from fastml.metrics._inference.intervals import Clustering, Limits
from fastml.metrics._inference.paired import Difference, area_difference
from fastml.metrics._inference.student import critical_value, satterthwaite
from fastml.metrics._rates import OF_CELLS, RATES

CELL_NAMES = ("tn", "fp", "fn", "tp")
CHEAPEST = ("best_threshold", "best_cost")
BOUNDS = ("roc_auc_at_least", "roc_auc_at_most")
OF_RANKING: dict[str, Callable[[Array], Array]] = {
    "roc_auc": areas.roc_auc_of,
    "average_precision": areas.average_precision_of,
    "ks": areas.ks_of,
}
OF_SUMS = {*OF_RANKING, *BOUNDS, *CHEAPEST}
AT_THRESHOLD = [name for name in OF_CELLS if name != "observed_rate"]
OF_PROBABILITIES = (*losses.LOSS_NAMES, "normalized_entropy", "calibration_error")
_TOTALS = {"negatives": NEGATIVES, "positives": POSITIVES} | {name: (j,) for j, name in enumerate(CELL_NAMES)}


class BinaryStatistics(Statistics):
    @lazy
    def names(self) -> list[str]:
        names = ["n_rows", "negatives", "positives", "observed_rate", *OF_RANKING, *CHEAPEST]
        names += BOUNDS if self.knows("unordered") else []
        names += [*CELL_NAMES, *AT_THRESHOLD, "expected_cost"] if self.settings.threshold is not None else []
        return names + ([*OF_PROBABILITIES, "mean_prediction"] if self.settings.score_type != "rank" else [])

    @lazy
    def interval_names(self) -> list[str]:
        covered = {*AREAS, *OF_CELLS, "expected_cost", *losses.LOSS_NAMES}
        return [name for name in self.names if name in covered]

    @lazy
    def rows(self) -> Rows:
        return self.sample.rows(self.model)

    @kept
    def ranking(self) -> Ranking:
        place = self.paired or self.sample.groups is not None
        return rank(self.rows, self.sample.bounds, self.settings.costs, place=place)

    @kept
    def sums(self) -> Array:
        return self.ranking.sums

    @kept
    def sorted_rows(self) -> SortedRows:
        return SortedRows(self.rows)

    @kept
    def losses(self) -> Array:
        return losses.sum_losses(self.sample.truth, self.rows.scores, self.logits, self.design)

    @lazy
    def cells(self) -> Cells:
        """At the threshold; without one, nobody is flagged."""
        key = "cells", self.settings.threshold
        return Cells(*self.remember(key, lambda: self.design.count(self.truth, self.flagged)))

    def truth(self, piece: Piece) -> Array:
        return self.sample.truth[piece.rows]

    def flagged(self, piece: Piece) -> Array:
        threshold = np.inf if self.settings.threshold is None else self.settings.threshold
        return self.rows.keying.reaching(self.rows.scores[piece.rows], threshold)

    def right(self, piece: Piece) -> Array:
        return self.truth(piece) == self.flagged(piece)

    def influence(self, name: str) -> Influence:
        if name in AREAS:
            return Influence(self.ranking.influence, strata=self.sample.truth, width=2)
        if name in losses.LOSS_NAMES:
            arguments = self.sample.truth, self.rows.scores, self.logits
            return self._mean_influence(name, partial(losses.losses_of, *arguments))
        if name == "accuracy":
            return self._mean_influence(name, self.right)
        by_cell = np.array([0, *self.settings.costs, 0])

        def cost(piece: Piece) -> Array:
            return by_cell.take(2 * self.truth(piece).view(np.uint8) + self.flagged(piece).view(np.uint8))

        return Influence(cost, self.value(name) / self.value("weight"))

    def ceiling(self, name: str) -> Array | float:
        if name == "expected_cost":
            return self.value("weight") * max(self.settings.costs)
        return super().ceiling(name)

    def blunder(self, name: str) -> Array | float:
        if name != "expected_cost":
            return super().blunder(name)
        units = self.cells.by_class(self.cells.weight_of) / self.cells.by_class(self.cells.n_units)
        return np.fmax.reduce(units * self.settings.costs, axis=-1) * self.n_units

    @np.errstate(all="ignore")
    def band(self, whole: Self, confidence: float) -> Limits:
        """The interval of the observed rate, where the runs are bins of the scores of a `whole`."""
        return intervals.rate_interval(self.cells, POSITIVES, NEGATIVES, confidence, whole.cells)

    def _difference(self, other: Self, name: str, spread: Spread) -> Difference:
        if name not in AREAS:
            return super()._difference(other, name, spread)
        ours, theirs = self.value(name), other.value(name)
        if name == "roc_auc":
            return area_difference(ours - theirs, spread, self.cells)
        tilt = np.maximum(error_tilts(self.sums), error_tilts(other.sums))[..., 0]
        # The models rank such a unit somewhat alike, so it moves their difference by less than either.
        unseen = intervals.false_positive_move(np.maximum(ours, theirs), self.cells, tilt) / 2
        return area_difference(ours - theirs, spread, self.cells, unseen)

    def _n_errors(self) -> Array:
        return np.fmax(super()._n_errors(), self.cells.by_class(self.cells.n_units).min(axis=-1))

    def _value(self, name: str) -> Array:
        if name in OF_SUMS:
            return of_sums(self, self.sums, name)
        if name in OF_CELLS:
            return OF_CELLS[name](*self.cells.weight.T)
        if name in _TOTALS:
            return self.cells.weight_of(_TOTALS[name]).astype(np.float64 if self.facts.weighted else np.int64)
        match name:
            case "expected_cost":
                return self._cost(*self.cells.weight.T)
            case "normalized_entropy":
                return self.value("log_loss") / entropy(self.cells.by_class(self.cells.weight_of))
            case "calibration_error":
                return losses.calibration_error(losses.as_record(self.losses))
        return losses.as_record(self.losses)["predicted"] / self.value("weight")

    def _cost(self, tn: Any, fp: Any, fn: Any, tp: Any) -> Any:
        return self.settings.costs.fp * fp + self.settings.costs.fn * fn

    def _mean_cost(self, *cells: Any) -> Any:
        return self._cost(*cells) / sum(cells)

    def _interval(self, name: str, confidence: float) -> Limits:
        if name in AREAS:
            return self._area_interval(name, confidence)
        if name in RATES:
            rate = RATES[name]
            low, high = intervals.rate_interval(self.cells, rate.hits, rate.misses, confidence)
            return rate.from_share(low), rate.from_share(high)
        if name == "expected_cost":
            limits = intervals.cells_interval(self.cells, self._mean_cost, confidence)
            low, high = np.minimum(np.maximum(limits, 0), max(self.settings.costs)) * self.value("weight")
            return low, high
        low, high = intervals.cells_interval(self.cells, OF_CELLS[name], confidence)
        return (np.maximum(low, -1), np.minimum(high, 1)) if name == "mcc" else (np.maximum(low, 0), high)

    def _area_interval(self, name: str, confidence: float) -> Limits:
        sums = self.remember("fields", lambda: by_field(self.sums))
        estimate, sizes, tilts = self.value(name), class_sizes(sums), error_tilts(sums)
        variance = intervals.unbiased(area_spread(sums, name), sizes).sum(axis=-1)
        n_misranked = sizes.min(axis=-1) * (1 - self.value("roc_auc"))
        degrees = intervals.degrees_of_weights(n_misranked, np.maximum(tilts, 1 / tilts).max(axis=-1))
        clustering = self._clustering(name) if self.facts.grouped else None
        if name == "roc_auc":
            degrees = degrees if clustering is None else np.fmin(degrees, clustering.n_clusters - 1)
            z = critical_value(confidence, degrees)
            return intervals.auc_interval(estimate, variance, sizes, z, clustering)

        cells, size = class_totals(sums), sizes[..., 1]
        if clustering is not None:
            cells, variance = self.cells, np.fmax(variance, clustering.variance)
            size = cells.n_units(POSITIVES)
        z = critical_value(confidence, np.minimum(size - 1, degrees))
        low, high = intervals.share_interval(estimate, variance, size, z)
        # Heavy negatives are mostly missing from the top of a sample's ranking, which flatters it.
        # As far as errors weigh more than other rows, that is a bias and not just more noise.
        move = intervals.false_positive_move(estimate, cells, tilts[..., 0])
        fall = np.hypot(estimate - low, move) + move * np.clip(tilts[..., 0] ** 2 - 1, 0, 1.5)
        return np.maximum(estimate - fall, 0), high

    def _clustering(self, name: str) -> Clustering:
        cells, spread = self.cells, self.spread(name)
        assert spread.of_clusters is not None and spread.joint is not None
        sizes = cells.by_class(cells.n_units)
        shares = 1 / cells.by_class(cells.weight_of).repeat(2, axis=-1)  # a row's share of its class
        concentration = cells.variance(shares)
        count = np.fmin(satterthwaite(spread.of_clusters, sizes) + 1, 4 / concentration)
        variance = intervals.jackknifed(spread.joint, sizes.min(axis=-1))
        return Clustering(variance, count, concentration / cells.row_variance(shares))


def class_sizes(sums: Array) -> Array:
    """The effective numbers of negatives and positives."""
    return sums["weight"] ** 2 / sums["squared_weight"]


def error_tilts(sums: Array) -> Array:
    """For either class, how many times heavier its misranked rows are than its rows at large."""
    of_misranked = sums["placement"] * sums["weight"][..., ::-1] / sums["misranked"][..., None]
    return np.where(of_misranked > 0, of_misranked * sums["weight"] / sums["squared_weight"], 1)


def class_totals(sums: Array) -> Cells:
    """The cells of flagging nobody."""
    return Cells(*(sums[name].repeat(2, axis=-1) * [1, 0, 1, 0] for name in ("weight", "squared_weight")))


def area_spread(sums: Array, name: str) -> Array:
    """The sums of squared influences on an area, of either class's independent rows."""
    weight, squares = sums["weight"], sums["squared_weight"]
    if name == "roc_auc":
        first, second, scale = sums["placement"], sums["squared_placement"], weight
        mean = (sums["misranked"] / (weight[..., 0] * weight[..., 1]))[..., None]
    else:
        first, second, scale = sums["gradient"], sums["squared_gradient"], weight[..., 1:]
        mean = sums["precision"][..., None] / scale * [0, 1]
    spread = second - mean * (2 * first - mean * squares)
    return np.where(spread <= 1e-12 * second, 0, spread) / scale**2  # less is only rounding


def of_sums(statistics: Statistics, sums: Array, name: str) -> Array:
    """A metric that follows from the sums of a ranking: of each run, or of each of its classes."""
    if name in OF_RANKING:
        return OF_RANKING[name](sums)
    if name == "best_threshold":
        return areas.best_threshold_of(sums, statistics.settings.costs, statistics.keying)
    if name == "best_cost":
        return areas.least_cost_of(sums, statistics.settings.costs)
    unordered = statistics.known["unordered"]  # the weight of the pairs that share a bin of scores
    rounding = 1e-12 * (unordered > 0)
    radius = unordered / (2 * sums["weight"].prod(axis=-1)) + rounding
    return (areas.roc_auc_of(sums) + (radius if name == "roc_auc_at_most" else -radius)).clip(0, 1)
