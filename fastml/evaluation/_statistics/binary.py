"""The statistics of one score for two classes."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from fastml._primitives.arrays.runs import Piece
from fastml._primitives.ranking import sums as areas
from fastml._primitives.ranking.ranking import Ranking, rank
from fastml._primitives.ranking.scored_rows import Rows
from fastml._primitives.ranking.sorted_rows import SortedRows
from fastml._runtime.pool import row_chunks
from fastml._runtime.types import Array
from fastml.evaluation._statistics import losses
from fastml.evaluation._statistics.base import AREAS, Statistics, entropy, kept
from fastml.metrics._inference import intervals
from fastml.metrics._inference.design import NEGATIVES, POSITIVES, Cells, Influence, Spread
from fastml.metrics._inference.elementwise import Numbers, clip, fmax, fmin, maximum, minimum, total
from fastml.metrics._inference.intervals import Clustering, Limits
from fastml.metrics._inference.paired import Difference, area_difference
from fastml.metrics._inference.sides import NEGATIVE, Side, sides_of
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
_RUNS_PER_BLOCK = 1 << 14
_TOTALS = {"negatives": NEGATIVES, "positives": POSITIVES} | {name: (j,) for j, name in enumerate(CELL_NAMES)}


class BinaryStatistics(Statistics):
    @cached_property
    def names(self) -> list[str]:
        names = ["n_rows", "negatives", "positives", "observed_rate", *OF_RANKING, *CHEAPEST]
        names += BOUNDS if self.knows("unordered") else []
        names += [*CELL_NAMES, *AT_THRESHOLD, "expected_cost"] if self.settings.threshold is not None else []
        return names + ([*OF_PROBABILITIES, "mean_prediction"] if self.settings.score_type != "rank" else [])

    @cached_property
    def interval_names(self) -> list[str]:
        covered = {*AREAS, *OF_CELLS, "expected_cost", *losses.LOSS_NAMES}
        return [name for name in self.names if name in covered]

    @cached_property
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

    @property
    def cell_tables(self) -> Any:
        """At the threshold; without one, nobody is flagged."""
        key = "cells", self.settings.threshold
        return self.remember(key, lambda: self.design.count(self.truth, self.flagged))

    @cached_property
    def cells(self) -> Cells:
        return Cells.of(*self.cell_tables, lone=self.lone)

    @cached_property
    def sides(self) -> tuple[Side, Side]:
        return sides_of(self.numbers(self.sums))

    def in_blocks(self) -> list[Statistics]:
        n_runs = len(self.facts.n_rows)
        blocks = row_chunks(n_runs, values=n_runs // max(n_runs // _RUNS_PER_BLOCK, 1) + 1)
        if len(blocks) == 1 or self.facts.grouped or self.facts.summary:
            return [self]
        sums = {"sums": self.sums} | ({"losses": self.losses} if self.has("log_loss") else {})
        key, tables = ("cells", self.settings.threshold), self.cell_tables[:2]

        def part(runs: slice) -> Statistics:
            known = {name: each[runs] for name, each in sums.items()} | {key: [each[runs] for each in tables]}
            facts = self.facts._replace(n_rows=self.facts.n_rows[runs])
            return BinaryStatistics(self._sample, self.model, self.settings, facts, known)

        return list(map(part, blocks))

    def truth(self, piece: Piece) -> Array:
        return self.sample.truth[piece.rows]

    def flagged(self, piece: Piece) -> Array:
        threshold = np.inf if self.settings.threshold is None else self.settings.threshold
        return self.rows.keying.reaching(self.rows.scores[piece.rows], threshold)

    def right(self, piece: Piece) -> Array:
        return self.truth(piece) == self.flagged(piece)

    def influence(self, name: str) -> Influence:
        if name in AREAS:
            return Influence.on_areas(self.ranking.influence, self.sample.truth)
        if name in losses.LOSS_NAMES:
            arguments = self.sample.truth, self.rows.scores, self.logits
            return self._mean_influence(name, partial(losses.losses_of, *arguments))
        if name == "accuracy":
            return self._mean_influence(name, self.right)
        by_cell = np.array([0, *self.settings.costs, 0])

        def cost(piece: Piece) -> Array:
            return by_cell.take(2 * self.truth(piece).view(np.uint8) + self.flagged(piece).view(np.uint8))

        return Influence(cost, [self.value(name) / self.value("weight")])

    def ceiling(self, name: str) -> Numbers:
        if name == "expected_cost":
            return self.value("weight") * max(self.settings.costs)
        return super().ceiling(name)

    def blunder(self, name: str) -> Numbers:
        if name != "expected_cost":
            return super().blunder(name)
        (cost_fp, cost_fn), unit = self.settings.costs, self.cells.unit_weight
        return fmax(cost_fp * unit(NEGATIVES), cost_fn * unit(POSITIVES)) * self.n_units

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
        tilt = maximum(self.sides[NEGATIVE].tilt, other.sides[NEGATIVE].tilt)
        unit, positives = self.cells.unit_weight(NEGATIVES), self.cells.weight_of(POSITIVES)
        # The models rank such a unit somewhat alike, so it moves their difference by less than either.
        unseen = intervals.false_positive_move(maximum(ours, theirs), unit, positives, tilt) / 2
        return area_difference(ours - theirs, spread, self.cells, unseen)

    def _n_errors(self) -> Numbers:
        return fmax(super()._n_errors(), minimum(*self.cells.by_class(self.cells.n_units)))

    def _value(self, name: str) -> Numbers:
        if name in OF_SUMS:
            values = of_sums(self, self.sums, name)
            return values if name in CHEAPEST else self.numbers(values)  # a threshold may be a Python int
        if name in OF_CELLS:
            return OF_CELLS[name](*self.cells.weight)
        if name in _TOTALS:
            return self.cells.weight_of(_TOTALS[name]).astype(np.float64 if self.facts.weighted else np.int64)
        match name:
            case "expected_cost":
                return self._cost(*self.cells.weight)
            case "normalized_entropy":
                return self.value("log_loss") / entropy(np.array(self.cells.by_class(self.cells.weight_of)))
            case "calibration_error":
                return self.loss_sums.calibration_error()
        return self.loss_sums["predicted"] / self.value("weight")

    def _cost(self, tn: Any, fp: Any, fn: Any, tp: Any) -> Any:
        return self.settings.costs.fp * fp + self.settings.costs.fn * fn

    def _mean_cost(self, *cells: Any) -> Any:
        return self._cost(*cells) / total(cells)

    def _interval(self, name: str, confidence: float) -> Limits:
        if name in AREAS:
            return self._area_interval(name, confidence)
        if name in RATES:
            rate = RATES[name]
            low, high = intervals.rate_interval(self.cells, rate.hits, rate.misses, confidence)
            return rate.from_share(low), rate.from_share(high)
        if name == "expected_cost":
            limits = intervals.cells_interval(self.cells, self._mean_cost, confidence)
            low, high = (clip(end, 0, max(self.settings.costs)) * self.value("weight") for end in limits)
            return low, high
        low, high = intervals.cells_interval(self.cells, OF_CELLS[name], confidence)
        return (maximum(low, -1), minimum(high, 1)) if name == "mcc" else (maximum(low, 0), high)

    def _area_interval(self, name: str, confidence: float) -> Limits:
        estimate, (negatives, positives) = self.value(name), self.sides
        variance = total(intervals.unbiased(side.squares(name), side.size) for side in self.sides)
        n_misranked = minimum(negatives.size, positives.size) * (1 - self.value("roc_auc"))
        tilt = maximum(*(maximum(side.tilt, 1 / side.tilt) for side in self.sides))
        degrees = intervals.degrees_of_weights(n_misranked, tilt)
        clustering = self._clustering(name) if self.facts.grouped else None
        if name == "roc_auc":
            degrees = degrees if clustering is None else fmin(degrees, clustering.n_clusters - 1)
            z = critical_value(confidence, degrees)
            return intervals.auc_interval(estimate, variance, (negatives.size, positives.size), z, clustering)

        size, unit = positives.size, negatives.weight / negatives.size
        if clustering is not None:
            variance, size = fmax(variance, clustering.variance), self.cells.n_units(POSITIVES)
            unit = self.cells.unit_weight(NEGATIVES)
        z = critical_value(confidence, minimum(size - 1, degrees))
        low, high = intervals.share_interval(estimate, variance, size, z)
        # Heavy negatives are mostly missing from the top of a sample's ranking, which flatters it.
        # As far as errors weigh more than other rows, that is a bias and not just more noise.
        move = intervals.false_positive_move(estimate, unit, positives.weight, negatives.tilt)
        fall = np.hypot(estimate - low, move) + move * clip(negatives.tilt**2 - 1, 0, 1.5)
        return maximum(estimate - fall, 0), high

    def _clustering(self, name: str) -> Clustering:
        cells, spread = self.cells, self.spread(name)
        assert spread.of_clusters is not None
        sizes, (negatives, positives) = cells.by_class(cells.n_units), cells.by_class(cells.weight_of)
        shares = [1 / negatives] * 2 + [1 / positives] * 2  # a row's share of its class
        concentration = cells.variance(shares)
        count = fmin(satterthwaite(spread.of_clusters, sizes) + 1, 4 / concentration)
        variance = intervals.jackknifed(spread.joint, minimum(*sizes))
        return Clustering(variance, count, concentration / cells.row_variance(shares))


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
