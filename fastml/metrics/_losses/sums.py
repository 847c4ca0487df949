"""Log loss and squared error of predicted probabilities, as sums that merge."""

from typing import NamedTuple

import numpy as np

from fastml._runtime.arrays import frozen
from fastml._runtime.types import Array
from fastml.metrics._losses import sums_kernels as kernels

_EPSILON = {size: float(np.finfo(f"f{size}").eps) for size in (2, 4, 8)}


class ProbabilitySums(NamedTuple):
    """Weighted sums over some rows. They mean nothing unless `n_outside` is zero."""

    weight: float = 0.0
    log_loss: float = 0.0
    squared_error: float = 0.0  # over every column of the scores
    n_outside: int = 0  # scores that are NaN or not in [0, 1]
    unnormalized: int = 0  # chunks with a row of scores that doesn't sum to one


def sum_probabilities(truth: Array, scores: Array, weights: Array | None = None) -> ProbabilitySums:
    """The sums of one chunk, from boolean labels and the probabilities of the positive class."""
    products = np.empty(len(scores) // kernels.FACTORS + 1)
    products.fill(1)
    sums = kernels.sum_two_classes(frozen(truth), *_prepared(scores, weights), products)
    return ProbabilitySums(*sums)


def sum_class_probabilities(truth: Array, scores: Array, weights: Array | None = None) -> ProbabilitySums:
    """The sums of one chunk of a score matrix. `truth` holds valid columns of it, or boolean indicators."""
    scores, weights, floor = _prepared(scores, weights)
    weight, loss, squared, drift, n_outside = kernels.sum_many_classes(frozen(truth), scores, weights, floor)
    return ProbabilitySums(weight, loss, squared, n_outside, drift > floor**0.5 + 1e-8)


def row_log_losses(truth: Array, scores: Array) -> Array:
    """Each row's term of the log loss. `truth` is as for either of the sums."""
    scores, floor = as_floats(scores)
    if truth.ndim == 2:
        likelihoods = scores.astype(np.float64)
    elif scores.ndim == 2:
        likelihoods = scores[np.arange(len(scores)), truth].astype(np.float64)
    else:
        likelihoods = np.where(truth, scores, np.subtract(1, scores, dtype=np.float64))
    losses = -np.log(likelihoods.clip(floor, 1 - floor))
    return losses.sum(axis=1, where=truth != 0) if truth.ndim == 2 else losses


def row_squared_errors(truth: Array, scores: Array) -> Array:
    """Each row's term of the squared error, over every column of the scores."""
    if truth.ndim < scores.ndim:
        truth = truth[:, None] == np.arange(scores.shape[1])
    errors = np.subtract(scores, truth, dtype=np.float64) ** 2
    return errors if errors.ndim == 1 else errors.sum(axis=1)


def as_floats(scores: Array) -> tuple[Array, float]:
    """Scores for a kernel, and how far from 0 and 1 probabilities are held: the epsilon of their dtype."""
    size = min(scores.itemsize, 8) if scores.dtype.kind == "f" else 8
    return frozen(scores, np.float64 if size == 8 else np.float32), _EPSILON[size]


def _prepared(scores: Array, weights: Array | None) -> tuple[Array, Array | None, float]:
    scores, floor = as_floats(scores)
    return scores, None if weights is None else frozen(weights, np.float64), floor
