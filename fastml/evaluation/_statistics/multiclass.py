"""The statistics of a score for each of several classes. A row is predicted to be of its highest."""

from typing import NamedTuple

import numpy as np

from fastml._inputs.score_matrices import is_unnormalized
from fastml._primitives.arrays.order_keys_kernels import order_key
from fastml._primitives.arrays.runs import Piece
from fastml._primitives.counting.confusion_kernels import FN, FP, TN, TP
from fastml._primitives.counting.factorize import count_codes
from fastml._runtime.arrays import frozen
from fastml._runtime.intrinsics import prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.limits import refuse_oversize
from fastml._runtime.pool import row_chunks, run
from fastml._runtime.types import Array
from fastml.evaluation._statistics import losses
from fastml.evaluation._statistics.base import AREAS, entropy, kept
from fastml.evaluation._statistics.binary import BOUNDS, OF_PROBABILITIES, OF_RANKING
from fastml.evaluation._statistics.losses import BRIER_SCORE, LOG_LOSS, PREDICTED, RESIDUAL
from fastml.evaluation._statistics.matrix import MEAN_RATES, MatrixStatistics
from fastml.metrics._inference import intervals
from fastml.metrics._inference.design import POSITIVES, Cells, Design, Influence, Spread, run_numbers
from fastml.metrics._inference.intervals import Limits
from fastml.metrics._losses.sums import as_floats
from fastml.metrics._rates import RATES

_TILE = 512
_OF_DECISIONS = ("accuracy", "error_rate", *MEAN_RATES, "mcc")
_NAMES = ("n_rows", "weight", *OF_RANKING, *BOUNDS, *_OF_DECISIONS, *OF_PROBABILITIES)


class Decisions(NamedTuple):
    """True and predicted classes: of the rows, or of the cells of each run's confusion matrix."""

    truth: Array
    predicted: Array
    design: Design

    def right(self, piece: Piece) -> Array:
        return self.truth[piece.rows] == self.predicted[piece.rows]


