"""Log loss, Brier score and calibration: each row's terms, and their sums over runs, which simply add."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastml._primitives.arrays.logarithm import vector_log
from fastml._primitives.arrays.runs import Piece
from fastml._primitives.ranking.scored_rows import NO_WEIGHTS
from fastml._runtime.arrays import frozen
from fastml._runtime.intrinsics import prefetch
from fastml._runtime.jit import kernel
from fastml._runtime.types import Array
from fastml.metrics._inference.design import Design, Spread
from fastml.metrics._inference.elementwise import Numbers, where
from fastml.metrics._losses.sums import as_floats
from fastml.metrics._losses.sums_kernels import likelihood, squared_error

CALIBRATION_BINS = 15
LOSS_NAMES = ("log_loss", "brier_score")
LOG_LOSS, BRIER_SCORE, PREDICTED, RESIDUAL, N_TERMS = range(5)

# With w a row's weight and t its term of a loss. The first index is the loss, and the last a power of t.
LOSSES = np.dtype(
    [
        ("by_weight", "f8", (2, 2)),  # sums of w t^0 and w t^1
        ("by_square", "f8", (2, 3)),  # of w^2 t^k
        ("by_fourth", "f8", (2, 5)),  # of w^4 t^k
        ("predicted", "f8"),
        ("binomial_variance", "f8"),  # of the sum of the residuals, if the predictions are calibrated
        ("residuals", "f8", CALIBRATION_BINS),  # outcome less prediction
    ]
)
LOSS_WIDTH = LOSSES.itemsize // 8

_TILE = 1024
_LANES = 8
_NO_NARROW = frozen(np.empty(0, np.float32))


class Scores(NamedTuple):
    """Scores for a kernel, in one array of the two, so that a single compilation serves both.

    Probabilities are held `floor` from 0 and 1; a floor of 0 marks logits.
    """

    narrow: Array
    wide: Array
    floor: float

    @classmethod
    def of(cls, scores: Array, logits: bool) -> "Scores":
        values, floor = as_floats(scores)
        both = (_NO_NARROW, values) if values.itemsize == 8 else (values, NO_WEIGHTS)
        return cls(*both, 0.0 if logits else floor)


@kernel(inline=True)
def sigmoid(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


@kernel(inline=True)
def softplus(logit: float) -> float:
    """Minus the logarithm of the other class's probability. It saturates at neither end."""
    return max(logit, 0.0) + math.log1p(math.exp(-abs(logit)))


@kernel
def _fill_terms(truth: Array, scores: Scores, start: int, terms: Array) -> None:
    """The terms of the rows from `start`: the two losses, and the others if there is room for them."""
    (narrow, wide, floor), losses, values = scores, terms[LOG_LOSS], terms[BRIER_SCORE]
    for i in range(len(truth)):
        values[i] = wide[np.uint64(start + i)] if len(wide) else narrow[np.uint64(start + i)]
    if floor:
        for i in range(len(truth)):  # the score of a weightless row may be anything
            losses[i], values[i] = likelihood(truth[i], values[i], floor), min(max(values[i], 0.0), 1.0)
        for i in range(len(truth)):  # apart, so that more of its long chains overlap
            losses[i] = -vector_log(losses[i])
    else:
        for i in range(len(truth)):
            losses[i], values[i] = softplus(-values[i] if truth[i] else values[i]), sigmoid(values[i])
    for i in range(len(truth) if len(terms) == N_TERMS else 0):
        terms[PREDICTED, i], terms[RESIDUAL, i] = values[i], truth[i] - values[i]
    for i in range(len(truth)):
        values[i] = squared_error(truth[i], values[i])


@kernel(inline=True, fastmath={"reassoc", "contract"})
def _add_powers(terms: Array, weights: Array, squares: Array, first: int, loss: int, sums: Any) -> None:
    w0 = w1 = q0 = q1 = q2 = f0 = f1 = f2 = f3 = f4 = 0.0
    for i in range(len(terms)):
        term, weight, square, fourth = terms[i], 1.0, 1.0, 1.0
        if len(weights):  # an entry may stand for several equal rows
            weight, square = weights[np.uint64(first + i)], squares[np.uint64(first + i)]
            fourth = square * (square / weight if weight else 0.0) ** 2
        w0, w1, q0, q1, q2 = (
            w0 + weight,
            w1 + weight * term,
            q0 + square,
            q1 + square * term,
            q2 + square * term**2,
        )
        f0, f1, f2 = f0 + fourth, f1 + fourth * term, f2 + fourth * term**2
        f3, f4 = f3 + fourth * term**3, f4 + fourth * term**4
    for k, total in enumerate((w0, w1)):
        sums.by_weight[loss, k] += total
    for k, total in enumerate((q0, q1, q2)):
        sums.by_square[loss, k] += total
    for k, total in enumerate((f0, f1, f2, f3, f4)):
        sums.by_fourth[loss, k] += total


