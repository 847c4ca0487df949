"""What the statistics of several classes and of several labels share: means over two-class problems."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from fastml._primitives.ranking import sums as areas
from fastml._primitives.ranking.columns import class_blocks
from fastml._primitives.ranking.ranking import each_ranking, rank
from fastml._primitives.ranking.steps import Placed
from fastml._runtime.intrinsics import AHEAD, prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.pool import imap_bounded, row_chunks, run
from fastml._runtime.types import Array
from fastml.evaluation._sample import Sample
from fastml.evaluation._statistics.base import AREAS, Statistics, kept
from fastml.evaluation._statistics.binary import (
    OF_RANKING,
    OF_SUMS,
    BinaryStatistics,
    of_sums,
)
from fastml.evaluation._statistics.losses import LOSS_NAMES
from fastml.metrics._inference import intervals
from fastml.metrics._inference.design import POSITIVES, Cells, Influence, Spread
from fastml.metrics._inference.elementwise import total
from fastml.metrics._inference.intervals import ROUNDING, Clustering, Limits
from fastml.metrics._inference.paired import Difference, mean_difference
from fastml.metrics._inference.sides import POSITIVE, Side, sides_of
from fastml.metrics._inference.student import critical_value
from fastml.metrics._rates import OF_CELLS, RATES

_CACHED_STEPS = 1 << 15
MEAN_RATES = ("precision", "recall", "specificity", "npv", "f1", "iou", "lift")
# How far up and down a class's metric m can be biased, in multiples of m (1 - m) over its units.
_BIASES = {"average_precision": (2.5, 0), "f1": (0, 1), "mcc": (0, 1), "iou": (0, 0.5)}


@kernel
def _add_influence(steps: Array, influence: Array, rows: tuple[int, int], total: Array) -> None:
    """Add up, over the classes that lie end to end, the influences of some rows.

    Those on the two areas are the two parts of a complex number.
    """
    for first in range(0, len(steps), len(total)):
        some, sums = steps[first + rows[0] : first + rows[1]], total[rows[0] :]
        for i in range(len(some)):
            if len(influence) > _CACHED_STEPS:
                prefetch(influence, some[np.uint64(min(i + AHEAD, len(some) - 1))])
            sums[i] += influence[some[i]]


class MatrixStatistics(Statistics):
    """Sums by class have the shape (runs, classes, ...). A mean covers the classes that have rows."""

    @property
    @abstractmethod
    def class_cells(self) -> Cells:
        """Of each class against the rest."""

    @abstractmethod
    def _spread_of_cells(self, gradient: Array) -> Spread:
        """The spread of a metric that has this gradient by every class's cells."""

    @property
    def n_classes(self) -> int:
        return self.facts.n_classes

    @cached_property
    def interval_names(self) -> list[str]:
        return [name for name in self.names if name in {*AREAS, *OF_CELLS, *LOSS_NAMES}]

    def classes(self, classes: slice) -> BinaryStatistics:
        """Some classes against the rest, with the runs of one after another."""
        shared = {"class_losses": "losses", "sums": "sums", "unordered": "unordered"}
        known: dict[Any, Any] = {
            name: _end_to_end(self._kept[key], classes) for key, name in shared.items() if self.knows(key)
        }
        needs_clusters = self.facts.grouped and not self.facts.summary  # which `one_vs_rest` leaves out
        if self.knows(key := ("one_vs_rest", self.settings.threshold)) and not needs_clusters:
            known["cells", key[1]] = [_end_to_end(table, classes) for table in self._kept[key][:2]]
        sample = partial(self._sample_of, classes)
        return BinaryStatistics(sample, 0, self.settings, self.facts._replace(n_classes=0), known)

    def of_each_class(self, measure: Callable[[BinaryStatistics], Any]) -> Array:
        parts = each_ranking(lambda block: measure(self.classes(block)), self._blocks())
        return by_class(np.concatenate(parts), self.n_classes)

    @kept
    def sums(self) -> Array:
        return self.of_each_class(lambda some: some.sums) if self.facts.summary else self._ranked[0]

    @kept
    def class_losses(self) -> Array:
        return self.of_each_class(lambda some: some.losses)

    @cached_property
    def one_vs_rest(self) -> Cells:
        """Each class's cells at the threshold."""

        def count() -> tuple[Array, Array]:
            both = self.of_each_class(lambda some: np.stack(some.cell_tables[:2], axis=1))
            return both[:, :, 0], both[:, :, 1]

        return Cells.of(*self.remember(("one_vs_rest", self.settings.threshold), count))

    @cached_property
    def has_rows(self) -> Array:
        return self.class_cells.weight_of(POSITIVES) > 0

    def influence(self, name: str) -> Influence:
        scales = [1 / _n_defined(self.of_classes(area)) for area in AREAS]
        return Influence(lambda piece: self._ranked[1][:, piece.rows], (0.0, 0.0), scales)

    def of_classes(self, name: str) -> Array:
        """A metric of each class, NaN for those that its mean leaves out. It is kept, so don't change it."""
        return self.remember(("classes", name, self.settings.threshold), partial(self._of_classes, name))

    def _of_classes(self, name: str) -> Array:
        if name in OF_SUMS:
            return of_sums(self, self.sums, name)
        return np.where(self.has_rows, OF_CELLS[name](*self.class_cells.weight), np.nan)

    def _value(self, name: str) -> Array:
        return mean_of_defined(self.of_classes(name))

    def _interval(self, name: str, confidence: float) -> Limits:
        each, units = self.of_classes(name), self._class_units(name)
        n_counted = _n_defined(each)
        if name in AREAS:
            spread = self._area_spread(name)
        else:
            gradient = intervals.gradient_of(OF_CELLS[name], self.class_cells.weight)
            gradient = np.where(np.isnan(each)[..., None], 0, gradient) / n_counted[:, None, None]
            spread = self._spread_of_cells(gradient)
        if name in ("precision", "recall", "f1"):
            spread = spread._replace(of_rows=[*spread.of_rows, _unseen(each, units)])
        # A mean of k shares rests on k times the harmonic mean of the units under them.
        per_class = 1 / mean_of_defined(1 / units)
        size = self._independent(name, n_counted * per_class)
        limits = self._delta_interval(name, spread, size, _small_class_factor(per_class), confidence)
        return self._allow_for_bias(name, limits, each, units, critical_value(confidence))

    def _allow_for_bias(self, name: str, limits: Limits, each: Array, units: Array, z: float) -> Limits:
        """A small class biases its own metric and, unlike noise, that does not average out over classes."""
        low, high = limits
        if name == "lift":  # whose log scale leaves no room above zero, either
            perfect = self.value("weight")[:, None] / self.class_cells.weight_of(POSITIVES)
            without_hits = mean_of_defined(perfect / units) * z**2 / (self.n_classes + z**2)
            return np.maximum(low - mean_of_defined(each / units) / 2, 0), np.maximum(high, without_hits)
        if name == "precision":  # that of a class that was never predicted might be anything
            known = _n_defined(each) / self.has_rows.sum(axis=-1)
            return known * low, 1 - known * (1 - high)
        bias = mean_of_defined(np.abs(each) * (1 - np.abs(each)) / units)
        upward, downward = _BIASES.get(name, (0, 0))
        floor = -1 if name == "mcc" else 0
        return np.maximum(low - upward * bias, floor), np.minimum(high + downward * bias, 1)

    def _class_units(self, name: str) -> Array:
        """The effective number of independent units under each class's metric; NaN if it is left out."""
        if name in AREAS:
            rows = Side(self.sums, POSITIVE).size
        else:
            rate = RATES.get(name, RATES["precision"])  # which lift and the correlation hinge on too
            rows = self.class_cells.n_rows((*rate.hits, *rate.misses))
        units = np.maximum(rows * (self.n_units / self.cells.n_rows())[:, None], 1)
        return np.where(np.isnan(self.of_classes(name)), np.nan, units)

    def _independent(self, name: str, size: Array) -> Array:
        """How many of the units under all the classes' metrics can err separately."""
        return np.minimum(size, self.n_units)

    def _delta_interval(
        self, name: str, spread: Spread, size: Array, factor: Array | float, confidence: float
    ) -> Limits:
        """Of a metric that rests on `size` units, and whose variance is `factor` times its spread."""
        estimate, n_rows, n_units = self.value(name), self.cells.n_rows(), self.n_units
        of_rows = factor * total(spread.of_rows)
        variance = np.fmax(factor * intervals.variance_of(spread, n_units)[0], of_rows)
        if name == "roc_auc":
            clustering = None if spread.joint is None else Clustering(variance, n_units, n_rows / n_units)
            rows = n_rows / 2, size * n_rows / n_units / 2  # each error touches two classes
            z = critical_value(confidence, None if clustering is None else n_units - 1)
            return intervals.auc_interval(estimate, of_rows, rows, z, clustering)
        z = critical_value(confidence, np.minimum(size, n_units) - 1)
        if name == "lift":
            return intervals.positive_interval(estimate, variance, size, z)
        if name != "mcc":
            return intervals.share_interval(estimate, variance, size, z)
        low, high = intervals.share_interval((1 + estimate) / 2, variance / 4, size, z)
        return 2 * low - 1, 2 * high - 1

    def _difference(self, other: Self, name: str, spread: Spread) -> Difference:
        if name not in AREAS:
            return super()._difference(other, name, spread)
        units = self._class_units(name)
        per_class = 1 / mean_of_defined(1 / units)
        size = _n_defined(units) * per_class
        one_event = np.where(intervals.total_squares(spread) > ROUNDING, 0, 0.5 / size)
        found = mean_difference(self.value(name) - other.value(name), spread, self.n_units, one_event)
        # A unit pulls an average precision further, since it also enters the precision of those below it.
        factor = _small_class_factor(per_class) ** (1 if name == "roc_auc" else 1.5)
        return found._replace(variance=found.variance * factor, n_events=size)

    def _area_spread(self, name: str) -> Spread:
        if not self.facts.summary:
            return self.spread(name)
        # Without the rows, nothing tells how the classes' errors go together, so the worst is assumed.
        counted = ~np.isnan(OF_RANKING[name](self.sums))
        squares = (np.where(counted, side.squares(name), 0) for side in sides_of(self.sums))
        return Spread([(self._most_deviation(*squares) / counted.sum(axis=-1)) ** 2])

    def _most_deviation(self, of_negatives: Array, of_positives: Array) -> Array:
        """The most that a sum over the classes can deviate, given the squares of either class of each."""
        return np.sqrt(of_negatives + of_positives).sum(axis=-1)

    def _sample_of(self, classes: slice) -> Sample:
        return self.sample.classes(self.model, classes, self.n_classes)

    def _blocks(self) -> list[slice]:
        if self.facts.summary:
            return [slice(0, self.n_classes)]
        return class_blocks(self.n_classes, int(self.sample.bounds[-1]))

    @kept
    def _ranked(self) -> tuple[Array, Array]:
        """The sums of each class, and each row's influences on the two areas, added over the classes."""
        n_rows = int(self.sample.bounds[-1])

        def rank_block(classes: slice) -> tuple[Array, Placed | Array]:
            some = self._sample_of(classes)
            sums, placed, _ = rank(some.rows(0), some.bounds, self.settings.costs, place=True, n_tasks=1)
            if len(placed.steps) < 4 * n_rows:  # adding them up here would take more room, not less
                return sums, placed
            add(placed, slice(0, n_rows), subtotal := np.zeros(n_rows, complex))
            return sums, subtotal

        def add(found: Placed | Array, rows: slice, total: Array) -> None:
            if isinstance(found, Placed):
                influence = found.influence.view(complex).ravel()
                _add_influence(found.steps, influence, (rows.start, rows.stop), total)
            else:
                total[rows] += found[rows]

        parts, summed, blocks = [], np.zeros(n_rows, complex), self._blocks()
        side_by_side = len(blocks) >= 8
        ranked = imap_bounded(rank_block, blocks, 16 * n_rows) if side_by_side else map(rank_block, blocks)
        for sums, found in ranked:
            parts.append(sums)
            run(lambda rows, found=found: add(found, rows, summed), row_chunks(n_rows, 4))  # type: ignore[misc]
        influences = summed.view(np.float64).reshape(-1, 2).T
        return by_class(np.concatenate(parts, dtype=areas.SUMS), self.n_classes), influences


def mean_of_defined(values: Array) -> Array:
    """The mean, along the last axis, of what is not NaN."""
    return np.where(values == values, values, 0).sum(axis=-1) / _n_defined(values)


def _n_defined(values: Array) -> Array:
    return (values == values).sum(axis=-1)


def _small_class_factor(units: Array) -> Array:
    """How much variance is hidden when each unit pulls its own class's metric towards itself."""
    return (units / np.maximum(units - 1, units / 2)) ** 2


def _unseen(shares: Array, units: Array) -> Array:
    """The variance that a mean of shares gains if each class is given one more hit and one more miss."""
    eased = (shares * units + 1) / (units + 2)
    gained = (eased * (1 - eased) - shares * (1 - shares)) / (units + 1)
    return mean_of_defined(gained) / _n_defined(shares)


def by_class(runs: Array, n_classes: int) -> Array:
    """The runs of one class after another, in the shape (runs, classes, ...)."""
    return runs.reshape(n_classes, -1, *runs.shape[1:]).swapaxes(0, 1)


def _end_to_end(table: Array, classes: slice) -> Array:
    """The reverse, for some of the classes."""
    return table[:, classes].swapaxes(0, 1).reshape(-1, *table.shape[2:])
