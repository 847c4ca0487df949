"""The statistics of several labels, each with its own truth and score."""

from functools import cached_property

import numpy as np

from fastml._primitives.arrays.runs import Piece
from fastml._primitives.ranking.columns import transposed
from fastml._primitives.ranking.ranking import rank
from fastml._primitives.ranking.scored_rows import Rows
from fastml._runtime.arrays import frozen
from fastml._runtime.jit import kernel
from fastml._runtime.pool import run
from fastml._runtime.types import Array
from fastml.evaluation._statistics import losses
from fastml.evaluation._statistics.base import AREAS, entropy, kept, off_calibration
from fastml.evaluation._statistics.binary import AT_THRESHOLD, BOUNDS, OF_PROBABILITIES, OF_RANKING
from fastml.evaluation._statistics.losses import LossSums
from fastml.evaluation._statistics.matrix import MatrixStatistics, mean_of_defined
from fastml.metrics._inference.design import Cells, Influence, Spread
from fastml.metrics._rates import OF_CELLS

MICRO_AREAS = tuple(f"micro_{name}" for name in AREAS)
MICRO_RATES = ("micro_precision", "micro_recall", "micro_f1")


@kernel
def _add_by_cell(truth: Array, flagged: Array, bounds: Array, by_cell: Array, terms: Array) -> None:
    for number in range(len(bounds) - 1):
        tn, fp, fn, tp = by_cell[number, 0], by_cell[number, 1], by_cell[number, 2], by_cell[number, 3]
        for i in range(np.uint64(bounds[number]), np.uint64(bounds[number + 1])):
            terms[i] += (tp if flagged[i] else fn) if truth[i] else (fp if flagged[i] else tn)


class MultilabelStatistics(MatrixStatistics):
    """Plain names are means over the labels, and the "micro" ones pool all the labels' rows."""

    @cached_property
    def names(self) -> list[str]:
        names = ["n_rows", "weight", *OF_RANKING, *MICRO_AREAS, *(BOUNDS if self.knows("unordered") else ())]
        names += [*AT_THRESHOLD, *MICRO_RATES] if self.settings.threshold is not None else []
        return names + (list(OF_PROBABILITIES) if self.settings.score_type != "rank" else [])

    @property
    def class_cells(self) -> Cells:
        return self.one_vs_rest

    @kept
    def cells(self) -> Cells:
        if self.facts.grouped:
            return self.classes(slice(0, 1)).cells
        return Cells(self.class_cells.weight[..., 0], self.class_cells.squared[..., 0])

    @kept
    def losses(self) -> Array:
        return losses.sum_loss_terms(self._loss_terms, self.design)

    @kept
    def micro_sums(self) -> Array:
        sample, n_classes = self.sample, self.n_classes
        truth, scores = sample.truth, sample.scores[self.model]
        if len(sample.bounds) == 2:
            weights = None if sample.weights is None else np.tile(sample.weights, n_classes)
        else:  # row after row, which keeps each run together
            truth, scores = transposed(truth), transposed(scores)
            weights = None if sample.weights is None else sample.weights.repeat(n_classes)
        return rank(Rows(truth.ravel(), True, scores.ravel(), weights), sample.bounds * n_classes).sums

    def influence(self, name: str) -> Influence:
        if name in AREAS:
            return super().influence(name)
        if name == "accuracy":
            shares = self.has_rows / self.has_rows.sum(axis=-1, keepdims=True)
            right = shares[..., None] * [1, 0, 0, 1]
            return self._mean_influence(name, lambda piece: self._by_cell(right, piece))
        return self._mean_influence(name, lambda piece: self._loss_terms[:2, piece.rows])

    def blunder(self, name: str) -> Array | float:
        return super().blunder(name) / self.n_classes

    @np.errstate(all="ignore")
    def miscalibrated(self) -> Array:
        """Whether any label's probabilities are plainly not calibrated."""
        of_labels = off_calibration(
            LossSums(losses.as_record(self.class_losses).T), self.cells, self.n_classes
        )
        return np.logical_or.reduce(of_labels)

    def _value(self, name: str) -> Array:
        if name in MICRO_AREAS:
            return OF_RANKING[name.removeprefix("micro_")](self.micro_sums)
        if name in MICRO_RATES:
            return OF_CELLS[name.removeprefix("micro_")](*self.class_cells.weight.sum(axis=-1))
        if name == "calibration_error":
            each = LossSums(losses.as_record(self.class_losses)).calibration_error()
            return mean_of_defined(np.where(self.has_rows, each, np.nan))
        if name == "normalized_entropy":
            entropies = entropy(np.array(self.class_cells.by_class(self.class_cells.weight_of)))
            chance = np.nan_to_num(entropies).mean(axis=-1)
            return self.value("log_loss") / np.where(chance > 0, chance, np.nan)
        return super()._value(name)

    def _spread_of_cells(self, gradient: Array) -> Spread:
        if self.facts.summary:
            return Spread(
                [np.sqrt(self.class_cells.row_variance(list(gradient.transpose(2, 0, 1)))).sum(axis=-1) ** 2]
            )
        return self.design.spread(Influence(lambda piece: self._by_cell(gradient, piece)), self.cells)[0]

    def _by_cell(self, values: Array, piece: Piece) -> Array:
        """For each row, the sum over the labels of the value of its cell."""
        terms, keying = np.zeros(piece.rows.stop - piece.rows.start), self.keying
        by_label = np.ascontiguousarray(np.swapaxes(values[piece.runs], 0, 1))
        for truth, scores, by_cell in zip(self.sample.truth, self.sample.scores[self.model], by_label):
            flagged = keying.reaching(scores[piece.rows], self.settings.threshold)
            _add_by_cell(frozen(truth[piece.rows]), flagged, piece.bounds, by_cell, terms)
        return terms

    @kept
    def _loss_terms(self) -> Array:
        """Each row's mean losses over the labels."""
        truth, scores = self.sample.truth, self.sample.scores[self.model]
        terms = np.zeros((losses.N_TERMS, truth.shape[1]))

        def fill(piece: Piece) -> None:
            for label in zip(truth, scores):
                terms[:2, piece.rows] += losses.losses_of(*label, self.logits, piece)
            terms[:2, piece.rows] /= len(truth)

        run(fill, self.design.runs.pieces)
        return terms