@kernel(inline=True)
def _fetch_ahead(scores: Array, n_rows: int, size: int) -> None:
    """The same rows of a later class. They are too few for the CPU to foresee."""
    for i in range(0, size, 64 // scores.itemsize):
        prefetch(scores, 2 * n_rows + i)


@kernel
def _decide(
    bits: Array, sign_mask: int, start: int, truth: Array, keys: Array, predicted: Array, ranks: Array
) -> None:
    """For the rows from `start`: the first class of the highest score, and how many outrank the true one.

    Of tied classes the later one ranks higher, as in scikit-learn's `top_k_accuracy_score`.
    """
    true_keys, top_keys = keys[0], keys[1]
    for first in range(0, len(truth), _TILE):
        classes, best, above = truth[first : first + _TILE], predicted[first:], ranks[first:]
        for i in range(len(classes)):
            true_keys[i] = order_key(bits[classes[i], start + first + i], sign_mask)
            top_keys[i], best[i], above[i] = order_key(bits[0, start + first + i], sign_mask), 0, 0
        for j in range(len(bits)):
            column, number = bits[j, start + first :], np.int32(j)
            _fetch_ahead(column, bits.shape[1], len(classes))
            for i in range(len(classes)):  # in short loops of narrow types, which vectorise
                key, top = keys.dtype.type(order_key(column[i], sign_mask)), top_keys[i]
                best[i], top_keys[i] = max(best[i], np.int32(number * (key > top))), max(top, key)
            for i in range(len(classes)):
                key, true = keys.dtype.type(order_key(column[i], sign_mask)), true_keys[i]
                above[i] += (key > true) | ((key == true) & (number > classes[i]))


@kernel
def _fill_terms(
    scores: tuple[Array, float], start: int, truth: Array, predicted: Array, terms: Array, totals: Array
) -> None:
    """The loss terms and the total probability of the rows from `start`. Logits are each class's log odds."""
    values, floor = scores
    for first in range(0, len(truth), _TILE):
        at, size = start + first, min(_TILE, len(truth) - first)
        squares, total = terms[BRIER_SCORE, at : at + size], totals[first : first + size]
        for j in range(len(values)):
            column, classes = values[j, at:], truth[first:]
            _fetch_ahead(column, values.shape[1], size)
            for i in range(size if floor else 0):
                squares[i] += (column[i] * 1.0 - (classes[i] == np.int32(j))) ** 2
                total[i] += column[i]
            for i in range(0 if floor else size):  # in one loop, LLVM would take every exponential
                probability = losses.sigmoid(column[i] * 1.0)
                squares[i] += (probability - (classes[i] == np.int32(j))) ** 2
                total[i] += probability
        for i in range(size):
            true, top = values[truth[first + i], at + i] * 1.0, values[predicted[first + i], at + i] * 1.0
            loss = -np.log(min(max(true, floor), 1 - floor)) if floor else losses.softplus(-true)
            top = min(max(top, 0.0), 1.0) if floor else losses.sigmoid(top)
            terms[LOG_LOSS, at + i], terms[PREDICTED, at + i] = loss, top
            terms[RESIDUAL, at + i] = (truth[first + i] == predicted[first + i]) - top


class MulticlassStatistics(MatrixStatistics):
    @property
    def names(self) -> list[str]:
        return [name for name in _NAMES if self.has(name)]

    def has(self, name: str) -> bool:
        if name in OF_PROBABILITIES:
            return self.settings.score_type != "rank" and self.normalized
        return self.knows("unordered") if name in BOUNDS else name in _NAMES

    @kept
    def normalized(self) -> bool:
        return self.loss_terms[1]

    @kept
    def losses(self) -> Array:
        return losses.sum_loss_terms(self.loss_terms[0], self.design)

    @kept
    def loss_terms(self) -> tuple[Array, bool]:
        """Each row's terms, and whether the probabilities of every row with weight add up to one."""
        truth, (predicted, _), weights = self.sample.truth, self._decided, self.sample.weights
        values, floor = as_floats(self.sample.scores[self.model])
        scores = values, 0.0 if self.logits else floor
        terms = np.zeros((losses.N_TERMS, len(truth)))

        def fill(rows: slice) -> bool:
            totals = np.zeros(rows.stop - rows.start)
            _fill_terms(scores, rows.start, frozen(truth[rows], np.int32), predicted[rows], terms, totals)
            squares = terms[BRIER_SCORE, rows]
            np.minimum(squares, 4, out=squares)  # a weightless row may be anything
            return not is_unnormalized(totals, weights, rows).any()

        return terms, all(run(fill, self._chunks()))

    @kept
    def confusion(self) -> Array:
        """The weight and squared weight of each true and predicted class: (runs, classes, classes, 2)."""
        n_runs, n_classes = len(self.design.runs), self.n_classes
        refuse_oversize(32 * n_runs * n_classes**2, f"The confusion matrices of {n_classes:,} classes")
        pairs = self.sample.truth.astype(np.int64) * n_classes + self._decided[0]
        return _count_by_run(pairs, n_classes**2, self.design).reshape(n_runs, n_classes, n_classes, 2)

    @kept
    def ranks(self) -> Array:
        """The weight of the rows whose true class has each number of others above it: (runs, classes)."""
        return _count_by_run(self._decided[1], self.n_classes, self.design)[..., 0]

    @kept
    def decisions(self) -> Decisions:
        if not self.knows("confusion"):
            cells_are_fewer = len(self.design.runs) * self.n_classes**2 < len(self.sample.truth)
            if self.sample.groups is not None or not cells_are_fewer:
                return Decisions(self.sample.truth, self._decided[0], self.design)
        runs, truth, predicted = where = self.confusion[..., 0].nonzero()
        bounds = runs.searchsorted(np.arange(len(self.confusion) + 1))
        return Decisions(truth, predicted, Design(bounds, *self.confusion[where].T.copy()))

    @kept
    def cells(self) -> Cells:
        """Right rows are true positives, and wrong ones false negatives."""
        decisions = self.decisions
        count = decisions.design.count
        return Cells.of(
            *count(lambda piece: np.ones_like(decisions.truth[piece.rows], bool), decisions.right)
        )

    @kept
    def class_cells(self) -> Cells:
        truth, predicted, design = self.decisions
        wrong = truth != predicted
        by_truth, by_prediction = (
            _count_by_run(2 * classes.astype(np.int64) + wrong, 2 * self.n_classes, design)
            for classes in (truth, predicted)
        )
        tp, fn, fp = by_truth[:, ::2], by_truth[:, 1::2], by_prediction[:, 1::2]
        tn = np.maximum((tp + fn).sum(axis=1, keepdims=True) - tp - fn - fp, 0)
        return Cells(*np.array([tn, fp, fn, tp]).transpose(3, 0, 1, 2))

    def right(self, piece: Piece) -> Array:
        return self.sample.truth[piece.rows] == self._decided[0][piece.rows]

    def influence(self, name: str) -> Influence:
        if name in AREAS:
            return super().influence(name)
        if name == "accuracy":
            return self._mean_influence(name, self.right)
        return self._mean_influence(name, lambda piece: self.loss_terms[0][:2, piece.rows])

    def ceiling(self, name: str) -> float:
        return 2.0 if name == "brier_score" else super().ceiling(name)

    def _value(self, name: str) -> Array:
        match name:
            case "accuracy" | "error_rate":
                return RATES[name](*self.cells.weight)
            case "mcc":
                return _matthews(self.class_cells.weight)[0]
            case "normalized_entropy":
                return self.value("log_loss") / entropy(self.class_cells.weight_of(POSITIVES).T)
            case "calibration_error":
                return self.loss_sums.calibration_error()
        return super()._value(name)

    def _interval(self, name: str, confidence: float) -> Limits:
        if name in ("accuracy", "error_rate"):
            return intervals.rate_interval(self.cells, RATES[name].hits, RATES[name].misses, confidence)
        if name == "mcc":
            spread = self._spread_of_cells(_matthews(self.class_cells.weight)[1])
            return self._delta_interval(name, spread, self.n_units, 1.0, confidence)
        return super()._interval(name, confidence)

    def _independent(self, name: str, size: Array) -> Array:
        if name in ("specificity", "npv"):  # an error touches only one of the classes that a row is not of
            return size
        return super()._independent(name, size / 2 if name == "iou" else size)

    def _spread_of_cells(self, gradient: Array) -> Spread:
        """A row is a true negative of every class but the one or two that it is true or predicted of."""
        truth, predicted, design = self.decisions
        beyond = gradient - gradient[..., TN, None]

        def terms(piece: Piece) -> Array:
            runs, true, guess = run_numbers(piece), truth[piece.rows], predicted[piece.rows]
            return np.where(
                true == guess, beyond[runs, true, TP], beyond[runs, true, FN] + beyond[runs, guess, FP]
            )

        return design.spread(Influence(terms, [-gradient[..., TN].sum(axis=-1)]), self.cells)[0]

    def _most_deviation(self, of_negatives: Array, of_positives: Array) -> Array:
        """No row is a positive of two classes, so those parts are independent."""
        return np.sqrt(of_negatives).sum(axis=-1) + np.sqrt(of_positives.sum(axis=-1))

    def _chunks(self) -> list[slice]:
        return row_chunks(len(self.sample.truth), min(self.n_classes, 1 << 10), 1 << 19)

    @kept
    def _decided(self) -> tuple[Array, Array]:
        truth, keying = self.sample.truth, self.keying
        bits = keying.bits(self.sample.scores[self.model])
        sign_mask = bits.dtype.type(keying.sign_mask)
        predicted, ranks = np.empty((2, len(truth)), np.int32)

        def decide(rows: slice) -> None:
            keys, classes = np.empty((2, _TILE), bits.dtype), frozen(truth[rows], np.int32)
            _decide(bits, sign_mask, rows.start, classes, keys, predicted[rows], ranks[rows])

        run(decide, self._chunks())
        return predicted, ranks


def _count_by_run(codes: Array, n_codes: int, design: Design) -> Array:
    """The weight and squared weight of each code in each run: (runs, codes, 2)."""
    n_runs, weights = len(design.runs), design.weights
    if n_runs > 1:
        codes = codes + np.repeat(np.arange(n_runs) * n_codes, np.diff(design.bounds))
    table = squares = count_codes(codes, n_runs * n_codes, weights)
    if weights is not None:
        squared = weights**2 if design.squares is None else design.squares
        squares = count_codes(codes, n_runs * n_codes, squared)
    return np.stack([table, squares], axis=-1, dtype=np.float64).reshape(n_runs, n_codes, 2)


def _matthews(cells: Array) -> tuple[Array, Array]:
    """Gorodkin's correlation of k classes, and its gradient by every class's cells."""
    total = cells[..., :1].sum(axis=0)
    tn, fp, fn, tp = cells / total
    true, untrue, flagged, unflagged = tp + fn, tn + fp, tp + fp, tn + fn
    of_truth = (true * untrue).sum(axis=-1)[:, None, None]
    of_guess = (flagged * unflagged).sum(axis=-1)[:, None, None]
    scale = 1 / np.sqrt(of_truth * of_guess)
    value = (tp * tn - fp * fn).sum(axis=-1)[:, None, None] * scale
    relative = np.stack([true, true, untrue, untrue], -1) / of_truth
    relative += np.stack([flagged, unflagged] * 2, -1) / of_guess
    gradient = np.stack([tp, -fn, -fp, tn], -1) * scale - value * relative / 2
    return value.ravel().clip(-1, 1), gradient / total[..., None]