@kernel(fastmath={"reassoc", "contract"})
def _add_tile(
    terms: Array, start: int, stop: int, weights: Array, squares: Array, first: int, bins: Array, out: Array
) -> None:
    """Add the terms `start:stop`, whose weights begin at `first`, to `out[0]`. It spoils them."""
    sums, predicted, residuals = out[0], terms[PREDICTED, start:stop], terms[RESIDUAL, start:stop]
    for loss in range(2):
        _add_powers(terms[loss, start:stop], weights, squares, first, loss, sums)
    total = variance = 0.0
    for i in range(len(predicted)):
        probability, weight, square = predicted[i], 1.0, 1.0
        if len(weights):
            weight, square = weights[np.uint64(first + i)], squares[np.uint64(first + i)]
        total, variance = total + weight * probability, variance + square * probability * (1 - probability)
        residuals[i] *= weight
        bins[i] = np.int32(min(max(np.ceil(probability * CALIBRATION_BINS) - 1, 0.0), CALIBRATION_BINS - 1.0))
    sums.predicted += total
    sums.binomial_variance += variance
    if len(predicted) < _LANES * CALIBRATION_BINS:
        for i in range(len(predicted)):
            sums.residuals[bins[i]] += residuals[i]
        return
    lanes = predicted[: _LANES * CALIBRATION_BINS]  # neighbours in one bin would wait for each other's sum
    for i in range(len(lanes)):
        lanes[i] = 0
    for i in range(len(predicted)):
        bins[i] += np.uint32(CALIBRATION_BINS) * np.uint32(i % _LANES)
    for i in range(len(predicted)):
        lanes[bins[i]] += residuals[i]
    for lane in range(_LANES):
        for i in range(CALIBRATION_BINS):
            sums.residuals[i] += lanes[lane * CALIBRATION_BINS + i]


@kernel
def _sum_two_classes(
    truth: Array,
    scores: Scores,
    weights: Array,
    squares: Array,
    bounds: Array,
    room: tuple[Array, Array],
    out: Array,
) -> None:
    (terms, bins), run = room, 0
    for first in range(0, len(truth), _TILE):
        labels, start = truth[first : first + _TILE], first
        _fill_terms(labels, scores, first, terms)
        for row in range(first + _TILE, first + 2 * _TILE, 8):
            prefetch(scores.wide, row) if len(scores.wide) else prefetch(scores.narrow, row)
        while start < first + len(labels):
            stop = min(bounds[run + 1], first + len(labels))
            _add_tile(terms, start - first, stop - first, weights, squares, start, bins, out[run:])
            run, start = run + (stop == bounds[run + 1]), stop


@kernel
def _sum_terms(terms: Array, weights: Array, squares: Array, bounds: Array, bins: Array, out: Array) -> None:
    for run in range(len(out)):
        _add_tile(terms, bounds[run], bounds[run + 1], weights, squares, bounds[run], bins, out[run:])


def losses_of(truth: Array, scores: Array, logits: bool, piece: Piece) -> Array:
    """The two losses of each row of a piece: (2, rows)."""
    _fill_terms(frozen(truth[piece.rows]), Scores.of(scores[piece.rows], logits), 0, out := piece.scratch(2))
    return out


def sum_losses(truth: Array, scores: Array, logits: bool, design: Design) -> Array:
    """The sums of each run of two classes, as `LOSS_WIDTH` floats."""

    def add(piece: Piece, table: Array) -> None:
        rows = frozen(truth[piece.rows]), Scores.of(scores[piece.rows], logits), *design.weighting(piece)
        room = np.empty((N_TERMS, _TILE)), np.empty(_TILE, np.uint32)
        _sum_two_classes(*rows, piece.bounds, room, as_record(table))

    return design.runs.sum(add, LOSS_WIDTH)


def sum_loss_terms(terms: Array, design: Design) -> Array:
    """The same from `N_TERMS` rows of ready terms."""

    def add(piece: Piece, table: Array) -> None:
        some, bins = terms[:, piece.rows].copy(), np.empty(piece.bounds[-1], np.uint32)
        _sum_terms(some, *design.weighting(piece), piece.bounds, bins, as_record(table))

    return design.runs.sum(add, LOSS_WIDTH)


def as_record(table: Array) -> Array:
    return np.ascontiguousarray(table).view(LOSSES)[..., 0]


class LossSums:
    """The fields of `LOSSES`, with their own axes first and the runs' last."""

    def __init__(self, records: Any) -> None:
        self._records = records

    def __getitem__(self, name: str) -> Numbers:
        field, n_axes = self._records[name], self._records.ndim
        return field.transpose(*range(n_axes, field.ndim), *range(n_axes)) if n_axes else field

    def mean(self, loss: int) -> Numbers:
        sums = self["by_weight"]
        return sums[loss, 1] / sums[loss, 0]

    def calibration_error(self) -> Numbers:
        return abs(self["residuals"]).sum(axis=0) / self["by_weight"][0, 0]

    def spread(self, loss: int) -> Spread:
        """That of a mean loss over independent rows, by the binomial theorem."""
        square, mean = self["by_weight"][loss, 0] ** 2, self.mean(loss)

        def central(name: str, power: int) -> Numbers:
            total, *moments = self[name][loss]
            for k, moment in enumerate(moments, 1):
                total = math.comb(power, k) * moment - total * mean
            return where(total <= 1e-12 * moments[-1], 0, total) / square ** (power // 2)

        return Spread([central("by_square", 2)], fourth=central("by_fourth", 4))
